import type { Emitter } from "../../base/emitter.js";
import { type ChunkKind, MAX_INDEX_BYTES } from "../format/container.js";
import { cutText } from "../format/error.js";
import { checkHeader, type RollbackHeader, type StateHeader } from "../format/header.js";
import type { ReplayLoss, Viewpoint } from "../format/moments.js";
import { atExit } from "./at-exit.js";
import { newPath, openStream, type RecordOptions } from "./options.js";
import { type RecordingFault, Sink } from "./sink.js";

/** What a recording reports. Its `cause` is the sink's own error, if there was one. */
export interface RecordingProblem extends Error {
  readonly fault: RecordingFault;
}

/** `this.netcode.recording`, in a room with the `record` option. */
export interface Recording {
  /** The file's absolute path, known from `onCreate` on, or on standby from `start`. Undefined if there is no file. */
  readonly path: string | undefined;
  readonly status: "waiting" | "recording" | "stopped" | "failed";
  /** Bytes that the sink has taken, and bytes that wait for it. */
  readonly stats: { readonly writtenBytes: number; readonly waitingBytes: number };
  /** Marks this moment, so that a player can jump to it. `data` is JSON. */
  mark(name: string, data?: unknown): void;
  /** Gives a player or a bot a name in the file. The last one given stands, cut to 64 characters. */
  name(id: string, name: string): void;
  /** With no listener, a problem goes to `onUncaughtException`, or else to the log. The match goes on either way. */
  on(name: "problem", listener: (problem: RecordingProblem) => void): () => void;
  /** Ends the file before the room does. It resolves once all is written, and never rejects. */
  stop(): Promise<void>;
}

/** With the time to compress and write, a killed server loses less than 5 s. */
export const FLUSH_EVERY_MS = 3000;
const MAX_LIST_LENGTH = 256 * 1024;
export const MAX_ENTRY_LENGTH = 64 * 1024;
const MAX_NAME_LENGTH = 64;
/** Of the room that players share with markers, so that joining again and again cannot take it all. */
const MAX_PLAYER_BYTES = 4 * 1024 * 1024;
/** The commands, like `readFile`, open up to 2 GiB. The rest is for what is on its way when this is reached. */
const MAX_FILE_BYTES = 1920 * 1024 * 1024;

export type ListKind = "P" | "M" | "N" | "A" | "S" | "E" | "R" | "L";
type OwnHeader<Header> = Omit<Header, "roomId" | "roomName" | "recordedAt">;

/** `note` says whether the marker was small enough. */
export function markWith(
  name: string,
  data: unknown,
  note: (marker: { name: string; data: unknown }) => boolean,
): void {
  if (typeof name !== "string") throw new Error('recording.mark: the name comes first, as in mark("kill", { by }).');
  if (note({ name, data })) return;
  throw new Error(`recording.mark("${name}"): the data is over ${MAX_ENTRY_LENGTH >> 10} KiB of JSON. Give less.`);
}

export function checkedName(id: string, name: string): string {
  if (typeof id === "string" && typeof name === "string") return cutText(name, MAX_NAME_LENGTH);
  throw new Error('recording.name: give an id and a text, as in name(client.sessionId, "Ada").');
}

/** What a recording needs of its room. */
export interface RecordingHost {
  readonly room: { readonly roomId: string; readonly roomName?: string };
  /** Runs the game's code, and reports what it throws. */
  guard(run: () => unknown): void;
  report(error: unknown): void;
}

export type Problems = Emitter<{ problem: [RecordingProblem] }>;

/** What both kinds of recording share: the file, its lists and its timer. */
export class FileRecording implements Recording {
  path: string | undefined;
  private readonly lists = new Map<ListKind, { entries: string[]; length: number; from: number; to: number }>();
  private readonly players = new Set<string>();
  private readonly shooters = new Set<string>();
  private readonly names = new Map<string, string>();
  /** The time of each list's last entry. */
  private readonly lastMs = new Map<ListKind, number>();
  private sink: Sink | undefined;
  private timer: ReturnType<typeof setInterval> | undefined;
  private stopping: Promise<void> | undefined;
  private cancelAtExit: (() => void) | undefined;
  private hasFailed = false;
  private indexBytes = 0;
  private playerBytes = 0;

  /** A room's files share `problems`. `timeMs` gives the replay's time. `flushBody` adds the frames or ticks that wait. */
  constructor(
    private readonly options: RecordOptions,
    private readonly port: RecordingHost,
    private readonly problems: Problems,
    private readonly timeMs: () => number,
    private readonly flushBody: (isLast: boolean) => void,
  ) {
    if (options.standbyMs === undefined) this.path = newPath(options);
  }

  get status(): Recording["status"] {
    return this.hasFailed ? "failed" : this.stopping ? "stopped" : this.sink ? "recording" : "waiting";
  }

  get stats(): Recording["stats"] {
    return { writtenBytes: this.sink?.writtenBytes ?? 0, waitingBytes: this.sink?.waitingBytes ?? 0 };
  }

  get isOpen(): boolean {
    return !this.hasFailed && (this.sink?.isOpen ?? false);
  }

  mark(name: string, data?: unknown): void {
    markWith(name, data, (marker) => this.note("M", marker));
  }

  name(id: string, given: string): void {
    const name = checkedName(id, given);
    if (this.names.get(id) === name || !this.list("N", { id, name })) return;
    this.names.set(id, name);
  }

  on(name: "problem", listener: (problem: RecordingProblem) => void): () => void {
    return this.problems.on(name, listener);
  }

  stop(): Promise<void> {
    if (this.stopping) return this.stopping;
    if (!this.sink) this.path = undefined;
    clearInterval(this.timer);
    this.port.guard(() => this.flush(true));
    this.add("Z", 0, 0, 0, new Uint8Array(0));
    return (this.stopping ??= this.sink?.close().then(this.cancelAtExit) ?? Promise.resolve());
  }

  start(own: OwnHeader<StateHeader> | OwnHeader<RollbackHeader>): void {
    if (this.stopping) return;
    const { roomId, roomName = "" } = this.port.room;
    const room = { roomId: String(roomId), roomName };
    const header = { ...room, recordedAt: new Date(Date.now()).toISOString(), ...own };
    try {
      checkHeader(header);
    } catch {
      const limits = "Keep to 256 types and 256 fields in each, and to names that plain objects do not inherit.";
      this.report("failed", `The match is not recorded, because no player could open it. ${limits}`);
      return;
    }
    this.path ??= newPath(this.options);
    this.sink = new Sink(
      () => openStream(this.options, this.path, room),
      (fault, message, cause) => this.report(fault, message, cause),
    );
    this.cancelAtExit = atExit(() => this.port.guard(() => this.finishNow()));
    this.add("H", 1, 0, 0, Buffer.from(JSON.stringify(header)));
    this.timer = setInterval(() => {
      this.port.guard(() => this.flush(false));
      this.sink?.checkPace();
      this.checkSize();
    }, FLUSH_EVERY_MS);
    this.timer.unref();
  }

  add(kind: ChunkKind, count: number, from: number, to: number, raw: Uint8Array): void {
    this.sink?.add({ kind, count, from, to }, raw);
  }

  notePlayer(id: string): void {
    if (!this.players.has(id) && this.list("P", { id })) this.players.add(id);
  }

  private finishNow(): void {
    this.stop();
    if (this.path) this.sink?.writeRestTo(this.path);
  }

  /** Lists one who is not known as a player, so that a reader finds the bots without reading every shot. */
  noteShooter(id: string): void {
    const { players, shooters } = this;
    if (!players.has(id) && !shooters.has(id) && this.list("P", { id, isShooter: true })) shooters.add(id);
  }

  /** Adds to the players or their names, while those have room. */
  private list(kind: "P" | "N", entry: { id: string; name?: string; isShooter?: true }): boolean {
    const before = this.indexBytes;
    if (this.playerBytes > MAX_PLAYER_BYTES || before > MAX_INDEX_BYTES) return false;
    this.note(kind, entry);
    this.playerBytes += this.indexBytes - before;
    if (this.playerBytes <= MAX_PLAYER_BYTES) return true;
    this.noteLoss("players");
    const count = this.players.size + (kind === "P" ? 1 : 0);
    this.report("budget", `The recording lists ${count} players, and lists no more. It still records them.`);
    return true;
  }

  /** Stops for good, and says so in the file. */
  overflow(cause: string): void {
    if (!this.isOpen) return;
    this.port.guard(() => this.flush(false));
    this.noteLoss("everything");
    this.flushLists();
    this.report("overflow", `The recording has stopped, because ${cause}.`);
  }

  /** Adds an entry to a list, dated now unless it has a time. False if it is too large. */
  note(kind: ListKind, entry: { readonly timeMs?: number; readonly [key: string]: unknown } | Viewpoint): boolean {
    if (this.stopping || this.hasFailed) return true;
    const dateMs = Math.max(this.lastMs.get(kind) ?? 0, entry.timeMs ?? this.timeMs());
    this.lastMs.set(kind, dateMs);
    const text = JSON.stringify(entry.timeMs === dateMs ? entry : { ...entry, timeMs: dateMs });
    if (text.length > MAX_ENTRY_LENGTH) return false;
    if (kind === "P" || kind === "M" || kind === "N") {
      const hadRoom = this.indexBytes <= MAX_INDEX_BYTES;
      this.indexBytes += Buffer.byteLength(text) + 3;
      if (this.indexBytes > MAX_INDEX_BYTES) {
        if (!hadRoom) return true;
        this.noteLoss("markers");
        this.report("markers", `The recording has ${MAX_INDEX_BYTES >> 20} MiB of markers, and takes no more.`);
        return true;
      }
    }
    this.append(kind, dateMs, text);
    return true;
  }

  private append(kind: ListKind, dateMs: number, text: string): void {
    const list = this.lists.get(kind) ?? { entries: [], length: 0, from: dateMs, to: dateMs };
    this.lists.set(kind, list);
    list.entries.push(text);
    list.length += text.length;
    list.to = dateMs;
    if (list.length > MAX_LIST_LENGTH && this.sink) this.flushLists();
  }

  private noteLoss(what: ReplayLoss["what"]): void {
    this.note("L", { what });
  }

  private checkSize(): void {
    const { writtenBytes, waitingBytes } = this.stats;
    if (writtenBytes + waitingBytes > MAX_FILE_BYTES) this.overflow(`the file has ${MAX_FILE_BYTES >> 20} MiB`);
  }

  /** Frames go first, so that a file that is cut short has the frames of all its shots. */
  private flush(isLast: boolean): void {
    if (!this.isOpen) return;
    this.flushBody(isLast);
    this.flushLists();
  }

  private flushLists(): void {
    for (const [kind, { entries, from, to }] of this.lists) {
      this.add(kind, entries.length, from, to, Buffer.from(`[${entries.join()}]`));
    }
    this.lists.clear();
  }

  report(fault: RecordingFault, message: string, cause?: unknown): void {
    if (fault === "failed" || fault === "overflow") {
      this.hasFailed = true;
      clearInterval(this.timer);
      this.lists.clear();
    }
    const problem = Object.assign(new Error(message, { cause }), { fault });
    if (this.problems.has("problem")) this.problems.emit("problem", problem);
    else this.port.report(problem);
  }
}
