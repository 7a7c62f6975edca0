import { INTERNALS } from "../base/internals.js";
import type { NetcodeDefinition } from "../definition/definition.js";
import { box, checkedReach, sphere } from "../definition/hitboxes.js";
import type { Quaternion, Vec3, Vector } from "../geometry/vector.js";
import { castAll, castNearest, castWalls, costOfWalls, upTo } from "./cast.js";
import { checkCone, overlap } from "./overlap.js";
import { posedHitboxes } from "./posed.js";
import { blankLine, readLine, readVector, type SpareLine } from "./read.js";
import type { Viewpoint } from "./scene.js";
import type { Contact, Selection } from "./search.js";
import type {
  Aim,
  ConeOptions,
  Hit,
  HitType,
  Line,
  Penetrating,
  PosedHitbox,
  QueryOptions,
  RayOptions,
  WallHit,
} from "./types.js";

const DEFAULTS = {};

function toHitAlong<Result>(view: Viewpoint, contact: Contact, line: Line, options: Selection): Result {
  const hit = toHit<Result & object>(view, contact);
  return options.penetration ? Object.assign(hit, costOfWalls(view, line, contact, options)) : hit;
}

export function toHit<Result>({ source }: Viewpoint, { life, hitbox, point, normal, distance }: Contact): Result {
  const entity = source.fate(life) === "current" ? life.entity : undefined;
  return { type: life.table.layout.name, id: life.id, entity, hitbox, point, normal, distance } as Result;
}

/**
 * Geometric questions about one picture. They are the same on the server and the client.
 * A malformed position or direction finds nothing and never throws, so a client's message can be passed as it came.
 */
export abstract class Queries<Game extends NetcodeDefinition> {
  protected abstract readonly [INTERNALS]: Viewpoint;

  /** The nearest entity along a ray, unless a wall is nearer. */
  raycast<Type extends HitType<Game> = HitType<Game>>(
    ray: Aim,
    options: RayOptions<Game, Type> = DEFAULTS,
  ): Hit<Game, Type> | undefined {
    return nearest(this[INTERNALS], ray, options, 0);
  }

  /** Every entity along a ray up to the first wall, once each, nearest first. */
  raycastAll<Type extends HitType<Game> = HitType<Game>>(
    ray: Aim,
    options: RayOptions<Game, Type> = DEFAULTS,
  ): Hit<Game, Type>[] {
    const view = this[INTERNALS];
    const line = lineOf(view, ray, options.range, 0);
    if (!line) return [];
    const contacts = castAll(view, upTo(line, castWalls(view, line, options)), options);
    return contacts.map((contact) => toHitAlong(view, contact, line, options));
  }

  /** The first entity that a ball touches as it moves along a ray. `distance` is how far its centre went. */
  sweepSphere<Type extends HitType<Game> = HitType<Game>>(
    ray: Aim,
    options: RayOptions<Game, Type> & { readonly radius: number },
  ): Hit<Game, Type> | undefined {
    return nearest(this[INTERNALS], ray, options, options.radius);
  }

  /** The first wall along a ray, or in the way of a ball. */
  raycastWalls(
    ray: Aim,
    options: { readonly range?: number; readonly radius?: number } & Penetrating = DEFAULTS,
  ): WallHit | undefined {
    const view = this[INTERNALS];
    const line = lineOf(view, ray, options.range, options.radius);
    return line && castWalls(view, line, options);
  }

  /** The entities that reach into a ball and are in sight of its centre, nearest first. */
  overlapSphere<Type extends HitType<Game> = HitType<Game>>(
    ball: { readonly at: Vector; readonly radius: number },
    options: QueryOptions<Game, Type> = DEFAULTS,
  ): Hit<Game, Type>[] {
    return inShape(this[INTERNALS], ball.at, (at) => sphere({ at, radius: ball.radius }), options);
  }

  /** The entities that reach into a box and are in sight of its centre, nearest first. */
  overlapBox<Type extends HitType<Game> = HitType<Game>>(
    region: { readonly at: Vector; readonly size: Vector; readonly rotation?: Quaternion | number },
    options: QueryOptions<Game, Type> = DEFAULTS,
  ): Hit<Game, Type>[] {
    return inShape(
      this[INTERNALS],
      region.at,
      (at) => box({ at, size: region.size, rotation: region.rotation }),
      options,
    );
  }

  /** The entities within `range` of the origin and `halfAngle` of the direction, and in sight, nearest first. */
  overlapCone<Type extends HitType<Game> = HitType<Game>>(
    aim: Aim,
    options: QueryOptions<Game, Type> & ConeOptions,
  ): Hit<Game, Type>[] {
    const { range, halfAngle } = options;
    checkCone(range, halfAngle);
    const view = this[INTERNALS];
    const line = lineOf(view, aim, range, 0);
    const contacts = line ? overlap(view, { kind: "cone", halfAngle, ...line }, options) : [];
    return contacts.map((contact) => toHit(view, contact));
  }

  /** An entity's hitboxes in world space, as plain data. Empty if it is not in the picture. */
  hitboxes(type: HitType<Game>, id: string): PosedHitbox[] {
    const { source, picture } = this[INTERNALS];
    const { scene } = source.hits;
    return posedHitboxes(scene, picture, scene.rig(type).table.lifeAt(id, picture.view.frame));
  }
}

/** A malformed position or direction counts against a client only while its action is being handled. */
function refuseMalformed({ source, shooter, action }: Viewpoint): void {
  if (action && shooter !== undefined) source.refuse?.(shooter, "bad-shot");
}

function lineOf(view: Viewpoint, aim: unknown, range?: number, radius?: number, into?: SpareLine): Line | undefined {
  const line = readLine(aim, view.source.hits.scene.flat, range, radius, into);
  if (!line) refuseMalformed(view);
  return line;
}

function nearest<Result>(
  view: Viewpoint,
  aim: Aim,
  options: Selection & { range?: number },
  radius: number,
): Result | undefined {
  const { scene } = view.source.hits;
  const spare = scene.idleLine ?? blankLine();
  scene.idleLine = undefined;
  const line = lineOf(view, aim, options.range, radius, spare);
  const contact = line && castNearest(view, upTo(line, castWalls(view, line, options)), options);
  const hit = contact && toHitAlong<Result>(view, contact, line, options);
  scene.idleLine = spare;
  return hit;
}

function inShape<Result>(
  view: Viewpoint,
  center: Vector,
  make: (at: Vec3) => ReturnType<typeof box | typeof sphere>,
  options: Selection,
) {
  const at = readVector(center, view.source.hits.scene.flat);
  if (!at) {
    refuseMalformed(view);
    return [];
  }
  const shape = make(at);
  checkedReach(shape, "The region of an overlap");
  return overlap(view, shape, options).map((contact) => toHit<Result>(view, contact));
}
