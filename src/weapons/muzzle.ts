import { dot, offset, type Vec3 } from "../geometry/vector.js";
import type { Frame, Life } from "../history/history.js";
import { type Picture, ridingOf } from "../history/picture.js";
import { positionIn } from "../history/place.js";
import { parentIn } from "../history/ride-notes.js";
import { lineBetween } from "../hits/line.js";
import type { Scene, Viewpoint } from "../hits/scene.js";
import { LineOfFire } from "./line-of-fire.js";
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

/** The origin to fire from, if a shooter at this position could have fired the shot. */
type FireFrom = (position: Vec3, leeway?: number) => Vec3 | undefined;

/**
 * Where a shot from `origin` starts, or why it cannot be this shooter's. That is `origin` itself, unless it is on a
 * wall. `tested` has the picture that the shot is tested against, and so its walls.
 */
export function checkMuzzle(
  rewind: Rewind,
  tested: Viewpoint,
  origin: Vec3,
  { muzzle, trades }: Rules,
): Vec3 | "bad-origin" | "shooter-gone" {
  const { source, shooter, picture } = rewind;
  const { history, hits } = source;
  if (shooter === undefined) return origin;
  const bodies = bodiesOf(rewind, shooter);
  if (bodies.length === 0) {
    if (hits.hasHadBody(shooter)) return "shooter-gone";
    return rewind.fromClient && muzzle !== false && hits.givesBodies() ? "bad-origin" : origin;
  }

  let hasLiveBody = false;
  let accepted: Vec3 | undefined;
  let nearestLive = Infinity;
  let nearestEnded = Infinity;
  let isLate = false;
  for (const life of bodies) {
    const fate = source.fate(life);
    // A life that only a guess has ended goes on while the shooter's picture has it. Then the next one stands for it.
    if (fate === "current" && life.last !== history.newest?.number && !picture.has(life)) continue;
    const live = fate === "current" ? livePosition(life, picture) : undefined;
    const position = live ?? recordedPosition(life, history.frame(life.last), picture);
    if (!position) continue;
    const distance = lineBetween(position, origin).range;
    const reach = reachOf(hits.scene, life);
    const allowed = muzzle === false ? Infinity : (muzzle ?? allowanceFor(reach));
    const walls = muzzle !== false && hits.scene.hasWalls ? new LineOfFire(tested, history, life, reach) : undefined;
    const fireFrom: FireFrom = (from, leeway = 0) => {
      if (lineBetween(from, origin).range > allowed + leeway) return undefined;
      return walls ? walls.from(from, origin) : origin;
    };
    // A shooter who has just teleported has no new life until the next frame.
    const landed = fate === "cut" && life.last === history.newest?.number ? livePosition(life, picture) : undefined;
    const afterLanding = landed && distance > allowed ? fireFrom(landed) : undefined;
    if (afterLanding) return afterLanding;
    if (live) {
      hasLiveBody = true;
      const found =
        distance < nearestLive && (fireFrom(live) ?? fireFromTrail(rewind, life, live, origin, fireFrom, walls));
      if (found) [accepted, nearestLive] = [found, distance];
    } else if (distance <= allowed) {
      isLate = true;
      if (!picture.has(life)) continue;
      const traded = trades && fireFrom(position);
      if (traded) return traded;
      nearestEnded = Math.min(nearestEnded, distance);
    }
  }
  // A client hears of its own respawn before its picture shows it, so the muzzle tells which life fired.
  if (accepted && nearestLive <= nearestEnded) return accepted;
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

/** A shooter with no hitboxes is taken to be as large as its largest target, or as a person if that is more. */
function reachOf({ rigs }: Scene, life: Life): number {
  const own = rigs.find((rig) => rig.table === life.table)?.reach;
  return own || allowanceFor(Math.max(0, ...rigs.map((rig) => (rig.isWall ? 0 : rig.reach)))) / REACHES;
}

function allowanceFor(reach: number): number {
  return reach > 0 && reach < SMALLEST_IN_METRES ? REACHES * reach : Math.max(REACHES * reach, METRES);
}

/** Tries where the shooter may have been drawn: a moment ago, on the way from there, or a little further on. */
function fireFromTrail(
  { source, askedMs, picture }: Rewind,
  life: Life,
  live: Vec3,
  origin: Vec3,
  fireFrom: FireFrom,
  walls: LineOfFire | undefined,
): Vec3 | undefined {
  const { predict } = life.table.layout.spec;
  const behindMs = predict ? DRAWN_BEHIND_MS : Math.max(askedMs, POSE_AHEAD_MS);
  const frame = frameOf(source, life, source.nowMs - behindMs);
  const past = recordedPosition(life, frame, picture);
  if (!frame || !past) return undefined;
  const { direction, range } = lineBetween(live, past);
  if (range === 0) return undefined;
  const between = offset(live, direction, Math.max(0, Math.min(range, dot(offset(origin, live, -1), direction))));
  // The straight line may cut through a room that the shooter ran round.
  const wasOnTheWay = !walls || walls.canMove(live, between) || walls.canMove(past, between);
  return (
    (wasOnTheWay ? fireFrom(between) : undefined) ??
    fireFrom(past) ??
    (predict ? undefined : fireFrom(live, (range * POSE_AHEAD_MS) / Math.max(behindMs, source.nowMs - frame.timeMs)))
  );
}

function frameOf({ history }: RewindSource, life: Life, timeMs: number): Frame | undefined {
  return history.frame(Math.min(life.last, Math.max(life.born, history.frameAt(timeMs)?.number ?? 0)));
}

/**
 * Undefined if the entity has no position now, or its `life` field says that it is dead. A rider is on its parent as the picture
 * has that, since that is where its owner drew it.
 */
export function livePosition({ table: { layout }, entity, read }: Life, picture: Picture): Vec3 | undefined {
  if (scratch.length < layout.stride) scratch = new Float64Array(layout.stride);
  const held: unknown[] = [];
  if (!read(entity, scratch, 0, held, 0)) return undefined;
  if (layout.riding === undefined) return positionIn(layout, scratch);
  const row = scratch.slice();
  return ridingOf(layout)?.put(picture, held[layout.parent], row) ? positionIn(layout, row) : undefined;
}

let scratch = /* @__PURE__ */ new Float64Array(16);

function recordedPosition(life: Life, frame: Frame | undefined, picture: Picture): Vec3 | undefined {
  if (!frame) return undefined;
  const { layout } = life.table;
  const row = frame.rows[layout.index].slice(life.slot * layout.stride, (life.slot + 1) * layout.stride);
  return ridingOf(layout)?.put(picture, parentIn(life, frame), row) === false ? undefined : positionIn(layout, row);
}
