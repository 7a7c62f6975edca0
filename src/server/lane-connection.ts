import { adoptSocket, canTapSocket, datagramsFor, sendRaw, tapSocket } from "../colyseus/lanes.js";
import type { ClientLike } from "../colyseus/room.js";
import { HELLO_OPCODE } from "../wire/handshake.js";
import type { Lane, LaneReply, LaneRequest, LaneStats, SecondLane } from "../wire/lane-control.js";
import { LaneEnd } from "../wire/lane-end.js";
import { DOWN_LIMIT_BYTES, UP_LIMIT_BYTES } from "../wire/lane-packet.js";
import type { LaneSocket } from "../wire/lane-socket.js";
import { STALLS_WITHIN_MS, StallWatch } from "../wire/lane-stalls.js";
import type { RoomLanes } from "./lane-room.js";

/** An offer costs the server a key exchange, so a connection gets one in this time. */
const OFFER_EVERY_MS = 1000;
/** A client that takes no lane has its reasons, so the wait between two tellings doubles, up to this. */
const MAX_UNTOLD_MS = 80_000;

/** What lanes need of their connection. */
export interface FirstLane {
  readonly client: ClientLike;
  tell(reply: LaneReply): void;
  /** Counts a packet against the connection's limit. False if it is over. */
  admitPacket(length: number, nowMs: number): boolean;
}

/** The server's side of one connection's second lane. The client decides when to have one. */
export class ConnectionLanes implements LaneStats {
  /** Undefined until the client has first been given a lane. */
  private end: LaneEnd | undefined;
  private readonly stalls: StallWatch;
  /** The attempt that is under way, or 0. */
  private id = 0;
  private secret = "";
  private websocket: LaneSocket | undefined;
  private datagrams: LaneSocket | undefined;
  private areDatagramsOpen = false;
  private offeredMs = -Infinity;
  /** When the client may next be told of its stalls, and the wait after that. */
  private tellMs = 0;
  private untoldMs = STALLS_WITHIN_MS;

  constructor(
    private readonly room: RoomLanes,
    private readonly first: FirstLane,
  ) {
    this.stalls = new StallWatch(room.patches);
  }

  get mode(): SecondLane {
    return canTapSocket(this.first.client) && this.room.mode;
  }

  get lane(): Lane {
    return this.end?.lane ?? "none";
  }

  get savedStalls(): number {
    return this.end?.savedStalls ?? 0;
  }

  /** Call with each message of a welcomed client. Only the server can see that those stall. */
  heard(nowMs: number): void {
    // A busy process reads late, and its clients send seldom. Lanes opened for those gaps would make it busier still.
    const isStalling = this.stalls.arrived(nowMs, this.room.load.batchMs(nowMs));
    if (!isStalling || this.id || !this.mode || this.isFull() || nowMs < this.tellMs) return;
    this.tellMs = nowMs + this.untoldMs;
    this.untoldMs = Math.min(2 * this.untoldMs, MAX_UNTOLD_MS);
    this.first.tell({ id: 0 });
  }

  /** Throws if the request is malformed. */
  request({ id, forced, offer }: LaneRequest): void {
    if (!Number.isSafeInteger(id)) throw new TypeError("A request for a lane needs an id.");
    if (offer === undefined) {
      this.close();
      if (id) this.open(id, !!forced);
    } else if (id && id === this.id) this.answer(id, offer);
  }

  close(): void {
    this.room.revoke(this.secret);
    this.websocket?.close();
    this.datagrams?.close();
    this.websocket = this.datagrams = undefined;
    this.areDatagramsOpen = false;
    if (this.id) this.stalls.forgetGaps();
    this.id = 0;
    this.choose();
  }

  /** A page that draws slowly sends less often than each tick, and its speeding up is no queue. */
  private isFull(): boolean {
    return this.stalls.isFull(this.room.nowMs(), this.room.tickMs);
  }

  private open(id: number, isForced: boolean): void {
    const { room, first } = this;
    if (!this.mode || (!isForced && (room.isTroubled || this.isFull()))) {
      first.tell({ id });
      return;
    }
    this.end ??= this.tap();
    this.end.isForced = isForced;
    this.id = id;
    this.untoldMs = STALLS_WITHIN_MS;
    this.secret = room.invite((client) => {
      const close = () => {
        this.websocket = undefined;
        this.choose();
      };
      this.websocket = adoptSocket(client, { message: this.receive, close });
      this.choose();
    });
    first.tell({ id, secret: this.secret, iceServers: datagramsFor(first.client, room.datagrams)?.iceServers });
  }

  private answer(id: number, offer: string): void {
    const { room, first } = this;
    if (this.datagrams || room.nowMs() - this.offeredMs < OFFER_EVERY_MS) return;
    this.offeredMs = room.nowMs();
    const setOpen = (isOpen: boolean) => () => {
      this.areDatagramsOpen = isOpen;
      this.choose();
    };
    const events = { open: setOpen(true), message: this.receive, close: setOpen(false) };
    const reply = (answer: string) => id === this.id && first.tell({ id, answer });
    try {
      this.datagrams = datagramsFor(first.client, room.datagrams)?.accept(offer, reply, events);
    } catch {
      // The offer is bad, or the port is full. Either way the WebSocket serves.
    }
  }

  /** The client closes its WebSocket once datagrams are open at its end too. */
  private choose(): void {
    const { end, websocket } = this;
    const datagrams = this.areDatagramsOpen ? this.datagrams : undefined;
    const lane = websocket ? "websocket" : datagrams ? "datagrams" : "none";
    if (lane !== end?.lane) end?.use(lane, websocket ?? datagrams);
  }

  private tap(): LaneEnd {
    const { room } = this;
    const { client } = this.first;
    const deliver = tapSocket(client, {
      sent(bytes) {
        const nowMs = room.nowMs();
        end.sent(bytes, nowMs);
        room.flush(end, nowMs);
      },
      received: (bytes, pass) => end.first(bytes, room.nowMs(), pass),
    });
    const end = new LaneEnd(DOWN_LIMIT_BYTES, UP_LIMIT_BYTES, deliver);
    sendRaw(client, Uint8Array.of(HELLO_OPCODE));
    return end;
  }

  private readonly receive = (bytes: Uint8Array): void => {
    const { room, first, end } = this;
    const nowMs = room.nowMs();
    if (first.admitPacket(bytes.length, nowMs) && !end?.second(bytes, nowMs)) room.malformed(first.client.sessionId);
  };
}
