import { box, capsule, sphere } from "colyseus-netcode";
import { hitboxLines, shapeLines } from "colyseus-netcode/debug";
import fc from "fast-check";
import { Box3, Line3, Quaternion, Vector3 } from "three";
import { expect, test } from "vitest";
import { simulateRange } from "../../support/range.js";

const pointsOf = (lines) => Array.from({ length: lines.length / 3 }, (_, i) => new Vector3().fromArray(lines, 3 * i));
const lengthOf = (lines) => pointsOf(lines).reduce((sum, p, i, all) => sum + (i % 2 ? p.distanceTo(all[i - 1]) : 0), 0);
const number = (min, max) => fc.integer({ min: min * 100, max: max * 100 }).map((value) => value / 100);
const vector = fc.tuple(number(-9, 9), number(-9, 9), number(-9, 9));
const check = (property) => fc.assert(property, { seed: 1, numRuns: 60 });

test("a box is its twelve edges, as three.js turns it", () => {
  check(
    fc.property(vector, vector, (at, axis) => {
      const rotation = new Quaternion(...axis, 1).normalize();
      const lines = shapeLines([box({ at, size: [1, 2, 3], rotation })]);
      expect(lines).toHaveLength(12 * 6);
      expect(lengthOf(lines)).toBeCloseTo(24, 3);
      for (const point of pointsOf(lines)) {
        const local = point.sub(new Vector3(...at)).applyQuaternion(rotation.clone().invert());
        expect(local.toArray().map((value) => Math.abs(+value.toFixed(3)))).toEqual([0.5, 1, 1.5]);
      }
    }),
  );
});

test.each([false, true])("every point of a capsule or sphere is on its surface, with flat %s", (flat) => {
  check(
    fc.property(vector, vector, number(0.1, 3), fc.boolean(), (a, b, radius, isPoint) => {
      const [from, to] = [a, isPoint ? a : b].map(([x, y, z]) => new Vector3(x, y, flat ? 0 : z));
      const shapes = [capsule({ from, to, radius }), sphere({ at: from, radius })];
      for (const [index, shape] of shapes.entries()) {
        for (const point of pointsOf(shapeLines([shape], { flat }))) {
          const core = index || isPoint ? from : new Line3(from, to).closestPointToPoint(point, true, new Vector3());
          expect(point.distanceTo(core)).toBeCloseTo(radius, 4);
        }
      }
    }),
  );
});

test("in 2D a shape is its outline and no more", () => {
  const outline = (shape) => lengthOf(shapeLines([shape], { flat: true }));
  expect(outline(box({ size: [30, 10], rotation: 1 }))).toBeCloseTo(80, 3);
  expect(outline(sphere({ radius: 1 }))).toBeCloseTo(2 * Math.PI, 1);
  expect(outline(capsule({ from: [0, 0], to: [3, 4], radius: 1 }))).toBeCloseTo(10 + 2 * Math.PI, 1);
});

test("the lines are where the entities are on screen, the predicted one too", async () => {
  const { sim, room, join } = await simulateRange();
  room.addTarget("target", { x: 4, yaw: Math.PI / 2 });
  const player = await join({ link: "mobile" });
  expect(hitboxLines(player.net)).toHaveLength(0);
  player.input = { strafe: 1 };
  sim.advance(1500);
  const boundsOf = (wanted) => {
    const { min, max } = new Box3().setFromArray(hitboxLines(player.net, { filter: (type) => type === wanted }));
    return [...min, ...max];
  };
  const near = (values) => values.map((value) => expect.closeTo(value, 4));
  const { x } = player.net.entities.players.get(player.id);
  expect(x).toBeGreaterThan(5);
  expect(boundsOf("targets")).toEqual(near([3.8, 0, -10.3, 4.2, 1.8, -9.7]));
  expect(boundsOf("players")).toEqual(near([x - 0.3, 0, -0.2, x + 0.3, 1.8, 0.2]));
  expect(hitboxLines(player.net)).toHaveLength(2 * (12 + 72) * 6);
  expect(() => hitboxLines(player.connection.room)).toThrow("pass what connectNetcode returns");
});
