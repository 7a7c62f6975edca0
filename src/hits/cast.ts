import { castSolid, passesBox, Ray } from "../geometry/ray.js";
import { SOLID } from "../geometry/solids.js";
import { offset, type Vec3 } from "../geometry/vector.js";
import type { Life } from "../history/history.js";
import { wallHit } from "./fixed-walls.js";
import { aimRay, lineBetween, pointOfImpact } from "./line.js";
import { crossShape, type Passage, passThrough } from "./penetration.js";
import { posedHitboxes } from "./posed.js";
import type { Pose } from "./rig.js";
import type { Viewpoint } from "./scene.js";
import { type Contact, Search, type Selection, WALLS } from "./search.js";
import type { Line, Penetration, WallHit } from "./types.js";

/** Finds what lies along a ray or a swept ball. */
export class RaySearch extends Search {
  protected line!: Line;
  /** Whole, because a hitbox of high priority may lie beyond a nearer entity's first contact. */
  protected readonly ray = new Ray();
  /** Widened by the reach, and cut short at the nearest entity so far. */
  protected readonly broad = new Ray();
  protected readonly local = new Ray();
  private readonly box = new Float64Array(6);
  protected nearest: Contact | undefined;
  private all: Contact[] | undefined;

  /** Returns the nearest contact, or adds every contact to `all`. */
  run(view: Viewpoint, line: Line, selection: Selection, onlyId?: string, all?: Contact[]): Contact | undefined {
    this.line = line;
    this.nearest = undefined;
    this.all = all;
    aimRay(this.ray, line);
    aimRay(this.broad, line);
    this.search(view, selection, onlyId);
    return this.nearest;
  }

  protected gather(): void {
    this.broad.radius = this.ray.radius + this.reach;
    if (this.view.paths && this.rig.table.layout.isComputed) this.gatherAround(this.line);
    else this.rig.alongRay(this.view.picture, this.broad, this);
  }

  /** Visits what may be near one step of a projectile, at any time between the picture's two frames. */
  protected gatherAround({ origin, direction, range, radius }: Line): void {
    const { box, rig, reach } = this;
    const { picture, paths } = this.view;
    for (let i = 0; i < 3; i++) {
      const end = origin[i] + range * direction[i];
      box[i] = Math.min(origin[i], end) - radius - reach;
      box[3 + i] = Math.max(origin[i], end) + radius + reach;
    }
    if (paths && rig.table.layout.isComputed) paths.within(rig.table, picture, box, this);
    else rig.broadPhase.within(picture, box, this);
  }

  protected isNear(_life: Life): boolean {
    const { ray } = this;
    const { position } = this.body;
    const x = position[0] - ray.x;
    const y = position[1] - ray.y;
    const z = position[2] - ray.z;
    const along = Math.max(0, Math.min(this.broad.length, x * ray.dx + y * ray.dy + z * ray.dz));
    const near = ray.radius + this.reach;
    return (x - along * ray.dx) ** 2 + (y - along * ray.dy) ** 2 + (z - along * ray.dz) ** 2 <= near * near;
  }

  protected override startsAtBody(): boolean {
    const { ray, body } = this;
    return Math.hypot(body.position[0] - ray.x, body.position[1] - ray.y, body.position[2] - ray.z) <= this.reach;
  }

  protected test(life: Life, pose: Pose): void {
    const contact = this.contactWith(life, pose);
    if (contact === undefined) return;
    if (this.all) this.all.push(contact);
    else if (this.keepIfNearest(contact)) this.broad.length = contact.entry;
  }

  protected keepIfNearest(contact: Contact): boolean {
    if (this.nearest && byEntry(contact, this.nearest) >= 0) return false;
    this.nearest = contact;
    return true;
  }

  /** Casts `ray` at the body's hitboxes. */
  protected contactWith(life: Life, { solids, hitboxes, names, hull }: Pose): Contact | undefined {
    const { local } = this;
    this.body.rayToLocal(this.ray, local);
    if (hull !== undefined && passesBox(hull, 0, local)) return undefined;
    let best = -1;
    let priority = -Infinity;
    let entry = Infinity;
    let distance = Infinity;
    let nx = 0;
    let ny = 0;
    let nz = 0;
    for (let i = 0; i < names.length; i++) {
      if (!castSolid(solids, i * SOLID, local)) continue;
      const rank = hitboxes[i].priority ?? 0;
      entry = Math.min(entry, local.distance);
      if (rank < priority || (rank === priority && local.distance >= distance)) continue;
      best = i;
      priority = rank;
      ({ distance, nx, ny, nz } = local);
    }
    if (best < 0) return undefined;
    const normal = this.body.turnToWorld<Vec3>([nx, ny, nz]);
    const point = pointOfImpact(this.line, distance, normal);
    return { life, hitbox: names[best], entry, distance, normal, point, material: hitboxes[best].material };
  }
}

/** Nearest first. Ids break ties, because slots differ between the server and a client. */
export function byEntry(a: Contact, b: Contact): number {
  return a.entry - b.entry || (a.life.id < b.life.id ? -1 : a.life.id > b.life.id ? 1 : 0);
}

function cast(view: Viewpoint, line: Line, selection: Selection, onlyId?: string, all?: Contact[]) {
  const { scene } = view.source.hits;
  const search = (scene.idleRay as RaySearch | undefined) ?? new RaySearch();
  scene.idleRay = undefined;
  const nearest = search.run(view, line, selection, onlyId, all);
  scene.idleRay = search;
  return nearest;
}

/** The nearest entity along a line, whatever walls there are. */
export function castNearest(view: Viewpoint, line: Line, selection: Selection, onlyId?: string): Contact | undefined {
  return cast(view, line, selection, onlyId);
}

/** Every entity along a line, nearest first, whatever walls there are. */
export function castAll(view: Viewpoint, line: Line, selection: Selection): Contact[] {
  const all: Contact[] = [];
  cast(view, line, selection, undefined, all);
  return all.sort(byEntry);
}

/** The first wall along a line that stops it. */
export function castWalls(view: Viewpoint, line: Line, selection: Selection = WALLS): WallHit | undefined {
  const { scene } = view.source.hits;
  if (!scene.hasWalls || selection.throughWalls) return undefined;
  if (selection.penetration) return pierceWalls(view, line, selection.penetration).wall;
  const fixed = scene.fixedWalls?.cast(line);
  const tracked = cast(view, upTo(line, fixed), WALLS);
  if (!tracked) return fixed;
  const { life, normal, entry, material } = tracked;
  return { ...wallHit(line, entry, normal, material), type: life.table.layout.name, id: life.id };
}

/** Takes a line through every wall that it has the power for. */
export function pierceWalls(view: Viewpoint, line: Line, penetration: Penetration, power = 1): Passage {
  const { scene } = view.source.hits;
  const walls = scene.fixedWalls?.crossings(line, penetration) ?? [];
  for (const { life } of castAll(view, line, WALLS)) {
    for (const hitbox of posedHitboxes(scene, view.picture, life)) {
      const wall = crossShape(hitbox, line, penetration);
      if (wall) walls.push({ ...wall, type: life.table.layout.name, id: life.id });
    }
  }
  return passThrough(walls, line, penetration, power);
}

/** For a shot with `penetration`: the walls before a contact, and the power that they left. */
export function costOfWalls(view: Viewpoint, line: Line, { entry }: Contact, selection: Selection) {
  if (!selection.penetration) return undefined;
  if (selection.throughWalls) return { power: 1, pierced: [] };
  const { power, pierced } = pierceWalls(view, { ...line, range: entry }, selection.penetration);
  return { power, pierced };
}

/** The part of a line before a wall. */
export function upTo(line: Line, wall: WallHit | undefined): Line {
  return wall ? { origin: line.origin, direction: line.direction, range: wall.distance, radius: line.radius } : line;
}

/** The share of a line of sight that is left out at each end, so that a point on a wall is not behind it. */
const SKIN = 1e-6;

/** Whether no wall lies between two points. */
export function inSight(view: Viewpoint, from: Readonly<Vec3>, to: Readonly<Vec3>, selection?: Selection): boolean {
  if (!view.source.hits.scene.hasWalls) return true;
  const { direction, range } = lineBetween(from, to);
  const origin = offset(from, direction, range * SKIN);
  return range === 0 || !castWalls(view, { origin, direction, range: range * (1 - 2 * SKIN), radius: 0 }, selection);
}
