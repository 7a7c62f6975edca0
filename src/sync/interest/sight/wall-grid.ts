import type { Visitor } from "../../../geometry/box-tree.js";
import type { Ray } from "../../../geometry/ray.js";
import { type Point, type Prism, spineOf } from "./prisms.js";

/** A row of cells costs a search as much as several walls do. */
const CELLS_PER_WALL = 0.5;
const MAX_SIDE = 256;

/**
 * Finds the walls near a line on the level, several times as fast as a tree does. It spans the walls' middles, and its
 * outer cells run on without end, so one vast floor does not coarsen it.
 */
export class WallGrid {
  /** The walls of each cell, row by row, and where each cell's start. */
  private readonly walls: Int32Array;
  private readonly starts: Int32Array;
  /** For each of `walls`, the five numbers of `spineOf`, and its top. */
  private readonly figures: Float64Array;
  private readonly side: number;
  private readonly least: Point;
  private readonly scales: Point;
  readonly crossed: Int32Array;
  /** For each wall, the last search that listed it. */
  private readonly searches: Float64Array;
  private search = 0;
  private readonly outlines: readonly (readonly Point[])[];

  constructor(prisms: readonly Prism[]) {
    const outlines = (this.outlines = prisms.map(({ outline }) => outline));
    this.side = Math.max(1, Math.min(MAX_SIDE, Math.round(Math.sqrt(CELLS_PER_WALL * outlines.length))));
    const middles = [0, 1].map((k) => outlines.map((outline) => (outline[0][k] + outline[outline.length / 2][k]) / 2));
    const [us, vs] = middles.map((all) => all.sort((a, b) => a - b));
    const scaleOf = (all: number[]) => this.side / (all[all.length - 1] - all[0] || 1);
    this.least = [us[0] ?? 0, vs[0] ?? 0];
    this.scales = [scaleOf(us), scaleOf(vs)];
    const cells = Array.from({ length: this.side * this.side }, (): number[] => []);
    for (const wall of outlines.keys()) for (const cell of this.cellsOf(wall)) cells[cell].push(wall);
    this.walls = Int32Array.from(cells.flat());
    this.starts = startsOf(cells);
    const figures = prisms.map(({ outline, top }) => [...spineOf(outline), top]);
    this.figures = Float64Array.from(cells.flat().flatMap((wall) => figures[wall]));
    this.crossed = new Int32Array(this.walls.length);
    this.searches = new Float64Array(prisms.length);
  }

  /** The walls that share a cell with one. */
  neighboursOf(wall: number): Set<number> {
    const { walls, starts } = this;
    return new Set(this.cellsOf(wall).flatMap((cell) => [...walls.subarray(starts[cell], starts[cell + 1])]));
  }

  at(point: { readonly u: number; readonly v: number }, visitor: Visitor): void {
    const cell = this.indexOf(point.v, 1) * this.side + this.indexOf(point.u, 0);
    for (let i = this.starts[cell]; i < this.starts[cell + 1]; i++) visitor.visit(this.walls[i]);
  }

  /**
   * Lists in `crossed` the walls that a line may cross and whose top is at least `height`, each once, from near to far.
   * Returns how many. Takes the ray's x and y as the level axes.
   */
  along({ x, y, dx, dy, length }: Ray, height: number): number {
    const { walls, figures, starts, side, crossed, searches } = this;
    const search = ++this.search;
    const last = this.indexOf(y + dy * length, 1);
    const first = this.indexOf(y, 1);
    const step = last < first ? -1 : 1;
    // Where the line leaves a row, in columns, and how far that moves with each.
    const edge = this.least[1] + (step > 0 ? first + 1 : first) / this.scales[1];
    let leaves = (x + ((edge - y) * dx) / dy - this.least[0]) * this.scales[0];
    const shift = ((step * dx) / dy / this.scales[1]) * this.scales[0];
    const lastColumn = this.indexOf(x + dx * length, 0);
    let column = this.indexOf(x, 0);
    let count = 0;
    for (let row = first; row !== last + step; row += step, leaves += shift) {
      const next = row === last ? lastColumn : leaves >= side ? side - 1 : leaves > 0 ? leaves | 0 : 0;
      const end = starts[row * side + Math.max(column, next) + 1];
      for (let i = starts[row * side + Math.min(column, next)], at = 6 * i; i < end; i++, at += 6) {
        const reach = Math.abs(figures[at + 3] * dx - figures[at + 2] * dy) + figures[at + 4];
        const aside = Math.abs((figures[at + 1] - y) * dx - (figures[at] - x) * dy);
        // Written in any case, which leaves no branch to mispredict.
        crossed[count] = i;
        count += +(aside <= reach) & +(figures[at + 5] >= height);
      }
      column = next;
    }
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const wall = walls[crossed[i]];
      crossed[kept] = wall;
      kept += +(searches[wall] !== search);
      searches[wall] = search;
    }
    return kept;
  }

  private indexOf(value: number, axis: number): number {
    const index = (value - this.least[axis]) * this.scales[axis];
    return index >= this.side ? this.side - 1 : index > 0 ? index | 0 : 0;
  }

  private cellsOf(wall: number): number[] {
    const [columns, rows] = [0, 1].map((axis) => {
      const indexes = this.outlines[wall].map((corner) => this.indexOf(corner[axis], axis));
      const first = Math.min(...indexes);
      return Array.from({ length: Math.max(...indexes) - first + 1 }, (_, k) => first + k);
    });
    return rows.flatMap((row) => columns.map((column) => row * this.side + column));
  }
}

/** Where each list would start if they were put end to end, and then where the last would end. */
export function startsOf(lists: readonly (readonly unknown[])[]): Int32Array {
  const starts = new Int32Array(lists.length + 1);
  for (const [index, { length }] of lists.entries()) starts[index + 1] = starts[index] + length;
  return starts;
}
