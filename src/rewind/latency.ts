import { TIERS, type Tier } from "../shared/stamp.js";

/** The ping, in milliseconds, above which each tier starts. */
export type TierThresholds = Record<Exclude<Tier, "full">, number>;

const PING_EVERY_MS = 200;
/** The median of these rides out stalls, and follows a route change within two seconds. */
const SAMPLES = 9;
const SAMPLES_FOR_TIER = 3;
/** A client leaves a tier only once its ping is this far under the threshold, so that it does not flap. */
const HYSTERESIS = 0.85;

/** One client's round trip, measured on the server's clock. */
export class Latency {
  pingMs = 0;
  jitterMs = 0;
  tier: Tier = "full";
  private readonly samples: number[] = [];
  private askedAtMs = Number.NEGATIVE_INFINITY;
  /** One ping at a time, so a stall of any length spoils one sample. */
  private waiting = false;
  /** The last two pings that were answered, newest first. */
  private readonly answered: { askedMs: number; answeredMs: number }[] = [];
  private freshestViewMs = Number.POSITIVE_INFINITY;

  constructor(private readonly thresholds: TierThresholds) {}

  /** A new connection will not answer the old one's ping. */
  restart(): void {
    this.waiting = false;
    this.askedAtMs = Number.NEGATIVE_INFINITY;
  }

  /** Whether the stamp that is going out now should ask for a pong. */
  ask(nowMs: number): boolean {
    if (this.waiting || nowMs - this.askedAtMs < PING_EVERY_MS - 1) return false;
    this.waiting = true;
    this.askedAtMs = nowMs;
    this.freshestViewMs = Number.POSITIVE_INFINITY;
    return true;
  }

  /** No view can be younger than a round trip. So holding back pongs alone buys no rewind. */
  noteView(ageMs: number): void {
    this.freshestViewMs = Math.min(this.freshestViewMs, Math.max(0, ageMs));
  }

  /** The client had all that was sent before the returned time, and had said so by `nowMs`. */
  deliveredMs(nowMs: number): number {
    return this.answered.find(({ answeredMs }) => answeredMs <= nowMs)?.askedMs ?? Number.NEGATIVE_INFINITY;
  }

  pong(nowMs: number): void {
    if (!this.waiting) return;
    this.waiting = false;
    if (this.answered.unshift({ askedMs: this.askedAtMs, answeredMs: nowMs }) > 2) this.answered.pop();
    const { samples } = this;
    if (samples.push(Math.min(nowMs - this.askedAtMs, this.freshestViewMs)) > SAMPLES) samples.shift();
    const sorted = samples.toSorted((a, b) => a - b);
    this.pingMs = sorted[(sorted.length - 1) >> 1];
    // The slowest sample is left out, as it may be a stall.
    const usual = sorted.slice(0, -1);
    this.jitterMs = usual.reduce((sum, sample) => sum + Math.abs(sample - this.pingMs), 0) / (usual.length || 1);
    if (samples.length < SAMPLES_FOR_TIER) return;

    const rank = TIERS.indexOf(this.tier);
    this.tier = TIERS.findLast(
      (tier, other) => tier === "full" || this.pingMs > this.thresholds[tier] * (other <= rank ? HYSTERESIS : 1),
    ) as Tier;
  }
}
