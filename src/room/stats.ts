import type { Tier } from "../shared/stamp.js";

/** A running total. Divide the growth of `sum` by that of `count` for a recent mean. */
export class Summary {
  count = 0;
  sum = 0;
  max = 0;

  add(value: number): void {
    this.count++;
    this.sum += value;
    if (value > this.max) this.max = value;
  }
}

/** A room's totals since its creation. */
export class Counters {
  /** The time that ticks took, with the game's own `step` and `onTick`. */
  readonly tickMs = new Summary();
  /** How far back actions were granted. */
  readonly rewindMs = new Summary();
  /** By reason, with hits under "hit". */
  readonly verdicts: Record<string, number> = {};
  readonly refusals: Record<string, number> = {};
}

export interface ClientStats {
  /** False for a plain Colyseus client, and while a client is away. */
  connected: boolean;
  pingMs: number;
  jitterMs: number;
  tier: Tier;
  /** Inputs waiting for their tick. */
  queuedInputs: number;
  /** Inputs and actions dealt with. */
  inputs: number;
  actions: number;
  /** By reason. */
  refusals: Record<string, number>;
}

/** Plain data, safe to keep or to send. */
export interface RoomStats {
  tickMs: Omit<Summary, "add">;
  rewindMs: Omit<Summary, "add">;
  verdicts: Record<string, number>;
  refusals: Record<string, number>;
  /** Tracked entities in the newest frame. */
  entities: number;
  /** How many connected clients are on each tier. */
  tiers: Record<Tier, number>;
  /** By session id. */
  clients: Record<string, ClientStats>;
}
