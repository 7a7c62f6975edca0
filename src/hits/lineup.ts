import { gapToSolid } from "../geometry/gap.js";
import { BOUND, SOLID } from "../geometry/solids.js";
import type { Life } from "../history/history.js";
import { Body } from "./body.js";
import { castNearest, RaySearch } from "./cast.js";
import { aimRay } from "./line.js";
import { Pose, type Rig } from "./rig.js";
import type { Viewpoint } from "./scene.js";
import type { Contact, Selection } from "./search.js";
import type { Line } from "./types.js";

/** With no target named, a miss by more than this many reaches was aimed at nobody. */
const WIDEST = 8;
/** One list of all that lies along a shot beats a walk through the index for each ray, up to these many entities. */
const LISTED_FOR_A_RAY = 128;
const MOST_LISTED = 2048;
/** Added to a lean, whose square root magnifies rounding. */
const ROUNDING = 1e-6;

/** The entity that a line came closest to, and the gap between the line and its nearest hitbox. */
export interface NearMiss {
  readonly life: Life;
  readonly gap: number;
}

/** An entity near a shot. It is filtered, posed and turned only if a ray needs that, and only once. */
class Candidate extends Body {
  x = 0.5;
  y = 0.5;
  z = 0.5;
  reach = 0.5;
  /** How far it extends to the side. */
  girth = 0.5;
  /** A figure that its gap to the ray in hand is never below. */
  floor = 0.5;
  isPosed = false;
  /** Undefined if the shot cannot hit it. */
  pose: Pose | undefined;
  scratch: Pose | undefined;

  constructor(
    public life: Life,
    public rig: Rig,
  ) {
    super();
  }
}

/** The entities near one shot. They are found once, for all of its rays and for the explanation of each miss. */
export class Lineup extends RaySearch {
  private readonly candidates: Candidate[] = [];
  private count = 0;
  private squares = new Float64Array(16);
  /** The level direction at right angles to the ray in hand. */
  private readonly across = new Float64Array(3);
  private onlyId: string | undefined;
  /** Whether the list serves every ray of the shot. If not, it is made for each miss. */
  private isShared = false;
  /** How wide a miss the list was asked to cover, if more than each type's reach, and how wide a miss it does cover. */
  private margin = 0.5;
  private covered = 0.5;
  private closest: Life | undefined;
  private gap = 0.5;

  /** For a shot of `rays` lines from one origin. None strays from `aim` by an angle whose tangent is over `spread`. */
  static open(view: Viewpoint, aim: Line, selection: Selection, rays = 1, spread = 0): Lineup {
    const { scene } = view.source.hits;
    const lineup = (scene.idleLineup as Lineup | undefined) ?? new Lineup();
    scene.idleLineup = undefined;
    let slots = 0;
    for (let i = 0; i < scene.rigs.length; i++) slots += scene.rigs[i].table.lives.length;
    lineup.view = view;
    lineup.selection = selection;
    lineup.onlyId = undefined;
    lineup.isShared = rays > 0 && slots <= Math.min(MOST_LISTED, rays * LISTED_FOR_A_RAY);
    if (!lineup.isShared) return lineup;
    aimRay(lineup.broad, aim).length = Infinity;
    lineup.broad.spread = spread;
    lineup.ray.radius = aim.radius;
    lineup.list(0);
    return lineup;
  }

  close(): void {
    this.view.source.hits.scene.idleLineup = this;
  }

  /** The nearest entity along one of the shot's lines, if that had no end. */
  first(line: Line): Contact | undefined {
    if (!this.isShared) return castNearest(this.view, { ...line, range: Infinity }, this.selection);
    const { candidates, ray, across } = this;
    this.aim(line);
    ray.length = Infinity;
    this.line = line;
    this.nearest = undefined;
    const { x, y, z, dx, dy, dz, radius } = ray;
    let length = Infinity;
    for (let i = 0; i < this.count; i++) {
      const each = candidates[i];
      const px = each.x - x;
      const py = each.y - y;
      const pz = each.z - z;
      if (Math.abs(px * across[0] + py * across[1] + pz * across[2]) > radius + each.girth) continue;
      const along = px * dx + py * dy + pz * dz;
      const near = radius + each.reach;
      const square = (px - along * dx) ** 2 + (py - along * dy) ** 2 + (pz - along * dz) ** 2;
      if (!(square <= near * near) || along - near > length) continue;
      const pose = this.take(each);
      const contact = pose && this.contactWith(each.life, pose);
      if (contact && this.keepIfNearest(contact)) length = contact.entry;
    }
    return this.nearest;
  }

  /** The entity that one of the shot's lines came closest to, of all or of those with one id. */
  nearMiss(line: Line, onlyId?: string): NearMiss | undefined {
    this.aim(line);
    if (!this.isShared || onlyId !== undefined) {
      this.isShared = false;
      this.onlyId = onlyId;
      aimRay(this.broad, line).spread = 0;
      this.list(0);
    }
    this.measureAll();
    // A narrow list is quick in a crowd, and a wide one is needed only where there is no crowd.
    if (this.gap > this.covered) {
      // With room for the shot's other rays.
      this.list(1.5 * this.gap);
      this.measureAll();
    }
    return this.closest && { life: this.closest, gap: this.gap };
  }

  private list(margin: number): void {
    this.count = 0;
    this.margin = margin;
    this.covered = Infinity;
    this.search(this.view, this.selection, this.onlyId);
  }

  protected override gather(): void {
    const { reach, rig } = this;
    const size = reach || 1;
    const margin = Math.min(WIDEST * size, Math.max(size, this.margin));
    if (margin < WIDEST * size && rig.table.lives.length > 0) this.covered = Math.min(this.covered, margin);
    this.broad.radius = this.ray.radius + reach + margin;
    rig.alongRay(this.view.picture, this.broad, this);
  }

  override visit(slot: number): void {
    const { rig, reach, candidates } = this;
    const { picture, source } = this.view;
    const life = rig.table.lives[slot];
    if (life === undefined || !picture.has(life)) return;
    if (this.count === candidates.length) candidates.push(new Candidate(life, rig));
    const each = candidates[this.count++];
    each.locate(picture, life);
    each.life = life;
    each.rig = rig;
    each.x = each.position[0];
    each.y = each.position[1];
    each.z = each.position[2];
    each.reach = each.girth = reach;
    each.isPosed = false;
    if (!rig.figure || rig.animator) return;
    each.measureLean(rig.table.layout, source.hits.scene.up);
    each.girth = rig.figure.girth + reach * (each.lean + ROUNDING);
  }

  /** Makes a candidate the entity in hand, and gives its hitboxes. */
  private take(each: Candidate): Pose | undefined {
    this.body = each;
    if (each.isPosed) return each.pose;
    this.rig = each.rig;
    this.reach = each.reach;
    each.isPosed = true;
    each.pose = this.pose(each.life, (each.scratch ??= new Pose()));
    return each.pose;
  }

  /** Sets `closest` and `gap`. The likeliest goes first, and its gap rules out most of the rest. */
  private measureAll(): void {
    const { candidates, count, across } = this;
    const { x, y, z, dx, dy, dz, length, radius } = this.ray;
    this.closest = undefined;
    this.gap = Infinity;
    let likeliest = 0;
    let least = Infinity;
    for (let i = 0; i < count; i++) {
      const each = candidates[i];
      const px = each.x - x;
      const py = each.y - y;
      const pz = each.z - z;
      const along = Math.min(length, greater(0, px * dx + py * dy + pz * dz));
      const distance = Math.sqrt((px - along * dx) ** 2 + (py - along * dy) ** 2 + (pz - along * dz) ** 2);
      const side = Math.abs(px * across[0] + py * across[1] + pz * across[2]);
      each.floor = greater(distance - each.reach, side - each.girth) - radius;
      if (!(distance < least)) continue;
      likeliest = i;
      least = distance;
    }
    if (count > 0) this.measure(candidates[likeliest]);
    for (let i = 0; i < count; i++) if (candidates[i].floor < this.gap && i !== likeliest) this.measure(candidates[i]);
  }

  private measure(each: Candidate): void {
    const { local } = this;
    let limit = this.onlyId === undefined ? Math.min(this.gap, WIDEST * (each.reach || 1)) : this.gap;
    const pose = each.floor < limit ? this.take(each) : undefined;
    if (pose === undefined) return;
    const { solids, hull } = pose;
    const count = pose.names.length;
    this.body.rayToLocal(this.ray, local);
    const { x, y, z, dx, dy, dz, length, radius } = local;
    if (hull !== undefined && this.closest !== undefined) {
      gapToSolid(hull, 0, local);
      if (local.distance >= limit) return;
    }
    if (this.squares.length < count) this.squares = new Float64Array(count);
    const { squares } = this;
    let likeliest = 0;
    for (let i = 0, at = 0, least = Infinity; i < count; i++, at += SOLID) {
      const px = solids[at] - x;
      const py = solids[at + 1] - y;
      const pz = solids[at + 2] - z;
      let along = px * dx + py * dy + pz * dz;
      if (along < 0) along = 0;
      if (along > length) along = length;
      const square = (px - along * dx) ** 2 + (py - along * dy) ** 2 + (pz - along * dz) ** 2;
      squares[i] = square;
      if (!(square < least)) continue;
      likeliest = i;
      least = square;
    }
    for (let turn = 0; turn < count; turn++) {
      const i = turn === 0 ? likeliest : turn === likeliest ? 0 : turn;
      const at = i * SOLID;
      if (!(squares[i] < (limit + radius + solids[at + BOUND]) ** 2)) continue;
      gapToSolid(solids, at, local);
      if (!(local.distance < limit)) continue;
      this.gap = limit = local.distance;
      this.closest = each.life;
    }
  }

  /** Takes one of the shot's lines in hand. */
  private aim(line: Line): void {
    const { across } = this;
    const { direction } = line;
    const { up } = this.view.source.hits.scene;
    const i = up === 2 ? 0 : up + 1;
    const j = 3 - up - i;
    const level = Math.sqrt(direction[i] ** 2 + direction[j] ** 2) || 1;
    across[up] = 0;
    across[i] = direction[j] / level;
    across[j] = -direction[i] / level;
    aimRay(this.ray, line);
  }
}

/** `Math.max` with no branch, for where the greater cannot be predicted. */
const greater = (a: number, b: number) => (a + b + Math.abs(a - b)) / 2;

/** The entity that a line came closest to, of all or of those with one id. */
export function nearestMiss(view: Viewpoint, line: Line, selection: Selection, onlyId?: string): NearMiss | undefined {
  const lineup = Lineup.open(view, line, selection, 0);
  const found = lineup.nearMiss(line, onlyId);
  lineup.close();
  return found;
}
