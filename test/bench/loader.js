// Runs TypeScript as the build ships it: one ES module a file, with only the types removed.
// tsx also wraps every closure to keep its name, which would slow one side of a comparison.
import { existsSync, readFileSync } from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";
import { transform } from "esbuild";

const root = new URL("../../", import.meta.url);
const tsconfigRaw = JSON.parse(readFileSync(new URL("tsconfig.json", root), "utf8"));
const { paths } = tsconfigRaw.compilerOptions;

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  if (paths[specifier]) return next(new URL(paths[specifier][0], root).href, context);
  const source = specifier.replace(/\.js$/, ".ts");
  const isSource =
    specifier.startsWith(".") && context.parentURL?.endsWith(".ts") && existsSync(new URL(source, context.parentURL));
  return next(isSource ? source : specifier, context);
}

export async function load(url, context, next) {
  if (!url.endsWith(".ts")) return next(url, context);
  const { code } = await transform(readFileSync(new URL(url), "utf8"), { loader: "ts", target: "es2022", tsconfigRaw });
  return { format: "module", source: code, shortCircuit: true };
}
