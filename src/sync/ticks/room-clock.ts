import { TickRateMeter } from "../../server/tick-rate-meter.js";
import { quantiseTime } from "../../wire/stamp.js";

/** A loop that falls further behind than this skips time instead of catching up. */
const MAX_LAG_MS = 1000;
/** A game's own interval that has not run for this long no longer dates the frames. */
const MAX_STEP_AGE_MS = 250;
/** Nor does one that entities have moved without, this many frames running. */
const STRAY_MOVES = 2;
/** The interval's time comes in whole milliseconds. */
const SAME_STEP_MS = 2;
/** A game's loop that calls `tick` is taken to be no further behind than this when it stops to let a patch out. */
const MAX_OWED_TICKS = 2;
/** How quickly the longest gap between frames is forgotten: by half in about a second. */
const GAP_MEMORY_MS = 1500;

/** For this long after the room was slow, a client's clock may still be ahead of it. */
const SETTLE_MS = 5000;

/**
 * The room's time. With ticks it advances by whole ticks, close to the clock, and without it is the clock. A room
 * that cannot keep up gives up the time that it loses, so its time runs slow and its clients' does too.
 */
export class RoomClock {
  /** Ticks run so far. */
  ticks = 0;
  /** How old the newest frame has lately been when the next went out. Clients must draw at least this late. */
  frameGapMs = 0;
  private ticking = false;
  private followsGame = false;
  private timeMs = 0;
  private tickedAtMs = 0;
  private frameMs: number | undefined;
  private isStepless = false;
  private strayMoves = 0;
  private readonly pace: TickRateMeter;
  /** How far the room's clock has fallen behind the real one. All times above are on the room's. */
  private lostMs = 0;
  private slowAtMs = Number.NEGATIVE_INFINITY;

  /** Without inputs, a game's own interval is likelier than our ticks to be what moves its entities. */
  constructor(
    private readonly tickMs: number,
    private readonly hasInputs: boolean,
  ) {
    this.pace = new TickRateMeter(tickMs);
  }

  /** How fast the room's time runs: 1, or less while it is overloaded. */
  get rate(): number {
    return this.pace.rate;
  }

  /** From now on, time is counted in ticks. */
  startTicking(clockMs: number): void {
    if (this.ticking) return;
    this.ticking = true;
    this.timeMs = this.tickedAtMs = clockMs;
  }

  /** From now on the game runs the ticks. Its loop may be a little fast or slow, or may pause. */
  followGame(clockMs: number): void {
    this.startTicking(clockMs);
    this.followsGame = true;
  }

  /** When the next tick is due, on the real clock. */
  get nextTickMs(): number {
    return this.timeMs + this.tickMs + this.lostMs;
  }

  tick(realMs: number): void {
    const nextMs = this.timeMs + this.tickMs;
    this.ticks++;
    this.pace.tick(realMs);
    if (this.rate < 1) {
      // One tick may be owed, or a timer that is a little late would lose time too.
      this.lostMs = Math.max(this.lostMs, realMs - nextMs - this.tickMs);
      this.slowAtMs = realMs;
    }
    const clockMs = realMs - this.lostMs;
    this.timeMs =
      this.followsGame && this.rate === 1
        ? Math.max(this.timeMs, Math.min(nextMs, clockMs))
        : Math.max(nextMs, clockMs - MAX_LAG_MS);
    this.tickedAtMs = clockMs;
  }

  /** The latest time that a client's clock can have reached. It runs on while the room stalls. */
  latestMs(realMs: number): number {
    return realMs - this.lostMs + (realMs - this.slowAtMs < SETTLE_MS ? MAX_LAG_MS : 0);
  }

  /** The time that the state stands at. Undefined without ticks, when that is the clock's. */
  get tickedMs(): number | undefined {
    return this.ticking ? quantiseTime(this.timeMs) : undefined;
  }

  /** The room's time, running on between ticks. */
  runningMs(realMs: number): number {
    return this.ticking ? this.timeMs + realMs - this.lostMs - this.tickedAtMs : realMs;
  }

  /** The time for a frame that is published now: that of the last simulation step. */
  dateFrame(realMs: number, sinceGameStepMs = Number.POSITIVE_INFINITY): number {
    const clockMs = realMs - this.lostMs;
    this.pace.notePause(realMs);
    const followsInterval =
      !this.followsGame && !this.hasInputs && sinceGameStepMs <= MAX_STEP_AGE_MS && this.strayMoves < STRAY_MOVES;
    if (this.ticking) this.skipLostTime(clockMs);
    const stepMs = followsInterval ? clockMs - Math.max(0, sinceGameStepMs) : this.ticking ? this.timeMs : clockMs;
    const frameMs = quantiseTime(Math.max(stepMs, this.frameMs ?? 0));
    this.isStepless = followsInterval && this.frameMs !== undefined && frameMs - this.frameMs < SAME_STEP_MS;
    if (this.frameMs !== undefined) {
      const gapMs = Math.min(MAX_LAG_MS, this.runningMs(realMs) - this.frameMs);
      this.frameGapMs = Math.max(gapMs, this.frameGapMs * (1 - gapMs / GAP_MEMORY_MS));
    }
    this.frameMs = frameMs;
    return frameMs;
  }

  /** Call after each frame. If entities move while the game's interval has not run, that is not what moves them. */
  noteMovement(moved: boolean): void {
    if (this.isStepless) this.strayMoves = moved ? this.strayMoves + 1 : 0;
  }

  private skipLostTime(clockMs: number): void {
    let ageMs = MAX_LAG_MS;
    if (this.followsGame) {
      const owedMs = MAX_OWED_TICKS * this.tickMs;
      this.timeMs = Math.max(this.timeMs, this.tickedAtMs - owedMs);
      ageMs = MAX_STEP_AGE_MS + owedMs;
    }
    const skippedMs = Math.max(0, clockMs - ageMs - this.timeMs);
    this.timeMs += skippedMs;
    // Time that is skipped has passed once, and `runningMs` must not count it again.
    this.tickedAtMs = Math.min(clockMs, this.tickedAtMs + skippedMs);
  }
}
