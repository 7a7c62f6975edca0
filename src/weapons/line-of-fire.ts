import { boundsOfAll, nearestPoint, SOLID } from "../geometry/solids.js";
import { dot, normalise, offset, type Vec3 } from "../geometry/vector.js";
import type { History, Life } from "../history/history.js";
import { Picture } from "../history/picture.js";
import { Body } from "../hits/body.js";
import { castWalls } from "../hits/cast.js";
import { lineBetween } from "../hits/line.js";
import { Pose } from "../hits/rig.js";
import type { Viewpoint } from "../hits/scene.js";

/** How far short of a wall a point stops, in reaches. A mesh has no thickness, so a point on it is on both sides. */
const CLEARANCE = 1e-3;
/** An origin that is beyond a wall by only this share of its distance is on that wall. */
const ROUNDING = 1e-6;
/** The body's core is the first of these shares of its height that is not inside a wall. Feet sink into floors. */
const CORES = [1 / 4, 1 / 16, 1 / 2, 1];
/** Without hitboxes the position may be the eye, just under a ceiling. */
const BARE_CORES = [1 / 16, 0, 1 / 4];
/** A sprite that is seen from above overlaps the wall behind it. */
const FLAT_CORES = [1 / 64, 1 / 4];

// Shared, because typed arrays are slow to make.
const scratch = /* @__PURE__ */ new Pose();
const body = /* @__PURE__ */ new Body();
const nearest = /* @__PURE__ */ new Float64Array(4);

/**
 * The rule for walls: an origin must be in plain sight of a part of the shooter's body, and no wall may lie between
 * that part and the body's core. Only that last line leaves the body, so none can bend round a wall or a floor.
 */
export class LineOfFire {
  private readonly pose: Pose | undefined;
  /** The body's own up axis, in the world. */
  private readonly axis: Vec3 = [0, 0, 0];
  /** How far along it the body may extend from its position, in any stance. */
  private readonly low: number;
  private readonly high: number;
  /** How far along it the body extends now, on the side that has more of it. */
  private readonly height: number;
  private readonly cores: readonly number[];

  /** `reach` is that of the life's hitboxes, or what it is taken to be without any. Make one at a time. */
  constructor(
    private readonly view: Viewpoint,
    history: History,
    life: Life,
    private readonly reach: number,
  ) {
    const { rigs, flat, up: worldUp } = view.source.hits.scene;
    const up = flat ? 1 : worldUp;
    const picture = new Picture(history, { frame: life.last, fraction: 0, overMs: 0, aheadMs: 0 });
    const pose = picture.from && rigs.find((rig) => rig.table === life.table)?.poseOf(picture, life, scratch);
    let [low, high] = [0, 0];
    this.axis[up] = 1;
    if (pose && pose.names.length > 0) {
      this.pose = pose;
      body.locate(picture, life);
      body.turn(life.table.layout, worldUp);
      body.turnToWorld(this.axis);
      const bounds = boundsOfAll(pose.solids, pose.names.length);
      low = Math.min(0, bounds[up]);
      high = Math.max(0, bounds[3 + up]);
    } else if (!flat) high = reach;
    this.cores = flat ? FLAT_CORES : this.pose ? CORES : BARE_CORES;
    const hangs = -low > high;
    this.height = flat ? low + high : hangs ? low : high;
    // The pose is a frame old, and the shooter may have stood up since.
    this.low = hangs ? -reach : low;
    this.high = hangs || high === 0 ? high : reach;
  }

  /** The origin, if the body could fire from it while at a position. One that is on a wall is moved just off it. */
  from(position: Vec3, origin: Vec3): Vec3 | undefined {
    const { axis, height, cores } = this;
    for (const share of cores) {
      const core = offset(position, axis, share * height);
      const direct = this.sight(core, origin);
      if (direct) return direct;
      if (this.wallDistance(core, axis, 0) !== 0) return this.fromParts(position, core, origin);
    }
    // A game that moves its players as points leaves them on the very face of a wall.
    const core = offset(position, axis, cores[0] * height);
    return this.sight(offset(core, lineBetween(core, origin).direction, CLEARANCE * this.reach), origin);
  }

  /** Whether the body could go straight from one position to another. */
  canMove(from: Vec3, to: Vec3): boolean {
    const lift = this.cores[0] * this.height;
    const end = offset(to, this.axis, lift);
    return this.towards(offset(from, this.axis, lift), end) === end;
  }

  private fromParts(position: Vec3, core: Vec3, origin: Vec3): Vec3 | undefined {
    const { axis } = this;
    const levelOf = (point: Vec3) => dot(offset(point, position, -1), axis);
    const [low, high] = [this.low, this.high].map((end) => levelOf(this.towards(core, offset(position, axis, end))));
    const spineBeside = (point: Vec3) => offset(position, axis, Math.max(low, Math.min(high, levelOf(point))));
    const spine = [offset(position, axis, high), spineBeside(origin), offset(position, axis, low)];
    for (const part of [...spine, ...this.limbs(position, origin)]) {
      const found = this.sight(this.towards(spineBeside(part), part), origin);
      if (found) return found;
    }
    return undefined;
  }

  /** The middle of each hitbox, and the body's two sides as the origin sees them. */
  private limbs(position: Vec3, origin: Vec3): Vec3[] {
    if (!this.pose) return [];
    const { solids, names } = this.pose;
    const { flat, up } = this.view.source.hits.scene;
    const middles = names.map((_, i): Vec3 => [solids[i * SOLID], solids[i * SOLID + 1], solids[i * SOLID + 2]]);
    const way = offset(origin, position, -1);
    body.turnToLocal(way, 0);
    const [i, j] = flat ? [0, 1] : [(up + 1) % 3, (up + 2) % 3];
    const side: Vec3 = [0, 0, 0];
    [side[i], side[j]] = [way[j], -way[i]];
    normalise(side);
    const sides = [1, -1].map((sign) => {
      const edges = middles.map((middle, k): Vec3 => {
        nearestPoint(solids, k * SOLID, offset(middle, side, sign * 100 * this.reach), nearest);
        return [nearest[0], nearest[1], nearest[2]];
      });
      return edges.reduce((most, edge) => (sign * dot(edge, side) > sign * dot(most, side) ? edge : most));
    });
    return [...middles, ...sides].map((part) => offset(position, body.turnToWorld(part), 1));
  }

  private sight(from: Vec3, origin: Vec3): Vec3 | undefined {
    const { direction, range } = lineBetween(from, origin);
    const distance = this.wallDistance(from, direction, range);
    if (distance === undefined) return origin;
    return distance > 0 && distance >= range * (1 - ROUNDING) ? this.shortOf(from, direction, distance) : undefined;
  }

  /** As far towards a point as walls allow. */
  private towards(from: Vec3, to: Vec3): Vec3 {
    const { direction, range } = lineBetween(from, to);
    const distance = range > 0 ? this.wallDistance(from, direction, range) : undefined;
    return distance === undefined ? to : this.shortOf(from, direction, distance);
  }

  private wallDistance(origin: Vec3, direction: Vec3, range: number): number | undefined {
    return castWalls(this.view, { origin, direction, range: range + CLEARANCE * this.reach, radius: 0 })?.distance;
  }

  private shortOf(from: Vec3, direction: Vec3, distance: number): Vec3 {
    return offset(from, direction, Math.max(0, distance - CLEARANCE * this.reach));
  }
}
