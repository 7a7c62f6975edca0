// What a moderator wants to know of each player in a state-sync replay.

import { printable } from "../replay/format/error.js";
import type { Replay, ReplayShot } from "../replay/index.js";
import {
  adjustedHit,
  BLAST_NOTE,
  explainRefusals,
  GRANTED_NOTE,
  NO_BLASTS_NOTE,
  NO_PROOF_NOTE,
  REWIND_NOTE,
  refusalMeaning,
} from "./replay-legend.js";
import { called, clock, cutShort, describeMatch, list, table, visibleName } from "./replay-text.js";

interface Spread {
  median: number;
  max: number;
}

/** A shot that is worth a look. It is no proof: a bad connection causes most of these too. */
interface Flag {
  timeMs: number;
  why: string;
  target?: string;
}

export interface PlayerSummary {
  id: string;
  name?: string;
  /** The verdicts of one action, such as a shotgun's pellets or a rocket and its blast, are one shot. */
  shots: number;
  hits: number;
  /** Those of the hits that only an overlap made. */
  blasts: number;
  headShots: number;
  /** Of shots, and of hits. Null if there were none. */
  hitRate: number | null;
  headShotRate: number | null;
  askedMs: Spread | null;
  grantedMs: Spread | null;
  refusals: Record<string, number>;
  /** Actions and verdicts that the recording left out. */
  unrecorded: number;
  flagged: number;
  /** The first of those flagged. */
  worthALook: Flag[];
}

type Shot = Flag & { hit: boolean; isDirect: boolean; isHead: boolean; askedMs: number; grantedMs: number };

const MAX_FLAGS = 20;
/** A hit whose view lay this much further back than the player's usual one may come of holding back packets. */
const UNUSUAL_REWIND_MS = 150;

function doubtOf({ hit, reason = "missed", exact, adjusted, action }: ReplayShot): string {
  if (!hit) return refusalMeaning(reason) ?? "";
  return exact || !action || !adjusted ? "" : adjustedHit(adjusted);
}

function spreadOf(values: number[]): Spread | null {
  values.sort((a, b) => a - b);
  return values.length === 0 ? null : { median: values[values.length >> 1], max: values[values.length - 1] };
}

/** By shooter. A bot's verdicts have no action, and are one shot if they share a time. */
function shotsOf(replay: Replay, head: string | undefined): Map<string, Map<string, Shot>> {
  const byShooter = new Map<string, Map<string, Shot>>();
  const hitboxes = new Set<string>();
  let last: { verdict: ReplayShot; key: string } | undefined;
  for (const verdict of replay.shots()) {
    const { shooter, action, timeMs, askedMs, grantedMs, query } = verdict;
    if (verdict.hit) hitboxes.add(verdict.hitbox);
    if (head !== undefined && !hitboxes.has(head)) for (const { name } of verdict.hitboxes ?? []) hitboxes.add(name);
    if (shooter === undefined) continue;
    const isOverlap = !!query?.startsWith("overlap");
    let key = action ? `${action.name} ${action.number}` : `${timeMs}`;
    // The blast of a claimed projectile may be asked for by the claim, and its verdict is the launch's.
    if (isOverlap && last?.verdict.shooter === shooter && last.verdict.timeMs === timeMs) key = last.key;
    if (!query) last = { verdict, key };
    const shots = byShooter.get(shooter) ?? new Map<string, Shot>();
    const shot = shots.get(key) ?? { timeMs, askedMs, grantedMs, why: "", hit: false, isDirect: false, isHead: false };
    byShooter.set(shooter, shots.set(key, shot));
    // To be caught in one's own blast is not to hit.
    if (query && verdict.id === shooter) continue;
    shot.why ||= doubtOf(verdict);
    if (!verdict.hit) continue;
    shot.hit = true;
    shot.isDirect ||= !isOverlap;
    shot.isHead ||= !isOverlap && (head === undefined ? /head/i.test(verdict.hitbox) : verdict.hitbox === head);
    shot.target ??= verdict.id;
  }
  if (head === undefined || hitboxes.size === 0 || hitboxes.has(head)) return byShooter;
  throw new Error(`No verdict here has a hitbox "${head}"; for --head, the file has ${list([...hitboxes])}.`);
}

/** `head` names the hitbox of a head shot. By default it is any with "head" in its name. */
export function summarise(replay: Replay, head?: string): PlayerSummary[] {
  const byShooter = shotsOf(replay, head);
  const refusals = new Map<string, Map<string, number>>();
  for (const { player, reason, count } of replay.refusals()) {
    const counts = refusals.get(player) ?? new Map<string, number>();
    refusals.set(player, counts.set(reason, (counts.get(reason) ?? 0) + count));
  }
  const lost = new Map<string | undefined, number>();
  for (const { what, shooter, count = 0 } of replay.losses()) {
    if (what === "actions" || what === "shots") lost.set(shooter, (lost.get(shooter) ?? 0) + count);
  }
  return [...new Set([...replay.info.players, ...byShooter.keys(), ...refusals.keys()])].map((id) => {
    const shots = [...(byShooter.get(id)?.values() ?? [])];
    const hits = shots.filter(({ hit }) => hit).length;
    const headShots = shots.filter(({ isHead }) => isHead).length;
    const asked = spreadOf(shots.map(({ askedMs }) => askedMs));
    const flags = shots.flatMap(({ timeMs, why, target, hit, askedMs }) => {
      const extraMs = hit ? Math.round(askedMs - (asked as Spread).median) : 0;
      const reason = why || (extraMs > UNUSUAL_REWIND_MS && `hit with ${extraMs} ms more rewind than usual`);
      return reason ? { timeMs, why: reason, target } : [];
    });
    return {
      id,
      name: replay.names.get(id),
      shots: shots.length,
      hits,
      blasts: hits - shots.filter(({ isDirect }) => isDirect).length,
      headShots,
      hitRate: shots.length > 0 ? hits / shots.length : null,
      headShotRate: hits > 0 ? headShots / hits : null,
      askedMs: asked,
      grantedMs: spreadOf(shots.map(({ grantedMs }) => grantedMs)),
      refusals: Object.fromEntries(refusals.get(id) ?? []),
      unrecorded: lost.get(id) ?? 0,
      flagged: flags.length,
      worthALook: flags.slice(0, MAX_FLAGS),
    };
  });
}

const COLUMNS = ["Player", "Shots", "Hits", "Blasts", "Head shots", "Asked", "Granted", "Refusals", "Name"];
const share = (count: number, rate: number | null) => (rate === null ? "-" : `${count} (${Math.round(100 * rate)}%)`);
const times = (spread: Spread | null) => (spread ? `${Math.round(spread.median)}/${Math.round(spread.max)} ms` : "-");

const isGrantedMore = ({ askedMs, grantedMs }: PlayerSummary) =>
  !!askedMs &&
  !!grantedMs &&
  (["median", "max"] as const).some((key) => Math.round(grantedMs[key]) > Math.round(askedMs[key]));

export function* describeSummary(replay: Replay, players: PlayerSummary[]): Generator<string> {
  const cellsOf = (player: PlayerSummary) => [
    printable(player.id, 40),
    `${player.shots}`,
    share(player.hits, player.hitRate),
    `${player.blasts}`,
    share(player.headShots, player.headShotRate),
    times(player.askedMs),
    times(player.grantedMs),
    printable(
      Object.entries(player.refusals)
        .map(([reason, count]) => `${reason} ${count}`)
        .join(", ") || "-",
      200,
    ),
    visibleName(replay, player.id) ?? "-",
  ];
  yield* describeMatch(replay);
  yield "";
  yield* table(COLUMNS, () => players.map(cellsOf));
  yield REWIND_NOTE;
  if (players.some(isGrantedMore)) yield GRANTED_NOTE;
  yield replay.info.format === 1 ? NO_BLASTS_NOTE : BLAST_NOTE;
  yield* explainRefusals(new Set(players.flatMap(({ refusals }) => Object.keys(refusals))));
  if (players.some(({ flagged }) => flagged > 0)) yield `\nSome shots are worth a look. ${NO_PROOF_NOTE}`;
  for (const { id, flagged, worthALook, unrecorded } of players) {
    if (flagged + unrecorded > 0) yield `\nWorth a look, for ${called(replay, id)}:`;
    for (const { timeMs, why, target } of worthALook) {
      yield `  ${clock(timeMs)}  ${printable(why, 140)}${target === undefined ? "" : `, on ${called(replay, target)}`}`;
    }
    if (flagged > worthALook.length) yield `  and ${flagged - worthALook.length} more`;
    if (unrecorded > 0)
      yield `  ${unrecorded} actions and verdicts were over the recording's budget, and are not counted`;
  }
  yield* cutShort(replay.info);
}
