import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { axis, defineSimulation } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { transformSync } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { MESSAGE_TYPE } from "../../src/wire/handshake.js";
import { DATAGRAMS, LANE_MODELS } from "../support/lanes.js";
import { fireAtTarget, silenceWarnings, simulateRange } from "../support/range.js";
import { version } from "../support/versions.js";

/** Runs the manual's own code, afresh. */
function loadRecipe() {
  const page = readFileSync(new URL("../../docs/monitoring.md", import.meta.url), "utf8");
  const { code } = transformSync(/^## Prometheus$.*?^```ts\n(.*?)^```/ms.exec(page)[1], {
    loader: "ts",
    format: "cjs",
  });
  const module = { exports: {} };
  new Function("module", "require", code)(module, createRequire(import.meta.url));
  const { registry, ...watchers } = module.exports;
  async function scrape() {
    const samples = (await registry.metrics()).split("\n").filter((line) => /^\w/.test(line));
    return Object.fromEntries(samples.map((line) => [line.split(" ")[0], Number(line.split(" ")[1])]));
  }
  return { ...watchers, scrape };
}

async function playRange(seed) {
  const { sim, room, join } = await simulateRange({ seed });
  room.addTarget("target");
  const player = await join({ link: "broadband" });
  sim.advance(1500);
  function fire() {
    fireAtTarget(player);
    sim.advance(300);
  }
  return { sim, room, player, fire };
}

test("a room's statistics are plain data, and a copy", async () => {
  const { room, player, fire } = await playRange(1);
  fire();
  player.net.send("fire", "nonsense");
  fire();
  const stats = room.netcode.stats();
  expect(JSON.parse(JSON.stringify(stats))).toStrictEqual({ ...stats, tickMs: { ...stats.tickMs } });
  fire();
  expect(stats).toMatchObject({
    rewindMs: { count: 3 },
    verdicts: { hit: 2, "bad-shot": 1 },
    refusals: { "bad-shot": 1 },
    clients: { [player.id]: { connected: true, actions: 3, refusals: { "bad-shot": 1 } } },
  });
  expect(stats.tickMs.count).toBeGreaterThan(100);
  expect(stats.tiers[stats.clients[player.id].tier]).toBe(1);
});

test("rooms of one name add up, scraping twice counts once, and a closed room's counts stay", async () => {
  const { watchRoom, scrape } = loadRecipe();
  const [first, second] = [await playRange(1), await playRange(2)];
  const [unwatch] = [first, second].map(({ room }) => watchRoom(room));
  const room = `room="${first.room.roomName}"`;
  const read = async () => {
    const samples = await scrape();
    const clients = Object.entries(samples).filter(([name]) => name.startsWith("netcode_clients"));
    return [
      samples[`netcode_verdicts_total{${room},reason="hit"}`],
      clients.reduce((sum, [, count]) => sum + count, 0),
    ];
  };
  first.fire();
  second.fire();
  expect([await read(), await read()]).toEqual([
    [2, 2],
    [2, 2],
  ]);
  first.fire();
  unwatch();
  expect(await read()).toEqual([3, 1]);
  const samples = await scrape();
  const [a, b] = [first, second].map(({ room }) => room.netcode.stats());
  expect(samples[`netcode_ticks_total{${room}}`]).toBe(a.tickMs.count + b.tickMs.count);
  expect(samples[`netcode_rewind_seconds_total{${room}}`]).toBeCloseTo((a.rewindMs.sum + b.rewindMs.sum) / 1000);
});

test("nothing that a client names becomes a label", async () => {
  silenceWarnings();
  const { watchRoom, scrape } = loadRecipe();
  const { sim, room, player } = await playRange(1);
  watchRoom(room);
  for (let i = 0; i < 20; i++) player.net.send(`invented ${i}`);
  sim.advance(300);
  const samples = await scrape();
  expect(samples[`netcode_refusals_total{room="${room.roomName}",reason="unknown-action"}`]).toBe(20);
  for (const text of ["invented", player.id, room.roomId]) expect(Object.keys(samples).join()).not.toContain(text);
});

test("a rollback room's ticks, refusals, desyncs and clients are counted", async () => {
  silenceWarnings();
  const { watchRoom, scrape } = loadRecipe();
  const v = version("0.16");
  const define = (slipAt) => {
    const step = (world) => void (world.slips += ++world.ticks === slipAt ? 1 : 0);
    return defineSimulation({ version: "1", input: { move: axis() }, init: () => ({ ticks: 0, slips: 0 }), step });
  };
  const sim = await v.simulate(class extends withRollback(v.Room, define(-1)) {});
  onTestFinished(() => sim.dispose());
  watchRoom(sim.room);
  const player = await sim.join();
  const match = connectRollback(player.room, define(30));
  sim.everyFrame((nowMs) => match.update(nowMs));
  sim.advance(2000);
  player.room.sendBytes(MESSAGE_TYPE, Uint8Array.of(9));
  sim.advance(100);
  const room = `room="${sim.room.roomName}"`;
  expect(await scrape()).toEqual({
    [`netcode_ticks_total{${room}}`]: sim.room.netcode.tick,
    [`netcode_tick_seconds_total{${room}}`]: sim.room.netcode.stats().tickMs.sum / 1000,
    [`netcode_refusals_total{${room},reason="malformed"}`]: 1,
    [`netcode_desyncs_total{${room}}`]: 1,
    [`netcode_clients{${room},tier="rollback"}`]: 1,
    [`netcode_lane_clients{${room},lane="none"}`]: 1,
    [`netcode_saved_stalls_total{${room}}`]: 0,
  });
});

describe.each(LANE_MODELS)("with $model", ({ open }) => {
  test.each([
    ["websocket", {}],
    ["datagrams", { datagrams: DATAGRAMS }],
  ])("a client counts under the %s lane while it has it, and its saved stalls stay", async (lane, options) => {
    const { watchRoom, scrape } = loadRecipe();
    const { sim, player, handle } = await open({ link: "poor", options });
    watchRoom(sim.room);
    const room = `room="${sim.room.roomName}"`;
    const read = async () => Object.entries(await scrape()).filter(([name]) => /lane|stalls/.test(name));
    const savedStalls = () => sim.room.netcode.clientStats(player.room.sessionId).savedStalls;
    const expected = (name) => [
      [`netcode_lane_clients{${room},lane="${name}"}`, 1],
      [`netcode_saved_stalls_total{${room}}`, savedStalls()],
    ];
    handle().secondLane = true;
    for (const ms of [8000, 0, 3000]) {
      sim.advance(ms);
      expect(await read()).toEqual(expected(lane));
    }
    expect(savedStalls()).toBeGreaterThan(3);
    handle().secondLane = false;
    sim.advance(2000);
    const last = expected("none");
    expect(await read()).toEqual(last);
    player.room.leave();
    sim.advance(2000);
    expect(await read()).toEqual(last.slice(1));
  });
});

test("saved stalls go on adding up when a client's own count starts again", async () => {
  const { watchRoom, scrape } = loadRecipe();
  const { room, player } = await playRange(1);
  const stats = room.netcode.stats();
  watchRoom({ roomName: "r", netcode: { stats: () => stats } });
  const totals = [];
  for (const count of [5, 7, 2, 3]) {
    stats.clients[player.id].savedStalls = count;
    totals.push((await scrape())['netcode_saved_stalls_total{room="r"}']);
  }
  expect(totals).toEqual([5, 7, 9, 10]);
});
