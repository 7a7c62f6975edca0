import { connectKillCam } from "colyseus-netcode/client";
import { expect, test } from "vitest";
import { clientOf } from "../support/internals.js";
import { ping, simulateRange } from "../support/range.js";
import { version } from "../support/versions.js";

version("0.16").schema.Encoder.BUFFER_SIZE = 256 * 1024;

/** A player on a narrow line. `lateMs` gives how much longer the slowest frame took to come than the fastest. */
async function narrowLine(rateKbit, setup = (_room) => {}) {
  const { sim, room, join } = await simulateRange({ options: { historyMs: 4000 }, setup });
  const player = await join({ link: ping(60, { rateKbit }) });
  const killCam = connectKillCam(player.net);
  const heard = [];
  player.net.on("event", (name, data) => heard.push([name, data]));
  sim.advance(4000);
  const lags = [];
  clientOf(player.net).hooks.on("stamp", (_, frame) => lags.push(sim.nowMs - frame.timeMs));
  sim.advance(200);
  const until = (isDone) => {
    const startMs = sim.nowMs;
    while (!isDone() && sim.nowMs - startMs < 60_000) sim.advance(50);
    return sim.nowMs - startMs;
  };
  return { sim, room, join, player, killCam, heard, until, lateMs: () => Math.max(...lags) - Math.min(...lags) };
}

/** A hundred targets that move only while `room.moving` is set, so that a clip is far larger than the live game. */
function crowd(room) {
  const targets = Array.from({ length: 100 }, (_, i) => room.addTarget(`crowd ${i}`, { z: 10 + i }));
  room.netcode.onTick(({ tick }) => {
    for (const target of room.moving ? targets : []) target.x = target.y = Math.sin(tick * target.z) / 10;
  });
}

test.each([
  [256, 6000],
  [1000, 2000],
  [10_000, 1000],
])("a large kill cam makes no frame late by a frame, at %i kbit/s", async (rateKbit, withinMs) => {
  const { sim, room, player, killCam, until, lateMs } = await narrowLine(rateKbit, crowd);
  room.moving = true;
  sim.advance(3000);
  room.moving = false;
  const before = player.net.stats.bytesReceived;
  room.netcode.killCam(player.id, "bot", { data: "x".repeat(16_000) });
  const tookMs = until(() => killCam.current);
  expect(player.net.stats.bytesReceived - before).toBeGreaterThan(50_000);
  expect(tookMs).toBeLessThan(withinMs);
  expect(lateMs()).toBeLessThan(60);
});

test.each([128, 256, 1000, 10_000])("nor do large events, which keep their order, at %i kbit/s", async (rateKbit) => {
  const { room, heard, until, lateMs } = await narrowLine(rateKbit);
  const events = [
    ["map", { text: "é😀".repeat(1000) + "x".repeat(50_000) }],
    ["small", undefined],
    ...Array.from({ length: 20 }, (_, i) => [`chunk ${i}`, [i, "x".repeat(2500)]]),
    ["last", 1],
  ];
  for (const [name, data] of events) room.netcode.emit(name, data);
  until(() => heard.length === events.length);
  expect(heard).toEqual(events);
  expect(lateMs()).toBeLessThan(rateKbit < 256 ? 200 : 60);
});

test("events that are small or few come in the stamp of their own frame", async () => {
  const { sim, room, player } = await narrowLine(1000);
  const counts = [];
  clientOf(player.net).hooks.on("stamp", ({ extras }) => extras?.events && counts.push(extras.events.length));
  for (let i = 0; i < 1000; i++) room.netcode.emit("spark", i);
  room.netcode.emit("scores", "x".repeat(4000));
  sim.advance(500);
  expect(counts).toEqual([1001]);
});

test("no more than 1 MiB of events waits for a line", async () => {
  const { sim, room, player } = await narrowLine(0);
  const sizes = [];
  clientOf(player.net).hooks.on("stamp", ({ extras }) => extras?.eventData && sizes.push(extras.eventData.length));
  room.netcode.emit("huge", "x".repeat(3 * 2 ** 20));
  sim.advance(100);
  expect(sizes[0]).toBeGreaterThanOrEqual(2 * 2 ** 20);
});

test("a large roster, which its frame cannot do without, adds little to the state that comes with it", async () => {
  const { sim, player } = await narrowLine(1000, (room) => {
    for (let i = 0; i < 2000; i++) room.addTarget(`crowd ${i}`);
  });
  player.connection.drop();
  await sim.advanceAsync(100);
  const before = player.connection.bytes.down;
  await player.reconnect();
  const lags = [];
  let roster = [];
  clientOf(player.net).hooks.on("stamp", ({ extras }, frame) => {
    roster = extras?.only?.[1] ?? roster;
    lags.push(sim.nowMs - frame.timeMs);
  });
  await sim.advanceAsync(3000);
  expect(roster).toHaveLength(2000);
  expect(player.net.stats.bytesReceived).toBeLessThan((player.connection.bytes.down - before) / 3);
  expect(Math.max(...lags.slice(20)) - Math.min(...lags)).toBeLessThan(20);
});
