import { defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { clientOf } from "../../support/internals.js";
import { defineRange, simulate, simulateRange } from "../../support/range.js";
import { version } from "../../support/versions.js";

const v = version("0.16");
const FIELDS = ["x", "y", "yaw", "heading", "qx", "qy", "qz", "qw"];

/** A room with one "thing", which `move(thing, timeMs, room)` places at each tick. */
async function stage(move, spec = {}, link = "clean") {
  const Thing = v.defineSchema(
    { ...Object.fromEntries(FIELDS.map((name) => [name, "float64"])), mood: "string" },
    { qw: 1 },
  );
  const State = v.defineSchema({ things: { map: Thing } });
  const fields = { yaw: "angle", heading: "degrees", mood: "hold" };
  const rotation = { quaternion: ["qx", "qy", "qz", "qw"] };
  const game = defineNetcode({
    entities: { things: track((state) => state.things, { position: ["x", "y"], rotation, fields, ...spec }) },
  });
  class Stage extends withNetcode(v.Room, game, { historyMs: 10_000 }) {
    state = new State();
    Thing = Thing;
    onCreate() {
      const thing = this.state.things.set("thing", new Thing()).get("thing");
      this.netcode.onTick(() => move(thing, Math.round(this.netcode.nowMs), this));
    }
  }
  const { sim, room, join } = await simulate(v, Stage, game);
  const player = await join({ link, fps: 240 });
  const drawn = [];
  player.onFrame = () =>
    player.net.entities.things.has("thing") && drawn.push({ ...player.net.entities.things.get("thing") });
  return {
    sim,
    room,
    player,
    drawn,
    at: (timeMs, id = "thing") => room.netcode.seenAt(timeMs).entities.things.get(id),
  };
}

describe("cuts", () => {
  test.each([
    ["with no hitboxes", {}],
    ["with hitboxes", { hitboxes: { body: sphere({ radius: 16 }) } }],
  ])("a teleport %s is noticed, and no pose in between is drawn or rewound", async (_, spec) => {
    const { sim, drawn, at } = await stage((thing, timeMs) => (thing.x = timeMs > 1000 ? 500 : 0), spec);
    sim.advance(1500);
    expect([at(1025).x, at(1049).x, at(1050).x]).toEqual([0, 0, 500]);
    expect(new Set(drawn.map(({ x }) => x))).toEqual(new Set([0, 500]));
  });

  test.each([
    ["cut()", {}, (thing, room) => room.netcode.cut(thing)],
    ["a change of the life field", { life: "mood" }, (thing) => (thing.mood = "reborn")],
    ["teleportDistance", { teleportDistance: 0.5 }, () => {}],
    ["a new object under the old id", {}, (_, room) => room.state.things.set("thing", new room.Thing({ x: 1 }))],
  ])("%s makes even a short move a cut", async (_, spec, mark) => {
    const { sim, drawn, at } = await stage((thing, timeMs, room) => {
      if (timeMs !== 1050) return;
      thing.x = 1;
      mark(thing, room);
    }, spec);
    sim.advance(1500);
    expect(at(1025).x).toBe(0);
    expect(new Set(drawn.map(({ x }) => x))).toEqual(new Set([0, 1]));
  });

  test.each([
    ["sprints from rest", 6, (timeMs) => 0.4 * Math.max(0, timeMs - 1500)],
    ["steps a tile at a time", 10, (timeMs) => 32 * Math.floor(timeMs / 1250)],
  ])("a small sprite that %s is not cut", async (_, radius, place) => {
    const hitboxes = { body: sphere({ radius }) };
    const { sim, at } = await stage((thing, timeMs) => (thing.x = place(timeMs)), { hitboxes });
    sim.advance(3000);
    for (let timeMs = 100; timeMs < 2900; timeMs += 50)
      expect(at(timeMs + 25).x).toBeCloseTo((place(timeMs) + place(timeMs + 50)) / 2);
  });

  test("a type that has moved far and fast before still has its teleports noticed", async () => {
    const { sim, at } = await stage(
      (thing, timeMs) => (thing.x = Math.min(timeMs, 1000) + (timeMs > 15_000 ? 500 : 0)),
    );
    sim.advance(15_100);
    expect(at(15_025).x).toBe(1000);
  });

  test("a bullet is not cut for being fast", async () => {
    const { sim, at } = await stage((thing, timeMs) => (thing.x = 0.9 * timeMs), {
      hitboxes: { body: sphere({ radius: 0.1 }) },
    });
    sim.advance(1000);
    for (const timeMs of [75, 125, 525]) expect(at(timeMs).x).toBeCloseTo(0.9 * timeMs);
  });

  test("an entity that has stood still starts to move at the frame before its move", async () => {
    const { sim, at, drawn } = await stage((thing, timeMs) => (thing.x = timeMs > 5000 ? 5 : 0), {
      hitboxes: { body: sphere({ radius: 1 }) },
    });
    sim.advance(5500);
    expect([at(4990).x, at(5025).x]).toEqual([0, 2.5]);
    // 50 ms at 240 render frames a second.
    expect(Math.abs(drawn.filter(({ x }) => x > 0 && x < 5).length - 12)).toBeLessThanOrEqual(1);
  });
});

describe("blending", () => {
  test("angles take the short way round, and held fields wait for their frame", async () => {
    const { sim, at, drawn } = await stage((thing, timeMs) =>
      Object.assign(
        thing,
        timeMs > 1000 ? { yaw: -3.1, heading: 10, mood: "b" } : { yaw: 3.1, heading: 350, mood: "a" },
      ),
    );
    sim.advance(1500);
    expect(Math.abs(at(1025).yaw)).toBeCloseTo(Math.PI, 10);
    expect(at(1025)).toMatchObject({ heading: 0, mood: "a" });
    expect(drawn.filter(({ yaw, heading }) => Math.abs(yaw) < 3.1 || (heading > 10 && heading < 350))).toEqual([]);
  });

  test("a quaternion that spins and changes sign is followed to within a degree", async () => {
    const turn = (timeMs) => (timeMs / 1000) * (Math.PI / 2);
    const { sim, at } = await stage((thing, timeMs) => {
      const sign = Math.floor(timeMs / 50) % 3 === 0 ? -1 : 1;
      Object.assign(thing, { qy: sign * Math.sin(turn(timeMs) / 2), qw: sign * Math.cos(turn(timeMs) / 2) });
    });
    sim.advance(8100);
    for (let timeMs = 100; timeMs < 8000; timeMs += 7) {
      const { qy, qw } = at(timeMs);
      const closeness = Math.abs(qy * Math.sin(turn(timeMs) / 2) + qw * Math.cos(turn(timeMs) / 2));
      expect(2 * Math.acos(Math.min(1, closeness))).toBeLessThan(Math.PI / 180);
    }
  });

  test("a bullet appears and vanishes, and its impact fires, on the drawn timeline", async () => {
    const { sim, player } = await stage(
      (_, timeMs, room) => {
        if (timeMs === 1000) room.state.things.set("bullet", new room.Thing());
        if (timeMs !== 1300) return;
        room.state.things.delete("bullet");
        room.netcode.emit("impact", { x: 7 });
      },
      {},
      "broadband",
    );
    const shown = [];
    const events = [];
    player.onFrame = () => player.net.entities.things.has("bullet") && shown.push(clientOf(player.net).picture.timeMs);
    player.net.on("event", (name, data) =>
      events.push([
        name,
        data,
        Math.floor(clientOf(player.net).picture.timeMs / 5) * 5,
        player.net.entities.things.has("bullet"),
      ]),
    );
    sim.advance(2000);
    expect(shown[0] - 1000).toSatisfy((lateMs) => lateMs >= 0 && lateMs < 5);
    expect(1300 - shown.at(-1)).toSatisfy((earlyMs) => earlyMs > 0 && earlyMs < 5);
    expect(events).toEqual([["impact", { x: 7 }, 1300, false]]);
  });

  test("events reach a hidden tab once each, in order", async () => {
    const { sim, player } = await stage(
      (_, timeMs, room) => timeMs % 100 === 0 && timeMs > 500 && room.netcode.emit("beat", timeMs),
    );
    const beats = [];
    player.net.on("event", (_, timeMs) => beats.push(timeMs));
    sim.advance(1000);
    player.paused = true;
    sim.advance(10_000);
    expect(beats.length).toBeGreaterThan(80);
    player.paused = false;
    sim.advance(1000);
    expect(beats).toEqual(beats.map((_, index) => 600 + 100 * index));
  });
});

describe("playout", () => {
  const SPEED = 288;
  const glide = (room) => {
    const target = room.addTarget("target");
    room.netcode.onTick(({ dt }) => (target.x = (target.x + SPEED * dt) % 1e6));
  };

  /** Keeps the distance that each render frame moves an entity. */
  function watchSteps(player, read) {
    const steps = [];
    let last;
    player.onFrame = () => {
      const now = read(player.net.entities);
      if (last !== undefined) steps.push(now - last);
      last = now;
    };
    return steps;
  }
  const targetX = ({ targets }) => targets.get("target").x;
  const shareOff = (steps) => steps.filter((step) => Math.abs(step / (SPEED / 60) - 1) > 0.25).length / steps.length;

  test.each(["clean", "broadband"])(
    "on %s at 144 Hz, every entity moves evenly, on 60 inputs a second",
    async (link) => {
      const game = defineRange({ step: (player, input, { dt }) => (player.x += input.strafe * SPEED * dt) });
      const { sim, join } = await simulateRange({ game, setup: glide });
      const [watcher, mover] = [await join({ link, fps: 144 }), await join({ link, fps: 144 })];
      mover.input = { strafe: 1 };
      sim.advance(2000);
      const { inputs } = mover.net.stats;
      const series = [watchSteps(watcher, targetX), watchSteps(mover, ({ players }) => players.get(mover.id).x)];
      sim.advance(10_000);
      for (const steps of series) expect(Math.max(...steps.map((step) => Math.abs(step - 2)))).toBeLessThan(0.05);
      expect(Math.abs(mover.net.stats.inputs - inputs - 600)).toBeLessThanOrEqual(2);
    },
  );

  test("a player on a jittery link moves evenly on other screens", async () => {
    const game = defineRange({ step: (player, input, { dt }) => (player.x += input.strafe * SPEED * dt) });
    const { sim, join } = await simulateRange({ game });
    const [watcher, mover] = [await join(), await join({ link: "mobile" })];
    mover.input = { strafe: 1 };
    sim.advance(3000);
    const steps = watchSteps(watcher, ({ players }) => players.get(mover.id).x);
    sim.advance(60_000);
    expect(shareOff(steps)).toBeLessThan(0.005);
  });

  test.each([200, -200])(
    "a clock that drifts %i ppm for an hour leaves the delay and the queue where they were",
    async (driftPpm) => {
      const { sim, room, join } = await simulateRange();
      const player = await join({ link: "broadband", driftPpm });
      const measure = () => {
        const means = [0, 0];
        for (let sample = 0; sample < 100; sample++) {
          sim.advance(50);
          means[0] += (room.netcode.nowMs - clientOf(player.net).picture.timeMs) / 100;
          means[1] += player.net.stats.queueMs / 100;
        }
        return means;
      };
      sim.advance(7000);
      const start = measure();
      for (let stretch = 0; stretch < 6; stretch++) {
        sim.advance(600_000);
        for (const [index, mean] of measure().entries()) expect(Math.abs(mean - start[index])).toBeLessThan(20);
      }
      expect(player.net.stats.corrections).toBe(0);
    },
  );

  test("after a change of route, ping, motion and the input queue recover within 3 s", async () => {
    const route = (pingMs) => ({ up: { delayMs: pingMs / 2 }, down: { delayMs: pingMs / 2 } });
    const { sim, room, join } = await simulateRange({ setup: glide });
    const player = await join({ link: route(10) });
    sim.advance(5000);
    for (const pingMs of [300, 10]) {
      player.connection.setLink(route(pingMs));
      const during = watchSteps(player, targetX);
      sim.advance(3000);
      expect(Math.min(...during)).toBeGreaterThanOrEqual(0);
      expect(player.net.stats.pingMs).toBe(pingMs);
      expect(room.netcode.nowMs - clientOf(player.net).picture.timeMs - pingMs / 2).toBeLessThan(100);
      expect(room.netcode.clientStats(player.id).queuedInputs).toBeLessThanOrEqual(3);
      const after = watchSteps(player, targetX);
      sim.advance(3000);
      expect(shareOff(after)).toBe(0);
    }
    expect(player.net.stats.corrections).toBe(0);
  });

  test("extrapolation bridges a stall, and stops at its bound", async () => {
    const { sim, join } = await simulateRange({ game: defineRange({ targets: { extrapolateMs: 250 } }), setup: glide });
    const player = await join({ link: "lossy" });
    sim.advance(2000);
    const steps = watchSteps(player, targetX);
    sim.advance(20_000);
    expect(shareOff(steps)).toBeLessThan(0.01);

    player.connection.stall(2000, "down");
    sim.advance(1500);
    const lastKnown = player.connection.room.state.targets.get("target").x;
    expect(targetX(player.net.entities) - lastKnown).toBeCloseTo(SPEED * 0.25, 1);
  });

  test.each([
    ["by messages, beside a 1 s timer", (room) => room.setSimulationInterval(() => {}, 1000), true],
    ["by messages, beside a 200 ms timer", (room) => room.setSimulationInterval(() => {}, 200), true],
    ["by a 10 Hz timer", (room, move) => room.setSimulationInterval(move, 100)],
    [
      "by a 10 Hz timer, beside an onTick",
      (room, move) => room.netcode.onTick(() => {}) && room.setSimulationInterval(move, 100),
    ],
    [
      "by a 60 Hz timer, beside an onTick",
      (room, move) => room.netcode.onTick(() => {}) && room.setSimulationInterval(move),
    ],
  ])("entities that are moved %s are drawn evenly", async (_, start, byMessages) => {
    const game = defineRange({ input: undefined, players: { predict: undefined } });
    const { sim, room, join } = await simulateRange({ game });
    const target = room.addTarget("target");
    const move = () => (target.x = (SPEED * sim.nowMs) / 1000);
    start(room, move);
    room.onMessage("move", move);
    const player = await join();
    if (byMessages) sim.everyFrame(() => player.connection.room.send("move"), { fps: 500 });
    sim.advance(5000);
    const steps = watchSteps(player, targetX);
    sim.advance(5000);
    expect(shareOff(steps)).toBe(0);
  });

  test("a fixed delay is kept", async () => {
    const { sim, join } = await simulateRange({ game: defineRange({ interpolationDelayMs: 150 }), setup: glide });
    const player = await join({ link: "broadband" });
    sim.advance(5000);
    expect(Math.abs(sim.nowMs - 40 - clientOf(player.net).picture.timeMs - 150)).toBeLessThan(25);
    expect(player.net.stats.delayMs).toBeCloseTo(150, -1);
  });

  test("a room that is a week old, with an entity idle for 40,000 ticks, blends as a fresh one does", async () => {
    const { sim, room, join } = await simulateRange({ setup: (room) => room.addTarget("target") });
    const player = await join({ link: "broadband" });
    sim.advance((40_000 * 1000) / 60);
    player.paused = true;
    const WEEK_MS = 7 * 24 * 3600 * 1000;
    sim.stallServer(WEEK_MS);
    player.stopLoop();
    sim.advance(WEEK_MS + 3000);
    expect(room.netcode.nowMs).toBeGreaterThan(WEEK_MS);

    const target = room.state.targets.get("target");
    room.netcode.onTick(({ dt }) => (target.x += 6 * dt));
    const late = await join({ link: "broadband" });
    late.input = { forward: 1 };
    sim.advance(2000);
    const steps = watchSteps(late, targetX);
    sim.advance(3000);
    expect(Math.max(...steps.map((step) => Math.abs(step - 0.1)))).toBeLessThan(0.003);
    expect(late.net.stats.corrections).toBe(0);
  });
});
