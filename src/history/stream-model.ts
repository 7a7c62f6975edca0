// What both ends of a stream know of one type. docs/wire-streams.md has the format, and every operation here is part of it.

import { atLeast } from "../base/columns.js";
import { toSteps } from "../definition/quantisation.js";
import type { TrackedType } from "../definition/tracked-type.js";
import { bitLength, type Coder } from "../wire/bit-coder.js";

// biome-ignore-start lint/suspicious/noConstEnum: V8 looks a module's constants up at each use, and these are in the hottest loops.
/** Each number has a record: its step and speed at the last update, and by how much that update missed. */
const enum Part {
  Speed = 1,
  LastMiss = 2,
  Count = 3,
}

const enum Miss {
  /** One of this size or more is coded as this, and followed by the step itself. */
  Max = 1 << 28,
  /** One under this is taken for a curve or a fall, and most of it is expected again. */
  MaxCurve = 64,
  /** Its code depends on the bits of that number's last one, of which there are this many classes. */
  Classes = 16,
}
// biome-ignore-end lint/suspicious/noConstEnum: as above.

/** The step that a client holds for a record, `ms` after its update. */
function expectedOf(records: Float64Array, at: number, ms: number): number {
  return Math.floor(records[at] + records[(at + Part.Speed) | 0] * ms + 0.5);
}

/** 0, -1, 1, -2 and so on are 0, 1, 2, 3. */
function toWhole(signed: number): number {
  return (signed << 1) ^ (signed >> 31);
}

function toSigned(whole: number): number {
  return (whole >> 1) ^ -(whole & 1);
}

/** What only an encoder knows. */
export interface Truth {
  /** A frame's rows, by place the slot in them, and for each number the steps in a unit of them. */
  readonly rows: Float64Array;
  readonly slots: Int32Array;
  readonly factors: Float64Array;
  /** For each number, the most that tolerance may let it be off. */
  readonly leeways: Int32Array;
  /** A row for each place: the expected steps less the true ones. */
  readonly offsets: Int32Array;
  /** By place, the greatest size of its offsets. It is vast if any is past its leeway. */
  readonly worsts: Int32Array;
  /** Bit `k`, modulo 32, is set if any entity's number `k` is off. */
  offNumbers: number;
}

function trueStep({ rows, slots, factors }: Truth, place: number, k: number): number {
  return toSteps(rows[slots[place] * factors.length + k] * factors[k]);
}

/** Fills in how far a model is from the truth. */
export function findOffsets({ records, sinceMs, count }: StreamModel, truth: Truth): void {
  const { rows, slots, factors, leeways, offsets, worsts } = truth;
  const stride = factors.length | 0;
  const stepOf = toSteps;
  let offNumbers = 0;
  for (let place = 0, at = 0; place < count; place++) {
    const ms = sinceMs[place];
    const from = Math.imul(slots[place], stride);
    let worst = 0;
    let margin = 0;
    for (let k = 0; k < stride; k++, at = (at + 1) | 0) {
      const exact = expectedOf(records, Math.imul(at, Part.Count), ms) - stepOf(rows[(from + k) | 0] * factors[k]);
      // Infinity that stays gives NaN, which is no miss.
      const offset = exact >= Miss.Max || exact <= -Miss.Max ? -Miss.Max : exact | 0;
      const size = Math.abs(offset) | 0;
      offsets[at] = offset;
      offNumbers |= ((0 - size) >>> 31) << k;
      // The greater of the two, with no branch to mispredict.
      worst ^= (worst ^ size) & ((worst - size) >> 31);
      margin |= leeways[k] - size;
    }
    worsts[place] = worst | (margin & Miss.Max);
  }
  truth.offNumbers = offNumbers;
}

/** Indexes in the list of those that are sent. It is shared, since one type is coded at a time. */
let listed = /* @__PURE__ */ new Int32Array(0);

/** Runs each entity on at its last speed, and codes only how far that misses. Entities are known by their place in a list. */
export class StreamModel {
  count = 0;
  /** By place: a record for each number, and the time since the last update. */
  records = new Float64Array(0);
  sinceMs = new Float64Array(0);
  /** For each number and class of its last miss: the mean bits of what was coded, in 256ths. */
  private readonly meanBits: Int32Array;
  /** For each number: the last arrival's step, and the order of the next one's code. */
  private readonly arrivalSteps: Float64Array;
  private readonly arrivalOrders: Int32Array;
  /** How many of the first numbers run on. Of the rest, only angles and loops do: health must not run on below zero. */
  private readonly moving: number;
  /** For each number, the steps in a full turn or loop, or 0. */
  private readonly turns: Float64Array;
  private readonly isStepwise: boolean;
  /** Bit `k`, modulo 32, is set once number `k` has missed. Until then no entity has a speed for it. */
  private changedNumbers = 0;

  constructor(private readonly layout: TrackedType) {
    const { stride, dimensions, rotation, periods, stepsPerUnit, scales } = layout;
    this.meanBits = Int32Array.from({ length: stride * Miss.Classes }, (_, at) => 256 * Math.min(at % Miss.Classes, 6));
    this.arrivalSteps = new Float64Array(stride);
    this.arrivalOrders = new Int32Array(stride).fill(10);
    this.isStepwise = !!layout.spec.updateMs;
    this.moving = dimensions + (rotation === "quaternion" ? 4 : 0);
    this.turns = Float64Array.from(periods, (period, k) => (period * stepsPerUnit[k]) / Math.abs(scales[k]) || 0);
  }

  advance(elapsedMs: number): void {
    for (let place = 0, { sinceMs, count } = this; place < count; place++) sinceMs[place] += elapsedMs;
  }

  /** Writes the numbers that the client holds for an entity, in the game's own units. */
  readRow(place: number, row: Float64Array): void {
    const { records } = this;
    const { stride, stepsPerUnit } = this.layout;
    const ms = this.sinceMs[place];
    for (let k = 0; k < stride; k++)
      row[k] = expectedOf(records, (place * stride + k) * Part.Count, ms) / stepsPerUnit[k];
  }

  /** Gives the last entity the place of one that leaves. */
  remove(place: number): void {
    const size = this.layout.stride * Part.Count;
    const last = --this.count;
    this.sinceMs[place] = this.sinceMs[last];
    this.records.copyWithin(place * size, last * size, (last + 1) * size);
  }

  /** Gives a new entity the next place, and codes its steps against those of the last that arrived. */
  add(coder: Coder, truth?: Truth): void {
    const { arrivalSteps, arrivalOrders } = this;
    const { stride } = this.layout;
    const place = this.count++;
    const records = (this.records = atLeast(this.records, this.count * stride * Part.Count));
    (this.sinceMs = atLeast(this.sinceMs, this.count))[place] = 0;
    for (let k = 0, at = place * stride * Part.Count; k < stride; k++, at += Part.Count) {
      const step = truth ? trueStep(truth, place, k) : 0;
      const given = step - arrivalSteps[k];
      const whole = coder.whole(arrivalOrders[k], toWhole(Math.abs(given) < Miss.Max ? given : Miss.Max));
      const miss = toSigned(whole);
      records[at] = arrivalSteps[k] = miss === Miss.Max ? coder.value(step) : arrivalSteps[k] + miss;
      records[at + Part.Speed] = 0;
      records[at + Part.LastMiss] = Miss.Max;
      arrivalOrders[k] = (arrivalOrders[k] + bitLength(whole)) >> 1;
    }
  }

  /** Codes the numbers of the entities at the first `count` places in `sent`. */
  update(coder: Coder, sent: Int32Array, count: number, truth?: Truth): void {
    listed = atLeast(listed, count + 1);
    for (let k = 0; k < this.layout.stride; k++) {
      let missed = truth && truth.offNumbers & (1 << k) ? this.listMissed(k, sent, count, truth.offsets) : 0;
      // A number that misses for under a quarter of them is coded only for those.
      const isSparse = coder.whole(0, +(4 * missed < count)) > 0;
      if (isSparse) missed = coder.list(count, listed, missed);
      listed[missed] = -1;
      if (!isSparse || missed > 0) this.changedNumbers |= 1 << k;
      if (this.changedNumbers & (1 << k))
        this.updateNumber(coder, k, sent, count, isSparse ? listed : undefined, truth);
    }
    for (let i = 0, { sinceMs } = this; i < count; i++) sinceMs[sent[i]] = 0;
  }

  /** Keeps an entity's position from running on. */
  halt(place: number): void {
    const { stride, dimensions } = this.layout;
    for (let k = 0; k < dimensions; k++) this.records[(place * stride + k) * Part.Count + Part.Speed] = 0;
  }

  private listMissed(k: number, sent: Int32Array, count: number, offsets: Int32Array): number {
    const { stride } = this.layout;
    const list = listed;
    let missed = 0;
    for (let i = 0; i < count && 4 * missed < count; i++) {
      list[missed] = i;
      missed += +(offsets[sent[i] * stride + k] !== 0);
    }
    return missed;
  }

  private updateNumber(coder: Coder, k: number, sent: Int32Array, count: number, only?: Int32Array, truth?: Truth) {
    const { records, sinceMs, meanBits } = this;
    const stride = this.layout.stride | 0;
    const offsets = truth?.offsets;
    const turn = this.turns[k];
    const halfTurn = turn > 0 ? turn / 2 : Infinity;
    const maxMove = !this.isStepwise && (k < this.moving || turn > 0) ? Miss.Max : 0;
    const firstKind = Math.imul(k, Miss.Classes);
    for (let i = 0, next = 0; i < count; i++) {
      const place = sent[i];
      const number = (Math.imul(place, stride) + k) | 0;
      const at = Math.imul(number, Part.Count);
      let miss = 0;
      if (only === undefined || only[next] === i) {
        next = (next + 1) | 0;
        const last = records[(at + Part.LastMiss) | 0] | 0;
        const size = Math.abs(last) | 0;
        const curve = ((3 * last + ((last >> 31) & 3)) >> 2) & ((size - Miss.MaxCurve) >> 31);
        const kind = (firstKind + Math.min(32 - Math.clz32(size), Miss.Classes - 1)) | 0;
        const mean = meanBits[kind];
        const order = ((mean - 128) >> 8) - ((mean - 128) >> 31);
        const whole = coder.whole(order, offsets === undefined ? 0 : toWhole(0 - offsets[number] - curve));
        meanBits[kind] = mean + ((256 * (32 - Math.clz32(whole)) - mean) >> 4);
        miss = (toSigned(whole) + curve) | 0;
      } else if (records[(at + Part.Speed) | 0] === 0) continue;
      const ms = sinceMs[place];
      const before = records[at];
      let step = expectedOf(records, at, ms) + miss;
      if (miss === Miss.Max) step = +coder.value(truth ? trueStep(truth, place, k) : 0);
      let moved = step - before;
      if (moved > halfTurn || moved < -halfTurn) moved -= Math.floor(moved / turn + 0.5) * turn;
      records[at] = step;
      records[(at + Part.Speed) | 0] = ms > 0 && moved < maxMove && moved > -maxMove ? moved / ms : 0;
      records[(at + Part.LastMiss) | 0] = miss;
    }
  }
}
