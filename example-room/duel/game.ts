import { axis, button, defineSimulation, typed } from "colyseus-netcode";
import { confine, type Disc, discAt, glide, length, PUCK_RADIUS, RINK, STRIKER_RADIUS, strike } from "./rink.js";

export const WINNING_SCORE = 5;
export const DASH_TICKS = 50;
const PAUSE_TICKS = 60;
const { halfWidth, halfHeight, halfGoal } = RINK;

export interface Striker extends Disc {
  /** Who plays it, or "" for nobody. */
  player: string;
  /** -1 on the left, 1 on the right. */
  side: number;
  score: number;
  /** Until it can dash again. */
  dashTicks: number;
}

/** Plain data, so the package can save, restore and hash it. */
export interface World {
  strikers: Striker[];
  puck: Disc;
  /** Until the puck is back in play. */
  pauseTicks: number;
  /** A player is away, and nothing moves. */
  isHeld: boolean;
}

const strikerOn = (side: number): Striker => ({ ...discAt(6 * side), player: "", side, score: 0, dashTicks: 0 });

const hasWinner = ({ strikers }: World) => strikers.some(({ score }) => score >= WINNING_SCORE);

/** The winning goal has been scored, and its pause is over. */
export const isOver = (world: World) => hasWinner(world) && world.pauseTicks === 0;

/** Air hockey. Only inputs cross the network, and every peer runs this. */
export const duel = defineSimulation({
  version: "2",
  input: { x: axis(), y: axis(), dash: button({ once: true }) },
  commands: { hold: typed<boolean>() },
  init: (): World => ({ strikers: [strikerOn(-1), strikerOn(1)], puck: discAt(0), pauseTicks: 0, isHeld: false }),
  step(world, inputs, { dt, commands, effect, random }) {
    const { strikers, puck } = world;
    for (const { player, data } of commands) {
      // A client could send it too, and only the room may hold the game.
      if (player !== undefined) continue;
      world.isHeld = data;
      world.pauseTicks = Math.max(world.pauseTicks, PAUSE_TICKS);
    }

    for (const striker of strikers) {
      if (inputs.has(striker.player)) continue;
      striker.player = [...inputs.keys()].find((id) => strikers.every(({ player }) => player !== id)) ?? "";
      // A new opponent means a new game.
      if (striker.player) for (const each of strikers) each.score = 0;
    }

    if (world.isHeld) return;

    for (const striker of strikers) {
      const { x = 0, y = 0, dash = false } = inputs.get(striker.player) ?? {};
      const dashes = dash && striker.dashTicks === 0 && (x !== 0 || y !== 0);
      const push = (dashes ? 13 : 70 * dt) / Math.max(1, length(x, y));
      striker.dashTicks = dashes ? DASH_TICKS : Math.max(0, striker.dashTicks - 1);
      striker.vx += x * push;
      striker.vy += y * push;
      glide(striker, dt, 8, 20);
      const [middle, reach] = [(striker.side * halfWidth) / 2, halfWidth / 2 - STRIKER_RADIUS];
      confine(striker, "x", middle - reach, middle + reach, 0);
      confine(striker, "y", STRIKER_RADIUS - halfHeight, halfHeight - STRIKER_RADIUS, 0);
      if (dashes) effect("dash", { x: striker.x, y: striker.y, side: striker.side }, striker.player);
    }

    if (world.pauseTicks > 0) {
      if (--world.pauseTicks > 0 || hasWinner(world)) return;
      // After a hold, the puck goes on as it was.
      if (puck.vx === 0 && puck.vy === 0) puck.vy = random("serve").between(-1, 1);
    }

    // The rink dips towards the middle, so the puck never rests where only one player can reach it.
    puck.vx -= 0.25 * Math.sign(puck.x) * dt;
    glide(puck, dt, 0.25, 17);
    for (const striker of strikers) {
      if (strike(puck, striker) > 1) effect("strike", { x: puck.x, y: puck.y, side: striker.side }, striker.player);
    }
    const [endX, endY] = [halfWidth - PUCK_RADIUS, halfHeight - PUCK_RADIUS];
    const offEnd = Math.abs(puck.y) < halfGoal ? 0 : confine(puck, "x", -endX, endX, 0.9);
    if (offEnd + confine(puck, "y", -endY, endY, 0.9) > 1) effect("bounce", { x: puck.x, y: puck.y, side: 0 });

    if (Math.abs(puck.x) < halfWidth + PUCK_RADIUS) return;
    const scorer = strikers[puck.x > 0 ? 0 : 1];
    scorer.score++;
    effect("goal", { x: puck.x, y: puck.y, side: scorer.side });
    world.puck = discAt(-2 * scorer.side);
    world.pauseTicks = PAUSE_TICKS;
  },
});
