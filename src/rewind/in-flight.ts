import { badOption } from "../hits/read.js";
import type { FlyingProjectile } from "./projectile.js";
import type { RewindSource } from "./rewind.js";
import { claimedTarget, type Trial } from "./trial.js";
import type { Verdict } from "./verdict.js";

/** Bounds what one shooter can make the server fly. Past it, their oldest can no longer be claimed. */
const MAX_PER_SHOOTER = 1024;
/** A client flies by its own clock, which may run a little ahead of its pictures. */
const EARLY_CLAIM_MS = 100;
/** How long after an impact its claim may arrive: enough for a stall, too little to save a hit for later. */
const LATE_CLAIM_MS = 1000;

/** The projectiles that are flying, or ended so lately that a claim may yet come. */
export class InFlight {
  private readonly byShooter = new Map<string | undefined, FlyingProjectile[]>();

  constructor(private readonly source: RewindSource) {}

  add(projectile: FlyingProjectile): void {
    const { shooter } = projectile.trial;
    const own = this.byShooter.get(shooter) ?? [];
    this.byShooter.set(shooter, own);
    const previous = own.at(-1);
    if (previous?.trial.rewind === projectile.trial.rewind) projectile.index = previous.index + 1;
    if (own.push(projectile) > MAX_PER_SHOOTER) own.shift();
  }

  /** Flies each one while history still holds its part of the timeline, so a flight may outlast history. */
  advance(): void {
    if (this.byShooter.size === 0) return;
    const { nowMs } = this.source;
    for (const [shooter, own] of this.byShooter) {
      for (const projectile of own) projectile.catchUp();
      const kept = own.filter(({ launchedMs, flightMs }) => nowMs - launchedMs - flightMs <= LATE_CLAIM_MS);
      if (kept.length > 0) this.byShooter.set(shooter, kept);
      else this.byShooter.delete(shooter);
    }
  }

  /** Judges `{ projectile, index, target }` from a client. `trial` is that of the claim's own action. */
  confirm(trial: Trial, claim: unknown, launchedBy: string): Verdict {
    if (typeof launchedBy !== "string") {
      throw badOption("confirmProjectile's second argument", launchedBy, "the name of the action that launches it");
    }
    const { picture, grantedMs, action, shooter } = trial.rewind;
    const { projectile: number, index = 0 } = (claim ?? {}) as { projectile?: unknown; index?: unknown };
    const projectile = this.byShooter.get(shooter)?.find((other) => {
      const launch = other.trial.rewind.action;
      return launch?.name === launchedBy && launch.number === number && other.index === index;
    });
    if (!projectile || projectile.done) {
      // An honest client may claim a launch that the server turned down, or that a stall made too late.
      const isPast = typeof number === "number" && number >= 0 && number < (action?.number ?? 0);
      const mayBeHonest = projectile ? projectile.refused !== undefined : isPast;
      return trial.announce(mayBeHonest ? trial.miss("bad-claim", undefined) : trial.refuse("bad-claim", undefined));
    }
    const cappedByMs = Math.max(0, grantedMs - (projectile.trial.weapon.maxRewindMs ?? Infinity));
    projectile.catchUp();
    const verdict = projectile.claim(claimedTarget(claim), picture.timeMs + cappedByMs + EARLY_CLAIM_MS);
    return projectile.trial.announce(verdict);
  }
}
