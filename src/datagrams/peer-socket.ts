import type { DataChannel, PeerConnection } from "node-datachannel";
import { type LaneEvents, type LaneSocket, MAX_DATAGRAM_BYTES } from "../wire/lane-socket.js";

/** Opening takes about five round trips. This leaves room to lose a few of those packets. */
const OPEN_TIMEOUT_MS = 10_000;
const QUICK_TURN_MS = 1;
const ENDED = ["disconnected", "failed", "closed"];

/** The server's end of one client's data channel. */
export class PeerSocket implements LaneSocket {
  private readonly channel: DataChannel;
  private readonly expiry: NodeJS.Timeout;
  private answered = false;
  private opened = false;
  private closed = false;

  /** `peer` has taken the offer. `release` is called once, when it has been closed. */
  constructor(
    private readonly peer: PeerConnection,
    sendAnswer: () => void,
    private readonly events: LaneEvents,
    private readonly release: () => void,
  ) {
    this.channel = peer.createDataChannel("", { negotiated: true, id: 0, unordered: true, maxRetransmits: 0 });
    this.channel.onOpen(guarded(() => this.open()));
    this.channel.onMessage(guarded((message) => this.receive(message)));
    this.channel.onClosed(guarded(() => this.fail()));
    // Listeners are served in this order, and the last state cancels what the others have not been told.
    peer.onDataChannel(guarded((channel) => this.refuse(channel)));
    peer.onStateChange(guarded((state) => ENDED.includes(state) && this.fail()));
    this.expiry = setTimeout(() => this.fail(), OPEN_TIMEOUT_MS);
    setImmediate(() => {
      this.answered = true;
      if (!this.closed) sendAnswer();
    });
  }

  get unsentBytes(): number {
    return this.closed ? 0 : this.channel.bufferedAmount();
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
    // The connection closes its channels. Closing one directly can lose its last event, which keeps the process alive.
    const close = () => {
      this.peer.close();
      this.release();
    };
    if (this.answered) closeAfterQuickTurn(close);
    else close();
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

  /** Our client opens no channel of its own. Left unread, one would block a thread that all clients share. */
  private refuse(channel: DataChannel): void {
    // The binding lets go of a channel only through this listener, which also keeps it from being collected first.
    channel.onClosed(() => channel);
    channel.onMessage(() => {});
    this.fail();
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

/**
 * Closing waits for the connection's thread, and that thread waits for us if a channel that we have not yet heard of
 * holds 1,024 messages. So close only after a turn of the event loop, which tells us of every channel opened before it,
 * and only if that turn was too short for a newer one to fill.
 */
function closeAfterQuickTurn(close: () => void, turnStartMs = -Infinity): void {
  setImmediate(() => {
    const nowMs = performance.now();
    if (nowMs - turnStartMs < QUICK_TURN_MS) close();
    else closeAfterQuickTurn(close, nowMs);
  });
}
