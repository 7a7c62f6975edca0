import { type ClientRoomInternals, type Dial, type SdkModule, takeSeat } from "./colyseus-client.js";
import { type RoomHost, type Seat, seatNotKept } from "./colyseus-server.js";
import { type LaneKind, SecondLanes } from "./lanes.js";
import { type Direction, type Link, LinkModel } from "./link.js";
import { checkDuration, type Scheduler } from "./scheduler.js";
import { ABNORMAL_CLOSURE, type Route, SocketPair, type Tamper } from "./socket.js";

const CLOSE_CONSENTED = 4000;

/** Options for `Simulation.join`. */
export interface JoinOptions {
  /** `"clean"` by default. */
  readonly link?: Link;
  /** Passed to the room's `onAuth` and `onJoin`. */
  readonly options?: object;
  /** The client's auth token, for the room's `onAuth`. */
  readonly token?: string;
}

/** One client of a simulated room. */
export interface SimulatedPlayer<ClientRoom> {
  /** The client's real Room. On Colyseus 0.15 and 0.16, `reconnect` replaces it. */
  readonly room: ClientRoom;
  /** Payload bytes sent so far on every lane, with Colyseus's envelope and without WebSocket framing. */
  readonly bytes: Readonly<Record<Direction, number>>;
  /** Messages sent so far. */
  readonly messages: Readonly<Record<Direction, number>>;
  /** How many second lanes the client has tried to open, of each kind. */
  readonly lanesDialed: Readonly<Record<LaneKind, number>>;
  /** Silently loses all that a kind of second lane carries, as a firewall does, until it is called with `false`. */
  block(lane: LaneKind, isBlocked?: boolean): void;
  /** Changes the link for what is sent from now on. */
  setLink(link: Link): void;
  /** Holds back what is sent in the next `ms`, and then lets it go at once. */
  stall(ms: number, direction?: Direction | "both"): void;
  /** Sends what `rewrite` returns in place of each message from this client. With no argument, stops doing so. */
  tamper(rewrite?: Tamper): void;
  /** Breaks the connection, and loses what is in flight. The client stays offline until `reconnect`. */
  drop(): Promise<void>;
  /** Brings the network back, and advances until the client has rejoined. Rejects if the room kept no seat. */
  reconnect(): Promise<void>;
  /** Leaves with consent, and advances until the client has heard that it has. */
  leave(): Promise<void>;
}

/** What a player needs of its simulation. */
export interface Stage {
  readonly sdk: SdkModule<unknown>;
  readonly host: RoomHost<object>;
  readonly maxPayloadBytes: number;
  readonly datagrams: boolean | undefined;
  /** Those to hang up on at the end. One that has left is let go, so that a long run's memory stays flat. */
  readonly players: Set<Player<unknown>>;
  /** Puts the simulation's clocks in force, and returns its scheduler. */
  enter(): Scheduler;
}

export class Player<ClientRoom> implements SimulatedPlayer<ClientRoom> {
  readonly bytes = { up: 0, down: 0 };
  readonly messages = { up: 0, down: 0 };
  private readonly stage: Stage;
  private readonly route: Route;
  private readonly options: JoinOptions;
  private readonly lanes: SecondLanes;
  private rewrite: Tamper | undefined;
  private ownRoom!: ClientRoomInternals;
  private socket: SocketPair | undefined;
  private isOffline = false;
  private hasLeft = true;
  private left: Promise<void> = Promise.resolve();

  constructor(stage: Stage, seed: string, options: JoinOptions) {
    const { bytes, messages } = this;
    const scheduler = stage.enter();
    // TCP is the kernel's work, which goes on while the server is stalled.
    const link = new LinkModel(options.link ?? "clean", seed, (atMs, run) => scheduler.schedule(atMs, "client", run));
    this.stage = stage;
    this.options = options;
    this.route = { scheduler, link, maxPayloadBytes: stage.maxPayloadBytes, bytes, messages };
    this.lanes = new SecondLanes(this.route, stage.datagrams, (socket, url) => this.accept(socket, url));
  }

  get lanesDialed(): Record<LaneKind, number> {
    return this.lanes.dialed;
  }

  get room(): ClientRoom {
    return this.ownRoom as ClientRoom;
  }

  async join(sessionId: string): Promise<void> {
    const { options = {}, token } = this.options;
    const scheduler = this.stage.enter();
    const seat = scheduler.hook(this.stage.host.reserveSeat(sessionId, options, token));
    await scheduler.runUntil(
      "join()",
      seat.then((reserved) => this.takeSeat(reserved)),
    );
  }

  setLink(link: Link): void {
    this.route.link.setLink(link);
  }

  stall(ms: number, direction: Direction | "both" = "both"): void {
    checkDuration("stall", ms);
    if (!["up", "down", "both"].includes(direction)) {
      throw new Error(`stall: there is no direction "${direction}". Give "up", "down" or "both".`);
    }
    const { link, scheduler } = this.route;
    if (direction !== "down") link.stallUntil("up", scheduler.nowMs + ms);
    if (direction !== "up") link.stallUntil("down", scheduler.nowMs + ms);
  }

  tamper(rewrite?: Tamper): void {
    this.rewrite = rewrite;
  }

  block(lane: LaneKind, isBlocked = true): void {
    if (!Object.hasOwn(this.lanes.blocked, lane)) {
      throw new Error(`block: there is no lane "${lane}". Give "websocket" or "datagrams".`);
    }
    this.lanes.blocked[lane] = isBlocked;
  }

  async drop(): Promise<void> {
    const scheduler = this.stage.enter();
    this.isOffline = true;
    this.socket?.cut(ABNORMAL_CLOSURE);
    this.lanes.cut();
    this.route.link.reset();
    await scheduler.advanceAsync(0);
  }

  async reconnect(): Promise<void> {
    const scheduler = this.stage.enter();
    const room = this.ownRoom;
    if (!this.hasLeft && !room.reconnection?.isReconnecting) {
      throw new Error("reconnect(): this player is connected. Call drop() first.");
    }
    this.isOffline = false;
    const rejoined = this.hasLeft
      ? this.takeSeat(this.stage.host.reclaimSeat(room.reconnectionToken))
      : new Promise<void>((resolve, reject) => {
          room.onReconnect?.once(resolve);
          this.left.then(() => reject(seatNotKept()));
        });
    await scheduler.runUntil("reconnect()", rejoined);
  }

  async leave(): Promise<void> {
    const scheduler = this.stage.enter();
    if (this.ownRoom.reconnection?.isReconnecting) this.ownRoom.reconnection.enabled = false;
    else if (!this.hasLeft) void this.ownRoom.leave();
    await scheduler.runUntil("leave()", this.left);
  }

  /** Closes the connection whatever the state of the link, and settles when the client knows. */
  hangUp(): Promise<void> {
    if (this.ownRoom?.reconnection) this.ownRoom.reconnection.enabled = false;
    this.isOffline = true;
    this.socket?.cut(CLOSE_CONSENTED);
    this.lanes.cut();
    this.route.link.reset();
    return this.left;
  }

  private async takeSeat(seat: Seat): Promise<void> {
    this.ownRoom = await takeSeat(this.stage.sdk, seat, this.dial, () => this.rewrite);
    this.hasLeft = false;
    this.stage.players.add(this);
    this.left = new Promise((resolve) =>
      this.ownRoom.onLeave.once(() => {
        this.hasLeft = true;
        this.stage.players.delete(this);
        resolve();
      }),
    );
  }

  private readonly dial: Dial = (url, events) => {
    const socket = new SocketPair(this.route, events);
    this.socket = socket;
    if (this.isOffline) socket.cut(ABNORMAL_CLOSURE);
    else socket.open(() => this.accept(socket, url));
    this.lanes.equip(socket, url);
    return socket.client;
  };

  private accept(socket: SocketPair, url: string): void {
    this.route.scheduler.hook(this.stage.host.accept(socket.server, url, this.options.token));
  }
}
