import type { EffectEvents } from "../../src/prediction/effects.js";
import type { EntityCollection, SmoothFields, SmoothOptions } from "../../src/rollback/smoother.js";
import type { Desync } from "../../src/rollback/wire.js";
import type { LaneStats, SecondLane } from "../../src/wire/lane-control.js";

/** Options for `connectRollback`. */
export interface MatchOptions {
  /** How far to run ahead of the last confirmed tick. 0 is lockstep. By default 133 ms, and at least 5 ticks. */
  readonly maxPredictionTicks?: number;
  /** The least time from a control to its effect. More means shallower rollbacks. 0 by default. */
  readonly inputDelayTicks?: number;
  /** Watch without playing. */
  readonly spectate?: boolean;
}

/** Live figures of a match. */
export interface MatchStats extends LaneStats {
  /** The round trip, smoothed. */
  pingMs: number;
  /** In force now: the option, or more where the round trip outgrows the prediction limit. */
  inputDelayTicks: number;
  /** How far the world is ahead of the last confirmed tick. */
  predictedTicks: number;
  rollbacks: number;
  /** The depth of the latest rollback, and of the deepest. */
  rollbackTicks: number;
  maxRollbackTicks: number;
  desyncs: number;
  /** Without Colyseus's envelope. */
  bytesSent: number;
  bytesReceived: number;
}

/**
 * `"connecting"` covers a dropped connection that may come back. `"waiting"` lasts until the first tick. `"silent"` is
 * a connection that is open, and has brought nothing for a few seconds.
 */
export type MatchStatus = "connecting" | "waiting" | "running" | "silent" | "stopped";

/** The events of `match.on`, with their arguments. */
export interface MatchEvents extends EffectEvents {
  /** This client's world differed from the server's, and has been repaired. */
  desync: [report: Desync];
  status: [status: MatchStatus, previous: MatchStatus];
  /** An `update` is over, and the world is ready to draw. */
  update: [];
  /** The server refused this client (a `ConnectError`), the match failed, or `step` threw. With no listener, `update` throws it. */
  error: [error: Error];
}

/** A client's side of a rollback match. It changes, and fires its events, only inside `update`. */
export interface RollbackMatch<World, Input> {
  /** The predicted world. Only read it, and read it afresh each render frame: a rollback replaces its objects. */
  readonly world: World;
  /** The tick of `world`. */
  readonly tick: number;
  /** Ticks up to this one are final. */
  readonly confirmedTick: number;
  readonly status: MatchStatus;
  /** The time left of a countdown, once it is known; then 0. */
  readonly startsInMs: number | undefined;
  /** This client's key in `inputs`: its session id. */
  readonly playerId: string;
  /** Who plays in the tick of `world`. A spectator is not among them. */
  readonly players: readonly string[];
  /** Why the match stopped, if it failed. */
  readonly error: Error | undefined;
  readonly stats: Readonly<MatchStats>;
  /** `"auto"` by default. `true` keeps a second lane open, and `false` none. A room's `false` comes first. */
  secondLane: SecondLane;
  /** Call once a render frame, with a monotonic time and the controls as they are now. */
  update(nowMs: number, input?: Partial<Input>): void;
  /** Returns a live map of entities to draw: blended between ticks, and gliding over corrections. Call it once. */
  smooth<Entity extends object>(
    select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<NoInfer<Entity>>,
    options?: SmoothOptions,
  ): ReadonlyMap<string, Readonly<Entity>>;
  /** Returns a function that removes the listener. */
  on<Name extends keyof MatchEvents>(name: Name, listener: (...values: MatchEvents[Name]) => void): () => void;
  /** Leaves the match and frees the world. The room stays joined. */
  dispose(): void;
}
