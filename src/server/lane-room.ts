import { randomBytes } from "node:crypto";
import type { ClientLike } from "../colyseus/room.js";
import type { SecondLane } from "../wire/lane-control.js";
import type { LaneEnd } from "../wire/lane-end.js";
import type { DatagramServer } from "../wire/lane-socket.js";
import { Rhythm, STALLS_WITHIN_MS } from "../wire/lane-stalls.js";
import type { LaneOptions } from "./lane-options.js";
import type { LoadMeter } from "./load-meter.js";

/** Time for a handshake that loses several packets. */
const SECRET_LIFE_MS = 10_000;
/** A patch that is this late can look like a stall to every client. */
const HITCH_MS = 40;

/** What the second lanes of one room share: its options, its secrets and its own rhythm. */
export class RoomLanes {
  mode: SecondLane = "auto";
  datagrams: DatagramServer | undefined;
  tickMs = 0;
  readonly patches = new Rhythm();
  private readonly secrets = new Map<string, { untilMs: number; adopt(client: ClientLike): void }>();
  /** Ends whose copies wait for the patch to be over. */
  private readonly held = new Set<LaneEnd>();
  private isPatching = false;
  private hitchMs = -Infinity;
  private troubledMs = -Infinity;

  constructor(
    readonly load: LoadMeter,
    readonly nowMs: () => number,
    readonly malformed: (sessionId: string) => void,
  ) {}

  configure({ secondLane = "auto", datagrams }: LaneOptions, tickMs: number): void {
    this.tickMs = tickMs;
    this.mode = secondLane;
    this.datagrams = datagrams;
  }

  /** Whether the room has lately caused stalls itself. Lanes would not mend those, and would add to its load. */
  get isTroubled(): boolean {
    return this.nowMs() - this.troubledMs < STALLS_WITHIN_MS;
  }

  /** Runs a patch. All that a client is sent in it shares a packet, so that a patch and its stamp have one fate. */
  patch(run: () => boolean): boolean {
    const nowMs = this.nowMs();
    if (this.patches.lastMs > 0 && this.patches.lateMs(nowMs) > HITCH_MS) {
      if (nowMs - this.hitchMs < STALLS_WITHIN_MS) this.troubledMs = nowMs;
      this.hitchMs = nowMs;
    }
    this.patches.beat(nowMs);
    this.isPatching = true;
    try {
      return run();
    } finally {
      this.isPatching = false;
      if (this.held.size > 0) {
        for (const end of this.held) end.flush(nowMs);
        this.held.clear();
      }
    }
  }

  /** Sends an end's copies, now or when the patch is over. */
  flush(end: LaneEnd, nowMs: number): void {
    if (this.isPatching) this.held.add(end);
    else end.flush(nowMs);
  }

  /** Returns a secret that stands for a session id, once. Call `revoke` when it is no longer wanted. */
  invite(adopt: (client: ClientLike) => void): string {
    const secret = randomBytes(16).toString("hex");
    this.secrets.set(secret, { untilMs: this.nowMs() + SECRET_LIFE_MS, adopt });
    return secret;
  }

  revoke(secret: string): void {
    this.secrets.delete(secret);
  }

  expects(sessionId: string): boolean {
    const invitation = this.secrets.get(sessionId);
    return !!invitation && this.nowMs() < invitation.untilMs;
  }

  /** Takes a new connection if it came with a secret, which `expects` has passed. */
  adopts(client: ClientLike): boolean {
    const invitation = this.secrets.get(client.sessionId);
    this.revoke(client.sessionId);
    invitation?.adopt(client);
    return !!invitation;
  }
}
