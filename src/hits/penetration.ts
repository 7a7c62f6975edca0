import { castSolid, Ray } from "../geometry/ray.js";
import { BOUND, packSolid, SOLID } from "../geometry/solids.js";
import { offset, type Vec3 } from "../geometry/vector.js";
import { badOption } from "./bad-option.js";
import { aimRay, pointOfImpact } from "./line.js";
import type { Line, Penetration, Pierced, WallHit, WallShape } from "./types.js";

/** What came of a shot's way through walls. */
export interface Passage {
  /** The wall that stopped it, if one did. */
  readonly wall: WallHit | undefined;
  /** What is left of its power, from 1 down to 0. */
  readonly power: number;
  /** The walls that it entered before that one, nearest first. */
  readonly pierced: Pierced[];
}

const ray = /* @__PURE__ */ new Ray();
const solid = /* @__PURE__ */ new Float64Array(SOLID);

/** How a line passes through a shape. A ball pays only for what its centre passes through. */
export function crossShape(shape: WallShape, line: Line, penetration: Penetration): Pierced | undefined {
  const { material } = shape;
  const used = depthIn(penetration, material) > 0 ? { ...line, radius: 0 } : line;
  packSolid(shape, solid, 0);
  if (!castSolid(solid, 0, aimRay(ray, used))) return undefined;
  const { distance } = ray;
  const normal: Vec3 = [ray.nx + 0, ray.ny + 0, ray.nz + 0];
  // Solids are convex, so the way out is the way in from beyond.
  const beyond = 2 * (solid[BOUND] + used.radius) * (1 + 1e-6);
  const origin = offset(line.origin, line.direction, distance + beyond);
  aimRay(ray, { origin, direction: offset([0, 0, 0], line.direction, -1), range: beyond, radius: used.radius });
  const thickness = castSolid(solid, 0, ray) ? beyond - ray.distance : 0;
  return { point: pointOfImpact(used, distance, normal), normal, distance, thickness, material };
}

function depthIn(penetration: Penetration, material: string | undefined): number {
  const depth = material !== undefined && Object.hasOwn(penetration, material) ? penetration[material] : 0;
  if (depth >= 0) return depth;
  throw badOption(`penetration.${material}`, depth, "the thickness that stops the shot, 0 or more");
}

/** Spends `power` on the walls along a line. Where walls overlap, each stretch costs what the dearest of them does. */
export function passThrough(walls: Pierced[], { range }: Line, penetration: Penetration, power: number): Passage {
  walls.sort((a, b) => a.distance - b.distance);
  const endOf = (wall: Pierced) => Math.min(range, wall.distance + wall.thickness);
  const costOf = (wall: Pierced) => 1 / depthIn(penetration, wall.material);
  const marks = walls.flatMap((wall) => [wall.distance, endOf(wall)]).sort((a, b) => a - b);
  let left = power;
  const stop = (wall: Pierced, distance: number): Passage => ({
    wall,
    power: 0,
    pierced: walls.filter((other) => other !== wall && other.distance < distance),
  });
  for (const [i, from] of marks.entries()) {
    const hard = walls.find((wall) => wall.distance === from && costOf(wall) === Infinity);
    if (hard) return stop(hard, from);
    const to = marks[i + 1] ?? from;
    const inside = walls.filter((wall) => wall.distance <= from && endOf(wall) >= to);
    if (to === from || inside.length === 0) continue;
    const dearest = inside.reduce((most, wall) => (costOf(wall) > costOf(most) ? wall : most));
    left -= (to - from) * costOf(dearest);
    if (left <= 0) return stop(dearest, dearest.distance);
  }
  return { wall: undefined, power: left, pierced: walls };
}
