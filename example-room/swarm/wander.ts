import type { Body } from "./game.js";
import { isFree, SIDE } from "./map.js";

/** A random place with room for a body, within `spread` of the middle of the map. */
export function freePlace(radius: number, spread = SIDE / 2): Body {
  const pick = () => SIDE / 2 + spread * (2 * Math.random() - 1);
  for (;;) {
    const place = { x: pick(), y: pick(), yaw: 2 * Math.PI * Math.random() };
    if (isFree(place.x, place.y, radius)) return place;
  }
}

/** Steers one body: straight on or in a curve for a while, and away from a wall that it meets. */
export class Wanderer {
  private turn = 0;
  private leftS = 0;

  /** The body's heading after `dt` seconds. */
  steer({ x, y, yaw }: Body, radius: number, dt: number): number {
    this.leftS -= dt;
    if (this.leftS <= 0) {
      this.leftS = 1 + 3 * Math.random();
      this.turn = Math.random() < 0.5 ? 0 : 2 * Math.random() - 1;
    }
    const isClear = isFree(x + Math.cos(yaw), y + Math.sin(yaw), radius);
    const heading = yaw + dt * (isClear ? this.turn : this.turn < 0 ? -8 : 8);
    return Math.atan2(Math.sin(heading), Math.cos(heading));
  }
}
