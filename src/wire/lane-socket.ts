// What a second lane asks of its transport. Everything is a callback, so a test can stand in for either side in virtual time.

/** The largest message that a datagram socket carries. It fits in one UDP packet on any path. */
export const MAX_DATAGRAM_BYTES = 1100;

/** One end of a second lane. It may drop, repeat or reorder messages. */
export interface LaneSocket {
  /** Copies or consumes the bytes before it returns, and never throws. Drops them unless the socket is open. */
  send(bytes: Uint8Array): void;
  /** No event follows, `close` included. Safe to call twice. */
  close(): void;
  /** Bytes that were given to `send` and still wait to leave. */
  readonly unsentBytes: number;
}

/** None of these is called before the call that made the socket has returned. */
export interface LaneEvents {
  open(): void;
  /** The bytes are the receiver's to keep. */
  message(bytes: Uint8Array): void;
  /** The socket failed, expired or was closed by the other end, perhaps before it opened. Called once, and last. */
  close(): void;
}

/** A STUN or TURN server, as the browser's `RTCPeerConnection` takes it. */
export interface IceServer {
  urls: string | string[];
  username?: string;
  credential?: string;
}

/** The server's side of datagrams, which `datagrams()` makes. All rooms of a process share one. */
export interface DatagramServer {
  /** To be passed to the client's `DialDatagrams`. Empty unless the game names some. */
  readonly iceServers: readonly IceServer[];
  /**
   * Takes a client's offer. `reply` is called at most once, with the answer for that client, and never before this
   * returns. Throws if the offer is malformed, or if the server is full or closed.
   */
  accept(offer: string, reply: (answer: string) => void, events: LaneEvents): LaneSocket;
  /** Closes every socket. The port stays with the process, and a later `datagrams()` may take it over. */
  close(): void;
}

/** The client's socket, which opens some time after it is given the server's answer. */
export interface DialedSocket extends LaneSocket {
  answer(answer: string): void;
}

/**
 * The client's side of datagrams. `sendOffer` is called at most once, and never before this returns. The offer and the
 * answer are ASCII, of under 1,024 bytes each. Gives undefined where there is no WebRTC.
 */
export type DialDatagrams = (
  sendOffer: (offer: string) => void,
  events: LaneEvents,
  iceServers?: readonly IceServer[],
) => DialedSocket | undefined;
