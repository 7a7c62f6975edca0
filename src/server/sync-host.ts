// What the edge of the server and a sync model's side of a room know of each other.

import type { ClientLike } from "../colyseus/room.js";
import type { ByteReader } from "../wire/bytes.js";
import type { ConnectError } from "../wire/connect-error.js";
import type { Fingerprint, LinkStatus, SyncModel } from "../wire/handshake.js";
import type { LaneStats } from "../wire/lane-control.js";
import type { PingLine } from "./ping-line.js";

/** A connection whose hello was accepted. A reconnection or a second hello makes a new one. */
export interface Peer {
  readonly client: ClientLike;
  readonly line: PingLine & { readonly status: LinkStatus; readonly lanes: LaneStats };
  /** The first message. `data` is JSON. */
  welcome(data: unknown): void;
  /** The first byte must not be 0. The bytes are copied. */
  send(bytes: Uint8Array): void;
}

/** A sync model's side of a room. */
export interface SyncHost {
  readonly model: SyncModel;
  readonly fingerprint: Fingerprint;
  /** After the game's `onCreate`. An exception makes the creation fail. */
  start(): void;
  /** After the game's `onJoin`, for plain clients too. */
  join(client: ClientLike): void;
  /** The connection has ended, and the game has not yet been told. It may come back. */
  leaving?(client: ClientLike): void;
  /** For good: after the game's `onLeave` and any wait for a reconnection. */
  leave(sessionId: string): void;
  /** Calls `peer.welcome`, or throws an error whose message the client is shown. */
  hello(peer: Peer, data: unknown): void;
  refused(client: ClientLike, error: ConnectError): void;
  /** The client has disposed of its side, and stays in the room. */
  goodbye(peer: Peer): void;
  /** The connection has gone silent, or has come back. */
  statusChanged(peer: Peer): void;
  /** Returns how many messages it counts as, or throws if it is malformed. Run the game's code through `port.guard`. */
  message(peer: Peer, reader: ByteReader): number;
  malformed(sessionId: string): void;
  /** Wraps `broadcastPatch`. */
  patch?(broadcast: () => boolean): boolean;
  /** The room is about to close every connection. This is the last chance to send. */
  closing?(): void;
  dispose(): void | Promise<void>;
}
