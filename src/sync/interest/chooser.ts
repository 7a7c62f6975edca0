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

  constructor(
    public radius: number,
    public importance: number,
  ) {}
}

const ORIGIN: readonly Vec3[] = [[0, 0, 0]];
/** The bounds of remoteness. What is nowhere has the second. */
const NEAREST = 1e-12;
const FURTHEST = Number.MAX_SAFE_INTEGER;

/** Chooses the entities of one type for one client after another. Its cost follows what is in range. */
export class Chooser implements Selection {
  count = 0;
  slots = new Int32Array(0);
  /** The squares of distances, until the choice is done. */
  remoteness = new Float64Array(0);
  /** By slot, its place in `slots`, and in the client's last choice. Stale numbers stay, and fail a look at that place. */
  private places = new Int32Array(0);
  private placesBefore = new Int32Array(0);
  /** How many of the first places are the client's own. */
  private owned = 0;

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
    for (let i = 0, { slots, count } = choice; i < count; i++) placesBefore[slots[i]] = i;
    this.count = 0;
    for (const { slot } of owned) {
      this.places[slot] = this.count;
      this.slots[this.count] = slot;
      this.remoteness[this.count++] = 0;
    }
    this.owned = this.count;
    const reach = choice.radius * (1 + this.hysteresis);
    const isEverywhere = centres.length === 0 && reach === Infinity;
    for (const centre of isEverywhere ? ORIGIN : centres) {
      const grid = population.gridFor(reach);
      this.merge(grid.within(centre, reach), grid.slots, grid.squares, choice);
    }
    if (isEverywhere) this.remoteness.fill(1, this.owned, this.count);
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

  /** Makes the list the client's choice for this frame. */
  finish(choice: Choice): Selection {
    const { slots, remoteness, count } = this;
    if (choice.slots.length < count) choice.slots = new Int32Array(count + (count >> 1));
    const kept = choice.slots;
    const scale = 1 / choice.importance;
    for (let i = 0; i < count; i++) kept[i] = slots[i];
    for (let i = this.owned; i < count; i++) {
      const scaled = Math.sqrt(remoteness[i]) * scale;
      remoteness[i] = scaled < NEAREST ? NEAREST : scaled <= FURTHEST ? scaled : FURTHEST;
    }
    choice.count = count;
    choice.frame = this.population.frame;
    return this;
  }

  /** Adds what one search found. Beyond the radius, that is only what the client has already. */
  private merge(found: number, foundSlots: Int32Array, squares: Float64Array, choice: Choice): void {
    const { slots, remoteness, places, placesBefore } = this;
    const { slots: before, count: countBefore } = choice;
    const limit = choice.radius * choice.radius;
    let { count } = this;
    for (let i = 0; i < found; i++) {
      const slot = foundSlots[i];
      const square = squares[i];
      if (square > limit && !(placesBefore[slot] < countBefore && before[placesBefore[slot]] === slot)) continue;
      const place = places[slot];
      if (place < count && slots[place] === slot) {
        if (square < remoteness[place]) remoteness[place] = square;
        continue;
      }
      places[slot] = count;
      slots[count] = slot;
      remoteness[count++] = square;
    }
    this.count = count;
  }

  private grow(capacity: number): void {
    this.slots = new Int32Array(capacity);
    this.remoteness = new Float64Array(capacity);
    this.places = new Int32Array(capacity);
    this.placesBefore = new Int32Array(capacity);
  }
}
