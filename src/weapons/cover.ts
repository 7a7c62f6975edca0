import { nearestPoint, packSolids, SOLID } from "../geometry/solids.js";
import { offset, type Vec3 } from "../geometry/vector.js";
import { Body } from "../hits/body.js";
import { inSight } from "../hits/cast.js";
import { posedHitboxes } from "../hits/posed.js";
import type { Viewpoint } from "../hits/scene.js";
import type { Contact, Selection } from "../hits/search.js";
import { livePosition } from "./muzzle.js";
import type { Rewind } from "./rewind.js";

/**
 * Whether walls now hide a victim from where it was shot. It is in the open if `origin` can see, on any of its
 * present hitboxes, the middle or the point nearest to the wound.
 */
export function isCovered(
  { source, shooter, picture }: Viewpoint & Pick<Rewind, "source">,
  origin: Vec3,
  contact: Contact,
  { penetration }: Selection,
): boolean {
  const { scene } = source.hits;
  const { life } = contact;
  if (!scene.hasWalls) return false;
  // With no viewer, because a victim who got behind cover may be hidden from the shooter for that very reason.
  const now = { source, shooter, picture: source.pictureAt(source.nowMs) };
  const live = livePosition(life, now.picture);
  if (!live || !now.picture.has(life)) return false;
  const body = new Body();
  body.locate(picture, life);
  const onBody = offset(contact.point, body.position, -1);
  body.locate(now.picture, life);
  const wound = offset(onBody, body.position, 1);
  const sinceFrame = offset(live, body.position, -1);
  const solids = packSolids(posedHitboxes(scene, now.picture, life));
  const nearest = new Float64Array(4);
  for (let at = 0; at < solids.length; at += SOLID) {
    nearestPoint(solids, at, wound, nearest);
    if (
      [nearest, solids.subarray(at)].some((point) =>
        inSight(now, origin, offset(point, sinceFrame, 1), { penetration }),
      )
    )
      return false;
  }
  return solids.length > 0 || !inSight(now, origin, offset(wound, sinceFrame, 1), { penetration });
}
