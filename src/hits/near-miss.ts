import { measureGap, Region } from "../geometry/convex.js";
import { Ray } from "../geometry/ray.js";
import { AXES, packSolid, RADIUS, SOLID } from "../geometry/solids.js";
import { offset } from "../geometry/vector.js";
import type { Life } from "../history/history.js";
import { aimRay } from "./line.js";
import type { Pose } from "./rig.js";
import type { Viewpoint } from "./scene.js";
import { Search, type Selection } from "./search.js";
import type { Line } from "./types.js";

/** With no target named, a miss by more than this many reaches was aimed at nobody. */
const WIDEST = 8;

/** The entity that a line came closest to, and the gap between the line and its nearest hitbox. */
export interface NearMiss {
  readonly life: Life;
  readonly gap: number;
}

export class NearMissSearch extends Search {
  private readonly ray = new Ray();
  private readonly broad = new Ray();
  private readonly local = new Ray();
  private readonly region = new Region();
  private floors = new Float64Array(16);
  private life: Life | undefined;
  private gap = 0.5;
  /** How wide a miss to look for, in reaches. */
  private width = 0.5;

  run(view: Viewpoint, line: Line, selection: Selection, onlyId?: string): NearMiss | undefined {
    aimRay(this.ray, line);
    aimRay(this.broad, line);
    this.life = undefined;
    this.gap = Infinity;
    // A narrow search is quick in a crowd, and a wide one is needed only where there is no crowd.
    for (const width of onlyId === undefined ? [1, WIDEST] : [Infinity]) {
      this.width = width;
      this.search(view, selection, onlyId);
      if (this.life) return { life: this.life, gap: this.gap };
    }
    return undefined;
  }

  /** Only a gap below this is of interest. */
  private get limit(): number {
    return this.life ? this.gap : this.width * this.reach || this.width;
  }

  protected gather(): void {
    this.broad.radius = this.ray.radius + this.reach + this.limit;
    this.rig.alongRay(this.view.picture, this.broad, this);
  }

  protected isNear(): boolean {
    return towards(this.ray, this.body.position, 0) - this.ray.radius - this.reach < this.limit;
  }

  protected test(life: Life, { solids, names, hull }: Pose): void {
    const { local, region } = this;
    this.body.rayToLocal(this.ray, local);
    if (hull && leastGap(local, hull, 0) >= this.limit) return;
    this.takeStretch();
    if (this.floors.length < names.length) this.floors = new Float64Array(names.length);
    const { floors } = this;
    for (let i = 0; i < names.length; i++) floors[i] = leastGap(local, solids, i * SOLID);
    for (;;) {
      let best = -1;
      let least = this.limit;
      for (let i = 0; i < names.length; i++) {
        if (!(floors[i] < least)) continue;
        best = i;
        least = floors[i];
      }
      if (best < 0) return;
      floors[best] = Infinity;
      region.limit = this.limit;
      measureGap(region, solids, best * SOLID);
      if (!(region.gap < this.limit)) continue;
      this.broad.radius -= this.limit - region.gap;
      this.gap = region.gap;
      this.life = life;
    }
  }

  /** Makes the region a capsule along `local`. Only the stretch beside the entity matters, and the line may be endless. */
  private takeStretch(): void {
    const { x, y, z, dx, dy, dz, length, radius } = this.local;
    const beside = -(x * dx + y * dy + z * dz);
    const pointAt = (distance: number) => offset([x, y, z], [dx, dy, dz], Math.max(0, Math.min(length, distance)));
    const [from, to] = [pointAt(beside - this.reach), pointAt(beside + this.reach)];
    packSolid({ kind: "capsule", from, to, radius }, this.region.solid, 0);
  }
}

/** From a ray's nearest point to the point that `towards` was last given. */
const way = /* @__PURE__ */ new Float64Array(3);

/** The distance from a ray's axis to the point at an offset. */
function towards(ray: Ray, points: Float64Array, at: number): number {
  const x = points[at] - ray.x;
  const y = points[at + 1] - ray.y;
  const z = points[at + 2] - ray.z;
  const along = Math.max(0, Math.min(ray.length, x * ray.dx + y * ray.dy + z * ray.dz));
  way[0] = x - along * ray.dx;
  way[1] = y - along * ray.dy;
  way[2] = z - along * ray.dz;
  return Math.sqrt(way[0] ** 2 + way[1] ** 2 + way[2] ** 2);
}

/** A quick figure that the true gap is never below: the gap along the way from the ray to the solid's centre. */
function leastGap(ray: Ray, solids: Float64Array, at: number): number {
  const distance = towards(ray, solids, at);
  let extent = 0;
  for (let axis = at + AXES; axis < at + SOLID; axis += 4) {
    extent +=
      Math.abs(way[0] * solids[axis] + way[1] * solids[axis + 1] + way[2] * solids[axis + 2]) * solids[axis + 3];
  }
  return distance > 0 ? distance - extent / distance - solids[at + RADIUS] - ray.radius : 0;
}

export function nearestMiss(view: Viewpoint, line: Line, selection: Selection, onlyId?: string): NearMiss | undefined {
  const { scene } = view.source.hits;
  const search = (scene.idleNearMiss as NearMissSearch | undefined) ?? new NearMissSearch();
  scene.idleNearMiss = undefined;
  const found = search.run(view, line, selection, onlyId);
  scene.idleNearMiss = search;
  return found;
}
