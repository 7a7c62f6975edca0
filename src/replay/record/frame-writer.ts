import { atLeast } from "../../base/columns.js";
import { stepOf, valueAt } from "../../definition/quantisation.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Frame, Life } from "../../history/history.js";
import { NOBODY } from "../../history/subset.js";
import { writeDouble, writeIds, writeText } from "../../wire/byte-values.js";
import { ByteWriter } from "../../wire/bytes.js";
import { writeHeldSubset } from "../format/streamed.js";
import {
  HAS_AHEAD,
  HAS_HIDDEN,
  HAS_OVER,
  OWN_UNIT,
  single,
  singleBits,
  UNITS_PER_FRAME,
  UNITS_PER_MS,
  writeHeld,
} from "../format/values.js";
import type { ClientView } from "./view-log.js";

/** Writes the entities of one type, each as its difference from the frame before. */
class TypeWriter {
  /** In the file's order. */
  roster: Life[] = [];
  /** By slot. */
  readonly places: number[] = [];
  private readonly listed: (Life | undefined)[] = [];
  private readonly isPresent: boolean[] = [];
  /** By slot and field: the last value, its bits as a float32 or its step, and how much those last changed. */
  private last = new Float64Array(0);
  private bits = new Int32Array(0);
  private steps = new Int32Array(0);
  private readonly held: unknown[] = [];

  constructor(readonly layout: TrackedType) {}

  readonly placeOf = (slot: number): number => (this.listed[slot] ? this.places[slot] : -1);

  /** `lives` is undefined if they are those of the last frame. */
  writeRoster(writer: ByteWriter, lives: readonly Life[] | undefined, isKey: boolean): void {
    const { listed, isPresent } = this;
    if (!lives && !isKey) {
      writer.byte(0);
      return;
    }
    const arrived: Life[] = [];
    for (const life of lives ?? this.roster) {
      while (listed.length <= life.slot) this.addSlot();
      if (listed[life.slot] === life) isPresent[life.slot] = true;
      else arrived.push(life);
    }
    const gone: number[] = [];
    const stayed = this.roster.filter(({ slot }, place) => {
      const stays = isPresent[slot];
      isPresent[slot] = false;
      if (!stays) listed[slot] = undefined;
      if (!stays && !isKey) gone.push(place);
      return stays;
    });
    this.roster = stayed.concat(arrived);
    const from = isKey ? 0 : stayed.length;
    writer.varint((this.roster.length - from) * 2 + (gone.length > 0 ? 1 : 0));
    if (gone.length > 0) writer.varint(gone.length);
    for (let i = 0; i < gone.length; i++) writer.varint(gone[i] - (i > 0 ? gone[i - 1] + 1 : 0));
    this.roster.forEach((life, place) => {
      this.places[life.slot] = place;
      if (place < from) return;
      writer.byte(place < stayed.length ? 1 : 0);
      writeText(writer, life.id);
      this.begin(life);
    });
  }

  writeValues(writer: ByteWriter, rows: Float64Array, heldRows: readonly unknown[]): void {
    const { roster, last, steps, held } = this;
    const { stride } = this.layout;
    const heldStride = this.layout.held.length;
    const fields = stride + heldStride;
    for (let i = 0; i < roster.length; i++) {
      const at = roster[i].slot * stride;
      const heldAt = roster[i].slot * heldStride - stride;
      for (let first = 0; first < fields; first += 8) {
        const end = Math.min(fields, first + 8);
        let changes = 0;
        for (let k = first; k < end; k++) {
          const isSame = k < stride ? Object.is(rows[at + k], last[at + k]) : heldRows[heldAt + k] === held[heldAt + k];
          if (!isSame) changes |= 1 << (k - first);
          else if (k < stride) steps[at + k] = 0;
        }
        writer.byte(changes);
        for (let k = first; changes !== 0; k++, changes >>= 1) {
          if ((changes & 1) === 0) continue;
          if (k < stride) this.writeNumber(writer, rows, at + k, k);
          else writeHeld(writer, (held[heldAt + k] = heldRows[heldAt + k]));
        }
      }
    }
  }

  /** Nearly every value is a float32 times its scale, or a stream's step, and steady motion makes those bits foreseeable. */
  private writeNumber(writer: ByteWriter, rows: Float64Array, at: number, k: number): void {
    const { layout } = this;
    const value = rows[at];
    this.last[at] = value;
    if (layout.stream) singleBits[0] = stepOf(layout, k, value);
    else single[0] = value / layout.scales[k];
    const stored = layout.stream ? valueAt(layout, k, singleBits[0]) : single[0] * layout.scales[k];
    const before = this.bits[at];
    const step = (singleBits[0] - before) | 0;
    const surprise = (step - this.steps[at]) | 0;
    let code = ((surprise << 1) ^ (surprise >> 31)) + 1;
    if (code === 0 || !Object.is(stored, value)) {
      this.steps[at] = 0;
      writer.byte(0);
      writeDouble(writer, value);
      return;
    }
    this.bits[at] = singleBits[0];
    this.steps[at] = before === 0 ? 0 : step;
    // A varint, in 32-bit arithmetic.
    for (; code >>> 7 !== 0; code >>>= 7) writer.byte((code & 127) | 128);
    writer.byte(code);
  }

  private addSlot(): void {
    const { stride, held } = this.layout;
    this.listed.push(undefined);
    this.isPresent.push(false);
    this.places.push(0);
    for (let k = 0; k < held.length; k++) this.held.push(undefined);
    const length = this.listed.length * stride;
    this.last = atLeast(this.last, length);
    this.bits = atLeast(this.bits, length);
    this.steps = atLeast(this.steps, length);
  }

  private begin(life: Life): void {
    const { slot } = life;
    const { stride, held } = this.layout;
    this.listed[slot] = life;
    for (let at = slot * stride; at < (slot + 1) * stride; at++) this.last[at] = this.bits[at] = this.steps[at] = 0;
    this.held.fill(undefined, slot * held.length, (slot + 1) * held.length);
  }
}

/** Writes frames and their viewers, in runs that can each be read alone. */
export class FrameWriter {
  readonly writer = new ByteWriter();
  /** Of the open run. */
  count = 0;
  fromMs = 0;
  toMs = 0;
  private readonly types: TypeWriter[];
  private viewers: string[] = [];
  private lags: number[] = [];
  /** By viewer and streamed type, the list that was last written. */
  private lists: (Int32Array | undefined)[][] = [];

  constructor(layouts: readonly TrackedType[]) {
    this.types = layouts.map((layout) => new TypeWriter(layout));
  }

  /** `livesOf` may give undefined for a type whose lives are those of the last frame. */
  write(
    frame: Frame,
    livesOf: (type: number) => readonly Life[] | undefined,
    clientViews: readonly ClientView[],
  ): void {
    const { writer, types } = this;
    const isKey = this.count++ === 0;
    if (isKey) this.fromMs = this.toMs = frame.timeMs;
    writer.varint(Math.round((frame.timeMs - this.toMs) * UNITS_PER_MS));
    this.toMs = frame.timeMs;
    for (let index = 0; index < types.length; index++) {
      types[index].writeRoster(writer, livesOf(index), isKey);
      types[index].writeValues(writer, frame.rows[index], frame.held[index]);
    }
    const isSame =
      !isKey && clientViews.length === this.viewers.length && clientViews.every(({ id }, i) => id === this.viewers[i]);
    writer.byte(isSame ? 0 : 1);
    if (!isSame) {
      this.viewers = clientViews.map(({ id }) => id);
      this.lags = clientViews.map(() => 0);
      this.lists = clientViews.map(() => []);
      writeIds(writer, this.viewers);
    }
    for (let i = 0; i < clientViews.length; i++) this.writeViewer(frame, clientViews[i], i);
  }

  /** A copy of the open run. The next frame starts another. */
  take(): Uint8Array {
    const bytes = this.writer.bytes().slice();
    this.writer.reset();
    this.count = 0;
    return bytes;
  }

  private writeViewer(frame: Frame, { view, own, visible }: ClientView, place: number): void {
    const { writer, types, lags } = this;
    const { overMs, aheadMs } = view;
    const flags = (visible ? HAS_HIDDEN : 0) | (overMs > 0 ? HAS_OVER : 0) | (aheadMs > 0 ? HAS_AHEAD : 0);
    writer.varint(own.length * OWN_UNIT + flags);
    const lag = (frame.number - view.frame) * UNITS_PER_FRAME - Math.floor(view.fraction * UNITS_PER_FRAME);
    writer.signed(lag - lags[place]);
    lags[place] = lag;
    if (overMs > 0) writer.varint(Math.round(overMs * UNITS_PER_MS));
    if (aheadMs > 0) writer.varint(Math.round(aheadMs * UNITS_PER_MS));
    for (const { table, slot } of own) {
      writer.varint(types[table.layout.index].places[slot] * types.length + table.layout.index);
    }
    if (!visible) this.lists[place].length = 0;
    for (let index = 0; visible && index < types.length; index++) {
      const { roster, layout, placeOf } = types[index];
      const subset = visible[index];
      if (layout.stream) {
        const lists = this.lists[place];
        lists[index] = writeHeldSubset(writer, subset ?? NOBODY, layout.stride, placeOf, lists[index]);
        continue;
      }
      for (let first = 0; first < roster.length; first += 8) {
        let hidden = 0;
        for (let i = first; subset && i < first + 8 && i < roster.length; i++) {
          if (!subset.has(roster[i].slot)) hidden |= 1 << (i - first);
        }
        writer.byte(hidden);
      }
    }
  }
}
