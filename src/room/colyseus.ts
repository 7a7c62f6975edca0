// Everything that the server relies on inside Colyseus, and all that differs between 0.15 and 0.18.
// Each fact is pinned by a test in test/compat.

import { getField, type Keys } from "../shared/access.js";
import { HELLO_OPCODE } from "../shared/handshake.js";
import type { Precision, Quantised } from "../shared/precision.js";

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

// biome-ignore lint/suspicious/noExplicitAny: private members, whose shapes differ by version.
type Private = any;

const JOINING = 0;
const JOINED = 1;
const PATCH_OPCODE = 15;
const KICKED = 4002;
const SOCKET_OPEN = 1;

/** What the mixins hear from a room. */
export interface RoomHooks {
  created(): void;
  joined(client: ClientLike): void;
  /** The connection has ended, and the game has not yet been told. */
  leaving(client: ClientLike): void;
  /** For good: after any wait for a reconnection. */
  left(client: ClientLike): void;
  disposed(): void | Promise<void>;
  /** Colyseus never sees a message that is claimed, nor counts it against the game's limit. */
  claims(data: Uint8Array): boolean;
  received(client: ClientLike, data: Uint8Array): void;
  /** Colyseus has had a message from a client that was still joining. It may have been the acknowledgement. */
  joining(client: ClientLike): void;
  patch(broadcast: () => boolean): boolean;
}

const INHERITED_HANDLER = Symbol();

/** `simulateLatency` wraps Colyseus's handler of messages in a nameless function that delays them. */
const isLatencySimulated = (room: RoomLike): boolean => (room as Private)[INHERITED_HANDLER]().name !== "_onMessage";

/** Derives a class that calls `hooks`, whether or not a game's own methods call `super`. */
export function hookRoom<Base extends RoomClass>(Room: Base, attach: (room: RoomLike) => RoomHooks): Base {
  if (typeof Room?.prototype?.broadcastPatch !== "function") {
    throw new Error(
      "colyseus-netcode: the first argument of a mixin must be Colyseus's Room class, or a subclass of it.",
    );
  }
  const Parent: Private = Room;
  class NetcodeRoom extends Parent {
    readonly #hooks: RoomHooks;

    constructor(...values: unknown[]) {
      super(...values);
      const hooks = attach(this as Private);
      this.#hooks = hooks;
      this._events.on("join", (client: ClientLike) => hooks.joined(client));
      this._events.on("leave", (client: ClientLike) => hooks.left(client));
    }

    get roomName(): string {
      return super.roomName;
    }

    // The matchmaker sets this once, after the game's class fields exist and before onCreate.
    set roomName(name: string) {
      super.roomName = name;
      const { onCreate, onDispose } = this;
      this.onCreate = async (...values: unknown[]) => {
        await onCreate?.apply(this, values);
        this.#hooks.created();
      };
      this.onDispose = async () => {
        try {
          return await onDispose?.call(this);
        } finally {
          await this.#hooks.disposed();
        }
      };
    }

    _onMessage(client: ClientLike, data: Uint8Array): void {
      const isDelayed = isLatencySimulated(this as Private);
      if (!data || !this.#hooks.claims(data)) {
        const wasJoined = isJoined(client);
        super._onMessage(client, data);
        if (wasJoined) return;
        if (isDelayed) this.#delay(client, () => this.#hooks.joining(client));
        else this.#hooks.joining(client);
      } else if (isDelayed) {
        const copy = Uint8Array.from(data);
        this.#delay(client, () => this.#receive(client, copy));
      } else this.#receive(client, data);
    }

    /** Shares the delay that `simulateLatency` gives Colyseus's own messages. */
    #delay(client: ClientLike, arrived: () => void): void {
      super._onMessage(decoyClient(client, arrived), Uint8Array.of(HELLO_OPCODE));
    }

    [INHERITED_HANDLER](): { name: string } {
      return super._onMessage;
    }

    #receive(client: Private, data: Uint8Array): void {
      if (client.state === JOINED || client.state === JOINING) this.#hooks.received(client, data);
    }

    _onLeave(client: ClientLike, code?: number): Promise<void> {
      if (this.clients.includes(client)) this.#hooks.leaving(client);
      return super._onLeave(client, code);
    }

    broadcastPatch(): boolean {
      return this.#hooks.patch(() => super.broadcastPatch());
    }
  }
  return NetcodeRoom as Private;
}

/** Calls `arrived` when Colyseus starts on a message from it, which it does by reading `state`. */
function decoyClient({ sessionId }: ClientLike, arrived: (() => void) | undefined): object {
  return {
    sessionId,
    get state() {
      arrived?.();
      arrived = undefined;
      return JOINED;
    },
  };
}

/** Whether a client has its full state and is getting patches. */
export const isJoined = (client: ClientLike): boolean => (client as Private).state === JOINED;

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
  if (ref.readyState === SOCKET_OPEN) ref.ping(bytes);
  return ref.readyState === SOCKET_OPEN;
}

/** About what Node keeps beside the bytes of each write that waits. A message is two writes. */
const BYTES_PER_WRITE = 256;

/** The memory held by what a client has not yet read. 0 where the transport does not tell. */
export function unreadBytes(client: ClientLike): number {
  const { bufferedAmount, _socket } = (client as Private).ref;
  return bufferedAmount ? bufferedAmount + BYTES_PER_WRITE * (_socket?._writableState.bufferedRequestCount ?? 0) : 0;
}

/** Breaks the connection with no goodbye, which would only wait behind the rest. */
export const cutOff = (client: ClientLike): void => (client as Private).ref.terminate();

export const kick = (client: ClientLike, reason: string): void => (client as Private).leave(KICKED, reason);

/** Calls `after` behind each patch that a client is sent. What it sends shares the patch's system call. */
export function afterEachPatch(client: ClientLike, after: () => void): void {
  const own = Object.hasOwn(client, "raw") ? (client as Private).raw : undefined;
  (client as Private).raw = (data: Uint8Array, options?: unknown, done?: unknown) => {
    // Looked up each time, because `simulateLatency` replaces it on the prototype.
    const raw = own ?? Object.getPrototypeOf(client).raw;
    if ((data[0] & 31) !== PATCH_OPCODE) return raw.call(client, data, options, done);
    const socket = (client as Private).ref._socket;
    socket?.cork();
    try {
      raw.call(client, data, options, done);
      after();
    } finally {
      // Before returning, because the next patch is written over this one.
      socket?.uncork();
    }
  };
}

const encodingHooks = new WeakMap<() => void, object>();

/** Calls `before` at each patch, after the game's last chance to change the state. Call it before each patch. */
export function beforeEncoding(room: RoomLike, before: () => void): void {
  const serializer = (room as Private)._serializer;
  if (!room.state || encodingHooks.get(before) === serializer) return;
  encodingHooks.set(before, serializer);
  const { applyPatches } = serializer;
  serializer.applyPatches = (...values: unknown[]) => {
    before();
    return applyPatches.apply(serializer, values);
  };
}

/** Hands an exception to the room's `onUncaughtException`, and returns false if it has none. */
export function reportException(
  room: RoomLike,
  cause: unknown,
  method: "onMessage" | "setSimulationInterval",
): boolean {
  const { onUncaughtException } = room as Private;
  onUncaughtException?.call(room, new Error((cause as Error)?.message ?? String(cause), { cause }), method);
  return onUncaughtException !== undefined;
}

/** The room's clock, which 0.18's own netcode stamps its patches with. */
export const roomClockMs = (room: RoomLike): number => (room as Private).clock.elapsedTime;

/** How long ago the game's own simulation interval last ran, if it has one. */
export function sinceGameStepMs(room: RoomLike): number | undefined {
  const { _simulationInterval, clock } = room as Private;
  return _simulationInterval ? Date.now() - clock.currentTime : undefined;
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
  const serializer = (room as Private)._serializer;
  if (room.clients.length === 0 && serializer.needFullEncode === false) serializer.needFullEncode = true;
}

const CHANGES = Symbol.for("$changes");
const changesOf = (ref: Private): Private => ref["~changes"] ?? ref[CHANGES] ?? ref.$changes;
const metadataOf = (Class: Private): Private => Class[(Symbol as Private).metadata];

/** The id of an entity in an array or set: its schema reference id, which clients know too. */
export const referenceId = (entity: Private): string =>
  String(entity["~refId"] ?? entity[Symbol.for("$refId")] ?? changesOf(entity).refId);

/** A Schema class, for use as a key and with `describeField`. */
export type SchemaClass = { readonly name: string };

export interface SchemaField {
  /** A primitive's name, or undefined for a quantised number or a structure. */
  type: string | undefined;
  /** Meaningful for floats. */
  precision: Precision;
  /** The view tags on it and on the way to it. With any, some clients may not get it. */
  tags: number[];
  /** Schema 5's name for a way of sending it that can leave a client without its current value. */
  lossy: string | undefined;
}

/** That of a bare `@view()`. It also stands for 0.15's `@filter`. */
export const DEFAULT_TAG = -1;
const LOSSY = ["unreliable", "patchOnly", "fullStateOnly"];

function declaredFields(Class: Private): Map<string, { type: Private; tag?: number; lossy?: string }> {
  if (Class._definition) {
    const { schema, indexes, filters } = Class._definition;
    return new Map(
      Object.keys(schema ?? {}).map((name) => [
        name,
        { type: schema[name], tag: filters?.[indexes[name]] && DEFAULT_TAG },
      ]),
    );
  }
  const fields = new Map();
  const metadata = metadataOf(Class);
  for (let index = 0; metadata?.[index]; index++) {
    const { name, type, tag } = metadata[index];
    const lossy = LOSSY.find((way) => metadata[`~__${way}FieldIndexes`]?.includes(index));
    fields.set(name, { type, tag, lossy });
  }
  return fields;
}

export const fieldNames = (Class: SchemaClass): string[] => [...declaredFields(Class).keys()];

/** Undefined if the class does not send such a field. */
export function describeField(Class: SchemaClass, [key, ...rest]: Keys): SchemaField | undefined {
  const field = declaredFields(Class).get(key);
  if (!field) return undefined;
  const { type, tag, lossy } = field;
  const tags = tag === undefined ? [] : [tag];
  if (rest.length > 0) {
    const nested = typeof type === "function" ? describeField(type, rest) : undefined;
    return nested && { ...nested, tags: [...tags, ...nested.tags], lossy: lossy ?? nested.lossy };
  }
  let precision: Precision = "exact";
  if (type === "float32" || (type === "number" && !(Class as Private)._definition)) precision = type;
  if (type.quantized) {
    const { min, range, span, wrap }: Quantised = type.quantized;
    precision = { min, range, span, wrap };
  }
  return { type: typeof type === "string" ? type : undefined, precision, tags, lossy };
}

/** The classes that a collection may hold, its declared one first, or a single entity's class. */
export function classesIn(room: RoomLike, source: Private): SchemaClass[] {
  if (typeof source !== "object" || !source || !changesOf(source)) return [];
  const Declared = source.forEach
    ? (source["~childType"] ?? source[Symbol.for("$childType")] ?? changesOf(source).getType())
    : source.constructor;
  if (typeof Declared !== "function") return [];
  const known: Private[] = Declared._context
    ? Object.values(Declared._context.types)
    : [...((room as Private)._serializer.encoder?.context.schemas.keys() ?? [])];
  return [Declared, ...known.filter((Class) => Class.prototype instanceof Declared)];
}

/** Whether `StateView` or `@filter` is in use. */
export function hasFilters(room: RoomLike): boolean {
  const serializer = (room as Private)._serializer;
  return !!(serializer.hasFilters || serializer.useFilters);
}

/** With 0.15's filters, a hidden entity stays in the client's state and misses its changes. */
export const keepsHiddenEntities = (room: RoomLike): boolean => !!(room as Private)._serializer.useFilters;

/** Sends a field again in the next patch. */
export function resendField(entity: object, keys: Keys): void {
  const parent: Private = getField(entity, keys.slice(0, -1));
  const key = keys[keys.length - 1];
  if (parent?.[key] != null) parent.setDirty(key);
}

/** Whether a field has changed since the last patch, even if it has changed back. */
export function hasChanged(entity: object, keys: Keys): boolean {
  const parent: Private = keys.length > 1 ? getField(entity, keys.slice(0, -1)) : entity;
  if (!parent) return false;
  const key = keys[keys.length - 1];
  const Class = parent.constructor;
  if (Class._definition) return changesOf(parent).changes.has(Class._definition.indexes[key]);
  return !!changesOf(parent).getChange(metadataOf(Class)[key]);
}

/** Whether a client gets a collection's entities only by having them in its `StateView`. */
export const isViewed = (source: object): boolean => !!changesOf(source).isFiltered;

/** Whether a client is sent an entity at all. */
export function seesEntity(room: RoomLike, client: ClientLike, entity: object): boolean {
  const { view } = client as Private;
  const tree = changesOf(entity);
  if (!keepsHiddenEntities(room)) return !tree.isFiltered || !!view?.isChangeTreeVisible(tree);
  for (let child = tree; child.parent; child = changesOf(child.parent)) {
    const { parent, parentIndex, ref } = child;
    if (parent._definition) {
      if (!seesField(room, client, parent, [parent._definition.fieldsByIndex[parentIndex]])) return false;
    } else {
      const collection = changesOf(parent);
      const filter = collection.getChildrenFilter();
      if (filter && !filter.call(collection.parent, client, parent.getIndex(parentIndex), ref, room.state))
        return false;
    }
  }
  return true;
}

/** Whether a client that is sent an entity is also sent one of its fields. */
export function seesField(room: RoomLike, client: ClientLike, entity: object, keys: Keys): boolean {
  let parent: Private = entity;
  for (const key of keys) {
    if (!parent) break;
    const Class = parent.constructor;
    if (Class._definition) {
      const filter = Class._definition.filters?.[Class._definition.indexes[key]];
      if (filter && !filter.call(parent, client, parent[key], room.state)) return false;
    } else {
      const index = metadataOf(Class)?.[key];
      if (parent !== entity && index !== undefined && !seesEntity(room, client, parent)) return false;
      if (index !== undefined && !Class["~filter"](parent, index, (client as Private).view)) return false;
    }
    parent = parent[key];
  }
  return true;
}

/** The part of schema's `StateView` that is the same from Colyseus 0.16 on. */
export interface StateViewLike {
  add(entity: object, tag?: number): unknown;
  remove(entity: object, tag?: number): unknown;
  has(entity: object): boolean;
}

export const supportsViews = (room: RoomLike): boolean => !(room.state as Private).constructor._definition;

/** Takes an entity that has left the state out of a view. `remove` would delete whatever now has its place. */
export function forgetInView(publicView: StateViewLike, entity: object): void {
  const view: Private = publicView;
  const tree = changesOf(entity);
  if (view.unmarkVisible) view.unmarkVisible(tree);
  else view.visible.delete(tree);
  view._recursiveDeleteVisibleChangeTree(tree);
  const place = view.items?.indexOf(entity);
  if (place >= 0) view.items.splice(place, 1);
}

/** Where its collection holds an entity, for `deleteInView`. */
export const placeInParent = (entity: object): number => changesOf(entity).parentIndex;

const DELETE = 64;

/** Empties a place in a map for one view. Schema sends nothing when a hidden entity takes a visible one's key. */
export function deleteInView(publicView: StateViewLike, map: object, place: number): void {
  const view: Private = publicView;
  const id = Number(referenceId(map));
  const changes = view.changes.get(id) ?? (view.unmarkVisible ? new Map() : {});
  view.changes.set(id, changes);
  if (changes instanceof Map) changes.set(place, DELETE);
  else changes[place] = DELETE;
}

/** Call before a view's `add` or `remove`. After a splice, schema 3 would take another member for this one. */
export function refreshPlace(view: StateViewLike, entity: object): void {
  const link = changesOf(entity).parentChain;
  const members = link?.ref.tmpItems;
  if ((view as Private).unmarkVisible || !members || members[link.index] === entity) return;
  link.index = members.lastIndexOf(entity);
}

const BYTES_PER_VIEWED_ENTITY = 512;

/** Schema writes every client's view into one buffer, of 8 KB by default, and 3 and 4 lose what does not fit. */
export function reserveForViews(room: RoomLike, entities: number): void {
  const serializer = (room as Private)._serializer;
  const { encoder } = serializer;
  const bytes = 8192 + entities * BYTES_PER_VIEWED_ENTITY;
  if (encoder.sharedBuffer.length >= bytes) return;
  // Only an opcode and the cached full state are copied. Pages that are never written cost no memory.
  const kept = Math.max(1, serializer.sharedOffsetCache.offset);
  const grown = (old: Buffer) => Buffer.alloc(Math.max(old.length, 2 * bytes)).fill(old, 0, Math.min(kept, old.length));
  encoder.sharedBuffer = grown(encoder.sharedBuffer);
  serializer.fullEncodeBuffer = grown(serializer.fullEncodeBuffer);
}
