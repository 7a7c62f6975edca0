import { atLeast } from "../../base/columns.js";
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
/** By their slots, entities are due up to 31 times this much sooner, or a starved crowd would all come in one frame. */
const STAGGER_MS = 50;
/** Whatever its distance, tolerance lets an angle be off by a 16th of a turn, and a quaternion's parts by a 16th. */
const MAX_TURN_SHARE = 1 / 16;

/** What an entity's urgency may be, beside the numbers between 0 and Infinity. */
const NOT_DUE = 0;
const LEAVING = -1;

/** By slot, one more than the entity's index in the selection at hand, or this for one that has just left. Else 0. */
const LEFT = -1;
let allMarks = new Int32Array(0);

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
  /** By place: the true steps, a row for each entity, and its index in the selection, or -1. */
  private steps = new Float64Array(0);
  private chosen = new Int32Array(0);
  /** Whether tolerance leaves any entity off in the frame at hand. */
  private mayBeOff = false;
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
    this.arrivals.length = 0;
    this.match(selection, waiting);
    this.model.advance(this.count, frame.timeMs - before.timeMs);
    return this.compare(selection.remoteness, frame, before);
  }

  /** Writes the updates that are at least as urgent as `least`, and the arrivals. With no encoder, there are none. */
  write(encoder: RangeEncoder | undefined, frame: Frame, before: Frame, least: number): void {
    const { count } = this;
    if (encoder) this.writeUpdates(encoder, frame, before, least);
    const isSame = this.count === count && this.arrivals.length === 0;
    if (encoder) this.writeArrivals(encoder, frame);
    const slots = isSame ? this.subset.slots : this.slots.slice(0, this.count);
    if (this.mayBeOff || least > Number.MIN_VALUE) this.subset = this.withOffsets(slots);
    else if (!isSame || this.subset.offsets) this.subset = new Subset(slots);
  }

  private match({ count: selected, slots: wanted, remoteness }: Selection, waiting: Arrival[]): void {
    const { table, slots, chosen, count } = this;
    const marks = (allMarks = atLeast(allMarks, table.lives.length));
    for (let i = 0; i < selected; i++) marks[wanted[i]] = i + 1;
    let kept = 0;
    for (let place = 0; place < count; place++) {
      const mark = marks[slots[place]];
      chosen[place] = mark - 1;
      marks[slots[place]] = mark === 0 ? LEFT : 0;
      if (mark > 0) kept++;
    }
    for (let i = 0; kept < selected && i < selected; i++) {
      if (marks[wanted[i]] === 0) continue;
      marks[wanted[i]] = 0;
      const life = table.lives[wanted[i]] as Life;
      // One that is cut in plain sight must not vanish for a frame.
      const isCut = life.earlier !== undefined && marks[life.earlier.slot] === LEFT;
      waiting.push({ stream: this, life, remoteness: isCut ? 0 : remoteness[i] });
    }
    for (let place = 0; kept < count && place < count; place++) marks[slots[place]] = 0;
  }

  /** Fills `steps` and `urgencies`. */
  private compare(remoteness: Float64Array, frame: Frame, before: Frame): number {
    const { factors, leeways, steps, slots, chosen, urgencies, tolerance, isExact, count } = this;
    const { expected, sinceMs } = this.model;
    const { index, stride, dimensions, held } = this.table.layout;
    const [rows, earlier] = [decodedRows(frame, index), decodedRows(before, index)];
    const [heldNow, heldBefore] = [frame.held[index], before.held[index]];
    let due = 0;
    let isOff = false;
    for (let place = 0; place < count; place++) {
      const slot = slots[place];
      let urgency = LEAVING;
      if (chosen[place] >= 0) {
        const far = remoteness[chosen[place]];
        const ms = sinceMs[place];
        const allowed = ms >= SETTLE_MS && isAtRest(rows, earlier, slot * stride, dimensions) ? 0 : tolerance * far;
        let most = 0;
        let beyond = 0;
        for (let k = 0, at = place * stride; k < stride; k++, at++) {
          steps[at] = toSteps(rows[slot * stride + k] * factors[k]);
          // Infinity that stays gives NaN, which is no miss.
          const size = Math.abs(expected[at] - steps[at]) || 0;
          most += size;
          beyond |= +(size > allowed) | +(size > leeways[k]);
        }
        urgency = beyond === 0 ? NOT_DUE : (most * (ms + 1)) / far;
        if (beyond !== 0 && (isExact || most > MAX_OFFSET || ms + (slot & 31) * STAGGER_MS >= MAX_WAIT_MS))
          urgency = Infinity;
        for (let k = slot * held.length, end = k + held.length; k < end; k++) {
          if (heldNow[k] !== heldBefore[k]) urgency = Infinity;
        }
        isOff ||= urgency === NOT_DUE && most > 0;
      }
      urgencies[place] = urgency;
      if (urgency !== NOT_DUE) due++;
    }
    this.mayBeOff = isOff;
    return due;
  }

  /** From the last to the first, so that the last can take the place of one that leaves. */
  private writeUpdates(encoder: RangeEncoder, frame: Frame, before: Frame, least: number): void {
    const { model, urgencies, slots, steps } = this;
    const { odds, sinceMs, expected } = model;
    const { index, stride, dimensions, held } = this.table.layout;
    const [rows, earlier] = [decodedRows(frame, index), decodedRows(before, index)];
    const elapsedMs = frame.timeMs - before.timeMs;
    for (let place = this.count - 1; place >= 0; place--) {
      const leaves = urgencies[place] === LEAVING;
      const paused = sinceMs[place] > elapsedMs;
      if (!encoder.choice(odds, paused ? SENT_AFTER_PAUSE : SENT_AGAIN, leaves || urgencies[place] >= least)) continue;
      if (encoder.choice(odds, LEAVES, leaves)) {
        const last = --this.count;
        model.move(last, place);
        slots[place] = slots[last];
        for (const column of [steps, expected]) column.copyWithin(place * stride, last * stride, (last + 1) * stride);
        continue;
      }
      if (held.length > 0) this.writeHeld(encoder, slots[place], frame, before);
      // After a pause the speed is a mean, which would carry one that has stopped past its place again.
      model.update(encoder, place, steps, paused && isAtRest(rows, earlier, slots[place] * stride, dimensions));
    }
  }

  private writeArrivals(encoder: RangeEncoder, frame: Frame): void {
    const { model, factors, arrivals } = this;
    const { index, stride } = this.table.layout;
    const rows = decodedRows(frame, index);
    const count = this.count + arrivals.length;
    this.slots = atLeast(this.slots, count);
    this.chosen = atLeast(this.chosen, count);
    this.urgencies = atLeast(this.urgencies, count);
    this.steps = atLeast(this.steps, count * stride);
    for (const { id, slot } of arrivals) {
      const place = this.count++;
      encoder.choice(model.odds, ARRIVES, true);
      encoder.value(id);
      this.slots[place] = slot;
      for (let k = 0; k < stride; k++) this.steps[place * stride + k] = toSteps(rows[slot * stride + k] * factors[k]);
      this.writeHeld(encoder, slot, frame, undefined);
      model.add(place);
      model.update(encoder, place, this.steps, false);
    }
    encoder.choice(model.odds, ARRIVES, false);
  }

  private writeHeld(encoder: RangeEncoder, slot: number, frame: Frame, before: Frame | undefined): void {
    const { index, held } = this.table.layout;
    for (let k = 0, at = slot * held.length; k < held.length; k++, at++) {
      const value = frame.held[index][at];
      if (this.model.changes(encoder, k, value !== before?.held[index][at])) encoder.value(value);
    }
  }

  private withOffsets(slots: Int32Array): Subset {
    const { steps, count } = this;
    const { expected } = this.model;
    const { stride, dimensions, stream } = this.table.layout;
    const offsets = new Int16Array(count * stride);
    let most = 0;
    for (let at = 0; at < offsets.length; at += stride) {
      for (let k = 0; k < stride; k++) offsets[at + k] = expected[at + k] - steps[at + k];
      // An OR is within twice the greatest, and needs no branch.
      for (let k = 0; k < dimensions; k++) most |= Math.abs(offsets[at + k]);
    }
    return new Subset(slots, offsets, most * (stream?.resolution ?? 0) * Math.sqrt(dimensions));
  }
}
