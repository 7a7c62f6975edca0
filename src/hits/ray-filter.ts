import type { TrackedType } from "../definition/tracked-type.js";
import type { Visitor } from "../geometry/box-tree.js";
import type { Ray } from "../geometry/ray.js";
import { dot } from "../history/sampling.js";

/** How far a type's hitboxes extend: from an entity's position, and from its own up axis. */
export interface Extent {
  readonly reach: number;
  readonly girth: number;
}

/** A circle on the ground is its centre's two level coordinates, and its radius. */
const FOOTPRINT = 3;

/** Passes on the slots that may be near a ray. It reads only rows, which is far cheaper than looking at a life. */
export class RayFilter implements Visitor {
  from!: Float64Array;
  to!: Float64Array;
  /** Its radius includes the reach. */
  ray!: Ray;
  /** How much less than the reach an upright entity extends to the side. 0 if that is not known. */
  slimness = 0.5;
  next!: Visitor;
  private readonly leans: boolean;
  /** The two level axes. */
  private readonly i: number;
  private readonly j: number;
  private leanSquared = 0.5;

  constructor(
    private readonly layout: TrackedType,
    up: number,
    private readonly figure: Extent | undefined,
  ) {
    this.leans = layout.rotation === "quaternion" && figure !== undefined;
    this.i = layout.dimensions === 3 && up === 0 ? 2 : 0;
    this.j = layout.dimensions === 3 && up === 1 ? 2 : 1;
  }

  /** Visits every slot, but first asks only how far to the ray's side it is. On level ground that rejects most. */
  scan(count: number): void {
    const { from, to, ray, i, j } = this;
    const { stride } = this.layout;
    // The level direction at right angles to the ray.
    const u = j === 1 ? ray.dy : ray.dz;
    const v = i === 0 ? -ray.dx : -ray.dz;
    const middle = 2 * (u * (i === 0 ? ray.x : ray.z) + v * (j === 1 ? ray.y : ray.z));
    const radius = this.leans ? ray.radius : ray.radius - this.slimness;
    const width = ray.spread > 0 ? Infinity : 2 * radius * Math.sqrt(u * u + v * v);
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

  /** The same from each slot's footprint, which is quicker to read and rejects more. */
  scanFootprints(footprints: readonly number[], count: number): void {
    const { ray, i, j } = this;
    const di = i === 0 ? ray.dx : ray.dz;
    const dj = j === 1 ? ray.dy : ray.dz;
    const level = Math.sqrt(di * di + dj * dj);
    // Seen from above, a steep cone covers every way.
    if (!(level > 2 * ray.spread + 1e-6)) {
      this.scan(count);
      return;
    }
    const a = di / level;
    const b = dj / level;
    const slope = ray.spread / (level - ray.spread);
    const x = i === 0 ? ray.x : ray.z;
    const y = j === 1 ? ray.y : ray.z;
    const radius = ray.radius - this.slimness;
    const middle = x * b - y * a;
    const back = x * a + y * b - radius;
    for (let first = 0; first < count; first += 32) {
      let beside = 0;
      const last = Math.min(count, first + 32) - 1;
      if (slope === 0) {
        for (let at = FOOTPRINT * last, end = FOOTPRINT * first; at >= end; at = (at - FOOTPRINT) | 0) {
          const side = footprints[at] * b - footprints[(at + 1) | 0] * a - middle;
          beside = (beside << 1) | +(Math.abs(side) <= footprints[(at + 2) | 0] + radius);
        }
      } else {
        for (let at = FOOTPRINT * last, end = FOOTPRINT * first; at >= end; at = (at - FOOTPRINT) | 0) {
          const side = footprints[at] * b - footprints[at + 1] * a - middle;
          const ahead = footprints[at] * a + footprints[at + 1] * b + footprints[at + 2] - back;
          beside = (beside << 1) | +(Math.abs(side) <= footprints[at + 2] + radius + slope * ahead);
        }
      }
      let near = 0;
      for (; beside !== 0; beside &= beside - 1) {
        const bit = 31 - Math.clz32(beside & -beside);
        const at = FOOTPRINT * (first + bit);
        near |= +(footprints[at] * a + footprints[at + 1] * b + footprints[at + 2] >= back) << bit;
      }
      for (; near !== 0; near &= near - 1) this.next.visit(first + 31 - Math.clz32(near & -near));
    }
  }

  /** Visits the slots whose footprints may reach into a box, given as `BoxTree` takes one. */
  footprintsWithin(footprints: readonly number[], count: number, box: ArrayLike<number>, visitor: Visitor): void {
    const { i, j } = this;
    const x0 = box[i];
    const y0 = box[j];
    const x1 = box[3 + i];
    const y1 = box[3 + j];
    for (let slot = 0, at = 0; slot < count; slot++, at += FOOTPRINT) {
      const x = footprints[at];
      const y = footprints[at + 1];
      const radius = footprints[at + 2];
      // One branch, which is seldom taken, in place of four.
      if (+(x + radius >= x0) & +(x - radius <= x1) & +(y + radius >= y0) & +(y - radius <= y1)) visitor.visit(slot);
    }
  }

  visit(slot: number): void {
    const { from, ray, layout, i, j } = this;
    const at = slot * layout.stride;
    const deep = layout.dimensions === 3;
    // NaN for an empty slot, which then fails each test. In `to` it means that the life ends with this frame.
    const x = from[at];
    const to = Number.isNaN(this.to[at]) ? from : this.to;
    const y = from[at + 1];
    const z = deep ? from[at + 2] : 0;
    const moved = Math.abs(to[at] - x) + Math.abs(to[at + 1] - y) + (deep ? Math.abs(to[at + 2] - z) : 0);
    const px = x - ray.x;
    const py = y - ray.y;
    const pz = z - ray.z;
    const along = px * ray.dx + py * ray.dy + pz * ray.dz;
    const radius = ray.radius + ray.spread * Math.abs(along + ray.radius + moved);
    const near = radius + moved;
    const ax = px - along * ray.dx;
    const ay = py - along * ray.dy;
    const az = pz - along * ray.dz;
    // One branch to mispredict, in place of three.
    if (!(+(ax * ax + ay * ay + az * az <= near * near) & +(along >= -near) & +(along - near <= ray.length))) return;
    if (this.slimness > 0) {
      const u = j === 1 ? ray.dy : ray.dz;
      const v = i === 0 ? -ray.dx : -ray.dz;
      const before = (i === 0 ? px : pz) * u + (j === 1 ? py : pz) * v;
      const move = (to[at + i] - from[at + i]) * u + (to[at + j] - from[at + j]) * v;
      const gap = Math.abs(before + move / 2) - Math.abs(move / 2) - (radius - this.slimness);
      this.boundLean(to, at);
      if (gap * Math.abs(gap) > this.leanSquared) return;
    }
    this.next.visit(slot);
  }

  /**
   * Writes each slot's footprint: a circle that holds its position between the two frames, with room for its leaning.
   * A plain array is quicker to scan than a typed one.
   */
  trace(footprints: number[], count: number): void {
    const { from, figure, i, j } = this;
    const { stride } = this.layout;
    const mostLean = figure ? figure.reach - figure.girth : 0;
    for (let at = 0, out = 0; at < count * stride; at += stride, out += FOOTPRINT) {
      const to = Math.abs(this.to[at] + this.to[at + i] + this.to[at + j]) < Infinity ? this.to : from;
      const halfI = (to[at + i] - from[at + i]) / 2;
      const halfJ = (to[at + j] - from[at + j]) / 2;
      this.boundLean(to, at);
      const lean = this.leanSquared < mostLean * mostLean ? Math.sqrt(this.leanSquared) : mostLean;
      // A little over, for the rounding of a huge move.
      const radius = Math.sqrt(halfI * halfI + halfJ * halfJ) * (1 + 1e-9) + lean;
      footprints[out] = from[at + i] + halfI;
      footprints[out + 1] = from[at + j] + halfJ;
      footprints[out + 2] = Number.isNaN(from[at]) ? Number.NaN : radius;
    }
  }

  /** Sets `leanSquared` to the square of how far leaning may move a point of one row's entity. NaN if nothing bounds that. */
  private boundLean(to: Float64Array, at: number): void {
    const { from, i, j } = this;
    this.leanSquared = 0;
    if (!this.leans) return;
    // At most twice its reach, times the quaternion's two level parts over its whole length. These are the squares of
    // bounds on both that hold for any blend of the two frames.
    const q = at + 3;
    const start = from[q + i] ** 2 + from[q + j] ** 2;
    const end = to[q + i] ** 2 + to[q + j] ** 2;
    const level = (start + end + Math.abs(start - end)) / 2;
    const whole = Math.min(Math.abs(dot(from, q, to, q)), dot(from, q, from, q), dot(to, q, to, q));
    this.leanSquared = (4 * (this.figure as Extent).reach ** 2 * level) / whole;
  }
}
