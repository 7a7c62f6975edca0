import type { GameTracks, NetcodeDefinition } from "../../src/definition/definition.js";
import type { Frame } from "../../src/history/history.js";
import type { EffectEvents } from "../../src/prediction/effects.js";
import type { LaneStats } from "../../src/wire/lane-control.js";
import type { Stamp, Tier } from "../../src/wire/stamp.js";
import type { ChannelStatus } from "../connection/channel.js";
import type { SentAction } from "./outbox.js";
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
  corrections: number;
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

/** The events of `net.on`. */
export interface NetEvents extends EffectEvents {
  /** From `this.netcode.emit`, as the picture reaches its moment. */
  event: [name: string, data: unknown];
  tier: [tier: Tier, previous: Tier];
  /** `net.status` has changed. It fires in `update`. */
  status: [status: NetStatus, previous: NetStatus];
  correction: [correction: Correction];
  /** The server would not run an action. Its `status` says why. */
  refused: [action: SentAction];
  /** The handshake failed, or a `step` or listener threw. With no listener for this, the next `update` throws. */
  error: [error: Error];
  /** For add-ons: a frame has come, and `update` has drawn. */
  stamp: [stamp: Stamp, frame: Frame];
  drawn: [elapsedMs: number];
}
