import type { TrackedType } from "../definition/tracked-type.js";
import type { Frame, History, Life } from "./history.js";
import type { Picture } from "./picture.js";
import type { Place } from "./place.js";

/** What a parent's id means in one picture. */
export interface Parent {
  /** Undefined if the picture lacks it, or any that it rides on. */
  readonly life: Life | undefined;
  /** Whether its chain of parents has room for one more. */
  readonly canCarry: boolean;
}

/** The pictures about a change of parent: two frames before it, one before, that one moved on by a frame, and the next. */
export type Boarding = Readonly<Record<"earlier" | "old" | "after" | "fresh", Picture>>;

/** What has been worked out about one picture's riders, so that all who share a parent share the work. */
export class RideNotes {
  readonly places = new Map<Life, Place>();
  readonly boardings = new Map<number, Boarding>();
  /** By the index of the riders' type. */
  readonly types: ({ readonly parents: Map<unknown, Parent>; readonly changes: ReadonlySet<number>[] } | undefined)[] =
    [];
}

export const notesOn = (picture: Picture): RideNotes => (picture.rideNotes ??= new RideNotes()) as RideNotes;

/** The id of a life's parent in a frame, or "" for none. */
export function parentIn({ table: { layout }, slot }: Life, frame: Frame): string {
  const id = layout.parent >= 0 && frame.held[layout.index][slot * layout.held.length + layout.parent];
  return typeof id === "string" ? id : `${id || ""}`;
}

/** Finds the slots of one type whose parent field has changed. It compares each frame with the one before only once. */
export class ParentChanges {
  private readonly known = new WeakMap<Frame, { readonly number: number; readonly slots: ReadonlySet<number> }>();

  constructor(private readonly layout: TrackedType) {}

  /** For each frame in a range that has any. They may include slots that are empty, or have a new life. */
  between(history: History, first: number, last: number): ReadonlySet<number>[] {
    const changes: ReadonlySet<number>[] = [];
    for (let number = first; number <= last; number++) {
      const before = history.frame(number - 1);
      const frame = history.frame(number);
      const slots = before && frame && this.into(frame, before);
      if (slots?.size) changes.push(slots);
    }
    return changes;
  }

  private into(frame: Frame, before: Frame): ReadonlySet<number> {
    const known = this.known.get(frame);
    if (known?.number === frame.number) return known.slots;
    const { index, held, parent } = this.layout;
    const [from, to] = [before.held[index], frame.held[index]];
    const slots = new Set<number>();
    for (let slot = 0, at = parent; at < Math.max(from.length, to.length); slot++, at += held.length) {
      if (from[at] !== to[at]) slots.add(slot);
    }
    this.known.set(frame, { number: frame.number, slots });
    return slots;
  }
}
