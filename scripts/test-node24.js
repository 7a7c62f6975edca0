// Runs the compatibility suite on Node 24, which npm fetches as the `node` package.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

const directory = resolve("node_modules/.cache/node24");
mkdirSync(directory, { recursive: true });
writeFileSync(`${directory}/package.json`, '{ "private": true, "dependencies": { "node": "24" } }\n');
const run = (file, values, cwd) => execFileSync(file, values, { cwd, stdio: "inherit" });
run(
  process.execPath,
  [process.env.npm_execpath, "install", "--prefix", directory, "--no-audit", "--no-fund"],
  directory,
);

const node = `${directory}/node_modules/node/bin/node`;
run(node, ["--version"]);
run(node, ["node_modules/vitest/vitest.mjs", "run", "test/compat"]);
