import { checkedReach } from "../definition/hitboxes.js";
import { BoxTree } from "../geometry/box-tree.js";
import { castSolid, Ray } from "../geometry/ray.js";
import type { Shape } from "../geometry/shapes.js";
import { packSolids, SOLID, writeBounds } from "../geometry/solids.js";
import { offset, toVec3, type Vec3 } from "../geometry/vector.js";
import type { Impact, Line, Walls } from "./types.js";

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

/** The walls that have no history: static shapes, and whatever the game's own physics reports. */
export class FixedWalls {
  private readonly solids: Float64Array;
  private readonly tree = new BoxTree();
  private readonly ray = new Ray();
  private met = false;

  constructor(
    readonly shapes: readonly Shape[],
    readonly ask: Walls["cast"],
  ) {
    for (const [index, shape] of shapes.entries()) checkedReach(shape, `Wall ${index}`);
    this.solids = packSolids(shapes);
    const bounds = new Float64Array(6 * shapes.length);
    for (let i = 0; i < shapes.length; i++) writeBounds(this.solids, i * SOLID, bounds, 6 * i);
    this.tree.fit(bounds, shapes.length);
  }

  visit(index: number): void {
    if (!castSolid(this.solids, index * SOLID, this.ray)) return;
    this.ray.length = this.ray.distance;
    this.met = true;
  }

  cast(line: Line): Impact | undefined {
    const ray = aimRay(this.ray, line);
    this.met = false;
    this.tree.alongRay(ray, this);
    let distance = ray.length;
    let normal: Vec3 | undefined = this.met ? [ray.nx + 0, ray.ny + 0, ray.nz + 0] : undefined;
    const { origin, direction, radius } = line;
    // Copies, which the game may keep or change.
    const answer = this.ask?.({ origin: [...origin], direction: [...direction], range: distance, radius });
    const asked = typeof answer === "number" ? answer : answer?.distance;
    if (asked !== undefined && asked >= 0 && asked <= distance && asked < Infinity) {
      const given = typeof answer === "object" ? answer?.normal : undefined;
      distance = asked;
      normal = given ? toVec3(given) : offset([0, 0, 0], line.direction, -1);
    }
    return normal && { point: pointOfImpact(line, distance, normal), normal, distance };
  }
}
