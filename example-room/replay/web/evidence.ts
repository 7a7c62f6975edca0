import type { Entities, Vec3 } from "colyseus-netcode";
import { hitboxLines, shapeLines } from "colyseus-netcode/debug";
import type { ReplayShot } from "colyseus-netcode/replay";
import * as three from "three";
import type { Hurt } from "../../arena/events.js";
import { type Game, game } from "../../arena/game.js";
import { blocks, liftBlock } from "../../arena/map.js";
import { along, weapons } from "../../arena/weapons.js";

/** Where the camera may stand, best first: radians round the victim from where the shot came. */
const TURNS = [0.6, -0.6, 1.1, -1.1, 1.6, -1.6, 0.2, -0.2, 2.3, -2.3];
const PIECES = 128;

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

/** One kill as it was judged: the ray, the victim's hitboxes with the one that it hit in red, and a rocket's blast. */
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

  /** `entities` is the picture that the shot was judged on. */
  show(shot: ReplayShot, kill: Hurt, entities: Entities<Game>): void {
    const { ray, hitboxes = [] } = shot;
    if (!ray) return;
    const isRocket = kill.weapon === "rocket";
    const impact = shot.hit ? shot : shot.wall;
    const end = impact?.point ?? along(ray, ray.range);
    // A rocket's ray is only its last step. It flew straight, and `distance` is the whole way.
    const flown = impact?.distance ?? (weapons.rocket.speed * weapons.rocket.lifetimeMs) / 1000;
    const start = isRocket ? along({ ...ray, origin: end }, -flown) : ray.origin;
    // In pieces, because some renderers drop a line that passes behind the camera.
    const pointAt = (k: number) => start.map((from, axis) => from + ((end[axis] - from) * k) / PIECES);
    const pieces = Array.from({ length: PIECES }, (_, k) => [...pointAt(k), ...pointAt(k + 1)]).flat();
    const isHit = ({ name }: { name: string }) => shot.hit && name === shot.hitbox;
    this.root.add(
      lines(shapeLines(hitboxes.filter((hitbox) => !isHit(hitbox))), "#fff200"),
      lines(shapeLines(hitboxes.filter(isHit)), "#ff2040"),
      lines([...pieces, ...shapeLines([{ kind: "sphere", at: end, radius: 0.03 }])], "#00ff66"),
    );
    if (isRocket) {
      this.root.add(lines(shapeLines([{ kind: "sphere", at: end, radius: weapons.rocket.blastRadius }]), "#ff9020"));
    }
    // The file has only the hitboxes of whoever the verdict names, and a blast reaches others too.
    const victimLines = hitboxLines({ game, entities }, { filter: (_type, id) => id === kill.victim.id });
    if (!(shot.hit && shot.id === kill.victim.id)) this.root.add(lines(victimLines, "#fff200"));
    const body = new three.Box3().setFromArray(victimLines.length > 0 ? victimLines : kill.point);
    const to = body.getCenter(new three.Vector3());
    this.camera = { from: vantage(to, ray.direction, isRocket ? 6 : 3.5, entities), to: to.toArray() };
  }
}

/** The verdict in words. `victim` is the id of the one who died of it. */
export function describeVerdict(shot: ReplayShot, victim: string, isBot: boolean): string {
  const outcome = shot.hit && shot.id === victim ? `A hit on the ${shot.hitbox}.` : "Killed by the blast.";
  if (isBot) return `${outcome} A bot's shot, judged on the server's own picture.`;
  const rewind = `Rewound ${Math.round(shot.grantedMs)} ms of the ${Math.round(shot.askedMs)} ms asked.`;
  const picture = shot.adjusted
    ? `Not exact: the server changed the shooter's picture (${shot.adjusted}).`
    : "This is exactly the picture that the shooter had.";
  return `${outcome} ${rewind} ${picture}`;
}
