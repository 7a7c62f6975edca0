// Everything that the client relies on inside Colyseus, and all that differs between 0.15 and 0.18.

import { needMembers, unsupported } from "../../src/colyseus/supported.js";
import { MESSAGE_TYPE } from "../../src/wire/handshake.js";
import { isCheck } from "../../src/wire/stream-check.js";

/** A joined room from `colyseus.js` or `@colyseus/sdk`. */
export interface ClientRoom {
  readonly sessionId: string;
  readonly roomId: string;
  readonly state: unknown;
  /** The versions declare different types for the bytes. All take a `Uint8Array`. */
  sendBytes(type: string, bytes: never): void;
}

// biome-ignore lint/suspicious/noExplicitAny: private members, whose shapes differ by version.
type Private = any;

export interface RoomListener {
  message(type: string, bytes: Uint8Array): void;
  /** A patch of the state is about to be applied. Its opcode, if it still has one, lies before `start`. */
  patch(bytes: ArrayLike<number>, start: number): void;
  /** The connection is gone. From 0.17 on it may come back, on the same room. */
  dropped(forGood: boolean): void;
  reconnected(): void;
}

/** The modifier of 0.18's patches that travel apart from the stream. */
const UNRELIABLE = 64;
/** From 0.17 on, the client reconnects after closing with this code. Before, it stood for a restart in `devMode`. */
const MAY_TRY_RECONNECT = 4010;
const WITH_ERROR = 4002;

const isV15 = (room: Private): boolean => !room.sendUnreliable;

const listeners = /* @__PURE__ */ new WeakMap<ClientRoom, { current?: RoomListener }>();

/**
 * Makes `listener` the room's one listener, and returns a function that ends that. The room keeps
 * our handlers for life, because older clients warn of each message that is still on its way.
 */
export function listen(publicRoom: ClientRoom, listener: RoomListener): () => void {
  const room: Private = publicRoom;
  if (!room?.sendBytes) throw new Error("colyseus-netcode: pass the room that `await client.join(...)` gives.");
  const slot = listeners.get(room) ?? {};
  if (slot.current) throw new Error("colyseus-netcode: this room is already connected. Call dispose() on that first.");
  if (!listeners.has(room)) {
    needMembers("room", room, ["connection.isOpen", "connection.send", "dispatchMessage", "serializer.patch"]);
    // On 0.15 the state has no id before its first patch.
    if (room.state && !isV15(room) && referenceId(room, room.state) === "undefined") throw unsupported("Schema.~refId");
    listeners.set(room, slot);
    // Before Colyseus dispatches them, so that neither the game nor a tool takes our messages for the game's.
    tap(room, "dispatchMessage", (type, bytes) => {
      const isOurs =
        type === MESSAGE_TYPE || (type?.length === 3 && isCheck(type.charCodeAt?.(0), type.charCodeAt?.(1)));
      if (isOurs) slot.current?.message(type, bytes);
      return isOurs;
    });
    // 0.15 takes the opcode off, and passes no offset.
    tap(room.serializer, "patch", (bytes, offset) => {
      if (!offset || !(bytes[0] & UNRELIABLE)) slot.current?.patch(bytes, offset ? 1 : 0);
      return false;
    });
    room.onLeave(() => slot.current?.dropped(true));
    room.onDrop?.(() => slot.current?.dropped(false));
    room.onReconnect?.(() => slot.current?.reconnected());
  }
  slot.current = listener;
  return () => {
    if (slot.current === listener) slot.current = undefined;
  };
}

/** Shows `claims` each call of a method first. The method runs unless that returns true. */
function tap(object: Private, method: string, claims: (first: Private, second: Private) => boolean): void {
  const original = object[method];
  object[method] = (...values: [unknown, unknown]) => claims(...values) || original.apply(object, values);
}

/** Closes the connection as if it had dropped. Coming back brings the whole state again. */
export const hangUp = (room: ClientRoom, reason: string): void =>
  (room as Private).connection.close((room as Private).onDrop ? MAY_TRY_RECONNECT : WITH_ERROR, reason);

/** A reconnection replaces it. WebTransport has none. */
export const socketOf = (room: ClientRoom): WebSocket => (room as Private).connection.transport?.ws;

export const isOpen = (room: ClientRoom): boolean => !!(room as Private).connection.isOpen;

/** 0.15 sends an array or an ArrayBuffer and ignores all else. Later versions want a typed array. */
export function sendRaw(room: ClientRoom, opcode: number, bytes: Iterable<number>): void {
  const data = [opcode, ...bytes];
  (room as Private).connection.send(isV15(room) ? data : Uint8Array.from(data));
}

/** The id of an entity in an array or set: its schema reference id, which the server knows too. */
export const referenceId = (room: ClientRoom, entity: Private): string =>
  String(
    entity["~refId"] ??
      entity[Symbol.for("$refId")] ??
      entity.$changes?.refId ??
      (room as Private).serializer.decoder?.root?.refIds?.get(entity),
  );
