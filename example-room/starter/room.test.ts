import * as server from "colyseus";
import * as sdk from "colyseus.js";
import { connectNetcode } from "colyseus-netcode/client";
import { simulateRoom } from "colyseus-netcode/testing";
import { expect, onTestFinished, test } from "vitest";
import { game } from "./game.js";
import { GameRoom } from "./room.js";

test("on a slow link, moving needs no correction and a shot at the bot as drawn hits", async () => {
  const sim = await simulateRoom(GameRoom, { server, sdk });
  onTestFinished(() => sim.dispose());
  const { room } = await sim.join({ link: "mobile" });
  const net = connectNetcode(room, game);
  sim.everyFrame((nowMs) => net.update(nowMs, { down: 1 }));
  sim.advance(2000);
  const [me, bot] = [room.sessionId, "bot"].map((id) => net.entities.players.get(id) ?? expect.fail(`no ${id}`));
  net.send("fire", { origin: [me.x, me.y], direction: [bot.x - me.x, bot.y - me.y] });
  sim.advance(1000);
  expect([sim.room.state.players.get(room.sessionId)?.score, net.stats.corrections]).toEqual([1, 0]);
});
