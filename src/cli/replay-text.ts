// What the replay command prints. Every text from a file goes through `printable` or `toJson`.

import { printable, UNPRINTABLE } from "../replay/format/error.js";
import type { Replay, ReplayInfo, ReplayShot, Verification } from "../replay/index.js";
import { NO_BLASTS_NOTE } from "./replay-legend.js";

/** JSON leaves some control codes as they are. */
export const toJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, undefined, indent).replace(UNPRINTABLE, (code) =>
    code === "\n" ? code : `\\u${code.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export function clock(timeMs: number): string {
  const wholeMs = Math.round(timeMs);
  return `${Math.floor(wholeMs / 60_000)}:${((wholeMs % 60_000) / 1000).toFixed(3).padStart(6, "0")}`;
}

const MAX_LISTED = 12;

export function list(names: readonly string[]): string {
  const rest = names.length > MAX_LISTED ? [`and ${names.length - MAX_LISTED} more`] : [];
  return [...names.slice(0, MAX_LISTED).map((name) => printable(name)), ...rest].join(", ") || "none";
}

export const cutShort = ({ complete, durationMs }: ReplayInfo) =>
  complete ? [] : [`The file was cut short, or is still being written. It plays up to ${clock(durationMs)}.`];

/** Undefined for a name that would show as nothing. */
export function visibleName({ names }: Replay, id: string): string | undefined {
  const name = names.get(id) ?? "";
  return /[^\s\p{Default_Ignorable_Code_Point}\u2800]/u.test(name) ? printable(name, 24) : undefined;
}

/** Always with the id, since two players may have one name. */
export function called(replay: Replay, id: string, shownId = id): string {
  const name = visibleName(replay, id);
  return name ? `${name} (${printable(shownId, 40)})` : printable(shownId, 40);
}

/** The clients, and then the bots. Only in format 1 must every shot be read to find those. */
function everyoneIn({ info, shots }: Replay): string[] {
  const ids = new Set([...info.players, ...info.bots]);
  if (info.format === 1) for (const { shooter } of shots()) if (shooter !== undefined) ids.add(shooter);
  return [...ids];
}

const LABEL_WIDTH = 10;

/** A list has a line for each item. */
const labelled = (rows: Record<string, unknown>): string[] =>
  Object.entries(rows).flatMap(([label, value]) =>
    [value].flat().map((line, i) => `${(i === 0 ? label : "").padEnd(LABEL_WIDTH)}${line}`),
  );

/** Of each name, so that many kills do not hide one report. */
const MAX_MARKERS = 20;
const MAX_MARKER_LINES = 1000;

function markerLines(replay: Replay): string[] {
  const { markers } = replay;
  const tally = new Map<string, number>();
  // Long fractions would push the names off the line.
  const readable = (_: string, value: unknown) => {
    if (typeof value === "number") return Math.abs(value) < 1 ? Number(value.toPrecision(2)) : Number(value.toFixed(2));
    return typeof value === "string" && visibleName(replay, value) ? called(replay, value) : value;
  };
  const dataOf = (data: unknown) => {
    try {
      return printable(JSON.stringify(data, readable) ?? "", 200);
    } catch {
      return "(data nested too deep to show)";
    }
  };
  const lines: string[] = [];
  for (const { timeMs, name, data } of markers) {
    const count = (tally.get(name) ?? 0) + 1;
    tally.set(name, count);
    if (count > MAX_MARKERS || lines.length >= MAX_MARKER_LINES) continue;
    lines.push(`${clock(timeMs)}  ${printable(name, 40)}  ${dataOf(data)}`.trimEnd());
  }
  if (lines.length < markers.length) lines.push(`and ${markers.length - lines.length} more; info --json has all`);
  return [list([...tally].map(([name, count]) => `${printable(name, 40)} (${count})`)), ...lines];
}

function whereAndWhen({ info }: Replay): Record<string, string> {
  const startMs = (info.kind === "state" && info.startMs) || 0;
  return {
    Room: `${printable(info.roomName)} ${printable(info.roomId)}`.trim(),
    Recorded: printable(info.recordedAt),
    ...(startMs > 0 && { Begins: `in mid-match, at ${clock(startMs)} of the room's time. Times here count from then` }),
    Length: `${clock(info.durationMs)} at ${info.tickRate} ticks a second`,
  };
}

/** What tells a moderator which match this is, and where to look. */
export const describeMatch = (replay: Replay): string[] =>
  labelled({ ...whereAndWhen(replay), Markers: markerLines(replay) });

export function describeInfo(replay: Replay): string[] {
  const { info } = replay;
  const players = everyoneIn(replay).map((id) => called(replay, id));
  const { frames, ticks, actions, shots, events, inputs } = info.counts;
  const rows = {
    Kind: `${info.kind === "state" ? "state-sync" : "rollback"}, format ${info.format}`,
    ...whereAndWhen(replay),
    Size: `${(info.bytes / 1000).toFixed(1)} KB`,
    Players: players.length > 0 ? players : "none",
    ...(info.kind === "state"
      ? {
          Types: list(info.types.map(({ name }) => name)),
          Frames: frames,
          Actions: actions,
          Shots: shots,
          Events: events,
          Inputs: inputs,
        }
      : { Version: printable(info.version), Seed: info.seed, Ticks: ticks }),
    ...(info.counts.losses > 0 && { Losses: `${info.counts.losses}; see replay.losses()` }),
    Markers: markerLines(replay),
  };
  return [...labelled(rows), ...cutShort(info)];
}

const COLUMNS = ["Time", "Action", "Verdict", "Hitbox", "Distance", "Asked", "Granted", "View", "Shooter > Target"];

function cellsOf(replay: Replay, shot: ReplayShot): string[] {
  const gap = shot.hit ? shot.distance.toFixed(2) : shot.missedBy && `${shot.missedBy.toFixed(2)} off`;
  const shooter = shot.shooter === undefined ? "-" : called(replay, shot.shooter);
  return [
    clock(shot.timeMs),
    shot.action?.name,
    `${shot.hit ? "hit" : shot.reason}${shot.query ? ` (${shot.query})` : ""}`,
    shot.hit ? shot.hitbox : undefined,
    gap,
    `${Math.round(shot.askedMs)} ms`,
    `${Math.round(shot.grantedMs)} ms`,
    shot.adjusted ?? "exact",
  ]
    .map((cell) => printable(cell ?? "-", 70))
    .concat(shot.id === undefined ? shooter : `${shooter} > ${called(replay, shot.id, `${shot.type}/${shot.id}`)}`);
}

/**
 * It asks for the rows twice, so that a long match is never all in memory. With no rows, it gives nothing.
 * Names go in the last column, which needs no width: terminals disagree on that of CJK, emoji and combining marks.
 */
export function* table(columns: string[], rows: () => Iterable<string[]>): Generator<string> {
  const widths = columns.map(({ length }) => length);
  let isEmpty = true;
  for (const cells of rows()) {
    for (const [i, cell] of cells.entries()) widths[i] = Math.max(widths[i], cell.length);
    isEmpty = false;
  }
  const line = (cells: string[]) =>
    cells
      .map((cell, i) => cell.padEnd(widths[i] + 2))
      .join("")
      .trimEnd();
  if (!isEmpty) yield line(columns);
  for (const cells of rows()) yield line(cells);
}

export function* describeShots(replay: Replay): Generator<string> {
  let hits = 0;
  let anyBlocked = false;
  yield* table(COLUMNS, function* () {
    hits = 0;
    for (const shot of replay.shots()) {
      if (shot.hit) hits++;
      anyBlocked ||= shot.reason === "blocked";
      yield cellsOf(replay, shot);
    }
  });
  const { counts, format } = replay.info;
  yield `Shots: ${counts.shots}. Hits: ${hits}.`;
  if (anyBlocked && format === 1) yield NO_BLASTS_NOTE;
  yield* cutShort(replay.info);
}

export function describeVerification({ ticks, checkedTicks, mismatch }: Verification, info: ReplayInfo): string[] {
  if (!mismatch) {
    const rest = checkedTicks < ticks ? `; the last ${ticks - checkedTicks} have no checksum` : "";
    return [`${checkedTicks} ticks match the recording${rest}.`, ...cutShort(info)];
  }
  const { tick, lastSameTick, field, thrown } = mismatch;
  const where = tick === 0 ? "in the world that init makes" : `at ${clock((tick * 1000) / info.tickRate)}`;
  const lines = [
    lastSameTick === tick - 1
      ? `Tick ${tick} is the first that differs, ${where}.`
      : `Tick ${tick} differs, ${where}. Tick ${lastSameTick} matches, and those between have no checksum.`,
  ];
  if (thrown) lines.push(`The game threw there: ${printable(thrown, 200)}`);
  if (!field) return lines;
  const [path, expected, actual] = [field.path, field.expected, field.actual].map((text) => printable(text, 200));
  return [...lines, `In the keyframe of tick ${field.tick}, ${path} is ${expected}, and now comes out as ${actual}.`];
}

const BAR_AFTER_MS = 500;
const BAR_WIDTH = 30;

/** Appears once a job has proved long. A terminal has it redrawn in place, and a log gets a line now and then. */
export function progressBar(stream: NodeJS.WriteStream): { show(done: number, all: number): void; clear(): void } {
  let dueMs = performance.now() + BAR_AFTER_MS;
  let isShown = false;
  return {
    show(done, all) {
      if (performance.now() < dueMs) return;
      dueMs = performance.now() + (stream.isTTY ? 100 : 5000);
      const share = done / Math.max(1, all);
      const bar = `[${"#".repeat(share * BAR_WIDTH).padEnd(BAR_WIDTH, "-")}] ${Math.floor(share * 100)}% of ${all} ticks`;
      stream.write(stream.isTTY ? `\r${bar}` : `${bar}\n`);
      isShown = true;
    },
    clear() {
      if (isShown && stream.isTTY) stream.write("\r\x1b[K");
    },
  };
}
