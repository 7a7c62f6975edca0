import { EventEmitter } from "node:events";
import { CLOSED, CLOSING, CONNECTING, OPEN } from "../wire/ready-state.js";
import type { Direction, LinkModel, TcpStream } from "./link.js";
import type { Scheduler } from "./scheduler.js";

/** What a WebSocket adds to a short message. A client's frame also has a mask. */
const FRAME_BYTES = { up: 6, down: 2 };

const NO_STATUS = 1005;
const MESSAGE_TOO_BIG = 1009;
/** The close code of a connection that broke. */
export const ABNORMAL_CLOSURE = 1006;

/** What Colyseus passes to a socket's `send`, in one version or another. */
export type Payload = Uint8Array | ArrayBuffer | number[];

/** Takes one message from a client, and returns those to send in its place. */
export type Tamper = (bytes: Uint8Array) => readonly Uint8Array[];

/** The handlers of a client's WebSocket. */
export interface SocketEvents {
  onopen?(event: object): void;
  onmessage?(event: { data: ArrayBufferLike }): void;
  onclose?(event: { code: number; reason: string }): void;
}

/** One client's path to the server, which outlasts its sockets. */
export interface Route {
  readonly scheduler: Scheduler;
  readonly link: LinkModel;
  readonly maxPayloadBytes: number;
  readonly bytes: Record<Direction, number>;
  readonly messages: Record<Direction, number>;
}

/** Colyseus reuses its buffers, so what is in flight must be a copy. */
export function copy(payload: Payload): Uint8Array {
  return payload instanceof ArrayBuffer ? new Uint8Array(payload.slice(0)) : new Uint8Array(payload);
}

/** A simulated WebSocket: `client` acts as a browser's, and `server` as one from the `ws` package. */
export class SocketPair {
  readonly client = {
    readyState: CONNECTING,
    onmessage: ((event) => this.events.onmessage?.(event)) as SocketEvents["onmessage"] | null,
    onopen: ((event) => this.events.onopen?.(event)) as SocketEvents["onopen"] | null,
    /** Colyseus clears this when it has reported the close itself. */
    onclose: ((event) => this.events.onclose?.(event)) as SocketEvents["onclose"] | null,
    send: (payload: Payload) => this.sendUp(payload),
    close: (code = NO_STATUS, reason = "") => this.close("up", code, reason),
  };

  readonly server = Object.assign(new EventEmitter(), {
    readyState: OPEN,
    send: (payload: Payload) => this.sendDown(payload),
    ping: (payload: Payload = []) => this.ping(Buffer.from(copy(payload))),
    close: (code = NO_STATUS, reason = "") => this.close("down", code, reason),
    terminate: () => this.carry("down", 0, () => this.cut(ABNORMAL_CLOSURE)),
  });

  private isCut = false;

  constructor(
    private readonly route: Route,
    private readonly events: SocketEvents,
    private readonly stream: Pick<TcpStream, "send"> = route.link,
  ) {}

  /** Starts the upgrade request. `accept` runs on the server when it arrives. */
  open(accept: () => void): void {
    this.carry("up", 0, () => {
      this.carry("down", 0, () => {
        if (this.client.readyState !== CONNECTING) return;
        this.client.readyState = OPEN;
        this.client.onopen?.({});
      });
      accept();
    });
  }

  /** Loses what is in flight. Both ends learn of the close with no delay. */
  cut(code: number): void {
    const { scheduler } = this.route;
    this.isCut = true;
    scheduler.schedule(scheduler.nowMs, "server", () => this.serverClosed(code, ""));
    scheduler.schedule(scheduler.nowMs, "client", () => this.clientClosed(code, ""));
  }

  private sendUp(payload: Payload): void {
    if (this.client.readyState === CONNECTING) throw new Error("The WebSocket is not open yet.");
    if (this.client.readyState !== OPEN) return;
    const bytes = copy(payload);
    this.route.bytes.up += bytes.length;
    this.route.messages.up++;
    this.carry("up", bytes.length, () => {
      if (this.server.readyState !== OPEN) return;
      if (bytes.length > this.route.maxPayloadBytes) this.server.close(MESSAGE_TOO_BIG);
      else this.server.emit("message", Buffer.from(bytes));
    });
  }

  private sendDown(payload: Payload): void {
    if (this.server.readyState !== OPEN) return;
    const bytes = copy(payload);
    this.route.bytes.down += bytes.length;
    this.route.messages.down++;
    this.carry("down", bytes.length, () => {
      if (this.client.readyState === OPEN) this.client.onmessage?.({ data: bytes.buffer });
    });
  }

  /** As in a browser, the answer comes from below the page, so `tamper` never sees it. */
  private ping(bytes: Buffer): void {
    if (this.server.readyState !== OPEN) return;
    this.carry("down", bytes.length, () => this.carry("up", bytes.length, () => this.server.emit("pong", bytes)));
  }

  /** The closing handshake: the far end closes when the frame arrives, and the near end when the echo does. */
  private close(direction: Direction, code: number, reason: string): void {
    const near = direction === "up" ? this.client : this.server;
    if (near.readyState >= CLOSING) return;
    near.readyState = CLOSING;
    const arrive = (way: Direction) =>
      way === "up" ? this.serverClosed(code, reason) : this.clientClosed(code, reason);
    const back = direction === "up" ? "down" : "up";
    this.carry(direction, 0, () => {
      this.carry(back, 0, () => arrive(back));
      arrive(direction);
    });
  }

  private serverClosed(code: number, reason: string): void {
    if (this.server.readyState === CLOSED) return;
    this.server.readyState = CLOSED;
    this.server.emit("close", code, reason);
  }

  private clientClosed(code: number, reason: string): void {
    if (this.client.readyState === CLOSED) return;
    this.client.readyState = CLOSED;
    this.client.onclose?.({ code, reason });
  }

  private carry(direction: Direction, bytes: number, arrive: () => void): void {
    const { scheduler } = this.route;
    this.stream.send(direction, scheduler.clockMs, bytes + FRAME_BYTES[direction], (arrivalMs) => {
      scheduler.schedule(arrivalMs, direction === "up" ? "server" : "client", () => this.isCut || arrive());
    });
  }
}
