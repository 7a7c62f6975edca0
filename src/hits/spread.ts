import { seededRandom } from "../base/hash.js";
import { cross, normalise, offset, type Vec3 } from "../geometry/vector.js";
import { badOption } from "./bad-option.js";

const MAX_PELLETS = 1024;

/** A shotgun's pattern. */
export interface SpreadOptions {
  readonly pellets: number;
  /** The most that a pellet strays from the aim, in radians, below π/2. */
  readonly halfAngle: number;
}

/** Throws unless the options make a pattern. */
export function checkSpread({ pellets, halfAngle }: SpreadOptions): void {
  if (!Number.isInteger(pellets) || pellets < 1 || pellets > MAX_PELLETS) {
    throw badOption("pellets", pellets, `a whole number from 1 to ${MAX_PELLETS}`);
  }
  if (!(halfAngle >= 0 && halfAngle < Math.PI / 2))
    throw badOption("halfAngle", halfAngle, "radians from 0 to below π/2");
}

/** The most that a pellet strays for each unit along the aim. Rounded, because engines differ in a tangent's last digit. */
export const widthOf = (halfAngle: number): number => Math.fround(Math.tan(halfAngle));

/** Unit directions spread evenly over a disc about a unit direction, or over a line in a flat game. */
export function spreadAbout(aim: Vec3, seed: number, { pellets, halfAngle }: SpreadOptions, flat: boolean): Vec3[] {
  const [x, y, z] = aim;
  const side: Vec3 = Math.abs(z) < 0.9 ? [-y, x, 0] : [0, -z, y];
  normalise(side);
  const other = cross(aim, side);
  const width = widthOf(halfAngle);
  const random = seededRandom(seed);
  const directions: Vec3[] = [];
  while (directions.length < pellets) {
    const u = 2 * random() - 1;
    const v = flat ? 0 : 2 * random() - 1;
    if (u * u + v * v > 1) continue;
    const direction = offset(offset(aim, side, u * width), other, v * width);
    normalise(direction);
    directions.push(direction);
  }
  return directions;
}
