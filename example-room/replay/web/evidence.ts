import type { Entities, Vec3 } from "colyseus-netcode";
import { shapeLines } from "colyseus-netcode/debug";
import type { ReplayMarker, ReplayShot, StatePlayer } from "colyseus-netcode/replay";
import * as three from "three";
import { Hurt } from "../../arena/events.js";
import type { Game } from "../../arena/game.js";
import { blocks, liftBlock } from "../../arena/map.js";
import { along } from "../../arena/weapons.js";

/** Where the camera may stand, best first: radians round the victim from where the shot came. */
const TURNS = [0.6, -0.6, 1.1, -1.1, 1.6, -1.6, 0.2, -0.2, 2.3, -2.3];
const PIECES = 128;

/** A kill, the verdict that made it, and all the verdicts of that action and moment: its pellets, or its rocket and blast. */
interface JudgedKill {
  kill: Hurt;
  shot: ReplayShot;
  volley: ReplayShot[];
}

/** A file of format 1 has a rocket's verdict, and none for its blast. */
export function findKill(player: StatePlayer<Game>, { timeMs, data }: ReplayMarker): JudgedKill | undefined {
  const kill = Hurt.safeParse(data).data;
  const near = [...player.shots(timeMs - player.tickMs, timeMs)].filter(({ shooter }) => shooter === kill?.by.id);
  const shot =
    near.findLast((it) => it.hit && it.id === kill?.victim.id && `${it.point}` === `${kill.point}`) ?? near.at(-1);
  const volley = near.filter(({ timeMs, action }) => timeMs === shot?.timeMs && action?.number === shot.action?.number);
  return kill && shot && { kill, shot, volley };
}

function lines(numbers: ArrayLike<number>, color: string): three.LineSegments {
  const geometry = new three.BufferGeometry();
  geometry.setAttribute("position", new three.BufferAttribute(Float32Array.from(numbers), 3));
  const material = new three.LineBasicMaterial({ color, depthTest: false, fog: false, transparent: true });
  return new three.LineSegments(geometry, material);
}

/** A place at this distance from `to` with no block in between: beside the ray if there is one, or else above. */
function vantage(to: three.Vector3, [x, , z]: Vec3, distance: number, { lifts }: Entities<Game>): Vec3 {
  const boxes = [...blocks, ...[...lifts.values()].map(liftBlock)].map(({ at, size }) =>
    new three.Box3().setFromCenterAndSize(new three.Vector3(...at), new three.Vector3(...size)).expandByScalar(0.15),
  );
  const rays = [1.25, 0.8, 0.1].flatMap((tilt) =>
    TURNS.map(
      (turn) => new three.Ray(to, new three.Vector3().setFromSphericalCoords(1, tilt, Math.atan2(-x, -z) + turn)),
    ),
  );
  const point = new three.Vector3();
  const isClear = (ray: three.Ray) =>
    !boxes.some((box) => ray.intersectBox(box, point) && point.distanceTo(to) < distance);
  return (rays.find(isClear) ?? rays[0]).at(distance, point).toArray();
}

/** A ray up to where it ended. In pieces, because some renderers drop a line that passes behind the camera. */
function path(start: Vec3, end: Vec3, radius: number): number[] {
  const pointAt = (k: number) => start.map((from, axis) => from + ((end[axis] - from) * k) / PIECES);
  const pieces = Array.from({ length: PIECES }, (_, k) => [...pointAt(k), ...pointAt(k + 1)]).flat();
  return [...pieces, ...shapeLines([{ kind: "sphere", at: end, radius: Math.max(radius, 0.03) }])];
}

/** The sides and the rim of a swing. */
function cone({ origin, direction, range }: NonNullable<ReplayShot["ray"]>, halfAngle: number): number[] {
  const turn = new three.Quaternion().setFromUnitVectors(new three.Vector3(0, 1, 0), new three.Vector3(...direction));
  const rim = (k: number) =>
    new three.Vector3()
      .setFromSphericalCoords(range, halfAngle, (k * Math.PI) / 8)
      .applyQuaternion(turn)
      .add(new three.Vector3(...origin));
  return Array.from({ length: 16 }, (_, k) => [...origin, ...rim(k), ...rim(k), ...rim(k + 1)]).flat();
}

/** What one verdict tested: a ray, a sweep or a flight in green, and a blast or a swing in orange. */
function tested(shot: ReplayShot): three.LineSegments {
  const { ray, region, halfAngle } = shot;
  if (region || !ray) return lines(shapeLines(region ? [region] : []), "#ff9020");
  if (halfAngle !== undefined) return lines(cone(ray, halfAngle), "#ff9020");
  const impact = shot.hit ? shot : shot.wall;
  const end = impact?.point ?? along(ray, ray.range ?? 1000);
  // A rocket's ray is only its last step. It flew straight, and `distance` is the whole way.
  return lines(
    path(impact ? along({ ...ray, origin: end }, -impact.distance) : ray.origin, end, ray.radius),
    "#00ff66",
  );
}

/** One kill as it was judged, all from the file: what was tested, and the victim's hitboxes with the one hit in red. */
export class Evidence {
  readonly root = new three.Group();
  /** Where to stand and look to see it. */
  camera: { from: Vec3; to: Vec3 } | undefined;

  clear(): void {
    for (const part of this.root.children as three.LineSegments<three.BufferGeometry, three.Material>[]) {
      part.geometry.dispose();
      part.material.dispose();
    }
    this.root.clear();
    this.camera = undefined;
  }

  /** `entities` is the picture that it was judged on. */
  show({ kill, shot, volley }: JudgedKill, entities: Entities<Game>): void {
    const hitboxes = (shot.id === kill.victim.id && shot.hitboxes) || [];
    const isHit = ({ name }: { name: string }) => shot.hit && name === shot.hitbox;
    this.root.add(
      lines(shapeLines(hitboxes.filter((hitbox) => !isHit(hitbox))), "#fff200"),
      lines(shapeLines(hitboxes.filter(isHit)), "#ff2040"),
      ...volley.map(tested),
    );
    const body = new three.Box3().setFromArray(hitboxes.length > 0 ? shapeLines(hitboxes) : kill.point);
    const to = body.getCenter(new three.Vector3());
    const direction = volley.find(({ ray }) => ray)?.ray?.direction ?? [0, 0, 1];
    const distance = volley.some(({ region }) => region) ? 6 : 3.5;
    this.camera = { from: vantage(to, direction, distance, entities), to: to.toArray() };
  }
}

function outcomeOf({ kill, shot, volley }: JudgedKill): string {
  const victim = kill.victim.id;
  if (!shot.hit || shot.id !== victim) return "Killed by a blast that the file does not hold.";
  if (shot.region) return `A blast reached the ${shot.hitbox}, ${shot.distance.toFixed(2)} m from its centre.`;
  const rays = volley.filter(({ region }) => !region);
  const landed = rays.filter(({ hit, id }) => hit && id === victim).length;
  const pellets = rays.length > 1 ? ` ${landed} of ${rays.length} pellets hit.` : "";
  return `A hit on the ${shot.hitbox}.${pellets}${shot.hitboxes ? "" : " The file does not hold the hitboxes."}`;
}

/** The verdict in words. */
export function describeVerdict(judged: JudgedKill, isBot: boolean): string {
  const { shot } = judged;
  const outcome = outcomeOf(judged);
  if (isBot) return `${outcome} A bot's shot, judged on the server's own picture.`;
  const rewind = `Rewound ${Math.round(shot.grantedMs)} ms of the ${Math.round(shot.askedMs)} ms asked.`;
  const picture = shot.adjusted
    ? `Not exact: the server changed the shooter's picture (${shot.adjusted}).`
    : "This is exactly the picture that the shooter had.";
  return `${outcome} ${rewind} ${picture}`;
}
