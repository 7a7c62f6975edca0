// Emits the package twice, because many Colyseus servers are CommonJS.
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { inlineConstants } from "./inline-constants.js";
import { shortenFields } from "./shorten-fields.js";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
// Every install from git waits for this, so checking is left to `npm run typecheck`.
const compile = (...flags) =>
  execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json", "--noCheck", ...flags], { stdio: "inherit" });

rmSync("dist", { recursive: true, force: true });
compile();
chmodSync("dist/esm/src/cli/index.js", 0o755);
for (const path of readdirSync("dist/esm", { recursive: true }).filter((name) => name.endsWith(".js"))) {
  const source = readFileSync(path.replace(/js$/, "ts"), "utf8");
  writeFileSync(`dist/esm/${path}`, inlineConstants(shortenFields(source, readFileSync(`dist/esm/${path}`, "utf8"))));
}

compile("--module", "commonjs", "--moduleResolution", "node10", "--outDir", "dist/cjs");
// The command is ESM only.
rmSync("dist/cjs/src/cli", { recursive: true });
// Bundlers read `sideEffects` from the nearest package.json.
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs", "sideEffects": false }\n');

// tsc infers types such as Float64Array<ArrayBuffer>, which TypeScript before 5.7 cannot read.
for (const path of readdirSync("dist", { recursive: true }).filter((name) => name.endsWith(".d.ts"))) {
  const types = readFileSync(`dist/${path}`, "utf8");
  writeFileSync(`dist/${path}`, types.replace(/(\dArray|ClampedArray|DataView)<ArrayBuffer(?:Like)?>/g, "$1"));
}
