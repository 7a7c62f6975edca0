import type { Vec3 } from "colyseus-netcode";
import { shapeLines } from "colyseus-netcode/debug";
import type { ReplayShot } from "colyseus-netcode/replay";
import * as three from "three";
import { along } from "../../arena/weapons.js";

/** The camera stands this far back along the ray from where it ended, and a little to one side. */
const BACK = 3.2;
const PIECES = 128;

function lines(numbers: ArrayLike<number>, color: string): three.LineSegments {
  const geometry = new three.BufferGeometry();
  geometry.setAttribute("position", new three.BufferAttribute(Float32Array.from(numbers), 3));
  const material = new three.LineBasicMaterial({ color, depthTest: false, fog: false, transparent: true });
  return new three.LineSegments(geometry, material);
}

/** One shot as it was judged: its ray, and the hitboxes from the file, with the one that it hit in red. */
export class Evidence {
  readonly root = new three.Group();
  /** Where to stand and look to see it. */
  camera: { from: Vec3; to: Vec3 } | undefined;

  /** With no shot, it shows nothing. `at` is where the damage was done. */
  show(shot?: ReplayShot, at?: Vec3): void {
    for (const part of this.root.children as three.LineSegments<three.BufferGeometry, three.Material>[]) {
      part.geometry.dispose();
      part.material.dispose();
    }
    this.root.clear();
    this.camera = undefined;
    if (!shot?.ray || !at) return;
    const { ray, hitboxes = [] } = shot;
    const end = shot.hit ? shot.point : (shot.wall?.point ?? along(ray, ray.range));
    // In pieces, because some renderers drop a line that passes behind the camera.
    const pointAt = (k: number) => ray.origin.map((from, axis) => from + ((end[axis] - from) * k) / PIECES);
    const pieces = Array.from({ length: PIECES }, (_, k) => [...pointAt(k), ...pointAt(k + 1)]).flat();
    const isHit = ({ name }: { name: string }) => shot.hit && name === shot.hitbox;
    this.root.add(
      lines(shapeLines(hitboxes.filter((hitbox) => !isHit(hitbox))), "#fff200"),
      lines(shapeLines(hitboxes.filter(isHit)), "#ff2040"),
      lines([...pieces, ...shapeLines([{ kind: "sphere", at: end, radius: 0.03 }])], "#00ff66"),
    );
    const [x, y, z] = ray.direction;
    this.camera = { from: [end[0] - BACK * x - z, end[1] - BACK * y + 0.7, end[2] - BACK * z + x], to: at };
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
