import type { Shape } from "../../../geometry/shapes.js";
import type { Vec3 } from "../../../geometry/vector.js";
import { prismsOf, sharedPoint, spineOf } from "./prisms.js";
import type { Volume } from "./volume.js";
import { startsOf, WallGrid } from "./wall-grid.js";

/** The fixed walls that can hide something, as upright prisms in flat arrays, with the places where they meet. */
export class Level {
  readonly count: number;
  /** Walls that are closer than this meet. */
  readonly crack: number;
  /** Two numbers for each corner. A wall's run from its own `firstCorner` to the next wall's. */
  readonly corners: Float64Array;
  readonly firstCorner: Int32Array;
  /** For each wall, the five numbers of `spineOf`. */
  readonly spines: Float64Array;
  /** For each joint, a point that lies in both walls, and the other wall. They are listed as corners are. */
  readonly joints: Float64Array;
  readonly joined: Int32Array;
  readonly firstJoint: Int32Array;
  readonly bottoms: Float64Array;
  readonly tops: Float64Array;
  readonly grid: WallGrid;
  /** The foot of the lowest wall, which is the ground in a level that lists no floor. */
  private readonly ground: number;
  private placed!: Volume;

  constructor(shapes: readonly Shape[], axes: Vec3, flat: boolean) {
    const { prisms, crack } = prismsOf(shapes, axes, flat);
    this.count = prisms.length;
    this.crack = crack;
    this.corners = Float64Array.from(prisms.flatMap(({ outline }) => outline.flat()));
    this.firstCorner = startsOf(prisms.map(({ outline }) => outline));
    this.spines = Float64Array.from(prisms.flatMap(({ outline }) => spineOf(outline)));
    this.bottoms = Float64Array.from(prisms, ({ bottom }) => bottom);
    this.tops = Float64Array.from(prisms, ({ top }) => top);
    this.ground = this.bottoms.reduce((least, bottom) => Math.min(least, bottom), Infinity) + crack;
    this.grid = new WallGrid(prisms);

    const joints = prisms.map((): [wall: number, u: number, v: number][] => []);
    for (const [wall, { outline, bottom, top }] of prisms.entries()) {
      for (const other of this.grid.neighboursOf(wall)) {
        const sharedHeight = Math.min(top, this.tops[other]) - Math.max(bottom, this.bottoms[other]);
        const point = other > wall && sharedHeight > 4 * crack && sharedPoint(outline, prisms[other].outline);
        if (!point) continue;
        joints[wall].push([other, ...point]);
        joints[other].push([wall, ...point]);
      }
    }
    this.firstJoint = startsOf(joints);
    this.joined = Int32Array.from(joints.flat(), ([other]) => other);
    this.joints = Float64Array.from(joints.flat().flatMap(([, u, v]) => [u, v]));
  }

  /** Keeps a volume between the floor under its body and the ceiling over it, and notes which those are. */
  confine(volume: Volume): void {
    const { tops, bottoms, crack } = this;
    volume.floor = volume.ceiling = -1;
    this.placed = volume;
    this.grid.at(volume, this);
    const { floor, ceiling } = volume;
    const lowest = floor >= 0 ? tops[floor] - crack : volume.middle >= this.ground - crack ? this.ground : -Infinity;
    volume.low = Math.max(volume.low, lowest);
    if (ceiling >= 0) volume.high = Math.min(volume.high, bottoms[ceiling] + crack);
  }

  /** For `confine`. A ceiling counts only if the body cannot get out from under it in time. */
  visit(wall: number): void {
    const { tops, bottoms, placed } = this;
    if (tops[wall] - 2 * this.crack <= placed.middle) {
      if ((placed.floor < 0 || tops[wall] > tops[placed.floor]) && this.covers(wall, placed, 0)) placed.floor = wall;
    } else if (bottoms[wall] > placed.middle && tops[wall] >= placed.head) {
      const isLower = placed.ceiling < 0 || bottoms[wall] < bottoms[placed.ceiling];
      if (isLower && this.covers(wall, placed, placed.radius)) placed.ceiling = wall;
    }
  }

  /** Whether one body is under a floor and the other over it, and neither can reach its edge. */
  areOnOtherStoreys(first: Volume, second: Volume): boolean {
    const lower = first.middle < second.middle ? first : second;
    const upper = lower === first ? second : first;
    return this.parts(upper.floor, lower, upper) || this.parts(lower.ceiling, lower, upper);
  }

  private parts(slab: number, lower: Volume, upper: Volume): boolean {
    if (slab < 0 || this.bottoms[slab] <= lower.middle) return false;
    const top = this.tops[slab];
    if (top < lower.head || top - 2 * this.crack > upper.middle) return false;
    return this.covers(slab, lower, lower.radius) && this.covers(slab, upper, upper.radius);
  }

  /** Whether a wall's outline holds the circle of this radius about a volume's centre. */
  private covers(wall: number, { u, v }: Volume, radius: number): boolean {
    const { corners } = this;
    const end = 2 * this.firstCorner[wall + 1];
    for (let at = 2 * this.firstCorner[wall], last = end - 2; at < end; last = at, at += 2) {
      const du = corners[at] - corners[last];
      const dv = corners[at + 1] - corners[last + 1];
      const depth = du * (v - corners[at + 1]) - dv * (u - corners[at]);
      if (!(depth >= 0 && depth * depth >= radius * radius * (du * du + dv * dv))) return false;
    }
    return true;
  }
}
