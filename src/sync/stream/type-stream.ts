import { toSteps } from "../../definition/quantisation.js";
import { decodedRows, type Frame, type Life, type Table } from "../../history/history.js";
import { ARRIVES, LEAVES, SENT_AFTER_PAUSE, SENT_AGAIN, StreamModel } from "../../history/stream-model.js";
import { NOBODY, Subset } from "../../history/subset.js";
import type { RangeEncoder } from "../../wire/range-coder.js";
import type { Selection } from "../interest/chooser.js";

/** An entity at rest is put exactly right once it has had no update for this long. */
const SETTLE_MS = 1000;
/** No budget holds an update back for longer, or lets a number be off by more steps than an offset can hold. */
const MAX_WAIT_MS = 4000;
const MAX_OFFSET = 32_767;
/** Whatever its distance, tolerance lets an angle be off by a 16th of a turn, and a quaternion's parts by a 16th. */
const MAX_TURN_SHARE = 1 / 16;

/** What an entity's urgency may be, beside the numbers between 0 and Infinity. */
const NOT_DUE = 0;
const LEAVING = -1;

/** By slot, one more than the entity's index in the selection at hand, or this for one that has just left. Else 0. */
const LEFT = -1;
let marks = new Int32Array(0);

/** An entity that the client should have, and has not. */
export interface Arrival {
  readonly stream: TypeStream;
  readonly life: Life;
  /** 0 for one that cannot wait. */
  readonly remoteness: number;
}

const atLeast = <Column extends Int32Array | Float64Array>(column: Column, length: number): Column => {
  if (column.length >= length) return column;
  const larger = new (column.constructor as new (length: number) => Column)(2 * length);
  larger.set(column);
  return larger;
};

function isAtRest(rows: Float64Array, before: Float64Array, at: number, dimensions: number): boolean {
  for (let k = at; k < at + dimensions; k++) if (rows[k] !== before[k]) return false;
  return true;
}

/** One streamed type, for one connection. Each frame is planned, and then written. */
export class TypeStream {
  /** What the client holds, once the frame is written. */
  subset = NOBODY;
  /** The lives that enter with the frame that is being written. */
  readonly arrivals: Life[] = [];
  /** How many the client holds, and by place how much each needs an update. Infinity cannot wait. */
  count = 0;
  urgencies = new Float64Array(0);
  private slots = new Int32Array(0);
  /** By place: how far each number is off, and whether the entity was sent in the frame before. */
  private offsets = new Int32Array(0);
  private pauses = new Int32Array(0);
  private hasLeavers = false;
  private readonly model: StreamModel;
  /** For each number: the steps in a unit of history's rows, and the most that tolerance may let it be off. */
  private readonly factors: Float64Array;
  private readonly leeways: Float64Array;
  /** The steps by which an entity may be off, for each unit of remoteness. */
  private readonly tolerance: number;
  /** Both sides work out these types' motion from the values, so they are never left off. */
  private readonly isExact: boolean;

  constructor(readonly table: Table) {
    const { layout } = table;
    const { stream, spec, periods, stepsPerUnit, scales, dimensions, rotation } = layout;
    this.model = new StreamModel(layout);
    this.isExact = !!(spec.updateMs || spec.simulate);
    this.tolerance = this.isExact || !stream ? 0 : (stream.tolerance ?? 0) / stream.resolution;
    this.factors = Float64Array.from(stepsPerUnit, (steps, k) => steps / scales[k]);
    this.leeways = this.factors.map((factor, k) => {
      if (k < dimensions) return MAX_OFFSET;
      const turn = rotation === "quaternion" && k < dimensions + 4 ? 1 : periods[k];
      return Math.min(MAX_OFFSET, Math.abs(factor) * turn * MAX_TURN_SHARE) || 0;
    });
  }

  /** Compares what the client expects with a frame. Returns how many are due or leave, and adds to `waiting` those it lacks. */
  plan(selection: Selection, frame: Frame, before: Frame, waiting: Arrival[]): number {
    const { table, slots, count } = this;
    const { remoteness, slots: selected } = selection;
    marks = atLeast(marks, table.lives.length);
    for (let i = 0; i < selection.count; i++) marks[selected[i]] = i + 1;
    let due = 0;
    let kept = 0;
    for (let place = 0; place < count; place++) {
      const slot = slots[place];
      const mark = marks[slot];
      marks[slot] = mark === 0 ? LEFT : 0;
      if (mark > 0) kept++;
      this.compare(place, frame, before, remoteness, mark - 1);
      if (this.urgencies[place] !== NOT_DUE) due++;
    }
    for (let i = 0; kept < selection.count && i < selection.count; i++) {
      if (marks[selected[i]] === 0) continue;
      marks[selected[i]] = 0;
      const life = table.lives[selected[i]] as Life;
      // One that is cut in plain sight must not vanish for a frame.
      const isCut = life.earlier !== undefined && marks[life.earlier.slot] === LEFT;
      waiting.push({ stream: this, life, remoteness: isCut ? 0 : remoteness[i] });
    }
    this.hasLeavers = kept < count;
    for (let place = 0; kept < count && place < count; place++) marks[slots[place]] = 0;
    this.arrivals.length = 0;
    return due;
  }

  /** Writes the updates that are at least as urgent as `least`, and the arrivals. With no encoder, there are none. */
  write(encoder: RangeEncoder | undefined, frame: Frame, before: Frame, least: number): void {
    const { model, urgencies, slots, offsets, pauses, arrivals } = this;
    const { stride, dimensions, stream } = this.table.layout;
    let count = 0;
    let isOff = 0;
    let most = 0;
    for (let place = 0; place < this.count; place++) {
      const urgency = urgencies[place];
      const isSent = urgency === LEAVING || urgency >= least;
      encoder?.choice(model.odds, pauses[place], isSent);
      if (isSent && encoder?.choice(model.odds, LEAVES, urgency === LEAVING)) continue;
      if (count < place) model.move(place, count);
      slots[count] = slots[place];
      if (isSent) this.update(encoder as RangeEncoder, count, frame, before, pauses[place] === SENT_AFTER_PAUSE);
      for (let k = 0; k < stride; k++) {
        const offset = (offsets[count * stride + k] = isSent ? 0 : offsets[place * stride + k]);
        isOff |= offset;
        if (k < dimensions) most = Math.max(most, Math.abs(offset));
      }
      count++;
    }
    this.reserve(count + arrivals.length);
    for (const { id, slot } of arrivals) {
      encoder?.choice(model.odds, ARRIVES, true);
      encoder?.value(id);
      model.add(count);
      this.slots[count] = slot;
      this.offsets.fill(0, count * stride, (count + 1) * stride);
      this.update(encoder as RangeEncoder, count++, frame, undefined, false);
    }
    encoder?.choice(model.odds, ARRIVES, false);
    this.count = count;
    const isSame = !this.hasLeavers && arrivals.length === 0;
    if (isSame && !isOff && !this.subset.offsets) return;
    this.subset = new Subset(
      isSame ? this.subset.slots : this.slots.slice(0, count),
      isOff ? new Int16Array(this.offsets.subarray(0, count * stride)) : undefined,
      most * (stream?.resolution ?? 0) * Math.sqrt(dimensions),
    );
  }

  /** `chosen` is the entity's index in the selection, or -1. */
  private compare(place: number, frame: Frame, before: Frame, remoteness: Float64Array, chosen: number): void {
    const { model, factors, leeways, offsets } = this;
    const { index, stride, dimensions, held } = this.table.layout;
    const elapsedMs = frame.timeMs - before.timeMs;
    const sinceMs = model.advance(place, elapsedMs);
    this.pauses[place] = sinceMs > elapsedMs ? SENT_AFTER_PAUSE : SENT_AGAIN;
    if (chosen < 0) {
      this.urgencies[place] = LEAVING;
      return;
    }
    const slot = this.slots[place];
    const rows = decodedRows(frame, index);
    const settles = sinceMs >= SETTLE_MS && isAtRest(rows, decodedRows(before, index), slot * stride, dimensions);
    const allowed = settles ? 0 : this.tolerance * remoteness[chosen];
    let most = 0;
    let isDue = false;
    for (let k = 0; k < stride; k++) {
      const step = toSteps(rows[slot * stride + k] * factors[k]);
      const offset = model.steps[k] === step ? 0 : model.steps[k] - step;
      const size = Math.abs(offset);
      offsets[place * stride + k] = offset;
      most = Math.max(most, size);
      isDue ||= size > allowed || size > leeways[k];
    }
    let cannotWait = isDue && (this.isExact || most > MAX_OFFSET || sinceMs >= MAX_WAIT_MS);
    for (let k = slot * held.length, end = k + held.length; k < end; k++) {
      cannotWait ||= frame.held[index][k] !== before.held[index][k];
    }
    this.urgencies[place] = cannotWait ? Infinity : isDue ? (most * (sinceMs + 1)) / remoteness[chosen] : NOT_DUE;
  }

  /** `before` is undefined for an arrival. */
  private update(encoder: RangeEncoder, place: number, frame: Frame, before: Frame | undefined, paused: boolean): void {
    const { model, factors } = this;
    const { index, stride, dimensions, held } = this.table.layout;
    const slot = this.slots[place];
    for (let k = 0; k < held.length; k++) {
      const value = frame.held[index][slot * held.length + k];
      if (model.changes(encoder, k, value !== before?.held[index][slot * held.length + k])) encoder.value(value);
    }
    const rows = decodedRows(frame, index);
    for (let k = 0; k < stride; k++) model.steps[k] = toSteps(rows[slot * stride + k] * factors[k]);
    // After a pause the speed is a mean, which would carry one that has stopped past its place again.
    model.update(encoder, place, paused && isAtRest(rows, decodedRows(before as Frame, index), slot * stride, dimensions));
  }

  private reserve(count: number): void {
    this.slots = atLeast(this.slots, count);
    this.pauses = atLeast(this.pauses, count);
    this.urgencies = atLeast(this.urgencies, count);
    this.offsets = atLeast(this.offsets, count * this.table.layout.stride);
  }
}
