// What both ends of a stream know of one type. docs/wire-format.md has the format, and every operation here is part of it.

import type { TrackedType } from "../definition/tracked-type.js";
import { type Coder, evenOdds } from "../wire/range-coder.js";

/** The choices that are not about a number. Each held field has one more, from `HELD` on. */
export const SENT_AGAIN = 0;
export const SENT_AFTER_PAUSE = 1;
export const LEAVES = 2;
export const ARRIVES = 3;
const HALTS = 4;
const HELD = 5;

/** An entity's record starts with the time since its last update. Each number then has these. */
const STEP = 0;
const SPEED = 1;
const LAST_MISS = 2;
const PER_NUMBER = 3;

/** A miss of more bits than this is replaced by the step itself, in full. */
const MAX_BITS = 30;
const MAX_MISS = 2 ** MAX_BITS;
/** The odds of a miss depend on the bits of that number's last one, up to this many, and of the number before it. */
const MAX_LAST_BITS = 7;
const JUST_ARRIVED = MAX_LAST_BITS + 1;
const ARRIVING = MAX_LAST_BITS + 2;
const NEIGHBOURS = 4;
/** A row of odds has one for each count of bits, and then two for the sign. */
const SIGN = 22;
const ROW = SIGN + 2;

/** Runs each entity on at its last speed, and codes only how far that misses. Entities are known by their place in a list. */
export class StreamModel {
  /** The steps of the entity in hand. */
  readonly steps: Float64Array;
  readonly odds: Uint16Array;
  private readonly missOdds: Uint16Array;
  private readonly size: number;
  /** How many of the first numbers run on. Of the rest, only angles and loops do: health must not run on below zero. */
  private readonly moving: number;
  /** For each number, the steps in a full turn or loop, or 0. */
  private readonly turns: Float64Array;
  private records = new Float64Array(0);

  constructor(private readonly layout: TrackedType) {
    const { stride, dimensions, rotation, periods, stepsPerUnit, scales } = layout;
    this.steps = new Float64Array(stride);
    this.odds = evenOdds(HELD + layout.held.length);
    this.missOdds = evenOdds(stride * (ARRIVING + 1) * NEIGHBOURS * ROW);
    this.size = 1 + PER_NUMBER * stride;
    this.moving = dimensions + (rotation === "quaternion" ? 4 : 0);
    this.turns = Float64Array.from(periods, (period, k) => (period * stepsPerUnit[k]) / Math.abs(scales[k]) || 0);
  }

  /** Moves an entity on, and puts where it is expected in `steps`. Returns the time since its last update. */
  advance(place: number, elapsedMs: number): number {
    const { records, steps } = this;
    const at = place * this.size;
    const sinceMs = (records[at] += elapsedMs);
    for (let k = 0, i = at + 1; k < steps.length; k++, i += PER_NUMBER) {
      steps[k] = Math.round(records[i + STEP] + records[i + SPEED] * sinceMs);
    }
    return sinceMs;
  }

  /** Gives a place to a new entity, which is expected at zero. */
  add(place: number): void {
    const { size } = this;
    if (this.records.length < (place + 1) * size) {
      const larger = new Float64Array(2 * (place + 1) * size);
      larger.set(this.records);
      this.records = larger;
    }
    for (let i = 0; i < size; i++) this.records[place * size + i] = i > 0 && i % PER_NUMBER === 0 ? ARRIVING : 0;
  }

  /** Closes the gap that entities left before this one. */
  move(from: number, to: number): void {
    const { records, size } = this;
    for (let i = 0; i < size; i++) records[to * size + i] = records[from * size + i];
  }

  /** Codes whether a held field has changed. If it has, its value follows. */
  changes(coder: Coder, field: number, value: boolean): boolean {
    return coder.choice(this.odds, HELD + field, value);
  }

  /** Codes an entity's true `steps`. One that `halts` does not run on. */
  update(coder: Coder, place: number, halts: boolean): void {
    const { records, steps, missOdds, turns, layout } = this;
    const at = place * this.size;
    const sinceMs = records[at];
    const first = coder.choice(this.odds, HALTS, halts) ? layout.dimensions : 0;
    const runsOn = sinceMs > 0 && !layout.spec.updateMs;
    records[at] = 0;
    for (let k = 0, i = at + 1, neighbour = 0; k < steps.length; k++, i += PER_NUMBER) {
      const before = records[i + STEP];
      const expected = Math.round(before + records[i + SPEED] * sinceMs);
      const last = records[i + LAST_MISS] | 0;
      const row = ((k * (ARRIVING + 1) + Math.abs(last)) * NEIGHBOURS + neighbour) * ROW;
      // Infinity is expected to stay.
      const miss = steps[k] === expected ? 0 : steps[k] - expected;
      const size = Math.abs(miss) < MAX_MISS ? Math.abs(miss) | 0 : MAX_MISS;
      const given = 32 - Math.clz32(size);
      let bits = 0;
      while (bits <= MAX_BITS && coder.choice(missOdds, row + Math.min(bits, SIGN - 1), bits < given)) bits++;
      let step = expected;
      let sign = 1;
      if (bits > MAX_BITS) step = coder.value(steps[k]);
      else if (bits > 0) {
        if (coder.choice(missOdds, row + SIGN + (last < 0 ? 1 : 0), miss < 0)) sign = -1;
        let coded = 1;
        for (let left = bits - 1; left > 0; left -= 10) {
          const count = Math.min(left, 10);
          coded = (coded << count) | coder.bits(count, (size >> (left - count)) & ((1 << count) - 1));
        }
        step += sign * coded;
      }
      const turn = turns[k];
      const moved = turn > 0 ? step - before - Math.round((step - before) / turn) * turn : step - before;
      const hasSpeed = runsOn && k >= first && (k < this.moving || turn > 0) && Math.abs(moved) < MAX_MISS;
      records[i + STEP] = steps[k] = step;
      records[i + SPEED] = hasSpeed ? moved / sinceMs : 0;
      records[i + LAST_MISS] = last === ARRIVING ? JUST_ARRIVED : sign * Math.min(bits, MAX_LAST_BITS);
      // A number that never changes, such as the height of one who walks, says nothing of the next.
      if (bits > 0 || step !== before) neighbour = Math.min(NEIGHBOURS - 1, bits >> 1);
    }
  }
}
