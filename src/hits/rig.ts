import { type Hitbox, type HitboxSet, hitboxReach, type PoseFunction } from "../definition/hitboxes.js";
import type { Visitor } from "../geometry/box-tree.js";
import type { Ray } from "../geometry/ray.js";
import { shapeReach } from "../geometry/shapes.js";
import { BOUND, boundsOfAll, packSolid, SOLID, writeBounds } from "../geometry/solids.js";
import type { Life, Table } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { BroadPhase } from "./broad-phase.js";
import type { Extent } from "./ray-filter.js";

/** One entity's hitboxes in its own space, ready to be tested. */
export class Pose {
  readonly names: string[] = [];
  readonly hitboxes: Hitbox[] = [];
  solids = new Float64Array(0);
  /** One box around them all, or undefined where there are too few for it to save work. */
  hull: Float64Array | undefined;

  pack(set: HitboxSet): this {
    const { names, hitboxes } = this;
    let count = 0;
    for (const name in set) {
      const hitbox = set[name];
      if (!hitbox) continue;
      names[count] = name;
      hitboxes[count++] = hitbox;
    }
    this.resize(count);
    for (let i = 0; i < count; i++) packSolid(hitboxes[i], this.solids, i * SOLID);
    return this;
  }

  /** Takes another pose's hitboxes, and makes room for solids that the caller then writes. */
  namedLike({ names, hitboxes }: Pose): this {
    for (let i = 0; i < names.length; i++) {
      this.names[i] = names[i];
      this.hitboxes[i] = hitboxes[i];
    }
    this.resize(names.length);
    return this;
  }

  private resize(count: number): void {
    if (this.names.length > count) this.names.length = this.hitboxes.length = count;
    if (this.solids.length < count * SOLID) this.solids = new Float64Array(count * SOLID);
  }

  /** No part lies farther than this from the axis of index `up`. */
  girth(up: number): number {
    const bounds = new Float64Array(6);
    const extent = (axis: number) => Math.max(-bounds[axis % 3], bounds[3 + (axis % 3)]);
    let most = 0;
    for (let i = 0; i < this.names.length; i++) {
      writeBounds(this.solids, i * SOLID, bounds, 0);
      most = Math.max(most, Math.hypot(extent(up + 1), extent(up + 2)));
    }
    return most;
  }

  withHull(): this {
    if (this.names.length < 3) return this;
    const [x0, y0, z0, x1, y1, z1] = boundsOfAll(this.solids, this.names.length);
    const at = [(x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2] as const;
    this.hull = new Float64Array(SOLID);
    packSolid({ kind: "box", at, size: [x1 - x0, y1 - y0, z1 - z0], rotation: [0, 0, 0, 1] }, this.hull, 0);
    return this;
  }
}

/** Moves declared hitboxes to where the server's animation had them. */
export interface Animator {
  reachIn(picture: Picture): number;
  move(declared: Pose, picture: Picture, life: Life, scratch: Pose): Pose;
}

/** The hitboxes of one tracked type. */
export class Rig {
  readonly name: string;
  readonly broadPhase: BroadPhase;
  isWall = false;
  animator: Animator | undefined;
  /** The farthest that a declared hitbox extends from its entity's position. */
  reach: number;
  /** Each set of hitboxes that never changes. Empty for a `posed` type. */
  readonly fixed = new Map<HitboxSet, Pose>();
  private readonly declared: HitboxSet | PoseFunction;
  private readonly only: Pose | undefined;
  /** Undefined unless every pose is known, and is slimmer than it is tall. */
  readonly figure: Extent | undefined;
  private readonly row: Float64Array;
  private warned = false;

  constructor(
    readonly table: Table,
    up: number,
  ) {
    const { name, hitboxes, stride, dimensions } = table.layout;
    const declared = hitboxes as HitboxSet | PoseFunction;
    this.name = name;
    this.declared = declared;
    this.reach = hitboxReach(hitboxes);
    this.row = new Float64Array(stride);
    const sets = typeof declared === "function" ? Object.values(declared.stances ?? {}) : [declared];
    for (const set of sets) this.fixed.set(set, new Pose().pack(set).withHull());
    this.only = typeof declared === "function" ? undefined : this.fixed.get(declared);
    const girths = [...this.fixed.values()].map((pose) => pose.girth(up));
    const girth = Math.max(...girths);
    this.figure =
      dimensions === 3 && girths.length > 0 && girth < this.reach ? { reach: this.reach, girth } : undefined;
    this.broadPhase = new BroadPhase(table, up, this.figure);
  }

  /** Visits the slots that may come within a ray's radius, which must include the reach. */
  alongRay(picture: Picture, ray: Ray, visitor: Visitor): void {
    this.broadPhase.alongRay(picture, ray, visitor, !this.animator);
  }

  /** The reach in a picture, with room for rounding. */
  reachIn(picture: Picture): number {
    return (this.animator ? Math.max(this.reach, this.animator.reachIn(picture)) : this.reach) * (1 + 1e-6);
  }

  /** A present life's hitboxes. Those that vary are packed into `scratch`. */
  poseOf(picture: Picture, life: Life, scratch: Pose): Pose | undefined {
    const { declared, animator } = this;
    if (this.only && !animator) return this.only;
    const set = typeof declared === "function" ? declared(picture.draw(life, {}, this.row)) : declared;
    if (!set) return undefined;
    const pose = this.fixed.get(set) ?? this.checkReach(scratch.pack(set));
    return animator ? animator.move(pose, picture, life, scratch) : pose;
  }

  // A player's own pitch or lean may be what stretches a pose, so this must not throw in a live room.
  private checkReach(pose: Pose): Pose {
    for (let i = 0; i < pose.names.length; i++) {
      const { solids } = pose;
      const at = i * SOLID;
      if (Math.sqrt(solids[at] ** 2 + solids[at + 1] ** 2 + solids[at + 2] ** 2) + solids[at + BOUND] <= this.reach)
        continue;
      const reach = shapeReach(pose.hitboxes[i]);
      if (!(reach > this.reach * (1 + 1e-6) && reach < Infinity)) continue;
      if (!this.warned) {
        console.warn(
          `track("${this.name}"): hitbox "${pose.names[i]}" extends ${reach} from its entity, beyond the reach of ${this.reach}, so shots at it may have missed. Raise the reach in posed().`,
        );
      }
      this.warned = true;
      this.reach = reach;
    }
    return pose;
  }
}
