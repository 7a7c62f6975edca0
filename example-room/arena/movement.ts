import { dmath } from "colyseus-netcode";
import { type Block, blocks, liftBlock, type Place } from "./map.js";
import type { Player } from "./state.js";
import type { Look } from "./weapons.js";

const RUN_SPEED = 6.5;
const CROUCH_SPEED = 3;
const JUMP_SPEED = 8;
const GRAVITY = 22;
const RADIUS = 0.4;
const HEIGHT = 1.85;
/** Positions are rounded to what the wire carries, so touching must not count as overlapping. */
const SKIN = 0.001;

type Solid = Block & { lift?: string };
type Steering = Look & { forward: number; strafe: number; jump: boolean; crouch: boolean };

/**
 * One tick of a player's movement, among the lifts as they saw them. It must give both sides the same bits.
 * Math.sin differs between browsers; dmath does not.
 */
export function move(player: Player, input: Steering, lifts: ReadonlyMap<string, Place>, dt: number): void {
  player.yaw = input.yaw;
  player.pitch = input.pitch;
  player.crouched = input.crouch;

  const [sin, cos] = [dmath.sin(input.yaw), dmath.cos(input.yaw)];
  const speed = (input.crouch ? CROUCH_SPEED : RUN_SPEED) / Math.max(1, dmath.hypot(input.forward, input.strafe));
  const change = (player.grounded ? 70 : 18) * dt;
  player.vx = approach(player.vx, (input.strafe * cos - input.forward * sin) * speed, change);
  player.vz = approach(player.vz, (-input.strafe * sin - input.forward * cos) * speed, change);
  player.vy = input.jump && player.grounded ? JUMP_SPEED : player.vy - GRAVITY * dt;

  // Lifts come first, so that one which is level with the floor is what the player stands on.
  const solids: Solid[] = [...Array.from(lifts, ([lift, place]) => ({ ...liftBlock(place), lift })), ...blocks];
  // A lift may have risen into the player, or lowered them onto a ledge.
  for (const solid of solids) if (overlaps(player, solid)) player.y = solid.at[1] + solid.size[1] / 2;
  if (slide(player, "x", player.vx * dt, solids)) player.vx = 0;
  if (slide(player, "z", player.vz * dt, solids)) player.vz = 0;
  const ground = slide(player, "y", player.vy * dt, solids);
  player.grounded = ground !== undefined;
  player.on = ground?.lift ?? "";
  if (ground) player.vy = 0;
}

function approach(value: number, target: number, change: number): number {
  return value + Math.max(-change, Math.min(change, target - value));
}

const overlaps = ({ x, y, z }: Place, { at, size }: Block) =>
  Math.abs(x - at[0]) < size[0] / 2 + RADIUS - SKIN &&
  Math.abs(y + HEIGHT / 2 - at[1]) < size[1] / 2 + HEIGHT / 2 - SKIN &&
  Math.abs(z - at[2]) < size[2] / 2 + RADIUS - SKIN;

/** Moves a player along one axis, and returns the solid that stopped it, if any. */
function slide(player: Place, axis: keyof Place, distance: number, solids: readonly Solid[]): Solid | undefined {
  const k = "xyz".indexOf(axis);
  const [behind, ahead] = axis === "y" ? [0, HEIGHT] : [RADIUS, RADIUS];
  let stopper: Solid | undefined;
  player[axis] += distance;
  for (const solid of solids) {
    if (distance === 0 || !overlaps(player, solid)) continue;
    const { at, size } = solid;
    player[axis] = distance > 0 ? at[k] - size[k] / 2 - ahead : at[k] + size[k] / 2 + behind;
    stopper = solid;
  }
  return stopper;
}
