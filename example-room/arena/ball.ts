import { blocks, LIFTS, liftBlock, type Place } from "./map.js";

export const BALL_RADIUS = 1;
export const BALL_START = { x: -6, y: BALL_RADIUS, z: 5 };
/** From its centre to that of a player who touches it. */
const REACH = BALL_RADIUS + 0.4;
/** In metres a second, lost each second. */
const FRICTION = 4;
const BOUNCE = 0.6;

type Moving = Place & { vx: number; vz: number };

/** It keeps to the floor, and off the lifts. */
const obstacles = [...blocks, ...Object.values(LIFTS).map((place) => liftBlock({ ...place, y: 1 }))].filter(
  ({ kind }) => kind !== "floor",
);

/** One tick of the ball. It gives way to players, and never moves one, so it costs them no correction. */
export function roll(ball: Moving, players: Iterable<Moving & { on: string }>, dt: number): void {
  const speed = Math.sqrt(ball.vx * ball.vx + ball.vz * ball.vz);
  const kept = speed > FRICTION * dt ? 1 - (FRICTION * dt) / speed : 0;
  ball.vx *= kept;
  ball.vz *= kept;
  ball.x += ball.vx * dt;
  ball.z += ball.vz * dt;

  // Players change only its speed. If they moved it too, they could squeeze it through a wall.
  for (const player of players) if (!player.on && player.y < BALL_RADIUS) bounce(ball, player, REACH);
  for (const { at, size } of obstacles) {
    const nearest = (value: number, k: number) => Math.max(at[k] - size[k] / 2, Math.min(at[k] + size[k] / 2, value));
    const [x, z] = [nearest(ball.x, 0), nearest(ball.z, 2)];
    const normal = bounce(ball, { x, z, vx: 0, vz: 0 }, BALL_RADIUS);
    if (normal) [ball.x, ball.z] = [x + normal[0] * BALL_RADIUS, z + normal[1] * BALL_RADIUS];
  }
}

/** Bounces the ball off a moving point that is within `reach` of its centre, and returns the way out. */
function bounce(ball: Moving, point: Omit<Moving, "y">, reach: number): [x: number, z: number] | undefined {
  const [dx, dz] = [ball.x - point.x, ball.z - point.z];
  const distance = Math.sqrt(dx * dx + dz * dz);
  if (distance >= reach || distance === 0) return undefined;
  const [nx, nz] = [dx / distance, dz / distance];
  const closing = Math.max(0, (point.vx - ball.vx) * nx + (point.vz - ball.vz) * nz);
  ball.vx += nx * closing * (1 + BOUNCE);
  ball.vz += nz * closing * (1 + BOUNCE);
  return [nx, nz];
}
