import { lstatSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { parseArgs } from "node:util";
import { printable } from "../replay/format/error.js";
import type { Command } from "./command.js";
import { packSelf } from "./init-pack.js";
import { COLYSEUS_LINES, projectFiles, TEMPLATES } from "./init-project.js";

const help = `Usage: colyseus-netcode init DIR [--template NAME] [--colyseus VERSION]

Writes a project with a playable game and a test. DIR may exist, and "." is the current folder.
If any of the files is there already, it writes nothing.

  --template NAME     starter, by default: one small 2D game. Or examples: the arena, the duel and the swarm
  --colyseus VERSION  0.18 with @colyseus/sdk, by default, or 0.16 with colyseus.js`;

/** Vite reads these as parts of a URL or a pattern, npm's scripts split PATH at a colon, and Node refuses a backslash. */
const UNUSABLE_IN_PATH = /[#?%*:\\]/;
const CONFLICTS_NAMED = 5;

const quoted = (path: string) => `"${printable(path, 200)}"`;

function run(args: string[]): void {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      colyseus: { type: "string", default: COLYSEUS_LINES[0] },
      template: { type: "string", default: TEMPLATES[0] },
    },
  });
  const line = COLYSEUS_LINES.find((known) => `${values.colyseus}.`.startsWith(`${known}.`));
  if (!line) throw new Error(`--colyseus takes ${COLYSEUS_LINES.join(" or ")}, but got ${quoted(values.colyseus)}.`);
  const template = TEMPLATES.find((known) => known === values.template);
  if (!template) throw new Error(`--template takes ${TEMPLATES.join(" or ")}, but got ${quoted(values.template)}.`);
  if (positionals.length > 1) throw new Error("init takes one folder; put a name with spaces in quotes.");
  if (!positionals[0]) throw new Error('Name a folder, as in "colyseus-netcode init my-game", or "." for this one.');

  const folder = resolve(positionals[0]);
  for (const name of folder.split(sep).slice(1)) {
    const [character] = UNUSABLE_IN_PATH.exec(name) ?? [];
    if (character) throw new Error(`Vite or npm cannot run under ${quoted(name)}; choose a path without ${character}.`);
  }

  try {
    const blocker = nonFolderOn(folder);
    if (blocker) throw new Error(`${quoted(blocker)} is not a folder; choose another name.`);
    const files = projectFiles(basename(folder), line, template, packSelf());
    refuseConflicts(folder, [...files.keys()]);
    writeAll(folder, files);
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    // As in "EACCES: permission denied, mkdir '/game'".
    throw syscall ? new Error(`Cannot write to ${quoted(folder)}: ${message.replace(/^\w+: |,.*/gs, "")}.`) : error;
  }

  const steps = [...changeTo(folder), "npm install", "npm start"];
  console.log(`Wrote a Colyseus ${line} project to ${quoted(folder)}. To play it:\n\n  ${steps.join("\n  ")}`);
  if (line === "0.18" && Number.parseInt(process.versions.node, 10) < 22) {
    console.log(
      "\nnpm will warn that Colyseus 0.18 asks for Node 22. The project runs on Node 20 too; see its README.",
    );
  }
}

/** What stands where `path`, or a folder above it, would have to be a folder. */
function nonFolderOn(path: string): string | undefined {
  if (dirname(path) === path) return undefined;
  const above = nonFolderOn(dirname(path));
  if (above || !exists(path)) return above;
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ? undefined : path;
}

/** A link counts, even if it leads nowhere. */
const exists = (path: string) => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

function refuseConflicts(folder: string, paths: string[]): void {
  const taken = paths.flatMap((path) => {
    const target = join(folder, path);
    return nonFolderOn(dirname(target)) ?? (exists(target) ? target : []);
  });
  const names = [...new Set(taken)].map((path) => relative(folder, path));
  if (names.length === 0) return;
  const more = names.length > CONFLICTS_NAMED ? ` and ${names.length - CONFLICTS_NAMED} more` : "";
  const list = `${names.slice(0, CONFLICTS_NAMED).join(", ")}${more}`;
  throw new Error(`Nothing was written, because ${quoted(folder)} already has ${list}; choose another folder.`);
}

/** Takes back what it made if a write fails, so that a second try meets no conflict. */
function writeAll(folder: string, files: Map<string, Buffer | string>): void {
  const made: string[] = [];
  try {
    for (const [path, content] of files) {
      const target = join(folder, path);
      const firstNewFolder = mkdirSync(dirname(target), { recursive: true });
      if (firstNewFolder) made.push(firstNewFolder);
      writeFileSync(target, content, { flag: "wx" });
      made.push(target);
    }
  } catch (error) {
    for (const path of made) rmSync(path, { recursive: true, force: true });
    throw error;
  }
}

/** The `cd` that leads there, fit to paste into a shell. */
function changeTo(folder: string): string[] {
  const way = relative(".", folder);
  if (!way) return [];
  const path = /^(-|\.\.)/.test(way) ? folder : way;
  if (/^[\w./-]+$/.test(path)) return [`cd ${path}`];
  return [process.platform === "win32" ? `cd "${path}"` : `cd '${path.replaceAll("'", "'\\''")}'`];
}

export const init: Command = { summary: "Write a new project with a playable game", help, run };
