import { badOption } from "../hits/bad-option.js";
import { castAll, castNearest, castWalls, upTo } from "../hits/cast.js";
import { Lineup } from "../hits/lineup.js";
import { checkCone, overlap } from "../hits/overlap.js";
import type { Contact } from "../hits/search.js";
import { checkSpread, type SpreadOptions, spreadAbout, widthOf } from "../hits/spread.js";
import type { ConeOptions, Line } from "../hits/types.js";
import { claimedTarget, type ShotJudge } from "./shot-judge.js";
import type { Beam, GroupVerdict, HitVerdict, MissVerdict, PelletTotal, ShotgunVerdict, Verdict } from "./verdict.js";

export function confirmHitscan(judge: ShotJudge, shot: unknown, { range, radius }: Beam): Verdict {
  const line = judge.admit(shot, range, radius);
  return judge.announce("hit" in line ? line : judgeOneRay(judge, line, claimedTarget(shot)));
}

export function confirmPiercing(
  judge: ShotJudge,
  shot: unknown,
  options: Beam & { maxTargets?: number },
): GroupVerdict {
  const { range, radius, maxTargets = Infinity } = options;
  if (!(maxTargets >= 1)) throw badOption("maxTargets", maxTargets, "a count of 1 or more");
  const line = judge.admit(shot, range, radius);
  if ("hit" in line) return group(judge, [line], line.ray);
  const wall = castWalls(judge, line, judge.weapon);
  const contacts = castAll(judge, upTo(line, wall), judge.weapon).slice(0, maxTargets);
  return group(judge, contacts.length > 0 ? settleAll(judge, contacts, line) : [judgeOneRay(judge, line)], line);
}

export function confirmMelee(judge: ShotJudge, shot: unknown, { range, halfAngle }: ConeOptions): GroupVerdict {
  checkCone(range, halfAngle);
  judge.test = { halfAngle };
  const line = judge.admit(shot, range);
  if ("hit" in line) return group(judge, [line], line.ray);
  const cone = { kind: "cone", halfAngle, ...line } as const;
  const contacts = overlap(judge, cone, judge.weapon);
  if (contacts.length > 0) return group(judge, settleAll(judge, contacts, line), line);
  const [hidden] = judge.source.hits.scene.hasWalls
    ? overlap(judge, cone, { ...judge.weapon, throughWalls: true })
    : [];
  return group(judge, [judge.miss(hidden ? "blocked" : "missed", line, { life: hidden?.life })], line);
}

export function confirmShotgun(judge: ShotJudge, shot: unknown, options: Beam & SpreadOptions): ShotgunVerdict {
  checkSpread(options);
  const line = judge.admit(shot, options.range, options.radius);
  if ("hit" in line) return { ...group(judge, [line], line.ray), targets: [], pellets: [] };
  const { origin, range, radius } = line;
  const directions = spreadAbout(line.direction, judge.rewind.seed(), options, judge.source.hits.scene.flat);
  const lineup = Lineup.open(judge, line, judge.weapon, directions.length, widthOf(options.halfAngle));
  const pellets = directions.map((direction) => judgeRay(judge, lineup, { origin, direction, range, radius }));
  lineup.close();
  const verdict = group(judge, pellets, line);
  return Object.assign(verdict, { targets: totalPellets(verdict.hits), pellets });
}

function judgeRay(judge: ShotJudge, lineup: Lineup, line: Line, claimed?: string): Verdict {
  if (claimed !== undefined && !judge.shows(claimed)) return judge.miss("absent", line);
  const wall = castWalls(judge, line, judge.weapon);
  const open = upTo(line, wall);
  // One cast with no end finds the hit, and also what a miss fell short of.
  const first = lineup.first(line);
  let contact = first && first.entry <= open.range ? first : undefined;
  // Priority may have chosen a hitbox that lies beyond the end.
  if (contact && contact.distance > open.range) contact = castNearest(judge, open, judge.weapon);
  if (contact && (claimed === undefined || contact.life.id === claimed)) return judge.settle(contact, line);
  const met = claimed === undefined ? first : castNearest(judge, { ...line, range: Infinity }, judge.weapon, claimed);
  const stop = contact ? undefined : wall;
  if (met && (met.entry <= line.range || !stop)) {
    return judge.miss(met.entry <= line.range ? "blocked" : "out-of-range", line, { life: met.life, wall: stop });
  }
  const near = lineup.nearMiss(claimed === undefined ? open : line, claimed);
  return judge.miss("missed", line, { life: near?.life, missedBy: near?.gap, wall: stop });
}

function judgeOneRay(judge: ShotJudge, line: Line, claimed?: string): Verdict {
  const lineup = Lineup.open(judge, line, judge.weapon);
  const verdict = judgeRay(judge, lineup, line, claimed);
  lineup.close();
  return verdict;
}

function settleAll(judge: ShotJudge, contacts: Contact[], line: Line): Verdict[] {
  return contacts.map((contact) => judge.settle(contact, line));
}

/** Announces each verdict and sums them up. With no hit, it gives the miss that came closest to being one. */
function group(judge: ShotJudge, verdicts: Verdict[], ray: Line | undefined): GroupVerdict {
  const hits: HitVerdict[] = [];
  let closest: MissVerdict | undefined;
  const gapOf = (miss: MissVerdict) => (miss.reason === "missed" ? (miss.missedBy ?? Infinity) : -1);
  for (const verdict of verdicts) {
    judge.announce(verdict);
    if (verdict.hit) hits.push(verdict);
    else if (!closest || gapOf(verdict) < gapOf(closest)) closest = verdict;
  }
  if (closest && hits.length === 0) return Object.assign({}, closest, { ray, hits });
  const { askedMs, grantedMs, exact, adjusted } = hits.find((hit) => !hit.exact) ?? hits[0];
  return { hit: true, askedMs, grantedMs, exact, adjusted, ray, hits: hits.sort((a, b) => a.distance - b.distance) };
}

function totalPellets(hits: HitVerdict[]): PelletTotal[] {
  const totals: (PelletTotal & { pellets: number; power: number; hitboxes: Record<string, number> })[] = [];
  for (const { type, id, entity, hitbox, distance, power = 1 } of hits) {
    // Hits come nearest first, so an entity's total is nearly always the last one.
    let total = totals.findLast((other) => other.entity === entity);
    if (!total) totals.push((total = { type, id, entity, pellets: 0, power: 0, hitboxes: {}, distance }));
    total.pellets++;
    total.power += power;
    total.hitboxes[hitbox] = Object.hasOwn(total.hitboxes, hitbox) ? total.hitboxes[hitbox] + 1 : 1;
  }
  return totals;
}
