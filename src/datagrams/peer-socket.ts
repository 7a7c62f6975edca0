import type { DataChannel, PeerConnection } from "node-datachannel";
import { type LaneEvents, type LaneSocket, MAX_DATAGRAM_BYTES } from "../wire/lane-socket.js";

/** Opening takes about five round trips. This leaves room to lose a few of those packets. */
const OPEN_TIMEOUT_MS = 10_000;
const ENDED = ["disconnected", "failed", "closed"];

/** The server's end of one client's data channel. */
export class PeerSocket implements LaneSocket {
  private readonly channel: DataChannel;
  private readonly expiry: NodeJS.Timeout;
  private opened = false;
  private closed = false;

  /** `peer` has taken the offer, and its answer has not been sent. `release` is called once, however this closes. */
  constructor(
    private readonly peer: PeerConnection,
    private readonly events: LaneEvents,
    private readonly release: () => void,
  ) {
    this.channel = peer.createDataChannel("", { negotiated: true, id: 0, unordered: true, maxRetransmits: 0 });
    this.channel.onOpen(guarded(() => this.open()));
    this.channel.onMessage(guarded((message) => this.receive(message)));
    this.channel.onClosed(guarded(() => this.fail()));
    peer.onStateChange(guarded((state) => ENDED.includes(state) && this.fail()));
    peer.onDataChannel(guarded(discard));
    this.expiry = setTimeout(() => this.fail(), OPEN_TIMEOUT_MS);
  }

  get unsentBytes(): number {
    return this.channel.bufferedAmount();
  }

  send(bytes: Uint8Array): void {
    // A datagram that would have to wait is worth less than the next one.
    if (!this.opened || this.closed || bytes.length > MAX_DATAGRAM_BYTES || this.unsentBytes > 0) return;
    try {
      this.channel.sendMessageBinary(bytes);
    } catch {
      // Another thread has just closed the channel, and its event is on the way.
    }
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    clearTimeout(this.expiry);
    this.channel.close();
    this.peer.close();
    this.release();
  }

  /** Closes, and tells the owner. */
  fail(): void {
    if (this.closed) return;
    this.close();
    this.events.close();
  }

  private open(): void {
    if (this.opened || this.closed) return;
    this.opened = true;
    clearTimeout(this.expiry);
    this.events.open();
  }

  private receive(message: string | Uint8Array | ArrayBuffer): void {
    // Each kind of event has its own queue, so a first message can overtake the opening.
    this.open();
    if (this.closed) return;
    // Our client sends nothing else. Merely to drop it would let a flood escape the room's limits.
    if (typeof message === "string" || message.byteLength > MAX_DATAGRAM_BYTES) this.fail();
    else this.events.message(message as Uint8Array);
  }
}

/** An error that reaches native code aborts the process. This makes it an ordinary uncaught one, as on a WebSocket. */
function guarded<T = void>(callback: (value: T) => void): (value: T) => void {
  return (value) => {
    try {
      callback(value);
    } catch (error) {
      setImmediate(() => {
        throw error;
      });
    }
  };
}

/** A client can open more channels. One that nobody reads fills up, and then blocks a thread that all clients share. */
function discard(channel: DataChannel): void {
  // The binding lets go of a channel only through this listener, which also keeps it from being collected first.
  channel.onClosed(() => channel);
  channel.onMessage(() => {});
  channel.close();
}
