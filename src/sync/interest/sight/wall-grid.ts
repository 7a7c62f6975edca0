import type { Visitor } from "../../../geometry/box-tree.js";
import type { Ray } from "../../../geometry/ray.js";
import type { Point } from "./prisms.js";

const CELLS_PER_WALL = 2;
const MAX_SIDE = 256;

/**
 * Finds the walls near a line on the level, several times as fast as a tree does. It spans the walls' middles, and its
 * outer cells run on without end, so one vast floor does not coarsen it. A search may yield a wall more than once.
 */
export class WallGrid {
  /** The walls of each cell, row by row, and where each cell's start. */
  private readonly walls: Int32Array;
  private readonly starts: Int32Array;
  private readonly side: number;
  private readonly least: Point;
  private readonly scales: Point;
  /** Set it from a visit to end a search. */
  isDone = false;

  constructor(private readonly outlines: readonly (readonly Point[])[]) {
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

  /** Takes the ray's x and y as the level axes. */
  along({ x, y, dx, dy, length }: Ray, visitor: Visitor): void {
    const { walls, starts, side, least, scales } = this;
    const last = this.indexOf(y + dy * length, 1);
    const first = this.indexOf(y, 1);
    const step = last < first ? -1 : 1;
    const slope = dx / dy;
    let column = this.indexOf(x, 0);
    this.isDone = false;
    for (let row = first; ; row += step) {
      const edge = least[1] + (step > 0 ? row + 1 : row) / scales[1];
      const next = this.indexOf(row === last ? x + dx * length : x + (edge - y) * slope, 0);
      const end = starts[row * side + Math.max(column, next) + 1];
      for (let i = starts[row * side + Math.min(column, next)]; i < end && !this.isDone; i++) visitor.visit(walls[i]);
      if (row === last || this.isDone) return;
      column = next;
    }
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
