import { inSight } from "../hits/cast.js";
import { dot, lineBetween, offset } from "../hits/read.js";
import type { Scene } from "../hits/scene.js";
import type { Frame, Life } from "../shared/history.js";
import type { Vec3 } from "../shared/vector.js";
import type { Rewind, RewindSource } from "./rewind.js";
import type { Rules } from "./verdict.js";

/** A body of 1.8 m may fire from 6.3 m away, which takes in a third-person camera. */
const REACHES = 3.5;
/** Hitboxes may be far smaller than their owner, so a game that could be in metres is allowed at least this. */
const METRES = 5;
/** A body smaller than this is not measured in metres. */
const SMALLEST_IN_METRES = 0.05;
/** How far a predicted entity may be drawn behind the live one: two ticks, and a correction that is fading. */
const DRAWN_BEHIND_MS = 100;
/** How far a client that sends its own pose may be ahead of the last one that it sent. */
const POSE_AHEAD_MS = 150;

/** Why a shot from `origin` cannot be this shooter's, if it cannot. */
export function checkMuzzle(rewind: Rewind, origin: Vec3, rules: Rules): "bad-origin" | "shooter-gone" | undefined {
  const { source, shooter, picture } = rewind;
  if (shooter === undefined) return undefined;
  const bodies = bodiesOf(rewind, shooter);
  if (bodies.length === 0) {
    if (source.hits.hasHadBody(shooter)) return "shooter-gone";
    return rewind.fromClient && rules.muzzle !== false && source.hits.givesBodies() ? "bad-origin" : undefined;
  }

  let hasLiveBody = false;
  let nearestLive = Infinity;
  let nearestEnded = Infinity;
  let isLate = false;
  for (const life of bodies) {
    const fate = source.fate(life);
    const live = fate === "current" ? livePosition(life) : undefined;
    const position = live ?? recordedPosition(life, source.history.frame(life.last));
    if (!position) continue;
    const distance = lineBetween(position, origin).range;
    const allowed = rules.muzzle === false ? Infinity : (rules.muzzle ?? allowanceFor(source.hits.scene, life));
    const fits = (from: Vec3, leeway = 0) =>
      rules.muzzle === false || (lineBetween(from, origin).range <= allowed + leeway && canReach(rewind, from, origin));
    // A shooter who has just teleported has no new life until the next frame.
    const landed = fate === "cut" && life.last === source.history.newest?.number ? livePosition(life) : undefined;
    if (landed && distance > allowed && fits(landed)) return undefined;
    if (live) {
      hasLiveBody = true;
      if (fits(live) || fitsTrail(rewind, life, live, origin, fits)) nearestLive = Math.min(nearestLive, distance);
    } else if (distance <= allowed) {
      isLate = true;
      if (!picture.has(life)) continue;
      if (rules.trades && fits(position)) return undefined;
      nearestEnded = Math.min(nearestEnded, distance);
    }
  }
  // A client hears of its own respawn before its picture shows it, so the muzzle tells which life fired.
  if (nearestLive < Infinity && nearestLive <= nearestEnded) return undefined;
  return isLate || !hasLiveBody ? "shooter-gone" : "bad-origin";
}

/** The shooter's recent lives: those under its own id, or failing that, those whose owner it is. */
function bodiesOf({ source, picture }: Rewind, shooter: string): Life[] {
  const { tables, newest } = source.history;
  const bodies: Life[] = [];
  for (const table of tables) {
    if (table.layout.spec.owner) continue;
    const latest = table.lifeAt(shooter, newest?.number ?? -1) ?? table.lifeAt(shooter, picture.view.frame);
    for (let life = latest; life; life = life.earlier) bodies.push(life);
  }
  if (bodies.length > 0) return bodies;
  for (const { layout, lives } of tables) {
    if (!layout.spec.owner) continue;
    for (const life of lives) if (life && source.ownerOf(life) === shooter) bodies.push(life);
  }
  return bodies;
}

function allowanceFor({ rigs }: Scene, life: Life): number {
  // A shooter with no hitboxes is taken to be as large as its largest target.
  const reach =
    rigs.find((rig) => rig.table === life.table)?.reach ??
    Math.max(0, ...rigs.map((rig) => (rig.isWall ? 0 : rig.reach)));
  return reach > 0 && reach < SMALLEST_IN_METRES ? REACHES * reach : Math.max(REACHES * reach, METRES);
}

/** Tries where the shooter may have been drawn: a moment ago, on the way from there, or a little further on. */
function fitsTrail(
  { source, askedMs }: Rewind,
  life: Life,
  live: Vec3,
  origin: Vec3,
  fits: (from: Vec3, leeway?: number) => boolean,
): boolean {
  const { predict } = life.table.layout.spec;
  const behindMs = predict ? DRAWN_BEHIND_MS : Math.max(askedMs, POSE_AHEAD_MS);
  const frame = frameOf(source, life, source.nowMs - behindMs);
  const past = recordedPosition(life, frame);
  if (!frame || !past) return false;
  const { direction, range } = lineBetween(live, past);
  const along = Math.max(0, Math.min(range, dot(offset(origin, live, -1), direction)));
  return (
    fits(offset(live, direction, along)) ||
    fits(past) ||
    (!predict && fits(live, (range * POSE_AHEAD_MS) / Math.max(behindMs, source.nowMs - frame.timeMs)))
  );
}

function frameOf({ history }: RewindSource, life: Life, timeMs: number): Frame | undefined {
  return history.frame(Math.max(life.born, history.frameAt(timeMs)?.number ?? 0));
}

/** Whether an arm could get from a position to the muzzle: straight there, or up and then over low cover. */
function canReach(rewind: Rewind, position: Vec3, origin: Vec3): boolean {
  if (inSight(rewind, position, origin)) return true;
  const { flat, up } = rewind.source.hits.scene;
  if (flat) return false;
  const raised = (share: number) => {
    const point: Vec3 = [...position];
    point[up] += share * (origin[up] - position[up]);
    return point;
  };
  // It starts a little way up, because physics engines let feet sink into the floor.
  return inSight(rewind, raised(0.1), raised(1)) && inSight(rewind, raised(1), origin);
}

/** Undefined if the entity has no position now, or its `life` field is false. */
export function livePosition({ table: { layout }, entity, read }: Life): Vec3 | undefined {
  if (scratch.length < layout.stride) scratch = new Float64Array(layout.stride);
  return read(entity, scratch, 0, [], 0)
    ? [scratch[0], scratch[1], layout.dimensions === 3 ? scratch[2] : 0]
    : undefined;
}

let scratch = /* @__PURE__ */ new Float64Array(16);

function recordedPosition({ table: { layout }, slot }: Life, frame: Frame | undefined): Vec3 | undefined {
  const rows = frame?.rows[layout.index];
  const at = slot * layout.stride;
  return rows && [rows[at], rows[at + 1], layout.dimensions === 3 ? rows[at + 2] : 0];
}
