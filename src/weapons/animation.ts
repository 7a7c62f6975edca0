import { multiply, Placement } from "../geometry/placement.js";
import { blendQuaternion } from "../geometry/quaternion.js";
import { shapeReach } from "../geometry/shapes.js";
import { SOLID } from "../geometry/solids.js";
import type { Quaternion, Vector } from "../geometry/vector.js";
import type { Frame, History, Life } from "../history/history.js";
import { Picture } from "../history/picture.js";
import { Body } from "../hits/body.js";
import type { Animator, Pose, Rig } from "../hits/rig.js";

/** Says where one hitbox's bone is now. The declared shape is carried by it. */
export type PlaceHitbox<Name extends string = string> = (
  hitbox: Name,
  position: Vector,
  rotation?: Quaternion | number,
) => void;

/** A position and a quaternion. 32 bits are ample, because they are relative to the entity. */
const BONE = 7;

interface Recording {
  number: number;
  bones: Float32Array;
  reach: number;
}

/** The history of one type's server-animated hitboxes. */
export class Animation implements Animator {
  /** Frames are reused, and their recordings with them. */
  private readonly recordings = new WeakMap<Frame, Recording>();
  private readonly indexOf = new Map<string, number>();
  /** For each stance, the bone of each hitbox. */
  private readonly bonesOf = new Map<Pose, number[]>();
  /** For each bone, how far its shapes extend from it. */
  private readonly reaches: number[] = [];
  /** One entity's bones as declared. */
  private readonly rest: Float32Array;
  private readonly body = new Body();
  private readonly bone = new Placement();
  private readonly given = new Float64Array(BONE);
  private recording!: Recording;
  private at = 0;

  constructor(
    private readonly rig: Rig,
    private readonly read: (entity: object, place: PlaceHitbox, id: string) => void,
    private readonly inWorld: boolean,
    private readonly up: number,
  ) {
    if (rig.fixed.size === 0) {
      throw new Error(
        `animate("${rig.name}"): its hitboxes come from posed(). Declare them as named shapes or stances.`,
      );
    }
    for (const pose of rig.fixed.values()) {
      const bones = pose.names.map((name, i) => {
        const index = this.indexOf.get(name) ?? this.indexOf.size;
        this.indexOf.set(name, index);
        this.reaches[index] = Math.max(this.reaches[index] ?? 0, shapeReach(pose.hitboxes[i]));
        return index;
      });
      this.bonesOf.set(pose, bones);
    }
    this.rest = new Float32Array(this.indexOf.size * BONE).map((_, i) => (i % BONE === BONE - 1 ? 1 : 0));
  }

  record(history: History, frame: Frame): void {
    const { table } = this.rig;
    const { rest, body } = this;
    const recording = this.recordings.get(frame) ?? { number: -1, bones: new Float32Array(0), reach: 0 };
    const slots = table.lives.length;
    if (recording.bones.length < slots * rest.length)
      recording.bones = new Float32Array((slots + (slots >> 3)) * rest.length);
    recording.number = frame.number;
    recording.reach = 0;
    this.recordings.set(frame, recording);
    this.recording = recording;
    for (const life of table.current) recording.bones.set(rest, life.slot * rest.length);
    const picture = new Picture(history, { frame: frame.number, fraction: 0, overMs: 0, aheadMs: 0 });
    for (const life of table.current) {
      if (this.inWorld) {
        body.locate(picture, life);
        body.turn(table.layout, this.up);
      }
      this.at = life.slot * rest.length;
      this.read(life.entity, this.place, life.id);
    }
  }

  private readonly place: PlaceHitbox = (name, position, rotation) => {
    const index = this.indexOf.get(name);
    if (index === undefined) {
      throw new Error(
        `animate("${this.rig.name}"): there is no hitbox "${name}". There are ${[...this.indexOf.keys()].join(", ")}.`,
      );
    }
    const { given, recording, body } = this;
    readBone(position, rotation, given);
    if (this.inWorld) {
      for (let i = 0; i < 3; i++) given[i] -= body.position[i];
      body.turnToLocal(given, 0);
      const turn = body.rotation;
      given.set(multiply([-turn[0], -turn[1], -turn[2], turn[3]], [given[3], given[4], given[5], given[6]]), 3);
    }
    const reach = Math.sqrt(given[0] ** 2 + given[1] ** 2 + given[2] ** 2) + this.reaches[index];
    const norm = Math.sqrt(given[3] ** 2 + given[4] ** 2 + given[5] ** 2 + given[6] ** 2);
    // A bone that the animation has lost stays as declared, rather than making its hitbox vanish.
    if (!(reach < Infinity && norm > 0 && norm < Infinity)) return;
    for (let i = 0, at = this.at + index * BONE; i < BONE; i++)
      recording.bones[at + i] = i < 3 ? given[i] : given[i] / norm;
    if (reach > recording.reach) recording.reach = reach;
  };

  reachIn({ from, to }: Picture): number {
    return Math.max(this.recordingOf(from)?.reach ?? 0, this.recordingOf(to)?.reach ?? 0);
  }

  move(declared: Pose, picture: Picture, life: Life, scratch: Pose): Pose {
    const from = this.recordingOf(picture.from)?.bones;
    if (!from) return declared;
    const to = this.recordingOf(picture.nextOf(life))?.bones ?? from;
    const { fraction } = picture.view;
    const { bone } = this;
    const { position, rotation } = bone;
    const bones = this.bonesOf.get(declared) as number[];
    const { solids } = scratch.namedLike(declared);
    for (let k = 0; k < bones.length; k++) {
      const at = life.slot * this.rest.length + bones[k] * BONE;
      for (let i = 0; i < 3; i++) position[i] = from[at + i] + (to[at + i] - from[at + i]) * fraction;
      blendQuaternion(from, to, at + 3, picture.view, rotation, 0);
      bone.turned();
      bone.solidToWorld(declared.solids, solids, k * SOLID);
    }
    return scratch;
  }

  private recordingOf(frame: Frame | undefined): Recording | undefined {
    const recording = frame && this.recordings.get(frame);
    return recording?.number === frame?.number ? recording : undefined;
  }
}

/** As `toVec3` and `toQuat`, with no garbage: this runs for every bone in every frame. */
function readBone(position: Vector, rotation: Quaternion | number | undefined, out: Float64Array): void {
  if ("x" in position) {
    out[0] = position.x;
    out[1] = position.y;
    out[2] = position.z ?? 0;
  } else for (let i = 0; i < 3; i++) out[i] = i < position.length ? position[i] : 0;
  if (typeof rotation !== "object") {
    out[3] = out[4] = 0;
    out[5] = Math.sin((rotation ?? 0) / 2);
    out[6] = Math.cos((rotation ?? 0) / 2);
  } else if ("w" in rotation) {
    out[3] = rotation.x;
    out[4] = rotation.y;
    out[5] = rotation.z;
    out[6] = rotation.w;
  } else for (let i = 0; i < 4; i++) out[3 + i] = rotation[i];
}
