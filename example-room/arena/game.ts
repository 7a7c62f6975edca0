import {
  angle,
  axis,
  box,
  button,
  choice,
  defineNetcode,
  range,
  ridesOn,
  sphere,
  stances,
  track,
  typed,
} from "colyseus-netcode";
import { roll } from "./ball.js";
import type { Blast, Fired, Hurt } from "./events.js";
import { liftBlock } from "./map.js";
import { move } from "./movement.js";
import type { Arena, Ball, Player } from "./state.js";
import { aim, eyeHeight, handleWeapon, placeAt, type Shot, WEAPONS } from "./weapons.js";

export const MAX_PITCH = 1.5;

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

const column = liftBlock({ x: 0, y: 0, z: 0 });

/** The room and the browser both import this. */
export const game = defineNetcode({
  input: {
    forward: axis(),
    strafe: axis(),
    yaw: angle(),
    pitch: range(-MAX_PITCH, MAX_PITCH),
    jump: button(),
    crouch: button(),
    fire: button(),
    reload: button(),
    weapon: choice(WEAPONS, { holds: true }),
  },
  actions: { compensation: typed<boolean>() },
  effects: { rifle: typed<Shot>(), shotgun: typed<Shot>(), rocket: typed<Shot>() },
  events: { fired: typed<Fired>(), blast: typed<Blast>(), hurt: typed<Hurt>() },
  entities: {
    players: track((state: Arena) => state.players, {
      position: ["x", "y", "z"],
      rotation: { yaw: "yaw" },
      fields: { pitch: "linear", crouched: "hold", weapon: "hold", hp: "hold", name: "hold", hue: "hold" },
      // The dead are neither drawn nor hit. A respawn is a cut: no shot from before it can hurt the new life.
      life: "alive",
      parent: ridesOn("lifts", "on"),
      hitboxes: stances(hitboxes, (player) => (player.crouched ? "crouching" : "standing")),
      predict: {
        fields: [
          ...(["x", "y", "z", "on", "vx", "vy", "vz", "grounded", "yaw", "pitch", "crouched"] as const),
          ...(["weapon", "ammo.rifle", "ammo.shotgun", "ammo.rocket", "waitTicks", "reloadTicks"] as const),
        ],
        // Runs on both sides. A client sends only its input, so it cannot fire without the ammunition.
        step(player, input, { dt, seen, effect, drawnPosition }) {
          // Asked whenever the trigger is down, so that the room knows the screen even if it fires a tick sooner.
          const shot = input.fire && aim({ ...placeAt(drawnPosition()), crouched: player.crouched }, input);
          if (handleWeapon(player, input) && shot) effect(input.weapon, shot);
          move(player, input, seen("lifts"), dt);
        },
      },
    }),
    rockets: track((state: Arena) => state.rockets, { position: ["x", "y", "z"] }),
    lifts: track((state: Arena) => state.lifts, {
      position: ["x", "y", "z"],
      hitboxes: { body: box({ at: column.at, size: column.size }) },
    }),
    // Every client predicts it, so it moves as it is touched. With hitboxes, no miss could be called exact.
    balls: track((state: Arena) => state.balls, {
      position: ["x", "y", "z"],
      teleportDistance: Infinity,
      predict: { fields: ["x", "z", "vx", "vz"], shared: true },
    }),
  },
  step(world: { balls: ReadonlyMap<string, Ball>; players: ReadonlyMap<string, Player> }, { dt }) {
    for (const ball of world.balls.values()) roll(ball, world.players.values(), dt);
  },
});

export type Game = typeof game;
