import type { Callback } from "../../src/base/callback.js";
import type {
  Entities,
  GameContext,
  GameInput,
  GameMessages,
  GameTracks,
  NetcodeDefinition,
} from "../../src/definition/definition.js";
import type { DataThen, EffectOf, MessageName, NameAndData, Sent } from "../../src/definition/messages.js";
import type { EffectEvents } from "../../src/prediction/effects.js";
import type { LaneStats, SecondLane } from "../../src/wire/lane-control.js";
import type { Tier } from "../../src/wire/stamp.js";
import type { ChannelStatus } from "../connection/channel.js";
import type { ClientRoom } from "../connection/colyseus.js";
import type { SentAction, StepEffect } from "./outbox.js";
import type { Correction } from "./predictor.js";

/** `silent` is a connection that is open, and has brought nothing for a few seconds. `closed` is for good. */
export type NetStatus = ChannelStatus;

/** The third argument of `connectNetcode`. */
export interface NetOptions<Game extends NetcodeDefinition = NetcodeDefinition> {
  /** Packets of inputs a second, from 10 up. By default each input goes at once. Actions always do. */
  sendRate?: number;
  /**
   * Makes the object that `step` works on, such as one that wraps a physics engine's body. Its `dispose`,
   * if it has one, is called when the client stops predicting it. By default, a plain copy of the entity.
   */
  bodies?: { [Type in keyof GameTracks<Game>]?: (id: string) => GameTracks<Game>[Type]["body"] };
  /** What `step` is given as its `context`, such as this client's copy of the level. */
  context?: GameContext<Game>;
}

/** Counts are totals since `connectNetcode`. */
export interface NetStats extends LaneStats {
  /** As the server measures it. While the connection is silent, how long it has been. */
  pingMs: number;
  tier: Tier;
  /** How much later than usual frames come, stalls aside. */
  jitterMs: number;
  /** How far behind arriving frames remote entities are drawn. */
  delayMs: number;
  /** Render frames, and those that found no next frame to blend towards. */
  renderFrames: number;
  starvedFrames: number;
  /** Of this client's own entities. */
  corrections: number;
  /** Of the shared ones that are others' or nobody's. Each change of another player's input may cause some. */
  sharedCorrections: number;
  /** Inputs given, and those not yet acknowledged. */
  inputs: number;
  pendingInputs: number;
  /** How long inputs wait in the server's queue, at the least. */
  queueMs: number;
  /** Input values, such as NaN, that could not be used. */
  invalidInputs: number;
  /** The package's own, without Colyseus's envelope and patches. */
  bytesSent: number;
  bytesReceived: number;
}

/** A test of the type narrows the entity. */
type EntityChange<Game extends NetcodeDefinition> = {
  [Type in keyof GameTracks<Game> & string]: [
    type: Type,
    id: string,
    entity: Readonly<GameTracks<Game>[Type]["drawn"]>,
  ];
}[keyof GameTracks<Game> & string];

/** The events of `net.on`. */
export interface NetEvents<Game extends NetcodeDefinition = NetcodeDefinition>
  extends Record<keyof EffectEvents, [effect: EffectOf<GameMessages<Game, "effects">, StepEffect>]> {
  /** From `this.netcode.emit`, as the picture reaches its moment. */
  event: NameAndData<GameMessages<Game, "events">>;
  /** An entity has come into `net.entities`, or has gone from it. */
  enter: EntityChange<Game>;
  leave: EntityChange<Game>;
  /** An `update` is over, and `entities` is ready to draw. */
  update: [];
  tier: [tier: Tier, previous: Tier];
  /** `net.status` has changed. It fires in `update`. */
  status: [status: NetStatus, previous: NetStatus];
  connection: [status: NetStatus, previous: NetStatus];
  /** Of one of this client's own entities, and of any other that it predicts. */
  correction: [correction: Correction];
  sharedCorrection: [correction: Correction];
  /** The server would not run an action. Its `status` says why. */
  refused: [action: SentAction];
  /** A `ConnectError`, or what a `step` or listener threw. With no listener for this, the next `update` throws. */
  error: [error: Error];
}

/** A client's side of a room that extends `withNetcode`. */
export interface Net<Game extends NetcodeDefinition = NetcodeDefinition> {
  readonly room: ClientRoom;
  readonly game: Game;
  /** What to draw, by type and id. The maps and their objects are updated in place by `update`. */
  readonly entities: Entities<Game>;
  /** Turn off to draw one's own entities as remote ones. */
  prediction: boolean;
  /** Turn off to draw the newest frame as it comes. */
  interpolation: boolean;
  /** `"auto"` by default. `true` keeps a second lane open, and `false` none. A room's `false` comes first. */
  secondLane: SecondLane;
  readonly status: NetStatus;
  /** The same, by the name that a rollback match also has. */
  readonly connection: NetStatus;
  /** False before the server's welcome, and while the connection is down or silent. */
  readonly connected: boolean;
  /** A copy of the current figures. */
  readonly stats: NetStats;
  /** Call once each render frame, before drawing. `nowMs` is from any steady clock, such as `requestAnimationFrame`'s. */
  update(nowMs: number, input?: Partial<GameInput<Game>>): void;
  /** Sends an action at once, with the view that `entities` shows. `payload` is JSON. It runs exactly once. */
  send<Name extends MessageName<GameMessages<Game, "actions">>>(
    name: Name,
    ...payload: DataThen<Sent<GameMessages<Game, "actions">, Name>>
  ): SentAction;
  /** The object that `step` last worked on, with owner-only fields. Undefined unless this client predicts the entity. */
  predicted<Type extends keyof GameTracks<Game>>(
    type: Type,
    id?: string,
  ): Readonly<GameTracks<Game>[Type]["body"]> | undefined;
  /** The `ownerOnly` fields of one of this client's entities, as of the newest frame. It is a new object after a change. */
  ownerOnly<Type extends keyof GameTracks<Game>>(
    type: Type,
    id?: string,
  ): Readonly<Partial<GameTracks<Game>[Type]["entity"]>> | undefined;
  /** Returns a function that removes the listener. */
  on<Name extends keyof NetEvents>(name: Name, listener: Callback<NetEvents<Game>[Name]>): () => void;
  /** Stops everything, and stays in the room. The room can then be connected again. */
  dispose(): void;
}
