import { atLeast } from "../../base/columns.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { decodedRows, type Frame, type Life, type Table } from "../../history/history.js";
import { findMisses, StreamModel, type Truth } from "../../history/stream-model.js";
import { NOBODY, Subset } from "../../history/subset.js";
import type { BitEncoder } from "../../wire/bit-coder.js";
import type { Selection } from "../interest/chooser.js";

/** An entity at rest is put exactly right once it has had no update for this long. */
const SETTLE_MS = 1000;
/** No budget holds an update back for longer, or lets a number be off by more steps than an offset can hold. */
const MAX_WAIT_MS = 4000;
const MAX_OFFSET = 32_767;
/** By their slots, entities are due up to 31 times this much sooner, or a starved crowd would all come in one frame. */
const STAGGER_MS = 50;
/** Whatever its distance, tolerance lets an angle be off by a 16th of a turn, and a quaternion's parts by a 16th. */
const MAX_TURN_SHARE = 1 / 16;

/** By slot, one more than the entity's index in the selection at hand, or this for one that has just left. Else 0. */
const LEFT = -1;
let allMarks = new Int32Array(0);
/** The places that are sent, and indexes in that list. */
let allSent = new Int32Array(0);
let allListed = new Int32Array(0);

/** An entity that the client should have, and has not. */
export interface Arrival {
  readonly stream: TypeStream;
  readonly life: Life;
  /** 0 for one that cannot wait. */
  readonly remoteness: number;
}

function isAtRest(rows: Float64Array, before: Float64Array, at: number, dimensions: number): boolean {
  for (let k = at; k < at + dimensions; k++) if (rows[k] !== before[k]) return false;
  return true;
}

/** What lasts only from a plan until it is written. A table's clients take turns with one, which so stays in the cache. */
class Plan implements Truth {
  /** By place: how much each entity needs an update. 0 is not due, and Infinity cannot wait. */
  urgencies = new Float64Array(0);
  misses = new Int32Array(0);
  sums = new Float64Array(0);
  worsts = new Int32Array(0);
  /** By place, the entity's index in the selection. */
  chosen = new Int32Array(0);
  /** The places of those that leave, as they were in the frame before. */
  leavers = new Int32Array(0);
  leaverCount = 0;
  /** Whether tolerance leaves any entity off. */
  isOff = false;
  rows: Float64Array = new Float64Array(0);
  slots: Int32Array = new Int32Array(0);
  readonly factors: Float64Array;
  readonly leeways: Int32Array;

  constructor({ periods, stepsPerUnit, scales, dimensions, rotation }: TrackedType) {
    this.factors = Float64Array.from(stepsPerUnit, (steps, k) => steps / scales[k]);
    this.leeways = Int32Array.from(this.factors, (factor, k) => {
      if (k < dimensions) return MAX_OFFSET;
      const turn = rotation === "quaternion" && k < dimensions + 4 ? 1 : periods[k];
      return Math.min(MAX_OFFSET, Math.abs(factor) * turn * MAX_TURN_SHARE);
    });
  }

  fit(count: number): void {
    if (count <= this.chosen.length) return;
    this.urgencies = atLeast(this.urgencies, count);
    this.chosen = atLeast(this.chosen, count);
    this.sums = atLeast(this.sums, count);
    this.worsts = atLeast(this.worsts, count);
    this.leavers = atLeast(this.leavers, count);
    this.misses = atLeast(this.misses, this.chosen.length * this.factors.length);
  }
}

const plans = new WeakMap<Table, Plan>();

/** One streamed type, for one connection. Each frame is planned and then written, before another connection's is. */
export class TypeStream {
  /** What the client holds, once the frame is written. */
  subset = NOBODY;
  /** The lives that enter with the frame that is being written. */
  readonly arrivals: Life[] = [];
  readonly planned: Plan;
  /** By place. */
  private slots = new Int32Array(0);
  private readonly model: StreamModel;
  /** The steps by which an entity may be off, for each unit of remoteness. */
  private readonly tolerance: number;
  /** Both sides work out these types' motion from the values, so they are never left off. */
  private readonly isExact: boolean;

  constructor(readonly table: Table) {
    const { layout } = table;
    const { stream, spec } = layout;
    this.model = new StreamModel(layout);
    this.isExact = !!(spec.updateMs || spec.simulate);
    this.tolerance = this.isExact || !stream ? 0 : (stream.tolerance ?? 0) / stream.resolution;
    plans.set(table, (this.planned = plans.get(table) ?? new Plan(layout)));
  }

  /** How many the client holds, not counting those that leave. */
  get count(): number {
    return this.model.count;
  }

  /** Compares what the client expects with a frame. Returns how many are due or leave, and adds to `waiting` those it lacks. */
  plan(selection: Selection, frame: Frame, before: Frame, waiting: Arrival[]): number {
    const { planned, model, slots } = this;
    if (this.arrivals.length > 0) this.arrivals.length = 0;
    planned.fit(model.count);
    planned.rows = decodedRows(frame, this.table.layout.index);
    planned.slots = slots;
    this.match(selection, waiting);
    // From the last to the first, so that the last can take the place of one that leaves.
    for (let i = planned.leaverCount - 1; i >= 0; i--) {
      const place = planned.leavers[i];
      model.remove(place);
      slots[place] = slots[model.count];
      planned.chosen[place] = planned.chosen[model.count];
    }
    model.advance(frame.timeMs - before.timeMs);
    findMisses(model, planned);
    const due = this.weigh(selection.remoteness, decodedRows(before, this.table.layout.index));
    return planned.leaverCount + due + this.hurryChanged(frame, before);
  }

  /** Writes the updates that are at least as urgent as `least`, and the arrivals. With no encoder, there are none. */
  write(encoder: BitEncoder | undefined, frame: Frame, before: Frame, least: number): void {
    const { leavers, leaverCount, isOff } = this.planned;
    const { count } = this;
    if (encoder) {
      encoder.list(count + leaverCount, leavers, leaverCount);
      this.writeUpdates(encoder, frame, before, least);
      this.writeArrivals(encoder, frame);
    }
    const isSame = leaverCount === 0 && this.arrivals.length === 0;
    const slots = isSame ? this.subset.slots : this.slots.slice(0, this.count);
    if (isOff || least > Number.MIN_VALUE) this.subset = this.withOffsets(slots, count, least);
    else if (!isSame || this.subset.offsets) this.subset = new Subset(slots);
  }

  private match({ count: selected, slots: wanted, remoteness }: Selection, waiting: Arrival[]): void {
    const { table, slots, planned, count } = this;
    const { chosen, leavers } = planned;
    const marks = (allMarks = atLeast(allMarks, table.lives.length));
    for (let i = 0; i < selected; i++) marks[wanted[i]] = i + 1;
    let left = 0;
    for (let place = 0; place < count; place++) {
      const slot = slots[place];
      const mark = marks[slot];
      chosen[place] = mark - 1;
      marks[slot] = mark === 0 ? LEFT : 0;
      if (mark === 0) leavers[left++] = place;
    }
    for (let i = 0, lacked = selected - count + left; lacked > 0 && i < selected; i++) {
      if (marks[wanted[i]] === 0) continue;
      marks[wanted[i]] = 0;
      lacked--;
      const life = table.lives[wanted[i]] as Life;
      // One that is cut in plain sight must not vanish for a frame.
      const isCut = life.earlier !== undefined && marks[life.earlier.slot] === LEFT;
      waiting.push({ stream: this, life, remoteness: isCut ? 0 : remoteness[i] });
    }
    for (let i = 0; i < left; i++) marks[slots[leavers[i]]] = 0;
    planned.leaverCount = left;
  }

  /** Fills the plan's `urgencies`, and returns how many are due. */
  private weigh(remoteness: Float64Array, earlier: Float64Array): number {
    const { slots, tolerance, planned } = this;
    const { chosen, urgencies, rows, sums, worsts } = planned;
    const { sinceMs, count } = this.model;
    const { stride, dimensions } = this.table.layout;
    const maxSum = this.isExact ? 0 : MAX_OFFSET;
    // Out here, since a global in a branch that is seldom taken makes V8 box every urgency.
    const atOnce = Infinity;
    let due = 0;
    let off = 0;
    for (let place = 0; place < count; place++) {
      const slot = slots[place];
      const far = remoteness[chosen[place]];
      const ms = sinceMs[place];
      const sum = sums[place];
      const worst = worsts[place];
      let isDue = +(worst > tolerance * far) | +(worst > MAX_OFFSET);
      if (ms >= SETTLE_MS && sum > 0 && isAtRest(rows, earlier, slot * stride, dimensions)) isDue = 1;
      const cannotWait = far === 0 || sum > maxSum || ms + (slot & 31) * STAGGER_MS >= MAX_WAIT_MS;
      urgencies[place] = cannotWait ? (isDue ? atOnce : 0) : (isDue * sum * (ms + 1)) / far;
      due += isDue;
      off |= worst & (isDue - 1);
    }
    planned.isOff = off > 0;
    return due;
  }

  /** Those whose held fields have changed cannot wait. Returns how many of them were not due before. */
  private hurryChanged(frame: Frame, before: Frame): number {
    const { slots, count } = this;
    const { urgencies } = this.planned;
    const { index, held } = this.table.layout;
    const now = frame.held[index];
    const then = before.held[index];
    let due = 0;
    for (let k = 0; k < held.length; k++) {
      for (let place = 0; place < count; place++) {
        const at = slots[place] * held.length + k;
        if (now[at] === then[at]) continue;
        if (urgencies[place] === 0) due++;
        urgencies[place] = Infinity;
      }
    }
    return due;
  }

  private writeUpdates(encoder: BitEncoder, frame: Frame, before: Frame, least: number): void {
    const { model, slots, planned } = this;
    const { urgencies, rows } = planned;
    const { sinceMs, count } = model;
    const { index, stride, dimensions, held } = this.table.layout;
    const sent = (allSent = atLeast(allSent, count));
    const listed = (allListed = atLeast(allListed, count));
    let sentCount = 0;
    for (let place = 0; place < count; place++) {
      sent[sentCount] = place;
      sentCount += +(urgencies[place] >= least);
    }
    if (encoder.list(count, sent, sentCount) === 0) return;

    for (let k = 0, now = frame.held[index], then = before.held[index]; k < held.length; k++) {
      let changed = 0;
      for (let i = 0; i < sentCount; i++) {
        const at = slots[sent[i]] * held.length + k;
        if (now[at] === then[at]) continue;
        listed[changed++] = i;
        encoder.value(now[at]);
      }
      encoder.list(sentCount, listed, changed);
    }

    // After a pause the speed is a mean, which would carry one that has stopped past its place again.
    const earlier = decodedRows(before, index);
    const elapsedMs = frame.timeMs - before.timeMs;
    let halted = 0;
    for (let i = 0; i < sentCount; i++) {
      const place = sent[i];
      if (sinceMs[place] > elapsedMs && isAtRest(rows, earlier, slots[place] * stride, dimensions))
        listed[halted++] = i;
    }
    model.update(encoder, sent, sentCount, planned);
    encoder.list(sentCount, listed, halted);
    for (let i = 0; i < halted; i++) model.halt(sent[listed[i]]);
  }

  private writeArrivals(encoder: BitEncoder, frame: Frame): void {
    const { model, planned, arrivals } = this;
    const { index, held } = this.table.layout;
    planned.slots = this.slots = atLeast(this.slots, model.count + arrivals.length);
    encoder.whole(0, arrivals.length);
    for (const { id, slot } of arrivals) {
      this.slots[model.count] = slot;
      encoder.value(id);
      for (let k = 0; k < held.length; k++) encoder.value(frame.held[index][slot * held.length + k]);
      model.add(encoder, planned);
    }
  }

  /** Of the first `count` places, those that were less urgent than `least` are still off. */
  private withOffsets(slots: Int32Array, count: number, least: number): Subset {
    const { misses, urgencies } = this.planned;
    const { stride, dimensions, stream } = this.table.layout;
    const offsets = new Int16Array(slots.length * stride);
    let most = 0;
    for (let place = 0; place < count; place++) {
      if (urgencies[place] >= least) continue;
      for (let k = 0, at = place * stride; k < stride; k++, at++) {
        offsets[at] = -misses[at];
        // An OR is within twice the greatest, and needs no branch.
        if (k < dimensions) most |= Math.abs(misses[at]);
      }
    }
    return new Subset(slots, offsets, most * (stream?.resolution ?? 0) * Math.sqrt(dimensions));
  }
}
