import { approach } from "./playout.js";

/** A slow display gets all its ticks. A longer gap, such as a hidden tab's, gets one. */
const MAX_GAP_MS = 250;
/** An input later than this was in a stall, which no queue should be long enough to cover. */
const STALL_MS = 100;
/** What the input that arrives latest should be left to wait. */
const CUSHION_MS = 3;
/** A queue that is a little long is shortened only when sure, and one far too long, soon. */
const SURE_MS = 5000;
const SOON_MS = 400;
const FAR_TICKS = 3;
const GENTLE_RATE = 0.02;
const FAST_RATE = 0.2;

/** Says when inputs are due. It runs a little fast or slow to keep the server's queue short but never empty. */
export class Pacer {
  /** Starts mid-tick, so that a display at the tick rate gives one input each render frame, and not none or two. */
  private sinceTickMs: number;
  /** Time still to gain or, if negative, to lose. */
  private owedMs = 0;
  private rate = GENTLE_RATE;
  /** Reports up to this input describe the pace before the last change. */
  private settledAt = 0;
  private windows = [SOON_MS, SURE_MS].map((lengthMs) => ({ lengthMs, ageMs: 0, leastMs: Infinity }));

  constructor(private readonly tickMs: number) {
    this.sinceTickMs = tickMs / 2;
  }

  /** How far the next tick has come, from 0 to 1. */
  get progress(): number {
    return this.sinceTickMs / this.tickMs;
  }

  get isSettled(): boolean {
    return this.owedMs === 0;
  }

  /** Lengthens or shortens the server's queue, on top of any change that is under way. */
  gain(ticks: number): void {
    if (ticks) this.shift(this.owedMs / this.tickMs + ticks, this.owedMs < 0 ? this.rate : GENTLE_RATE);
  }

  /** The number of inputs that are due. `sent` is the number of the last one so far. */
  advance(elapsedMs: number, sent: number): number {
    const passedMs = elapsedMs > Math.max(MAX_GAP_MS, this.tickMs) ? this.tickMs : elapsedMs;
    const gainedMs = approach(0, this.owedMs, passedMs * this.rate);
    if (gainedMs !== 0) this.settledAt = sent + 1;
    this.owedMs -= gainedMs;
    this.sinceTickMs += passedMs + gainedMs;
    const due = Math.floor(this.sinceTickMs / this.tickMs);
    this.sinceTickMs -= due * this.tickMs;
    return due;
  }

  /** `slackMs` is the least that the inputs after number `after` waited on the server, during `spanMs` of its time. */
  report(slackMs: number, after: number, spanMs: number, roomRate: number): void {
    if (this.owedMs !== 0 || after < this.settledAt || slackMs < -STALL_MS) return;
    let ticks = slackMs < 0 ? Math.min(2, Math.ceil(-slackMs / this.tickMs)) : 0;
    for (const window of this.windows) {
      window.ageMs += spanMs / roomRate;
      window.leastMs = Math.min(window.leastMs, slackMs);
      if (window.ageMs < window.lengthMs) continue;
      const spare = Math.floor((window.leastMs - CUSHION_MS) / this.tickMs);
      if (spare >= (window.lengthMs === SOON_MS ? FAR_TICKS : 1)) ticks = -spare;
      Object.assign(window, { ageMs: 0, leastMs: Infinity });
    }
    if (ticks !== 0) this.shift(ticks, -ticks >= FAR_TICKS ? Math.max(FAST_RATE, 1 - roomRate) : GENTLE_RATE);
  }

  private shift(ticks: number, rate: number): void {
    this.owedMs = ticks * this.tickMs;
    this.rate = rate;
    for (const window of this.windows) Object.assign(window, { ageMs: 0, leastMs: Infinity });
  }
}
