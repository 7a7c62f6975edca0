import * as z from "zod";
import { hashText } from "../../../src/base/hash.js";
import { duel } from "../../rollback/fixtures.js";
import { defineRange, walk } from "../../support/range.js";

/** The two games that long runs play, one for each kind of room. */
export function defineGames(tickRate) {
  function step(player, input, context) {
    if (input.jump && player.y <= 0) context.effect("jump", { x: player.x });
    walk(player, input, context);
  }
  function extra({ players }, _, { commands }) {
    for (const { player, data } of commands) if (player) players[player].order = data.number;
  }
  const commands = { order: z.object({ number: z.number(), units: z.array(z.number()) }) };
  return { range: defineRange({ tickRate, step }), duel: duel({ tickRate, commands, extra }) };
}

/** Differs if any bit of any entity but the viewer's own does. */
export function hashPicture(entities, viewer) {
  let text = "";
  for (const type of ["players", "targets"]) {
    for (const id of [...entities[type].keys()].sort()) {
      if (id === viewer) continue;
      text += `\n${id}`;
      for (const value of Object.values(entities[type].get(id))) text += Object.is(value, -0) ? " -0" : ` ${value}`;
    }
  }
  return hashText(text);
}
