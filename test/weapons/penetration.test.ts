import { box, capsule, sphere } from "colyseus-netcode";
import { expect, test } from "vitest";
import { from10, humanoid, openRange } from "../hits/range.js";

const penetration = { wood: 0.5, brick: 0.1 };
const slab = (z, thickness, material) => box({ at: [0, 0, z], size: [20, 20, thickness], material });

async function behind(walls) {
  const range = await openRange();
  range.add("a");
  range.netcode.hits.setWalls(Array.isArray(walls) ? { shapes: walls } : walls);
  return { ...range, seen: range.look() };
}

test.each([
  ["nothing", [], 1],
  ["a plank", [slab(5, 0.1, "wood")], 0.8],
  ["a plank and a tile", [slab(5, 0.1, "wood"), slab(3, 0.05, "brick")], 0.3],
  ["planks that overlap", [slab(5, 0.2, "wood"), slab(5.1, 0.2, "wood")], 0.4],
  ["a tile inside a plank", [slab(5, 0.2, "wood"), slab(5, 0.05, "brick")], 0.2],
  ["a ball", [sphere({ at: [0, 1, 5], radius: 0.1, material: "wood" })], 0.6],
  ["a post, off its middle", [capsule({ from: [0.06, 0, 5], to: [0.06, 3, 5], radius: 0.1, material: "wood" })], 0.68],
  ["a sheet", [slab(5, 0, "brick")], 1],
  ["only a wall behind the target", [slab(-5, 1, "steel")], 1],
])("a shot through %s keeps the power that it has not spent", async (_, shapes, power) => {
  const { seen } = await behind(shapes);
  const hit = { id: "a", power: expect.closeTo(power, 6) };
  expect(seen.confirmHitscan(from10(0, 1), { penetration })).toMatchObject(hit);
  expect(seen.raycast(from10(0, 1), { penetration })).toMatchObject(hit);
  expect(seen.sweepSphere(from10(0, 1), { penetration, radius: 0.05 })).toMatchObject(hit);
});

test.each([
  ["too thick a wall", [slab(5, 0.6, "wood")], 4.7],
  ["the second of two", [slab(5, 0.3, "wood"), slab(3, 0.3, "wood")], 6.85],
  ["a material that it does not list", [slab(5, 0.01, "toString")], 4.995],
  ["a wall with no material", [slab(5, 0, undefined)], 5],
  ["steel inside a plank", [slab(5, 0.2, "wood"), slab(5, 0.02, "steel")], 4.99],
  ["a wall whose thickness the game does not give", { cast: () => ({ distance: 4, material: "wood" }) }, 4],
])("%s stops a shot", async (_, walls, distance) => {
  const { seen } = await behind(walls);
  const wall = { distance: expect.closeTo(distance, 6) };
  expect(seen.confirmHitscan(from10(0, 1), { penetration })).toMatchObject({ reason: "blocked", id: "a", wall });
  expect(seen.raycastWalls(from10(0, 1), { penetration })).toMatchObject(wall);
});

test("a slanting shot has more wall to cross, and cover that it can cross is no cover", async () => {
  const { seen } = await behind([slab(5, 0.1, "wood")]);
  const shot = { origin: [-10, 1, 10], direction: [1, 0, -1] };
  expect(seen.confirmHitscan(shot, { penetration, coverCheck: true }).pierced).toMatchObject([
    { material: "wood", thickness: expect.closeTo(0.1 * Math.SQRT2, 6), normal: [0, 0, 1] },
  ]);
  expect(seen.confirmHitscan(shot).reason).toBe("blocked");
});

test("each victim of a piercing shot, and each pellet, pays for the walls before it", async () => {
  const { add, look } = await behind([slab(5, 0.1, "wood"), slab(-2, 0.2, "wood")]);
  add("b", { z: -4 });
  const powers = look()
    .confirmPiercing(from10(0, 1), { penetration })
    .hits.map(({ power }) => power);
  expect(powers).toEqual([expect.closeTo(0.8), expect.closeTo(0.4)]);
  const { targets } = look().confirmShotgun(from10(0, 1), { penetration, pellets: 5, halfAngle: 0.001 });
  expect(targets).toMatchObject([{ pellets: 5, power: expect.closeTo(4) }]);
});

test("a door costs what its hitboxes do, where the shooter saw it", async () => {
  const leaf = { outer: slab(0, 0.1, "wood"), inner: slab(0.5, 0.02, "brick") };
  const range = await openRange({ players: { hitboxes: humanoid }, doors: { hitboxes: leaf } });
  range.add("a");
  const door = range.add("door", { z: 5 }, "doors");
  range.netcode.hits.setWalls({ types: ["doors"] });
  const shut = range.look();
  door.x = 15;
  const [then, now] = [shut, range.look()].map((seen) => seen.confirmHitscan(from10(0, 1), { penetration }));
  expect(then).toMatchObject({
    power: expect.closeTo(0.6),
    pierced: [{ id: "door", material: "brick" }, { material: "wood" }],
  });
  expect(now).toMatchObject({ power: 1, pierced: [] });
});

test.each([20, 900])("a projectile at %d m/s spends its power over its whole flight", async (speed) => {
  const { seen, sim } = await behind([slab(8, 0.45, "wood"), slab(3, 0.15, "wood")]);
  const [strong, weak] = [1, 0.5].map((wood) => seen.launch(from10(0, 1), { speed, penetration: { wood } }));
  sim.advance(1000);
  expect(strong.step()).toMatchObject({
    power: expect.closeTo(0.4),
    pierced: [
      { distance: expect.closeTo(1.775), thickness: expect.closeTo(0.45) },
      { distance: expect.closeTo(6.925) },
    ],
  });
  expect(weak.step()).toMatchObject({ reason: "blocked", wall: { material: "wood" } });
});

test("a thickness that makes no sense is the game's mistake", async () => {
  const { seen, netcode } = await behind([slab(5, 0.1, "wood")]);
  expect(() => seen.confirmHitscan(from10(0, 1), { penetration: { wood: -1 } })).toThrow("penetration.wood is -1");
  expect(() => netcode.hits.setWalls({ crossings: () => [] })).toThrow("beside crossings");
});
