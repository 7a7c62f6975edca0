import { dmath, type Vec3 } from "colyseus-netcode";
import type { Player } from "./state.js";

export const WEAPONS = ["rifle", "shotgun", "rocket"] as const;
export type Weapon = (typeof WEAPONS)[number];

/** Each goes as it is to the queries and verdicts of both sides, which read the options that they know. */
export const weapons = {
  rifle: { range: 80, damage: { head: 100, body: 22 } },
  shotgun: { range: 30, pellets: 10, halfAngle: 0.075, damage: { head: 16, body: 10 } },
  rocket: { speed: 24, lifetimeMs: 3000, blastRadius: 3.5, damage: 100 },
};

export const MAGAZINES = { rifle: 15, shotgun: 5, rocket: 3 };
export const FIRE_TICKS = { rifle: 11, shotgun: 48, rocket: 66 };
export const RELOAD_TICKS = 90;
export const RAISE_TICKS = 18;

/** One tick of changing weapons, reloading and firing. Returns true if a round was spent. */
export function handleWeapon(player: Player, input: { weapon: Weapon; fire: boolean; reload: boolean }): boolean {
  const { weapon } = input;
  const { ammo } = player;
  if (player.waitTicks > 0) player.waitTicks--;
  if (weapon !== player.weapon) {
    player.weapon = weapon;
    player.waitTicks = Math.max(player.waitTicks, RAISE_TICKS);
    player.reloadTicks = 0;
  }
  if (player.reloadTicks > 0) {
    if (--player.reloadTicks === 0) ammo[weapon] = MAGAZINES[weapon];
  } else if (ammo[weapon] === 0 || (input.reload && ammo[weapon] < MAGAZINES[weapon])) {
    player.reloadTicks = RELOAD_TICKS;
  }
  if (!input.fire || player.waitTicks > 0 || player.reloadTicks > 0) return false;
  ammo[weapon]--;
  player.waitTicks = FIRE_TICKS[weapon];
  return true;
}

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
  const level = dmath.cos(pitch);
  return { origin: eyes(shooter), direction: [-dmath.sin(yaw) * level, dmath.sin(pitch), -dmath.cos(yaw) * level] };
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

export const placeAt = ([x, y, z]: Vec3) => ({ x, y, z });
