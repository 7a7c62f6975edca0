// What a second lane needs of a client's socket, on each of Colyseus's transports.

import { SIMULATED_DATAGRAMS } from "../wire/lane-control.js";
import type { DatagramServer, LaneEvents, LaneSocket } from "../wire/lane-socket.js";
import { CLOSED, OPEN } from "../wire/ready-state.js";
import { backpressureBytes, cutOff, unreadBytes } from "./client.js";
import type { Private } from "./private.js";
import type { ClientLike } from "./room.js";

/** Sees every message of a client's socket. */
export interface SocketTap {
  sent(bytes: ArrayLike<number>): void;
  /** The room gets the message only through `pass`. */
  received(bytes: ArrayLike<number>, pass: () => void): void;
}

/** uWebSockets and Bun keep the socket inside `ref`. */
const socketOf = ({ ref }: Private): Private => ref.ws ?? ref;

const isOpen = (client: Private): boolean => client.readyState === OPEN;

/** False on WebTransport, which has no WebSocket to copy. */
export const canTapSocket = (client: ClientLike): boolean => typeof socketOf(client).send === "function";

/**
 * Taps the socket and not the `Client`, because after a reconnection the old `Client` writes to it too. That is also
 * below `simulateLatency` and every queue. Returns a function that gives the room a message as if the socket had.
 */
export function tapSocket(client: ClientLike, tap: SocketTap): (bytes: Uint8Array) => void {
  const { ref } = client as Private;
  const socket = socketOf(client);
  for (const method of ["send", "sendBinary"]) {
    const write = socket[method];
    if (!write) continue;
    const value = (bytes: ArrayLike<number>, ...rest: unknown[]) => {
      const result = write.call(socket, bytes, ...rest);
      if (isOpen(client)) tap.sent(bytes);
      return result;
    };
    Object.defineProperty(socket, method, { value, configurable: true, writable: true });
  }
  const { emit } = ref;
  ref.emit = (event: string, ...values: Private[]) =>
    event === "message"
      ? tap.received(values[0], () => emit.call(ref, event, ...values))
      : emit.call(ref, event, ...values);
  // A closing socket still passes on what arrives, so a copy that was dropped here would leave a gap.
  return (bytes) => (client as Private).readyState !== CLOSED && emit.call(ref, "message", Buffer.from(bytes.buffer));
}

/** Makes a lane of a connection that the transport took for a new client. It is open already. */
export function adoptSocket(publicClient: ClientLike, events: Omit<LaneEvents, "open">): LaneSocket {
  const client: Private = publicClient;
  let isClosed = false;
  client.ref.on("message", (data: Uint8Array) => isClosed || events.message(Buffer.from(data)));
  client.ref.once("close", () => {
    if (!isClosed) events.close();
    isClosed = true;
  });
  return {
    // `ws` keeps the bytes until they have left.
    send: (bytes) => !isClosed && isOpen(client) && client.raw(Buffer.from(bytes)),
    close() {
      if (!isClosed) cutOff(client);
      isClosed = true;
    },
    get unsentBytes() {
      return client.ref.ws ? (backpressureBytes(client) ?? 0) : unreadBytes(client);
    },
  };
}

/** Writes at once, with no envelope. */
export const sendRaw = (client: ClientLike, bytes: Uint8Array): void => (client as Private).raw(bytes);

/** The room's datagrams, or what the test kit has in their place. */
export function datagramsFor(client: ClientLike, own: DatagramServer | undefined): DatagramServer | undefined {
  const standIn = (client as Private).ref[SIMULATED_DATAGRAMS];
  return standIn ? standIn(own) : own;
}
