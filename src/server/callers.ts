import { checkClient, checkClientState } from "../colyseus/members.js";
import { type ClientLike, isJoined, type RoomLike } from "../colyseus/room.js";
import { ByteReader } from "../wire/bytes.js";
import { ConnectError } from "../wire/connect-error.js";
import { HELLO_OPCODE, type Hello, type Reply } from "../wire/handshake.js";
import { checkHello } from "./check-hello.js";
import { BEAT_MS, BYTES_PER_MESSAGE, Connection } from "./connection.js";
import { envelopeBytes } from "./envelope.js";
import type { RoomLanes } from "./lane-room.js";
import type { Peer, SyncHost } from "./sync-host.js";

/** A hello can cost a snapshot, so it counts as this many messages. */
const HELLO_COST = 250;
/** A malformed message may have held any number of records before its fault, so its length counts this many times. */
const MALFORMED_FACTOR = 16;

interface Caller {
  readonly connection: Connection;
  peer: Peer | undefined;
  /** A hello that came before the client had acknowledged its join. Colyseus would queue the answers without limit. */
  earlyHello: Hello | undefined;
}

/** What `Callers` needs of its room. */
interface Edge {
  readonly room: RoomLike;
  readonly host: SyncHost;
  readonly lanes: RoomLanes;
  nowMs(): number;
  log(text: string): void;
}

/** A room's connections: it takes their messages within the limits, answers their hellos, and notices their silence. */
export class Callers {
  private readonly callers = new WeakMap<ClientLike, Caller>();
  /** Those that have a peer, and an open socket. */
  private readonly greeted = new Set<Caller>();
  private heartbeat: ReturnType<typeof setInterval> | undefined;
  private closed = false;

  constructor(private readonly edge: Edge) {}

  connectionOf(client: ClientLike): Connection | undefined {
    return this.callers.get(client)?.connection;
  }

  leaving(client: ClientLike): void {
    const caller = this.callers.get(client);
    if (caller) this.forget(caller);
  }

  close(): void {
    this.closed = true;
    for (const caller of this.greeted) this.forget(caller);
  }

  received(client: ClientLike, data: Uint8Array): void {
    const isHello = data[0] === HELLO_OPCODE;
    const lengthCost = Math.floor(data.length / BYTES_PER_MESSAGE);
    const nowMs = this.edge.nowMs();
    const caller = this.callerFor(client);
    const { connection, peer } = caller;
    if (!connection.admit((isHello ? HELLO_COST : 1) + lengthCost, nowMs) || this.closed) return;
    const start = isHello ? 1 : envelopeBytes(data);
    // An empty message is a keep-alive.
    if (!isHello && (!connection.isInOrder(data[0]) || data.length === start)) return;
    // 0.15 hands over a plain array.
    const reader = new ByteReader(Array.isArray(data) ? Uint8Array.from(data) : data, start);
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
      } else if (peer) {
        connection.lanes.heard(nowMs);
        const count = this.edge.host.message(peer, reader);
        if (count > 1) connection.admit(count - 1, nowMs);
      } else this.edge.host.malformed(client.sessionId);
    } catch {
      this.edge.host.malformed(client.sessionId);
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
    return this.callers.get(client) ?? this.add(client);
  }

  private add(client: ClientLike): Caller {
    const { edge } = this;
    const connection = new Connection(
      edge.room,
      client,
      edge.nowMs(),
      (text) => edge.log(text),
      setTimeout,
      edge.lanes,
    );
    const caller = { connection, peer: undefined, earlyHello: undefined };
    this.callers.set(client, caller);
    return caller;
  }

  private forget(caller: Caller): void {
    caller.connection.close();
    if (!this.greeted.delete(caller) || this.greeted.size > 0) return;
    clearInterval(this.heartbeat);
    this.heartbeat = undefined;
  }

  private readonly beat = (): void => {
    for (const { connection, peer } of this.greeted) if (connection.beat()) this.edge.host.statusChanged(peer as Peer);
  };

  private greet(caller: Caller, hello: Hello): void {
    const { client, send } = caller.connection;
    if (caller.peer) this.edge.host.goodbye(caller.peer);
    caller.peer = undefined;
    this.forget(caller);
    if (hello.goodbye) return;

    const reply = (content: Omit<Reply, "id">) => caller.connection.reply({ id: hello.id, ...content });
    try {
      checkClient(client);
      if (this.edge.host.model === "Netcode") checkClientState(this.edge.room, client);
      checkHello(hello, this.edge.host.model, this.edge.host.fingerprint);
      const peer = { client, line: caller.connection, send, welcome: (welcome: unknown) => reply({ welcome }) };
      this.edge.host.hello(peer, hello.data);
      caller.peer = peer;
      this.greeted.add(caller);
      this.heartbeat ??= setInterval(this.beat, BEAT_MS);
    } catch (cause) {
      const error = cause instanceof ConnectError ? cause : new ConnectError("server-error", (cause as Error).message);
      reply({ error: error.message, code: error.code });
      this.edge.host.refused(client, error);
    }
  }
}
