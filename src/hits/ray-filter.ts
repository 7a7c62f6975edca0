import type { TrackedType } from "../definition/tracked-type.js";
import type { Visitor } from "../geometry/box-tree.js";
import type { Ray } from "../geometry/ray.js";
import { dot } from "../history/sampling.js";

/** How far a type's hitboxes extend: from an entity's position, and from its own up axis. */
export interface Extent {
  readonly reach: number;
  readonly girth: number;
}

/** Passes on the slots that may be near a ray. It reads only rows, which is far cheaper than looking at a life. */
export class RayFilter implements Visitor {
  from!: Float64Array;
  to!: Float64Array;
  /** Its radius includes the reach. */
  ray!: Ray;
  /** With this, an entity that stands upright is passed on only if the ray comes within its girth. */
  figure: Extent | undefined;
  next!: Visitor;
  private readonly leans: boolean;
  /** The two level axes. */
  private readonly i: number;
  private readonly j: number;

  constructor(
    private readonly layout: TrackedType,
    up: number,
  ) {
    this.leans = layout.rotation === "quaternion";
    this.i = layout.dimensions === 3 && up === 0 ? 2 : 0;
    this.j = layout.dimensions === 3 && up === 1 ? 2 : 1;
  }

  /** Visits every slot, but first asks only how far to the ray's side it is. On level ground that rejects most. */
  scan(count: number): void {
    const { from, to, ray, figure, i, j } = this;
    const { stride } = this.layout;
    // The level direction at right angles to the ray.
    const u = j === 1 ? ray.dy : ray.dz;
    const v = i === 0 ? -ray.dx : -ray.dz;
    const middle = 2 * (u * (i === 0 ? ray.x : ray.z) + v * (j === 1 ? ray.y : ray.z));
    const radius = figure && !this.leans ? ray.radius - figure.reach + figure.girth : ray.radius;
    const width = 2 * radius * Math.sqrt(u * u + v * v);
    for (let first = 0; first < count; first += 32) {
      // Gathered as bits, which leaves the loop with no call and no branch to mispredict.
      let beside = 0;
      for (let bit = 0, at = first * stride, bits = Math.min(32, count - first); bit < bits; bit++) {
        const a = (at + i) | 0;
        const b = (at + j) | 0;
        const before = from[a] * u + from[b] * v;
        const after = to[a] * u + to[b] * v;
        beside |= (+(Math.abs(before + after - middle) > width + Math.abs(before - after)) ^ 1) << bit;
        at = (at + stride) | 0;
      }
      for (; beside !== 0; beside &= beside - 1) this.visit(first + 31 - Math.clz32(beside & -beside));
    }
  }

  visit(slot: number): void {
    const { from, ray, layout, figure, i, j } = this;
    const at = slot * layout.stride;
    const deep = layout.dimensions === 3;
    // NaN for an empty slot, which then fails each test. In `to` it means that the life ends with this frame.
    const x = from[at];
    const to = Number.isNaN(this.to[at]) ? from : this.to;
    const y = from[at + 1];
    const z = deep ? from[at + 2] : 0;
    const near = ray.radius + Math.abs(to[at] - x) + Math.abs(to[at + 1] - y) + (deep ? Math.abs(to[at + 2] - z) : 0);
    const px = x - ray.x;
    const py = y - ray.y;
    const pz = z - ray.z;
    const along = px * ray.dx + py * ray.dy + pz * ray.dz;
    const ax = px - along * ray.dx;
    const ay = py - along * ray.dy;
    const az = pz - along * ray.dz;
    // One branch to mispredict, in place of three.
    if (!(+(ax * ax + ay * ay + az * az <= near * near) & +(along >= -near) & +(along - near <= ray.length))) return;
    if (figure) {
      const u = j === 1 ? ray.dy : ray.dz;
      const v = i === 0 ? -ray.dx : -ray.dz;
      const before = (i === 0 ? px : pz) * u + (j === 1 ? py : pz) * v;
      const move = (to[at + i] - from[at + i]) * u + (to[at + j] - from[at + j]) * v;
      const gap = Math.abs(before + move / 2) - Math.abs(move / 2) - (ray.radius - figure.reach + figure.girth);
      let level = 0;
      let whole = 1;
      if (this.leans) {
        // Leaning moves a point by at most twice its reach, times the quaternion's two level parts over its whole
        // length. These are the squares of bounds on both that hold for any blend of the two frames.
        const q = at + 3;
        level = from[q + i] ** 2 + from[q + j] ** 2 + to[q + i] ** 2 + to[q + j] ** 2;
        whole = Math.min(Math.abs(dot(from, q, to, q)), dot(from, q, from, q), dot(to, q, to, q));
      }
      if (gap * Math.abs(gap) * whole > 4 * figure.reach ** 2 * level) return;
    }
    this.next.visit(slot);
  }
}
