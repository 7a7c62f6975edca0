import { SOLID, unpackSolid } from "../geometry/solids.js";
import type { Life } from "../shared/history.js";
import type { Picture } from "../shared/picture.js";
import { Body } from "./body.js";
import { Pose } from "./rig.js";
import type { Scene } from "./scene.js";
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
  const solids = new Float64Array(pose.solids.length);
  return pose.hitboxes.map(({ kind }, i) => {
    body.solidToWorld(pose.solids, solids, i * SOLID);
    return { name: pose.names[i], ...unpackSolid(kind, solids, i * SOLID) };
  });
}
