import type { Ray } from "../geometry/ray.js";
import { normalise, offset, type Vec3 } from "../geometry/vector.js";
import type { Line } from "./types.js";

/** The line from one point to another. */
export function lineBetween(from: Readonly<Vec3>, to: Readonly<Vec3>, radius = 0): Line {
  const direction = offset(to, from, -1);
  const range = normalise(direction);
  return { origin: [from[0], from[1], from[2]], direction: range > 0 ? direction : [1, 0, 0], range, radius };
}

/** Points a ray along a line. */
export function aimRay(ray: Ray, { origin, direction, range, radius }: Line): Ray {
  ray.x = origin[0];
  ray.y = origin[1];
  ray.z = origin[2];
  ray.dx = direction[0];
  ray.dy = direction[1];
  ray.dz = direction[2];
  ray.length = range;
  ray.radius = radius;
  return ray;
}

/** Where a line touches a surface. One that starts inside touches at its origin. */
export function pointOfImpact(line: Line, distance: number, normal: Vec3): Vec3 {
  const center = offset(line.origin, line.direction, distance);
  return line.radius > 0 && distance > 0 ? offset(center, normal, -line.radius) : center;
}
