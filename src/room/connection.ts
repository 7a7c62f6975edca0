import { randomInt } from "node:crypto";
import {
  type ClientLike,
  canPingSocket,
  cutOff,
  kick,
  type RoomLike,
  sendBytes,
  unreadBytes,
} from "../colyseus/room.js";
import type { PingLine } from "../rewind/pinger.js";
import { type LinkStatus, MESSAGE_TYPE, REPLY, SILENT_MS } from "../shared/handshake.js";
import { Backlog } from "./backlog.js";
import { SocketPings } from "./socket-pings.js";

/** Far above what a minute's stall releases at once. A client that sends more is disconnected. */
const MAX_MESSAGES_PER_SECOND = 5000;

/** Silence is counted in beats of a timer and not by the clock, so that a server's own stall is no client's fault. */
export const BEAT_MS = 250;
const QUIET_BEATS = 4;
const KEEP_ALIVE = Uint8Array.of(REPLY);

/** One client's socket: its limits, its pings, and whether it still brings anything. */
export class Connection implements PingLine {
  status: LinkStatus = "connected";
  private messages = 0;
  private unheardBeats = 0;
  private unsentBeats = 0;
  private pings: SocketPings | undefined;
  private readonly backlog = new Backlog();

  constructor(
    private readonly room: RoomLike,
    readonly client: ClientLike,
    private countedSinceMs: number,
  ) {}

  get socket(): SocketPings | undefined {
    return canPingSocket(this.room, this.client) ? (this.pings ??= new SocketPings(this.client)) : undefined;
  }

  newNonce(): number {
    return randomInt(2 ** 16);
  }

  /** Counts what has come. False once the client has passed its limit, and has been disconnected. */
  admit(cost: number, nowMs: number): boolean {
    this.unheardBeats = 0;
    if (this.messages > MAX_MESSAGES_PER_SECOND) return false;
    if (nowMs - this.countedSinceMs >= 1000) {
      this.messages = 0;
      this.countedSinceMs = nowMs;
    }
    this.messages += cost;
    if (this.messages <= MAX_MESSAGES_PER_SECOND) return true;
    kick(this.client, `More than ${MAX_MESSAGES_PER_SECOND} netcode messages in a second.`);
    return false;
  }

  readonly send = (bytes: Uint8Array): void => {
    this.unsentBeats = 0;
    if (this.backlog.isTooLong(unreadBytes(this.client))) cutOff(this.client);
    else sendBytes(this.client, MESSAGE_TYPE, bytes);
  };

  /** Call every `BEAT_MS`. Returns whether the status has changed. */
  beat(): boolean {
    const before = this.status;
    this.status = ++this.unheardBeats * BEAT_MS > SILENT_MS ? "silent" : "connected";
    if (++this.unsentBeats >= QUIET_BEATS || this.unheardBeats % QUIET_BEATS === 0) this.send(KEEP_ALIVE);
    return this.status !== before;
  }

  close(): void {
    this.pings?.close();
  }
}
