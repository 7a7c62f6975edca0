// A simulated client's second lanes. They cross the same link as its first.

import { SIMULATED_DATAGRAMS } from "../wire/lane-control.js";
import type { DatagramServer, DialDatagrams, LaneEvents, LaneSocket } from "../wire/lane-socket.js";
import { DATAGRAM_BYTES, type Direction, HANDSHAKE_FLIGHTS, RETRY_MS, type TcpStream } from "./link.js";
import { ABNORMAL_CLOSURE, type Route, SocketPair } from "./socket.js";

/** A kind of second lane. */
export type LaneKind = "websocket" | "datagrams";

const HANDSHAKE_BYTES = 200;
const MAX_RETRIES = 15;

/** One end of a data channel. */
interface ChannelEnd {
  events?: LaneEvents;
  isOpen: boolean;
}

/** The ends that receive what goes `up` and `down`. */
type DataChannel = Record<Direction, ChannelEnd>;

export class SecondLanes {
  readonly dialed = { websocket: 0, datagrams: 0 };
  readonly blocked = { websocket: false, datagrams: false };
  private readonly sockets = new Map<SocketPair, TcpStream>();
  /** A client has one at a time. */
  private channel: DataChannel | undefined;

  constructor(
    private readonly route: Route,
    private readonly hasDatagrams: boolean | undefined,
    private readonly accept: (socket: SocketPair, url: string) => void,
  ) {}

  /** Gives a first lane what the netcode looks for on a real one. */
  equip({ client, server }: SocketPair, url: string): void {
    const dial = (address: string) => this.dialWebSocket(address);
    // biome-ignore lint/complexity/useArrowFunction: it is called with `new`.
    const WebSocket = function (address: string) {
      return dial(address);
    };
    Object.assign(client, { url, constructor: WebSocket, [SIMULATED_DATAGRAMS]: this.dialDatagrams });
    const standIn = (own: DatagramServer | undefined) => ((this.hasDatagrams ?? own) ? this.server : undefined);
    Object.assign(server, { [SIMULATED_DATAGRAMS]: standIn });
  }

  /** The network has gone. */
  cut(): void {
    for (const [socket, stream] of this.sockets) {
      socket.cut(ABNORMAL_CLOSURE);
      stream.close();
    }
    this.sockets.clear();
    this.channel = undefined;
  }

  private dialWebSocket(url: string): SocketPair["client"] {
    this.dialed.websocket++;
    const stream = this.route.link.openStream();
    const send: TcpStream["send"] = (...values) => this.blocked.websocket || stream.send(...values);
    const socket = new SocketPair(this.route, {}, { send });
    this.sockets.set(socket, stream);
    socket.server.once("close", () => {
      this.sockets.delete(socket);
      // The client may not have heard yet.
      const { scheduler } = this.route;
      scheduler.schedule(scheduler.clockMs + MAX_RETRIES * RETRY_MS, "client", () => stream.close());
    });
    socket.open(() => this.accept(socket, url));
    return socket.client;
  }

  private readonly dialDatagrams: DialDatagrams = (sendOffer, events) => {
    const { scheduler } = this.route;
    const channel = { up: { isOpen: false }, down: { events, isOpen: false } };
    const offer = String(++this.dialed.datagrams);
    this.channel = channel;
    scheduler.schedule(scheduler.clockMs, "client", () => sendOffer(offer));
    return { ...this.socket(channel, "up"), answer: () => this.shake(channel, 0, 0) };
  };

  private readonly server: DatagramServer = {
    iceServers: [],
    accept: (offer, reply, events) => {
      const { channel, route } = this;
      if (!channel || offer !== String(this.dialed.datagrams)) throw new Error("The offer is not this client's last.");
      channel.up.events = events;
      route.scheduler.schedule(route.scheduler.clockMs, "server", () => reply(offer));
      return this.socket(channel, "down");
    },
    close() {},
  };

  private shake(channel: DataChannel, flight: number, retries: number): void {
    if (!channel.up.events || !channel.down.events || flight === HANDSHAKE_FLIGHTS || retries > MAX_RETRIES) return;
    const direction = flight % 2 ? "down" : "up";
    const isSent = this.carry(channel, direction, HANDSHAKE_BYTES, (end) => {
      this.shake(channel, flight + 1, retries);
      end.isOpen = flight >= HANDSHAKE_FLIGHTS - 2;
      if (end.isOpen) end.events?.open();
    });
    const { scheduler } = this.route;
    if (!isSent)
      scheduler.schedule(scheduler.clockMs + RETRY_MS, "client", () => this.shake(channel, flight, retries + 1));
  }

  /** The end that sends in `direction`. */
  private socket(channel: DataChannel, direction: Direction): LaneSocket {
    const near = channel[direction === "up" ? "down" : "up"];
    return {
      unsentBytes: 0,
      send: (bytes) => {
        if (!near.isOpen || !near.events) return;
        const copy = new Uint8Array(bytes);
        this.route.bytes[direction] += copy.length;
        this.route.messages[direction]++;
        this.carry(channel, direction, copy.length, (far) => far.isOpen && far.events?.message(copy));
      },
      close: () => {
        if (!near.events) return;
        near.events = undefined;
        this.carry(channel, direction, 0, (far) => {
          const { events } = far;
          far.events = undefined;
          events?.close();
        });
      },
    };
  }

  /** False if it is lost. */
  private carry(channel: DataChannel, direction: Direction, bytes: number, arrive: (end: ChannelEnd) => void): boolean {
    const { scheduler, link } = this.route;
    if (this.blocked.datagrams || channel !== this.channel) return false;
    const arrivalMs = link.datagramMs(direction, scheduler.clockMs, bytes + DATAGRAM_BYTES);
    if (arrivalMs === undefined) return false;
    const side = direction === "up" ? "server" : "client";
    scheduler.schedule(arrivalMs, side, () => channel === this.channel && arrive(channel[direction]));
    return true;
  }
}
