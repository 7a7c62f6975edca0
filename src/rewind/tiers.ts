import { TIERS, type Tier } from "../wire/stamp.js";
import type { Latency } from "./latency.js";

/** The ping, in milliseconds, above which each tier starts. */
export type TierThresholds = Record<Exclude<Tier, "full">, number>;

/** As shares of the cap. Shots begin to pass it at `clamped`, and from `off` on none can fit. */
const DEFAULT_SHARES: TierThresholds = { reduced: 0.3, clamped: 0.7, off: 1, restricted: 1.5 };
/** However low the cap, an ordinary ping earns no warning and no kick. */
const LEAST_DEFAULTS: TierThresholds = { reduced: 80, clamped: 150, off: 250, restricted: 400 };

/** How long a ping must stay under a threshold. It doubles whenever that proves too short, so no link flaps. */
const FIRST_WAIT_MS = 2500;
const LONGEST_WAIT_MS = 40_000;
/** A tier that comes back sooner than this was left too early. */
const RELAPSE_MS = 30_000;

/** The thresholds that a game set, and between them the defaults, moved as far as keeps all in order. */
export function resolveTiers(given: Partial<TierThresholds>, maxRewindMs: number): TierThresholds {
  const names = Object.keys(DEFAULT_SHARES) as (keyof TierThresholds)[];
  const setAmong = (some: typeof names) => some.flatMap((name) => given[name] ?? []);
  const resolve = (name: keyof TierThresholds, rank: number) =>
    given[name] ??
    Math.min(
      Math.max(DEFAULT_SHARES[name] * maxRewindMs, LEAST_DEFAULTS[name], ...setAmong(names.slice(0, rank))),
      ...setAmong(names.slice(rank)),
    );
  return Object.fromEntries(names.map((name, rank) => [name, resolve(name, rank)])) as TierThresholds;
}

/** One client's tier. It worsens at once, and improves when the ping has stayed down by more than its jitter. */
export class TierTracker {
  tier: Tier = "full";
  private waitMs = FIRST_WAIT_MS;
  private improvedMs = Number.NEGATIVE_INFINITY;
  /** For each tier, when the ping was last above its threshold. */
  private readonly exceededMs = TIERS.map(() => Number.NEGATIVE_INFINITY);

  constructor(private readonly thresholds: TierThresholds) {}

  update({ pingMs, jitterMs }: Latency, nowMs: number): void {
    const { exceededMs } = this;
    const before = TIERS.indexOf(this.tier);
    let rank = 0;
    TIERS.forEach((tier, other) => {
      const isOnIt = other <= before;
      if (tier !== "full" && pingMs + (isOnIt ? jitterMs : 0) > this.thresholds[tier]) exceededMs[other] = nowMs;
      if (nowMs - exceededMs[other] < (isOnIt ? this.waitMs : 1)) rank = other;
    });
    if (rank < before) this.improvedMs = nowMs;
    else if (rank > before) {
      this.waitMs = nowMs - this.improvedMs < RELAPSE_MS ? Math.min(LONGEST_WAIT_MS, 2 * this.waitMs) : FIRST_WAIT_MS;
    }
    this.tier = TIERS[rank];
  }
}
