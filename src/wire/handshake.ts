import type { ConnectErrorCode } from "./connect-error.js";
import type { LaneReply, LaneRequest, SecondLane } from "./lane-control.js";

/** Raised whenever the wire format changes. */
export const PROTOCOL = 2;

/** The Colyseus message type of a `Reply`. What follows one has a `StreamCheck` for its type. Either side may use this for no check. */
export const MESSAGE_TYPE = "__n";

/**
 * A hello uses an opcode that Colyseus ignores. As a message it would get the client
 * kicked from a room without the mixin, before it could say what is wrong.
 */
export const HELLO_OPCODE = 30;

/** A server message that starts with this byte is a `Reply`. The sync models use the other values. */
export const REPLY = 0;

/**
 * A server that has lately said or heard nothing sends `REPLY` alone, and the client answers with an empty message.
 * So either side knows that a silence of this length is a fault.
 */
export const SILENT_MS = 2500;

/** `silent` is a connection that is open, and has brought nothing for a few seconds. */
export type LinkStatus = "connected" | "silent";

/** The parts of a definition that both sides must share, by name, so that an error can say which differs. */
export type Fingerprint = Record<string, string | number>;

export type SyncModel = "Netcode" | "Rollback";

export interface Hello {
  protocol: number;
  /** Echoed in the reply, which tells it from the reply to an earlier hello. */
  id: number;
  model: SyncModel;
  fingerprint: Fingerprint;
  /** The sync model's own. Untrusted. */
  data?: unknown;
  /** The client wants no more messages. */
  goodbye?: boolean;
  /** With this, it is no hello and has nothing else. */
  lane?: LaneRequest;
}

export interface Reply {
  id: number;
  error?: string;
  code?: ConnectErrorCode;
  welcome?: unknown;
  /** With a welcome: the room's choice. */
  secondLane?: SecondLane;
  /** With this, it answers no hello and has nothing else. */
  lane?: LaneReply;
}
