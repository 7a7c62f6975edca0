import { type CommonStats, type Reasons, Summary } from "../server/counts.js";
import type { LaneStats } from "../wire/lane-control.js";
import type { Tier } from "../wire/stamp.js";
import type { ClientKind } from "./foreign/foreign-player.js";

/** A room's totals since its creation. */
export class Counters {
  /** The time that ticks took, with the game's own `step` and `onTick`. */
  readonly tickMs = new Summary();
  /** How far back actions were granted. */
  readonly rewindMs = new Summary();
  /** By reason, with hits under "hit". */
  readonly verdicts: Reasons = {};
  readonly refusals: Reasons = {};
}

export interface ClientStats extends LaneStats {
  kind: ClientKind;
  /** False while a client is away, and for one without the package unless the room has `otherClients`. */
  connected: boolean;
  /** True while its connection is open, and has brought nothing for a few seconds. */
  silent: boolean;
  pingMs: number;
  jitterMs: number;
  tier: Tier;
  /** Inputs waiting for their tick. */
  queuedInputs: number;
  /** How many it is asked to send in each packet: 1, or more while the server is busy. */
  inputsPerPacket: number;
  /** Inputs and actions dealt with. */
  inputs: number;
  actions: number;
  /** What streamed types have taken on this connection. */
  streamBytes: number;
  /** Their limit in bytes a second: the game's, or less while the client's line is full. Null if there is none. */
  streamBudget: number | null;
  /** By reason. */
  refusals: Reasons;
}

/** What `this.netcode.stats()` gives in a state-sync room. */
export interface RoomStats extends CommonStats<ClientStats> {
  rewindMs: Omit<Summary, "add">;
  verdicts: Reasons;
  /** Tracked entities in the newest frame. */
  entities: number;
  /** How many connected clients are on each tier. */
  tiers: Record<Tier, number>;
}
