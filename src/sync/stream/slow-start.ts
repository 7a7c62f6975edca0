import { takeAnswered } from "../../server/ping-line.js";

/** About 200 entities, or a second of the narrowest line that is worth playing on. */
const FIRST_WINDOW = 3500;
/** Bytes that cross in good time widen the window by this many times as much. */
const GROWTH = 3;
/** A receipt that is this much slower than the link's best has waited behind the stream. */
const SLOW_MS = 100;
/** A client that answers nothing is asked nothing more. */
const MAX_OPEN = 64;

/** A stamp that asked for a receipt. */
export interface Probe {
  readonly nonce: number;
  readonly sentMs: number;
  /** The stream's bytes up to its stamp. */
  readonly total: number;
}

/**
 * A line's speed is not known at first, so entities enter only while few bytes are on their way. The window widens
 * as they cross, and soon holds nothing back on a line that has room.
 */
export class SlowStart {
  private window = FIRST_WINDOW;
  private received = 0;
  private readonly open: Probe[] = [];

  /** The bytes that arrivals may add to a stream that has had `total`. */
  roomAt(total: number): number {
    return this.received + this.window - total;
  }

  wantsReceipt(total: number): boolean {
    return 2 * this.roomAt(total) < this.window && this.open.length < MAX_OPEN;
  }

  sent(probe: Probe): void {
    if (this.open.length < MAX_OPEN) this.open.push(probe);
  }

  pong(nonce: number, clockMs: number, bestMs: number): void {
    const probe = takeAnswered(this.open, nonce);
    if (!probe) return;
    if (clockMs - probe.sentMs < bestMs + SLOW_MS) this.window += GROWTH * (probe.total - this.received);
    this.received = probe.total;
  }
}
