// Stands in for Colyseus's matchmaker and WebSocket transport. All that differs between its servers is here.
import type { EventEmitter } from "node:events";
import { JOINED, JOINING } from "../colyseus/room.js";
import { OPEN } from "../wire/ready-state.js";
import type { Payload, SocketPair } from "./socket.js";

const ERROR = 11;
const ROOM_DATA = 13;
const ROOM_DATA_BYTES = 17;
const ROOM_CREATED = 1;
const CLOSE_WITH_ERROR = 4002;
const CLOSE_FAILED_TO_RECONNECT = 4003;

/** The `colyseus` or `@colyseus/core` module. */
export interface ServerModule {
  readonly matchMaker: object;
  readonly LocalPresence: new () => object;
}

interface Core extends ServerModule {
  readonly matchMaker: { driver?: object; setup(): Promise<void> };
  readonly enqueueClientRaw?: (client: object, data: Payload, options?: SendOptions) => void;
}

interface SendOptions {
  afterNextPatch?: boolean;
}

type Encoder = (this: object, ...args: unknown[]) => void;

interface RoomInternals {
  roomId: string;
  roomName: string;
  locked: boolean;
  maxClients: number;
  _internalState: number;
  _events: EventEmitter;
  /** From 0.17 on. */
  _reservedSeats?: object;
  /** From 0.16 on. */
  __init?(): void;
  onCreate?(options: object): unknown;
  _reserveSeat(sessionId: string, options: object, auth: unknown): Promise<boolean>;
  hasReservedSeat(sessionId: string, reconnectionToken?: string): boolean;
  checkReconnectionToken(token: string): string | undefined;
  _onJoin(client: object, context: object, connection: object): Promise<void>;
  disconnect(): Promise<unknown>;
  broadcastMessageType: Encoder;
  /** 0.15 only. */
  broadcastMessageSchema?: Encoder;
}

/** What the matchmaker hands a client. */
export interface Seat {
  readonly name: string;
  readonly roomId: string;
  readonly sessionId: string;
  readonly reconnectionToken?: string;
}

/** From 0.17 on, a room calls the matchmaker's driver directly, and nothing but `setup` can provide one. */
export async function prepareMatchMaker(server: ServerModule | undefined): Promise<void> {
  const matchMaker = (server as Core | undefined)?.matchMaker;
  if (matchMaker && !matchMaker.driver) await matchMaker.setup();
}

/** Hosts one room. */
export class RoomHost<R extends object> {
  readonly room: R;
  private readonly ownRoom: RoomInternals;
  private readonly core: Core | undefined;
  private readonly isModern: boolean;
  private isDisposing = false;
  /** Settles when `onDispose` has finished. */
  readonly disposed: Promise<void>;

  constructor(RoomClass: new () => R, roomId: string, server: ServerModule | undefined) {
    this.room = new RoomClass();
    this.ownRoom = this.room as unknown as RoomInternals;
    this.core = server as Core | undefined;
    const room = this.ownRoom;
    if (typeof room._onJoin !== "function") {
      throw new Error(`simulateRoom: ${RoomClass.name} is not a room. Pass a class that extends Colyseus's Room.`);
    }
    this.isModern = room._reservedSeats !== undefined;
    if (this.isModern && !server) throw missingServer("a room on Colyseus 0.17 or later");
    this.disposed = new Promise((resolve) => room._events.once("disconnect", resolve));
    this.onDisposing(() => {
      this.isDisposing = true;
    });

    room.roomId = roomId;
    room.__init?.();
    room.roomName = RoomClass.name || "room";
    if (server) Object.assign(room, { presence: new server.LocalPresence() });
    else Object.defineProperty(room, "presence", { get: () => raise(missingServer("this.presence")) });
    const listing = { name: room.roomName, roomId, clients: 0, locked: false, private: false };
    const storage = { save() {}, remove() {}, updateOne() {} };
    Object.assign(room, this.isModern ? { _listing: listing } : { listing: { ...listing, ...storage } });
  }

  async create(options: object): Promise<void> {
    await this.ownRoom.onCreate?.({ ...options });
    this.ownRoom._internalState = ROOM_CREATED;
  }

  onDisposing(listener: () => void): void {
    this.ownRoom._events.once("dispose", listener);
  }

  async reserveSeat(sessionId: string, options: object, token: string | undefined): Promise<Seat> {
    const room = this.ownRoom;
    if (this.isDisposing) {
      throw new Error("The room is disposed. An empty room disposes of itself, unless autoDispose is false.");
    }
    if (room.locked) throw new Error("The room is full or locked.");
    // Join options cross the network as JSON.
    const received = JSON.parse(JSON.stringify(options));
    // Early 0.15 has no static `onAuth`.
    const { onAuth = () => true } = room.constructor as { onAuth?(...args: unknown[]): unknown };
    const context = this.authContext(token);
    const auth = await onAuth.apply(room.constructor, room.__init ? [token, received, context] : [token, context]);
    if (!auth) throw new Error("onAuth failed");
    if (!(await room._reserveSeat(sessionId, received, auth === true ? undefined : auth))) {
      throw new Error("The room is full or locked.");
    }
    return { name: room.roomName, roomId: room.roomId, sessionId };
  }

  /** Takes a client Room's `reconnectionToken`. */
  reclaimSeat(roomAndToken: string): Seat {
    const room = this.ownRoom;
    const reconnectionToken = roomAndToken.slice(roomAndToken.lastIndexOf(":") + 1);
    const sessionId = room.checkReconnectionToken(reconnectionToken);
    if (sessionId === undefined) throw seatNotKept();
    return { name: room.roomName, roomId: room.roomId, sessionId, reconnectionToken };
  }

  /** Does what the transport does with a new connection to `url`. */
  async accept(socket: SocketPair["server"], url: string, token: string | undefined): Promise<void> {
    const query = new URL(url).searchParams;
    const sessionId = query.get("sessionId") ?? "";
    const reconnectionToken = query.get("reconnectionToken") ?? undefined;
    const client = new ServerClient(sessionId, socket, this.ownRoom, this.core);
    try {
      if (!this.ownRoom.hasReservedSeat(sessionId, reconnectionToken)) throw new Error("seat reservation expired.");
      const connection = { reconnectionToken, skipHandshake: query.has("skipHandshake") };
      await withWebSocket(() => this.ownRoom._onJoin(client, this.authContext(token), connection));
    } catch (error) {
      const { code, message } = error as { code?: unknown; message?: string };
      client.error(typeof code === "number" ? code : 0, message);
      socket.close(this.isModern && reconnectionToken ? CLOSE_FAILED_TO_RECONNECT : CLOSE_WITH_ERROR);
    }
  }

  /** Disconnects everyone, and settles when the room is disposed. */
  async dispose(): Promise<void> {
    await this.ownRoom.disconnect();
    await this.disposed;
  }

  private authContext(token: string | undefined): object {
    return { token, ip: "127.0.0.1", headers: this.isModern ? new Headers() : {} };
  }
}

const STAND_IN = { OPEN };
let joinsUnderWay = 0;

/** From 0.17 on, a room reads `WebSocket.OPEN` when a client reconnects. Node 20 has no such global. */
async function withWebSocket(join: () => Promise<void>): Promise<void> {
  const globals = globalThis as { WebSocket?: object };
  globals.WebSocket ??= STAND_IN;
  joinsUnderWay++;
  try {
    await join();
  } finally {
    if (--joinsUnderWay === 0 && globals.WebSocket === STAND_IN) delete globals.WebSocket;
  }
}

/** The error for a reconnection that the room refused. */
export function seatNotKept(): Error {
  return new Error(
    "The room kept no seat for this player. It must call allowReconnection, with enough time, and the player's join " +
      "must have finished before the drop, which takes a round trip after join().",
  );
}

function missingServer(needer: string): Error {
  return new Error(`simulateRoom: ${needer} needs the server option. Pass it: import * as server from "colyseus".`);
}

function raise(error: Error): never {
  throw error;
}

/** The `Client` that a room sees. */
class ServerClient {
  readonly id: string;
  state = JOINING;
  _enqueuedMessages?: Payload[] = [];
  _afterNextPatchQueue?: [ServerClient, [Payload]][];
  _numMessagesLastSecond = 0;
  _lastMessageTime = 0;
  private readonly room: RoomInternals;
  private readonly core: Core | undefined;

  constructor(
    public sessionId: string,
    public ref: SocketPair["server"],
    room: RoomInternals,
    core: Core | undefined,
  ) {
    this.id = sessionId;
    this.room = room;
    this.core = core;
  }

  get readyState(): number {
    return this.ref.readyState;
  }

  send(type: string | number | object, message?: unknown, options?: SendOptions): void {
    const { broadcastMessageSchema, broadcastMessageType } = this.room;
    if (typeof type === "object" && broadcastMessageSchema) {
      this.enqueueRaw(encodeWith(broadcastMessageSchema, type), options);
    } else if (message instanceof Uint8Array) {
      // A broadcast would send these bytes raw, where `send` packs them. So pack a list of one, less its 1-byte head.
      const headerLength = encodeWith(broadcastMessageType, type).length;
      const packed = encodeWith(broadcastMessageType, type, [message]).subarray(headerLength + 1);
      this.enqueueRaw(this.frame(ROOM_DATA, type, packed), options);
    } else {
      this.enqueueRaw(encodeWith(broadcastMessageType, type, message), options);
    }
  }

  sendBytes(type: string | number, bytes: ArrayLike<number>, options?: SendOptions): void {
    this.enqueueRaw(this.frame(ROOM_DATA_BYTES, type, bytes), options);
  }

  enqueueRaw(data: Payload, options?: SendOptions): void {
    if (this.core?.enqueueClientRaw) this.core.enqueueClientRaw(this, data, options);
    else if (options?.afterNextPatch) this._afterNextPatchQueue?.push([this, [data]]);
    else if (this.room._reservedSeats ? this.state !== JOINED : this.state === JOINING) {
      this._enqueuedMessages?.push(data);
    } else this.raw(data, options);
  }

  raw(data: Payload, _options?: SendOptions, sent?: () => void): void {
    this.ref.send(data);
    if (sent) queueMicrotask(sent);
  }

  error(code: number, message = "", sent?: () => void): void {
    const text = encodeWith(this.room.broadcastMessageType, message).subarray(1);
    this.raw(this.frame(ERROR, code, text), undefined, sent);
  }

  leave(code?: number, reason?: string): void {
    this.ref.close(code, reason);
  }

  toJSON(): object {
    return { sessionId: this.sessionId, readyState: this.readyState };
  }

  private frame(opcode: number, head: unknown, body: ArrayLike<number>): Uint8Array {
    const header = encodeWith(this.room.broadcastMessageType, head);
    const frame = Buffer.allocUnsafe(header.length + body.length);
    frame.set(header);
    frame.set(body, header.length);
    frame[0] = opcode;
    return frame;
  }
}

/** Borrows the room's own encoder, by broadcasting to one listener that keeps the bytes. */
function encodeWith(broadcast: Encoder, ...args: unknown[]): Uint8Array {
  let encoded!: Uint8Array;
  const enqueueRaw = (data: Uint8Array) => {
    encoded = Buffer.from(data);
  };
  broadcast.call({ clients: [{ enqueueRaw }] }, ...args);
  return encoded;
}
