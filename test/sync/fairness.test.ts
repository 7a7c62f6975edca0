import { describe, expect, test } from "vitest";
import { aged, forge } from "../support/forge.js";
import { defineRange, fireAtTarget, LINKS, SPEED, silenceWarnings, simulateRange, strafe } from "../support/range.js";

const setup = (room) => strafe(room, room.addTarget("target"));
const ping = (pingMs, jitterMs = 0) => ({
  up: { delayMs: pingMs / 2, jitterMs },
  down: { delayMs: pingMs / 2, jitterMs },
});
const granted = (shots) => shots.map(({ verdict }) => verdict.grantedMs);

function fireEvery(player, frames) {
  let frame = 0;
  player.onFrame = () => ++frame % frames === 0 && fireAtTarget(player);
}

describe("tiers", () => {
  test.each([
    [20, "full", true],
    [120, "reduced", true],
    [200, "clamped", true],
    [300, "off", false],
    [450, "restricted", false],
  ])("a ping of %i is measured, and gives the tier %s on both sides", async (pingMs, tier, exact) => {
    const { sim, room, join } = await simulateRange({ setup, options: {} });
    const player = await join({ link: ping(pingMs) });
    const told = { server: [], client: [] };
    room.netcode.on("tier", (client, now, before) => told.server.push([client.sessionId, now, before]));
    player.net.on("tier", (now, before) => told.client.push([player.id, now, before]));
    sim.advance(4000);
    fireEvery(player, 10);
    sim.advance(2000);

    expect(room.netcode.clientStats(player.id)).toMatchObject({ pingMs: expect.closeTo(pingMs), tier, refusals: {} });
    expect(player.net.stats).toMatchObject({ pingMs, tier });
    const events = tier === "full" ? [] : [[player.id, tier, "full"]];
    expect(told).toEqual({ server: events, client: events });
    expect(new Set(room.shots.map(({ verdict }) => verdict.adjusted))).toEqual(new Set([exact ? undefined : "tier"]));
    if (!exact) expect(Math.max(...granted(room.shots))).toBeLessThanOrEqual(50);
    expect(room.netcode.stats().tiers[tier]).toBe(1);
  });

  test("a ping on a threshold does not flap, and a long stall changes no tier", async () => {
    const { sim, room, join } = await simulateRange();
    const player = await join({ link: ping(80, 10) });
    const tiers = [];
    room.netcode.on("tier", (_, tier) => tiers.push(tier));
    sim.advance(60_000);
    player.connection.stall(5000, "both");
    sim.advance(10_000);
    expect(tiers).toEqual(["reduced"]);
    expect(room.netcode.clientStats(player.id).jitterMs).toBeGreaterThan(1);
    player.connection.setLink(ping(40));
    sim.advance(3000);
    expect(tiers).toEqual(["reduced", "full"]);
  });

  test("a game can move the thresholds", async () => {
    const { sim, room, join } = await simulateRange({
      setup,
      options: { maxRewindMs: 600, tiers: { off: 400, restricted: Infinity } },
    });
    const player = await join({ link: ping(300) });
    fireEvery(player, 10);
    sim.advance(4000);
    expect(player.net.stats.tier).toBe("clamped");
    expect(room.shots.at(-1).verdict).toMatchObject({ hit: true, exact: true });
  });

  test("on a slow, jittery link the client's buffer shrinks to fit the cap", async () => {
    const delays = [];
    for (const maxRewindMs of [1000, 250]) {
      const { sim, join } = await simulateRange({ options: { maxRewindMs } });
      const player = await join({ link: { up: { delayMs: 50 }, down: { delayMs: 70, jitterMs: 65 } } });
      sim.advance(10_000);
      delays.push(player.net.stats.delayMs);
      await sim.dispose();
    }
    expect(delays[0]).toBeGreaterThan(100);
    expect(delays[1]).toBeLessThan(85);
  });
});

describe("honest clients", () => {
  test.each(LINKS.flatMap((link) => [30, 60, 144].map((fps) => [link, fps])))(
    "on %s at %i Hz are never flagged, and clamped only by maxRewindMs",
    async (link, fps) => {
      const { sim, room, join } = await simulateRange({ setup, options: {}, seed: fps });
      const player = await join({ link, fps });
      for (let click = 0; click < 500; click++) {
        sim.advance(61);
        fireAtTarget(player);
      }
      expect(room.netcode.stats().refusals).toEqual({});
      for (const { verdict } of room.shots) expect(verdict.adjusted).toBe(verdict.askedMs > 350 ? "cap" : undefined);
      expect(Math.max(...granted(room.shots))).toBeLessThanOrEqual(350.001);
    },
  );
});

test("an honest client with the lowest send rate is not flagged on lossy", async () => {
  const { sim, room, join } = await simulateRange({ setup });
  fireEvery(await join({ link: "lossy", options: { sendRate: 10 } }), 13);
  sim.advance(30_000);
  expect(room.netcode.stats().refusals["stale-view"]).toBeUndefined();
});

describe("dishonest clients", () => {
  test.each([1.1, 2, 10])("inputs at %f times the rate give normal speed and a bounded queue", async (factor) => {
    const game = defineRange();
    const { sim, room, join } = await simulateRange({ game });
    const cheat = await join({ link: "broadband" });
    let owed = 0;
    forge(cheat, game, (record) => {
      if (record.kind !== "input") return [record];
      owed += factor;
      const count = Math.floor(owed);
      owed -= count;
      return Array(count).fill(record);
    });
    cheat.input = { forward: 1 };
    silenceWarnings();
    let longest = 0;
    room.netcode.onTick(() => (longest = Math.max(longest, room.netcode.clientStats(cheat.id).queuedInputs)));
    sim.advance(30_000);
    expect(room.state.players.get(cheat.id).z).toSatisfy((z) => z <= SPEED * 30 && z > SPEED * 29.5);
    expect(longest).toBeLessThanOrEqual(16);
  });

  test("saving inputs up and releasing them gives no extra distance", async () => {
    const { sim, room, join } = await simulateRange();
    const cheat = await join();
    cheat.input = { forward: 1 };
    let held = [];
    cheat.connection.tamper((bytes) => {
      held.push(bytes, bytes);
      if (held.length < 150) return [];
      const burst = held;
      held = [];
      return burst;
    });
    sim.advance(20_000);
    expect(room.state.players.get(cheat.id).z).toSatisfy((z) => z > 0 && z <= SPEED * 20);
  });

  test.each([
    ["with inputs", {}],
    ["with no inputs", { input: undefined, players: { predict: undefined } }],
  ])("a 20 ms client that always claims views 450 ms old is rewound 150 at most, %s", async (_, spec) => {
    const game = defineRange(spec);
    const { sim, room, join } = await simulateRange({ game, setup });
    const cheat = await join({ link: ping(20) });
    forge(cheat, game, (record) => [aged(record, 7)]);
    fireEvery(cheat, 12);
    sim.advance(20_000);
    const shots = room.shots.slice(6);
    expect(Math.min(...shots.map(({ verdict }) => verdict.askedMs))).toBeGreaterThan(410);
    expect(Math.max(...granted(shots))).toBeLessThanOrEqual(150);
    expect(shots.every(({ verdict }) => verdict.adjusted === "latency" && !verdict.exact)).toBe(true);
    expect(room.netcode.clientStats(cheat.id).refusals["stale-view"]).toBeGreaterThanOrEqual(shots.length);
  });

  test.each([0, 500, 1500, 5000])(
    "one that freezes its view before each shot, with %i ms between, is too",
    async (restMs) => {
      const { sim, room, join } = await simulateRange({ setup });
      const cheat = await join({ link: ping(20) });
      sim.advance(2000);
      for (let shot = 0; shot < 20; shot++) {
        cheat.paused = true;
        sim.advance(370);
        fireAtTarget(cheat);
        cheat.paused = false;
        sim.advance(restMs + 17);
      }
      sim.advance(100);
      expect(Math.max(...granted(room.shots.slice(5)))).toBeLessThanOrEqual(150);
    },
  );

  test("holding back pongs while playing on fresh views raises no ping", async () => {
    const game = defineRange();
    const { sim, room, join } = await simulateRange({ game });
    const cheat = await join({ link: ping(20) });
    const due = [];
    forge(cheat, game, (record) => {
      if (record.kind === "pong") due.push(sim.nowMs + 220);
      const late = due[0] <= sim.nowMs && due.shift() ? [{ kind: "pong" }] : [];
      return record.kind === "pong" ? [] : [record, ...late];
    });
    sim.advance(10_000);
    expect(room.netcode.clientStats(cheat.id).pingMs).toSatisfy((pingMs) => pingMs > 0 && pingMs < 90);
  });

  /** Fires an honest shot, and at once another whose view is some frames older. */
  async function lieBy(frames) {
    const game = defineRange({ input: undefined, players: { predict: undefined } });
    const { sim, room, join } = await simulateRange({ game, setup });
    const cheat = await join({ link: ping(20) });
    forge(cheat, game, (record) => [record.payload?.lie ? aged(record, frames) : record]);
    sim.advance(2000);
    fireAtTarget(cheat);
    fireAtTarget(cheat, { lie: true });
    sim.advance(100);
    return { shots: room.shots, refusals: room.netcode.clientStats(cheat.id).refusals };
  }

  test("a view that goes backwards is never granted", async () => {
    const { shots } = await lieBy(7);
    expect(Math.max(...granted(shots))).toBe(shots[0].verdict.grantedMs);
  });

  test("a view of a future frame is never granted", async () => {
    const { shots, refusals } = await lieBy(-7);
    expect([shots.length, refusals]).toEqual([1, { "future-view": 1 }]);
  });

  test.each([
    ["simulated", { simulate: (target, dt) => (target.x += dt) }, { aheadMs: 60_000 }],
    ["simulated", { simulate: (target, dt) => (target.x += dt) }, { aheadMs: 1e12 }],
    ["extrapolated", { extrapolateMs: 1000 }, { fraction: 0, overMs: 900 }],
  ])("a client cannot push %s entities far into the future", async (_, targets, lie) => {
    const game = defineRange({ targets, input: undefined, players: { predict: undefined } });
    const moving = (room) => {
      const target = room.addTarget("target");
      room.netcode.onTick(({ dt }) => (target.x += dt));
    };
    const { sim, room, join } = await simulateRange({ game, setup: moving });
    const cheat = await join();
    forge(cheat, game, (record) => [record.payload?.lie ? { ...record, view: { ...record.view, ...lie } } : record]);
    sim.advance(1000);
    fireAtTarget(cheat);
    sim.advance(200);
    fireAtTarget(cheat, { lie: true });
    sim.advance(1);
    const furthest = Math.max(...room.shots.map(({ entities }) => entities.targets.target.x));
    expect(furthest - room.state.targets.get("target").x).toBeLessThanOrEqual(0.251);
    expect(Object.values(room.netcode.clientStats(cheat.id).refusals)).toEqual([1]);
  });
});
