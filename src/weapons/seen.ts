import { INTERNALS } from "../base/internals.js";
import type { Entities, NetcodeDefinition } from "../definition/definition.js";
import type { Vec3 } from "../geometry/vector.js";
import { badOption } from "../hits/bad-option.js";
import type { Flight } from "../hits/ballistics.js";
import { Queries } from "../hits/queries.js";
import type { SpreadOptions } from "../hits/spread.js";
import type { Aim, ConeOptions, Hit, HitType } from "../hits/types.js";
import { confirmHitscan, confirmMelee, confirmPiercing, confirmShotgun } from "./confirm.js";
import { inFlightOf } from "./in-flight.js";
import { FlyingProjectile } from "./projectile.js";
import { noteQuery, type Question } from "./query-verdicts.js";
import type { Rewind } from "./rewind.js";
import { ShotJudge } from "./shot-judge.js";
import type { Beam, GroupVerdict, MissVerdict, ShotgunVerdict, Verdict, WeaponOptions } from "./verdict.js";

/** A projectile in flight. Unless it favours the victim, it stays as far in the past as the shot that launched it. */
export interface Projectile<Game extends NetcodeDefinition = NetcodeDefinition, Type extends string = HitType<Game>> {
  /** Where it is, or where it ended. */
  readonly position: Vec3;
  readonly velocity: Vec3;
  readonly flightMs: number;
  /** True once it has given its verdict, and from the start if the launch was refused. */
  readonly done: boolean;
  /** Why the launch was refused, if it was. */
  readonly refused: MissVerdict | undefined;
  /** The world on its timeline, for the blast where it ends. */
  readonly seen: Seen<Game>;
  /** Flies on to the room's present. Gives a verdict once, when it hits, meets a wall or runs out of time. */
  step(): Verdict<Game, Type> | undefined;
}

/**
 * The world as one player saw it. The `confirm` methods and `launch` take a client's message as it came,
 * `{ origin, direction }` if it is honest, and never throw because of it.
 */
export class Seen<Game extends NetcodeDefinition = NetcodeDefinition> extends Queries<Game> {
  declare protected readonly [INTERNALS]: Rewind;

  constructor(rewind: Rewind) {
    super();
    this[INTERNALS] = rewind;
  }

  /** The rewound values, by type and id. */
  get entities(): Entities<Game> {
    return this[INTERNALS].picture.entities as unknown as Entities<Game>;
  }

  /** For a spread of the game's own. The client gets the same from `net.send`, and cannot choose it. Reading it uses it up. */
  get seed(): number {
    return this[INTERNALS].seed();
  }

  /** The same player's world `ms` later, as far as it has been recorded. */
  after(ms: number): Seen<Game> {
    if (!Number.isFinite(ms)) throw badOption("the time in after()", ms, "a finite number of milliseconds");
    const { source, picture, shooter, shared } = this[INTERNALS];
    const past = source.pictureAt(picture.timeMs + ms, shooter).ahead(picture.leadMs);
    const Kind = this.constructor as typeof Seen<Game>;
    return new Kind({ ...this[INTERNALS], picture: shared?.over(past) ?? past });
  }

  /** Judges an instant shot. If it has a `target` id, it hits that entity or nothing. */
  confirmHitscan<Type extends HitType<Game> = HitType<Game>>(
    shot: unknown,
    options: WeaponOptions<Game, Type> & Beam = {},
  ): Verdict<Game, Type> {
    return confirmHitscan(new ShotJudge(this[INTERNALS], options), shot, options) as never;
  }

  /** Judges an instant shot that goes through entities, up to the first wall. */
  confirmPiercing<Type extends HitType<Game> = HitType<Game>>(
    shot: unknown,
    options: WeaponOptions<Game, Type> & Beam & { readonly maxTargets?: number } = {},
  ): GroupVerdict<Game, Type> {
    return confirmPiercing(new ShotJudge(this[INTERNALS], options), shot, options) as never;
  }

  /** Judges a spread of pellets. The server picks the seed, and the client's `spread` shows the same pattern. */
  confirmShotgun<Type extends HitType<Game> = HitType<Game>>(
    shot: unknown,
    options: WeaponOptions<Game, Type> & Beam & SpreadOptions,
  ): ShotgunVerdict<Game, Type> {
    return confirmShotgun(new ShotJudge(this[INTERNALS], options), shot, options) as never;
  }

  /** Judges a swing that hits all in a cone. */
  confirmMelee<Type extends HitType<Game> = HitType<Game>>(
    shot: unknown,
    options: WeaponOptions<Game, Type> & ConeOptions,
  ): GroupVerdict<Game, Type> {
    return confirmMelee(new ShotJudge(this[INTERNALS], options), shot, options) as never;
  }

  /** Launches a projectile. Either `step` it each tick, or let its shooter claim it with `confirmProjectile`. */
  launch<Type extends HitType<Game> = HitType<Game>>(
    shot: unknown,
    options: WeaponOptions<Game, Type> & Flight,
  ): Projectile<Game, Type> {
    const rewind = this[INTERNALS];
    const judge = new ShotJudge(rewind, options.favour === "victim" ? { ...options, maxRewindMs: 0 } : options);
    const projectile: FlyingProjectile = new FlyingProjectile(
      judge,
      shot,
      options,
      (picture) => new ShooterSeen({ ...rewind, picture }, projectile),
    );
    inFlightOf(rewind.source).add(projectile);
    return projectile as never;
  }

  /**
   * Judges `{ projectile, target }`: a claim that the projectile launched by the action of that number has hit.
   * Only a launch by an action named `launchedBy` counts, so that one weapon cannot pass for another, and only once.
   */
  confirmProjectile<Type extends HitType<Game> = HitType<Game>>(
    claim: unknown,
    launchedBy: string,
  ): Verdict<Game, Type> {
    return inFlightOf(this[INTERNALS].source).confirm(new ShotJudge(this[INTERNALS], {}), claim, launchedBy) as never;
  }
}

/**
 * The `seen` of a handler or of a projectile. A game may deal damage by any query on it, so a recording is told of each.
 * It is not told of those on `seenAt`, with which bots look around at every tick.
 */
export class ShooterSeen<Game extends NetcodeDefinition = NetcodeDefinition> extends Seen<Game> {
  constructor(
    rewind: Rewind,
    private readonly projectile?: FlyingProjectile,
  ) {
    super(rewind);
  }

  override raycast(ray: Aim, options?: Beam): never {
    return this.noted(super.raycast(ray, options), { query: "raycast", ray, range: options?.range });
  }

  override raycastAll(ray: Aim, options?: Beam): never {
    return this.noted(super.raycastAll(ray, options), { query: "raycastAll", ray, range: options?.range });
  }

  override sweepSphere(ray: Aim, options: Beam & { radius: number }): never {
    const { range, radius } = options;
    return this.noted(super.sweepSphere(ray, options), { query: "sweepSphere", ray, range, radius });
  }

  override overlapSphere(region: Parameters<Seen["overlapSphere"]>[0], options?: object): never {
    const hits = super.overlapSphere(region, options);
    if (this.projectile?.done) this.projectile.caught = [...hits];
    return this.noted(hits, { query: "overlapSphere", region });
  }

  override overlapBox(region: Parameters<Seen["overlapBox"]>[0], options?: object): never {
    return this.noted(super.overlapBox(region, options), { query: "overlapBox", region });
  }

  override overlapCone(ray: Aim, options: ConeOptions): never {
    const { range, halfAngle } = options;
    return this.noted(super.overlapCone(ray, options), { query: "overlapCone", ray, range, halfAngle });
  }

  private noted(found: unknown, question: Question): never {
    const rewind = this[INTERNALS];
    if (rewind.source.hits.wantsQueries) {
      noteQuery(rewind, this.projectile?.judge ?? rewind, question, [found ?? []].flat() as Hit[]);
    }
    return found as never;
  }
}

export const rewindOf = <Game extends NetcodeDefinition>(seen: Seen<Game>): Rewind => seen[INTERNALS];
