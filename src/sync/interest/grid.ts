import type { Vec3 } from "../../geometry/vector.js";
import { Nearest } from "./nearest.js";

/** Cells along each side of the grid, at most, as a power of two. */
const MAX_SIDE_BITS = 9;

/** The two level axes, and then the height. */
export const levelAxes = (dimensions: number, up: number): Vec3 =>
  dimensions === 2 || up === 2 ? [0, 1, 2] : up === 1 ? [0, 2, 1] : [1, 2, 0];

/**
 * Finds the entities of one frame that are near a point. The grid wraps round, so it needs no bounds: places that are
 * far apart may share a cell, which costs only a test of their distance.
 */
export class Grid {
  /** What the last search found: slots, and the squares of their distances. */
  slots = new Int32Array(0);
  squares = new Float64Array(0);
  /** How many entities it holds. */
  count = 0;
  /** The entities in the order of their cells, with three numbers each: two level coordinates and the height. */
  private sortedSlots = new Int32Array(0);
  private points = new Float64Array(0);
  /** The axes that those three numbers lie along. */
  private readonly axes: Vec3;
  private cells = new Int32Array(0);
  /** Where each cell's entities start, and after the last cell, `count`. */
  private starts = new Int32Array(0);
  private bits = 0;
  private cellsPerUnit = 1;
  /** Of the finite reaches that have been searched since the last `fill`. */
  private logReaches = 0;
  private searches = 0;

  constructor(
    private readonly dimensions: number,
    private readonly stride: number,
    up: number,
  ) {
    this.axes = levelAxes(dimensions, up);
  }

  /** Takes a frame's rows. Cells suit the last frame's searches, or `reach` if it had none. */
  fill(rows: Float64Array, slotCount: number, reach: number): void {
    if (this.cells.length < slotCount) this.grow(slotCount + (slotCount >> 1));
    const typical = this.searches > 0 ? Math.exp(this.logReaches / this.searches) : reach;
    this.logReaches = this.searches = 0;
    this.cellsPerUnit = 2 / typical;
    this.bits = typical < Infinity ? Math.min(MAX_SIDE_BITS, (33 - Math.clz32(slotCount)) >> 1) : 0;
    const cellCount = 1 << (2 * this.bits);
    if (this.starts.length === cellCount + 1) this.starts.fill(0);
    else this.starts = new Int32Array(cellCount + 1);
    this.countCells(rows, slotCount);
    const { starts } = this;
    for (let cell = 1; cell <= cellCount; cell++) starts[cell] += starts[cell - 1];
    this.count = starts[cellCount];
    this.sort(rows, slotCount);
  }

  /** Fills `slots` and `squares` with what is within `reach` of a point, and returns how many that is. */
  within(centre: Vec3, reach: number): number {
    const { starts, bits, cellsPerUnit, axes } = this;
    if (reach < Infinity) {
      this.logReaches += Math.log(reach);
      this.searches++;
    }
    const side = 1 << bits;
    const left = Math.floor((centre[axes[0]] - reach) * cellsPerUnit);
    const top = Math.floor((centre[axes[1]] - reach) * cellsPerUnit);
    const width = Math.floor((centre[axes[0]] + reach) * cellsPerUnit) - left + 1;
    const height = Math.floor((centre[axes[1]] + reach) * cellsPerUnit) - top + 1;
    if (!(width < side && height < side)) return this.scan(0, this.count, centre, reach, 0);
    const first = left & (side - 1);
    const end = first + (width | 0);
    let found = 0;
    for (let k = 0; k < height; k++) {
      const row = (((top | 0) + k) & (side - 1)) << bits;
      found = this.scan(starts[row + first], starts[row + Math.min(end, side)], centre, reach, found);
      if (end > side) found = this.scan(starts[row], starts[row + end - side], centre, reach, found);
    }
    return found;
  }

  /** As `within`, for the nearest of some points. It takes each entity once, however their reaches overlap. */
  withinAny(centres: readonly Vec3[], reach: number): number {
    const { points, slots, squares, sortedSlots } = this;
    const [u, v, w] = this.axes;
    const nearest = new Nearest(centres.map((at) => [at[u], at[v], this.dimensions === 3 ? at[w] : 0]));
    let found = 0;
    for (let i = 0; i < this.count; i++) {
      for (let k = 0; k < 3; k++) nearest.from[k] = points[3 * i + k];
      nearest.find();
      slots[found] = sortedSlots[i];
      squares[found] = nearest.square;
      found += +(nearest.square <= reach * reach);
    }
    return found;
  }

  private scan(from: number, to: number, centre: Vec3, reach: number, foundBefore: number): number {
    const { points, sortedSlots, slots, squares, axes } = this;
    const u = centre[axes[0]];
    const v = centre[axes[1]];
    const w = this.dimensions === 3 ? centre[axes[2]] : 0;
    const limit = reach * reach;
    let found = foundBefore;
    for (let i = from; i < to; i++) {
      const du = points[3 * i] - u;
      const dv = points[3 * i + 1] - v;
      const dw = points[3 * i + 2] - w;
      const square = du * du + dv * dv + dw * dw;
      // Written in any case, which leaves no branch to mispredict.
      slots[found] = sortedSlots[i];
      squares[found] = square;
      found += +(square <= limit);
    }
    return found;
  }

  private countCells(rows: Float64Array, slotCount: number): void {
    const { cells, starts, stride, bits, cellsPerUnit } = this;
    const [u, v] = this.axes;
    const mask = (1 << bits) - 1;
    for (let slot = 0, at = 0; slot < slotCount; slot++, at += stride) {
      if (Number.isNaN(rows[at])) cells[slot] = -1;
      else {
        const column = Math.floor(rows[at + u] * cellsPerUnit) & mask;
        const cell = ((Math.floor(rows[at + v] * cellsPerUnit) & mask) << bits) | column;
        cells[slot] = cell;
        starts[cell]++;
      }
    }
  }

  /** Each cell's number in `starts` goes from its end to its start. */
  private sort(rows: Float64Array, slotCount: number): void {
    const { cells, starts, stride, points, sortedSlots } = this;
    const [u, v, w] = this.axes;
    const isDeep = this.dimensions === 3;
    for (let slot = slotCount - 1, at = slot * stride; slot >= 0; slot--, at -= stride) {
      if (cells[slot] < 0) continue;
      const place = --starts[cells[slot]];
      sortedSlots[place] = slot;
      const height = isDeep ? rows[at + w] : 0;
      // One that is nowhere is infinitely far from everywhere.
      const isNowhere = Number.isNaN(rows[at + u] + rows[at + v] + height);
      points[3 * place] = isNowhere ? Infinity : rows[at + u];
      points[3 * place + 1] = isNowhere ? 0 : rows[at + v];
      points[3 * place + 2] = isNowhere ? 0 : height;
    }
  }

  private grow(capacity: number): void {
    this.cells = new Int32Array(capacity);
    this.sortedSlots = new Int32Array(capacity);
    this.points = new Float64Array(3 * capacity);
    this.slots = new Int32Array(capacity);
    this.squares = new Float64Array(capacity);
  }
}
