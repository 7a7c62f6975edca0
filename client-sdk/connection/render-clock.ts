/** No display draws this many frames in this time. */
const STUCK_UPDATES = 300;
const STUCK_MS = 100;

/** Turns the times that `update` is given into elapsed time, and warns if they are not milliseconds on a clock. */
export class RenderClock {
  private lastMs: number | undefined;
  private firstMs = 0;
  private updates = 0;

  advance(nowMs: number): number {
    const elapsedMs = Math.max(0, nowMs - (this.lastMs ?? nowMs));
    if (this.updates === 0) this.firstMs = nowMs;
    this.lastMs = nowMs;
    if (++this.updates === STUCK_UPDATES && Math.abs(nowMs - this.firstMs) < STUCK_MS) {
      console.warn("colyseus-netcode: update() takes the time in milliseconds, not seconds or a delta.");
    }
    return elapsedMs;
  }
}
