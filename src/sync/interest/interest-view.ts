import { pointAtPlace } from "../../colyseus/collections.js";
import { DEFAULT_TAG } from "../../colyseus/schema.js";
import { forgetInView, type StateViewLike } from "../../colyseus/views.js";
import type { Life } from "../../history/history.js";
import type { SchemaPopulation } from "./schema-population.js";

/** An entity in range, as of the last round in which it was. */
interface Entry {
  round: number;
  readonly population: SchemaPopulation;
  readonly life: Life;
}

/**
 * A `StateView` that both the game and the area of interest add to. An entity stays while either wants it, so the
 * view's `add` and `remove` are wrapped to learn what the game wants.
 */
export class InterestView {
  /** Whether a client is sent this round's patch. If none is, nothing is added. */
  isWatched = false;
  /** Removals that no patch has carried yet. Schema would garble an addition that came before it did. */
  private readonly leaving = new Set<object>();
  private readonly inRange = new Map<object, Entry>();
  /** What the game has added, and with which tags. */
  private readonly pinned = new WeakMap<object, Set<number>>();
  private readonly deleted: object[] = [];
  private readonly add: StateViewLike["add"];
  private readonly remove: StateViewLike["remove"];

  constructor(private readonly view: StateViewLike) {
    const { inRange, pinned } = this;
    const add = view.add.bind(view) as (...values: unknown[]) => unknown;
    const remove = view.remove.bind(view) as (...values: unknown[]) => unknown;
    this.add = add;
    this.remove = remove;
    view.add = (entity: object, tag = DEFAULT_TAG, isExplicit = true) => {
      // Schema calls this itself for each child.
      if (!isExplicit || typeof entity !== "object" || !entity) return add(entity, tag, isExplicit);
      const result = tag === DEFAULT_TAG && inRange.has(entity) && view.has(entity) ? true : add(entity, tag);
      pinned.set(entity, (pinned.get(entity) ?? new Set<number>()).add(tag));
      return result;
    };
    view.remove = (entity: object, tag = DEFAULT_TAG, isClearing = false) => {
      if (tag === DEFAULT_TAG) pinned.delete(entity);
      else pinned.get(entity)?.delete(tag);
      return tag === DEFAULT_TAG && inRange.has(entity) ? view : remove(entity, tag, isClearing);
    };
  }

  want(population: SchemaPopulation, life: Life, round: number): void {
    const { entity, id } = life;
    const entry = this.inRange.get(entity);
    if (!entry && (!this.isWatched || this.leaving.has(entity))) return;
    if (entry?.life === life) entry.round = round;
    else this.inRange.set(entity, { round, population, life });
    if (!this.view.has(entity)) {
      // Before schema 5, removing a tag takes the whole entity out of the view.
      if (!entry) this.pinned.delete(entity);
      pointAtPlace(population.source as object, entity, id);
      this.add(entity);
    } else if (!entry && !this.pinned.has(entity)) {
      // The game added it before the view was wrapped.
      this.pinned.set(entity, new Set([DEFAULT_TAG]));
    }
  }

  /** Removes what this round did not want. */
  sweep(round: number, isInState: (entity: object) => boolean): void {
    const { view } = this;
    for (const [entity, entry] of this.inRange) {
      if (entry.round === round) continue;
      this.inRange.delete(entity);
      if (this.pinned.get(entity)?.size) continue;
      const { population, life } = entry;
      if (life.last === population.frame) {
        pointAtPlace(population.source as object, entity, life.id);
        this.remove(entity);
        this.leaving.add(entity);
      } else if (isInState(entity)) forgetInView(view, entity);
      else this.deleted.push(entity);
    }
  }

  /**
   * Call after the patch. An entity that left the state had to stay in the view for its deletion to be sent, and
   * must not still be there if a pool puts it back somewhere else.
   */
  patched(): void {
    if (this.isWatched && this.leaving.size > 0) this.leaving.clear();
    this.isWatched = false;
    while (this.deleted.length > 0) forgetInView(this.view, this.deleted.pop() as object);
  }
}
