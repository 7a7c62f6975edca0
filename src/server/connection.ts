import { randomInt } from "node:crypto";
import {
  canPingSocket,
  cutOff,
  dropsMessages,
  hangUp,
  kick,
  markActive,
  onEachPatch,
  sendBytes,
  unreadBytes,
} from "../colyseus/client.js";
import type { ClientLike, RoomLike } from "../colyseus/room.js";
import { ByteWriter } from "../wire/bytes.js";
import { type LinkStatus, MESSAGE_TYPE, REPLY, type Reply, SILENT_MS } from "../wire/handshake.js";
import type { InputCodec, InputWords } from "../wire/input-codec.js";
import { BROKEN_STREAM, isPacketOpcode, packetOpcode, StreamCheck } from "../wire/stream-check.js";
import { Backlog } from "./backlog.js";
import { ConnectionLanes } from "./lane-connection.js";
import type { RoomLanes } from "./lane-room.js";
import type { PingLine } from "./ping-line.js";
import { queueUnderBackpressure } from "./send-queue.js";
import { SocketPings } from "./socket-pings.js";

/** Far above what a minute's stall releases at once. A client that sends more is disconnected. */
const MAX_MESSAGES_PER_SECOND = 5000;
/** A long message counts once more for each of these. */
export const BYTES_PER_MESSAGE = 128;

/** Silence is counted in beats of a timer and not by the clock, so that a server's own stall is no client's fault. */
export const BEAT_MS = 250;
const QUIET_BEATS = 4;
const KEEP_ALIVE = Uint8Array.of(REPLY);

function encodeReply(reply: Partial<Reply>): Uint8Array {
  const writer = new ByteWriter();
  writer.byte(REPLY);
  writer.json(reply);
  return writer.bytes();
}

/** One client's socket: its limits, its pings, the order of its messages, and whether it still brings anything. */
export class Connection implements PingLine {
  status: LinkStatus = "connected";
  readonly lanes: ConnectionLanes;
  private messages = 0;
  private unheardBeats = 0;
  private unsentBeats = 0;
  private pings: SocketPings | undefined;
  private isBroken = false;
  private outgoing: StreamCheck | undefined;
  /** Messages since the hello. Undefined for a client that sends no checks. */
  private incoming: number | undefined;
  private lastInput: InputWords | undefined;
  /** Undefined where a send queue keeps it. */
  private readonly backlog: Backlog | undefined;

  constructor(
    private readonly room: RoomLike,
    readonly client: ClientLike,
    private countedSinceMs: number,
    private readonly log: (text: string) => void,
    later: (run: () => void, ms: number) => void,
    lanes: RoomLanes,
  ) {
    this.lanes = new ConnectionLanes(lanes, {
      client,
      tell: (lane) => this.send(encodeReply({ lane })),
      admitPacket: (length, nowMs) => this.admit(1 + Math.floor(length / BYTES_PER_MESSAGE), nowMs),
    });
    const backlog = new Backlog((reason) => {
      log(`Client ${client.sessionId} was cut off. ${reason}`);
      cutOff(client);
    });
    if (dropsMessages(client)) queueUnderBackpressure(client, backlog, later);
    else this.backlog = backlog;
  }

  get socket(): SocketPings | undefined {
    return canPingSocket(this.room, this.client) ? (this.pings ??= new SocketPings(this.client)) : undefined;
  }

  get hasSecondLane(): boolean {
    return this.lanes.lane !== "none";
  }

  newNonce(): number {
    return randomInt(2 ** 16);
  }

  /** Counts what has come. False once the client has passed its limit, and has been disconnected. */
  admit(cost: number, nowMs: number): boolean {
    this.unheardBeats = 0;
    if (this.isBroken || this.messages > MAX_MESSAGES_PER_SECOND) return false;
    if (nowMs - this.countedSinceMs >= 1000) {
      this.messages = 0;
      this.countedSinceMs = nowMs;
    }
    this.messages += cost;
    if (this.messages <= MAX_MESSAGES_PER_SECOND) return true;
    kick(this.client, `More than ${MAX_MESSAGES_PER_SECOND} netcode messages in a second.`);
    return false;
  }

  /** Takes each message's opcode. False if one is missing or out of order, and the connection has been closed for it. */
  isInOrder(opcode: number): boolean {
    if (!isPacketOpcode(opcode)) this.incoming = undefined;
    if (this.incoming === undefined || packetOpcode(++this.incoming) === opcode) return true;
    this.isBroken = true;
    this.log(`Client ${this.client.sessionId} was disconnected. ${BROKEN_STREAM}`);
    // Older clients are not told the reason for a close. A gap of their own makes them name it.
    this.outgoing?.next();
    this.send(KEEP_ALIVE);
    hangUp(this.client, BROKEN_STREAM);
    return false;
  }

  /** The answer to a hello. Both checks start afresh from it. */
  reply(reply: Reply): void {
    if (!this.outgoing) onEachPatch(this.client, (hash) => this.outgoing?.patch(hash));
    this.outgoing = new StreamCheck();
    this.incoming = 0;
    this.write(MESSAGE_TYPE, encodeReply({ ...reply, secondLane: this.lanes.mode }));
  }

  readonly send = (bytes: Uint8Array): void => this.write(this.outgoing?.next() ?? MESSAGE_TYPE, bytes);

  /** Inputs come at each tick. Only one with a control held, or with the aim moved, shows that somebody is there. */
  noteInput(codec: InputCodec<unknown>, words: InputWords): void {
    if (!codec.isNeutral(words, this.lastInput ?? codec.initial)) markActive(this.room, this.client);
    this.lastInput = words;
  }

  /** Call every `BEAT_MS`. Returns whether the status has changed. */
  beat(): boolean {
    const before = this.status;
    this.status = ++this.unheardBeats * BEAT_MS > SILENT_MS ? "silent" : "connected";
    if (++this.unsentBeats >= QUIET_BEATS || this.unheardBeats % QUIET_BEATS === 0) this.send(KEEP_ALIVE);
    return this.status !== before;
  }

  close(): void {
    this.pings?.close();
    this.lanes.close();
  }

  private write(type: string, bytes: Uint8Array): void {
    this.unsentBeats = 0;
    if (this.backlog?.admit(unreadBytes(this.client)) ?? true) sendBytes(this.client, type, bytes);
  }
}
