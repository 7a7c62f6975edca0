import { expect, test } from "vitest";
import { packetOpcode } from "../../src/wire/stream-check.js";
import { armRoom, defineGunnery } from "../prediction/gunnery.js";
import { answerPings } from "../support/forge.js";
import { defineRange, fireEvery, LINKS, ping, simulateRange, withTarget } from "../support/range.js";

/** A room whose process spends `load.share` of its time on other work. */
async function loaded(options = {}) {
  const range = await simulateRange({ setup: withTarget, ...options });
  const load = { share: 0 };
  setInterval(() => range.sim.stallServer(4 * load.share), 4);
  const packetsASecond = ({ connection }) => {
    const { up } = connection.messages;
    range.sim.advance(2000);
    return (connection.messages.up - up) / 2;
  };
  return { ...range, load, packetsASecond };
}

test("a server with time to spare takes an input each tick, and a busy one asks for batches until it is at ease", async () => {
  const { sim, join, load, packetsASecond } = await loaded();
  const player = await join({ link: "broadband" });
  const rates = [0.5, 0.8, 0.5, 0.2].map((share) => {
    load.share = share;
    sim.advance(8000);
    return Math.round(packetsASecond(player) / 10) * 10;
  });
  expect(rates).toEqual([60, 20, 20, 60]);
});

test.each(LINKS)(
  "on %s, going to batches and back skips no input, corrects nothing and keeps shots exact",
  async (link) => {
    const { sim, room, join, load } = await loaded();
    const player = await join({ link });
    player.input = { forward: 0.1 };
    sim.advance(3000);
    fireEvery(player, 10);
    for (load.share of [0.8, 0.1]) sim.advance(10_000);
    expect(room.shots.length).toBeGreaterThan(100);
    expect(room.shots.filter(({ verdict }) => !verdict.exact)).toEqual([]);
    expect([room.netcode.clientStats(player.id).refusals, player.net.stats.corrections]).toEqual([{}, 0]);
  },
);

test("no input misses its tick while a client changes to batches", async () => {
  const { sim, join, load, packetsASecond } = await loaded();
  const player = await join({ link: ping(60) });
  sim.advance(4000);
  let leastMs = Infinity;
  player.onFrame = () => (leastMs = Math.min(leastMs, player.net.stats.queueMs));
  load.share = 0.8;
  sim.advance(12_000);
  expect(packetsASecond(player)).toBeLessThan(22);
  expect(leastMs).toBeGreaterThanOrEqual(0);
});

test.each([60, 30])("at %i fps, load that comes and goes delays inputs no more than steady load", async (fps) => {
  const { sim, room, join, load } = await loaded();
  const player = await join({ link: ping(19), fps });
  sim.advance(4000);
  fireEvery(player, 7);
  const longestRewindMs = (shares) => {
    for (load.share of shares) sim.advance(4000);
    return Math.max(...room.shots.splice(0).map(({ verdict }) => verdict.askedMs));
  };
  const steadyMs = longestRewindMs([0.8, 0.8, 0.8]);
  expect(longestRewindMs(Array.from({ length: 12 }, (_, i) => (i % 2 ? 0.8 : 0.2)))).toBeLessThan(steadyMs + 5);
});

test.each([1, 2, 3])("a page that stops drawing after %i frames still sends its batch", async (frames) => {
  const { sim, room, join, load } = await loaded({ game: defineGunnery(), setup: armRoom });
  const player = await join({ link: ping(60) });
  load.share = 0.8;
  sim.advance(10_000);
  let count = 0;
  player.onFrame = () => {
    player.input = { fire: ++count === frames };
    player.paused = count > frames;
  };
  sim.advance(1000);
  expect(room.shots.map(({ verdict }) => verdict.exact)).toEqual([true]);
});

test("an action does not wait for its batch", async () => {
  const { sim, join, load } = await loaded();
  const player = await join();
  load.share = 0.8;
  sim.advance(8000);
  const { up } = player.connection.messages;
  player.net.send("fire", {});
  expect(player.connection.messages.up).toBe(up + 1);
});

test.each([20, 23])("a room whose ticks take %i ms keeps its batches, and its shots exact", async (tickMs) => {
  const { sim, room, join } = await loaded();
  const player = await join({ link: "broadband" });
  sim.advance(1000);
  room.netcode.onTick(() => sim.stallServer(tickMs));
  sim.advance(8000);
  fireEvery(player, 10);
  sim.advance(5000);
  expect(room.netcode.clientStats(player.id).inputsPerPacket).toBe(3);
  expect(room.shots.length).toBeGreaterThan(20);
  expect(room.shots.filter(({ verdict }) => !verdict.exact)).toEqual([]);
});

test.each([
  [
    "short gaps in what it reads",
    { up: { delayMs: 10, stallMs: 100, stallEveryMs: 1030 }, down: { delayMs: 10 } },
    "none",
  ],
  ["lost packets", "weak", "websocket"],
])("a busy server opens a lane only for real stalls: %s", async (_, link, lane) => {
  const { sim, join, load } = await loaded();
  const player = await join();
  fireEvery(player, 12);
  load.share = 0.8;
  sim.advance(8000);
  player.connection.setLink(link);
  const lanes = new Set();
  player.onFrame = () => lanes.add(player.net.stats.lane);
  sim.advance(30_000);
  expect([...lanes].at(-1)).toBe(lane);
});

test("a client whose shots are near the cap is not asked to batch", async () => {
  const { sim, room, join, load } = await loaded();
  const [near, far] = [await join({ link: ping(40) }), await join({ link: ping(380) })];
  load.share = 0.8;
  sim.advance(8000);
  expect([near, far].map(({ id }) => room.netcode.clientStats(id).inputsPerPacket)).toEqual([3, 1]);
});

test.each([
  [60, 60],
  [144, 62],
  [30, 35],
])("at %i fps, pongs cost few messages of their own, and leave the ping true", async (fps, mostPackets) => {
  const { sim, room, join, packetsASecond } = await loaded();
  const player = await join({ link: ping(80), fps });
  answerPings(room, player, null);
  sim.advance(4000);
  expect(packetsASecond(player)).toBeLessThanOrEqual(mostPackets + 1);
  expect(Math.abs(room.netcode.clientStats(player.id).pingMs - 80)).toBeLessThan(1);
});

test("at 20 ticks a second, a pong does not wait longer than it can say", async () => {
  const { sim, room, join } = await loaded({ game: defineRange({ tickRate: 20 }) });
  const player = await join({ link: ping(80), fps: 57 });
  answerPings(room, player, null);
  sim.advance(2000);
  let mostMs = 0;
  player.onFrame = () => (mostMs = Math.max(mostMs, room.netcode.clientStats(player.id).pingMs));
  sim.advance(10_000);
  expect(mostMs).toBeCloseTo(80, 0);
});

test("a page that has stopped drawing still answers pings at once", async () => {
  const { sim, room, join } = await loaded();
  const player = await join({ link: ping(80) });
  answerPings(room, player, null);
  sim.advance(2000);
  player.paused = true;
  player.connection.setLink(ping(120));
  sim.advance(4000);
  expect(room.netcode.clientStats(player.id).pingMs).toBeCloseTo(120, 0);
});

test("a client that overstates its pongs' wait hides at most 20 ms of its ping", async () => {
  const { sim, room, join } = await loaded();
  const player = await join({ link: ping(200), fps: 30 });
  answerPings(room, player, null);
  player.connection.tamper((bytes) => [bytes[1] === 3 ? Uint8Array.from(bytes).fill(255, 4, 5) : bytes]);
  sim.advance(4000);
  expect(room.netcode.clientStats(player.id).pingMs).toBeCloseTo(180, 0);
});

test("a packet's opcode differs from its neighbour's, and shows any gap under 512 within 64 packets", () => {
  for (let count = 1; count <= 512; count++) {
    expect(packetOpcode(count)).not.toBe(packetOpcode(count + 1));
    const unseen = [];
    for (let gap = 1; gap < 512; gap++) {
      let next = 0;
      while (next < 64 && packetOpcode(count + next) === packetOpcode(count + gap + next)) next++;
      if (next === 64) unseen.push(gap);
    }
    expect(unseen).toEqual([]);
  }
});
