import type { Frame } from "../history/history.js";
import type { Latency } from "../rewind/latency.js";
import { type Ping, Pinger } from "../rewind/pinger.js";
import { type Claim, NO_CLAIM, type Rewinder } from "../rewind/rewinder.js";
import { TierTracker } from "../rewind/tiers.js";
import { ViewCheck } from "../rewind/view-check.js";
import type { PingLine } from "../server/ping-line.js";
import { FUTURE, MAX_LEAD_MS, SHOT_MARGIN_MS } from "../wire/packet.js";
import type { Stamp, Tier } from "../wire/stamp.js";
import type { View } from "../wire/view.js";
import type { Settings } from "./settings.js";
import type { RoomClock } from "./ticks/room-clock.js";

/** How far past the room's clock a client's may run. */
const CLOCK_TOLERANCE_MS = 100;
/** In a room whose time runs slower than this, a batch would take so long that others saw it. */
const LEAST_BATCHING_RATE = 2 / 3;
/** A limit on a client's batches stands for this long, so that it does not waver. */
const BATCH_LIMIT_MS = 10_000;

/** What judging views needs from the room. */
export interface JudgingRoom {
  readonly settings: Settings;
  readonly past: Rewinder;
  readonly timeline: RoomClock;
  clockMs(): number;
}

/** What a stamp says of its client's link. */
export type LinkReport = Pick<Stamp, "ping" | "nonce" | "wantsViews"> & {
  readonly maxDelayMs: number;
  /** Inputs for each packet. */
  readonly batch: number;
};

/** Measures one session's link, and decides how much of each view it explains. A reconnection resets none of that. */
export class ViewJudge {
  /** The time of the last frame that this connection is known to have had. */
  receiptMs: number | undefined;
  private readonly tiers: TierTracker;
  private readonly check: ViewCheck;
  private pinger: Pinger | undefined;
  private lastOverMs = 0;
  /** The last view, in frames. */
  private position = 0;
  private packetHasView = false;
  private batchLimit = { ms: 0, untilMs: 0 };

  constructor(
    private readonly room: JudgingRoom,
    private readonly latency: Latency,
    private readonly tierChanged: (previous: Tier) => void,
  ) {
    this.check = new ViewCheck(latency);
    this.tiers = new TierTracker(room.settings.tiers);
  }

  get tier(): Tier {
    return this.tiers.tier;
  }

  connect(line: PingLine): void {
    const { socketPings } = this.room.settings;
    const { newNonce, hasNoPage } = line;
    this.check.restart();
    this.receiptMs = undefined;
    this.pinger = new Pinger(socketPings ? line : { newNonce, hasNoPage, socket: undefined }, this.answered);
  }

  /** `send` writes a frame's stamp. A socket's ping must follow it. */
  stamp(frame: Frame, clockMs: number, batchMs: number, send: (news: LinkReport) => void): void {
    const { check, pinger, latency, tier } = this;
    const { game } = this.room.past;
    check.allow(Math.max(this.room.timeline.frameGapMs, game.interpolationDelayMs ?? 0));
    const ping = pinger?.next(frame, clockMs);
    send({
      ping: ping && { pingMs: latency.pingMs, tier },
      nonce: ping?.byPage ? ping.nonce : undefined,
      maxDelayMs: check.maxDelayMs,
      batch: game.codec ? Math.max(1, Math.floor(this.affordable(batchMs, clockMs) / game.tickMs)) : 1,
      wantsViews: !game.codec && check.wantsViews(clockMs),
    });
    if (!ping) return;
    check.asked();
    pinger?.sent(ping, check.inDoubt);
  }

  /** A client without the package says that it has drawn this far. */
  reached(frame: number): void {
    this.pinger?.drew(frame);
  }

  pong(nonce: number, heldMs: number): void {
    this.pinger?.pong(nonce, heldMs);
  }

  /**
   * Judges a view as it arrives. That of an input or a report is `fresh`, since only a render frame makes one.
   * An `earlier` one was on screen before the last, and says nothing new of the page.
   */
  claim(
    view: View | typeof FUTURE | undefined,
    kind: "fresh" | "action" | "earlier",
    clockMs: number,
  ): Claim | typeof FUTURE {
    if (!view) return NO_CLAIM;
    if (view === FUTURE) return FUTURE;
    const { timeline, past } = this.room;
    const { history, game } = past;
    const from = history.frame(view.frame);
    const to = history.frame(view.frame + 1) ?? from;
    // A frame that history has dropped is dated by the usual gap, for the verdict's sake.
    const oldest = history.frames[0];
    const shownMs =
      from && to
        ? from.timeMs + (to.timeMs - from.timeMs) * view.fraction
        : oldest.timeMs - (oldest.number - view.frame) * timeline.frameGapMs;

    // An extrapolation never runs past the present, nor back towards its frame.
    const timeMs = shownMs + view.overMs;
    const latestMs = timeline.latestMs(clockMs);
    if (view.overMs > 0 && from) {
      if (timeMs > latestMs + CLOCK_TOLERANCE_MS + timeline.frameGapMs) return FUTURE;
      if (kind !== "earlier" && timeMs < this.lastOverMs) return FUTURE;
      this.lastOverMs = Math.max(this.lastOverMs, timeMs);
    }

    // A frame that history has dropped gets the benefit of the doubt.
    if (kind !== "earlier") this.drew(view, kind === "fresh", from ? shownMs : oldest.timeMs, clockMs);
    const ageMs = timeline.runningMs(clockMs) - shownMs;
    const maxAgeMs = this.check.maxAgeMs(ageMs, clockMs);
    return {
      view,
      timeMs,
      oldestMs: shownMs + Math.min(view.overMs, game.leastExtrapolateMs),
      ageMs: Math.min(ageMs, maxAgeMs),
      maxAgeMs,
      latestMs: latestMs + MAX_LEAD_MS + this.latency.spreadMs,
    };
  }

  endPacket(): void {
    if (this.packetHasView) this.check.endPacket();
    this.packetHasView = false;
  }

  /** Whether a shot is tested against its view at all. */
  compensates({ oldestMs }: Claim): boolean {
    const { settings, past } = this.room;
    if (this.tier !== "off" && this.tier !== "restricted") return true;
    return !settings.hasStrictTiers && oldestMs >= past.nowMs - settings.maxRewindMs;
  }

  /** An action waits behind the inputs before it, and that must not take an honest shot past the cap. */
  private affordable(batchMs: number, clockMs: number): number {
    const { latency, check } = this;
    if (!latency.isKnown || batchMs === 0) return 0;
    const { settings, timeline } = this.room;
    const spareMs = settings.maxRewindMs - latency.pingMs - check.maxDelayMs - SHOT_MARGIN_MS;
    const ms = timeline.rate < LEAST_BATCHING_RATE ? 0 : spareMs;
    if (ms < this.batchLimit.ms || clockMs >= this.batchLimit.untilMs)
      this.batchLimit = { ms, untilMs: clockMs + BATCH_LIMIT_MS };
    return Math.min(batchMs, this.batchLimit.ms);
  }

  private drew(view: View, isFresh: boolean, shownMs: number, clockMs: number): void {
    this.pinger?.drew(view.frame);
    // An action may come long after the render frame that it was aimed in, so only a change of view shows a new one.
    const position = view.frame + view.fraction;
    if (position !== this.position || (isFresh && !this.packetHasView)) this.check.drawn(shownMs, clockMs);
    this.position = position;
    this.packetHasView = true;
  }

  private readonly answered = ({ frameMs, askedMs }: Ping, heldMs: number): void => {
    const { latency, tiers, tier } = this;
    const clockMs = Math.max(askedMs, this.room.clockMs() - heldMs);
    latency.add(clockMs - askedMs);
    this.check.received(frameMs, clockMs);
    this.receiptMs = frameMs;
    if (latency.isKnown) tiers.update(latency, clockMs);
    if (tier !== tiers.tier) this.tierChanged(tier);
  };
}
