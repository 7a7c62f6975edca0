import * as server from "colyseus";
import * as sdk from "colyseus.js";
import type { GameInput } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { simulateRoom } from "colyseus-netcode/testing";
import { expect, onTestFinished, test } from "vitest";
import { type Game, game } from "./game.js";
import { ArenaRoom } from "./room.js";
import { eyes, lookAt, MAGAZINES } from "./weapons.js";

class QuietRoom extends ArenaRoom {
  bots = 0;
}

test("a shot at a running player's head, as it is drawn over a 150 ms link, kills them", async () => {
  // The real room and real clients, in virtual time: this takes milliseconds.
  const sim = await simulateRoom(QuietRoom, { server, sdk });
  onTestFinished(() => sim.dispose());
  const shooter = connectNetcode((await sim.join({ link: "mobile" })).room, game);
  const runner = connectNetcode((await sim.join({ link: "mobile" })).room, game);
  const { players } = sim.room.state;
  players.get(shooter.room.sessionId)?.assign({ x: 16, z: 8 });
  players.get(runner.room.sessionId)?.assign({ x: 16, z: -8 });
  sim.advance(1000);

  let controls: Partial<GameInput<Game>> = {};
  let strafe = 0;
  sim.everyFrame((nowMs) => shooter.update(nowMs, controls));
  sim.everyFrame((nowMs) => runner.update(nowMs, { strafe }));
  sim.advance(2000);
  strafe = -1;
  sim.advance(500);

  const own = shooter.entities.players.get(shooter.room.sessionId);
  const drawn = shooter.entities.players.get(runner.room.sessionId);
  const real = players.get(runner.room.sessionId);
  if (!own || !drawn || !real) throw new Error("Both players should be in the game.");
  // On the server, the runner is already well clear of where the shooter aims.
  expect(drawn.x - real.x).toBeGreaterThan(0.5);

  controls = { ...lookAt(eyes(own), eyes(drawn)), fire: true };
  sim.advance(50);
  controls = {};
  // The round is spent at once, before the server has heard of it.
  expect(shooter.predicted("players")?.ammo.rifle).toBe(MAGAZINES.rifle - 1);
  sim.advance(500);
  expect(real).toMatchObject({ alive: false, deaths: 1 });
  expect(shooter.stats.corrections).toBe(0);
});
