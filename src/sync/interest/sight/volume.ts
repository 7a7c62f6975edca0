import type { Vec3 } from "../../../geometry/vector.js";

/** How far a type's bodies extend from their positions: on the level, downwards and upwards. */
export interface Figure {
  readonly girth: number;
  readonly below: number;
  readonly above: number;
}

/** An upright cylinder that holds all the places where a body, or its eye, can be for a while. */
export class Volume {
  /** Its centre on the level. */
  u = 0.5;
  v = 0.5;
  radius = 0.5;
  low = 0.5;
  high = 0.5;
  /** The heights of the body's middle and top, now. */
  middle = 0.5;
  head = 0.5;
  /** The walls under and over the body, or -1. */
  floor = -1;
  ceiling = -1;
  /** What it was made for. */
  frame = -1;
  aheadMs = 0.5;
  /** The body's slot in the room's history, or -1, and whether it has just arrived or been cut. */
  slot = -1;
  isNew = false;

  /** Makes it hold a body that can move `level` units on the level, and `down` or `up`. */
  enclose(position: Vec3, axes: Vec3, { girth, below, above }: Figure, level: number, down: number, up: number): void {
    const height = position[axes[2]];
    this.u = position[axes[0]];
    this.v = position[axes[1]];
    this.radius = girth + level;
    this.low = height - below - down;
    this.head = height + above;
    this.high = this.head + up;
    // A body that is as deep as it is tall may be one whose pose is not known, with its position at its feet.
    this.middle = height + Math.max((above - below) / 2, above / 8);
  }

  /** Makes it another's shape, with so many times the radius. */
  widen({ u, v, radius, low, high, middle, head }: Volume, times: number): void {
    this.u = u;
    this.v = v;
    this.radius = radius * times;
    this.low = low;
    this.high = high;
    this.middle = middle;
    this.head = head;
  }
}
