import { atLeast } from "../../base/columns.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { decodedRows, type Frame, type Table } from "../../history/history.js";
import { findOffsets, type StreamModel, type Truth } from "../../history/stream-model.js";
import { Subset } from "../../history/subset.js";
import { newList } from "../interest/slab.js";

/** An entity at rest is put exactly right once it has had no update for this long. */
const SETTLE_MS = 1000;
/** No budget holds an update back for longer, or lets a number be off by more steps than an offset can hold. */
const MAX_WAIT_MS = 4000;
const MAX_OFFSET = 32_767;
/** By their slots, entities are due up to 31 times this much sooner, or a starved crowd would all come in one frame. */
const STAGGER_MS = 50;
/** Whatever its distance, tolerance lets an angle be off by a 16th of a turn, and a quaternion's parts by a 16th. */
const MAX_TURN_SHARE = 1 / 16;
/** In `worsts`, for an entity whose held fields have changed. */
const CHANGED = 1 << 30;

const plans = new WeakMap<Table, Plan>();

/** Which of the entities that one client holds need an update. A table's clients take turns with one plan. */
export class Plan implements Truth {
  rows: Float64Array = new Float64Array(0);
  private rowsBefore = this.rows;
  slots: Int32Array = new Int32Array(0);
  readonly factors: Float64Array;
  readonly leeways: Int32Array;
  offsets = new Int32Array(0);
  worsts = new Int32Array(0);
  offNumbers = 0;
  /** By place, as `Selection` has it. */
  remoteness = new Float64Array(0);
  /** The places of those that leave, as they were in the frame before. */
  leavers = new Int32Array(0);
  leaverCount = 0;
  /** The places of those that are due, and once they are weighed, how much each of them needs it. Infinity cannot wait. */
  due = new Int32Array(0);
  dueCount = 0;
  urgencies = new Float64Array(0);
  /** Whether any entity is left off. */
  isOff = false;
  /** The steps by which an entity may be off, for each unit of remoteness. */
  private readonly tolerance: number;
  /** Both sides work out these types' motion from the values, so they are never left off. */
  private readonly isExact: boolean;

  static of(table: Table): Plan {
    if (!plans.has(table)) plans.set(table, new Plan(table.layout));
    return plans.get(table) as Plan;
  }

  private constructor(private readonly layout: TrackedType) {
    const { stream, spec, periods, stepsPerUnit, scales, dimensions, rotation } = layout;
    this.isExact = !!(spec.updateMs || spec.simulate);
    this.tolerance = this.isExact || !stream ? 0 : (stream.tolerance ?? 0) / stream.resolution;
    this.factors = Float64Array.from(stepsPerUnit, (steps, k) => steps / scales[k]);
    this.leeways = Int32Array.from(this.factors, (factor, k) => {
      if (k < dimensions) return MAX_OFFSET;
      const turn = rotation === "quaternion" && k < dimensions + 4 ? 1 : periods[k];
      return Math.min(MAX_OFFSET, Math.abs(factor) * turn * MAX_TURN_SHARE);
    });
  }

  /** Makes room for a client that holds so many. */
  fit(count: number): void {
    if (count <= this.due.length) return;
    this.due = atLeast(this.due, count);
    this.leavers = atLeast(this.leavers, count);
    this.worsts = atLeast(this.worsts, count);
    this.remoteness = atLeast(this.remoteness, count);
    this.urgencies = atLeast(this.urgencies, count);
    this.offsets = atLeast(this.offsets, this.due.length * this.layout.stride);
  }

  /** Compares what a client expects with a frame, and lists those that are due. */
  compare(model: StreamModel, slots: Int32Array, frame: Frame, before: Frame): void {
    const { index, held } = this.layout;
    this.rows = decodedRows(frame, index);
    this.rowsBefore = decodedRows(before, index);
    this.slots = slots;
    findOffsets(model, this);
    for (let k = 0; k < held.length; k++) {
      const now = frame.held[index];
      const then = before.held[index];
      for (let place = 0; place < model.count; place++) {
        const at = slots[place] * held.length + k;
        if (now[at] !== then[at]) this.worsts[place] = CHANGED;
      }
    }
    this.listDue(model);
  }

  isAtRest(place: number): boolean {
    const { rows, rowsBefore } = this;
    const { stride, dimensions } = this.layout;
    const at = this.slots[place] * stride;
    for (let k = at; k < at + dimensions; k++) if (rows[k] !== rowsBefore[k]) return false;
    return true;
  }

  /** Fills `urgencies`, for a budget to choose by. */
  weigh({ sinceMs }: StreamModel): void {
    const { due, offsets, worsts, slots, remoteness, urgencies, isExact } = this;
    const { stride } = this.layout;
    for (let i = 0; i < this.dueCount; i++) {
      const place = due[i];
      const ms = sinceMs[place];
      let sum = 0;
      for (let at = place * stride, end = at + stride; at < end; at++) sum += Math.abs(offsets[at]);
      const isOverdue = sum > MAX_OFFSET || ms + (slots[place] & 31) * STAGGER_MS >= MAX_WAIT_MS;
      if (isExact || isOverdue || worsts[place] === CHANGED) urgencies[i] = Infinity;
      else urgencies[i] = (sum * (ms + 1)) / remoteness[place];
    }
  }

  /** Those that were weighed as less urgent than `least` are no longer due. */
  postpone(least: number): void {
    const { due, dueCount, urgencies } = this;
    let kept = 0;
    for (let i = 0; i < dueCount; i++) {
      due[kept] = due[i];
      kept += +(urgencies[i] >= least);
    }
    this.isOff ||= kept < dueCount;
    this.dueCount = kept;
  }

  /** What the client holds once those that are due have been sent. The plan is of the first `count` of `slots`. */
  subsetOf(slots: Int32Array, count: number): Subset {
    const { offsets, due, dueCount } = this;
    const { stride, dimensions, stream } = this.layout;
    for (let i = 0; i < dueCount; i++) for (let k = 0; k < stride; k++) offsets[due[i] * stride + k] = 0;
    const kept = newList<Int16Array>(Int16Array, slots.length * stride);
    kept.set(offsets.subarray(0, count * stride));
    // An OR is within twice the greatest, and needs no branch.
    let most = 0;
    for (let at = 0; at < count * stride; at += stride) {
      most |= Math.abs(offsets[at]) | Math.abs(offsets[at + 1]) | Math.abs(offsets[at + dimensions - 1]);
    }
    return new Subset(slots, kept, most * (stream?.resolution ?? 0) * Math.sqrt(dimensions));
  }

  private listDue({ sinceMs, count }: StreamModel): void {
    const { tolerance, remoteness, worsts, due } = this;
    let dueCount = 0;
    let off = 0;
    for (let place = 0; place < count; place++) {
      const worst = worsts[place];
      let isDue = +(worst > tolerance * remoteness[place]) | +(worst > MAX_OFFSET);
      if (sinceMs[place] >= SETTLE_MS && worst > 0 && this.isAtRest(place)) isDue = 1;
      due[dueCount] = place;
      dueCount += isDue;
      off |= worst & (isDue - 1);
    }
    this.dueCount = dueCount;
    this.isOff = off > 0;
  }
}
