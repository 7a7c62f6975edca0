import type { GameTracks, NetcodeDefinition } from "../definition/definition.js";
import type { Shape } from "../geometry/shapes.js";
import type { Vec3, Vector } from "../geometry/vector.js";

/** The names of the tracked types that have hitboxes. */
export type HitType<Game extends NetcodeDefinition> = {
  [Type in keyof GameTracks<Game> & string]: [GameTracks<Game>[Type]["hitbox"]] extends [never] ? never : Type;
}[keyof GameTracks<Game> & string];

/** An entity that a query is about to test. `entity` is the live schema object. */
export type Target<Game extends NetcodeDefinition, Type extends string = HitType<Game>> = Type extends unknown
  ? { readonly type: Type; readonly id: string; readonly entity: GameTracks<Game>[Type]["entity"] }
  : never;

/** Where a query met a surface. */
export interface Impact {
  readonly point: Vec3;
  /** Of unit length, pointing out of the surface. */
  readonly normal: Vec3;
  /** Along the ray, or from the centre of an overlap. */
  readonly distance: number;
}

/** What a query found in the picture. */
export type Hit<
  Game extends NetcodeDefinition = NetcodeDefinition,
  Type extends string = HitType<Game>,
> = Type extends unknown
  ? Impact &
      Partial<WallCost> & {
        readonly type: Type;
        readonly id: string;
        /** The live schema object. Undefined if it has been cut or has left since, so that it cannot be hurt twice. */
        readonly entity: GameTracks<Game>[Type]["entity"] | undefined;
        readonly hitbox: GameTracks<Game>[Type]["hitbox"];
      }
  : never;

/** Where a wall stopped a ray. `type` and `id` are given if the wall is a tracked entity. */
export interface WallHit extends Impact {
  readonly type?: string;
  readonly id?: string;
  readonly material?: string;
}

/** A wall that a shot went into. `thickness` is along the shot. */
export interface Pierced extends WallHit {
  readonly thickness: number;
}

/** By material, the thickness that uses up all of a shot's power. Any other material stops it at once. */
export type Penetration = Readonly<Record<string, number>>;

/** What a hit has if its shot had `penetration`. */
export interface WallCost {
  /** What walls have left of the shot, from 1 down to 0. */
  readonly power: number;
  /** Those walls, nearest first. */
  readonly pierced: readonly Pierced[];
}

/** What shots that may go through walls take. */
export interface Penetrating {
  readonly penetration?: Penetration;
}

export type WallShape = Shape & { readonly material?: string };

/** A wall, as the game's own physics reports it. */
export interface WallAnswer {
  readonly distance: number;
  readonly normal?: Vector;
  readonly material?: string;
}

/** A start and a direction of any length. */
export interface Aim {
  readonly origin: Vector;
  readonly direction: Vector;
}

/** A ray as plain data. The direction is of unit length, and a `radius` above 0 makes it a swept ball. */
export interface Line {
  readonly origin: Vec3;
  readonly direction: Vec3;
  readonly range: number;
  readonly radius: number;
}

/** What every query takes. */
export interface QueryOptions<Game extends NetcodeDefinition = NetcodeDefinition, Type extends string = HitType<Game>> {
  /** The tracked types to test. By default, all that have hitboxes and are not walls. */
  readonly types?: readonly Type[];
  /** Return false to pass through an entity. It is asked only about those near the query. */
  readonly filter?: (target: NoInfer<Target<Game, Type>>) => boolean;
  /** Also test what the shooter owns. */
  readonly includeShooter?: boolean;
  readonly throughWalls?: boolean;
}

export interface RayOptions<Game extends NetcodeDefinition = NetcodeDefinition, Type extends string = HitType<Game>>
  extends QueryOptions<Game, Type>,
    Penetrating {
  /** Unlimited by default. */
  readonly range?: number;
}

export interface ConeOptions {
  readonly range: number;
  /** From the cone's axis to its side, in radians, up to π/2. */
  readonly halfAngle: number;
}

/** What blocks queries. Give the server and the client the same. */
export interface Walls<Game extends NetcodeDefinition = NetcodeDefinition> {
  /** Fixed shapes, in world space. */
  readonly shapes?: readonly WallShape[];
  /** Asks the game's own physics for the first wall along a ray: its distance, or nothing. */
  readonly cast?: (ray: Line) => number | WallAnswer | null | undefined;
  /** Asks it for every wall along a ray, for shots with `penetration`. Without this, those of `cast` stop them. */
  readonly crossings?: (ray: Line) => readonly (WallAnswer & { readonly thickness: number })[];
  /** Tracked types that block, such as doors. They are rewound like any other. */
  readonly types?: readonly HitType<Game>[];
}

/** One hitbox in world space, as plain data. */
export type PosedHitbox = WallShape & { readonly name: string };
