import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { ConnectError } from "../../src/wire/connect-error.js";
import {
  type Fingerprint,
  HELLO_OPCODE,
  type Hello,
  type LinkStatus,
  MESSAGE_TYPE,
  PROTOCOL,
  REPLY,
  type Reply,
  SILENT_MS,
  type SyncModel,
} from "../../src/wire/handshake.js";
import { BROKEN_STREAM, packetOpcode, patchHash, StreamCheck } from "../../src/wire/stream-check.js";
import { type ClientRoom, hangUp, isOpen, listen, sendRaw } from "./colyseus.js";
import { lastIds } from "./ids.js";
import { clockMs } from "./lane-sockets.js";
import { ClientLanes } from "./lanes.js";

/** A sync model's side of a client. */
export interface ChannelHandler {
  readonly model: SyncModel;
  readonly fingerprint: Fingerprint;
  /** JSON for the hello. */
  hello?(): unknown;
  /** Called again after each reconnection. */
  welcome(data: unknown): void;
  message(reader: ByteReader): void;
  /** The server refused the hello or never answered it, or `message` threw. */
  fail(error: Error): void;
}

const ANSWER_WITHIN_MS = 4000;

/** A page that was busy or hidden has had no chance to hear, so a gap between updates counts as this at most. */
const MAX_GAP_MS = 500;

/** `closed` is for good, as after a refusal. A connection that may come back is `connecting`. */
export type ChannelStatus = "connecting" | LinkStatus | "closed";

/** The edge of a client: the handshake, and then bytes in both directions. */
export class Channel {
  readonly bytes = { sent: 0, received: 0 };
  readonly lanes: ClientLanes;
  readonly nowMs = clockMs;
  /** How long nothing has come. */
  unheardMs = 0;
  private closed = false;
  private welcomed = false;
  private helloId = 0;
  private incoming = new StreamCheck();
  private outgoing = 0;
  /** Undefined unless a hello awaits its answer. */
  private waitedMs: number | undefined;
  private readonly stop: () => void;

  constructor(
    private readonly room: ClientRoom,
    private readonly guest: ChannelHandler,
  ) {
    this.lanes = new ClientLanes(room, (lane) => isOpen(room) && this.say({ lane }));
    this.stop = listen(room, {
      message: (type, bytes) => this.receive(type, bytes),
      patch: (bytes, start) => this.incoming.patch(patchHash(bytes, start)),
      dropped: (forGood) => {
        this.closed = forGood;
        this.suspend();
      },
      reconnected: () => this.greet(),
    });
    this.greet();
  }

  /** Welcomed, and still connected. Nothing else may be sent. */
  get ready(): boolean {
    return this.welcomed && isOpen(this.room);
  }

  get status(): ChannelStatus {
    if (this.closed) return "closed";
    if (!this.ready) return "connecting";
    return this.unheardMs > SILENT_MS ? "silent" : "connected";
  }

  send(bytes: Uint8Array): void {
    if (!this.ready) return;
    this.bytes.sent += bytes.length;
    sendRaw(this.room, packetOpcode(++this.outgoing), bytes);
  }

  /** Call at each update. */
  elapse(elapsedMs: number): void {
    this.lanes.update();
    this.unheardMs += Math.min(elapsedMs, MAX_GAP_MS);
    if (this.waitedMs === undefined) return;
    this.waitedMs += Math.min(elapsedMs, MAX_GAP_MS);
    if (this.waitedMs < ANSWER_WITHIN_MS) return;
    this.waitedMs = undefined;
    // A room that talks has answered, and the answer was lost.
    if (this.unheardMs < SILENT_MS) this.broke();
    else
      this.guest.fail(
        new ConnectError(
          "no-answer",
          `The room does not answer. Its class must extend with${this.guest.model}(Room, ...).`,
        ),
      );
  }

  close(): void {
    if (this.helloId > 0) this.greet(true);
    this.helloId = 0;
    this.closed = true;
    this.suspend();
    this.stop();
  }

  /** Each message builds on the last, as each patch does, so only a new connection mends a gap. */
  private broke(): void {
    console.warn(BROKEN_STREAM);
    this.suspend();
    hangUp(this.room, BROKEN_STREAM);
  }

  private suspend(): void {
    this.welcomed = false;
    this.waitedMs = undefined;
    this.lanes.offer(false);
  }

  private greet(goodbye?: true): void {
    const { model, fingerprint } = this.guest;
    this.helloId = ++lastIds.hello;
    this.suspend();
    if (!isOpen(this.room)) return;
    this.waitedMs = 0;
    this.say({ protocol: PROTOCOL, id: this.helloId, model, fingerprint, data: this.guest.hello?.(), goodbye });
  }

  private say(hello: Partial<Hello>): void {
    const writer = new ByteWriter();
    writer.json(hello);
    sendRaw(this.room, HELLO_OPCODE, writer.bytes());
  }

  private receive(type: string, bytes: Uint8Array): void {
    this.bytes.received += bytes.length;
    this.unheardMs = 0;
    if (this.welcomed && type !== MESSAGE_TYPE && type !== this.incoming.next()) {
      this.broke();
      return;
    }
    this.lanes.heard();
    try {
      if (bytes[0] !== REPLY) {
        if (this.welcomed) this.guest.message(new ByteReader(bytes));
        return;
      }
      if (bytes.length === 1) {
        this.send(new Uint8Array());
        return;
      }
      // Only a server of an older protocol gives no code.
      const {
        id,
        error,
        code = "protocol",
        welcome,
        secondLane = false,
        lane,
      } = new ByteReader(bytes, 1).json() as Reply;
      if (lane) this.lanes.receive(lane);
      if (id !== this.helloId) return;
      this.suspend();
      this.closed = !!error;
      if (error) throw new ConnectError(code, error);
      this.welcomed = true;
      this.incoming = new StreamCheck();
      this.outgoing = 0;
      this.guest.welcome(welcome);
      this.lanes.offer(secondLane);
    } catch (error) {
      this.guest.fail(error as Error);
    }
  }
}
