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

/**
 * The newest moment that a client is known to have reached, by the order of its stream. What follows the answer to a
 * ping was sent once its socket had that ping's frame, and each input stands for another tick. No stall changes that.
 */
export class Progress {
  private reachedMs = Number.NEGATIVE_INFINITY;
  private receiptMs: number | undefined;
  private heardMs = 0;

  constructor(private readonly tickMs: number) {}

  /** Call as each input arrives. `receiptMs` is the time of the last frame whose ping has been answered. */
  next(receiptMs: number | undefined, clockMs: number): number {
    if (receiptMs !== undefined && receiptMs !== this.receiptMs) this.reachedMs = this.receiptMs = receiptMs;
    // Several inputs may leave in one render frame, so a tick counts only as far as time has passed.
    else this.reachedMs += Math.min(this.tickMs, clockMs - this.heardMs);
    this.heardMs = clockMs;
    return this.reachedMs;
  }
}
