import { duel } from "../../rollback/fixtures.js";
import { defineGames } from "../soak/games.js";

/** Each player has the first seat that was free. */
function step(world, inputs, { tick, joined, left, commands, effect }) {
  world.tick = tick;
  const seatOf = (id) => Object.values(world.players).find((seat) => seat.id === id);
  for (const id of left) seatOf(id).id = "";
  for (const id of joined) seatOf("").id = id;
  for (const [id, { move, attack }] of inputs) {
    seatOf(id).x += move;
    if (attack) effect("swing", undefined, id);
  }
  for (const { player, data } of commands) seatOf(player).order = data.number;
}

/**
 * The soak's games, but the duel has no ids as keys. Snapshots cache thousands of lists of keys for the whole process,
 * and that cache takes weeks of visitors to fill, so it would look like a leak.
 */
export function defineLongGames(tickRate) {
  const games = defineGames(tickRate);
  const seat = () => ({ id: "", x: 0, order: 0 });
  const init = () => ({ tick: 0, players: { a: seat(), b: seat(), c: seat() } });
  return { ...games, duel: duel({ tickRate, commands: games.duel.commands, init, step }) };
}
