import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { answerPings } from "../support/forge.js";
import { DATAGRAMS } from "../support/lanes.js";
import {
  defineRange,
  fireAtTarget,
  fireEvery,
  LINKS,
  NO_INPUTS,
  ping,
  withTarget as setup,
  simulateRange,
} from "../support/range.js";

const CAP_MS = 500;

/** Only the cap may change an honest view, and an exact verdict was tested against what was drawn. */
function expectHonoured(room, player) {
  const { "skipped-input": _, ...refusals } = room.netcode.clientStats(player.id).refusals;
  expect(refusals).toEqual({});
  expect(room.shots.length).toBe(player.fired.length);
  for (const { shot, verdict, entities } of room.shots) {
    expect([verdict.askedMs, verdict.exact]).toEqual([verdict.askedMs, verdict.askedMs <= CAP_MS]);
    if (verdict.exact) expect(entities).toEqual(player.fired[shot.index]);
  }
}

/** Clicks between render frames for a while, and lets the last shots arrive. */
function click(sim, player, ms, between = (_ms) => {}) {
  for (let passedMs = 0; passedMs < ms; passedMs += 61) {
    between(passedMs);
    sim.advance(61);
    fireAtTarget(player);
  }
  sim.advance(1000);
}

const inexact = (room) => room.shots.filter(({ verdict }) => !verdict.exact);

describe("every shot is exact, and hits,", () => {
  test.each([
    ...LINKS.flatMap((link) => [30, 60, 144].map((fps) => [`on ${link} at ${fps} Hz`, link, fps])),
    ["when both ways stall for 120 ms each second", ping(30, { stallMs: 120, stallEveryMs: 1000 })],
    ["when both ways stall for 80 ms in every 520", ping(30, { stallMs: 80, stallEveryMs: 520 })],
    [
      "when the downlink's queue swells to 200 ms",
      { ...ping(60), down: { delayMs: 30, queueMs: 200, queueEveryMs: 4000 } },
    ],
    ["with outages of 80 ms, on one lane", "patchy", 60, { secondLane: false }],
    ["with outages of 80 ms, and datagrams", "patchy", 60, { datagrams: DATAGRAMS }],
    ["with 2% loss", "weak"],
    ["at a ping of 280", ping(280)],
    ["on a display of 4 Hz", ping(20), 4],
  ])("%s", async (_, link, fps = 60, options = {}) => {
    const { sim, room, join } = await simulateRange({ setup, seed: fps, options });
    const player = await join({ link, fps });
    click(sim, player, 20_000);
    expectHonoured(room, player);
    expect(room.shots.length).toBeGreaterThan(300);
    expect(room.shots.filter(({ verdict }) => !verdict.exact || !verdict.hit)).toEqual([]);
    expect(room.netcode.stats().refusals).toEqual({});
  });

  test("when the ping swings between 200 and 260, on a steady tier", async () => {
    const { sim, room, join } = await simulateRange({ setup });
    const player = await join({ link: ping(200) });
    const tiers = [];
    room.netcode.on("tier", (_, tier) => tiers.push(tier));
    click(sim, player, 30_000, (ms) => player.connection.setLink(ping(Math.floor(ms / 2000) % 2 ? 260 : 200)));
    expectHonoured(room, player);
    expect([inexact(room), tiers]).toEqual([[], ["reduced"]]);
  });

  test("with the lowest send rate on lossy", async () => {
    const { sim, room, join } = await simulateRange({ setup });
    const player = await join({ link: "lossy", options: { sendRate: 10 } });
    click(sim, player, 20_000);
    expectHonoured(room, player);
  });

  test.each([60, 30, 10, 6])(
    "on a busy page at %i Hz, which reads what arrives two render frames late",
    async (fps) => {
      const { sim, room, join } = await simulateRange({ setup });
      const player = await join({ link: ping(20), fps });
      const { events } = player.connection.room.connection.transport;
      const { onmessage } = events;
      const waiting = [[], []];
      events.onmessage = (event) => waiting[1].push(event);
      player.onFrame = () => {
        for (const event of waiting.shift()) onmessage(event);
        waiting.push([]);
      };
      click(sim, player, 15_000);
      expectHonoured(room, player);
      expect(room.shots.length).toBeGreaterThan(200);
    },
  );

  test("at the end of one hitch after another", async () => {
    const { sim, room, join } = await simulateRange({ setup });
    const player = await join({ link: ping(20) });
    sim.advance(1000);
    click(sim, player, 10_000, (ms) => (player.paused = ms % 366 > 0));
    expectHonoured(room, player);
    expect(inexact(room)).toEqual([]);
  });

  test.each([
    ["a proxy beside the server answers pings itself", 1, {}, 0],
    ["it does, and the server is too busy to read the answers at once", 1, {}, 15],
    ["a distant proxy does, and the game says so", 30, { socketPings: false }, 0],
    ["the transport has no pings", null, {}, 0],
  ])("when %s", async (_, answerMs, options, busyMs) => {
    const { sim, room, join } = await simulateRange({ setup, options });
    const player = await join({ link: ping(200) });
    answerPings(room, player, answerMs);
    const broadcastPatch = room.broadcastPatch.bind(room);
    room.broadcastPatch = () => [broadcastPatch(), sim.stallServer(busyMs)][0];
    click(sim, player, 15_000);
    expectHonoured(room, player);
    expect(inexact(room)).toEqual([]);
    expect(room.netcode.clientStats(player.id).pingMs).toSatisfy((ms) => ms > 199 && ms <= 201 + busyMs);
  });
});

test("with extrapolation, the actions of a server's pause all run", async () => {
  const { sim, room, join } = await simulateRange({ game: defineRange({ targets: { extrapolateMs: 1000 } }), setup });
  const player = await join({ link: "broadband" });
  sim.advance(1000);
  click(sim, player, 10_000, (ms) => ms % 2013 === 0 && sim.stallServer(600));
  expectHonoured(room, player);
});

test.each([{}, NO_INPUTS])(
  "shots at the minimum interval are never too soon while an uplink queue drains",
  async (spec) => {
    const { sim, room, join } = await simulateRange({ game: defineRange(spec) });
    let ran = 0;
    room.netcode.onAction("act", () => ran++, { minIntervalMs: 100 });
    const player = await join();
    for (let ms = 0; ms < 30_000; ms += 10) {
      // Each burst starts with the queue at its longest.
      const sinceMs = ms % 5000;
      player.connection.setLink({ up: { delayMs: 20 + Math.max(0, Math.min(200, 1400 - sinceMs / 2, sinceMs / 10)) } });
      if (sinceMs >= 2400 && ms % 100 === 0) player.net.send("act");
      sim.advance(10);
    }
    sim.advance(500);
    expect([ran, room.netcode.stats().refusals]).toEqual([6 * 26, {}]);
  },
);

test("on any link, display and server, only the cap changes an honest view, and exact means as drawn", async () => {
  const upTo = (max) => fc.integer({ min: 0, max });
  const sometimes = (fields) => fc.oneof(fc.constant({}), fc.record(fields));
  const direction = fc
    .tuple(
      fc.record({ delayMs: upTo(150), jitterMs: upTo(50) }),
      sometimes({ stallMs: upTo(250), stallEveryMs: fc.integer({ min: 300, max: 3000 }) }),
      sometimes({ lossPercent: fc.integer({ min: 1, max: 5 }), outageMs: fc.constantFrom(0, 80) }),
      sometimes({ queueMs: upTo(200), queueEveryMs: fc.integer({ min: 1000, max: 8000 }) }),
      sometimes({ rateKbit: fc.integer({ min: 96, max: 512 }) }),
    )
    .map((parts) => Object.assign({}, ...parts));
  const link = fc.record({ up: direction, down: direction });
  const mishap = fc.oneof(
    fc.record({ hitchMs: upTo(800) }),
    fc.record({ serverMs: upTo(1500) }),
    fc.record({ tickCostMs: upTo(40) }),
    fc.record({ link }),
    fc.constant({}),
  );
  const scenario = fc.record({
    seed: upTo(1e6),
    link,
    fps: fc.constantFrom(5, 12, 30, 60, 144),
    driftPpm: fc.integer({ min: -2000, max: 2000 }),
    sendRate: fc.constantFrom(undefined, 10, 30),
    patchRate: fc.constantFrom(50, 16, 100),
    spec: fc.constantFrom(
      {},
      NO_INPUTS,
      { tickRate: 20 },
      { interpolationDelayMs: 120 },
      { targets: { extrapolateMs: 300 } },
      { targets: { extrapolateMs: 1000 }, players: { extrapolateMs: 800 } },
      { targets: { simulate: (target, dt) => (target.x += dt) } },
    ),
    mishaps: fc.array(mishap, { minLength: 8, maxLength: 8 }),
  });
  const property = fc.asyncProperty(scenario, async ({ seed, link, fps, driftPpm, sendRate, ...rest }) => {
    const { sim, room, join } = await simulateRange({ game: defineRange(rest.spec), setup, seed });
    try {
      let costMs = 0;
      room.patchRate = rest.patchRate;
      room.netcode.onTick(() => sim.stallServer(costMs));
      const player = await join({ link, fps, driftPpm, options: { sendRate } });
      for (const { hitchMs = 0, serverMs = 0, tickCostMs = costMs, link } of rest.mishaps) {
        costMs = tickCostMs;
        sim.stallServer(serverMs);
        if (link) player.connection.setLink(link);
        for (let ms = 0; ms < 1500; ms += 97) {
          player.paused = ms < hitchMs;
          sim.advance(97);
          fireAtTarget(player);
        }
      }
      player.connection.setLink("clean");
      sim.advance(6000);
      expectHonoured(room, player);
    } finally {
      await sim.dispose();
    }
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.HONEST_RUNS ?? 60), endOnFailure: true });
});

describe.each([
  ["the mixin's loop", () => {}],
  ["the game's own loop", (room) => room.setSimulationInterval(() => room.netcode.tick(), 1000 / 60)],
])("an overloaded server, on %s,", (_, loop) => {
  test.each([17.5, 20, 33, 80])("with ticks of %f ms slows evenly, and its clients with it", async (tickCostMs) => {
    const { sim, room, join } = await simulateRange({ setup });
    let costMs = 0;
    room.netcode.onTick(() => sim.stallServer(costMs));
    loop(room);
    const runner = room.addTarget("runner", { y: 50 });
    room.netcode.onTick(({ dt }) => (runner.x += dt));
    const player = await join({ link: "broadband" });
    player.input = { strafe: 0.2 };
    sim.advance(2000);

    for (const cost of [tickCostMs, 0]) {
      costMs = cost;
      fireEvery(player, 7);
      // The inputs that were sent before the client knew must drain first.
      sim.advance(Math.max(4000, 150 * cost));
      expect(room.shots.filter(({ verdict }) => !verdict.hit).length).toBeLessThanOrEqual(
        tickCostMs > 20 ? tickCostMs / 2 : 0,
      );
      room.shots.length = 0;
      const { onFrame } = player;
      const drawn = [];
      let longestQueue = 0;
      player.onFrame = () => {
        onFrame();
        drawn.push([player.net.entities.targets.get("runner").x, player.net.entities.players.get(player.id).x / 1.2]);
        longestQueue = Math.max(longestQueue, room.netcode.clientStats(player.id).queuedInputs);
      };
      const startX = runner.x;
      sim.advance(8000);
      const speed = (runner.x - startX) / 8;
      expect(speed).toBeCloseTo(Math.min(1, 16.67 / (cost + 0.5)), 1);
      const offSpeed = drawn
        .slice(1)
        .filter((xs, at) => xs.some((x, k) => Math.abs((60 * (x - drawn[at][k])) / speed - 1) > 0.3));
      expect(offSpeed.length / drawn.length).toBeLessThan(0.01);
      expect(longestQueue).toBeLessThanOrEqual(6);
      expect(room.shots.filter(({ verdict }) => !verdict.hit || !verdict.exact)).toEqual([]);
    }
    expect([player.net.stats.corrections, room.netcode.stats().refusals]).toEqual([0, {}]);
  });
});
