import { atLeast } from "../../base/columns.js";
import type { Frame, Life, Table } from "../../history/history.js";
import { StreamModel } from "../../history/stream-model.js";
import { NOBODY, Subset } from "../../history/subset.js";
import type { BitEncoder } from "../../wire/bit-coder.js";
import type { Selection } from "../interest/chooser.js";
import { Plan } from "./plan.js";

/** By slot, one more than the entity's index in the selection at hand, or this for one that has just left. Else 0. */
const LEFT = -1;
let allMarks = new Int32Array(0);
/** Indexes in the list of those that are sent. */
let allListed = new Int32Array(0);

/** An entity that the client should have, and has not. */
export interface Arrival {
  readonly stream: TypeStream;
  readonly life: Life;
  /** 0 for one that cannot wait. */
  readonly remoteness: number;
}

/** One streamed type, for one connection. Each frame is planned and then written, before another connection's is. */
export class TypeStream {
  /** What the client holds, once the frame is written. */
  subset = NOBODY;
  /** The lives that enter with the frame that is being written. */
  readonly arrivals: Life[] = [];
  readonly planned: Plan;
  readonly model: StreamModel;
  /** By place. */
  private slots = new Int32Array(0);

  constructor(readonly table: Table) {
    this.model = new StreamModel(table.layout);
    this.planned = Plan.of(table);
  }

  /** Compares what the client expects with a frame. Returns how many are due or leave, and adds to `waiting` those it lacks. */
  plan(selection: Selection, frame: Frame, before: Frame, waiting: Arrival[]): number {
    const { planned, model, slots } = this;
    if (this.arrivals.length > 0) this.arrivals.length = 0;
    planned.fit(model.count);
    this.match(selection, waiting);
    // From the last to the first, so that the last can take the place of one that leaves.
    for (let i = planned.leaverCount - 1; i >= 0; i--) {
      const place = planned.leavers[i];
      model.remove(place);
      slots[place] = slots[model.count];
      planned.remoteness[place] = planned.remoteness[model.count];
    }
    model.advance(frame.timeMs - before.timeMs);
    planned.compare(model, slots, frame, before);
    return planned.leaverCount + planned.dueCount;
  }

  /** Writes the leavers, the updates that are due, and the arrivals. With no encoder, there are none. */
  write(encoder: BitEncoder | undefined, frame: Frame, before: Frame): void {
    const { planned, model } = this;
    const { leavers, leaverCount, due, dueCount } = planned;
    const { count } = model;
    if (encoder) {
      encoder.list(count + leaverCount, leavers, leaverCount);
      if (encoder.list(count, due, dueCount) > 0) this.writeUpdates(encoder, frame, before);
      this.writeArrivals(encoder, frame);
    }
    const isSame = leaverCount === 0 && this.arrivals.length === 0;
    const slots = isSame ? this.subset.slots : this.slots.slice(0, model.count);
    if (planned.isOff) this.subset = planned.subsetOf(slots, count);
    else if (!isSame || this.subset.offsets) this.subset = new Subset(slots);
  }

  private match({ count: selected, slots: wanted, remoteness }: Selection, waiting: Arrival[]): void {
    const { table, slots, planned } = this;
    const { count } = this.model;
    const { remoteness: byPlace, leavers } = planned;
    const marks = (allMarks = atLeast(allMarks, table.lives.length));
    for (let i = 0; i < selected; i++) marks[wanted[i]] = i + 1;
    let left = 0;
    for (let place = 0; place < count; place++) {
      const slot = slots[place];
      const mark = marks[slot];
      marks[slot] = mark === 0 ? LEFT : 0;
      if (mark === 0) leavers[left++] = place;
      else byPlace[place] = remoteness[mark - 1];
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

  private writeUpdates(encoder: BitEncoder, frame: Frame, before: Frame): void {
    const { model, slots, planned } = this;
    const { due, dueCount } = planned;
    const { sinceMs } = model;
    const { index, held } = this.table.layout;
    const listed = (allListed = atLeast(allListed, dueCount));
    for (let k = 0, now = frame.held[index], then = before.held[index]; k < held.length; k++) {
      let changed = 0;
      for (let i = 0; i < dueCount; i++) {
        const at = slots[due[i]] * held.length + k;
        if (now[at] === then[at]) continue;
        listed[changed++] = i;
        encoder.value(now[at]);
      }
      encoder.list(dueCount, listed, changed);
    }

    // After a pause the speed is a mean, which would carry one that has stopped past its place again.
    const elapsedMs = frame.timeMs - before.timeMs;
    let halted = 0;
    for (let i = 0; i < dueCount; i++)
      if (sinceMs[due[i]] > elapsedMs && planned.isAtRest(due[i])) listed[halted++] = i;
    model.update(encoder, due, dueCount, planned);
    encoder.list(dueCount, listed, halted);
    for (let i = 0; i < halted; i++) model.halt(due[listed[i]]);
  }

  private writeArrivals(encoder: BitEncoder, frame: Frame): void {
    const { model, planned, arrivals } = this;
    const { index, held } = this.table.layout;
    encoder.whole(0, arrivals.length);
    if (arrivals.length === 0) return;
    planned.slots = this.slots = atLeast(this.slots, model.count + arrivals.length);
    for (const { id, slot } of arrivals) {
      this.slots[model.count] = slot;
      encoder.value(id);
      for (let k = 0; k < held.length; k++) encoder.value(frame.held[index][slot * held.length + k]);
      model.add(encoder, planned);
    }
  }
}
