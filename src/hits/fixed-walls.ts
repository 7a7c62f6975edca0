import { checkedReach } from "../definition/hitboxes.js";
import { BoxTree } from "../geometry/box-tree.js";
import { castSolid, Ray } from "../geometry/ray.js";
import { packSolids, SOLID, writeBounds } from "../geometry/solids.js";
import { offset, toVec3, type Vec3 } from "../geometry/vector.js";
import { aimRay, pointOfImpact } from "./line.js";
import { crossShape } from "./penetration.js";
import type { Line, Penetration, Pierced, WallAnswer, WallHit, WallShape, Walls } from "./types.js";

/** The walls that have no history: static shapes, and whatever the game's own physics reports. */
export class FixedWalls {
  private readonly solids: Float64Array;
  private readonly tree = new BoxTree();
  private readonly ray = new Ray();
  private met = -1;

  constructor(
    readonly shapes: readonly WallShape[],
    readonly ask: Walls["cast"],
    private readonly askAll: Walls["crossings"],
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
    this.met = index;
  }

  cast(line: Line): WallHit | undefined {
    const ray = aimRay(this.ray, line);
    this.met = -1;
    this.tree.alongRay(ray, this);
    const { met } = this;
    const distance = ray.length;
    const normal: Vec3 | undefined = met >= 0 ? [ray.nx + 0, ray.ny + 0, ray.nz + 0] : undefined;
    const asked = this.ask && hitOf(line, distance, this.ask(copyOf(line, distance)));
    return asked ?? (normal && wallHit(line, distance, normal, this.shapes[met].material));
  }

  /** Every wall along a line, in any order. */
  crossings(line: Line, penetration: Penetration): Pierced[] {
    const found: Pierced[] = [];
    this.tree.alongRay(aimRay(this.ray, line), {
      visit: (index) => {
        const wall = crossShape(this.shapes[index], line, penetration);
        if (wall) found.push(wall);
      },
    });
    const asked = copyOf(line, line.range);
    for (const answer of this.askAll ? this.askAll(asked) : [this.ask?.(asked)]) {
      const wall = hitOf(line, line.range, answer);
      const { thickness } = (answer ?? {}) as { thickness?: number };
      // Nothing gets through a wall whose far side is unknown.
      if (wall && this.askAll && (thickness as number) >= 0) found.push({ ...wall, thickness: thickness as number });
      else if (wall) found.push({ ...wall, thickness: 0, material: undefined });
    }
    return found;
  }
}

/** For the game, which may keep or change it. */
function copyOf({ origin, direction, radius }: Line, range: number): Line {
  return { origin: [...origin], direction: [...direction], range, radius };
}

function hitOf(line: Line, range: number, answer: number | WallAnswer | null | undefined): WallHit | undefined {
  const { distance, normal, material } = (
    typeof answer === "number" ? { distance: answer } : (answer ?? {})
  ) as WallAnswer;
  if (!(distance >= 0 && distance <= range && distance < Infinity)) return undefined;
  return wallHit(
    line,
    distance,
    normal ? offset([0, 0, 0], toVec3(normal), 1) : offset([0, 0, 0], line.direction, -1),
    material,
  );
}

export function wallHit(line: Line, distance: number, normal: Vec3, material: string | undefined): WallHit {
  const point = pointOfImpact(line, distance, normal);
  return material === undefined ? { point, normal, distance } : { point, normal, distance, material };
}
