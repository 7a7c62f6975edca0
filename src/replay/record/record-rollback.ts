import { Emitter, type Subscribable } from "../../base/emitter.js";
import type { SimulationDefinition } from "../../rollback/simulation.js";
import type { TickInputs } from "../../rollback/tick.js";
import type { MatchSetup } from "../../rollback/world-stepper.js";
import { MAX_TICKS_PER_CHUNK, TickWriter } from "../format/ticks.js";
import type { RecordOptions } from "./options.js";
import { FileRecording, type Problems, type RecordingHost } from "./recording.js";

/** A seek simulates at most this much again. */
const KEYFRAME_SECONDS = 10;
const MAX_RUN_BYTES = 1024 * 1024;

/** What a recording needs of a room's matches. */
export interface RecordedMatch extends Subscribable<{ start: [MatchSetup<unknown>]; tick: [TickInputs, unknown] }> {
  readonly tick: number;
  readonly matchNumber: number;
  encodeWorld(): Uint8Array;
}

/** Records each match of a rollback room from its start, in a file of its own. */
export class MatchRecorder {
  /** The latest match's. It stays open for markers until the next match starts. */
  recording: FileRecording;
  private ticks: TickWriter;
  private keyframeTick = 0;
  /** A listener hears of every match's problems, so that it can be added once, in `onCreate`. */
  private readonly problems: Problems;
  private closing: Promise<unknown> | undefined;

  constructor(
    private readonly options: RecordOptions,
    private readonly port: RecordingHost,
    private readonly match: RecordedMatch,
    private readonly simulation: SimulationDefinition,
  ) {
    const { version, tickRate, codec } = simulation;
    const inputWords = codec.initial.length;
    this.problems = new Emitter((run) => port.guard(run));
    this.ticks = new TickWriter(inputWords);
    this.recording = this.open();
    match.on("start", ({ seed, settings }) => {
      this.recording.start({
        kind: "rollback",
        tickRate,
        version,
        seed,
        settings,
        input: codec.description,
        inputWords,
      });
      this.addKeyframe();
    });
    match.on("tick", (tick) => this.add(tick));
  }

  /** Ends this match's file. Call it while the world is still that match's. */
  next(): void {
    this.closing = this.stop();
    this.ticks = new TickWriter(this.simulation.codec.initial.length);
    this.recording = this.open();
  }

  /** Resolves once every file is written. */
  async stop(): Promise<void> {
    await Promise.all([this.closing, this.recording.stop()]);
  }

  private open(): FileRecording {
    const { match, port, problems } = this;
    const { stream } = this.options as { stream?: unknown };
    const numbered = (room: object) =>
      (stream as (room: object) => unknown)({ ...room, matchNumber: match.matchNumber });
    return new FileRecording(
      typeof stream === "function" ? ({ stream: numbered } as RecordOptions) : this.options,
      port,
      problems,
      () => match.tick * this.simulation.tickMs,
      (isLast) => this.flush(isLast),
    );
  }

  private add(tick: TickInputs): void {
    const { recording, ticks } = this;
    if (!recording.isOpen) return;
    for (const id of tick.joined) recording.notePlayer(id);
    ticks.write(tick);
    if (tick.tick - this.keyframeTick >= Math.floor(KEYFRAME_SECONDS * this.simulation.tickRate)) this.addKeyframe();
    else if (ticks.count >= MAX_TICKS_PER_CHUNK || ticks.length > MAX_RUN_BYTES) this.flushTicks();
  }

  /** The last keyframe lets `verify` check, and name a field in, the match's last seconds. */
  private flush(isLast: boolean): void {
    const { tick } = this.match;
    if (isLast && this.ticks.last.tick === tick && tick > this.keyframeTick) this.addKeyframe();
    else this.flushTicks();
  }

  private flushTicks(): void {
    const { count, last } = this.ticks;
    if (count > 0) this.recording.add("T", count, last.tick - count + 1, last.tick, this.ticks.take());
  }

  private addKeyframe(): void {
    this.flushTicks();
    const tick = (this.keyframeTick = this.match.tick);
    this.recording.add("K", 1, tick, tick, this.match.encodeWorld());
  }
}
