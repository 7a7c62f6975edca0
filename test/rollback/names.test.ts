import { expect, it } from "vitest";
import { simulateRange } from "../support/range.js";
import { arena, collect, duel, ping, restless } from "./fixtures.js";

const CLIENT_STATS = [
  "pingMs",
  "jitterMs",
  "renderFrames",
  "starvedFrames",
  "corrections",
  "inputs",
  "pendingInputs",
  "invalidInputs",
  "bytesSent",
  "bytesReceived",
  "lane",
  "savedStalls",
];
const ROOM_STATS = [
  "connected",
  "silent",
  "pingMs",
  "jitterMs",
  "queuedInputs",
  "inputs",
  "refusals",
  "lane",
  "savedStalls",
];

async function stateSync() {
  const { sim, room, join } = await simulateRange();
  const { net, connection } = await join({ link: ping(80) });
  return { sim, server: room.netcode, client: net, player: connection };
}

async function rollback() {
  const { sim, server, join } = await arena(duel());
  const { match, player } = await join({ link: ping(80), input: restless(1) });
  return { sim, server, client: match, player };
}

it.each([stateSync, rollback])("one piece of code reads the connection and its figures: %o", async (open) => {
  const { sim, server, client, player } = await open();
  sim.advance(3000);
  const changes = collect(client, "connection");
  const [own, theirs] = [client.stats, server.clientStats(client.room)];
  expect([CLIENT_STATS.filter((name) => !(name in own)), ROOM_STATS.filter((name) => !(name in theirs))]).toEqual([
    [],
    [],
  ]);
  for (const { pingMs, jitterMs, inputs } of [own, theirs]) {
    expect([Math.abs(pingMs - 80) < 10, jitterMs < 10, inputs > 150 && inputs < 200]).toEqual([true, true, true]);
  }
  expect([own.renderFrames > 150, own.pendingInputs > 3, own.pendingInputs < 15]).toEqual([true, true, true]);
  expect([client.connection, client.connected]).toEqual(["connected", true]);
  player.stall(4000);
  sim.advance(3500);
  expect([client.connection, client.connected, client.stats.pingMs > 2500, client.stats.starvedFrames > 100]).toEqual([
    "silent",
    false,
    true,
    true,
  ]);
  sim.advance(2000);
  await player.leave();
  sim.advance(100);
  expect(changes.filter((status) => status !== "connecting")).toEqual(["silent", "connected", "closed"]);
});
