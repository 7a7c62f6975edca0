import type { Shape } from "../../geometry/shapes.js";
import type { Tested, VerdictRecord } from "../../weapons/verdict.js";
import type { View } from "../../wire/view.js";

/** Something that the game marked, such as a kill. */
export interface ReplayMarker {
  readonly timeMs: number;
  readonly name: string;
  readonly data?: unknown;
}

/** Something that the recording left out to stay within its limits, from `timeMs` on and for at most a few seconds. */
export interface ReplayLoss {
  readonly timeMs: number;
  /** `players`, `markers` and `everything` are left out from then on, to the end of the match. */
  readonly what: "actions" | "shots" | "events" | "players" | "markers" | "everything";
  /** For actions, shots and events: whose they were, and how many. */
  readonly shooter?: string;
  readonly count?: number;
}

/** Something that the room sent with `emit`. */
export interface ReplayEvent {
  readonly timeMs: number;
  readonly name: string;
  readonly data?: unknown;
  /** Whose action or shot the room was dealing with. */
  readonly by?: string;
  /** The clients that were sent it, unless all were. */
  readonly heardBy?: readonly string[];
  /** It was for those clients alone, as with `to`, and is no part of the server's own view. */
  readonly addressed?: boolean;
}

/** What a client sent for one tick, at the time that the room applied it. */
export interface ReplayInput {
  readonly timeMs: number;
  readonly player: string;
  readonly input: Readonly<Record<string, unknown>>;
}

/** How often the room refused something of a client's for one reason, from `timeMs` on and for at most a few seconds. */
export interface ReplayRefusal {
  readonly timeMs: number;
  readonly player: string;
  readonly reason: string;
  readonly count: number;
}

/** A type's index, an id, and the blended fields. */
export type OwnPose = readonly [type: number, id: string, numbers: readonly number[]];

/** What a shooter was looking at. */
export interface Viewpoint {
  /** When the server dealt with it. */
  readonly timeMs: number;
  /** A session id or a bot's name. Absent for a `seenAt` with no viewer. */
  readonly shooter?: string;
  /** The picture that the server tested, by the replay's frame numbers. */
  readonly view: View;
  /** Where the entities that the shooter predicts stood. */
  readonly own: readonly OwnPose[];
}

/** An action that reached its handler. */
export interface ReplayAction extends Viewpoint {
  readonly shooter: string;
  readonly name: string;
  /** Counts that client's actions from 1. */
  readonly number: number;
  readonly payload?: unknown;
}

type Untimed<Record> = Record extends unknown ? Omit<Record, "timeMs" | "shooter"> : never;

export type JudgedHitbox = Shape & { readonly name: string; readonly material?: string };

/**
 * A verdict, with the view that it was judged on. A file also has one for each entity that a shooter's `query` found,
 * such as a blast's victims. As in JSON, an unlimited `ray.range` is null.
 */
export type ReplayShot = Untimed<VerdictRecord> &
  Tested &
  Viewpoint & {
    /** Those of the entity that the verdict names, in world space, as they were tested. Only a file has them. */
    readonly hitboxes?: readonly JudgedHitbox[];
  };

/** Gives the entries from one time to another, both included, in order. */
export type Between<Entry> = (fromMs?: number, toMs?: number) => Iterable<Entry>;

/** The index of the first item that `isReached`, in a list where all that follow are too. */
export function firstWhere<Item>(items: readonly Item[], isReached: (item: Item) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (isReached(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The same for a list in memory. */
export function between<Entry extends { readonly timeMs: number }>(entries: readonly Entry[]): Between<Entry> {
  return (fromMs = -Infinity, toMs = Infinity) =>
    entries.slice(
      firstWhere(entries, ({ timeMs }) => timeMs >= fromMs),
      firstWhere(entries, ({ timeMs }) => timeMs > toMs),
    );
}
