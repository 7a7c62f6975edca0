// A client's socket, on each of Colyseus's transports.

import { OPEN } from "../wire/ready-state.js";
import { patchHash } from "../wire/stream-check.js";
import type { Private } from "./private.js";
import type { ClientLike, RoomLike } from "./room.js";
import { isLatencySimulated } from "./room-hooks.js";

const STATE_OPCODE = 14;
const PATCH_OPCODE = 15;
const KICKED = 4002;
/** From 0.17 on, a client reconnects after this code. */
const GOING_AWAY = 1001;

export const sendBytes = (client: ClientLike, type: string, bytes: Uint8Array): void =>
  (client as Private).sendBytes(type, bytes);

/** Only the `ws` transport lets a room hear pongs. `simulateLatency` does not delay them, so they would mislead. */
export const canPingSocket = (room: RoomLike, client: ClientLike): boolean =>
  typeof (client as Private).ref.ping === "function" && !isLatencySimulated(room);

export const onSocketPong = (client: ClientLike, listener: (bytes: Uint8Array) => void): void =>
  (client as Private).ref.on("pong", listener);

/** False if the socket has closed. */
export function pingSocket(client: ClientLike, bytes: Uint8Array): boolean {
  const { ref } = client as Private;
  if (ref.readyState === OPEN) ref.ping(bytes);
  return ref.readyState === OPEN;
}

/** About what Node keeps beside the bytes of a message that waits. It is two writes. */
export const BYTES_PER_WAITING_MESSAGE = 512;

/** The memory held by what a client of the `ws` transport has not yet read. 0 on the others. */
export function unreadBytes(client: ClientLike): number {
  const { bufferedAmount, _socket } = (client as Private).ref;
  if (!bufferedAmount) return 0;
  return bufferedAmount + (BYTES_PER_WAITING_MESSAGE / 2) * (_socket?._writableState.bufferedRequestCount ?? 0);
}

const NO_FRAGMENTS: unknown[] = [undefined].slice(1);

/**
 * Call after each message. `ws` has just made an empty list for the parts of the next. Between batches such lists live so
 * long that V8 puts them all in its old space, where each dead one keeps a buffer alive. A copy is never put there.
 */
export function renewFragmentList(client: ClientLike): void {
  const receiver = (client as Private).ref?._receiver;
  if (receiver?._fragments?.length === 0) receiver._fragments = NO_FRAGMENTS.slice();
}

/** uWebSockets and Bun drop a message if too much waits before it. */
export const dropsMessages = (client: ClientLike): boolean => !!(client as Private).ref?.ws?.getBufferedAmount;

/** What waits in a socket that drops messages. Undefined once it has closed. */
export function backpressureBytes(client: ClientLike): number | undefined {
  try {
    return (client as Private).readyState === OPEN ? (client as Private).ref.ws.getBufferedAmount() : undefined;
  } catch {
    // uWebSockets throws on any use of a closed socket.
    return undefined;
  }
}

/** Breaks the connection with no goodbye, which would only wait behind the rest. */
export function cutOff(client: ClientLike): void {
  const { ref } = client as Private;
  const socket = ref.ws ?? ref;
  if (socket.terminate) socket.terminate();
  else socket.close();
}

export const kick = (client: ClientLike, reason: string): void => (client as Private).leave(KICKED, reason);

/** Closes the connection as if it had dropped, so the client may come back. */
export const hangUp = (client: ClientLike, reason: string): void => (client as Private).leave(GOING_AWAY, reason);

/** Takes over all that a client is sent. `write` hands a message on, and `rest` are the other arguments of `raw`. */
export type Interceptor = (write: (data: Uint8Array, ...rest: unknown[]) => void) => typeof write;

/** The last one to be added sees a message first. */
export function intercept(publicClient: ClientLike, interceptor: Interceptor): void {
  const client: Private = publicClient;
  const own = Object.hasOwn(client, "raw") ? client.raw : undefined;
  // Looked up each time, because `simulateLatency` replaces it on the prototype.
  client.raw = interceptor((data, options, done) =>
    (own ?? Object.getPrototypeOf(client).raw).call(client, data, options, done),
  );
}

const isPatch = (data: Uint8Array): boolean => (data[0] & 31) === PATCH_OPCODE;

/** Clients are sent the same patch one after another, so they can share what is made of it. */
function oncePerPatch<Made>(make: (data: Uint8Array) => Made): (data: Uint8Array) => Made {
  let last: Uint8Array | undefined;
  let made: Made;
  return (data) => {
    if (data !== last) made = make(data);
    last = data;
    return made;
  };
}

const copyOf = oncePerPatch((data) => Buffer.from(data));
const hashOf = oncePerPatch((data) => patchHash(data, 1));

/**
 * From 0.16 on, Colyseus encodes each patch and each full state over the last one, and `ws` keeps what it is given until
 * that has left. So one that waits in a slow socket would change there.
 */
export function copyReusedBuffers(client: ClientLike): void {
  intercept(client, (write) => (data, options, done) => {
    const isReused = ArrayBuffer.isView(data) && (isPatch(data) || (data[0] & 31) === STATE_OPCODE);
    write(isReused ? copyOf(data) : data, options, done);
  });
}

/** Gives the hash of each patch that a client is sent. */
export function onEachPatch(client: ClientLike, listener: (hash: number) => void): void {
  intercept(client, (write) => (data, options, done) => {
    if (isPatch(data)) listener(hashOf(data));
    write(data, options, done);
  });
}

/** Calls `after` behind each patch that a client is sent. What it sends shares the patch's system call. */
export function afterEachPatch(client: ClientLike, after: () => void): void {
  intercept(client, (write) => (data, options, done) => {
    if (!isPatch(data)) return write(data, options, done);
    const socket = (client as Private).ref._socket;
    socket?.cork();
    try {
      write(data, options, done);
      after();
    } finally {
      socket?.uncork();
    }
  });
}

/** Dates a client's last message as Colyseus would, from 0.17 on. `IdleKickPlugin` reads it. */
export function markActive(room: RoomLike, publicClient: ClientLike): void {
  const client: Private = publicClient;
  const nowMs = (room as Private).clock.currentTime;
  if (client._messageCountResetsAt !== undefined) client._lastMessageTime = nowMs;
  else if (nowMs - client._lastMessageTime >= 1000) {
    // Here it is also the start of the second in which `maxMessagesPerSecond` counts.
    client._lastMessageTime = nowMs;
    client._numMessagesLastSecond = 0;
  }
}
