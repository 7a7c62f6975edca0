import { quantiseTime } from "../shared/stamp.js";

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

/** The room's time. With ticks it advances by whole ticks, close to the clock, and without it is the clock. */
export class Timeline {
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

  /** Without inputs, a game's own interval is likelier than our ticks to be what moves its entities. */
  constructor(
    private readonly tickMs: number,
    private readonly hasInputs: boolean,
  ) {}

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

  get nextTickMs(): number {
    return this.timeMs + this.tickMs;
  }

  tick(clockMs: number): void {
    this.ticks++;
    this.timeMs = this.followsGame
      ? Math.max(this.timeMs, Math.min(this.nextTickMs, clockMs))
      : Math.max(this.nextTickMs, clockMs - MAX_LAG_MS);
    this.tickedAtMs = clockMs;
  }

  /** The time that the state stands at. Undefined without ticks, when that is the clock's. */
  get tickedMs(): number | undefined {
    return this.ticking ? quantiseTime(this.timeMs) : undefined;
  }

  /** The room's time, running on between ticks. */
  runningMs(clockMs: number): number {
    return this.ticking ? this.timeMs + clockMs - this.tickedAtMs : clockMs;
  }

  /** The time for a frame that is published now: that of the last simulation step. */
  dateFrame(clockMs: number, sinceGameStepMs = Number.POSITIVE_INFINITY): number {
    const followsInterval =
      !this.followsGame && !this.hasInputs && sinceGameStepMs <= MAX_STEP_AGE_MS && this.strayMoves < STRAY_MOVES;
    if (this.ticking) this.skipLostTime(clockMs);
    const stepMs = followsInterval ? clockMs - Math.max(0, sinceGameStepMs) : this.ticking ? this.timeMs : clockMs;
    const frameMs = quantiseTime(Math.max(stepMs, this.frameMs ?? 0));
    this.isStepless = followsInterval && this.frameMs !== undefined && frameMs - this.frameMs < SAME_STEP_MS;
    if (this.frameMs !== undefined) {
      const gapMs = Math.min(MAX_LAG_MS, this.runningMs(clockMs) - this.frameMs);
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
