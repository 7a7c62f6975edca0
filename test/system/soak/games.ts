import { angle, axis, button, defineNetcode, sphere, track } from "colyseus-netcode";
import * as z from "zod";
import { hashText } from "../../../src/base/hash.js";
import { duel } from "../../rollback/fixtures.js";
import { defineRange, walk } from "../../support/range.js";

export const PREDICTED = ["x", "y", "z", "vy", "yaw"];
const FIGURE = {
  position: ["x", "y", "z"],
  rotation: { yaw: "yaw" },
  hitboxes: { head: sphere({ at: [0, 1.65, 0], radius: 0.15 }) },
};

/** A ball that rolls towards the middle, and is pushed by each player beside it. */
function rollBalls({ players, balls }, { dt }) {
  for (const ball of balls.values()) {
    for (const { x } of players.values()) if (Math.abs(ball.x - x) < 2) ball.vx += Math.sign(ball.x - x) * 9 * dt;
    ball.vx -= (ball.vx + ball.x) * dt;
    ball.x += ball.vx * dt;
  }
}

/**
 * The games that long runs play. `range` is state sync through Schema. `pitch` is the same with shared prediction
 * and streamed targets. `duel` is rollback, with commands.
 */
export function defineGames(tickRate) {
  function step(player, input, context) {
    if (input.jump && player.y <= 0) context.effect("jump", { x: player.x });
    walk(player, input, context);
  }
  function extra({ players }, _, { commands }) {
    for (const { player, data } of commands) if (player) players[player].order = data.number;
  }
  const commands = { order: z.object({ number: z.number(), units: z.array(z.number()) }) };
  const pitch = defineNetcode({
    tickRate,
    input: { forward: axis(), strafe: axis(), yaw: angle(), jump: button() },
    entities: {
      players: track((state) => state.players, { ...FIGURE, predict: { fields: PREDICTED, shared: true, step } }),
      targets: track((state) => state.targets, {
        ...FIGURE,
        fields: { hp: "hold" },
        stream: { resolution: 0.002, tolerance: 0.001 },
      }),
      balls: track((state) => state.balls, {
        position: ["x", "y", "z"],
        teleportDistance: 50,
        predict: { fields: ["x", "vx"], shared: true },
      }),
    },
    step: rollBalls,
  });
  return { range: defineRange({ tickRate, step }), pitch, duel: duel({ tickRate, commands, extra }) };
}

/** Differs if any bit does, of any entity that the viewer draws in the past. */
export function hashPicture(entities, viewer) {
  let text = "";
  for (const type of entities.balls ? ["targets"] : ["players", "targets"]) {
    for (const id of [...entities[type].keys()].sort()) {
      if (id === viewer) continue;
      text += `\n${id}`;
      for (const value of Object.values(entities[type].get(id))) text += Object.is(value, -0) ? " -0" : ` ${value}`;
    }
  }
  return hashText(text);
}
