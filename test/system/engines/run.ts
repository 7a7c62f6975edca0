// Runs workload.ts on three JavaScript engines, and fails unless they agree.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const ENGINES = [
  { name: "V8", command: process.execPath, from: "nodejs" },
  { name: "SpiderMonkey", command: "js102", from: "libmozjs-102-dev" },
  { name: "JavaScriptCore", command: "jsc", from: "libjavascriptcoregtk-4.0-bin" },
];

function run({ command, from }, script) {
  try {
    return JSON.parse(execFileSync(command, [script], { encoding: "utf8", timeout: 300_000 }));
  } catch (error) {
    if (error.code === "ENOENT") throw new Error(`There is no ${command} here. Install Debian's ${from}.`);
    throw error;
  }
}

const directory = mkdtempSync(join(tmpdir(), "engines-"));
try {
  const outfile = join(directory, "workload.js");
  const entryPoints = [fileURLToPath(new URL("workload.ts", import.meta.url))];
  buildSync({ entryPoints, outfile, bundle: true, target: "es2022" });
  const results = ENGINES.map((engine) => run(engine, outfile));
  const row = (read) => Object.fromEntries(ENGINES.map(({ name }, i) => [name, read(results[i])]));
  const rows = Object.keys(results[0].same).map((check) => [check, row(({ same }) => same[check])]);
  console.table({ ...Object.fromEntries(rows), "Math.sin, which may differ": row(({ native }) => native) });
  const differing = rows.filter(([, hashes]) => new Set(Object.values(hashes)).size > 1).map(([check]) => check);
  console.log(differing.length > 0 ? `The engines differ in: ${differing.join(", ")}.` : "The engines agree.");
  process.exitCode = differing.length > 0 ? 1 : 0;
} finally {
  rmSync(directory, { recursive: true });
}
