/** A limit on a rate that allows a burst. It starts full. */
export class TokenBucket {
  private tokens: number;
  private refilledMs = 0;

  constructor(
    private readonly perSecond: number,
    private readonly capacity: number,
  ) {
    this.tokens = capacity;
  }

  /** False, and nothing is taken, if there are too few. */
  take(count: number, nowMs: number): boolean {
    this.tokens = Math.min(this.capacity, this.tokens + ((nowMs - this.refilledMs) * this.perSecond) / 1000);
    this.refilledMs = nowMs;
    if (this.tokens < count) return false;
    this.tokens -= count;
    return true;
  }
}
