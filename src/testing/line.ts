import type { LinkFigures } from "./link-figures.js";

/** What fits in one packet on Ethernet, and the IP and TCP headers around it. */
export const PACKET_BYTES = 1448;
const HEADER_BYTES = 52;

/** One direction of a link, below TCP: it delays packets and loses them, and keeps their order. */
export class Line {
  private figures!: Required<LinkFigures>;
  private stalledUntilMs = 0;
  private busyUntilMs = 0;
  private outageAtMs = -Infinity;
  private readonly last = { sentMs: -1, sender: {}, bytes: 0, travelMs: 0, arrivalMs: 0 };

  /** `phase`, from 0 up to 1, says where in their periods stalls and queues begin. */
  constructor(
    private readonly phase: number,
    private readonly random: () => number,
  ) {}

  get isLossy(): boolean {
    return this.figures.lossPercent > 0;
  }

  /** The one-way delay when nothing is in the way. */
  get delayMs(): number {
    return this.figures.delayMs;
  }

  setFigures(figures: Required<LinkFigures>): void {
    this.figures = figures;
    this.outageAtMs = -Infinity;
  }

  stallUntil(endMs: number): void {
    this.stalledUntilMs = Math.max(this.stalledUntilMs, endMs);
  }

  /** Forgets what is in flight, and any stall that was asked for. */
  clear(): void {
    this.stalledUntilMs = this.busyUntilMs = this.last.arrivalMs = 0;
    this.last.sentMs = -1;
  }

  /** Whether a packet that is sent at `nowMs` is lost. */
  loses(nowMs: number): boolean {
    const { lossPercent, outageMs } = this.figures;
    if (lossPercent === 0) return false;
    if (outageMs === 0) return this.random() * 100 < lossPercent;
    if (nowMs >= this.outageAtMs + outageMs) {
      // Outages start at random, and may overlap. One that ended before now can be skipped.
      const gapMs = (outageMs * Math.log(1 - this.random())) / Math.log(1 - lossPercent / 100);
      this.outageAtMs = Math.max(this.outageAtMs, nowMs - outageMs) + gapMs;
    }
    return nowMs >= this.outageAtMs;
  }

  /**
   * When `bytes` that are sent at `nowMs` have arrived. What is sent at one instant travels together, and shares its
   * headers if it has one `sender`.
   */
  arrivalMs(nowMs: number, bytes: number, sender: object): number {
    const { delayMs, jitterMs, rateKbit } = this.figures;
    const last = this.last;
    if (nowMs !== last.sentMs || sender !== last.sender) last.bytes = 0;
    last.sender = sender;
    if (nowMs !== last.sentMs) {
      last.sentMs = nowMs;
      last.travelMs = Math.max(0, delayMs + jitterMs * (2 * this.random() - 1)) + this.queueMs(nowMs);
    }
    let departureMs = this.afterStalls(nowMs);
    if (rateKbit > 0) {
      const addedBytes = withHeaders(last.bytes + bytes) - withHeaders(last.bytes);
      departureMs = this.busyUntilMs = Math.max(departureMs, this.busyUntilMs) + (addedBytes * 8) / rateKbit;
    }
    last.bytes += bytes;
    last.arrivalMs = Math.max(last.arrivalMs, departureMs + last.travelMs);
    return last.arrivalMs;
  }

  private afterStalls(nowMs: number): number {
    const { stallMs, stallEveryMs } = this.figures;
    const freeMs = Math.max(nowMs, this.stalledUntilMs);
    return stallMs > 0 ? Math.max(freeMs, this.periodStartMs(freeMs, stallEveryMs) + stallMs) : freeMs;
  }

  private queueMs(nowMs: number): number {
    const { queueMs, queueEveryMs } = this.figures;
    if (queueMs === 0) return 0;
    const progress = (nowMs - this.periodStartMs(nowMs, queueEveryMs)) / queueEveryMs;
    return queueMs * (1 - Math.abs(2 * progress - 1));
  }

  private periodStartMs(nowMs: number, periodMs: number): number {
    const offsetMs = Math.floor(this.phase * periodMs);
    return offsetMs + Math.floor((nowMs - offsetMs) / periodMs) * periodMs;
  }
}

function withHeaders(bytes: number): number {
  return bytes + HEADER_BYTES * Math.ceil(bytes / PACKET_BYTES);
}
