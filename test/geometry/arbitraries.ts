import fc from "fast-check";
import { Ray } from "../../src/geometry/ray.js";

/** Evenly spread, where `fc.double` crowds around zero. */
export const between = (low, high) =>
  fc.noBias(fc.integer({ min: 0, max: 2 ** 30 })).map((n) => low + ((high - low) * n) / 2 ** 30);
export const vector = (extent) => fc.tuple(...[0, 1, 2].map(() => between(-extent, extent)));
export const runs = (numRuns) => ({ numRuns, seed: 7, endOnFailure: true });

export function rayOf([x, y, z], direction, radius = 0, length = Infinity) {
  const [dx, dy, dz] = direction.map((n) => n / Math.hypot(...direction));
  return Object.assign(new Ray(), { x, y, z, dx, dy, dz, radius, length });
}
