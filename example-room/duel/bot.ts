import type { World } from "./game.js";
import { RINK } from "./rink.js";

export const BOT = "bot";

/** Guards its goal, and lines up a puck on its own side with the other goal. It runs only on the server. */
export function playBot({ strikers, puck, pauseTicks }: World, tick: number) {
  const own = strikers.find(({ player }) => player === BOT);
  if (!own) return {};
  const wobble = Math.sin(tick / 37);
  const shot = Math.atan2(wobble - puck.y, -own.side * RINK.halfWidth - puck.x);
  const [gapX, gapY] = [puck.x - own.x, puck.y - own.y];
  const isLinedUp = Math.cos(Math.atan2(gapY, gapX) - shot) > 0.9;
  // A puck by a wall cannot be lined up, so now and then it just runs at it, and then backs off.
  const barges = tick % 240 > 170;
  const guards = pauseTicks > 0 || puck.x * own.side < -0.3 || tick % 240 < 25;
  const back = isLinedUp || barges ? -0.5 : 1.3;
  const target = guards
    ? { x: own.side * (RINK.halfWidth - 1.8), y: 0.35 * (puck.y + wobble) }
    : { x: puck.x - back * Math.cos(shot), y: puck.y - back * Math.sin(shot) };
  const [x, y] = [target.x - own.x, target.y - own.y];
  const effort = 0.75 / Math.max(0.6, Math.hypot(x, y));
  return { x: x * effort, y: y * effort, dash: !guards && isLinedUp && wobble > 0.5 };
}
