import { box } from "colyseus-netcode";
import { expect, test } from "vitest";
import { Barriers } from "../../src/sync/interest/sight/barriers.js";
import { Level } from "../../src/sync/interest/sight/level.js";
import { Volume } from "../../src/sync/interest/sight/volume.js";
import { namedRandom } from "../../src/testing/link.js";
import { isClear, roomWalls, scatteredWalls } from "../support/walled-world.js";

const AXES = [0, 1, 2];

test.each([
  ["scattered", scatteredWalls(30), 1],
  ["tangled", scatteredWalls(60), 0.4],
  ["rooms", roomWalls(60), 1],
])("no line of sight passes between two volumes that are proved apart, among %s walls", (name, map, scale) => {
  const random = namedRandom(5, name);
  const walls = map.walls.map((wall) => ({ ...wall, u: scale * wall.u, v: scale * wall.v }));
  const shapes = walls.map(({ u, v, angle, length, thickness, height }) =>
    box({ at: [u, v, height / 2], size: [length, thickness, height], rotation: angle }),
  );
  const level = new Level(shapes, AXES, false);
  const barriers = new Barriers(level);
  const place = () => {
    const volume = new Volume();
    const at = [scale * map.side * random(), scale * map.side * random(), random() < 0.7 ? 0 : 5 * random()];
    volume.enclose(at, AXES, { girth: 0, below: 0, above: 1.8 }, 3 * random() ** 2, random(), random());
    level.confine(volume);
    return volume;
  };
  /** Points on its edge that its middle can reach with no wall between. */
  const pointsOf = ({ u, v, radius, low, high, middle }) =>
    Array.from({ length: 12 }, (_, k) => {
      const angle = 2 * Math.PI * random();
      return [u + radius * Math.cos(angle), v + radius * Math.sin(angle), k % 3 ? high : low + 1e-3];
    }).filter((point) => isClear(walls, [u, v, middle], point));
  const counts = { proved: 0, lines: 0, clear: 0 };
  for (let i = 0; i < 400; i++) {
    const [near, far] = [place(), place()];
    if (barriers.between(near, far, Math.floor(random() * level.count)) < 0) continue;
    counts.proved++;
    const ends = pointsOf(far);
    for (const from of pointsOf(near)) {
      counts.lines += ends.length;
      counts.clear += ends.filter((to) => isClear(walls, from, to)).length;
    }
  }
  expect(counts.clear).toBe(0);
  expect(counts.proved).toBeGreaterThan(50);
  expect(counts.lines).toBeGreaterThan(2000);
});
