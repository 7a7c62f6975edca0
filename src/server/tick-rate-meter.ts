/** Ticks are counted over at least this long. */
const WINDOW_MS = 150;
/** A stall loses time in one window. Overload goes on losing it, in this many more and by this many ticks. */
const SLOW_WINDOWS = 2;
const SLOW_TICKS = 1.5;
/** A longer gap between ticks is a pause, which says nothing of the pace. */
export const PAUSE_MS = 250;
const RECOVERED = 0.995;

/** How fast a room's ticks come, as a share of their proper rate. It is 1 unless they keep falling behind. */
export class TickRateMeter {
  rate = 1;
  private lastMs = Number.NEGATIVE_INFINITY;
  private sinceMs = 0;
  private ticks = 0;
  private slowWindows = 0;
  private lostMs = 0;

  constructor(private readonly tickMs: number) {}

  /** Whether ticks have stopped for now. Time then passes as usual. */
  notePause(clockMs: number): boolean {
    if (clockMs - this.lastMs <= PAUSE_MS + this.tickMs) return false;
    this.rate = 1;
    this.sinceMs = clockMs;
    this.ticks = this.slowWindows = this.lostMs = 0;
    return true;
  }

  tick(clockMs: number): void {
    if (!this.notePause(clockMs)) this.ticks++;
    this.lastMs = clockMs;
    const spanMs = clockMs - this.sinceMs;
    if (spanMs < WINDOW_MS) return;
    const tickedMs = this.ticks * this.tickMs;
    this.sinceMs = clockMs;
    this.ticks = 0;

    if (this.rate < 1) this.rate += (tickedMs / spanMs - this.rate) / 2;
    else if (tickedMs >= spanMs) this.slowWindows = this.lostMs = 0;
    else if (this.slowWindows++ > 0) {
      this.lostMs += spanMs - tickedMs;
      if (this.slowWindows <= SLOW_WINDOWS || this.lostMs < SLOW_TICKS * this.tickMs) return;
      this.rate = tickedMs / spanMs;
      this.slowWindows = this.lostMs = 0;
    }
    if (this.rate > RECOVERED) this.rate = 1;
  }
}
