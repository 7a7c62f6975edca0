import type { NetcodeDefinition } from "../definition/definition.js";
import type { History, Life } from "../history/history.js";
import { holdsView, Picture, type Visible, viewAt } from "../history/picture.js";
import { WalledPicture } from "../history/walled-picture.js";
import { type HitsRoom, RoomHits } from "../weapons/hits.js";
import type { Fate, Rewind, RewindSource } from "../weapons/rewind.js";
import type { Adjustment } from "../wire/shot-report.js";
import type { View } from "../wire/view.js";
import type { Recorder } from "./recorder.js";

/** A view as a client sent it, with what the check on its arrival found. */
export interface Claim {
  readonly view: View | undefined;
  /** The moment that the view shows, and that of the types which were not extrapolated so far. */
  readonly timeMs: number;
  readonly oldestMs: number;
  /** How old it was on arrival, as far as that is believed. */
  readonly ageMs: number;
  /** The greatest age that the client's link explains, and the latest moment that its present can have reached. */
  readonly maxAgeMs: number;
  readonly latestMs: number;
}

export const NO_CLAIM: Claim = { view: undefined, timeMs: 0, oldestMs: 0, ageMs: 0, maxAgeMs: 0, latestMs: 0 };

/** What the past needs to know of the room. */
export interface RewindRoom extends HitsRoom {
  nowMs(): number;
  /** Undefined if nothing is hidden from the viewer. */
  visibleTo(viewer: string): ((frame: number) => Visible) | undefined;
  /** What the viewer lacked in a frame only because of walls, if anything. */
  hiddenFrom?(viewer: string, frame: number): Visible | undefined;
  ownerOf(life: Life): string | undefined;
  refuse(sessionId: string, reason: string): void;
}

/** Turns times and clients' claims into pictures. */
export class Rewinder implements RewindSource {
  readonly history: History;
  readonly hits: RoomHits;

  constructor(
    readonly game: NetcodeDefinition,
    readonly maxRewindMs: number,
    private readonly recorder: Recorder,
    private readonly present: RewindRoom,
  ) {
    this.history = recorder.history;
    this.hits = new RoomHits(this, present);
  }

  get nowMs(): number {
    return this.present.nowMs();
  }

  pictureAt(timeMs: number, viewer?: string): Picture {
    return this.picture(viewAt(this.history, timeMs), viewer);
  }

  fate(life: Life): Fate {
    return this.recorder.fate(life, this.nowMs);
  }

  ownerOf(life: Life): string | undefined {
    return this.present.ownerOf(life);
  }

  refuse(sessionId: string, reason: string): void {
    this.present.refuse(sessionId, reason);
  }

  /** Any recorded time from `earliestMs` on. Only a time that a client named has such a limit. */
  rewindTo(timeMs: number, earliestMs: number, shooter: string | undefined, seed: number): Rewind {
    const { nowMs } = this;
    const picture = this.pictureAt(Math.max(timeMs, earliestMs), shooter);
    const isCapped = timeMs < Math.max(earliestMs, this.history.frames[0]?.timeMs ?? timeMs);
    return {
      source: this,
      picture,
      shooter,
      fromClient: earliestMs > -Infinity,
      askedMs: nowMs - timeMs,
      grantedMs: nowMs - picture.timeMs,
      adjusted: isCapped ? "cap" : undefined,
      seed: () => seed,
      action: undefined,
    };
  }

  /** The picture that a claim earns. Without `compensate`, that is the newest frame. */
  grant(claim: Claim, shooter: string, compensate: boolean): Omit<Rewind, "seed" | "action"> {
    const { nowMs } = this;
    const { view, timeMs, oldestMs, maxAgeMs, latestMs } = claim;
    const earliestMs = nowMs - maxAgeMs;
    const capMs = nowMs - this.maxRewindMs;
    let adjusted: Adjustment | undefined;
    let picture: Picture;
    if (!view || !compensate) {
      adjusted = view ? "tier" : "no-view";
      picture = this.pictureAt(nowMs, shooter);
    } else if (!holdsView(this.history, view) || oldestMs < Math.max(earliestMs, capMs)) {
      adjusted = earliestMs > Math.max(oldestMs, capMs) ? "latency" : "cap";
      picture = this.pictureAt(Math.max(timeMs, earliestMs, capMs), shooter);
    } else {
      const frameMs = this.history.frame(view.frame)?.timeMs ?? timeMs;
      const aheadMs = Math.min(view.aheadMs, latestMs - frameMs);
      if (aheadMs < view.aheadMs) adjusted = "latency";
      picture = this.picture(adjusted ? { ...view, aheadMs } : view, shooter);
    }
    return {
      source: this,
      picture,
      shooter,
      fromClient: true,
      askedMs: view ? nowMs - (adjusted ? oldestMs : timeMs) : 0,
      grantedMs: nowMs - picture.timeMs,
      adjusted,
    };
  }

  private picture(view: View, viewer: string | undefined): Picture {
    const { history, present } = this;
    if (viewer === undefined) return new Picture(history, view);
    const visibleAt = present.visibleTo(viewer);
    const hidden = present.hiddenFrom?.(viewer, view.frame);
    return hidden ? new WalledPicture(history, view, visibleAt, hidden) : new Picture(history, view, visibleAt);
  }
}
