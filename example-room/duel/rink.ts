// Only + - * / and sqrt, which every JavaScript engine rounds alike.

export const RINK = { halfWidth: 8, halfHeight: 4.5, halfGoal: 1.6 };
export const PUCK_RADIUS = 0.3;
export const STRIKER_RADIUS = 0.58;

export interface Disc {
  x: number;
  y: number;
  vx: number;
  vy: number;
}

export const discAt = (x: number): Disc => ({ x, y: 0, vx: 0, vy: 0 });
export const length = (x: number, y: number) => Math.sqrt(x * x + y * y);

/** Moves a disc on by a tick, no faster than `maxSpeed`. */
export function glide(disc: Disc, dt: number, friction: number, maxSpeed: number): void {
  const kept = Math.min(1 - friction * dt, maxSpeed / length(disc.vx, disc.vy));
  disc.vx *= kept;
  disc.vy *= kept;
  disc.x += disc.vx * dt;
  disc.y += disc.vy * dt;
}

/** Keeps a disc between two lines, and returns the speed at which it met one. */
export function confine(disc: Disc, axis: "x" | "y", min: number, max: number, bounce: number): number {
  const inside = Math.max(min, Math.min(max, disc[axis]));
  const speed = disc[`v${axis}`] * Math.sign(disc[axis] - inside);
  disc[axis] = inside;
  if (speed > 0) disc[`v${axis}`] *= -bounce;
  return Math.max(0, speed);
}

/** Bounces the puck off a striker, and returns the speed at which they met. */
export function strike(puck: Disc, striker: Disc): number {
  const reach = PUCK_RADIUS + STRIKER_RADIUS;
  const distance = length(puck.x - striker.x, puck.y - striker.y);
  if (distance >= reach || distance === 0) return 0;
  const [nx, ny] = [(puck.x - striker.x) / distance, (puck.y - striker.y) / distance];
  const speed = Math.max(0, (striker.vx - puck.vx) * nx + (striker.vy - puck.vy) * ny);
  puck.x = striker.x + nx * reach;
  puck.y = striker.y + ny * reach;
  puck.vx += 1.8 * speed * nx;
  puck.vy += 1.8 * speed * ny;
  return speed;
}
