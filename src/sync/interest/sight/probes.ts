import { offset, type Vec3 } from "../../../geometry/vector.js";
import { castWalls } from "../../../hits/cast.js";
import { lineBetween } from "../../../hits/line.js";
import type { Viewpoint } from "../../../hits/scene.js";
import type { WallHit } from "../../../hits/types.js";
import type { Volume } from "./volume.js";

/** A point that a wall stops lies this share of the way to it. */
const SHORT_OF_WALL = 0.99;
/** Eyes and heads are this share of the way from a body's middle to its top. */
const EYE_LEVEL = 0.75;

/** A volume's left, centre and right, at each of the heights that are tried. */
type Rows = Vec3[][];

/**
 * Tries a few lines of sight between two volumes. Nothing can be proved of walls that only answer rays, as those of
 * `cast` and tracked types do, so a gap that lies between these lines is missed.
 */
export class Probes {
  constructor(
    private readonly view: Viewpoint,
    private readonly axes: Vec3,
    private readonly isOpaque: (wall: WallHit) => boolean,
    /** If not, all walls but tracked ones are shapes, of which there is better knowledge. */
    private readonly hasCast: boolean,
  ) {}

  areAllBlocked(near: Volume, far: Volume): boolean {
    const first = this.wallBetween(this.centreOf(near, EYE_LEVEL), this.centreOf(far, EYE_LEVEL));
    if (!first) return false;
    let isNews = this.hasCast || first.type !== undefined;
    const [from, to] = [this.rowsOf(near, far, 1), this.rowsOf(far, near, -1)];
    for (const [level, row] of from.entries()) {
      // At eye level, each to each. At the others, only side by side.
      for (let k = 0; k < 9; k += level === 0 ? 1 : 4) {
        const wall = level === 0 && k === 4 ? first : this.wallBetween(row[k % 3], to[level][(k / 3) | 0]);
        if (!wall) return false;
        isNews ||= wall.type !== undefined;
      }
    }
    return isNews;
  }

  private rowsOf(volume: Volume, other: Volume, sign: number): Rows {
    const [u, v, w] = this.axes;
    const scale = (sign * volume.radius) / (Math.hypot(other.u - volume.u, other.v - volume.v) || 1);
    const aside: Vec3 = [0, 0, 0];
    aside[u] = (volume.v - other.v) * scale;
    aside[v] = (other.u - volume.u) * scale;
    const middle = this.centreOf(volume, 0);
    const rowAt = (centre: Vec3) => [-1, 0, 1].map((side) => this.towards(centre, offset(centre, aside, side)));
    if (this.view.source.hits.scene.flat) return [rowAt(middle)];
    const highest: Vec3 = [...middle];
    highest[w] = volume.high;
    const top = this.towards(middle, highest);
    const eye = this.centreOf(volume, EYE_LEVEL);
    return [eye[w] < top[w] ? eye : top, top, middle].map(rowAt);
  }

  private centreOf({ u, v, middle, head }: Volume, share: number): Vec3 {
    const point: Vec3 = [0, 0, 0];
    point[this.axes[0]] = u;
    point[this.axes[1]] = v;
    if (!this.view.source.hits.scene.flat) point[this.axes[2]] = middle + share * (head - middle);
    return point;
  }

  private towards(from: Vec3, to: Vec3): Vec3 {
    const line = lineBetween(from, to);
    const wall = line.range > 0 ? castWalls(this.view, line) : undefined;
    return wall && wall.distance > 0 ? offset(from, line.direction, SHORT_OF_WALL * wall.distance) : to;
  }

  private wallBetween(from: Vec3, to: Vec3): WallHit | undefined {
    const wall = castWalls(this.view, lineBetween(from, to));
    return wall && wall.distance > 0 && this.isOpaque(wall) ? wall : undefined;
  }
}
