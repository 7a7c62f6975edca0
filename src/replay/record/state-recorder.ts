import { Emitter } from "../../base/emitter.js";
import type { Frame } from "../../history/history.js";
import type { InputWords } from "../../wire/input-codec.js";
import { describeType } from "../format/header.js";
import { describeInput, InputWriter, MAX_INPUTS_PER_CHUNK } from "../format/inputs.js";
import type { ReplayLoss, Viewpoint } from "../format/moments.js";
import { MAX_FRAMES_PER_CHUNK } from "../format/values.js";
import { Backlog, type Run } from "./backlog.js";
import { FrameWriter } from "./frame-writer.js";
import type { RecordOptions } from "./options.js";
import {
  checkedName,
  FileRecording,
  FLUSH_EVERY_MS,
  type ListKind,
  MAX_ENTRY_LENGTH,
  markWith,
  type Problems,
  type Recording,
  type RecordingHost,
  type RecordingProblem,
} from "./recording.js";
import type { ClientView, ViewLog } from "./view-log.js";

/** `this.netcode.recording`, in a state-sync room. */
export interface StateRecording extends Recording {
  /**
   * With `record.standbyMs`, starts a file that begins that long ago. After `stop`, it starts another.
   * It does nothing while a file is being written.
   */
  start(): void;
}

type Entry = { readonly timeMs: number } & Partial<Viewpoint>;

const MAX_RUN_BYTES = 4 * 1024 * 1024;
/** The names that a room on standby remembers. The longest unchanged go first. */
const MAX_NAMES = 4096;
/** In one run of frames. Reasons are few, so this is reached only by clients that come and go. */
const MAX_TALLIES = 4096;

/** Puts what happens in a state-sync room into a file, into a backlog for a later file, or both. */
export class StateRecorder implements StateRecording {
  /** The one that is being written, or was last, or will be first. */
  file: FileRecording;
  private readonly backlog: Backlog | undefined;
  private readonly frames: FrameWriter;
  private readonly inputs = new InputWriter();
  private readonly names = new Map<string, { name: string; isClient: boolean }>();
  /** Losses and refusals since the last flush. */
  private readonly tallies = new Map<string, { kind: ListKind; entry: Entry & { count: number } }>();
  private readonly problems: Problems;
  /** The room's frame and time that are the file's 0. */
  private origin = { frame: 0, fromMs: 0 };
  private closing: Promise<unknown> | undefined;
  private isWanted: boolean;
  private hasBegun = false;
  private hasEnded = false;

  constructor(
    private readonly options: RecordOptions,
    private readonly port: RecordingHost,
    private readonly viewLog: ViewLog,
  ) {
    const { game, maxRewindMs } = viewLog.room.rewinder;
    const { standbyMs } = options;
    // The first shots need the frames that their shooters were looking at.
    this.backlog = standbyMs === undefined ? undefined : new Backlog(standbyMs + maxRewindMs);
    this.isWanted = !this.backlog;
    this.frames = new FrameWriter(game.layouts);
    this.problems = new Emitter((run) => port.guard(run));
    this.file = this.nextFile();
  }

  get path(): string | undefined {
    return this.file.path;
  }

  get status(): Recording["status"] {
    const { status } = this.file;
    if (!this.backlog || status === "recording" || status === "failed") return status;
    return this.hasEnded ? "stopped" : "waiting";
  }

  get stats(): Recording["stats"] {
    return this.file.stats;
  }

  /** Whether anything is done with what it is given. */
  get isOpen(): boolean {
    return this.file.isOpen || (!!this.backlog && !this.hasEnded);
  }

  mark(name: string, data?: unknown): void {
    markWith(name, data, (marker) => this.note("M", { timeMs: this.viewLog.nowMs, ...marker }));
  }

  name(id: string, given: string): void {
    const { names, backlog, file } = this;
    const name = checkedName(id, given);
    if (!backlog || file.isOpen) file.name(id, name);
    if (!backlog) return;
    const isClient = names.get(id)?.isClient || this.viewLog.room.clients.has(id);
    names.delete(id);
    names.set(id, { name, isClient });
    if (names.size > MAX_NAMES) names.delete(names.keys().next().value as string);
  }

  on(name: "problem", listener: (problem: RecordingProblem) => void): () => void {
    return this.problems.on(name, listener);
  }

  start(): void {
    if (!this.backlog && this.status !== "waiting" && this.status !== "recording") {
      throw new Error("recording.start: this recording is over. To start one in mid-match, give record.standbyMs.");
    }
    this.isWanted = true;
    if (!this.hasBegun || this.hasEnded || this.status === "recording") return;
    this.flush();
    if (this.file.status !== "waiting") {
      this.closing = this.stop();
      this.file = this.nextFile();
    }
    const stretches = this.backlog?.stretches ?? [];
    const { frame, fromMs } = stretches[0] ?? this.upcoming();
    // A backlog that reaches back to the start of the match keeps the room's own times.
    this.origin = { frame, fromMs: frame === 0 ? 0 : fromMs };
    const { game, maxRewindMs } = this.viewLog.room.rewinder;
    const { tickRate, up, layouts, codec } = game;
    const { file } = this;
    const types = layouts.map(describeType);
    const input = codec && describeInput(codec);
    file.start({ kind: "state", tickRate, up, maxRewindMs, types, input, startMs: this.origin.fromMs });
    // A client is named once it is in the file, so that one who left before it begins is not.
    for (const [id, { name, isClient }] of this.names) if (!isClient) file.name(id, name);
    for (const { runs, entries, players } of stretches) {
      for (const id of players) this.notePlayer(id);
      for (const run of runs) this.writeRun(run);
      for (const [kind, text] of entries) this.writeEntry(kind, JSON.parse(text));
    }
  }

  async stop(): Promise<void> {
    // On standby there is no file to end.
    if (this.backlog && this.file.status === "waiting") this.isWanted = false;
    else await Promise.all([this.closing, this.file.stop()]);
  }

  /** The room has been created. */
  begin(): void {
    this.hasBegun = true;
    if (this.isWanted && this.status === "waiting") this.start();
  }

  /** The room is being disposed of. */
  end(): Promise<void> {
    this.hasEnded = true;
    return this.stop();
  }

  /** The room has outgrown what can be played. */
  overflow(cause: string): void {
    this.file.overflow(cause);
    this.flush();
    this.backlog?.stretches.splice(0);
  }

  addFrame(frame: Frame, clientViews: readonly ClientView[]): void {
    const { frames, backlog, file } = this;
    const { tables } = this.viewLog.room.rewinder.history;
    const isAll = frames.count === 0;
    if (isAll && backlog) {
      // Inputs from before this frame belong to the stretch before, so that none lies before a file's time 0.
      this.flushRun("I", this.inputs);
      backlog.open(frame.number, frame.timeMs);
    }
    for (const { id } of clientViews) {
      backlog?.addPlayer(id);
      this.notePlayer(id);
    }
    frames.write(
      frame,
      (type) => (isAll || tables[type].changedAt === frame.number ? tables[type].current : undefined),
      clientViews,
    );
    const isDue = !file.isOpen && frames.toMs - frames.fromMs >= FLUSH_EVERY_MS;
    if (isDue || frames.count >= MAX_FRAMES_PER_CHUNK || frames.writer.length > MAX_RUN_BYTES) this.flush();
  }

  addInput(id: string, words: InputWords): void {
    const frameMs = this.viewLog.room.rewinder.history.newest?.timeMs ?? 0;
    this.inputs.write(Math.max(this.viewLog.nowMs, frameMs), id, words);
    if (this.inputs.count >= MAX_INPUTS_PER_CHUNK) this.flushRun("I", this.inputs);
  }

  /** False if the entry is too large. */
  note<Given extends Entry>(kind: ListKind, entry: Given): boolean {
    if (!this.backlog) return this.writeEntry(kind, entry);
    const text = JSON.stringify(entry);
    if (text.length > MAX_ENTRY_LENGTH) return false;
    this.backlog.addEntry(kind, text);
    return !this.file.isOpen || this.writeEntry(kind, entry);
  }

  /** Counts something that is left out. */
  countLoss(what: ReplayLoss["what"], shooter: string | undefined): void {
    this.tally("L", `${what} ${shooter}`, { what, shooter });
  }

  countRefusal(player: string, reason: string): void {
    this.tally("R", `${reason} ${player}`, { player, reason });
  }

  private notePlayer(id: string): void {
    const named = this.names.get(id);
    if (named) named.isClient = true;
    if (!this.file.isOpen) return;
    this.file.notePlayer(id);
    if (named) this.file.name(id, named.name);
  }

  /** The next frame, and a time no later than its own. */
  private upcoming(): { frame: number; fromMs: number } {
    const { newest } = this.viewLog.room.rewinder.history;
    return { frame: (newest?.number ?? -1) + 1, fromMs: newest?.timeMs ?? 0 };
  }

  private tally(kind: ListKind, key: string, fields: object): void {
    const known = this.tallies.get(key);
    if (known) known.entry.count++;
    else if (this.tallies.size < MAX_TALLIES) {
      this.tallies.set(key, { kind, entry: { timeMs: this.viewLog.nowMs, ...fields, count: 1 } });
    }
  }

  private flush(): void {
    this.flushRun("F", this.frames);
    this.flushRun("I", this.inputs);
    for (const { kind, entry } of this.tallies.values()) this.note(kind, entry);
    this.tallies.clear();
  }

  private flushRun(kind: "F" | "I", writer: FrameWriter | InputWriter): void {
    const { count, fromMs: from, toMs: to } = writer;
    if (count === 0) return;
    const run = { kind, count, from, to, raw: writer.take() };
    this.backlog?.addRun(run);
    if (this.file.isOpen) this.writeRun(run);
  }

  private writeRun({ kind, count, from, to, raw }: Run): void {
    const { fromMs } = this.origin;
    this.file.add(kind, count, from - fromMs, to - fromMs, raw);
  }

  private writeEntry(kind: ListKind, entry: Entry): boolean {
    const { frame, fromMs } = this.origin;
    if (kind === "S" && entry.shooter !== undefined) this.file.noteShooter(entry.shooter);
    if (frame === 0 && fromMs === 0) return this.file.note(kind, entry);
    const view = entry.view && { ...entry.view, frame: entry.view.frame - frame };
    const timeMs = entry.timeMs - fromMs;
    const { maxRewindMs } = this.viewLog.room.rewinder;
    if (view && view.frame < 0 && timeMs < maxRewindMs) return true;
    return this.file.note(kind, { ...entry, timeMs, view });
  }

  private nextFile(): FileRecording {
    const { options, port, problems } = this;
    const timeMs = () => this.viewLog.nowMs - this.origin.fromMs;
    return new FileRecording(options, port, problems, timeMs, () => this.flush());
  }
}
