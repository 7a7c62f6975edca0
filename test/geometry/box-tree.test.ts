import fc from "fast-check";
import * as THREE from "three";
import { expect, test } from "vitest";
import { BoxTree, Grouping } from "../../src/geometry/box-tree.js";
import { between, rayOf, runs, vector } from "./arbitraries.js";

const item = fc.option(fc.tuple(vector(20), between(0, 4)), { nil: undefined });
const worlds = fc.array(fc.array(item, { maxLength: 200, size: "max" }), { minLength: 1, maxLength: 4 });
const directions = fc.oneof(vector(1), fc.constantFrom([1, 0, 0], [0, -1, -0], [-0, 1, 1]));
const v3 = (v) => new THREE.Vector3(...v);
const cube = (at, half) => new THREE.Box3(v3(at), v3(at)).expandByScalar(half);
const numbers = (box) => (box ? [...box.min, ...box.max] : Array(6).fill(Number.NaN));

function fitted(boxes, grouping?) {
  const tree = new BoxTree(grouping);
  tree.fit(new Float64Array(boxes.flatMap(numbers)), boxes.length);
  return tree;
}

function collect(search) {
  const items = [];
  search({ visit: (found) => items.push(found) });
  expect(new Set(items).size).toBe(items.length);
  return items;
}

test("finds all that brute force finds, once each, while trees share a grouping across changing worlds", () => {
  let touched = 0;
  fc.assert(
    fc.property(worlds, vector(20), directions, between(0, 3), (frames, origin, direction, radius) => {
      const grouping = new Grouping();
      const all = frames.map((items) => items.map((drawn) => drawn && cube(...drawn)));
      const trees = all.map((boxes) => fitted(boxes, grouping));
      const line = new THREE.Ray(v3(origin), v3(direction).normalize());
      const region = cube(origin, 4 * radius);
      all.forEach((boxes, frame) => {
        const alongRay = collect((visitor) => trees[frame].alongRay(rayOf(origin, direction, radius), visitor));
        const within = collect((visitor) => trees[frame].within(numbers(region), visitor));
        expect(Math.max(...alongRay, ...within)).toBeLessThan(boxes.length);
        boxes.forEach((box, index) => {
          if (box?.intersectsBox(region)) expect(within).toContain(index);
          if (!box || !line.intersectsBox(box.clone().expandByScalar(radius))) return;
          touched++;
          expect(alongRay).toContain(index);
        });
      });
    }),
    runs(200),
  );
  expect(touched).toBeGreaterThan(200);
});

test("a ray meets few of 10,000 items, despite a far outlier and after they are all shuffled", () => {
  const grouping = new Grouping();
  const world = (stride) =>
    Array.from({ length: 10_000 }, (_, i) => {
      const cell = (i * stride) % 10_000;
      return cube(i ? [5 * (cell % 100), 0, 5 * Math.floor(cell / 100)] : [0, -1e9, 0], 1);
    });
  const met = (tree) => collect((visitor) => tree.alongRay(rayOf([0, 0, 250], [1, 0, 0.01]), visitor)).length;
  expect(met(fitted(world(1), grouping))).toBeLessThan(500);
  const stale = fitted(world(7919), grouping);
  for (let i = 0; i < 100; i++) met(stale);
  expect(met(fitted(world(7919), grouping))).toBeLessThan(500);
});
