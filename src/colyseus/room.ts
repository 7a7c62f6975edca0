// A room and its clients as the package sees them, and the room's patches and clock.

import type { Private } from "./private.js";

/** The part of a Colyseus `Client` that is the same in every version. */
export interface ClientLike {
  readonly sessionId: string;
}

/** The part of a Colyseus `Room` that is the same in every version. */
export interface RoomLike {
  state: unknown;
  roomId: string;
  readonly clients: readonly ClientLike[];
  broadcastPatch(): boolean;
}

// biome-ignore lint/suspicious/noExplicitAny: TypeScript demands exactly this signature of a mixin's base.
export type RoomClass<Room = RoomLike> = abstract new (...values: any[]) => Room;

/** Colyseus's `ClientState`. */
export const JOINING = 0;
export const JOINED = 1;

/** Whether a client has its full state and is getting patches. */
export const isJoined = (client: ClientLike): boolean => (client as Private).state === JOINED;

/** Where the mixin keeps what Colyseus passes to `setSerializer`, which it does when a room is first given a state. */
export const SERIALIZER = Symbol();
const NO_SERIALIZER = Object.freeze({});

export const serializerOf = (room: RoomLike): Private => (room as Private)[SERIALIZER] ?? NO_SERIALIZER;

const encodingHooks = new WeakMap<() => void, object>();

/** Calls `before` at each patch, after the game's last chance to change the state. Call it before each patch. */
export function beforeEncoding(room: RoomLike, before: () => void): void {
  const serializer = serializerOf(room);
  if (!room.state || serializer === NO_SERIALIZER || encodingHooks.get(before) === serializer) return;
  encodingHooks.set(before, serializer);
  const { applyPatches } = serializer;
  serializer.applyPatches = (...values: unknown[]) => {
    before();
    return applyPatches.apply(serializer, values);
  };
}

/** The room's clock, which 0.18's own netcode stamps its patches with. */
export const roomClockMs = (room: RoomLike): number => (room as Private).clock.elapsedTime;

/** How long ago the game's own simulation interval last ran, if it has one. */
export function sinceGameStepMs(room: RoomLike): number | undefined {
  const { _simulationInterval, clock } = room as Private;
  // The clock is `performance.now` where a global `window` exists, and else `Date.now`.
  return _simulationInterval ? clock.now() - clock.currentTime : undefined;
}

/**
 * Stops the room's patch timer, so that the caller can patch on tick boundaries. The game still
 * reads and sets `patchRate` as before. Returns a function that starts the timer again.
 */
export function takePatchTimer(publicRoom: RoomLike): () => void {
  const room: Private = publicRoom;
  let rateMs = room.patchRate;
  const accessor = Object.getOwnPropertyDescriptor(room, "patchRate");
  if (!accessor?.set) {
    // 0.15
    room.setPatchRate(0);
    room.patchRate = rateMs;
    room.setPatchRate = (ms: number) => Object.assign(room, { patchRate: ms });
    return () => {
      delete room.setPatchRate;
      room.setPatchRate(room.patchRate);
    };
  }
  const set = (ms: number | null) => {
    rateMs = ms;
    // From 0.17 on, a rate of 0 without a simulation starts a ticker that would eat the game's deltaTime.
    const simulation = room._simulationInterval;
    if (ms) room._simulationInterval = true;
    accessor.set?.call(room, 0);
    room._simulationInterval = simulation;
  };
  set(rateMs);
  Object.defineProperty(room, "patchRate", { get: () => rateMs, set });
  return () => {
    Object.defineProperty(room, "patchRate", accessor);
    room.patchRate = rateMs;
  };
}

/** 0 if the game patches by hand. */
export const patchRateMs = (room: RoomLike): number => (room as Private).patchRate ?? 0;

/** 0.16 would give the next joiner a full state cached before what changed in the empty room. */
export function expireFullState(room: RoomLike): void {
  const serializer = serializerOf(room);
  if (room.clients.length === 0 && serializer.needFullEncode === false) serializer.needFullEncode = true;
}
