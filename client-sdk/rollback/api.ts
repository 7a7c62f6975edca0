import type { DataThen, MessageName, Sent } from "../../src/definition/messages.js";
import type { EffectEvents } from "../../src/prediction/effects.js";
import type { CommandRefusal } from "../../src/rollback/commands.js";
import type { EntityCollection, SmoothFields, SmoothOptions } from "../../src/rollback/smoother.js";
import type { Desync } from "../../src/rollback/wire.js";
import type { LaneStats, SecondLane } from "../../src/wire/lane-control.js";
import type { ChannelStatus } from "../connection/channel.js";
import type { ClientRoom } from "../connection/colyseus.js";

/** Options for `connectRollback`. */
export interface MatchOptions {
  /** How far to run ahead of the last confirmed tick. 0 is lockstep. By default 133 ms, and at least 5 ticks. */
  readonly maxPredictionTicks?: number;
  /** The least time from a control to its effect. More means shallower rollbacks. 0 by default. */
  readonly inputDelayTicks?: number;
  /** Watch without playing. */
  readonly spectate?: boolean;
}

/** What `match.command` returns. Its fields change as the server answers. */
export interface SentCommand {
  readonly name: string;
  /** `"done"` once the tick in which it ran is confirmed. */
  readonly status: "pending" | "done" | CommandRefusal;
  /** What is wrong with the data, if this client's own check refused it. */
  readonly problem?: string;
  /** The tick in which it ran, once it is done. */
  readonly tick: number | undefined;
}

/** A button that went down, and that no confirmed tick shows going down. */
export interface LostPress {
  /** The button's name in `input`. */
  readonly name: string;
  /** The tick that it was meant for. */
  readonly tick: number;
}

/** Live figures of a match. Counts are totals since `connectRollback`. */
export interface MatchStats extends LaneStats {
  /** The round trip, smoothed. While the connection is silent, how long it has been. */
  pingMs: number;
  /** How far round trips are from that, on average. */
  jitterMs: number;
  /** Render frames, and those in which the world had to wait for a confirmed tick. */
  renderFrames: number;
  starvedFrames: number;
  /** Inputs given, and those whose tick is not yet confirmed. */
  inputs: number;
  pendingInputs: number;
  /** Input values, such as NaN, that could not be used. */
  invalidInputs: number;
  lostPresses: number;
  /** In force now: the option, or more where the round trip outgrows the prediction limit. */
  inputDelayTicks: number;
  /** How far the world is ahead of the last confirmed tick. */
  predictedTicks: number;
  /** One count by two names. `corrections` is also state sync's. */
  rollbacks: number;
  corrections: number;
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
 * a connection that is open, and has brought nothing for a few seconds. `"stopped"` is a match that is over, or a connection that has closed.
 */
export type MatchStatus = "connecting" | "waiting" | "running" | "silent" | "stopped";

/** The events of `match.on`, with their arguments. */
export interface MatchEvents extends EffectEvents {
  /** This client's world differed from the server's, and has been repaired. */
  desync: [report: Desync];
  status: [status: MatchStatus, previous: MatchStatus];
  /** `match.connection` has changed. */
  connection: [status: ChannelStatus, previous: ChannelStatus];
  /** A command did not run. Its `status` says why. */
  refused: [command: SentCommand];
  /** A press came too late, or could not be sent. */
  pressLost: [press: LostPress];
  /** The room has stopped the match, and `confirmedWorld` is its last world. It fires once for each match. */
  stop: [];
  /** An `update` is over, and the world is ready to draw. */
  update: [];
  /** The server refused this client (a `ConnectError`), the match failed, or `step` threw. With no listener, `update` throws it. */
  error: [error: Error];
}

/** A client's side of a rollback match. It changes, and fires its events, only inside `update`. */
export interface RollbackMatch<World, Input, Commands = unknown> {
  readonly room: ClientRoom;
  /** The predicted world. Only read it, and read it afresh each render frame: a rollback replaces its objects. */
  readonly world: World;
  /** The tick of `world`. */
  readonly tick: number;
  /** Ticks up to this one are final. */
  readonly confirmedTick: number;
  /** The world after `confirmedTick`, which no rollback can change: for scores and results. Read it afresh, too. */
  readonly confirmedWorld: World;
  /** Counts the room's matches from 1. */
  readonly matchNumber: number;
  readonly status: MatchStatus;
  /** The room has stopped the match, and `confirmedWorld` is its last world. A lost connection does not make this true. */
  readonly isOver: boolean;
  /** The connection alone, whatever the match is doing. */
  readonly connection: ChannelStatus;
  /** False before the server's welcome, and while the connection is down or silent. */
  readonly connected: boolean;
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
  /** Sends a command at once. `data` is JSON. It runs exactly once and in order, however late, or is refused. */
  command<Name extends MessageName<Commands>>(name: Name, ...data: DataThen<Sent<Commands, Name>>): SentCommand;
  /** Returns a live map of entities to draw: blended between ticks, and gliding over corrections. Call it once. */
  smooth<Entity extends object>(
    select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<NoInfer<Entity>>,
    options?: SmoothOptions<NoInfer<Entity>>,
  ): ReadonlyMap<string, Readonly<Entity>>;
  /** Returns a function that removes the listener. */
  on<Name extends keyof MatchEvents>(name: Name, listener: (...values: MatchEvents[Name]) => void): () => void;
  /** Leaves the match and frees the world. The room stays joined. */
  dispose(): void;
}
