import type { Vec3 } from "colyseus-netcode";

export const WEAPONS = ["rifle", "shotgun", "rocket"] as const;
export type Weapon = (typeof WEAPONS)[number];

/** Each goes as it is to the queries and verdicts of both sides, which read the options that they know. */
export const weapons = {
  rifle: { minIntervalMs: 180, range: 80, damage: { head: 100, body: 22 } },
  shotgun: { minIntervalMs: 800, range: 30, pellets: 10, halfAngle: 0.075, damage: { head: 16, body: 10 } },
  rocket: { minIntervalMs: 1100, range: 80, speed: 24, lifetimeMs: 3000, blastRadius: 3.5, damage: 100 },
};

/** The height of the eyes, which is the centre of the head. */
export const eyeHeight = (crouched: boolean) => (crouched ? 0.94 : 1.62);

export interface Shot {
  origin: Vec3;
  direction: Vec3;
}

interface Shooter {
  x: number;
  y: number;
  z: number;
  crouched: boolean;
}

export interface Look {
  yaw: number;
  pitch: number;
}

export const eyes = ({ x, y, z, crouched }: Shooter): Vec3 => [x, y + eyeHeight(crouched), z];

/** The ray from a player's eyes. A yaw of 0 looks along -z, as a three.js camera does. */
export function aim(shooter: Shooter, { yaw, pitch }: Look): Shot {
  const level = Math.cos(pitch);
  return { origin: eyes(shooter), direction: [-Math.sin(yaw) * level, Math.sin(pitch), -Math.cos(yaw) * level] };
}

/** The look that aims from one point at another. */
export function lookAt(from: Vec3, to: Vec3): Look {
  const [x, y, z] = to.map((value, k) => value - from[k]);
  return { yaw: Math.atan2(-x, -z), pitch: Math.atan2(y, Math.hypot(x, z)) };
}

/** The point at a distance along a shot. */
export function along({ origin: [x, y, z], direction: [dx, dy, dz] }: Shot, distance: number): Vec3 {
  return [x + dx * distance, y + dy * distance, z + dz * distance];
}

/** The fields of a rocket that flies along a shot. */
export function rocketOn({ origin: [x, y, z], direction: [dx, dy, dz] }: Shot, toWall = weapons.rocket.range) {
  return { x, y, z, dx, dy, dz, toWall };
}
