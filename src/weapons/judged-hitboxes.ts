import type { Life } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { posedHitboxes } from "../hits/posed.js";
import type { PosedHitbox } from "../hits/types.js";
import type { RewindSource } from "./rewind.js";

/** Six decimals are finer than anything that is drawn, and take half the room as text. */
const shorten = (value: unknown): unknown =>
  typeof value === "number" ? Math.round(value * 1e6) / 1e6 : Array.isArray(value) ? value.map(shorten) : value;

/** An entity's hitboxes as a shot on this picture met them, in a form that is fit to keep. */
export const judgedHitboxes = ({ hits }: RewindSource, picture: Picture, life: Life): PosedHitbox[] =>
  posedHitboxes(hits.scene, picture, life).map(
    (hitbox) => Object.fromEntries(Object.entries(hitbox).map(([key, value]) => [key, shorten(value)])) as never,
  );
