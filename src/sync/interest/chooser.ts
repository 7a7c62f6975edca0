import type { Vec3 } from "../../geometry/vector.js";
import type { Life } from "../../history/history.js";
import type { Population } from "./population.js";

/** The lives of one type that a client should have in the newest frame, each once, in any order. */
export interface Selection {
  count: number;
  slots: Int32Array;
  /**
   * The distance to the client's nearest centre, or 1 if it has none, over its importance for the type.
   * It is always finite, and 0 only for the client's own.
   */
  remoteness: Float64Array;
}

/** What one client wants of one type, and what it was given last. */
export class Choice {
  frame = -1;
  count = 0;
  slots = new Int32Array(0);
  /** What line of sight remembers of each. Those that walls hide are listed too. */
  memos = new Int32Array(0);

  constructor(
    public radius: number,
    public importance: number,
  ) {}
}

const ORIGIN: readonly Vec3[] = [[0, 0, 0]];
/** Once the centres' areas have held every entity this many times, it is cheaper to ask each entity for its nearest. */
const MAX_OVERLAP = 8;
/** The bounds of remoteness. What is nowhere has the second. */
const NEAREST = 1e-12;
const FURTHEST = Number.MAX_SAFE_INTEGER;

/** For one that is not the client's own. NaN comes of an endless distance at an endless importance. */
export const remotenessOf = (scaled: number): number => (scaled > NEAREST ? Math.min(scaled, FURTHEST) : NEAREST);

/** Chooses the entities of one type for one client after another. Its cost follows what is in range. */
export class Chooser implements Selection {
  count = 0;
  slots = new Int32Array(0);
  /** The squares of distances, until the choice is done. */
  remoteness = new Float64Array(0);
  /** By slot, `base` plus its place in `slots`, and in the client's last choice. What earlier choices left is under `base`. */
  private places = new Float64Array(0);
  private placesBefore = new Float64Array(0);
  private base = 1;
  private nextBase = 1;
  /** How many of the first places are the client's own. */
  owned = 0;

  constructor(
    readonly population: Population,
    private readonly hysteresis: number,
  ) {}

  /** Lists what a client owns, and what is in range of its centres. */
  gather(choice: Choice, owned: readonly Life[], centres: readonly Vec3[]): void {
    const { population } = this;
    const slotCount = population.table.lives.length;
    if (this.slots.length < slotCount) this.grow(slotCount + (slotCount >> 1));
    // After a gap, its slots may have gone to other lives.
    if (choice.frame < population.frame - 1) choice.count = 0;
    const { placesBefore } = this;
    const base = (this.base = this.nextBase);
    for (let i = 0, { slots, count } = choice; i < count; i++) placesBefore[slots[i]] = base + i;
    this.count = 0;
    for (const { slot } of owned) {
      this.places[slot] = base + this.count;
      this.slots[this.count] = slot;
      this.remoteness[this.count++] = 0;
    }
    this.owned = this.count;
    const reach = choice.radius * (1 + this.hysteresis);
    const isEverywhere = centres.length === 0 && reach === Infinity;
    this.search(isEverywhere ? ORIGIN : centres, reach, choice);
    this.nextBase = base + Math.max(choice.count, this.count);
    if (isEverywhere) this.remoteness.fill(1, this.owned, this.count);
  }

  /** The place that a slot had in the client's last choice, or a number below 0. Call between `gather` and `finish`. */
  placeBefore(slot: number): number {
    return this.placesBefore[slot] - this.base;
  }

  /** Drops each listed entity that fails a test, unless it is the client's own. */
  keep(test: (life: Life) => boolean): void {
    const { slots, remoteness, count } = this;
    const { lives } = this.population.table;
    let kept = this.owned;
    for (let i = kept; i < count; i++) {
      if (!test(lives[slots[i]] as Life)) continue;
      slots[kept] = slots[i];
      remoteness[kept++] = remoteness[i];
    }
    this.count = kept;
  }

  /** Makes the list the client's choice for this frame, and gives it without those whose `memos` are below 0. */
  finish(choice: Choice, memos?: Int32Array): Selection {
    const { slots, remoteness, count } = this;
    if (choice.slots.length < count) choice.slots = new Int32Array(count + (count >> 1));
    const remembered = choice.slots;
    for (let i = 0; i < this.owned; i++) remembered[i] = slots[i];
    choice.count = count;
    choice.frame = this.population.frame;
    const scale = 1 / choice.importance;
    let kept = this.owned;
    for (let i = kept; i < count; i++) {
      const slot = (remembered[i] = slots[i]);
      if (memos !== undefined && memos[i] < 0) continue;
      slots[kept] = slot;
      remoteness[kept++] = remotenessOf(Math.sqrt(remoteness[i]) * scale);
    }
    this.count = kept;
    return this;
  }

  private search(centres: readonly Vec3[], reach: number, choice: Choice): void {
    for (let k = 0, total = 0; k < centres.length; k++) {
      const grid = this.population.gridFor(reach);
      const takesRest = total > MAX_OVERLAP * grid.count && centres.length > 2 * k;
      const found = takesRest ? grid.withinAny(centres.slice(k), reach) : grid.within(centres[k], reach);
      this.merge(found, grid.slots, grid.squares, choice);
      if (takesRest) return;
      total += found;
    }
  }

  /** Adds what one search found. Beyond the radius, that is only what the client has already. */
  private merge(found: number, foundSlots: Int32Array, squares: Float64Array, choice: Choice): void {
    const { slots, remoteness, places, placesBefore, base } = this;
    const limit = choice.radius * choice.radius;
    let { count } = this;
    for (let i = 0; i < found; i++) {
      const slot = foundSlots[i];
      const square = squares[i];
      const place = places[slot] - base;
      if (place >= 0) {
        if (square < remoteness[place]) remoteness[place] = square;
        continue;
      }
      // Written in any case, which leaves no branch to mispredict.
      const isKept = +(square <= limit) | +(placesBefore[slot] >= base);
      places[slot] = isKept * (base + count);
      slots[count] = slot;
      remoteness[count] = square;
      count += isKept;
    }
    this.count = count;
  }

  private grow(capacity: number): void {
    this.slots = new Int32Array(capacity);
    this.remoteness = new Float64Array(capacity);
    this.places = new Float64Array(capacity);
    this.placesBefore = new Float64Array(capacity);
  }
}
