import { readFileSync, statSync } from "node:fs";
import { parseArgs } from "node:util";
import { printable } from "../replay/format/error.js";
import { type Replay, readReplay, verifyReplay } from "../replay/index.js";
import { type Command, explain } from "./command.js";
import { loadSimulation } from "./replay-game.js";
import { describeSummary, summarise } from "./replay-summary.js";
import { describeInfo, describeShots, describeVerification, progressBar, toJson } from "./replay-text.js";

const help = `Usage: colyseus-netcode replay info FILE [--json]
       colyseus-netcode replay summary FILE [--head HITBOX] [--json]
       colyseus-netcode replay shots FILE [--json]
       colyseus-netcode replay verify FILE --game MODULE [--export NAME] [--json]

  info     What the file holds, and whether it was cut short
  summary  For each player: shots, hit and head-shot rates, rewind, refusals, and the shots worth a look
  shots    Every verdict of a state-sync match
  verify   Simulates a rollback match again, and names the first tick that differs

  --game MODULE   The file that exports the game's defineSimulation. It is imported, and so it runs
  --export NAME   Which export, if it has several of the recorded version
  --head HITBOX   The hitbox of a head shot. By default, any with "head" in its name
  --json          Print JSON

The exit code is 0 for success, 1 if verify finds a difference, and 2 if a file or an argument cannot be used.`;

const DIFFERS = 1;
const UNUSABLE = 2;
const ACTIONS = ["info", "summary", "shots", "verify"];
const MAX_FILE_BYTES = 2 ** 31 - 1;

function open(path: string): Replay {
  const name = printable(path, 200);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`There is no file "${name}".`);
  if (!stats.isFile()) throw new Error(`"${name}" is not a file; give one .cnreplay file.`);
  if (stats.size > MAX_FILE_BYTES) throw new Error(`"${name}" is over the limit of 2 GiB.`);
  return readReplay(readFileSync(path));
}

/** A long table waits for its reader, and stops when that has seen enough, as `head` does. */
async function print(lines: Iterable<string>): Promise<void> {
  const write = (text: string) => new Promise((resolve) => process.stdout.write(text, resolve));
  process.stdout.on("error", () => {});
  let text = "";
  for (const line of lines) {
    text += `${line}\n`;
    if (text.length < 65_536) continue;
    if (await write(text)) return;
    text = "";
  }
  await write(text);
}

function* jsonList(entries: Iterable<unknown>): Generator<string> {
  let line: string | undefined;
  yield "[";
  for (const entry of entries) {
    if (line) yield `${line},`;
    line = `  ${toJson(entry)}`;
  }
  if (line) yield line;
  yield "]";
}

async function execute(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      json: { type: "boolean" },
      game: { type: "string" },
      export: { type: "string" },
      head: { type: "string" },
    },
  });
  const [action, path, ...rest] = positionals;
  if (!ACTIONS.includes(action)) throw new Error(`After "replay" comes one of ${ACTIONS.join(", ")}; see --help.`);
  const module = values.game ?? (action === "verify" ? rest.shift() : undefined);
  if (path === undefined || rest.length > 0) throw new Error(`"replay ${action}" takes one file; see --help.`);
  const replay = open(path);
  const { info, markers } = replay;

  if (action === "info") {
    await print(
      values.json ? [toJson({ ...info, names: Object.fromEntries(replay.names), markers }, 2)] : describeInfo(replay),
    );
    return 0;
  }
  if (action !== "verify") {
    if (info.kind !== "state") throw new Error("This is a rollback replay, and only a state-sync one has verdicts.");
    if (action === "summary") {
      const players = summarise(replay, values.head);
      await print(values.json ? jsonList(players) : describeSummary(replay, players));
      return 0;
    }
    // Read once through, so that a bad chunk gives its sentence and not half a list. A table does that to measure itself.
    if (values.json) for (const _ of replay.shots());
    await print(values.json ? jsonList(replay.shots()) : describeShots(replay));
    return 0;
  }
  if (info.kind !== "rollback") throw new Error("This is a state-sync replay, which has no simulation to verify.");
  if (!module) throw new Error("To verify a replay, name the file that exports its simulation with --game MODULE.");
  const simulation = await loadSimulation(module, values.export, info.version);
  const bar = progressBar(process.stderr);
  let result: ReturnType<typeof verifyReplay>;
  try {
    result = verifyReplay(replay, simulation, bar.show);
  } finally {
    bar.clear();
  }
  await print(values.json ? [toJson({ ...result, complete: info.complete }, 2)] : describeVerification(result, info));
  return result.ok ? 0 : DIFFERS;
}

async function run(args: string[]): Promise<void> {
  try {
    process.exitCode = await execute(args);
  } catch (error) {
    console.error(printable(explain(error as Error), 600));
    process.exitCode = UNUSABLE;
  }
}

export const replay: Command = {
  summary: "Describe a replay, sum up its players, list its shots, or verify it",
  help,
  run,
};
