import type { GameTracks, NetcodeDefinition } from "../definition/definition.js";
import type { Shape } from "../geometry/shapes.js";
import type { HitType, Impact, Line, Penetrating, QueryOptions, Target, WallCost, WallHit } from "../hits/types.js";
import type { Adjustment, MissReason } from "../wire/shot-report.js";

/** What every verdict says about the picture that it was judged on. */
export interface Judged {
  /** How far back the shooter's view lay. */
  readonly askedMs: number;
  /** How far back the tested picture lay. */
  readonly grantedMs: number;
  /** True if the tested picture is exactly the one that the shooter drew. */
  readonly exact: boolean;
  /** Why it is not. `weapon` is this weapon's own `maxRewindMs`. */
  readonly adjusted: Adjustment | "weapon" | undefined;
  /** The ray that was tested, or a projectile's last step. Undefined if there was no usable one. */
  readonly ray: Line | undefined;
}

/** What only a miss has is declared here too, because without `strictNullChecks` an `else` does not rule a hit out. */
export interface Landed extends Judged {
  readonly hit: true;
  readonly reason?: undefined;
  readonly missedBy?: undefined;
  readonly wall?: undefined;
}

/** A confirmed hit. `entity` is the live schema object, still in the life that was aimed at. */
export type HitVerdict<
  Game extends NetcodeDefinition = NetcodeDefinition,
  Type extends string = HitType<Game>,
> = Type extends unknown
  ? Landed & Impact & Partial<WallCost> & Target<Game, Type> & { readonly hitbox: GameTracks<Game>[Type]["hitbox"] }
  : never;

export interface MissVerdict extends Judged {
  readonly hit: false;
  readonly reason: MissReason;
  /** The entity that the reason is about, if there is one. It was in the shooter's picture. */
  readonly type?: string;
  readonly id?: string;
  /** For `missed`: the gap to that entity's nearest hitbox. Absent if nobody was anywhere near. */
  readonly missedBy?: number;
  /** The wall that ended the shot, if one did. */
  readonly wall?: WallHit;
}

export type Verdict<Game extends NetcodeDefinition = NetcodeDefinition, Type extends string = HitType<Game>> =
  HitVerdict<Game, Type> | MissVerdict;

/** The verdict on a shot that may hit many. `hits` is nearest first, and empty for a miss. */
export type GroupVerdict<Game extends NetcodeDefinition = NetcodeDefinition, Type extends string = HitType<Game>> = (
  | (Landed & { readonly type?: undefined; readonly id?: undefined })
  | MissVerdict
) & { readonly hits: HitVerdict<Game, Type>[] };

/** The pellets that hit one entity: how many, how many on each hitbox, and the nearest one's distance. */
export type PelletTotal<
  Game extends NetcodeDefinition = NetcodeDefinition,
  Type extends string = HitType<Game>,
> = Type extends unknown
  ? Target<Game, Type> & {
      readonly pellets: number;
      /** The sum of their `power`, which is their number unless they went through walls. */
      readonly power: number;
      readonly hitboxes: { readonly [Name in GameTracks<Game>[Type]["hitbox"]]?: number };
      readonly distance: number;
    }
  : never;

export type ShotgunVerdict<
  Game extends NetcodeDefinition = NetcodeDefinition,
  Type extends string = HitType<Game>,
> = GroupVerdict<Game, Type> & {
  /** One for each entity that was hit, nearest first. */
  readonly targets: PelletTotal<Game, Type>[];
  /** One for each pellet, in the order of the spread. Empty if the shot was refused. */
  readonly pellets: Verdict<Game, Type>[];
};

/** A verdict as plain data, with no live entity, for logs, replays and inspectors. */
export type VerdictRecord = (Omit<HitVerdict, "entity"> | MissVerdict) & {
  readonly shooter: string | undefined;
  readonly action: { readonly name: string; readonly number: number } | undefined;
  /** The time of the tested picture, as `seenAt` takes it. */
  readonly timeMs: number;
};

/** What was tested, where a verdict's ray does not say it all. */
export interface Tested {
  /** The query that gave this answer. Absent for a `confirm` method's verdict or a projectile's. */
  readonly query?: "raycast" | "raycastAll" | "sweepSphere" | "overlapSphere" | "overlapBox" | "overlapCone";
  /** The ball or the box of an overlap, such as a blast. */
  readonly region?: Shape;
  /** For a swing or a cone, which lies round `ray`. */
  readonly halfAngle?: number;
}

/** The rules of a weapon that do not depend on the game's types. */
export interface Rules {
  /** A smaller cap for this weapon than the room's. */
  readonly maxRewindMs?: number;
  /** Refuse a hit on a victim who is by now wholly behind a wall. */
  readonly coverCheck?: boolean;
  /** Let a shot stand if its shooter was alive in their own picture, so that two players can kill each other. */
  readonly trades?: boolean;
  /** How far from the shooter the origin may be, or `false` to trust it. By default it follows the shooter's size. */
  readonly muzzle?: number | false;
}

/** What every weapon takes. */
export interface WeaponOptions<Game extends NetcodeDefinition = NetcodeDefinition, Type extends string = HitType<Game>>
  extends QueryOptions<Game, Type>,
    Rules {}

/** How far a shot goes, and how thick it is. */
export interface Beam extends Penetrating {
  /** Unlimited by default. */
  readonly range?: number;
  /** Above 0, the shot is a swept ball. */
  readonly radius?: number;
}
