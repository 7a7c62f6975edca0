// npm run bench -- [SECTION...] [--json FILE]
import { fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import type { Table } from "./report.js";

const SECTIONS = {
  accuracy: "./accuracy/index.js",
  networks: "./accuracy/networks.js",
  others: "./accuracy/other-clients.js",
  rays: "./cost/rays.js",
  recording: "./cost/recording.js",
  client: "./cost/client.js",
  wire: "./cost/wire.js",
  queries: "./queries.js",
  calls: "./calls.js",
  touching: "./touching.js",
  riding: "./riding.js",
  bullets: "./bullets.js",
  interest: "./interest.js",
  bytes: "./streams/bytes.js",
  worlds: "./streams/worlds.js",
  rollback: "./rollback.js",
  matches: "./matches.js",
  replay: "./replay.js",
  growth: "./growth/index.js",
  load: "./load/index.js",
  capacity: "./load/capacity.js",
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { json: { type: "string" }, seconds: { type: "string" }, rooms: { type: "string" } },
});

if (process.send) {
  const { default: run } = await import(SECTIONS[positionals[0]]);
  await run(values);
  process.send("done", () => process.exit());
} else {
  const names =
    positionals.length > 0
      ? positionals
      : Object.keys(SECTIONS).filter((name) => !SECTIONS[name].startsWith("./load/"));
  for (const name of names) {
    if (!SECTIONS[name]) throw new Error(`There is no section "${name}". Give ${Object.keys(SECTIONS).join(", ")}.`);
  }
  const machine = `Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}`;
  const flags = Object.entries(values).map(([name, value]) => `--${name}=${value}`);
  const tables: (Table & { section: string })[] = [];
  console.log(machine);
  // A process each, so that what the compiler learns in one section cannot slow the next.
  for (const section of names) {
    const child = fork(new URL(import.meta.url), [section, ...flags], {
      execArgv: [...process.execArgv, "--expose-gc"],
    });
    child.on("message", (table) => table === "done" || tables.push({ section, ...(table as Table) }));
    const [code] = await once(child, "close");
    if (code === 0) continue;
    console.error(`The section "${section}" failed.`);
    process.exitCode = 1;
  }
  const judged = tables.flatMap((table) => table.rows).filter((row) => row.target);
  const missed = judged.filter((row) => !row.met);
  if (judged.length > 0) console.log(`\n${judged.length - missed.length} of ${judged.length} targets met.`);
  for (const { measure } of missed) console.log(`  missed: ${measure}`);
  if (values.json) writeFileSync(values.json, `${JSON.stringify({ machine, tables }, null, 2)}\n`);
}
