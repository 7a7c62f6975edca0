import { type CommonStats, countReason, type Reasons, Summary } from "../../server/counts.js";
import type { LaneStats } from "../../wire/lane-control.js";

/** A room's totals since its creation. */
export class MatchCounters {
  readonly tickMs = new Summary();
  readonly refusals: Reasons = {};
  desyncs = 0;
}

/** Totals for one player or spectator, over all of their connections. */
export class ClientCounters {
  inputs = 0;
  lateInputs = 0;
  commands = 0;
  desyncs = 0;
  snapshots = 0;
  readonly refusals: Reasons = {};

  constructor(private readonly room: MatchCounters) {}

  refuse(reason: string): void {
    countReason(reason, this.refusals, this.room.refusals);
  }
}

/** What `this.netcode.clientStats` gives in a rollback room. */
export interface RollbackClientStats extends LaneStats {
  /** False while the client is away, and once it has disposed of its match. */
  connected: boolean;
  /** True while its connection is open, and has brought nothing for a few seconds. */
  silent: boolean;
  /** As the client measures and reports them. */
  pingMs: number;
  jitterMs: number;
  /** Inputs that came, and commands that ran. */
  inputs: number;
  commands: number;
  /** Inputs waiting for their tick. */
  queuedInputs: number;
  /** Inputs that missed their tick, but were in time to act in a later one. */
  lateInputs: number;
  /** By reason. */
  refusals: Reasons;
  /** Repairs that it reported. */
  desyncs: number;
  /** Worlds that it was sent. */
  snapshots: number;
}

/** What `this.netcode.stats()` gives in a rollback room. */
export interface RollbackRoomStats extends CommonStats<RollbackClientStats> {
  /** Repairs that clients reported. */
  desyncs: number;
}
