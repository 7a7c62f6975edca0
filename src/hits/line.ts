import { normalise, offset, type Vec3 } from "../geometry/vector.js";
import type { Line } from "./types.js";

/** The line from one point to another. */
export function lineBetween(from: Readonly<Vec3>, to: Readonly<Vec3>, radius = 0): Line {
  const direction = offset(to, from, -1);
  const range = normalise(direction);
  return { origin: [from[0], from[1], from[2]], direction: range > 0 ? direction : [1, 0, 0], range, radius };
}
