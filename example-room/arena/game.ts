import {
  angle,
  axis,
  box,
  button,
  choice,
  defineNetcode,
  dmath,
  range,
  sphere,
  stances,
  track,
  typed,
  type Vec3,
} from "colyseus-netcode";
import { slide } from "./collision.js";
import type { Fired, Hurt } from "./events.js";
import type { Arena } from "./state.js";
import { eyeHeight, type Shot, WEAPONS, weapons } from "./weapons.js";

export const RUN_SPEED = 6.5;
export const MAX_PITCH = 1.5;
export const RAISE_TICKS = 18;
const CROUCH_SPEED = 3;
const JUMP_SPEED = 8;
const GRAVITY = 22;

/** The characters are drawn from these, so what you see is what you hit. */
export const hitboxes = {
  standing: {
    head: sphere({ at: [0, eyeHeight(false), 0], radius: 0.24, priority: 1 }),
    body: box({ at: [0, 0.69, 0], size: [0.76, 1.38, 0.44] }),
  },
  crouching: {
    head: sphere({ at: [0, eyeHeight(true), 0], radius: 0.24, priority: 1 }),
    body: box({ at: [0, 0.35, 0], size: [0.76, 0.7, 0.44] }),
  },
};

/** The room and the browser both import this. */
export const game = defineNetcode({
  input: {
    forward: axis(),
    strafe: axis(),
    yaw: angle(),
    pitch: range(-MAX_PITCH, MAX_PITCH),
    jump: button(),
    crouch: button(),
    weapon: choice(WEAPONS, { holds: true }),
  },
  // A shot needs no schema, because its verdict checks it.
  actions: { rifle: typed<Shot>(), shotgun: typed<Shot>(), rocket: typed<Shot>(), compensation: typed<boolean>() },
  events: { fired: typed<Fired>(), blast: typed<{ point: Vec3 }>(), hurt: typed<Hurt>() },
  entities: {
    players: track((state: Arena) => state.players, {
      position: ["x", "y", "z"],
      rotation: { yaw: "yaw" },
      fields: { pitch: "linear", crouched: "hold", weapon: "hold", hp: "hold", name: "hold", hue: "hold" },
      // The dead are neither drawn nor hit. A respawn is a cut: no shot from before it can hurt the new life.
      life: "alive",
      hitboxes: stances(hitboxes, (player) => (player.crouched ? "crouching" : "standing")),
      predict: {
        fields: ["x", "y", "z", "vx", "vy", "vz", "grounded", "yaw", "pitch", "crouched", "weapon", "raisingTicks"],
        // Runs on both sides, and must give both the same bits. Math.sin differs between browsers; dmath does not.
        step(player, input, { dt }) {
          player.yaw = input.yaw;
          player.pitch = input.pitch;
          player.crouched = input.crouch;
          player.raisingTicks = input.weapon === player.weapon ? Math.max(0, player.raisingTicks - 1) : RAISE_TICKS;
          player.weapon = input.weapon;

          const [sin, cos] = [dmath.sin(input.yaw), dmath.cos(input.yaw)];
          const speed =
            (input.crouch ? CROUCH_SPEED : RUN_SPEED) / Math.max(1, dmath.hypot(input.forward, input.strafe));
          const change = (player.grounded ? 70 : 18) * dt;
          player.vx = approach(player.vx, (input.strafe * cos - input.forward * sin) * speed, change);
          player.vz = approach(player.vz, (-input.strafe * sin - input.forward * cos) * speed, change);
          player.vy = input.jump && player.grounded ? JUMP_SPEED : player.vy - GRAVITY * dt;

          if (slide(player, "x", player.vx * dt)) player.vx = 0;
          if (slide(player, "z", player.vz * dt)) player.vz = 0;
          player.grounded = slide(player, "y", player.vy * dt);
          if (player.grounded) player.vy = 0;
        },
      },
    }),
    rockets: track((state: Arena) => state.rockets, {
      position: ["x", "y", "z"],
      fields: { dx: "hold", dy: "hold", dz: "hold", toWall: "linear" },
      // Its path is known, so it is drawn where it is now rather than where it was.
      simulate(rocket, dt) {
        const distance = Math.min(weapons.rocket.speed * dt, rocket.toWall);
        rocket.x += rocket.dx * distance;
        rocket.y += rocket.dy * distance;
        rocket.z += rocket.dz * distance;
        rocket.toWall -= distance;
      },
    }),
  },
});

export type Game = typeof game;

function approach(value: number, target: number, change: number): number {
  return value + Math.max(-change, Math.min(change, target - value));
}
