// The `record` option: its checks, and the file or stream that it names.

import { randomBytes } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { Writable } from "node:stream";
import { checker } from "../../base/check.js";
import { isWithin } from "../format/header.js";
import { openWithin } from "./quota.js";

/** A Node stream or a web stream. The recording ends it. */
export type ReplayStream = NodeJS.WritableStream | WritableStream<Uint8Array>;

/** What a stream is wanted for. */
interface RecordedRoom {
  readonly roomId: string;
  readonly roomName: string;
  /** In a rollback room, which may play several. */
  readonly matchNumber?: number;
}

/** The `record` option of both mixins: a directory for one file a match, or a stream for each. */
export type RecordOptions = (
  | {
      readonly directory: string;
      /** The oldest finished replays there are deleted to stay under this size. */
      readonly maxBytes?: number;
    }
  | { readonly stream: ReplayStream | ((room: RecordedRoom) => ReplayStream | Promise<ReplayStream>) }
) & {
  /** In a state-sync room: writes nothing until `recording.start()`, and keeps this much of the past for it. */
  readonly standbyMs?: number;
};

const MAX_STANDBY_MS = 600_000;

export function checkRecordOptions(mixin: string, record: RecordOptions | undefined): void {
  if (!record) return;
  const { directory, stream, maxBytes, standbyMs } = record as Record<string, unknown>;
  const check = checker(mixin);
  const isStream = typeof stream === "function" || "write" in Object(stream) || "getWriter" in Object(stream);
  check(
    stream === undefined ? typeof directory === "string" && directory !== "" : isStream && !directory,
    'record must be { directory: "replays" } or { stream: (room) => aWritableStream }',
  );
  check(
    maxBytes === undefined || (!!directory && isWithin(maxBytes, 1024, Infinity)),
    "record.maxBytes is the size of a directory, in bytes from 1024 up",
  );
  if (standbyMs === undefined) return;
  check(
    mixin === "withNetcode",
    "record.standbyMs is for state-sync rooms, since a rollback replay needs every tick. Bound its disk use with maxBytes",
  );
  check(isWithin(standbyMs, 0, MAX_STANDBY_MS), `record.standbyMs must be from 0 to ${MAX_STANDBY_MS}`);
}

/** Nothing that a player or a game chose is in the name. */
export function newPath(options: RecordOptions): string | undefined {
  const { directory } = options as { directory?: string };
  const date = new Date(Date.now()).toISOString().slice(0, 19).replaceAll(":", "-");
  return directory && resolve(directory, `${date}Z-${randomBytes(6).toString("hex")}.cnreplay`);
}

let streamsInUse: WeakSet<object> | undefined;

/** Opens the file at `path`, or else takes the game's stream. */
export async function openStream(
  options: RecordOptions,
  path: string | undefined,
  room: RecordedRoom,
): Promise<Writable> {
  if (path) {
    await mkdir(dirname(path), { recursive: true });
    const { maxBytes } = options as { maxBytes?: number };
    return maxBytes ? openWithin(path, maxBytes) : createWriteStream(path, { flags: "wx", flush: true });
  }
  const { stream: given } = options as Extract<RecordOptions, { stream: unknown }>;
  const stream = typeof given === "function" ? await given(room) : given;
  if (typeof stream !== "object" || !stream) throw new Error("record.stream returned no stream");
  streamsInUse ??= new WeakSet();
  if (streamsInUse.has(stream))
    throw new Error("another room or match has that stream; give a function that makes one for each");
  streamsInUse.add(stream);
  return "getWriter" in stream ? Writable.fromWeb(stream) : (stream as Writable);
}
