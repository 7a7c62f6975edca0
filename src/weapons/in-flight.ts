import { badOption } from "../hits/bad-option.js";
import type { FlyingProjectile } from "./projectile.js";
import type { Rewind, RewindSource } from "./rewind.js";
import { claimedTarget, type ShotJudge } from "./shot-judge.js";
import { SimulatedPaths } from "./simulated-paths.js";
import type { Verdict } from "./verdict.js";

/** Bound what one client can make the server fly. Twenty shots a second, for the default lifetime, are 200. */
const MAX_VOLLEYS = 256;
const MAX_PROJECTILES = 1024;
/** A client flies by its own clock, which may run a little ahead of its pictures. */
const EARLY_CLAIM_MS = 100;
/** How long after an impact its claim may arrive: enough for a stall, too little to save a hit for later. */
const LATE_CLAIM_MS = 1000;

/** One shooter's projectiles, oldest first. */
interface ShooterProjectiles {
  /** Those that fly, grouped by the action that launched them. */
  volleys: FlyingProjectile[][];
  flying: number;
  /** Those, and the ones that ended so lately that a claim may yet come. */
  claimable: FlyingProjectile[];
}

const launchOf = ({ judge: { rewind } }: FlyingProjectile) => rewind.action ?? rewind;

/** Flies all of a room's projectiles, and judges claims on them. */
class InFlight {
  private readonly paths: SimulatedPaths;
  private readonly byShooter = new Map<string | undefined, ShooterProjectiles>();

  constructor(private readonly source: RewindSource) {
    this.paths = new SimulatedPaths(source.history, source.game.tickMs);
    source.hits.afterEachFrame(() => this.advance());
  }

  add(projectile: FlyingProjectile): void {
    const { shooter } = projectile.judge;
    projectile.judge.paths = this.paths;
    const own = this.byShooter.get(shooter) ?? { volleys: [], flying: 0, claimable: [] };
    this.byShooter.set(shooter, own);
    const { volleys, claimable } = own;
    const previous = claimable.at(-1);
    if (previous && launchOf(previous) === launchOf(projectile)) projectile.index = previous.index + 1;
    if (claimable.push(projectile) > MAX_PROJECTILES) claimable.shift();
    if (!projectile.isFlying) return;
    const latest = volleys.at(-1);
    if (latest && launchOf(latest[0]) === launchOf(projectile)) latest.push(projectile);
    else volleys.push([projectile]);
    own.flying++;
    // The room's own and its bots' are as many as the game chooses.
    if (shooter === undefined || !this.source.hits.isClient(shooter)) return;
    while (volleys.length > MAX_VOLLEYS || own.flying > MAX_PROJECTILES) {
      const oldest = volleys[0].shift() as FlyingProjectile;
      if (volleys[0].length === 0) volleys.shift();
      own.flying--;
      oldest.expire();
    }
  }

  /** Flies each one while history still holds its part of the timeline, so a flight may outlast history. */
  private advance(): void {
    this.paths.forgetIdle();
    const { nowMs } = this.source;
    for (const [shooter, own] of this.byShooter) {
      for (const volley of own.volleys) for (const projectile of volley) projectile.catchUp();
      own.volleys = own.volleys
        .map((volley) => volley.filter(({ isFlying }) => isFlying))
        .filter(({ length }) => length > 0);
      own.flying = own.volleys.reduce((sum, { length }) => sum + length, 0);
      own.claimable = own.claimable.filter(
        ({ launchedMs, flightMs }) => nowMs - launchedMs - flightMs <= LATE_CLAIM_MS,
      );
      if (own.flying + own.claimable.length === 0) this.byShooter.delete(shooter);
    }
  }

  /** Judges `{ projectile, index, target }` from a client. `judge` is that of the claim's own action. */
  confirm(judge: ShotJudge, claim: unknown, launchedBy: string): Verdict {
    if (typeof launchedBy !== "string") {
      throw badOption("confirmProjectile's second argument", launchedBy, "the name of the action that launches it");
    }
    const { action, shooter } = judge.rewind;
    const { projectile: number, index = 0 } = (claim ?? {}) as { projectile?: unknown; index?: unknown };
    const projectile = this.byShooter.get(shooter)?.claimable.find((other) => {
      const launch = other.judge.rewind.action;
      return launch?.name === launchedBy && launch.number === number && other.index === index;
    });
    if (!projectile || projectile.done) {
      // An honest client may claim a launch that the server turned down or its `step` did not raise, or that a stall made too late.
      const isPast = typeof number === "number" && number < Math.max(0, action?.number ?? 0);
      const mayBeHonest = projectile ? projectile.refused !== undefined : isPast;
      return judge.announce(mayBeHonest ? judge.miss("bad-claim", undefined) : judge.refuse("bad-claim", undefined));
    }
    projectile.catchUp();
    const verdict = projectile.claim(claimedTarget(claim), reachedMs(judge.rewind, projectile) + EARLY_CLAIM_MS);
    return projectile.judge.announce(verdict);
  }
}

/**
 * How far a claim shows its shooter to have got on a projectile's timeline. Only a picture that they drew can show
 * that more time has passed for them than for the room, as it has when a stall held up the launch.
 */
function reachedMs({ source, picture, grantedMs, adjusted }: Rewind, projectile: FlyingProjectile): number {
  if (adjusted) return projectile.presentMs;
  const cappedByMs = Math.max(0, grantedMs - (projectile.judge.weapon.maxRewindMs ?? Infinity));
  // An extrapolated picture may name a time that has not come.
  return Math.min(picture.timeMs + cappedByMs, source.nowMs);
}

const byRoom = new WeakMap<RewindSource, InFlight>();

/** A room's projectiles. A room that launches none keeps none. */
export function inFlightOf(source: RewindSource): InFlight {
  const inFlight = byRoom.get(source) ?? new InFlight(source);
  byRoom.set(source, inFlight);
  return inFlight;
}
