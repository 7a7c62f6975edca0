import type { Frame } from "../../history/history.js";

/**
 * The moment in history that a render time of 0.18's own netcode names. `clockTimes` has the room's clock at each
 * frame. Undefined for one past the newest frame, and for 0, which means that the client has reported none.
 */
export function momentOf(
  frames: readonly Frame[],
  clockTimes: readonly number[],
  renderTime: number,
): number | undefined {
  let next = clockTimes.length;
  while (next > 0 && clockTimes[next - 1] > renderTime) next--;
  if (next === clockTimes.length || !(renderTime > 0)) return undefined;
  const from = Math.max(0, next - 1);
  const rate = next > 0 ? (frames[next].timeMs - frames[from].timeMs) / (clockTimes[next] - clockTimes[from]) : 1;
  return frames[from].timeMs + (renderTime - clockTimes[from]) * rate;
}

/** The longest wait in the queue that is allowed for, and the share of a tick by which one is forgotten at each input. */
const MAX_WAIT_MS = 250;
const FORGETTING = 1 / 8;

/**
 * The moment that a client's render times are held against, by the order of its stream. What follows the answer to a
 * ping was sent once its socket had that ping's frame, and each input stands for another tick. No stall changes that.
 */
export class Progress {
  private reachedMs = Number.NEGATIVE_INFINITY;
  private receiptMs: number | undefined;
  private heardMs = 0;
  private waitMs = 0;

  constructor(private readonly tickMs: number) {}

  /** Call as each input arrives. `receiptMs` is the time of the last frame whose ping has been answered. */
  next(receiptMs: number | undefined, queued: number, clockMs: number): number {
    if (receiptMs !== undefined && receiptMs !== this.receiptMs) this.reachedMs = this.receiptMs = receiptMs;
    // Several inputs may leave in one render frame, so a tick counts only as far as time has passed.
    else this.reachedMs += Math.min(this.tickMs, clockMs - this.heardMs);
    this.heardMs = clockMs;
    // The client times its round trips by acknowledgements, and draws earlier by half of what its inputs wait here.
    this.waitMs = Math.max(Math.min(MAX_WAIT_MS, queued * this.tickMs), this.waitMs - FORGETTING * this.tickMs);
    return this.reachedMs - this.waitMs / 2;
  }
}
