import { box, sphere } from "colyseus-netcode";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { openRange } from "../hits/range.js";
import { forge } from "../support/forge.js";
import { rewindOf } from "../support/internals.js";
import { defineRange, simulateRange } from "../support/range.js";
import { version } from "../support/versions.js";

describe("a claim", () => {
  /** Arrows reach the target 1,000 ms after their launch. `claimAfter` says whether a claim that soon is confirmed. */
  async function archer({
    rewrite = (record) => record,
    link = { up: { delayMs: 100 }, down: { delayMs: 100 } },
    options = {},
  }) {
    const game = defineRange();
    const { sim, room, join } = await simulateRange({ game, options: { maxRewindMs: 500, ...options } });
    room.addTarget("target", { z: -10.2 });
    let launchedMs = 0;
    const claims = [];
    room.netcode.onAction("loose", (_, shot, seen) => {
      launchedMs = room.netcode.nowMs;
      seen.launch(shot, { speed: 10 });
    });
    room.netcode.onAction("struck", (_, claim, seen) => {
      const { hit } = seen.confirmProjectile(claim, "loose");
      claims.push({ hit, earlyMs: launchedMs + 1000 - room.netcode.nowMs, adjusted: rewindOf(seen).adjusted });
    });
    const player = await join({ link });
    forge(player, game, (record) => [record.name === "struck" ? rewrite(record) : record]);
    sim.advance(8000);
    for (let afterMs = 600; afterMs <= 1000; afterMs += 20) {
      const { number } = player.net.send("loose", { origin: [0, 1, 0], direction: [0, 0, -1] });
      sim.advance(afterMs);
      player.net.send("struck", { projectile: number, target: "target" });
      sim.advance(407);
    }
    return claims;
  }

  test.each([
    ["with no view", "no-view", { rewrite: (record) => ({ ...record, view: undefined }) }],
    [
      "with a view past the cap",
      "cap",
      { options: { maxRewindMs: 100, tiers: { reduced: 80, clamped: 150, off: 250, restricted: 400 } } },
    ],
    ["on a tier that is off", "tier", { options: { tiers: { reduced: 10, clamped: 20, off: 30, restricted: 400 } } }],
  ])("%s is confirmed from 100 ms before the impact, and no sooner", async (_, adjusted, setting) => {
    const claims = await archer(setting);
    expect(new Set(claims.map((claim) => claim.adjusted))).toEqual(new Set([adjusted]));
    const clear = claims.filter(({ earlyMs }) => Math.abs(earlyMs - 100) > 1);
    expect(clear.map(({ hit }) => hit)).toEqual(clear.map(({ earlyMs }) => earlyMs < 100));
    expect(new Set(claims.map(({ hit }) => hit)).size).toBe(2);
  });

  test("that arrives with its launch, after a stall, is confirmed", async () => {
    const { sim, room, join } = await simulateRange();
    room.addTarget("target");
    const verdicts = [];
    room.netcode.onAction("loose", (_, shot, seen) => seen.launch(shot, { speed: 40 }));
    room.netcode.onAction("struck", (_, claim, seen) => verdicts.push(seen.confirmProjectile(claim, "loose")));
    const player = await join();
    sim.advance(2000);
    player.connection.stall(280, "up");
    const { number } = player.net.send("loose", { origin: [0, 1, 0], direction: [0, 0, -1] });
    sim.advance(250);
    player.net.send("struck", { projectile: number, target: "target" });
    sim.advance(500);
    expect(verdicts).toMatchObject([{ hit: true }]);
  });
});

describe("the manual's rocket handler, fired at the sky", () => {
  async function fire(perSecond, perShot, seconds) {
    const { sim, room, join } = await simulateRange();
    const { netcode } = room;
    const counts = { launched: 0, ticking: 0, most: 0 };
    const flights = [];
    netcode.onAction("rocket", (client, shot, seen) => {
      for (let i = 0; i < (client.sessionId === player.id ? perShot : 1); i++) {
        const rocket = seen.launch(shot, { speed: 30, radius: 0.1 });
        counts.launched++;
        counts.ticking++;
        const stop = netcode.onTick(() => {
          const verdict = rocket.step();
          if (!verdict) return;
          stop();
          counts.ticking--;
          flights.push({ by: client.sessionId, reason: verdict.reason, isWhole: rocket.flightMs > 9999 });
        });
      }
    });
    const [player, other] = [await join(), await join()];
    sim.advance(300);
    const up = { origin: [1, 1.6, 0], direction: [0, 1, 0] };
    other.net.send("rocket", up);
    let owed = 0;
    player.onFrame = () => {
      for (owed += perSecond / 60; owed >= 1; owed--) player.net.send("rocket", up);
      counts.most = Math.max(counts.most, counts.ticking);
    };
    sim.advance(1000 * seconds);
    player.onFrame = () => {};
    sim.advance(10_200);
    expect([counts.ticking, flights.length]).toEqual([0, counts.launched]);
    expect(flights.filter(({ by }) => by === other.id)).toMatchObject([{ isWhole: true }]);
    expect(flights.every(({ reason }) => reason === "out-of-range")).toBe(true);
    return { ...counts, cutShort: flights.filter(({ isWhole }) => !isWhole).length };
  }

  test.each([
    [1, 256],
    [12, 1024],
  ])("240 times a second, %i at a time, keeps %i in flight, and every handler stops", async (perShot, limit) => {
    const { most, cutShort, launched } = await fire(240, perShot, perShot === 1 ? 3 : 1);
    // Those that make way in a tick give their verdicts in that tick or the next.
    expect(most).toBeLessThanOrEqual(limit + 1 + 8 * perShot);
    expect(cutShort).toBe(launched - 1 - limit);
  });

  test.each([
    [20, 1],
    [5, 12],
  ])("%i times a second, %i at a time, cuts no flight short", async (perSecond, perShot) => {
    expect((await fire(perSecond, perShot, 10.5)).cutShort).toBe(0);
  });
});

test("a bot may have any number in flight", async () => {
  const { sim, look } = await openRange();
  const seen = look("boss");
  const bullets = Array.from({ length: 1100 }, () =>
    seen.launch({ origin: [0, 0, 0], direction: [1, 0, 0] }, { speed: 1 }),
  );
  sim.advance(100);
  expect(bullets.filter((bullet) => bullet.step())).toEqual([]);
});

describe("among entities that have simulate", () => {
  test.each(["targets", "walls"])(
    "far %s cost the same for 100 rockets on their own timelines as for one",
    async (role) => {
      version("0.16").schema.Encoder.BUFFER_SIZE = 256 * 1024;
      let calls = 0;
      const simulate = (entity, dt) => {
        calls++;
        entity.x += 3 * dt;
      };
      const { sim, netcode, add } = await openRange({
        things: { simulate, hitboxes: { body: box({ size: [1, 1, 1] }) } },
      });
      if (role === "walls") netcode.hits.setWalls({ types: ["things"] });
      for (let i = 0; i < 500; i++) add(`t${i}`, { x: 20 * (i % 25), z: 20 * Math.floor(i / 25) });
      sim.advance(600);
      // Down the aisles between them.
      const rockets = Array.from({ length: 100 }, (_, i) =>
        netcode
          .seenAt(netcode.nowMs - 4.7 * i)
          .launch({ origin: [10 + 20 * (i % 25), 0, 0], direction: [0, 0, 1] }, { speed: 30 }),
      );
      netcode.onTick(() => rockets.map((rocket) => rocket.step()));
      sim.advance(600);
      calls = 0;
      sim.advance(1000);
      // In each of 20 frames: once as the newest, and then at its three ticks and its end.
      expect(calls).toBeLessThanOrEqual(500 * 20 * 5);
      expect(rockets.some(({ done }) => done)).toBe(false);
    },
  );

  test.each([
    ["straight", (entity, dt) => (entity.x += 200 * dt)],
    [
      "in circles",
      (entity, dt) =>
        Object.assign(entity, { x: entity.x + 3 * Math.sin(90 * dt), z: entity.z + 3 * Math.cos(90 * dt) }),
    ],
    ["there and back", (entity, dt) => (entity.x += 300 * (0.025 - Math.abs(dt - 0.025)))],
    ["round an edge", (entity, dt) => (entity.x = (entity.x + 100 * dt) % 40)],
  ])("that go %s, rockets hit what they would if every entity were tested", async (_, simulate) => {
    const { sim, netcode, add } = await openRange({
      things: { simulate, hitboxes: { ball: sphere({ radius: 0.2 }) } },
    });
    const random = seededRandom(5);
    const things = Array.from({ length: 20 }, (_, i) => add(`t${i}`, { x: 40 * random(), z: 40 * random() }));
    netcode.onTick(({ dt }) => things.map((thing) => (thing.z += dt)));
    sim.advance(600);
    const pairs = Array.from({ length: 150 }, () => {
      const seen = netcode.seenAt(netcode.nowMs - 500 * random());
      const shot = { origin: [40 * random(), 0, 40 * random()], direction: [random() - 0.5, 0, random() - 0.5] };
      const flight = { speed: 60 * random(), lifetimeMs: 600 };
      const pair = [seen.launch(shot, flight), seen.launch(shot, flight)];
      pair[1].judge.paths = undefined;
      return pair;
    });
    sim.advance(700);
    const [indexed, scanned] = [0, 1].map((side) => pairs.map((pair) => pair[side].step()));
    expect(indexed).toEqual(scanned);
    expect(indexed.filter(({ hit }) => hit).length).toBeGreaterThan(20);
  });
});
