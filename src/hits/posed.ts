import type { Shape } from "../geometry/shapes.js";
import { SOLID, unpackSolid } from "../geometry/solids.js";
import type { Life } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { Body } from "./body.js";
import { Pose } from "./rig.js";
import type { Scene } from "./scene.js";
import type { PosedHitbox } from "./types.js";

// Shared, because typed arrays are slow to make.
const scratch = /* @__PURE__ */ new Pose();
const body = /* @__PURE__ */ new Body();
let solids = /* @__PURE__ */ new Float64Array(0);

/** An entity's hitboxes in world space, as queries on the picture find them. Empty if it is not there. */
export function posedHitboxes(scene: Scene, picture: Picture, life: Life | undefined): PosedHitbox[] {
  picture.assertHeld();
  if (!life || !picture.has(life)) return [];
  const pose = scene.rigs.find((rig) => rig.table === life.table)?.poseOf(picture, life, scratch);
  if (!pose) return [];
  body.locate(picture, life);
  body.turn(life.table.layout, scene.up);
  if (solids.length < pose.solids.length) solids = new Float64Array(pose.solids.length);
  return pose.hitboxes.map(({ kind, material }, i) => {
    body.solidToWorld(pose.solids, solids, i * SOLID);
    const hitbox = unpackSolid(kind, solids, i * SOLID) as Shape & { name: string; material?: string };
    hitbox.name = pose.names[i];
    if (material !== undefined) hitbox.material = material;
    return hitbox;
  });
}
