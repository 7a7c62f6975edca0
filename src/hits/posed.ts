import type { Life } from "../shared/history.js";
import type { Picture } from "../shared/picture.js";
import { Pose } from "./rig.js";
import type { Scene } from "./scene.js";
import { Body } from "./search.js";
import type { PosedHitbox } from "./types.js";

/** An entity's hitboxes in world space, as queries on the picture find them. Empty if it is not there. */
export function posedHitboxes(scene: Scene, picture: Picture, life: Life | undefined): PosedHitbox[] {
  picture.assertHeld();
  if (!life || !picture.has(life)) return [];
  const pose = scene.rigs.find((rig) => rig.table === life.table)?.poseOf(picture, life, new Pose());
  if (!pose) return [];
  const body = new Body();
  body.locate(picture, life);
  body.turn(life.table.layout, scene.up);
  return pose.hitboxes.map((hitbox, i) => ({ name: pose.names[i], ...body.shapeToWorld(hitbox) }));
}
