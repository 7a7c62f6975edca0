import { type Aim, angle, axis, defineNetcode, dmath, sphere, track, typed, type Vec3 } from "colyseus-netcode";
import { isFree } from "./map.js";

export const RUN_SPEED = 8;
export const PLAYER_RADIUS = 0.6;
export const MOB_RADIUS = 0.4;
/** How far a player sees, and shoots. */
export const SIGHT = 40;
export const RANGE = 30;
export const RELOAD_MS = 120;

export interface Body {
  x: number;
  y: number;
  yaw: number;
}

export interface World {
  players: Map<string, Body>;
  mobs: Map<string, Body>;
}

/** Streamed to the centimetre. With `tolerance`, one that is 30 m away may be drawn 12 cm off, and is sent less often. */
const STREAM = { resolution: 0.01, tolerance: 0.004 };

/** A real game has one definition. This one has two, so that the panel can compare streaming with Schema. */
export function defineSwarm(isStreamed: boolean) {
  const stream = isStreamed ? STREAM : undefined;
  return defineNetcode({
    input: { x: axis(), y: axis(), yaw: angle() },
    actions: { fire: typed<Aim>(), priority: typed<boolean>(), lineOfSight: typed<boolean>() },
    events: { fired: typed<{ from: Vec3; to: Vec3; hit: boolean }>() },
    entities: {
      players: track((state: World) => state.players, {
        position: ["x", "y"],
        rotation: { yaw: "yaw" },
        hitboxes: { body: sphere({ radius: PLAYER_RADIUS }) },
        stream,
        predict: {
          fields: ["x", "y", "yaw"],
          step(player, { x, y, yaw }, { dt }) {
            const pace = (RUN_SPEED * dt) / Math.max(1, dmath.hypot(x, y));
            if (isFree(player.x + x * pace, player.y, PLAYER_RADIUS)) player.x += x * pace;
            if (isFree(player.x, player.y + y * pace, PLAYER_RADIUS)) player.y += y * pace;
            player.yaw = yaw;
          },
        },
      }),
      mobs: track((state: World) => state.mobs, {
        position: ["x", "y"],
        rotation: { yaw: "yaw" },
        hitboxes: { body: sphere({ radius: MOB_RADIUS }) },
        stream,
      }),
    },
  });
}

export type Game = ReturnType<typeof defineSwarm>;

export const aimOf = ({ x, y }: Body, yaw: number): Aim => ({
  origin: [x, y],
  direction: [Math.cos(yaw), Math.sin(yaw)],
});
