import { axis, button, defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { unchecked } from "../../support/forge.js";
import {
  defineRange,
  fireAtTarget,
  SPEED,
  silenceWarnings,
  simulate,
  simulateRange,
  walk,
} from "../../support/range.js";
import { version, versions } from "../../support/versions.js";

const own = (player) => player.net.entities.players.get(player.id);

test("one's own entity moves at once, and not after a round trip", async () => {
  const { sim, room, join } = await simulateRange();
  const player = await join({ link: "mobile" });
  sim.advance(1000);
  player.input = { forward: 1 };
  sim.advance(50);
  expect(own(player).z).toBeGreaterThan(0.09);
  expect(room.state.players.get(player.id).z).toBe(0);

  player.net.prediction = false;
  sim.advance(550);
  expect(own(player).z).toBeLessThan(room.state.players.get(player.id).z - 0.5);
});

test.each(versions)("on $name, a value that the wire rounds causes no correction", async (v) => {
  const { sim, room, join } = await simulateRange({ v });
  const player = await join({ link: "broadband" });
  room.state.players.get(player.id).x = 1234.5678;
  player.input = { strafe: 0.37, jump: true };
  sim.advance(5000);
  expect(own(player).x).toBeGreaterThan(1240);
  expect(player.net.stats.corrections).toBe(0);
});

test("one's own yaw takes the short way round", async () => {
  const { sim, join } = await simulateRange();
  const player = await join({ fps: 500 });
  player.input = { yaw: 3.1 };
  sim.advance(500);
  const yaws = [];
  player.onFrame = () => yaws.push(Math.abs(own(player).yaw));
  player.input = { yaw: -3.1 };
  sim.advance(100);
  expect(Math.min(...yaws)).toBeGreaterThan(3.099);
  expect(Math.max(...yaws)).toBeGreaterThan(3.13);
});

test("a tap between two ticks is not lost, and a one-off press lasts one tick", async () => {
  const input = { jump: button(), use: button({ once: true }) };
  const { sim, room, join } = await simulateRange({ game: defineRange({ input, step: () => {} }) });
  const player = await join({ fps: 500 });
  const ticks = { jump: 0, use: 0 };
  room.netcode.onInput((_, { jump, use }) => Object.assign(ticks, { jump: ticks.jump + jump, use: ticks.use + use }));
  for (let press = 0; press < 10; press++) {
    sim.advance(203);
    player.input = { jump: true, use: true };
    sim.advance(2);
    player.input = { use: true };
    sim.advance(100);
    player.input = {};
  }
  sim.advance(200);
  expect(ticks).toEqual({ jump: 10, use: 10 });
});

test.each([10, 20, 30])(
  "a send rate of %i saves messages, causes no corrections, and holds no action back",
  async (sendRate) => {
    const { sim, room, join } = await simulateRange();
    const player = await join({ link: "broadband", options: { sendRate } });
    player.input = { forward: 1 };
    sim.advance(3000);
    const { up } = player.connection.messages;
    sim.advance(10_000);
    expect(player.connection.messages.up - up).toBeLessThanOrEqual(10 * (sendRate + 5) + 1);
    player.net.send("fire", {});
    expect(player.connection.messages.up - up).toBeGreaterThan(10 * sendRate);
    sim.advance(60 + 1000 / sendRate + 40);
    expect(room.shots).toHaveLength(1);
    expect(player.net.stats.corrections).toBe(0);
  },
);

test("a display at 8 render frames a second plays at full speed, with no corrections", async () => {
  const { sim, room, join } = await simulateRange();
  const player = await join({ link: "broadband", fps: 8 });
  player.input = { forward: 1 };
  sim.advance(2000);
  const start = room.state.players.get(player.id).z;
  sim.advance(10_000);
  expect(room.state.players.get(player.id).z - start).toBeGreaterThan(SPEED * 9.8);
  expect(player.net.stats.corrections).toBe(0);
});

describe("interruptions", () => {
  test("a tab that was hidden for 20 s takes few catch-up steps, and is current within 250 ms", async () => {
    const { sim, room, join } = await simulateRange({
      setup: (room) => {
        const target = room.addTarget("target");
        room.netcode.onTick(({ dt }) => (target.x += dt));
      },
    });
    const player = await join({ link: "broadband" });
    player.input = { forward: 1 };
    sim.advance(2000);
    player.paused = true;
    sim.advance(20_000);
    const { inputs } = player.net.stats;
    player.paused = false;
    sim.advance(17);
    expect(player.net.stats.inputs - inputs).toBeLessThanOrEqual(5);
    sim.advance(233);
    expect(room.state.targets.get("target").x - player.net.entities.targets.get("target").x).toBeLessThan(0.15);
    const { corrections } = player.net.stats;
    sim.advance(3000);
    expect(player.net.stats.corrections).toBe(corrections);
  });

  test.each(versions)("on $name, after 20 s away new input applies at once and no action fires twice", async (v) => {
    const { sim, room, join } = await simulateRange({ v });
    const player = await join({ link: "broadband" });
    let index = 0;
    player.onFrame = () => player.net.connected && player.net.send("fire", { index: index++ });
    await sim.advanceAsync(10_000);
    const first = player.net;
    await player.connection.drop();
    await sim.advanceAsync(20_000);
    player.onFrame = () => {};
    await player.reconnect();
    player.input = { forward: 1 };
    await sim.advanceAsync(400);
    expect(room.state.players.get(player.id).z).toBeGreaterThan(0.5);

    const fired = room.shots.map(({ shot }) => shot.index);
    expect(fired).toEqual(fired.map((_, expected) => expected));
    // Where the room object survives, so do the actions that were in flight.
    if (player.net === first) expect(fired).toHaveLength(index);
    expect(player.net.stats.corrections).toBe(0);
  });

  test("a server stall of 500 ms causes no spiral, and its backlog clears within 2 s", async () => {
    const { sim, room, join } = await simulateRange();
    const player = await join({ link: "broadband" });
    player.input = { forward: 1 };
    sim.advance(3000);
    sim.stallServer(500);
    sim.advance(2500);
    expect(sim.nowMs - room.netcode.nowMs).toBeLessThan(17);
    expect(room.netcode.clientStats(player.id)).toMatchObject({
      refusals: {},
      queuedInputs: expect.toSatisfy((n) => n <= 3),
    });
    expect(player.net.stats.corrections).toBe(0);
  });

  test.each([200, 400, 1500, 5000])("a stall of %i ms leaves no lasting backlog", async (stallMs) => {
    const { sim, room, join } = await simulateRange();
    const player = await join({ link: "broadband" });
    player.input = { forward: 1 };
    sim.advance(3000);
    player.connection.stall(stallMs, "both");
    sim.advance(stallMs + 2500);
    expect(room.netcode.clientStats(player.id).queuedInputs).toBeLessThanOrEqual(3);
    const { corrections } = player.net.stats;
    sim.advance(2000);
    expect(player.net.stats.corrections).toBe(corrections);
  });

  test.each([
    ["stops sending", (player) => player.connection.tamper(() => [])],
    ["pulls the cable", (player) => player.connection.drop()],
    [
      "sends a tenth of its inputs",
      (player, count = 0) => player.connection.tamper((bytes) => (count++ % 10 ? [] : [unchecked(bytes)])),
    ],
  ])("a client that %s in the air falls", async (_, vanish) => {
    const { sim, room, join } = await simulateRange();
    const player = await join();
    sim.advance(500);
    player.input = { jump: true };
    sim.advance(300);
    player.input = {};
    sim.advance(100);
    await vanish(player);
    expect(room.state.players.get(player.id).y).toBeGreaterThan(1);
    sim.advance(950);
    expect(room.state.players.get(player.id).y).toBe(0);
  });
});

describe("corrections", () => {
  async function running() {
    const { sim, room, join } = await simulateRange();
    const player = await join({ link: "mobile" });
    player.input = { forward: 1 };
    sim.advance(2000);
    const xs = [];
    player.onFrame = () => xs.push(own(player).x);
    return { sim, room, player, xs, body: room.state.players.get(player.id) };
  }

  test("a shove applies once, with one smooth correction", async () => {
    const { sim, player, body, xs } = await running();
    const corrections = [];
    player.net.on("correction", (correction) => corrections.push(correction));
    body.x += 5;
    sim.advance(2000);
    expect(corrections).toEqual([{ type: "players", id: player.id, field: "x", predicted: 0, actual: 5 }]);
    const steps = xs.slice(1).map((x, index) => x - xs[index]);
    expect(Math.min(...steps)).toBeGreaterThanOrEqual(0);
    expect(Math.max(...steps)).toBeLessThan(1);
    expect([body.x, xs.at(-1)]).toEqual([5, 5]);
  });

  test("a cut snaps, and is no correction", async () => {
    const { sim, room, player, body, xs } = await running();
    body.x += 5;
    room.netcode.cut(body);
    sim.advance(1000);
    expect(new Set(xs)).toEqual(new Set([0, 5]));
    expect(player.net.stats.corrections).toBe(0);
  });

  test("corrections that keep coming give one warning that names the field", async () => {
    const warnings = silenceWarnings();
    const { sim, room, body } = await running();
    room.netcode.onTick(() => (body.x += 0.01));
    sim.advance(5000);
    expect(warnings).toEqual([expect.stringContaining("players.x keeps diverging")]);
  });

  test("those that come while the tab is hidden give none", async () => {
    const warnings = silenceWarnings();
    const { sim, room, player, body } = await running();
    player.stopLoop();
    room.netcode.onTick(() => (body.x += 0.01));
    sim.advance(5000);
    expect(player.net.stats.corrections).toBeGreaterThan(20);
    expect(warnings).toEqual([]);
  });
});

describe("what a step can use", () => {
  test("its random numbers agree on both sides, and differ between ticks and players", async () => {
    const step = (player, _, { random }) => Object.assign(player, { z: player.z + random(), y: random() });
    const { sim, room, join } = await simulateRange({ game: defineRange({ step }) });
    const players = [await join({ link: "mobile" }), await join({ link: "mobile" })];
    const rolls = [];
    sim.advance(1000);
    room.netcode.onInput((client) => rolls.push(room.state.players.get(client.sessionId).y));
    sim.advance(5000);
    expect(new Set(rolls).size).toBeGreaterThan(0.99 * rolls.length);
    expect(rolls.reduce((sum, roll) => sum + roll) / rolls.length).toBeCloseTo(0.5, 1);
    expect(players.map(({ net }) => net.stats.corrections)).toEqual([0, 0]);
  });

  test("it reads other entities as its player saw them, so following one causes no correction", async () => {
    const step = (player, _, { seen }) => (player.x = seen("targets").get("target").x + 1);
    const { sim, join } = await simulateRange({
      game: defineRange({ step }),
      setup: (room) => {
        const target = room.addTarget("target");
        room.netcode.onTick(({ tick }) => (target.x = 3 * Math.sin(tick / 20)));
      },
    });
    const player = await join({ link: "lossy" });
    const xs = [];
    player.onFrame = () => xs.push(own(player)?.x ?? 0);
    sim.advance(10_000);
    expect(Math.max(...xs)).toBeCloseTo(4, 1);
    expect(player.net.stats.corrections).toBe(0);
  });

  test.each([1, 2, 3, 4, 5, 6])(
    "a rider's drawn offset on a platform holds steady on mobile (seed %i)",
    async (seed) => {
      const game = defineRange({
        step: (player, _, { seen, dt }) => (player.x += seen("targets").get("platform").vx * dt),
        targets: { simulate: (platform, dt) => (platform.x += platform.vx * dt) },
      });
      const setup = (room) => {
        const platform = room.addTarget("platform", { vx: 3 });
        room.netcode.onTick(({ dt }) => (platform.x += platform.vx * dt));
      };
      const { sim, join } = await simulateRange({ game, setup, seed });
      const player = await join({ link: "mobile" });
      sim.advance(2000);
      const offsets = [];
      player.onFrame = () => offsets.push(own(player).x - player.net.entities.targets.get("platform").x);
      sim.advance(10_000);
      expect(Math.max(...offsets) - Math.min(...offsets)).toBeLessThan(0.01);
      expect(player.net.stats.corrections).toBe(0);
    },
  );

  test("a step that throws reaches onUncaughtException, and other players play on", async () => {
    const step = (player, input, context) => {
      if (input.jump && player.constructor !== Object) throw new Error("no jumping");
      walk(player, input, context);
    };
    const { sim, room, join } = await simulateRange({ game: defineRange({ step }) });
    const errors = new Set();
    room.onUncaughtException = (error) => errors.add(error.cause.message);
    const [jumper, walker] = [await join(), await join()];
    jumper.input = { jump: true };
    walker.input = { forward: 1 };
    sim.advance(500);
    expect([...errors]).toEqual(["no jumping"]);
    expect(own(walker).z).toBeGreaterThan(2);
    expect(walker.net.stats.corrections).toBe(0);
  });
});

test("a client predicts every entity that it owns, and a vehicle changes hands cleanly", async () => {
  const v = version("0.16");
  const Unit = v.defineSchema({ x: "float32", y: "float32", driver: "string" });
  const State = v.defineSchema({ units: [Unit] });
  const predict = { fields: ["x"], step: (unit, input, { dt }) => (unit.x += input.move * dt) };
  const game = defineNetcode({
    input: { move: axis() },
    entities: { units: track((state) => state.units, { position: ["x", "y"], owner: "driver", predict }) },
  });
  class Garage extends withNetcode(v.Room, game) {
    state = new State();
    onCreate() {
      this.state.units.push(new Unit({ y: 9 }));
      this.netcode.onAction("enter", (client) => (this.state.units[0].driver = client.sessionId));
    }
    onJoin(client) {
      this.state.units.push(new Unit({ driver: client.sessionId }));
    }
  }
  const { sim, room, join } = await simulate(v, Garage, game);
  const players = [await join({ link: "mobile" }), await join({ link: "mobile" })];
  const predicted = ({ net }) => [...net.entities.units.keys()].filter((id) => net.predicted("units", id)).length;
  const lead = ({ net }) => [...net.entities.units.values()].find(({ y }) => y === 9).x - room.state.units[0].x;
  for (const player of players) player.input = { move: 1 };
  for (const [driver, other] of [players, players.toReversed()]) {
    driver.net.send("enter");
    sim.advance(2000);
    expect([predicted(driver), predicted(other)]).toEqual([2, 1]);
    expect(lead(driver)).toBeGreaterThan(0);
    expect(lead(other)).toBeLessThan(0);
  }
  expect(players.map(({ net }) => net.stats.corrections)).toEqual([0, 0]);
});

test.each(versions)("on $name, a step reads nested state, and cannot change the client's copy of it", async (v) => {
  const Stat = v.defineSchema({ speed: "number" }, { speed: 2 });
  const Hero = v.defineSchema({ x: "number", y: "number", items: ["string"], stats: { map: Stat } });
  const State = v.defineSchema({ heroes: { map: Hero } });
  function step(hero, _, { dt }) {
    hero.x += hero.stats.get("legs").speed * dt;
    if (hero.constructor === Object) hero.items.shift();
  }
  const heroes = track((state) => state.heroes, { position: ["x", "y"], predict: { fields: ["x"], step } });
  const game = defineNetcode({ input: { move: axis() }, entities: { heroes } });
  class Camp extends withNetcode(v.Room, game) {
    onCreate() {
      this.setState(new State());
    }
    onJoin({ sessionId }) {
      const hero = this.state.heroes.set(sessionId, new Hero()).get(sessionId);
      hero.items.push("rope", "lamp");
      hero.stats.set("legs", new Stat());
    }
  }
  const { sim, join } = await simulate(v, Camp, game);
  const player = await join({ link: "broadband" });
  sim.advance(2000);
  expect(player.connection.room.state.heroes.get(player.id).items.toJSON()).toEqual(["rope", "lamp"]);
  expect(player.net.predicted("heroes").x).toBeGreaterThan(3);
  expect(player.net.stats.corrections).toBe(0);
});

test.each(versions)("on $name, a life field that flips and flips back stops a second kill in that tick", async (v) => {
  const { sim, room, join } = await simulateRange({ v, game: defineRange({ targets: { life: "hp" } }) });
  const target = room.addTarget("target");
  room.netcode.hits.onVerdict(
    ({ hit }) => hit && Object.assign(target, { hp: 0 }) && Object.assign(target, { hp: 100 }),
  );
  const player = await join();
  sim.advance(1000);
  fireAtTarget(player);
  fireAtTarget(player);
  sim.advance(100);
  expect(room.shots.map(({ verdict }) => verdict.reason)).toEqual([undefined, "cut"]);
});
