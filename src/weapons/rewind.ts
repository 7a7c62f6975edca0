import type { NetcodeDefinition } from "../definition/definition.js";
import type { History, Life } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import type { FormerOwners, Scene } from "../hits/scene.js";
import type { SharedTimeline } from "../hits/trajectory.js";
import type { Adjustment } from "../wire/shot-report.js";
import type { Tested, Verdict, VerdictRecord } from "./verdict.js";

/** What has become of a life by now, including what happened since the last frame. */
export type Fate = "current" | "cut" | "gone";

/** Hears of a verdict, with the very picture that it was judged on. */
export type EvidenceListener = (record: VerdictRecord, picture: Picture, test: Tested | undefined) => void;

/** What all of a room's weapons share. */
export interface WeaponContext {
  readonly scene: Scene;
  readonly owners: FormerOwners;
  isClient(shooter: string): boolean;
  hasHadBody(shooter: string): boolean;
  givesBodies(): boolean;
  announce(verdict: Verdict, rewind: Rewind, picture: Picture, test?: Tested): void;
  /** A query's answer is no verdict to the game, so only those who listen for "query" hear of it. */
  onEvidence(kind: "verdict" | "query", listener: EvidenceListener): void;
  readonly wantsQueries: boolean;
  afterEachFrame(listener: () => void): void;
}

/** What queries on the past need from the room. */
export interface RewindSource {
  readonly game: NetcodeDefinition;
  readonly history: History;
  readonly hits: WeaponContext;
  readonly nowMs: number;
  readonly maxRewindMs: number;
  /** History at a time, without what is hidden from the viewer. */
  pictureAt(timeMs: number, viewer?: string): Picture;
  fate(life: Life): Fate;
  /** The session id or bot name that a life belongs to: its `owner`, or else its id. */
  ownerOf(life: Life): string | undefined;
  /** Counts something that a client sent and the server would not accept. */
  refuse(sessionId: string, reason: string): void;
}

/** A picture of the past, and how it came to be chosen. */
export interface Rewind {
  readonly source: RewindSource;
  readonly picture: Picture;
  /** The session id or bot name that is looking. */
  readonly shooter: string | undefined;
  /** Whether the shooter is a client that named this view itself. False for `seenAt`. */
  readonly fromClient: boolean;
  /** How far back the view lay, and how far back the picture lies. */
  readonly askedMs: number;
  readonly grantedMs: number;
  /** Undefined if the picture is exactly the one asked for. */
  readonly adjusted: Adjustment | undefined;
  /** The time of the newest frame that the shooter is known to have had. Absent if they act in the present. */
  readonly firedMs?: number;
  /** The shared entities that the shooter predicts. Absent if there are none. */
  readonly shared?: SharedTimeline & {
    /** Puts them into a later picture of the shooter's. */
    over(past: Picture): Picture;
  };
  /** For a spread. `net.send` gives the client the same one. The first call uses it up. */
  seed(): number;
  /** Absent for `seenAt`. `number` counts the client's actions from 1. */
  readonly action: { readonly name: string; readonly number: number } | undefined;
}
