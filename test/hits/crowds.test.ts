import { box, sphere } from "colyseus-netcode";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { gapToSolid } from "../../src/geometry/gap.js";
import { castSolid } from "../../src/geometry/ray.js";
import { packSolids } from "../../src/geometry/solids.js";
import { rayOf } from "../geometry/arbitraries.js";
import { from10, humanoid, openRange } from "./range.js";

const rotation = { quaternion: ["qx", "qy", "qz", "qw"] };
/** Of `humanoid`, whose head is its farthest part. */
const WIDEST_MISS = 8 * 1.8;

test.each([6, 100, 300, 800])(
  "each pellet among %i walkers that lean is judged as brute force judges it",
  async (count) => {
    const { netcode, add, frame } = await openRange({ walkers: { rotation, hitboxes: humanoid } });
    const next = seededRandom(count);
    const random = (extent) => (2 * next() - 1) * extent;
    const extent = 3 * Math.sqrt(count);
    const walkers = Array.from({ length: count }, (_, i) => add(`w${i}`, { x: random(extent), z: random(extent) }));
    const reasons = new Set();
    for (let round = 0; round < 5; round++) {
      for (const [i, walker] of walkers.entries()) {
        const lean = i % 5 === 0 ? 1 : 0.05;
        Object.assign(walker, { qx: random(lean), qy: random(1), qz: random(lean), qw: random(1) });
        walker.x += random(0.5);
        walker.z += random(0.5);
      }
      const seen = netcode.seenAt(frame() - 50 * next());
      const parts = [...seen.entities.walkers.keys()].flatMap((id) =>
        seen.hitboxes("walkers", id).map((shape) => ({ id, solid: packSolids([shape]) })),
      );
      // Enough shots for a frame to be searched both with an index and without.
      for (let shot = 0; shot < 12; shot++) {
        const aim = {
          origin: [random(extent), 1.2, random(extent)],
          direction: [random(1), random(shot % 4 === 0 ? 2 : 0.02), random(1)],
        };
        const options = { range: 25 * next(), pellets: 4, halfAngle: shot % 3 === 0 ? 1.2 : 0.08 };
        for (const pellet of seen.confirmShotgun(aim, options).pellets) {
          const { origin, direction, range } = pellet.ray;
          const [endless, ray] = [Infinity, range].map((length) => rayOf(origin, direction, 0, length));
          const met = { id: undefined, distance: Infinity };
          const near = { id: undefined, gap: WIDEST_MISS };
          for (const { id, solid } of parts) {
            if (castSolid(solid, 0, endless) && endless.distance < met.distance)
              Object.assign(met, { id, distance: endless.distance });
            gapToSolid(solid, 0, ray);
            if (ray.distance < near.gap) Object.assign(near, { id, gap: ray.distance });
          }
          reasons.add(pellet.reason);
          expect(pellet.reason).toBe(met.distance <= range ? undefined : met.id ? "out-of-range" : "missed");
          expect(pellet.id).toBe(met.id ?? near.id);
          if (pellet.reason === "missed" && near.id) expect(pellet.missedBy).toBeCloseTo(near.gap, 9);
          expect(seen.raycast(pellet.ray, { range })?.id).toBe(pellet.hit ? pellet.id : undefined);
        }
      }
    }
    expect(reasons.size).toBe(3);
  },
);

test.each(["first", "last"])("a miss names the nearest entity when a small type is tracked %s", async (place) => {
  const types = Object.entries({
    flies: { hitboxes: { body: sphere({ radius: 0.1 }) } },
    trucks: { hitboxes: { body: box({ size: [2, 2, 2] }) } },
  });
  const { add, look } = await openRange(Object.fromEntries(place === "first" ? types : types.reverse()));
  add("truck", { x: 2.5 }, "trucks");
  const fly = add("fly", { x: -0.7 }, "flies");
  expect(look().confirmHitscan(from10(0, 0))).toMatchObject({ id: "fly", missedBy: expect.closeTo(0.6) });
  fly.x = -1;
  expect(look().confirmHitscan(from10(0, 0))).toMatchObject({ id: "truck", missedBy: expect.closeTo(1.5) });
});

test("a filter may judge shots of its own while a shotgun's pellets are judged", async () => {
  const { add, look } = await openRange();
  add("near", { z: 0 });
  add("far", { z: -3 });
  add("aside", { x: 30 });
  const seen = look();
  const filter = ({ id }) => seen.confirmHitscan(from10(30, 1)).id === "aside" && id !== "near";
  const { targets } = seen.confirmShotgun(from10(0, 1), { pellets: 5, halfAngle: 0.001, filter });
  expect(targets).toMatchObject([{ id: "far", pellets: 5, hitboxes: { body: 5 } }]);
});
