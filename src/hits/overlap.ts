import { measureGap, Region } from "../geometry/convex.js";
import type { Shape } from "../geometry/shapes.js";
import { AXES, BOUND, nearestPoint, packSolid, SOLID, writeBounds } from "../geometry/solids.js";
import { normalise, offset, type Vec3 } from "../geometry/vector.js";
import type { Life } from "../history/history.js";
import { badOption } from "./bad-option.js";
import { byEntry, inSight } from "./cast.js";
import type { Pose } from "./rig.js";
import type { Viewpoint } from "./scene.js";
import { type Contact, Search, type Selection } from "./search.js";
import type { Line } from "./types.js";

/** The points within a line's range of its origin, and within `halfAngle` of its direction. */
export interface Cone extends Line {
  readonly kind: "cone";
  readonly halfAngle: number;
}

/** Throws unless the options make a cone. */
export function checkCone(range: number, halfAngle: number): void {
  if (!(range >= 0 && range < Infinity)) throw badOption("range", range, "a finite distance of 0 or more");
  if (!(halfAngle >= 0 && halfAngle <= Math.PI / 2)) throw badOption("halfAngle", halfAngle, "radians from 0 to π/2");
}

/** Finds the entities that reach into a region, each by its nearest hitbox that the region's centre can see. */
class OverlapSearch extends Search {
  private readonly region = new Region();
  private readonly local = new Region();
  private readonly box = new Float64Array(6);
  private readonly nearest = new Float64Array(4);
  /** For each hitbox of the entity in hand, its distance from the centre, or infinity once it is ruled out. */
  private distances = new Float64Array(16);
  private center: Vec3 = [0, 0, 0];
  private isBall = false;
  private needsSight = false;
  private found: Contact[] = [];

  run(view: Viewpoint, shape: Shape | Cone, selection: Selection): Contact[] {
    const { region } = this;
    const { solid } = region;
    region.isCone = shape.kind === "cone";
    if (shape.kind === "cone") {
      packSolid({ kind: "sphere", at: shape.origin, radius: 0 }, solid, 0);
      solid.set(shape.direction, AXES);
      solid[BOUND] = shape.range;
      region.cos = Math.cos(shape.halfAngle);
      region.sin = Math.sin(shape.halfAngle);
    } else packSolid(shape, solid, 0);
    this.center = [solid[0], solid[1], solid[2]];
    this.isBall = shape.kind === "sphere";
    this.needsSight = view.source.hits.scene.hasWalls && !selection.throughWalls;
    this.found = [];
    this.search(view, selection);
    return this.found.sort(byEntry);
  }

  protected gather(): void {
    const { box, region } = this;
    // A cone is packed as a point at its apex.
    const margin = this.reach + (region.isCone ? region.solid[BOUND] : 0);
    writeBounds(region.solid, 0, box, 0);
    for (let i = 0; i < 6; i++) box[i] += i < 3 ? -margin : margin;
    this.rig.broadPhase.within(this.view.picture, this.box, this);
  }

  protected isNear(): boolean {
    const { solid, isCone, cos, sin } = this.region;
    const { position } = this.body;
    if (!isCone) {
      nearestPoint(solid, 0, position, this.nearest);
      return this.nearest[3] <= this.reach;
    }
    const x = position[0] - solid[0];
    const y = position[1] - solid[1];
    const z = position[2] - solid[2];
    const squared = x * x + y * y + z * z;
    const along = x * solid[AXES] + y * solid[AXES + 1] + z * solid[AXES + 2];
    const beside = Math.sqrt(Math.max(0, squared - along * along)) * cos - along * sin;
    return squared <= (solid[BOUND] + this.reach) ** 2 && beside <= this.reach;
  }

  protected test(life: Life, { solids, names, hitboxes, hull }: Pose): void {
    const { local, nearest, body, center } = this;
    body.regionToLocal(this.region, local);
    if (hull && !this.touches(hull, 0)) return;
    if (this.distances.length < names.length) this.distances = new Float64Array(names.length);
    const { distances } = this;
    for (let i = 0; i < names.length; i++) {
      nearestPoint(solids, i * SOLID, local.solid, nearest);
      distances[i] = nearest[3] <= local.solid[BOUND] ? nearest[3] : Infinity;
    }
    for (;;) {
      let best = -1;
      for (let i = 0; i < names.length; i++) {
        if (distances[i] === Infinity) continue;
        const order = best < 0 ? -1 : distances[i] - distances[best];
        if (order < 0 || (order === 0 && (hitboxes[i].priority ?? 0) > (hitboxes[best].priority ?? 0))) best = i;
      }
      if (best < 0) return;
      const distance = distances[best];
      const at = best * SOLID;
      distances[best] = Infinity;
      if (!this.touches(solids, at)) continue;
      nearestPoint(solids, at, local.solid, nearest);
      const point = body.pointToWorld<Vec3>([nearest[0], nearest[1], nearest[2]]);
      if (this.needsSight && !inSight(this.view, center, point)) {
        // A blast on the floor grazes it on the way to a foot, so the hitbox's middle gets a chance too.
        if (!inSight(this.view, center, body.pointToWorld<Vec3>([solids[at], solids[at + 1], solids[at + 2]])))
          continue;
      }
      this.found.push({
        life,
        hitbox: names[best],
        entry: distance,
        distance,
        point,
        normal: this.facing(point, distance),
      });
      return;
    }
  }

  private touches(solids: Float64Array, at: number): boolean {
    const { local, nearest } = this;
    if (this.isBall) {
      nearestPoint(solids, at, local.solid, nearest);
      return nearest[3] <= local.solid[BOUND];
    }
    local.limit = 0;
    measureGap(local, solids, at);
    return local.gap === 0;
  }

  /** From the surface to the centre, or from the entity's position if the centre is inside it. */
  private facing(point: Vec3, distance: number): Vec3 {
    const normal = offset(this.center, distance > 0 ? point : this.body.position, -1);
    return normalise(normal) > 0 ? normal : [1, 0, 0];
  }
}

/** The entities in a shape or cone, nearest first. */
export function overlap(view: Viewpoint, shape: Shape | Cone, selection: Selection): Contact[] {
  const { scene } = view.source.hits;
  const search = (scene.idleOverlap as OverlapSearch | undefined) ?? new OverlapSearch();
  scene.idleOverlap = undefined;
  const found = search.run(view, shape, selection);
  scene.idleOverlap = search;
  return found;
}
