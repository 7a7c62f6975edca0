import { describe, expect, test } from "vitest";
import { ping } from "../../support/range.js";
import { wanderers } from "../../support/wanderers.js";
import {
  defineWorld,
  expectExactShots,
  grazeEach,
  RESOLUTION,
  simulateWorld,
  watchDecoded,
} from "../../support/world.js";

const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
const errorOf = (decoded, truth) => Math.max(Math.abs(decoded.x - truth.x), Math.abs(decoded.z - truth.z));
const distanceOf = ({ x, z }) => Math.hypot(x, z);

async function crowd({ count = 300, stream = {}, options = {}, link = "clean", ...rest } = {}) {
  const world = wanderers(count, 200, 5);
  const started = await simulateWorld({ world, game: defineWorld({ stream, ...rest }), options });
  const { sim, room } = started;
  const player = await started.join({ link });
  const stats = (of = player) => room.netcode.clientStats(of.id);
  /** Plays on, and gives the stream's bytes a second. */
  function rateOver(ms, of = player) {
    const before = stats(of).streamBytes;
    sim.advance(ms);
    return (1000 * (stats(of).streamBytes - before)) / ms;
  }
  return { ...started, player, stats, rateOver };
}

describe("with a tolerance", () => {
  test("no entity is off by more than its distance allows, and far ones take fewer bytes", async () => {
    const exact = await crowd();
    exact.sim.advance(2000);
    const exactRate = exact.rateOver(3000);
    await exact.sim.dispose();

    const started = await crowd({ stream: { tolerance: 0.002 } });
    started.sim.advance(2000);
    let worst = 0;
    watchDecoded(started, started.player, (decoded, truth) => {
      const allowed = 0.002 * distanceOf(truth) + RESOLUTION;
      worst = Math.max(worst, errorOf(decoded, truth) / allowed);
      expect(Math.abs(decoded.yaw - truth.yaw)).toBeLessThan((allowed / RESOLUTION) * (Math.PI / 2048));
    });
    expect(started.rateOver(3000)).toBeLessThan(0.6 * exactRate);
    expect(worst).toBeGreaterThan(0.9);
    expect(worst).toBeLessThanOrEqual(1);
  });

  test("a far entity moves in every render frame, and is drawn no later than a near one", async () => {
    const mobs = new Map([10, 900].map((z) => [`at ${z}`, { x: 0, y: 0, z, yaw: 0 }]));
    const world = { mobs, move: ({ dt }) => mobs.forEach((mob) => void (mob.x += 5.03 * dt)) };
    const { sim, join } = await simulateWorld({ world, game: defineWorld({ stream: { tolerance: 0.0002 } }) });
    const player = await join({ link: "broadband" });
    sim.advance(2000);
    const [near, far] = [...mobs.keys()].map((id) => player.net.entities.mobs.get(id));
    let lastX = -Infinity;
    player.onFrame = () => {
      expect(far.x).toBeGreaterThan(lastX);
      expect(Math.abs(far.x - near.x)).toBeLessThan(0.19);
      lastX = far.x;
    };
    sim.advance(5000);
    expect(lastX).toBeGreaterThan(30);
  });

  test("a world that comes to rest ends up exact, and then costs nothing", async () => {
    const { sim, world, player, rateOver } = await crowd({ stream: { tolerance: 0.01 } });
    sim.advance(2000);
    world.move = () => {};
    sim.advance(2500);
    for (const [id, mob] of world.mobs) {
      expect(errorOf(player.net.entities.mobs.get(id), mob)).toBeLessThanOrEqual(RESOLUTION / 2);
    }
    expect(rateOver(2000)).toBe(0);
  });

  test("one sniper's importance costs only that client", async () => {
    const { sim, room, join, player, rateOver } = await crowd({ stream: { tolerance: 0.004 } });
    const sniper = await join();
    room.netcode.interest.setImportance(sniper.id, { mobs: 50 });
    sim.advance(2000);
    expect(rateOver(2000, sniper)).toBeGreaterThan(1.7 * rateOver(2000, player));
  });
});

describe("a budget", () => {
  test.each([1000, 2500])("of %i is kept, from the least important first, and starves nobody", async (streamBudget) => {
    const started = await crowd({ options: { streamBudget } });
    const { sim, player, rateOver, stats } = started;
    expect(rateOver(12_000)).toBeLessThan(1.03 * streamBudget);
    expect(player.net.entities.mobs.size).toBe(300);
    const [near, far] = [[], []];
    watchDecoded(started, player, (decoded, truth) =>
      (distanceOf(truth) < 40 ? near : far).push(errorOf(decoded, truth)),
    );
    for (let second = 0; second < 4; second++) expect(rateOver(1000) / streamBudget).toBeCloseTo(1, 1);
    expect(mean(near)).toBeLessThan(0.7 * mean(far));
    expect(far.reduce((a, b) => Math.max(a, b))).toBeLessThan(streamBudget > 1000 ? 0.6 : 10);
    expect(stats().streamBudget).toBe(streamBudget);

    started.room.netcode.setStreamBudget(player.id, Infinity);
    sim.advance(200);
    far.length = 0;
    sim.advance(200);
    expect(Math.max(...far)).toBeLessThan(0.5001 * RESOLUTION);
    expect(stats().streamBudget).toBeNull();
  });

  test("for one client can be set as it joins, and lasts through a reconnection", async () => {
    const { sim, room, join, stats, player } = await crowd({ count: 20 });
    const { onJoin } = room;
    room.onJoin = (client, options) => {
      room.netcode.setStreamBudget(client, 900);
      return onJoin.call(room, client, options);
    };
    const saver = await join();
    sim.advance(300);
    await saver.connection.drop();
    await saver.reconnect();
    sim.advance(300);
    expect([stats(saver).streamBudget, stats(player).streamBudget]).toEqual([900, null]);
  });

  test("holds back no held field, and no removal", async () => {
    const { sim, world, player } = await crowd({ count: 100, options: { streamBudget: 300 } });
    sim.advance(20_000);
    for (const mob of world.mobs.values()) mob.hp = 1;
    world.mobs.delete("m7");
    sim.advance(200);
    expect([...player.net.entities.mobs.values()].map(({ hp }) => hp)).toEqual(Array(99).fill(1));
  });

  test.each([0, -1, Number.NaN, "8000"])("of %s is refused", async (streamBudget) => {
    await expect(crowd({ options: { streamBudget } })).rejects.toThrow("Give bytes a second, 200 or more");
  });
});

test("joining a crowded place is spread over frames, nearest first", async () => {
  const { sim, player, world, stats } = await crowd({ count: 3000 });
  const entered = [];
  player.net.on("enter", (type, id) => type === "mobs" && entered.push(distanceOf(world.mobs.get(id))));
  let most = 0;
  for (let frame = 0, before = 0; frame < 30; frame++, before = stats().streamBytes) {
    sim.advance(50);
    most = Math.max(most, stats().streamBytes - before);
  }
  expect(entered).toHaveLength(3000);
  expect(Math.max(...entered.slice(0, 100))).toBeLessThan(Math.min(...entered.slice(-1000)));
  expect(most).toBeLessThan(11_000);
});

describe("with no budget given", () => {
  test.each([32, 64])("a line of %i kbit/s that cannot carry the stream stays responsive", async (rateKbit) => {
    const link = { up: { delayMs: 30 }, down: { delayMs: 30, rateKbit } };
    const { sim, room, player, stats, rateOver } = await crowd({ count: 700, link });
    // Joining leaves a queue of a second or two. On the narrower line, entities then enter for 12 s.
    sim.advance(9000);
    expect(stats().pingMs).toBeLessThan(300);
    sim.advance(6000);
    grazeEach(player, 20);
    const pings = [];
    const stop = sim.everyFrame(() => pings.push(stats().pingMs));
    expect(rateOver(10_000)).toBeGreaterThan((0.4 * rateKbit * 1000) / 8);
    stop();
    expect(Math.max(...pings)).toBeLessThan(300);
    expect(player.net.entities.mobs.size).toBe(700);
    expectExactShots(room, player, 25);

    player.connection.setLink(ping(60));
    sim.advance(15_000);
    expect(stats().streamBudget).toBeNull();
  });

  test("the queue that a join leaves on a line that just carries the stream is drained", async () => {
    const link = { up: { delayMs: 40 }, down: { delayMs: 40, rateKbit: 48 } };
    const { sim, stats } = await crowd({ count: 300, link });
    sim.advance(5000);
    const pings = [];
    sim.everyFrame(() => pings.push(stats().pingMs));
    sim.advance(10_000);
    expect(Math.max(...pings)).toBeLessThan(250);
  });

  test("a crowd enters within a few round trips on a long line that has room", async () => {
    const { sim, player } = await crowd({ count: 1000, link: ping(300) });
    sim.advance(1200);
    expect(player.net.entities.mobs.size).toBe(1000);
  });

  test.each(["mobile", "lossy", "wifi", "weak", "patchy"])(
    "the %s link is never taken for a full one",
    async (link) => {
      const { sim, stats } = await crowd({ count: 50, link });
      const budgets = new Set();
      sim.everyFrame(() => budgets.add(stats().streamBudget));
      sim.advance(30_000);
      expect([...budgets]).toEqual([null]);
    },
  );

  test("a longer route costs accuracy for some seconds at most", async () => {
    const { sim, player, stats } = await crowd({ count: 100, link: ping(40) });
    sim.advance(3000);
    player.connection.setLink(ping(240));
    sim.advance(7000);
    expect(stats().streamBudget).toBeNull();
  });
});
