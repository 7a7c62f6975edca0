import { defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { silenceWarnings, simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";

const SPEED = 4;
const RADIUS = 20;
const poseAt = (ms) => {
  const angle = (SPEED * ms) / 1000 / RADIUS;
  return { x: RADIUS * Math.cos(angle), y: RADIUS * Math.sin(angle), angle };
};

/** A room with one walker. Each client looks at it in every render frame, and `looks` pairs drawn with tested. */
async function meadow(v, spec, { seed = 1, options = {} } = {}) {
  const game = defineNetcode({
    entities: {
      walkers: track((state) => state.walkers, {
        position: ["x", "y"],
        rotation: { yaw: "angle" },
        hitboxes: { body: sphere({ radius: 0.3 }) },
        ...spec,
      }),
    },
  });
  const Walker = v.defineSchema({ x: "number", y: "number", angle: "float32" });
  const State = v.defineSchema({ walkers: { map: Walker, view: !!options.interest } });
  const looks = [];
  class Meadow extends withNetcode(v.Room, game, options) {
    onCreate() {
      this.setState(new State());
      this.state.walkers.set("walker", new Walker(poseAt(0)));
      this.onMessage("pose", (_, pose) => Object.assign(this.state.walkers.get("walker"), pose));
      this.netcode.onAction("look", (_, drawn, seen) => {
        const { hit, exact } = seen.confirmHitscan(
          { origin: [0, 0], direction: [drawn.x, drawn.y] },
          { muzzle: false },
        );
        looks.push({ drawn, tested: { ...seen.entities.walkers.get("walker") }, hit, exact });
      });
    }
  }
  const { sim, room, join } = await simulate(v, Meadow, game, seed);
  async function watch(link = "broadband") {
    const player = await join({ link });
    const path = [];
    player.onFrame = () => {
      const walker = player.net.entities.walkers.get("walker");
      if (!walker) return;
      path.push({ ...walker });
      player.net.send("look", walker);
    };
    return { ...player, path };
  }
  function expectDrawnAsTested() {
    expect(looks.length).toBeGreaterThan(100);
    expect(looks.map(({ tested }) => tested)).toEqual(looks.map(({ drawn }) => drawn));
    expect(looks.filter(({ exact }) => !exact)).toEqual([]);
  }
  return { sim, room, watch, looks, expectDrawnAsTested, walker: room.state.walkers.get("walker") };
}

const byTimer =
  (everyMs) =>
  async ({ sim, walker }) => {
    const timer = setInterval(() => Object.assign(walker, poseAt(sim.nowMs)), everyMs);
    sim.room.onDispose = () => clearInterval(timer);
  };
const byClient =
  (fps, link) =>
  async ({ sim }) => {
    const { room } = await sim.join({ link });
    sim.everyFrame((nowMs) => room.send("pose", poseAt(nowMs)), { fps, driftPpm: 3000 });
  };

const MOVERS = [
  ["a client on broadband sends its pose ten times a second", 100, byClient(10, "broadband")],
  ["a client on mobile does", 100, byClient(10, "mobile")],
  ["a client does so a little slower than it says", 100, byClient(9, "broadband")],
  ["a timer moves it every 200 ms", 200, byTimer(200)],
  ["a timer moves it every 125 ms", 125, byTimer(125)],
];

function unevenShare(path) {
  const speeds = path.slice(60).map((pose, at) => 60 * Math.hypot(pose.x - path[at + 59].x, pose.y - path[at + 59].y));
  return speeds.filter((speed) => Math.abs(speed / SPEED - 1) > 0.25).length / speeds.length;
}

describe.each(MOVERS)("when %s", (_, updateMs, move) => {
  test.each(versions)("on $name, updateMs draws it evenly, and as it is tested", async (v) => {
    const warnings = silenceWarnings();
    const range = await meadow(v, { updateMs }, { seed: versions.indexOf(v) + 1 });
    await move(range);
    range.sim.advance(1030);
    const { path } = await range.watch();
    range.sim.advance(20_000);
    expect(unevenShare(path)).toBeLessThanOrEqual(0.05);
    range.expectDrawnAsTested();
    expect([range.looks.filter(({ hit }) => !hit), warnings]).toEqual([[], []]);
  });

  test("without it, one warning names it", async () => {
    const warnings = silenceWarnings();
    const range = await meadow(version("0.16"), {});
    await move(range);
    const { path } = await range.watch();
    range.sim.advance(10_000);
    expect(unevenShare(path)).toBeGreaterThan(0.5);
    expect(warnings).toEqual([expect.stringMatching(/track\("walkers"\).* updateMs: \d+,/)]);
    expect(Math.abs(warnings[0].match(/updateMs: (\d+)/)[1] - updateMs)).toBeLessThanOrEqual(20);
  });
});

test.each([
  ["moves in every frame", {}, 16],
  ["steps on purpose", { updateMs: 0 }, 200],
  ["steps once a second", {}, 1000],
])("a type that %s gets no warning", async (_, spec, everyMs) => {
  const warnings = silenceWarnings();
  const range = await meadow(version("0.16"), spec);
  await range.watch();
  await byTimer(everyMs)(range);
  range.sim.advance(20_000);
  expect(warnings).toEqual([]);
});

test.each([600, 1000])("steps of several sizes every %i ms are drawn evenly too", async (updateMs) => {
  const range = await meadow(version("0.16"), { updateMs });
  await byTimer(updateMs)(range);
  range.sim.advance(4030);
  const { path } = await range.watch();
  range.sim.advance(20_000);
  expect(unevenShare(path.slice(120))).toBeLessThanOrEqual(0.05);
  range.expectDrawnAsTested();
});

test("it comes to rest where it was put, and a cut shows at once", async () => {
  const { sim, room, walker, watch, expectDrawnAsTested } = await meadow(version("0.16"), { updateMs: 200 });
  const { path } = await watch();
  for (const x of [21, 22, 23]) {
    sim.advance(200);
    walker.x = x;
  }
  sim.advance(1000);
  expect(path.at(-1).x).toBe(23);
  walker.x = 24;
  sim.advance(100);
  walker.x = 30;
  room.netcode.cut(walker);
  sim.advance(1000);
  expect([path.at(-1).x, path.filter(({ x }) => x > 24 && x < 30)]).toEqual([30, []]);
  expectDrawnAsTested();
});

test.each(versions.slice(1))("on $name, one that goes in and out of view is drawn as tested", async (v) => {
  const options = { interest: { StateView: v.schema.StateView, radius: 5 } };
  const range = await meadow(v, { updateMs: 200 }, { options });
  const { id } = await range.watch();
  await byTimer(200)(range);
  for (let turn = 0; turn < 20; turn++) {
    range.room.netcode.interest.centreOn(id, turn % 2 ? [0, 0] : range.walker);
    range.sim.advance(turn % 2 ? 170 : 430);
  }
  range.expectDrawnAsTested();
});

test.each([
  [{ updateMs: 1001 }, "updateMs must be from 0 to 1000"],
  [{ updateMs: 100, simulate() {} }, "neither predict nor simulate"],
])("%j is refused", (spec, message) => {
  const walkers = track((state) => state.walkers, { position: ["x", "y"], ...spec });
  expect(() => defineNetcode({ entities: { walkers } })).toThrow(message);
});
