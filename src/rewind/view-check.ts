import type { Latency } from "./latency.js";

/** What a client adds to its ping and its interpolation delay: a margin, and the age of the picture at a click. */
const TYPICAL_MARGIN_MS = 25;
const HONEST_MARGIN_MS = 65;
/** Jitter widens the limit, but it can be faked, so only so far. */
const JITTERS = 3;
const MAX_JITTER_MARGIN_MS = 100;

/** Enough for two short stalls in a row. It refills about as fast as a stall every three seconds drains it. */
const ALLOWANCE_MS = 750;
const REFILL = 0.15;
/** Views that are further than this over the limit cost more, in proportion. Honest stalls seldom get there. */
const CHEAP_EXCESS_MS = 150;

/** A client that has had a frame for this long, and still draws the same moment, is not stalled. */
const TIME_TO_DRAW_MS = 100;
const SAME_MOMENT_MS = 20;

/** Decides whether the age of a client's views fits its latency. */
export class ViewCheck {
  private allowanceMs = ALLOWANCE_MS;
  private lastShownMs = Number.NEGATIVE_INFINITY;
  private lastMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly latency: Latency,
    private readonly maxRewindMs: number,
  ) {}

  /**
   * The age that a view is granted, when it arrives `ageMs` old. `delayMs` is the interpolation delay that the
   * room's frames call for.
   */
  grant(nowMs: number, ageMs: number, delayMs: number): number {
    const { pingMs, jitterMs } = this.latency;
    const expectedMs = pingMs + delayMs + Math.min(MAX_JITTER_MARGIN_MS, JITTERS * jitterMs);
    const excessMs = Math.min(ageMs, this.maxRewindMs) - expectedMs - HONEST_MARGIN_MS;
    const elapsedMs = Math.max(0, nowMs - this.lastMs);
    const shownMs = nowMs - ageMs;
    const isFrozen = shownMs - this.lastShownMs < SAME_MOMENT_MS;
    this.lastMs = nowMs;
    this.lastShownMs = shownMs;
    if (excessMs <= 0) {
      this.allowanceMs = Math.min(ALLOWANCE_MS, this.allowanceMs + REFILL * elapsedMs);
      return ageMs;
    }
    const costMs = Math.min(elapsedMs, excessMs) * Math.max(1, excessMs / CHEAP_EXCESS_MS);
    this.allowanceMs = Math.max(0, this.allowanceMs - costMs);
    const couldShowMs = this.latency.deliveredMs(nowMs - TIME_TO_DRAW_MS) - (expectedMs - pingMs) - HONEST_MARGIN_MS;
    const mayBeStall = this.allowanceMs > 0 && !(isFrozen && shownMs < couldShowMs);
    return mayBeStall ? ageMs : expectedMs + TYPICAL_MARGIN_MS;
  }
}
