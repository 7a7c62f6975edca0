import { drainsSlowly } from "./lane-drain.js";

/** Stalls that are further apart than this are not worth a lane. */
export const STALLS_WITHIN_MS = 10_000;
/** A gap that is this much longer than usual, and ends with messages that are this close together, is a stall. */
const STALL_MS = 60;
const BURST_MS = 3;
/** A side that is this late with its own work may not have been reading. */
const BUSY_MS = 20;
/** Stalls that are this close have one cause. Every 10 s, BBR holds back for a few round trips to measure the path. */
const EPISODE_MS = 700;
const KEPT_GAPS = 256;
/** A line counts as full for this long after a slow drain was found in its last gaps. */
const FULL_MS = 20_000;

/** Something that happens at a fairly steady rate. */
export class Rhythm {
  lastMs = 0;
  /** When a beat last came late. */
  busyMs = 0;
  private usualMs = 50;

  /** How long overdue the next beat is. */
  lateMs(nowMs: number): number {
    return nowMs - this.lastMs - this.usualMs;
  }

  /** Returns how late it was. */
  beat(nowMs: number): number {
    const lateMs = this.lateMs(nowMs);
    if (lateMs > BUSY_MS) this.busyMs = nowMs;
    // Capped, so that one long pause is soon forgotten.
    this.usualMs += Math.min(lateMs, this.usualMs + BUSY_MS) / 4;
    this.lastMs = nowMs;
    return lateMs;
  }
}

/** Knows a stall of TCP by its shape: a gap, and then all that was held up at once. A sender's pause has no such burst. */
export class StallWatch {
  private readonly arrivals = new Rhythm();
  private isAfterGap = false;
  private stalledMs = -Infinity;
  private fullMs = -Infinity;
  /** The time before each of the last messages, in a ring. */
  private readonly gaps = new Float32Array(KEPT_GAPS);
  private count = 0;
  private lastMs = 0;

  /** `own` is this side's work, whose hitches look like stalls. */
  constructor(private readonly own: Rhythm) {}

  /** Call with each message. True at a stall that has come soon after another. `excusedMs` of a gap have another cause. */
  arrived(nowMs: number, excusedMs = 0): boolean {
    const { arrivals, own, isAfterGap, stalledMs } = this;
    const { lastMs } = arrivals;
    const isBurst = nowMs - lastMs < BURST_MS;
    this.gaps[this.count++ % KEPT_GAPS] = nowMs - this.lastMs;
    this.lastMs = nowMs;
    this.isAfterGap =
      !isBurst && arrivals.beat(nowMs) > STALL_MS + excusedMs && own.busyMs < lastMs && own.lateMs(nowMs) < BUSY_MS;
    if (!isBurst || !isAfterGap || nowMs - stalledMs < EPISODE_MS) return false;
    this.stalledMs = nowMs;
    return nowMs - stalledMs < STALLS_WITHIN_MS;
  }

  /** Call when a lane closes. Its own load says nothing of the line without it. */
  forgetGaps(): void {
    this.count = 0;
  }

  /** Whether the line has lately lacked room for a copy of everything. Messages are sent at most `mostGapMs` apart. */
  isFull(nowMs: number, mostGapMs = Infinity): boolean {
    const { gaps, count } = this;
    const start = Math.max(1, count - KEPT_GAPS);
    const recent = Array.from({ length: count - start }, (_, at) => gaps[(start + at) % KEPT_GAPS]);
    if (drainsSlowly(recent, mostGapMs)) this.fullMs = nowMs;
    return nowMs - this.fullMs < FULL_MS;
  }
}
