import { describe, expect, test } from "vitest";
import { seededRandom } from "../../../src/base/hash.js";
import { pickFrom } from "../../support/mutate.js";
import { copyEntities } from "../../support/range.js";
import { defineWorld, RESOLUTION, simulateWorld, watchDecoded } from "../../support/world.js";

const at = (values = {}) => ({ x: 0, y: 0, z: -10, yaw: 0, hp: 100, ...values });

async function still(mob, mobs = {}, stream = {}) {
  const world = { mobs: new Map([["m", mob]]), move() {} };
  const started = await simulateWorld({ world, game: defineWorld({ mobs, stream }) });
  const player = await started.join();
  started.sim.advance(400);
  return { ...started, player, drawn: () => player.net.entities.mobs.get("m") };
}

describe("a streamed number", () => {
  test.each([
    [1.2345, 1.234],
    [-0.0009, 0],
    [-0, 0],
    [123_456_789.0021, 123_456_789.002],
    [1e20, Math.fround(1e20 * 500) / 500],
    [1e300, Infinity],
    [-Infinity, -Infinity],
    [Number.NaN, 0],
    [undefined, 0],
    ["3", 3],
    [5n, 5],
  ])("of %s is drawn as %s", async (x, expected) => {
    expect((await still(at({ x }))).drawn().x).toBe(expected);
  });

  test("is rounded as its kind is, or as the game says, in world units", async () => {
    const mob = at({ x: 123.456, yaw: 100, charge: 0.3, phase: 2.5, speed: 3.21, look: { pitch: 0.5 } });
    const fields = { charge: "linear", phase: { loop: 2 }, speed: "linear", "look.pitch": "angle" };
    const spec = { scale: 0.1, rotation: { yaw: "yaw", degrees: true }, fields };
    const stream = { resolution: RESOLUTION, fields: { speed: 0.5 } };
    const { drawn } = await still(mob, { ...spec, stream });
    const turn = (value, period) => expect.closeTo((Math.round((value / period) * 4096) * period) / 4096, 12);
    expect(drawn()).toEqual({
      x: expect.closeTo(12.346, 12),
      y: 0,
      z: -1,
      yaw: turn(100, 360),
      charge: 307 / 1024,
      phase: 0.5,
      speed: 3,
      look: { pitch: turn(0.5, 2 * Math.PI) },
    });
  });

  test("that is no angle never runs on past its last value", async () => {
    const mob = at();
    const { sim, player, drawn } = await still(mob, { fields: { hp: "linear" } }, { tolerance: 0.1 });
    const seen = [];
    player.onFrame = () => seen.push(drawn().hp);
    for (; mob.hp > 0; mob.hp -= 10) sim.advance(50);
    sim.advance(1000);
    expect([Math.min(...seen), seen.at(-1)]).toEqual([0, 0]);
  });
});

test("held fields arrive exactly", async () => {
  const held = { name: "Zoë 🙂", big: 2n ** 70n, share: 0.1, flag: true, none: undefined };
  const mob = at(held);
  const { sim, drawn } = await still(mob, {
    fields: Object.fromEntries(Object.keys(held).map((key) => [key, "hold"])),
  });
  expect(drawn()).toMatchObject(held);
  Object.assign(mob, { name: undefined, none: -7 });
  sim.advance(300);
  expect(drawn()).toMatchObject({ ...held, name: undefined, none: -7 });
});

test.each([0, 0.05])("a jump across the map has no frame in between, at a tolerance of %s", async (tolerance) => {
  const mob = at();
  const { sim, player, drawn } = await still(mob, {}, { tolerance });
  const seen = new Set();
  player.onFrame = () => seen.add(drawn()?.x);
  sim.advance(100);
  mob.x = 9e6;
  sim.advance(1000);
  expect([...seen]).toEqual([0, 9e6]);
});

test("a quaternion is drawn with a length of 1, however far off its parts may be", async () => {
  const mob = at({ z: -500, qx: 0, qy: 0, qz: 0, qw: 1 });
  const spec = { rotation: { quaternion: ["qx", "qy", "qz", "qw"] } };
  const { sim, player, world, drawn } = await still(mob, spec, { tolerance: 0.01 });
  world.move = ({ tick }) => Object.assign(mob, { qy: Math.sin(tick / 20), qw: Math.cos(tick / 20) });
  player.net.interpolation = false;
  const lengths = [];
  player.onFrame = () => lengths.push(Math.hypot(drawn().qx, drawn().qy, drawn().qz, drawn().qw));
  sim.advance(2000);
  for (const length of lengths) expect(length).toBeCloseTo(1, 9);
});

const ODD = [0, 1e-9, 0.001, 7, 65.536, 2e6, 2 ** 30 / 500, 2 ** 48 / 500, 1e15, 1e38, Infinity, Number.NaN];

test.each([
  [1, 0, undefined],
  [2, 0.01, undefined],
  [3, 0, 300],
  [4, 0.5, 1000],
])("any values, arrivals and cuts decode as the server has them: seed %i", async (seed, tolerance, streamBudget) => {
  const random = seededRandom(seed);
  const odd = () => pickFrom(ODD, random) * (random() < 0.5 ? -1 : 1) * (random() < 0.5 ? 1 : random());
  const world = { mobs: new Map(), move() {} };
  const game = defineWorld({ stream: { tolerance }, mobs: { teleportDistance: Infinity } });
  const started = await simulateWorld({ world, game, seed, options: { streamBudget } });
  const { sim, room } = started;
  world.move = () => {
    const id = `m${Math.floor(12 * random())}`;
    const mob = world.mobs.get(id);
    const dice = random();
    if (!mob || dice < 0.03) world.mobs.set(id, at({ x: odd(), speed: odd() }));
    else if (dice < 0.06) world.mobs.delete(id);
    else if (dice < 0.1) room.netcode.cut(mob);
    else mob[pickFrom(["x", "y", "yaw", "hp", "speed"], random)] = odd();
    for (const other of world.mobs.values()) other.x += other.speed / 60;
  };
  const player = await started.join({ link: "broadband" });
  const mismatches = [];
  room.netcode.on("mismatch", (_, mismatch) => mismatches.push(mismatch));
  let compared = 0;
  watchDecoded(started, player, (decoded, truth) => {
    compared++;
    expect(decoded.hp).toBe(truth.hp || 0);
    if (tolerance > 0 || streamBudget || !(Math.abs(truth.x) < 1e9)) return;
    expect(Math.abs(decoded.x - truth.x)).toBeLessThan(0.5001 * RESOLUTION);
  });
  const drawn = [];
  player.onFrame = () => {
    if (random() > 0.2 || player.net.entities.players.size === 0) return;
    player.net.send("fire", { origin: [0, 0, 0], direction: [1, 0, 0] });
    drawn.push(copyEntities(player.net.entities, player.id));
  };
  sim.advance(15_000);
  expect(compared).toBeGreaterThan(1000);
  expect(room.shots.length).toBeGreaterThan(100);
  for (const [i, { verdict, entities }] of room.shots.entries())
    expect([verdict.exact, entities]).toEqual([true, drawn[i]]);
  expect(mismatches).toEqual([]);
});
