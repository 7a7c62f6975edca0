import { CONGESTED, type LanePacket, SILENT } from "./lane-packet.js";
import { MAX_REPEATS } from "./lane-sender.js";

/** A delay that has climbed this far, in steps that count this much at most, is a queue. */
const QUEUE_MS = 75;
const STEP_MS = 25;
/** Over a lane's first packets less is enough, because the lane itself is then the likely cause. */
const FIRST_PACKETS = 10;
const FIRST_QUEUE_MS = 45;
/** Forgiven at each packet, for clocks that drift apart. */
const DRIFT_MS = 0.02;
/** A lane is dead once the first has flowed this long without it. A pause of the first counts for little. */
const SILENT_MS = 1500;
const PAUSE_MS = 100;
/** A packet that is this much slower than the quickest has stalled itself. */
const STALLED_MS = 60;
/** With each packet, this much of a repeat is no longer asked for. */
const FORGET_RATE = 0.003;

/** Judges what arrives on one second lane: its losses, its queue and its silence. */
export class LaneGauge {
  /** The newest packet. */
  last: LanePacket | undefined;
  private packets = 0;
  private repeats = 2;
  private unheardMs = 0;
  private firstMs = 0;
  private arrivedMs = 0;
  /** The delay above the least so far, its last change, and the part of it that came by a steady climb. */
  private lateMs = 0;
  private riseMs = 0;
  private queueMs = 0;

  /** What to tell the other end. */
  get wish(): number {
    if (this.unheardMs > SILENT_MS) return SILENT;
    return this.queueMs > (this.packets > FIRST_PACKETS ? QUEUE_MS : FIRST_QUEUE_MS)
      ? CONGESTED
      : Math.ceil(this.repeats);
  }

  /** Whether the newest packet was held up. */
  get isStalled(): boolean {
    return this.lateMs > STALLED_MS;
  }

  /** Whether either direction is `SILENT`, or `CONGESTED`. */
  is(wish: number): boolean {
    return this.wish === wish || this.last?.wish === wish;
  }

  /** The first lane has brought something. */
  first(nowMs: number): void {
    this.unheardMs += Math.min(nowMs - this.firstMs, PAUSE_MS);
    this.firstMs = nowMs;
  }

  second(packet: LanePacket, nowMs: number): void {
    const { last = packet } = this;
    const step = ((packet.number - last.number) << 24) >> 24;
    const apartMs = ((packet.sentMs - last.sentMs) << 16) >> 16;
    this.unheardMs = 0;
    if (step < 0) return;
    this.last = packet;
    this.packets++;
    this.repeats = Math.min(MAX_REPEATS, Math.max(1, step, this.repeats - FORGET_RATE));
    if (last !== packet) {
      if (apartMs === 0) return;
      // After a loss the delay leaps and then falls. Only a queue makes it rise twice running.
      const riseMs = nowMs - this.arrivedMs - apartMs;
      this.lateMs = Math.max(0, this.lateMs + riseMs - DRIFT_MS);
      this.queueMs = Math.min(this.lateMs, this.queueMs + Math.max(0, Math.min(riseMs, this.riseMs, STEP_MS)));
      this.riseMs = riseMs;
    }
    this.arrivedMs = nowMs;
  }
}
