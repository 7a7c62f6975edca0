import { markActive } from "../colyseus/client.js";
import { type ActionMessage, reportException } from "../colyseus/exceptions.js";
import { checkClient, checkClientState, checkRoom, checkRoomClass, checkState } from "../colyseus/members.js";
import {
  type ClientLike,
  hookRoom,
  isJoined,
  type RoomClass,
  type RoomHooks,
  type RoomLike,
} from "../colyseus/room.js";
import { ByteReader } from "../wire/bytes.js";
import { ConnectError } from "../wire/connect-error.js";
import {
  type Fingerprint,
  HELLO_OPCODE,
  type Hello,
  type LinkStatus,
  type Reply,
  type SyncModel,
} from "../wire/handshake.js";
import type { InputCodec, InputWords } from "../wire/input-codec.js";
import type { LaneStats } from "../wire/lane-control.js";
import { checkHello } from "./check-hello.js";
import { BEAT_MS, BYTES_PER_MESSAGE, Connection } from "./connection.js";
import { BYTES_OPCODE, ENVELOPE_BYTES, hasEnvelope, typeOf } from "./envelope.js";
import { RoomLanes } from "./lane-room.js";
import type { PingLine } from "./ping-line.js";
import type { RoomSetup } from "./room-options.js";

/** A connection whose hello was accepted. A reconnection or a second hello makes a new one. */
export interface Peer {
  readonly client: ClientLike;
  readonly line: PingLine & { readonly status: LinkStatus; readonly lanes: LaneStats };
  /** The first message. `data` is JSON. */
  welcome(data: unknown): void;
  /** The first byte must not be 0. The bytes are copied. */
  send(bytes: Uint8Array): void;
}

/** A sync model's side of a room. */
export interface SyncHost {
  readonly model: SyncModel;
  readonly fingerprint: Fingerprint;
  /** After the game's `onCreate`. An exception makes the creation fail. */
  start(): void;
  /** After the game's `onJoin`, for plain clients too. */
  join(client: ClientLike): void;
  /** The connection has ended, and the game has not yet been told. It may come back. */
  leaving?(client: ClientLike): void;
  /** For good: after the game's `onLeave` and any wait for a reconnection. */
  leave(sessionId: string): void;
  /** Calls `peer.welcome`, or throws an error whose message the client is shown. */
  hello(peer: Peer, data: unknown): void;
  refused(client: ClientLike, error: ConnectError): void;
  /** The client has disposed of its side, and stays in the room. */
  goodbye(peer: Peer): void;
  /** The connection has gone silent, or has come back. */
  statusChanged(peer: Peer): void;
  /** Returns how many messages it counts as, or throws if it is malformed. Run the game's code through `port.guard`. */
  message(peer: Peer, reader: ByteReader): number;
  malformed(sessionId: string): void;
  /** Wraps `broadcastPatch`. */
  patch?(broadcast: () => boolean): boolean;
  dispose(): void | Promise<void>;
}

/** A hello can cost a snapshot, so it counts as this many messages. */
const HELLO_COST = 250;
/** A malformed message may have held any number of records before its fault, so its length counts this many times. */
const MALFORMED_FACTOR = 16;
/** A client can make a careless handler throw at will, so the log has a limit. */
const MAX_LOGGED_ERRORS = 20;

type HostSource = Pick<RoomSetup<object, { host: SyncHost }>, "parts" | "isMade">;

interface Caller {
  readonly connection: Connection;
  peer: Peer | undefined;
  /** A hello that came before the client had acknowledged its join. Colyseus would queue the answers without limit. */
  earlyHello: Hello | undefined;
}

/** The edge of the server: it owns the clock, the timer and the handshake, so that a host needs none. */
export class RoomAdapter implements RoomHooks {
  readonly lanes = new RoomLanes(
    () => this.nowMs(),
    (sessionId) => this.host.malformed(sessionId),
  );
  private readonly setup: HostSource;
  private readonly callers = new WeakMap<ClientLike, Caller>();
  /** Those that have a peer, and an open socket. */
  private readonly greeted = new Set<Caller>();
  private heartbeat: ReturnType<typeof setInterval> | undefined;
  private readonly startMs = performance.now();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private closed = false;
  private loggedErrors = 0;

  constructor(
    readonly room: RoomLike,
    makeSetup: (port: RoomAdapter) => HostSource,
  ) {
    this.setup = makeSetup(this);
  }

  private get host(): SyncHost {
    return this.setup.parts.host;
  }

  /** Monotonic, from the room's creation. */
  nowMs(): number {
    return performance.now() - this.startMs;
  }

  /** Sets the room's one timer. It may fire up to a millisecond early, and never after disposal. */
  wakeAt(timeMs: number, wake: () => void): void {
    clearTimeout(this.timer);
    if (!this.closed) this.timer = setTimeout(wake, Math.max(0, Math.ceil(timeMs - this.nowMs())));
  }

  /** Runs the game's code. What it throws or rejects with goes to `onUncaughtException`, or else to the log. */
  guard(run: () => unknown, action?: ActionMessage): void {
    try {
      const result = run();
      if (result instanceof Promise) result.catch((error) => this.report(error, action));
    } catch (error) {
      this.report(error, action);
    }
  }

  /** As `guard`, for all that an action sets off. To Colyseus's tools, it is a message from that client. */
  runAction(run: () => unknown, action: ActionMessage): void {
    markActive(this.room, action.client);
    this.guard(run, action);
  }

  /** Call with each input that a client gave, so that Colyseus's tools know whether it is idle. */
  noteInput(client: ClientLike, codec: InputCodec<unknown> | undefined, words: InputWords): void {
    if (codec) this.callers.get(client)?.connection.noteInput(codec, words);
  }

  report(error: unknown, action?: ActionMessage): void {
    try {
      if (reportException(this.room, error, action)) return;
    } catch (second) {
      this.log(second);
    }
    this.log(error);
  }

  created(): void {
    if (this.host.model === "Netcode") checkState(this.room);
    this.host.start();
  }

  joined(client: ClientLike): void {
    this.host.join(client);
  }

  leaving(client: ClientLike): void {
    const caller = this.callers.get(client);
    if (caller) this.forget(caller);
    this.host.leaving?.(client);
  }

  left(client: ClientLike): void {
    this.host.leave(client.sessionId);
  }

  disposed(): void | Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    for (const caller of this.greeted) this.forget(caller);
    return this.setup.isMade ? this.host.dispose() : undefined;
  }

  patch(broadcast: () => boolean): boolean {
    // Patches go on during an `onCreate` that waits, which may yet choose options.
    return this.lanes.patch(() =>
      this.setup.isMade && this.host.patch && !this.closed ? this.host.patch(broadcast) : broadcast(),
    );
  }

  claims(data: Uint8Array): boolean {
    return data[0] === HELLO_OPCODE || hasEnvelope(data);
  }

  received(client: ClientLike, data: Uint8Array): void {
    const isHello = data[0] === HELLO_OPCODE;
    const lengthCost = Math.floor(data.length / BYTES_PER_MESSAGE);
    const nowMs = this.nowMs();
    const caller = this.callerFor(client);
    const { connection, peer } = caller;
    if (!connection.admit((isHello ? HELLO_COST : 1) + lengthCost, nowMs) || this.closed) return;
    // An empty message is a keep-alive.
    if (!isHello && (!connection.isInOrder(typeOf(data)) || data.length === ENVELOPE_BYTES)) return;
    // 0.15 hands over a plain array.
    const reader = new ByteReader(Array.isArray(data) ? Uint8Array.from(data) : data, isHello ? 1 : ENVELOPE_BYTES);
    try {
      if (isHello) {
        const hello = reader.json() as Hello;
        if (peer && hello.lane) {
          connection.lanes.request(hello.lane);
          return;
        }
        if (typeof hello.id !== "number") throw new TypeError("A hello needs an id.");
        caller.earlyHello = hello;
        this.joining(client);
      } else if (peer && data[0] === BYTES_OPCODE) {
        connection.lanes.heard(nowMs);
        const count = this.host.message(peer, reader);
        if (count > 1) connection.admit(count - 1, nowMs);
      } else this.host.malformed(client.sessionId);
    } catch {
      this.host.malformed(client.sessionId);
      connection.admit((MALFORMED_FACTOR - 1) * lengthCost, nowMs);
    }
  }

  joining(client: ClientLike): void {
    const caller = this.callerFor(client);
    const hello = caller.earlyHello;
    if (!hello || !isJoined(client) || this.closed) return;
    caller.earlyHello = undefined;
    this.greet(caller, hello);
  }

  private callerFor(client: ClientLike): Caller {
    let caller = this.callers.get(client);
    if (!caller) {
      const connection = new Connection(
        this.room,
        client,
        this.nowMs(),
        (text) => this.log(text),
        setTimeout,
        this.lanes,
      );
      caller = { connection, peer: undefined, earlyHello: undefined };
      this.callers.set(client, caller);
    }
    return caller;
  }

  private forget(caller: Caller): void {
    caller.connection.close();
    if (!this.greeted.delete(caller) || this.greeted.size > 0) return;
    clearInterval(this.heartbeat);
    this.heartbeat = undefined;
  }

  private readonly beat = (): void => {
    for (const { connection, peer } of this.greeted) if (connection.beat()) this.host.statusChanged(peer as Peer);
  };

  private greet(caller: Caller, hello: Hello): void {
    const { client, send } = caller.connection;
    if (caller.peer) this.host.goodbye(caller.peer);
    caller.peer = undefined;
    this.forget(caller);
    if (hello.goodbye) return;

    const reply = (content: Omit<Reply, "id">) => caller.connection.reply({ id: hello.id, ...content });
    try {
      checkClient(client);
      if (this.host.model === "Netcode") checkClientState(this.room, client);
      checkHello(hello, this.host.model, this.host.fingerprint);
      const peer = { client, line: caller.connection, send, welcome: (welcome: unknown) => reply({ welcome }) };
      this.host.hello(peer, hello.data);
      caller.peer = peer;
      this.greeted.add(caller);
      this.heartbeat ??= setInterval(this.beat, BEAT_MS);
    } catch (cause) {
      const error = cause instanceof ConnectError ? cause : new ConnectError("server-error", (cause as Error).message);
      reply({ error: error.message, code: error.code });
      this.host.refused(client, error);
    }
  }

  private log(error: unknown): void {
    if (this.loggedErrors++ < MAX_LOGGED_ERRORS) console.error(`colyseus-netcode, in room ${this.room.roomId}:`, error);
  }
}

/** The common part of the mixins: a subclass of `Room` whose one new member is `netcode`. */
export function mixIn<Base extends RoomClass>(
  Room: Base,
  make: (port: RoomAdapter) => { setup: HostSource; api: object },
): Base {
  const Mixed = hookRoom(Room, (room) => {
    checkRoom(room);
    return new RoomAdapter(room, (port) => {
      const { setup, api } = make(port);
      Object.defineProperty(room, "netcode", { value: api });
      return setup;
    });
  });
  checkRoomClass(Room);
  return Mixed;
}
