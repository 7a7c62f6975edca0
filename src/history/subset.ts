import { stepOf, valueAt } from "../definition/quantisation.js";
import type { Frame, Life } from "./history.js";

/** Up to this many look-ups, or this many members, a search beats building a map. */
const FEW = 16;

/** The entities of one type that one client held in one frame. Its size follows them, and not the world. */
export class Subset {
  private places: Map<number, number> | undefined;
  private searches = 0;

  /**
   * `slots` are in any order, and must not change. A streamed type's entities may be held a little off: `offsets` then
   * has the steps to add to each number of each, and no position is off by more than `slack` world units.
   */
  constructor(
    readonly slots: Int32Array,
    readonly offsets?: Int16Array,
    readonly slack = 0,
  ) {}

  /** Most keep their place from one frame to the next, so `likelyPlace` saves a search. */
  has(slot: number, likelyPlace = 0): boolean {
    return (likelyPlace < this.slots.length && this.slots[likelyPlace] === slot) || this.placeOf(slot) >= 0;
  }

  /** A slot's index in `slots`, or -1. */
  placeOf(slot: number): number {
    const { slots } = this;
    if (!this.places) {
      if (slots.length <= FEW || ++this.searches <= FEW) return slots.indexOf(slot);
      this.places = new Map();
      for (let place = 0; place < slots.length; place++) this.places.set(slots[place], place);
    }
    return this.places.get(slot) ?? -1;
  }

  /** Writes a member's numbers, as the client held them, to the start of `out`. */
  readRow(life: Life, frame: Frame, out: Float64Array, place = this.placeOf(life.slot)): Float64Array {
    const { layout } = life.table;
    const { stride } = layout;
    const rows = frame.rows[layout.index];
    for (let k = 0; k < stride; k++) {
      const value = rows[life.slot * stride + k];
      const offset = this.offsets?.[place * stride + k];
      out[k] = offset ? valueAt(layout, k, stepOf(layout, k, value) + offset) : value;
    }
    return out;
  }
}

export const NOBODY = /* @__PURE__ */ new Subset(/* @__PURE__ */ new Int32Array(0));
