import { Ray } from "../../../geometry/ray.js";
import type { Level } from "./level.js";
import type { Volume } from "./volume.js";

/** What a wall is to one line of sight. The line cuts a crossed wall in two. */
const USELESS = 0;
const BESIDE = 1;
const CROSSED = 2;
/** One bit for each side of the line. */
const BOTH_SIDES = 3;
/** A body that is no deeper in a wall than this many cracks stands against it. */
const SUNK_CRACKS = 100;

/**
 * Proves that two volumes cannot see each other. Take the corridor that joins them, as seen from above. If a chain of
 * walls that are high and low enough crosses the line between their centres an odd number of times, and both its ends
 * are outside the corridor, then it cuts the corridor in two. Neither body can get round it in time, and no line of
 * sight passes it. So a gap is never missed, however narrow; but walls that do not meet do not add up.
 */
export class Barriers {
  /** The corridor: where it starts, its direction and length, and its half width at each end. */
  private readonly line = new Ray();
  private nearWidth = 0.5;
  private farWidth = 0.5;
  private near!: Volume;
  private far!: Volume;
  /** Of the wall that `measure` last took, the sides of the line on which it has a corner outside the corridor. */
  private outside = 0;
  /** For each wall: the last search that met it, what it was to that, and whether its right side has an odd count. */
  private readonly searches: Float64Array;
  private readonly kinds: Uint8Array;
  private readonly parities: Uint8Array;
  private readonly stack: Int32Array;
  private search = 0;

  constructor(private readonly level: Level) {
    this.searches = new Float64Array(level.count);
    this.kinds = new Uint8Array(level.count);
    this.parities = new Uint8Array(level.count);
    this.stack = new Int32Array(level.count);
  }

  /** A wall of a barrier between two volumes, or -1. The one that it gave last time, as `hint`, is tried first. */
  between(near: Volume, far: Volume, hint: number): number {
    const { line } = this;
    const du = far.u - near.u;
    const dv = far.v - near.v;
    const length = Math.sqrt(du * du + dv * dv);
    if (!(length > 0 && length < Infinity)) return -1;
    const inverse = 1 / length;
    line.x = near.u;
    line.y = near.v;
    line.dx = du * inverse;
    line.dy = dv * inverse;
    line.length = length;
    this.near = near;
    this.far = far;
    // The sides touch both circles, so they are further from the centres than the radii. This bounds how much.
    const taper = ((far.radius - near.radius) * inverse) ** 2;
    const widest = Math.max(near.radius, far.radius);
    this.nearWidth = taper < 0.5 ? near.radius * (1 + taper) : widest;
    this.farWidth = taper < 0.5 ? far.radius * (1 + taper) : widest;
    this.search++;
    if (hint >= 0 && hint < this.level.count && this.startsBarrier(hint)) return hint;
    return this.find();
  }

  private find(): number {
    const { grid } = this.level;
    const count = grid.along(this.line, Math.min(this.near.high, this.far.high));
    for (let i = 0; i < count; i++) if (this.startsBarrier(grid.crossed[i])) return grid.crossed[i];
    return -1;
  }

  /** Most walls are settled by their longest diagonal, which takes a fraction of the time that their corners do. */
  private startsBarrier(wall: number): boolean {
    const { spines, firstJoint } = this.level;
    const { x, y, dx, dy, length } = this.line;
    const at = 5 * wall;
    const off = spines[at + 4];
    // How far the diagonal reaches past the line, on the side where it reaches less.
    const past =
      Math.abs(spines[at + 3] * dx - spines[at + 2] * dy) - Math.abs((spines[at + 1] - y) * dx - (spines[at] - x) * dy);
    if (past + off < 0) return false;
    const { nearWidth, farWidth } = this;
    const along = (spines[at] - x) * dx + (spines[at + 1] - y) * dy;
    const extent = Math.abs(spines[at + 2] * dx + spines[at + 3] * dy) + off;
    if (along > extent && along + extent < length) {
      const width = nearWidth * (length - along) + farWidth * along;
      const change = Math.abs(farWidth - nearWidth) * extent;
      if (past * length > width + change) return this.fillsCorridor(wall);
      if ((past + off) * length < width - change && firstJoint[wall] === firstJoint[wall + 1]) return false;
    }
    return this.startsChain(wall);
  }

  /** Follows joints from a crossed wall, counting crossings, until it has left the corridor with an odd and an even count. */
  private startsChain(first: number): boolean {
    const { searches, kinds, parities, stack, search, line } = this;
    if (searches[first] === search || this.measure(first) !== CROSSED) return false;
    let ends = this.outside;
    if (ends === BOTH_SIDES) return true;
    const { firstJoint, joints, joined } = this.level;
    searches[first] = search;
    kinds[first] = CROSSED;
    parities[first] = 0;
    stack[0] = first;
    for (let size = 1; size > 0; ) {
      const wall = stack[--size];
      for (let joint = firstJoint[wall]; joint < firstJoint[wall + 1]; joint++) {
        const u = joints[2 * joint] - line.x;
        const v = joints[2 * joint + 1] - line.y;
        const aside = v * line.dx - u * line.dy;
        const side = +(aside > 0);
        const parity = parities[wall] ^ (kinds[wall] === CROSSED ? side : 0);
        const other = joined[joint];
        if (this.isOutside(u * line.dx + v * line.dy, aside)) ends |= 1 << parity;
        else if (searches[other] !== search) {
          const kind = this.measure(other);
          searches[other] = search;
          kinds[other] = kind;
          if (kind === USELESS) continue;
          parities[other] = parity ^ (kind === CROSSED ? side : 0);
          if (this.outside & 1) ends |= 1 << parities[other];
          if (this.outside & 2) ends |= 1 << (parities[other] ^ +(kind === CROSSED));
          stack[size++] = other;
        } else if (kinds[other] !== USELESS && parities[other] !== (parity ^ (kinds[other] === CROSSED ? side : 0))) {
          // A ring of walls, round one of the two bodies.
          return true;
        }
        if (ends === BOTH_SIDES) return true;
      }
    }
    return false;
  }

  /** Tells what a wall is to the line, and sets `outside`. */
  private measure(wall: number): number {
    if (!this.fillsCorridor(wall)) return USELESS;
    const { corners, firstCorner, crack } = this.level;
    const { x, y, dx, dy, length } = this.line;
    const end = 2 * firstCorner[wall + 1];
    let lastAlong = (corners[end - 2] - x) * dx + (corners[end - 1] - y) * dy;
    let lastAside = (corners[end - 1] - y) * dx - (corners[end - 2] - x) * dy;
    let enters = Infinity;
    let leaves = -Infinity;
    let outside = 0;
    for (let at = 2 * firstCorner[wall]; at < end; at += 2) {
      const along = (corners[at] - x) * dx + (corners[at + 1] - y) * dy;
      const aside = (corners[at + 1] - y) * dx - (corners[at] - x) * dy;
      if (this.isOutside(along, aside)) outside |= aside > 0 ? 2 : 1;
      if (aside > 0 !== lastAside > 0) {
        const crossing = along + ((lastAlong - along) * aside) / (aside - lastAside);
        if (crossing < enters) enters = crossing;
        if (crossing > leaves) leaves = crossing;
      }
      lastAlong = along;
      lastAside = aside;
    }
    this.outside = outside;
    // A wall that a body is inside does not keep it anywhere.
    const sunk = SUNK_CRACKS * crack;
    if ((enters < -sunk && leaves > sunk) || (enters < length - sunk && leaves > length + sunk)) return USELESS;
    return enters + leaves > 0 && enters + leaves < 2 * length ? CROSSED : BESIDE;
  }

  /** Whether a wall reaches over and under every line of sight, at the part of the corridor where it stands. */
  private fillsCorridor(wall: number): boolean {
    const { spines, bottoms, tops } = this.level;
    const { line, near, far } = this;
    const { length } = line;
    const bottom = bottoms[wall];
    const top = tops[wall];
    if (top >= near.high && top >= far.high && bottom <= near.low && bottom <= far.low) return true;
    if (length <= near.radius + far.radius) return false;
    const at = 5 * wall;
    const along = (spines[at] - line.x) * line.dx + (spines[at + 1] - line.y) * line.dy;
    const extent = Math.abs(spines[at + 2] * line.dx + spines[at + 3] * line.dy) + spines[at + 4];
    // The least and the greatest share of its way that a line of sight can have come there.
    const from = Math.min(1, Math.max(0, (along - extent - near.radius) / (length - near.radius + far.radius)));
    const to = Math.min(1, Math.max(0, (along + extent + near.radius) / (length + near.radius - far.radius)));
    const rise = far.high - near.high;
    const fall = far.low - near.low;
    return top >= near.high + rise * (rise > 0 ? to : from) && bottom <= near.low + fall * (fall > 0 ? from : to);
  }

  private isOutside(along: number, aside: number): boolean {
    const { nearWidth, farWidth } = this;
    const { length } = this.line;
    if (along < 0) return along * along + aside * aside > nearWidth * nearWidth;
    if (along > length) return (along - length) ** 2 + aside * aside > farWidth * farWidth;
    return Math.abs(aside) * length > nearWidth * (length - along) + farWidth * along;
  }
}
