import { axis, box, button, defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { Motion, MotionLimits } from "../../src/history/motion.js";
import { hostOf } from "../support/internals.js";
import { simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";

const square = (size) => (size ? { hitboxes: { body: box({ size: [size, size] }) } } : {});
const stepsOf = (values) => values.slice(1).map((value, index) => value - values[index]);

/** A flat room. `place(timeMs)` gives the target's position at each tick, and `step` moves the players. */
async function field({
  v = version("0.16"),
  size = 0,
  place = (_) => [0],
  step = () => {},
  tickRate = 60,
  spec = {},
  muzzle = undefined,
}) {
  const Body = v.defineSchema({ x: "float64", y: "float64" });
  const State = v.defineSchema({ players: { map: Body }, targets: { map: Body } });
  const shape = { position: ["x", "y"], ...square(size), ...spec };
  const game = defineNetcode({
    tickRate,
    input: { move: axis(), act: button({ once: true }) },
    entities: {
      players: track((state) => state.players, { ...shape, predict: { fields: ["x", "y"], step } }),
      targets: track((state) => state.targets, shape),
    },
  });
  class Field extends withNetcode(v.Room, game, { maxRewindMs: 500, historyMs: 5000 }) {
    verdicts = [];
    onCreate() {
      this.setState(new State());
      const [x, y = 0] = place(0);
      const target = this.state.targets.set("target", new Body({ x, y })).get("target");
      this.netcode.onTick(() => {
        [target.x, target.y = 0] = place(Math.round(this.netcode.nowMs));
      });
      this.netcode.onAction("fire", (_client, shot, seen) => {
        const { reason = "hit" } = seen.confirmHitscan(shot, { muzzle, types: ["targets"] });
        this.verdicts.push(reason);
      });
    }
    onJoin(client) {
      this.state.players.set(client.sessionId, new Body());
    }
  }
  const { sim, room, join } = await simulate(v, Field, game);
  return {
    sim,
    room,
    join,
    /** Joins, and keeps what `read` gives at each render frame. */
    async watch(read, options = {}) {
      const player = await join(options);
      const drawn = [];
      player.onFrame = () => {
        const entity = read(player);
        if (entity) drawn.push({ ...entity });
      };
      return { player, drawn };
    },
    /** The times of the frames that the target does not blend into. */
    cuts(untilMs) {
      const x = (timeMs) => room.netcode.seenAt(timeMs).entities.targets.get("target");
      const times = Array.from({ length: untilMs / 50 - 2 }, (_, index) => 100 + 50 * index);
      const same = (a, b) => x(a).x === x(b).x && x(a).y === x(b).y;
      return times.filter((timeMs) => !same(timeMs - 50, timeMs) && same(timeMs - 50, timeMs - 25));
    },
  };
}

const target = ({ net }) => net.entities.targets.get("target");
const own = ({ net, id }) => net.entities.players.get(id);
const since = (startMs, timeMs) => Math.max(0, timeMs - startMs);

/** Shoots at the middle of the target as drawn, in every render frame, for 3 s. Gives the verdicts' reasons. */
async function shootAt(options) {
  const { sim, room, join } = await field({ ...options, muzzle: false });
  const player = await join({ link: "mobile" });
  sim.advance(1000);
  player.onFrame = () =>
    player.net.send("fire", { origin: [target(player).x, target(player).y - 50], direction: [0, 1] });
  sim.advance(3000);
  return room.verdicts;
}

describe.each(versions)("on $name", (v) => {
  test("a 6 px target that starts from rest is always hit", async () => {
    const verdicts = await shootAt({ v, size: 6, place: (timeMs) => [0.2 * since(2000, timeMs)] });
    expect(verdicts.length).toBeGreaterThan(150);
    expect(new Set(verdicts)).toEqual(new Set(["hit"]));
  });

  test.each([
    ["a 32 px sprite that jumps 100 px", 32, 100],
    ["an entity with no hitboxes that jumps 90 m", 0, 90],
  ])("%s is never drawn in between", async (_, size, far) => {
    const { sim, watch } = await field({ v, size, place: (timeMs) => [far * Math.floor(timeMs / 1000)] });
    const { drawn } = await watch(target, { fps: 240 });
    sim.advance(3500);
    expect(new Set(drawn.map(({ x }) => x))).toEqual(new Set([0, far, 2 * far, 3 * far]));
  });
});

describe("a start never voids a hit", () => {
  test.each([
    ["a sprint", (timeMs) => [0.9 * since(2010, timeMs)]],
    ["a bullet's speed", (timeMs) => [3 * since(2010, timeMs)]],
    ["a dash out of a walk", (timeMs) => [0.02 * timeMs + Math.min(150, since(2020, timeMs))]],
    ["a knock-back", (timeMs) => [0.02 * timeMs - 120 * (1 - Math.exp(-since(2000, timeMs) / 80))]],
    ["a timer's steps, every 200 ms", (timeMs) => [40 * Math.floor(since(2000, timeMs) / 200)]],
    ["poses, 10 times a second", (timeMs) => [30 * Math.floor(since(2000, timeMs) / 100)]],
    ["poses that a stall holds up", (timeMs) => [0.2 * (timeMs > 2000 && timeMs < 2400 ? 2000 : timeMs)]],
    [
      "hops that turn on a grid",
      (timeMs, hops = Math.floor(since(2000, timeMs) / 300)) => [32 * Math.ceil(hops / 2), 32 * Math.floor(hops / 2)],
    ],
  ])("of a 6 px target: %s", async (_, place) => {
    expect(new Set(await shootAt({ size: 6, place }))).toEqual(new Set(["hit"]));
  });
});

describe("a jump voids the hits that were aimed before it, once a frame has shown what it was", () => {
  test.each([
    ["it walks on", (timeMs) => [0.05 * timeMs + (timeMs > 2000 ? 200 : 0)]],
    ["it stops", (timeMs) => [timeMs > 2000 ? 300 : 0.05 * timeMs]],
    ["it was at rest, and went far", (timeMs) => [timeMs > 2000 ? 500 : 0]],
  ])("%s", async (_, place) => {
    const verdicts = await shootAt({ size: 32, place });
    expect(verdicts.filter((reason, index) => reason !== verdicts[index - 1])).toEqual(["hit", "cut", "hit"]);
  });
});

describe("a shooter", () => {
  /** Fires from where it is drawn, in every render frame. `act` runs after a second. Gives the verdicts' reasons. */
  async function shootWhile(options, act, offset = 0) {
    const { sim, room, join } = await field({ ...options, place: () => [0, 5000] });
    const player = await join({ link: "mobile" });
    sim.advance(1000);
    player.onFrame = () =>
      player.net.send("fire", { origin: [own(player).x, own(player).y + offset], direction: [0, -1] });
    sim.advance(1000);
    act(player, room.state.players.get(player.id));
    sim.advance(1000);
    return new Set(room.verdicts);
  }

  test.each([0, 8, 16, 24, 32, 40])("of 6 px loses no shot by setting off fast, %i ms into a frame", async (waitMs) => {
    const step = (player, { move }, { dt }) => (player.x += 1500 * move * dt);
    const go = (player) => setTimeout(() => (player.input = { move: 1 }), waitMs);
    expect(await shootWhile({ size: 6, step }, go)).toEqual(new Set(["missed"]));
  });

  test("gains no reach by setting off fast", async () => {
    const step = (player, { move }, { dt }) => (player.x += 1500 * move * dt);
    const go = (player) => (player.input = { move: 1 });
    expect(await shootWhile({ size: 6, step }, go, 500)).toEqual(new Set(["bad-origin"]));
  });

  test.each([200, 2000])("that the room moves by %i without a cut is not taken for a cheat", async (far) => {
    expect(await shootWhile({ size: 32 }, (_, body) => (body.x += far))).not.toContain("bad-origin");
  });
});

describe("what is blended", () => {
  async function cutsOf(size, place) {
    const { sim, cuts } = await field({ size, place });
    sim.advance(4000);
    return cuts(4000);
  }

  test.each([0, 32])("a sprite of size %i that wraps at two edges, 50 ms apart, is cut at both", async (size) => {
    const place = (timeMs) => [(590 + 0.2 * timeMs) % 800, (380 + 0.2 * timeMs) % 600];
    expect(await cutsOf(size, place)).toEqual([1050, 1100]);
  });

  test.each([0, 2])("an entity of size %i is cut at each wrap between edges that are 50 apart", async (size) => {
    expect(await cutsOf(size, (timeMs) => [(1 + 0.05 * timeMs) % 50])).toEqual([1000, 2000, 3000]);
  });

  test("a sprite so fast that it crosses the screen in five frames is cut at each wrap", async () => {
    const cuts = await cutsOf(32, (timeMs) => [(1 + 3.2 * timeMs) % 800]);
    expect(cuts).toEqual(Array.from({ length: 15 }, (_, index) => 250 * (index + 1)));
  });

  test("a type's first start from rest may be cut, and its later ones are not", async () => {
    const place = (timeMs) => [0.2 * (500 * Math.floor(timeMs / 1500) + since(1000, timeMs % 1500))];
    expect(await cutsOf(0, place)).toEqual([1050]);
  });

  test.each([100, 150, 200, 400])("steps every %i ms are not jumps, once there have been two", async (everyMs) => {
    expect(await cutsOf(0, (timeMs) => [40 * Math.floor(since(500, timeMs) / everyMs)])).toEqual([500 + everyMs]);
  });

  test("inputs that bunch after a stall are not a jump", async () => {
    const step = (player, { move }, { dt }) => (player.x += 200 * move * dt);
    const { sim, room, join } = await field({ step });
    const player = await join();
    player.input = { move: 1 };
    sim.advance(2000);
    const lives = () => hostOf(room).recorder.history.tables[0].current[0];
    const before = lives();
    for (const stallMs of [120, 240, 400]) {
      player.connection.stall(stallMs, "up");
      sim.advance(1500);
    }
    expect(lives() === before).toBe(true);
  });
});

describe("one's own entity", () => {
  test.each([32, 6, 0])("of size %i starts evenly from rest at 200 px/s, at 20 ticks", async (size) => {
    const step = (player, { move }, { dt }) => (player.x += 200 * move * dt);
    const { sim, watch } = await field({ size, step, tickRate: 20 });
    const { player, drawn } = await watch(own, { link: "broadband" });
    sim.advance(2000);
    player.input = { move: 1 };
    sim.advance(1000);
    const steps = stepsOf(drawn.map(({ x }) => x));
    const first = steps.findIndex(Boolean);
    expect(steps[first]).toBeLessThan(3.5);
    for (const moved of steps.slice(first + 1)) expect(moved).toBeCloseTo(3.33, 0);
    expect(player.net.stats.corrections).toBe(0);
  });

  test.each([
    [32, 100],
    [0, 90],
    [0, 0.001],
  ])("of size %i is never drawn inside a blink of %d", async (size, far) => {
    const step = (player, { act }) => act && (player.x += far);
    const { sim, watch } = await field({ size, step, tickRate: 20 });
    const { player, drawn } = await watch(own, { link: "broadband", fps: 240 });
    for (const act of [false, true, false, true, false]) {
      player.input = { act };
      sim.advance(600);
    }
    expect(new Set(drawn.map(({ x }) => x))).toEqual(new Set([0, far, 2 * far]));
  });

  test("does not slide across the screen when a correction moves its wrap to another tick", async () => {
    const step = (player, { move }, { dt }) => (player.x = (player.x + 200 * move * dt) % 400);
    const { sim, room, watch } = await field({ size: 32, step });
    const { player, drawn } = await watch(own, { link: "mobile", fps: 240 });
    player.input = { move: 1 };
    let shoves = 0;
    room.netcode.onTick(() => {
      const body = room.state.players.get(player.id);
      if (body.x < 350 || body.x > 356) return;
      body.x += 30;
      shoves++;
    });
    sim.advance(10_000);
    expect(shoves).toBeGreaterThan(3);
    expect(stepsOf(drawn.map(({ x }) => x)).filter((moved) => moved < -5 && moved > -350)).toEqual([]);
  });

  test.each([
    [5, false],
    [Infinity, true],
  ])("with a teleportDistance of %d, a blink of 20 is blended: %s", async (teleportDistance, blends) => {
    const step = (player, { act }) => act && (player.x += 20);
    const { sim, watch } = await field({ step, tickRate: 20, spec: { teleportDistance } });
    const { player, drawn } = await watch(own);
    sim.advance(600);
    player.input = { act: true };
    sim.advance(600);
    expect(drawn.some(({ x }) => x > 0 && x < 20)).toBe(blends);
  });
});

describe("the rule has no unit", () => {
  /** Rests, walks, dashes, hops and jumps, as a position for each frame. */
  function wander(random) {
    const path = [[0, 0]];
    while (path.length < 80) {
      const length = random() < 0.25 ? 0 : 10 ** (3 * random() - 1);
      const [heading, every] = [7 * random(), random() < 0.7 ? 1 : 2 + Math.floor(3 * random())];
      const frames = random() < 0.3 ? 1 : 2 + Math.floor(12 * random());
      for (let frame = 0; frame < frames; frame++) {
        const [x, y] = path.at(-1);
        const moved = frame % every ? 0 : length * (0.9 + 0.2 * random());
        path.push([x + moved * Math.cos(heading), y + moved * Math.sin(heading)]);
      }
    }
    return path;
  }

  test("any scale gives the same decisions", () => {
    const counts = { guessed: 0, shown: 0 };
    for (let seed = 1; seed <= 300; seed++) {
      const random = seededRandom(seed);
      const [path, size] = [wander(random), seed % 2 ? 0 : 2 * random()];
      const decide = (scale) => {
        const motion = new Motion(new MotionLimits(size * scale), true);
        return path.slice(1).map(([x, y], at) => {
          const move = [x * scale - path[at][0] * scale, y * scale - path[at][1] * scale];
          return [motion.add(move, 50), motion.jumped];
        });
      };
      const decisions = decide(1);
      expect(decide(10 ** (12 * random() - 6))).toEqual(decisions);
      counts.guessed += decisions.filter(([guessed]) => guessed).length;
      counts.shown += decisions.filter(([, shown]) => shown).length;
    }
    expect(Math.min(counts.guessed, counts.shown)).toBeGreaterThan(100);
  });

  test.each([1, 2, 3, 4, 5, 6])("a room at any scale makes the same cuts (seed %i)", async (seed) => {
    const random = seededRandom(seed);
    const path = wander(random);
    const runs = [];
    for (const scale of [1, 10 ** (8 * random() - 4)]) {
      const place = (timeMs) => path[Math.min(79, Math.floor(timeMs / 50))].map((value) => value * scale);
      const { sim, cuts } = await field({ size: seed % 2 ? 0 : 0.1 * scale, place });
      sim.advance(4000);
      runs.push(cuts(4000));
      await sim.dispose();
    }
    expect(runs[1]).toEqual(runs[0]);
  });
});
