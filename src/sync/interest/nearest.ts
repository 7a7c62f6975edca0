import type { Vec3 } from "../../geometry/vector.js";

/** Finds the distance to the nearest of many points, in a k-d tree. */
export class Nearest {
  /** Where to measure from, and after `find`, the square of the distance. */
  readonly from = new Float64Array(3);
  square = 0.5;
  /** Three numbers a point. The middle one of each run splits it, on the first two axes by turns. */
  private readonly points: Float64Array;

  constructor(points: readonly Vec3[]) {
    const arrange = (run: Vec3[], axis: number): Vec3[] => {
      if (run.length < 2) return run;
      const middle = run.sort((a, b) => a[axis] - b[axis]).length >> 1;
      return [...arrange(run.slice(0, middle), 1 - axis), run[middle], ...arrange(run.slice(middle + 1), 1 - axis)];
    };
    this.points = Float64Array.from(arrange([...points], 0).flat());
  }

  find(): void {
    this.square = Infinity;
    this.descend(0, this.points.length / 3, 0);
  }

  private descend(start: number, end: number, axis: number): void {
    if (start === end) return;
    const { points, from } = this;
    const middle = start + ((end - start) >> 1);
    const at = 3 * middle;
    const square = (from[0] - points[at]) ** 2 + (from[1] - points[at + 1]) ** 2 + (from[2] - points[at + 2]) ** 2;
    if (square < this.square) this.square = square;
    const beyond = from[axis] - points[at + axis];
    this.descend(beyond < 0 ? start : middle + 1, beyond < 0 ? middle : end, 1 - axis);
    if (beyond * beyond < this.square)
      this.descend(beyond < 0 ? middle + 1 : start, beyond < 0 ? end : middle, 1 - axis);
  }
}
