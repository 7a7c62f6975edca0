import { hashWorld } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { syncTest } from "colyseus-netcode/testing";
import { expect, test } from "vitest";
import { BOT } from "../../example-room/duel/bot.js";
import { duel } from "../../example-room/duel/game.js";
import { DuelRoom } from "../../example-room/duel/room.js";
import { LINKS, simulate } from "./play.js";

/** Runs at the puck from behind. */
function chase({ strikers, puck }, id, tick) {
  const own = strikers.find(({ player }) => player === id);
  if (!own) return {};
  const x = puck.x + own.side * (tick % 120 < 40 ? 2 : 0.1) - own.x;
  return { x: Math.sign(x), y: Math.sign(puck.y - own.y), dash: tick % 60 === 0 };
}

async function join(sim, link, play = chase) {
  const connection = await sim.join({ link });
  const match = connectRollback(connection.room, duel);
  const goals = [];
  match.on("effectConfirmed", ({ name, tick }) => name === "goal" && goals.push(tick));
  const stop = sim.everyFrame((nowMs) => match.update(nowMs, play(match.world, match.playerId, match.tick)));
  return { connection, match, goals, stop, id: match.playerId };
}

test("the simulation gives the same world when every tick is rolled back", () => {
  expect(() => syncTest(duel, { ticks: 3000, input: (id, tick, world) => chase(world, id, tick) })).not.toThrow();
});

test.each(LINKS)("two players on the %s link see the server's goals once each, and end in its world", async (link) => {
  const sim = await simulate(DuelRoom);
  const { netcode } = sim.room;
  const goals = [];
  netcode.on("effect", ({ name, tick }) => name === "goal" && goals.push(tick));
  const players = [await join(sim, link), await join(sim, link)];
  sim.advance(60_000);
  netcode.stop();
  sim.advance(1000);
  expect(goals.length).toBeGreaterThan(0);
  for (const player of players) {
    expect(player.goals).toEqual(goals);
    expect(hashWorld(player.match.world)).toBe(hashWorld(netcode.world));
    expect(player.match.stats.desyncs).toBe(0);
    if (link !== "clean") expect(player.match.stats.rollbacks).toBeGreaterThan(0);
  }
});

test("the bot plays a lone player, gives its place to a second, and comes back", async () => {
  const sim = await simulate(DuelRoom);
  const { netcode } = sim.room;
  const seated = () => netcode.world.strikers.map(({ player }) => player);
  const idle = await join(sim, "broadband", () => ({ y: -1 }));
  sim.advance(40_000);
  expect(seated()).toEqual([idle.id, BOT]);
  expect(idle.goals.length).toBeGreaterThan(1);

  const second = await join(sim, "broadband", () => ({}));
  sim.advance(500);
  expect(seated()).toEqual([idle.id, second.id]);
  idle.stop();
  await idle.connection.leave();
  await sim.advanceAsync(500);
  expect(seated()).toEqual([BOT, second.id]);
});
