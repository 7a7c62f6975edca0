import type { Life } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { isPredictedIn } from "../history/shared-picture.js";
import { isBehindWalls } from "../history/walled-picture.js";
import { badOption } from "../hits/bad-option.js";
import { costOfWalls } from "../hits/cast.js";
import { readLine } from "../hits/read.js";
import type { PathIndex } from "../hits/scene.js";
import type { Contact, Selection } from "../hits/search.js";
import type { Line, WallCost, WallHit } from "../hits/types.js";
import type { MissReason } from "../wire/shot-report.js";
import { isCovered } from "./cover.js";
import { checkMuzzle } from "./muzzle.js";
import type { Rewind, RewindSource } from "./rewind.js";
import type { HitVerdict, Judged, MissVerdict, Rules, Tested, Verdict } from "./verdict.js";

/** A weapon's options with the game's types forgotten. */
export type Weapon = Selection & Rules;

/** What a miss can say beyond its reason. */
export interface Evidence {
  readonly life?: Life;
  readonly missedBy?: number;
  readonly wall?: WallHit;
}

type Writable<Value> = { -readonly [Key in keyof Value]: Value[Key] };

/** One shot being judged: the picture that its weapon allows, and the steps that all weapons share. */
export class ShotJudge {
  readonly source: RewindSource;
  readonly shooter: string | undefined;
  /** A projectile moves this on as it flies. */
  picture: Picture;
  /** Set by a projectile, whose pictures all lie between two frames. */
  paths: PathIndex | undefined;
  /** Set by a swing. */
  test: Tested | undefined;
  readonly firedMs: number | undefined;
  readonly grantedMs: number;
  readonly adjusted: Judged["adjusted"];

  constructor(
    readonly rewind: Rewind,
    readonly weapon: Weapon,
  ) {
    const { source, shooter, picture, grantedMs, adjusted } = rewind;
    const { maxRewindMs = Infinity, muzzle } = weapon;
    if (!(maxRewindMs >= 0)) throw badOption("maxRewindMs", maxRewindMs, "a time of 0 or more");
    if (muzzle !== undefined && muzzle !== false && !(typeof muzzle === "number" && muzzle >= 0)) {
      throw badOption("muzzle", muzzle, "a distance of 0 or more, or false");
    }
    const capped = grantedMs > maxRewindMs;
    this.source = source;
    this.shooter = shooter;
    this.firedMs = rewind.firedMs;
    this.picture = capped ? source.pictureAt(picture.timeMs + grantedMs - maxRewindMs, shooter) : picture;
    this.grantedMs = capped ? maxRewindMs : grantedMs;
    this.adjusted = capped ? "weapon" : adjusted;
  }

  /** Reads a client's shot and checks its muzzle. Gives its ray, or the verdict that refuses it. */
  admit(shot: unknown, range?: number, radius?: number): Line | MissVerdict {
    const line = readLine(shot, this.source.hits.scene.flat, range, radius);
    if (!line) return this.refuse("bad-shot", undefined);
    const origin = checkMuzzle(this.rewind, this, line.origin, this.weapon);
    if (origin === "bad-origin") return this.refuse(origin, line);
    if (origin === "shooter-gone") return this.miss(origin, line);
    return origin === line.origin ? line : { ...line, origin };
  }

  /** A miss that an honest client never causes, and so is counted against the shooter. */
  refuse(reason: MissReason, ray: Line | undefined): MissVerdict {
    if (this.shooter !== undefined) this.source.refuse(this.shooter, reason);
    return this.miss(reason, ray);
  }

  /** Turns a hit in the picture into a hit on the living, unless the victim is protected. */
  settle(contact: Contact, ray: Line, cost?: WallCost): Verdict {
    const { life, hitbox, point, normal, distance } = contact;
    const { source, weapon, grantedMs } = this;
    // What a shot met before any shared entity was where its shooter drew it.
    const adjusted = this.adjusted === "shared" && !isPredictedIn(this.picture, life) ? undefined : this.adjusted;
    const fate = source.fate(life);
    if (fate !== "current") return this.miss(fate, ray, { life });
    if (weapon.coverCheck && isCovered(this, ray.origin, contact, weapon)) return this.miss("covered", ray, { life });
    const { askedMs } = this.rewind;
    const { id, entity, table } = life;
    const exact = adjusted === undefined;
    const type = table.layout.name;
    const verdict = {
      hit: true,
      type,
      id,
      entity,
      hitbox,
      point,
      normal,
      distance,
      askedMs,
      grantedMs,
      exact,
      adjusted,
      ray,
    } as HitVerdict;
    return weapon.penetration ? Object.assign(verdict, cost ?? costOfWalls(this, ray, contact, weapon)) : verdict;
  }

  miss(reason: MissReason, ray: Line | undefined, { life, missedBy, wall }: Evidence = {}): MissVerdict {
    if (life && isBehindWalls(this.picture, life)) return this.miss("missed", ray, { wall });
    const { grantedMs, adjusted } = this;
    const { askedMs } = this.rewind;
    const verdict: Writable<MissVerdict> = { hit: false, reason, askedMs, grantedMs, exact: !adjusted, adjusted, ray };
    if (life) {
      verdict.type = life.table.layout.name;
      verdict.id = life.id;
    }
    if (missedBy !== undefined) verdict.missedBy = missedBy;
    if (wall) verdict.wall = wall;
    return verdict;
  }

  /** Whether an entity that this weapon could hit has this id in the picture. */
  shows(id: string): boolean {
    const { picture, weapon } = this;
    return this.source.hits.scene.rigs.some(({ table, name, isWall }) => {
      const life = table.lifeAt(id, picture.view.frame);
      const isDrawn = life !== undefined && picture.has(life) && !isBehindWalls(picture, life);
      return isDrawn && (weapon.types?.includes(name) ?? !isWall);
    });
  }

  /** Tells the room's listeners, and hands the verdict back. */
  announce<Given extends Verdict>(verdict: Given): Given {
    this.source.hits.announce(verdict, this.rewind, this.picture, this.test);
    return verdict;
  }
}

/** The id that a message claims to have hit. A claim can only narrow a shot, so anything else is ignored. */
export function claimedTarget(message: unknown): string | undefined {
  const target = (message as { target?: unknown } | null | undefined)?.target;
  return typeof target === "string" ? target : undefined;
}
