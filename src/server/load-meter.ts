import { performance } from "node:perf_hooks";

/** How long clients may gather inputs, at each level of load. */
const BATCH_MS = [0, 35, 51];
/** Shares of the time that the process is not idle. One level saves less than the gap between them, so it does not waver. */
const BUSY = 0.6;
const AT_EASE = 0.4;
/** Long enough for clients to have followed the last change. */
const WINDOW_MS = 2000;

/** Watches how busy the process is. Most of what a player costs is its messages, so a busy one asks for fewer. */
export class LoadMeter {
  private level = 0;
  private sinceMs = 0;
  private last = performance.eventLoopUtilization();

  /** Call often. */
  batchMs(nowMs: number): number {
    if (nowMs - this.sinceMs >= WINDOW_MS) {
      const now = performance.eventLoopUtilization();
      const activeMs = now.active - this.last.active;
      const share = activeMs / (activeMs + now.idle - this.last.idle);
      if (share > BUSY) this.level = Math.min(this.level + 1, BATCH_MS.length - 1);
      else if (share < AT_EASE) this.level = Math.max(this.level - 1, 0);
      this.last = now;
      this.sinceMs = nowMs;
    }
    return BATCH_MS[this.level];
  }
}
