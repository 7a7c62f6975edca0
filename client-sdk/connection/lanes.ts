import { HELLO_OPCODE } from "../../src/wire/handshake.js";
import type { Lane, LaneReply, LaneRequest, LaneStats, SecondLane } from "../../src/wire/lane-control.js";
import type { LaneEnd } from "../../src/wire/lane-end.js";
import { CONGESTED, SILENT } from "../../src/wire/lane-packet.js";
import type { DialedSocket, IceServer, LaneEvents, LaneSocket } from "../../src/wire/lane-socket.js";
import { Rhythm, STALLS_WITHIN_MS, StallWatch } from "../../src/wire/lane-stalls.js";
import { type ClientRoom, sendRaw } from "./colyseus.js";
import { lastIds } from "./ids.js";
import { canDial, clockMs, datagramDialer, dialWebSocket, tapSocket } from "./lane-sockets.js";

/** A lane gets this long to open, and then to save each next stall. */
const IDLE_MS = 15_000;
/** The least waits before another try. Each doubles while tries keep failing. */
const AFTER_FAILURE_MS = 1000;
const AFTER_IDLE_MS = 10_000;
const AFTER_CONGESTION_MS = 120_000;
const MAX_WAIT_MS = 480_000;
/** The WebSocket goes first. It shows whether the line has room, and serves for good where UDP is blocked. */
const DATAGRAMS_AFTER_MS = 2000;
/** Datagrams that have failed are not tried again for this long. */
const WITHOUT_DATAGRAMS_MS = 120_000;

/** Decides when a client has a second lane, and opens and closes it. */
export class ClientLanes implements LaneStats {
  savedStalls = 0;
  /** The game's choice on this client. */
  wanted: SecondLane = "auto";
  /** The room's choice. False unless the client is welcomed. */
  private offered: SecondLane = false;
  private readonly updates = new Rhythm();
  private readonly stalls = new StallWatch(this.updates);
  private stalledMs = -Infinity;
  /** The attempt that is under way, or 0. */
  private id = 0;
  private end: LaneEnd | undefined;
  private websocket: LaneSocket | undefined;
  private datagrams: DialedSocket | undefined;
  /** When an attempt last began or ended, and when it last saved a stall, which made `saved`. */
  private changedMs = 0;
  private usefulMs = 0;
  private saved = 0;
  /** What had been saved on the way here before this attempt. */
  private savedHere = 0;
  private waitMs = 0;
  /** Present while datagrams are still to be dialed, which is not before `datagramsMs`. */
  private iceServers: readonly IceServer[] | undefined;
  private datagramsMs = 0;

  constructor(
    private readonly room: ClientRoom,
    private readonly request: (request: LaneRequest) => void,
  ) {}

  get lane(): Lane {
    return this.end?.lane ?? "none";
  }

  /** Whether the lane that is open has saved stalls on the way here. One may be luck. */
  get isSaving(): boolean {
    return !!this.end && this.end.receiver.saved > this.savedHere + 1;
  }

  /** Call with the room's choice at each welcome, and with false when that has lapsed. */
  offer(mode: SecondLane): void {
    this.offered = canDial(this.room) && mode;
    // Datagrams that ended just before their connection did were not at fault.
    this.datagramsMs = 0;
    this.decide(clockMs());
  }

  /** Call at each update. */
  update(): void {
    const nowMs = clockMs();
    this.updates.beat(nowMs);
    this.decide(nowMs);
  }

  /** Call with each message. */
  heard(): void {
    const nowMs = clockMs();
    if (this.stalls.arrived(nowMs)) this.stalledMs = nowMs;
    this.decide(nowMs);
  }

  receive({ id, secret, iceServers, answer }: LaneReply): void {
    const { room } = this;
    if (!id) this.stalledMs = clockMs();
    else if (id !== this.id) return;
    else if (answer) this.datagrams?.answer(answer);
    else if (secret) {
      if ((this.end as LaneEnd).sender.count < 0) sendRaw(room, HELLO_OPCODE, []);
      this.websocket = dialWebSocket(room, secret, this.eventsOf("websocket"));
      this.iceServers = iceServers;
    } else {
      this.stalledMs = -Infinity;
      this.close(AFTER_FAILURE_MS);
    }
  }

  private decide(nowMs: number): void {
    const { id, end, wanted, offered, iceServers } = this;
    const forced = wanted === true || offered === true;
    if (!wanted || !offered) {
      if (end) this.close(0);
      this.waitMs = 0;
    } else if (end) {
      if (end.savedStalls > this.saved) {
        this.savedStalls += end.savedStalls - this.saved;
        this.saved = end.savedStalls;
        this.usefulMs = nowMs;
      }
      if (iceServers && nowMs > this.datagramsMs && (forced || nowMs - this.changedMs > DATAGRAMS_AFTER_MS)) {
        const sendOffer = (offer: string) => id === this.id && this.request({ id, offer });
        this.iceServers = undefined;
        this.datagrams = datagramDialer(this.room)(sendOffer, this.eventsOf("datagrams"), iceServers);
      }
      this.closeIfUseless(end, forced, nowMs);
    } else if (forced || nowMs - this.stalledMs < STALLS_WITHIN_MS) {
      if (nowMs - this.changedMs < Math.min(this.waitMs, forced ? AFTER_IDLE_MS : Infinity)) return;
      if (!forced && this.stalls.isFull(nowMs)) {
        this.stalledMs = -Infinity;
        return;
      }
      this.end = tapSocket(this.room);
      this.end.isForced = forced;
      this.saved = this.end.savedStalls;
      this.savedHere = this.end.receiver.saved;
      this.changedMs = this.usefulMs = nowMs;
      this.request({ id: (this.id = ++lastIds.lane), forced });
    }
  }

  private closeIfUseless({ lane, gauge }: LaneEnd, forced: boolean, nowMs: number): void {
    const isIdle = nowMs - this.usefulMs > IDLE_MS;
    const isDead = lane === "none" ? isIdle : gauge.is(SILENT);
    const isCongested = gauge.is(CONGESTED);
    // Datagrams take more of a line, so the WebSocket may fit where they do not.
    if (isDead || (isCongested && lane === "datagrams")) this.fail();
    else if (!forced && (isCongested || isIdle)) this.close(isCongested ? AFTER_CONGESTION_MS : AFTER_IDLE_MS);
  }

  private eventsOf(lane: "websocket" | "datagrams"): LaneEvents {
    const end = this.end as LaneEnd;
    return {
      open: () => {
        if (lane === "datagrams") this.websocket?.close();
        end.use(lane, lane === "datagrams" ? this.datagrams : this.websocket);
      },
      message: (bytes) => end.second(bytes, clockMs()),
      close: () => end.lane === lane && this.fail(),
    };
  }

  /** The lane has failed, and one is still wanted. */
  private fail(): void {
    this.stalledMs = clockMs();
    if (this.lane === "datagrams") this.datagramsMs = this.stalledMs + WITHOUT_DATAGRAMS_MS;
    this.close(AFTER_FAILURE_MS);
  }

  private close(leastWaitMs: number): void {
    const nowMs = clockMs();
    const hasServed = nowMs - this.changedMs > 2 * IDLE_MS;
    this.waitMs = Math.max(leastWaitMs, hasServed ? 0 : Math.min(2 * this.waitMs, MAX_WAIT_MS));
    this.changedMs = nowMs;
    this.websocket?.close();
    this.datagrams?.close();
    this.end?.use("none");
    this.stalls.forgetGaps();
    this.end = this.websocket = this.datagrams = this.iceServers = undefined;
    this.request({ id: (this.id = 0) });
  }
}
