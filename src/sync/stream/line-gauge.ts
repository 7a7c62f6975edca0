import type { Latency } from "../../rewind/latency.js";
import { takeAnswered } from "../../server/ping-line.js";
import { type Probe, SlowStart } from "./slow-start.js";

/** A round trip this much above the link's best may be a queue. */
const QUEUE_MS = 60;
/** The least round trip over this long is taken, so that a lost packet's stall does not count. */
const WINDOW_MS = 400;
/** A change of less than this from one window to the next is noise. */
const TREND_MS = 10;
/** A cut leaves room to drain the queue in about this long, within these shares of what the line carried. */
const DRAIN_MS = 1200;
const LEAST_SHARE = 0.4;
const MOST_SHARE = 0.85;
const RAISE = 1.06;
/** A stream this thin is not what fills a line. */
const LEAST_BYTES_PER_SECOND = 500;
/** The room's own pings follow one another within this of a round trip. */
const PING_GAP_MS = 300;
/** While a receipt is this late, little more is put behind it. A lost packet seldom costs so long. */
const OVERDUE_MS = 600;
/** A best round trip longer than this was itself measured behind a queue, as when a join fills a narrow line. */
const MAX_BEST_MS = 500;
/** A client that answers nothing is asked nothing more. */
const MAX_OPEN = 256;

interface Receipt {
  readonly clockMs: number;
  readonly total: number;
}

/**
 * Finds how much of a stream a full line can carry. A line is full when its queue grows, so only a client whose
 * round trip has risen is probed, and a clean link pays nothing.
 */
export class LineGauge {
  /** Set whenever this limit holds an update back. One that has not for a window is lifted. */
  isNeeded = false;
  /** The stream's bytes so far. */
  total = 0;
  readonly slowStart = new SlowStart();
  /** Whether the newest stamp's receipt is wanted for the limit. */
  private isProbing = false;
  /** Infinity unless the line is full, or lately was. */
  private limit = Infinity;
  private isOverdue = false;
  /** Whether the limit has been cut since the line last had no queue. */
  private hasCut = false;
  private pingedMs = 0;
  private readonly open: Probe[] = [];
  private bestMs = 0;
  /** The last receipt of the window before, and the last since the newest stamp. */
  private start: Receipt | undefined;
  private latest: Receipt | undefined;
  /** The least round trips of the window before and of this one. */
  private earlierMs = Infinity;
  private leastMs = Infinity;

  get bytesPerSecond(): number {
    return this.isOverdue ? LEAST_BYTES_PER_SECOND : this.limit;
  }

  /** Whether a stamp should ask for a receipt. `hasPing` if the room's own ping goes with it, and so the last was answered. */
  wantsReceipt(latency: Latency, hasPing: boolean, clockMs: number): boolean {
    const { open } = this;
    this.closeWindow();
    if (hasPing) this.pingedMs = clockMs;
    // Under a limit the line is seldom empty, so its best would creep up with the queue.
    const bestMs = (this.bestMs = Math.min(latency.bestMs, this.limit < Infinity ? this.bestMs : MAX_BEST_MS));
    const isSlow = latency.latestMs > latency.bestMs + QUEUE_MS || clockMs - this.pingedMs > bestMs + PING_GAP_MS;
    this.isOverdue = open.length > 0 && clockMs - open[0].sentMs > bestMs + OVERDUE_MS;
    const mayBeFull = isSlow || this.limit < Infinity;
    if (!mayBeFull && open.length === 0) this.start = undefined;
    this.isProbing = mayBeFull && open.length < MAX_OPEN;
    return this.isProbing || this.slowStart.wantsReceipt(this.total);
  }

  sent(nonce: number, total: number, clockMs: number): void {
    const probe = { nonce, total, sentMs: clockMs };
    if (this.isProbing) this.open.push(probe);
    this.slowStart.sent(probe);
  }

  pong(nonce: number, clockMs: number): void {
    this.slowStart.pong(nonce, clockMs, this.bestMs);
    const probe = takeAnswered(this.open, nonce);
    if (!probe) return;
    this.leastMs = Math.min(this.start || this.latest ? this.leastMs : Infinity, clockMs - probe.sentMs);
    this.latest = { clockMs, total: probe.total };
  }

  /** Called between receipts, since those behind a stall come in one burst, whose last shows that there is no queue. */
  private closeWindow(): void {
    const { start, latest } = this;
    this.latest = undefined;
    if (!latest) return;
    if (!start) this.earlierMs = this.leastMs;
    else if (latest.clockMs - start.clockMs < WINDOW_MS) return;
    else this.judge((1000 * (latest.total - start.total)) / (latest.clockMs - start.clockMs));
    this.start = latest;
    this.leastMs = Infinity;
  }

  /** Cuts while the queue grows, and waits while it drains. One that stands is cut for once: if it stays, it is a longer route. */
  private judge(carried: number): void {
    const { leastMs, earlierMs } = this;
    const queueMs = leastMs - this.bestMs;
    this.earlierMs = leastMs;
    const stands = !this.hasCut && earlierMs > this.bestMs + QUEUE_MS && leastMs > earlierMs - TREND_MS;
    if (queueMs <= QUEUE_MS) this.hasCut = false;
    if (queueMs > QUEUE_MS && (stands || leastMs > earlierMs + TREND_MS) && carried > 0) {
      this.hasCut = true;
      const share = Math.max(LEAST_SHARE, Math.min(MOST_SHARE, 1 - queueMs / DRAIN_MS));
      this.limit = Math.max(LEAST_BYTES_PER_SECOND, Math.min(this.limit, share * carried));
    } else if (queueMs <= QUEUE_MS || leastMs > earlierMs - TREND_MS) {
      this.limit = this.isNeeded ? this.limit * RAISE : Infinity;
    }
    this.isNeeded = false;
  }
}
