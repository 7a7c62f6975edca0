import { castAll, castNearest, castWalls, upTo } from "../hits/cast.js";
import { nearestMiss } from "../hits/near-miss.js";
import { checkCone, overlap } from "../hits/overlap.js";
import { badOption } from "../hits/read.js";
import type { Contact } from "../hits/search.js";
import { checkSpread, type SpreadOptions, spreadAbout } from "../hits/spread.js";
import type { ConeOptions, Line, WallHit } from "../hits/types.js";
import { claimedTarget, type Trial } from "./trial.js";
import type { Beam, GroupVerdict, HitVerdict, MissVerdict, PelletTotal, ShotgunVerdict, Verdict } from "./verdict.js";

export function confirmHitscan(trial: Trial, shot: unknown, { range, radius }: Beam): Verdict {
  const line = trial.admit(shot, range, radius);
  return trial.announce("hit" in line ? line : judgeRay(trial, line, claimedTarget(shot)));
}

export function confirmPiercing(trial: Trial, shot: unknown, options: Beam & { maxTargets?: number }): GroupVerdict {
  const { range, radius, maxTargets = Infinity } = options;
  if (!(maxTargets >= 1)) throw badOption("maxTargets", maxTargets, "a count of 1 or more");
  const line = trial.admit(shot, range, radius);
  if ("hit" in line) return group(trial, [line], line.ray);
  const wall = castWalls(trial, line, trial.weapon);
  const contacts = castAll(trial, upTo(line, wall), trial.weapon).slice(0, maxTargets);
  return group(trial, contacts.length > 0 ? settleAll(trial, contacts, line) : [explainMiss(trial, line, wall)], line);
}

export function confirmMelee(trial: Trial, shot: unknown, { range, halfAngle }: ConeOptions): GroupVerdict {
  checkCone(range, halfAngle);
  const line = trial.admit(shot, range);
  if ("hit" in line) return group(trial, [line], line.ray);
  const cone = { kind: "cone", halfAngle, ...line } as const;
  const contacts = overlap(trial, cone, trial.weapon);
  if (contacts.length > 0) return group(trial, settleAll(trial, contacts, line), line);
  const [hidden] = trial.source.hits.scene.hasWalls
    ? overlap(trial, cone, { ...trial.weapon, throughWalls: true })
    : [];
  return group(trial, [trial.miss(hidden ? "blocked" : "missed", line, { life: hidden?.life })], line);
}

export function confirmShotgun(trial: Trial, shot: unknown, options: Beam & SpreadOptions): ShotgunVerdict {
  checkSpread(options);
  const line = trial.admit(shot, options.range, options.radius);
  if ("hit" in line) return { ...group(trial, [line], line.ray), targets: [], pellets: [] };
  const { origin, range, radius } = line;
  const directions = spreadAbout(line.direction, trial.rewind.seed(), options, trial.source.hits.scene.flat);
  const pellets = directions.map((direction) => judgeRay(trial, { origin, direction, range, radius }));
  const verdict = group(trial, pellets, line);
  return Object.assign(verdict, { targets: totalPellets(verdict.hits), pellets });
}

function judgeRay(trial: Trial, line: Line, claimed?: string): Verdict {
  if (claimed !== undefined && !trial.shows(claimed)) return trial.miss("absent", line);
  const wall = castWalls(trial, line, trial.weapon);
  const contact = castNearest(trial, upTo(line, wall), trial.weapon);
  if (contact && (claimed === undefined || contact.life.id === claimed)) return trial.settle(contact, line);
  return explainMiss(trial, line, contact ? undefined : wall, claimed);
}

function explainMiss(trial: Trial, line: Line, wall: WallHit | undefined, claimed?: string): MissVerdict {
  const { origin, direction, range, radius } = line;
  const wasWhole = range === Infinity && !wall && claimed === undefined;
  const beyond = wasWhole
    ? undefined
    : castNearest(trial, { origin, direction, range: Infinity, radius }, trial.weapon, claimed);
  if (beyond && (beyond.entry <= range || !wall)) {
    return trial.miss(beyond.entry <= range ? "blocked" : "out-of-range", line, { life: beyond.life, wall });
  }
  const near = nearestMiss(trial, claimed === undefined ? upTo(line, wall) : line, trial.weapon, claimed);
  return trial.miss("missed", line, { life: near?.life, missedBy: near?.gap, wall });
}

function settleAll(trial: Trial, contacts: Contact[], line: Line): Verdict[] {
  return contacts.map((contact) => trial.settle(contact, line));
}

/** Announces each verdict and sums them up. With no hit, it gives the miss that came closest to being one. */
function group(trial: Trial, verdicts: Verdict[], ray: Line | undefined): GroupVerdict {
  const hits: HitVerdict[] = [];
  let closest: MissVerdict | undefined;
  const gapOf = (miss: MissVerdict) => (miss.reason === "missed" ? (miss.missedBy ?? Infinity) : -1);
  for (const verdict of verdicts) {
    trial.announce(verdict);
    if (verdict.hit) hits.push(verdict);
    else if (!closest || gapOf(verdict) < gapOf(closest)) closest = verdict;
  }
  if (closest && hits.length === 0) return Object.assign({}, closest, { ray, hits });
  const { askedMs, grantedMs, exact, adjusted } = hits[0];
  return { hit: true, askedMs, grantedMs, exact, adjusted, ray, hits: hits.sort((a, b) => a.distance - b.distance) };
}

function totalPellets(hits: HitVerdict[]): PelletTotal[] {
  const totals = new Map<unknown, PelletTotal & { pellets: number; hitboxes: Record<string, number> }>();
  for (const { type, id, entity, hitbox, distance } of hits) {
    const total = totals.get(entity) ?? {
      type,
      id,
      entity,
      pellets: 0,
      hitboxes: {} as Record<string, number>,
      distance,
    };
    totals.set(entity, total);
    total.pellets++;
    total.hitboxes[hitbox] = (total.hitboxes[hitbox] ?? 0) + 1;
  }
  return [...totals.values()];
}
