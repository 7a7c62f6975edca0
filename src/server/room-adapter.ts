import { copyReusedBuffers, markActive, renewFragmentList } from "../colyseus/client.js";
import { type ActionMessage, reportException } from "../colyseus/exceptions.js";
import { checkRoom, checkRoomClass, checkState } from "../colyseus/members.js";
import type { ClientLike, RoomClass, RoomLike } from "../colyseus/room.js";
import { hookRoom, type RoomHooks } from "../colyseus/room-hooks.js";
import { HELLO_OPCODE } from "../wire/handshake.js";
import type { InputCodec, InputWords } from "../wire/input-codec.js";
import { Callers } from "./callers.js";
import { envelopeBytes } from "./envelope.js";
import { RoomLanes } from "./lane-room.js";
import { LoadMeter } from "./load-meter.js";
import type { PingLine } from "./ping-line.js";
import type { RoomSetup } from "./room-options.js";
import type { SyncHost } from "./sync-host.js";

/** A client can make a careless handler throw at will, so the log has a limit. */
const MAX_LOGGED_ERRORS = 20;

type HostSource = Pick<RoomSetup<object, { host: SyncHost }>, "parts" | "isMade">;

/** The edge of the server: it owns the clock and the timer, and guards the game's code, so that a host need not. */
export class RoomAdapter implements RoomHooks {
  readonly load = new LoadMeter();
  readonly lanes = new RoomLanes(
    this.load,
    () => this.nowMs(),
    (sessionId) => this.host.malformed(sessionId),
  );
  private readonly setup: HostSource;
  private readonly callers = new Callers(this);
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

  get host(): SyncHost {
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
    if (codec) this.callers.connectionOf(client)?.noteInput(codec, words);
  }

  /** Undefined until the client has acknowledged its join. */
  lineOf(client: ClientLike): PingLine | undefined {
    return this.callers.connectionOf(client);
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

  connected(client: ClientLike): void {
    copyReusedBuffers(client);
  }

  joined(client: ClientLike): void {
    this.host.join(client);
  }

  leaving(client: ClientLike): void {
    this.callers.leaving(client);
    this.host.leaving?.(client);
  }

  left(client: ClientLike): void {
    this.host.leave(client.sessionId);
  }

  closing(): void {
    if (this.setup.isMade && !this.closed) this.guard(() => this.host.closing?.());
  }

  disposed(): void | Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    this.callers.close();
    return this.setup.isMade ? this.host.dispose() : undefined;
  }

  patch(broadcast: () => boolean): boolean {
    // Patches go on during an `onCreate` that waits, which may yet choose options.
    return this.lanes.patch(() =>
      this.setup.isMade && this.host.patch && !this.closed ? this.host.patch(broadcast) : broadcast(),
    );
  }

  claims(data: Uint8Array): boolean {
    return data[0] === HELLO_OPCODE || envelopeBytes(data) > 0;
  }

  received(client: ClientLike, data: Uint8Array): void {
    this.callers.received(client, data);
    renewFragmentList(client);
  }

  joining(client: ClientLike): void {
    this.callers.joining(client);
  }

  log(error: unknown): void {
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
