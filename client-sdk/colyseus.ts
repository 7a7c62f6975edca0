// Everything that the client relies on inside Colyseus, and all that differs between 0.15 and 0.18.

import { HELLO_OPCODE, MESSAGE_TYPE } from "../src/shared/handshake.js";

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
  message(bytes: Uint8Array): void;
  /** The connection is gone. From 0.17 on it may come back, on the same room. */
  dropped(forGood: boolean): void;
  reconnected(): void;
}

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
    listeners.set(room, slot);
    room.onMessage(MESSAGE_TYPE, (bytes: Uint8Array) => slot.current?.message(bytes));
    room.onLeave(() => slot.current?.dropped(true));
    room.onDrop?.(() => slot.current?.dropped(false));
    room.onReconnect?.(() => slot.current?.reconnected());
  }
  slot.current = listener;
  return () => {
    if (slot.current === listener) slot.current = undefined;
  };
}

export const isOpen = (room: ClientRoom): boolean => !!(room as Private).connection?.isOpen;

/** 0.15 sends an array or an ArrayBuffer and ignores all else, and later versions want a typed array. */
export function sendHello(room: ClientRoom, bytes: Iterable<number>): void {
  const data = [HELLO_OPCODE, ...bytes];
  (room as Private).connection.send((room as Private).packr ? Uint8Array.from(data) : data);
}

/** The id of an entity in an array or set: its schema reference id, which the server knows too. */
export const referenceId = (room: ClientRoom, entity: Private): string =>
  String(
    entity["~refId"] ??
      entity[Symbol.for("$refId")] ??
      entity.$changes?.refId ??
      (room as Private).serializer.decoder.root.refIds.get(entity),
  );
