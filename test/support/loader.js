// Lets Node run TypeScript as the build ships it: one ES module a file, with only the types removed. tsx also wraps
// every closure to keep its name, and Vitest makes a getter of every import. Both slow hot code.
// `--import loader.js?name=path` gives a package, or a file by its path, another file in its place.
import { existsSync, readFileSync } from "node:fs";
import { register } from "node:module";
import { fileURLToPath } from "node:url";
import { isMainThread } from "node:worker_threads";

const root = new URL("../../", import.meta.url);
const tsconfigRaw = JSON.parse(readFileSync(new URL("tsconfig.json", root), "utf8"));
const aliases = new Map([
  ...Object.entries(tsconfigRaw.compilerOptions.paths).map(([name, [path]]) => [name, path]),
  ...new URL(import.meta.url).searchParams,
]);

const isTypeScript = (url = "") => /\.c?ts$/.test(url);
/** The games of stored replays are JavaScript, and import the package by name. */
const isFixture = (url = "") => url.startsWith(new URL("test/replay/fixtures/", root).href);
// A .cts file exports as the others do, but may call `require`.
const REQUIRE = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);';

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  if (!isTypeScript(context.parentURL) && !isFixture(context.parentURL)) return next(specifier, context);
  const source = specifier.startsWith(".") && new URL(specifier.replace(/js$/, "ts"), context.parentURL).href;
  const alias = aliases.get(source ? `./${source.slice(root.href.length)}` : specifier);
  const url = alias ? new URL(alias, root).href : isTypeScript(source || "") && existsSync(new URL(source)) && source;
  return url ? { url, shortCircuit: true } : next(specifier, context);
}

let esbuild;

export async function load(url, context, next) {
  if (!isTypeScript(url)) return next(url, context);
  esbuild ??= await import("esbuild");
  const sourcefile = fileURLToPath(url);
  const { code } = await esbuild.transform(readFileSync(sourcefile, "utf8"), {
    loader: "ts",
    target: "es2022",
    tsconfigRaw,
    banner: url.endsWith(".cts") ? REQUIRE : "",
    sourcefile,
    sourcemap: "inline",
    sourcesContent: false,
  });
  return { format: "module", source: code, shortCircuit: true };
}
