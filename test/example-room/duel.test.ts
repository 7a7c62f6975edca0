import { hashWorld } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { syncTest } from "colyseus-netcode/testing";
import { expect, test } from "vitest";
import { BOT } from "../../example-room/duel/bot.js";
import { duel, WINNING_SCORE } from "../../example-room/duel/game.js";
import { COUNTDOWN_MS, DuelRoom, KEEP_SEAT_SECONDS } from "../../example-room/duel/room.js";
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

const hide = () => ({ y: -1 });
const scores = ({ strikers }) => strikers.map(({ score }) => score);

async function advanceUntil(sim, happened) {
  for (let steps = 0; !happened(); steps++) {
    expect(steps).toBeLessThan(5000);
    sim.advance(100);
  }
}

test("a win ends the match, and a rematch starts once both players have asked", async () => {
  const sim = await simulate(DuelRoom);
  const { netcode } = sim.room;
  const [winner, loser] = [await join(sim, "broadband"), await join(sim, "broadband", hide)];
  const watcher = await join(sim, "broadband");
  await advanceUntil(sim, () => netcode.status === "stopped");
  for (const { connection } of [winner, watcher]) connection.room.send("rematch");
  sim.advance(2000);
  expect([netcode.status, Math.max(...scores(netcode.world))]).toEqual(["stopped", WINNING_SCORE]);
  expect([watcher.match.status, watcher.match.confirmedWorld]).toEqual(["stopped", netcode.world]);
  loser.connection.room.send("rematch");
  sim.advance(COUNTDOWN_MS + 500);
  for (const { match } of [winner, loser, watcher]) {
    expect([match.matchNumber, match.status, match.players, scores(match.world)]).toEqual([
      2,
      "running",
      [winner.id, loser.id],
      [0, 0],
    ]);
  }
});

test("later clients watch, and take a free seat in order of arrival", async () => {
  const sim = await simulate(DuelRoom);
  const { netcode } = sim.room;
  const clients = [];
  for (let i = 0; i < 5; i++) clients.push(await join(sim, "clean", hide));
  sim.advance(500);
  const seated = () => netcode.world.strikers.map(({ player }) => clients.findIndex(({ id }) => id === player));
  expect([seated(), clients[4].match.status]).toEqual([[0, 1], "running"]);
  for (const leaver of [2, 0]) await clients[leaver].connection.leave();
  await sim.advanceAsync(500);
  expect([seated(), netcode.players.length]).toEqual([[3, 1], 2]);
});

test("the game waits for a player who reloads at 4 goals, and gives a seat up in the end", async () => {
  const sim = await simulate(DuelRoom);
  const { netcode } = sim.room;
  const player = await join(sim, "broadband", hide);
  await advanceUntil(sim, () => scores(netcode.world).includes(4) && netcode.world.pauseTicks === 0);
  player.stop();
  await player.connection.drop();
  player.match.dispose();
  await sim.advanceAsync(200);
  const held = structuredClone(netcode.world);
  await sim.advanceAsync(8000);
  expect([netcode.world, held.isHeld]).toEqual([held, true]);

  await player.connection.reconnect();
  const match = connectRollback(player.connection.room, duel);
  sim.everyFrame((nowMs) => match.update(nowMs));
  match.command("hold", true);
  await sim.advanceAsync(500);
  expect([match.world.strikers[0].player, scores(match.confirmedWorld)]).toEqual([player.id, scores(held)]);
  sim.advance(1000);
  expect(match.world.puck).not.toEqual(held.puck);

  const other = await join(sim, "broadband", hide);
  sim.advance(500);
  if (player.connection.room.reconnection) player.connection.room.reconnection.enabled = false;
  await player.connection.drop();
  await sim.advanceAsync(1000 * KEEP_SEAT_SECONDS + 1000);
  expect([netcode.players, netcode.world.isHeld]).toEqual([[other.id, BOT], false]);
});
