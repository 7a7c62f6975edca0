/** A room that is behind runs this many ticks, or as many as fit in the time of one. Then sockets have their turn. */
const TICKS_AT_ONCE = 4;

/** The room's clock and its one timer. */
export interface Timer {
  nowMs(): number;
  wakeAt(timeMs: number, wake: () => void): void;
}

/** What a scheduler drives. */
export interface Ticker {
  /** When the next tick is due. Infinite if none is. */
  nextTickMs(): number;
  /** `owedTicks` is how many more are already due. */
  tick(owedTicks: number): void;
  /** Runs after each burst of ticks. Returns the longest that the room may then sleep. */
  rest?(): number;
}

/** Runs the ticks of either sync model when they are due, and catches up after a stall. */
export class TickScheduler {
  /** A timer counts whole milliseconds, and may fire early. A tick runs up to `earlyMs` before its time, to save a second one. */
  constructor(
    private readonly timer: Timer,
    private readonly tickMs: number,
    private readonly earlyMs: number,
    private readonly ticker: Ticker,
  ) {}

  /** Call to start, and whenever the next tick's time has changed. */
  schedule(): void {
    const { timer, ticker } = this;
    const sleepMs = ticker.rest?.() ?? Infinity;
    const wakeMs = Math.min(ticker.nextTickMs(), timer.nowMs() + sleepMs);
    if (wakeMs < Infinity) timer.wakeAt(wakeMs, this.wake);
  }

  private readonly wake = (): void => {
    const { timer, ticker, tickMs } = this;
    const startMs = timer.nowMs();
    for (let ran = 0, nowMs = startMs; ran < TICKS_AT_ONCE && nowMs - startMs <= tickMs; ran++) {
      const lateMs = nowMs - ticker.nextTickMs();
      if (lateMs < -this.earlyMs) break;
      ticker.tick(Math.max(0, Math.floor(lateMs / tickMs)));
      nowMs = timer.nowMs();
    }
    this.schedule();
  };
}
