// What both ends of a stream know of one type. docs/wire-streams.md has the format, and every operation here is part of it.

import { atLeast } from "../base/columns.js";
import type { TrackedType } from "../definition/tracked-type.js";
import { type Coder, evenOdds } from "../wire/range-coder.js";

/** The choices that are not about a number. Each held field has one more, from `HELD` on. */
export const SENT_AGAIN = 0;
export const SENT_AFTER_PAUSE = 1;
export const LEAVES = 2;
export const ARRIVES = 3;
const HALTS = 4;
const HELD = 5;

/** Each number has a record: its step and speed at the last update, and the bits and sign of that miss. */
const STEP = 0;
const SPEED = 1;
const LAST_MISS = 2;
const PER_NUMBER = 3;

/** A miss of more bits than this is replaced by the step itself, in full. */
const MAX_BITS = 30;
const MAX_MISS = 1 << MAX_BITS;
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
  /** By place: the steps that the client holds, a row for each entity, and the time since its last update. */
  expected = new Float64Array(0);
  sinceMs = new Float64Array(0);
  readonly odds: Uint16Array;
  private readonly missOdds: Uint16Array;
  /** How many of the first numbers run on. Of the rest, only angles and loops do: health must not run on below zero. */
  private readonly moving: number;
  /** For each number, the steps in a full turn or loop, or 0. */
  private readonly turns: Float64Array;
  private readonly isStepwise: boolean;
  private records = new Float64Array(0);

  constructor(private readonly layout: TrackedType) {
    const { stride, dimensions, rotation, periods, stepsPerUnit, scales } = layout;
    this.odds = evenOdds(HELD + layout.held.length);
    this.missOdds = evenOdds(stride * (ARRIVING + 1) * NEIGHBOURS * ROW);
    this.isStepwise = !!layout.spec.updateMs;
    this.moving = dimensions + (rotation === "quaternion" ? 4 : 0);
    this.turns = Float64Array.from(periods, (period, k) => (period * stepsPerUnit[k]) / Math.abs(scales[k]) || 0);
  }

  /** Moves the first `count` entities on, and fills `expected` and `sinceMs` for them. */
  advance(count: number, elapsedMs: number): void {
    const { records, expected, sinceMs } = this;
    const { stride } = this.layout;
    for (let place = 0, at = 0, i = 0; place < count; place++) {
      const ms = (sinceMs[place] += elapsedMs);
      for (const end = at + stride; at < end; at++, i += PER_NUMBER) {
        expected[at] = Math.floor(records[i + STEP] + records[i + SPEED] * ms + 0.5);
      }
    }
  }

  /** Gives a place to a new entity, which is expected at zero. */
  add(place: number): void {
    const { stride } = this.layout;
    this.sinceMs = atLeast(this.sinceMs, place + 1);
    this.expected = atLeast(this.expected, (place + 1) * stride);
    this.records = atLeast(this.records, (place + 1) * stride * PER_NUMBER);
    this.sinceMs[place] = 0;
    for (let at = place * stride; at < (place + 1) * stride; at++) {
      this.expected[at] = this.records[at * PER_NUMBER + STEP] = this.records[at * PER_NUMBER + SPEED] = 0;
      this.records[at * PER_NUMBER + LAST_MISS] = ARRIVING;
    }
  }

  /** Gives the last entity the place of one that has left. */
  move(from: number, to: number): void {
    const size = this.layout.stride * PER_NUMBER;
    this.sinceMs[to] = this.sinceMs[from];
    this.records.copyWithin(to * size, from * size, (from + 1) * size);
  }

  /** Codes whether a held field has changed. If it has, its value follows. */
  changes(coder: Coder, field: number, value: boolean): boolean {
    return coder.choice(this.odds, HELD + field, value);
  }

  /** Codes an entity's true steps, which an encoder has at its place in `steps`. One that `halts` does not run on. */
  update(coder: Coder, place: number, steps: Float64Array, halts: boolean): void {
    const { records, missOdds, turns, layout, expected: all } = this;
    const { stride } = layout;
    const sinceMs = this.sinceMs[place];
    const first = coder.choice(this.odds, HALTS, halts) ? layout.dimensions : 0;
    const runsOn = sinceMs > 0 && !this.isStepwise;
    this.sinceMs[place] = 0;
    for (let k = 0, at = place * stride, neighbour = 0; k < stride; k++, at++) {
      const i = at * PER_NUMBER;
      const before = records[i + STEP];
      const expected = all[at];
      const last = records[i + LAST_MISS] | 0;
      const row = ((k * (ARRIVING + 1) + Math.abs(last)) * NEIGHBOURS + neighbour) * ROW;
      let step = expected;
      let miss = 0;
      if (coder.choice(missOdds, row, steps[at] !== expected)) {
        const given = steps[at] - expected;
        miss = this.codeMiss(coder, row, last < 0, Math.abs(given) < MAX_MISS ? given | 0 : MAX_MISS);
        step = miss === MAX_MISS ? coder.value(steps[at]) : expected + miss;
      }
      const bits = 32 - Math.clz32(Math.abs(miss));
      let speed = 0;
      // A number that never changes, such as the height of one who walks, says nothing of the next.
      if (miss !== 0 || step !== before) {
        neighbour = Math.min(NEIGHBOURS - 1, bits >> 1);
        const turn = turns[k];
        let moved = step - before;
        if (turn > 0 && 2 * Math.abs(moved) > turn) moved -= Math.floor(moved / turn + 0.5) * turn;
        if (runsOn && k >= first && (k < this.moving || turn > 0) && Math.abs(moved) < MAX_MISS)
          speed = moved / sinceMs;
      }
      records[i + STEP] = all[at] = step;
      records[i + SPEED] = speed;
      records[i + LAST_MISS] = last === ARRIVING ? JUST_ARRIVED : Math.min(bits, MAX_LAST_BITS) * ((miss >> 31) | 1);
    }
  }

  /** Codes a miss that is not 0: how many bits it has, its sign, and its bits below the highest. */
  private codeMiss(coder: Coder, row: number, wasNegative: boolean, miss: number): number {
    const { missOdds } = this;
    const size = Math.abs(miss);
    const given = 32 - Math.clz32(size);
    let bits = 1;
    while (bits <= MAX_BITS && coder.choice(missOdds, row + Math.min(bits, SIGN - 1), bits < given)) bits++;
    if (bits > MAX_BITS) return MAX_MISS;
    const isNegative = coder.choice(missOdds, row + SIGN + (wasNegative ? 1 : 0), miss < 0);
    let coded = 1;
    for (let left = bits - 1; left > 0; left -= 10) {
      const count = Math.min(left, 10);
      coded = (coded << count) | coder.bits(count, (size >> (left - count)) & ((1 << count) - 1));
    }
    return isNegative ? -coded : coded;
  }
}
