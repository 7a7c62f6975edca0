import { box, button, posed, sphere, stances } from "colyseus-netcode";
import * as THREE from "three";
import { OBB } from "three/examples/jsm/math/OBB.js";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { humanoid, openRange } from "../hits/range.js";

const slab = (top, thickness) => box({ at: [0, top - thickness / 2, 0], size: [99, thickness, 99] });
const wall = (z, height, thickness = 0.2) => box({ at: [0, height / 2, z], size: [99, height, thickness] });
const vector = (numbers) => new THREE.Vector3(...numbers);

/** Walls as a renderer has them: surfaces with nothing inside. */
function hollow(shapes) {
  const meshes = shapes.map(({ at, size, rotation }) => {
    const mesh = new THREE.Mesh(
      new THREE.BoxGeometry(...size),
      new THREE.MeshBasicMaterial({ side: THREE.DoubleSide }),
    );
    mesh.position.set(...at);
    mesh.quaternion.set(...rotation);
    mesh.updateMatrixWorld();
    return mesh;
  });
  return {
    cast: ({ origin, direction, range }) =>
      new THREE.Raycaster(vector(origin), vector(direction), 0, range).intersectObjects(meshes)[0]?.distance,
  };
}

/** "me" stands at the origin. `build` sets the walls in one of the three ways, and `accepts` tries an origin. */
async function stand(kind = "shapes", spec = {}) {
  let built = [];
  const level = { position: spec.position ?? ["x", "y", "z"], hitboxes: posed({ reach: 200 }, () => ({ ...built })) };
  const range = await openRange({ players: { hitboxes: humanoid, ...spec }, level });
  const { netcode, add, look } = range;
  const shooter = add("me");
  add("level", {}, "level");
  let seen;
  const build = (...shapes) => {
    built = shapes;
    // The level is a wall in each case, or a shooter without hitboxes would be taken to be as large.
    if (kind !== "types") built = [];
    netcode.hits.setWalls({ types: ["level"], ...{ shapes: { shapes }, cast: hollow(shapes) }[kind] });
    seen = look("me");
  };
  const fire = (origin, options?) => seen.confirmHitscan({ origin, direction: [0, -1, 0] }, options);
  return { ...range, shooter, build, fire, accepts: (origin) => fire(origin).reason !== "bad-origin" };
}

describe.each(["shapes", "cast", "types"])("with walls from %s", (kind) => {
  test.each([
    ["hitboxes", {}],
    ["no hitboxes", { hitboxes: undefined }],
  ])("a shooter with %s cannot fire from under its floor, over its ceiling or beyond a tall wall", async (_, spec) => {
    const { shooter, build, accepts } = await stand(kind, spec);
    for (const [y, thickness] of [0, -0.05].flatMap((y) => [0.3, 0.01, 0].map((thickness) => [y, thickness]))) {
      shooter.y = y;
      build(slab(0, thickness), slab(2.5, thickness));
      expect([-3.2, -0.31, 3, 1.6].map((height) => accepts([0.2, height, 0]))).toEqual([false, false, false, true]);
      build(slab(0, thickness), wall(-0.5, 6, thickness));
      expect([accepts([0, 6.1, -0.8]), accepts([0, 1.6, -0.8]), accepts([0, 1.6, 3])]).toEqual([false, false, true]);
    }
  });

  test("a muzzle may reach over low cover, through a slit and round a shoulder, and a camera may follow", async () => {
    const { shooter, build, accepts } = await stand(kind);
    shooter.y = -0.2;
    build(slab(0, 0.3), wall(-0.5, 1.1), wall(1, 1.1));
    expect([accepts([0, 1.4, -0.9]), accepts([0.7, 2.2, 5]), accepts([0, 0.3, -0.9])]).toEqual([true, true, false]);
    build(wall(-0.5, 0.95), box({ at: [0, 3, -0.5], size: [99, 3.9, 0.2] }));
    expect(accepts([0, 1, -1.5])).toBe(true);
    build(box({ at: [-4.8, 0, -0.5], size: [10, 20, 0.2] }));
    expect([accepts([0.25, 1.4, -0.9]), accepts([-0.3, 1.4, -0.9])]).toEqual([true, false]);
  });

  test("a hitbox that pokes through a wall or a ceiling gives no shot from the far side", async () => {
    const { build, accepts } = await stand(kind);
    build(wall(-0.1, 9, 0.02), slab(1.4, 0.02));
    expect([accepts([0, 1, -0.15]), accepts([0, 1.65, 0]), accepts([0, 1, 0.5])]).toEqual([false, false, true]);
  });

  test("among random walls, an origin is accepted if the head or chest sees it, and never if no part does", async () => {
    const { sim, shooter, build, accepts } = await stand(kind, { rotation: { yaw: "yaw" } });
    const random = seededRandom(11);
    const within = (least, most) => least + (most - least) * random();
    const thickness = () => [0.01, 0.3, 1][Math.floor(within(0, 3))];
    const counts = { seen: 0, cutOff: 0 };
    for (let scene = 0; scene < 80; scene++) {
      Object.assign(shooter, { y: -within(0, 0.1), yaw: within(0, 6) });
      // Until its last place has left its trail.
      sim.advance(200);
      const at = (x, y, z) => vector([x, y + shooter.y, z]);
      const shapes = [slab(0, thickness())];
      if (random() < 0.5) shapes.push(box({ at: [0, within(2.4, 5), 0], size: [within(2, 20), thickness(), 20] }));
      const solidOf = ({ at, size, rotation }) => {
        const turn = new THREE.Matrix4().makeRotationFromQuaternion(new THREE.Quaternion(...rotation));
        return new OBB(vector(at), vector(size).multiplyScalar(0.5), new THREE.Matrix3().setFromMatrix4(turn));
      };
      while (shapes.length < 6) {
        const turn = new THREE.Quaternion().setFromEuler(
          new THREE.Euler(random() < 0.3 ? within(0, 3) : 0, within(0, 6), 0),
        );
        const size = [within(0.5, 12), within(1, 12), thickness()];
        const shape = box({ at: [within(-3, 3), 0, within(-3, 3)], size, rotation: turn.toArray() });
        // It may cut through the shoulders, but not the spine.
        if (!solidOf(shape).intersectsBox3(new THREE.Box3(at(-0.05, 0, -0.05), at(0.05, 1.85, 0.05))))
          shapes.push(shape);
      }
      build(...shapes);

      const solids = shapes.map(solidOf);
      const isClear = (from, to) => {
        const ray = new THREE.Ray(from, to.clone().sub(from).normalize());
        const blocks = (solid) => solid.intersectRay(ray, vector([]))?.distanceTo(from) <= from.distanceTo(to);
        return !solids.some((solid) => solid.containsPoint(from) || blocks(solid));
      };
      const parts = [];
      for (let y = 1.8; y > 0; y -= 0.0899) {
        const spine = at(0, y, 0);
        if (spine.y > 0) parts.push(spine);
        for (let turn = 0; turn < 12; turn++) {
          const part = at(0.37 * Math.cos(turn / 1.91), y, 0.37 * Math.sin(turn / 1.91));
          // As far out as walls allow.
          while (part.distanceTo(spine) > 0.01 && !isClear(spine, part)) part.lerp(spine, 0.1);
          if (spine.y > 0) parts.push(part);
        }
      }
      for (let shot = 0; shot < 40; shot++) {
        const origin = at(within(-1, 1), within(-0.5, 1), within(-1, 1));
        origin.setLength(within(0.2, 6.1));
        const label = JSON.stringify({ scene, origin });
        if ([1.65, 0.75].some((y) => isClear(at(0, y, 0), origin))) {
          counts.seen++;
          expect(accepts(origin.toArray()), label).toBe(true);
        } else if (!parts.some((part) => isClear(part, origin))) {
          counts.cutOff++;
          expect(accepts(origin.toArray()), label).toBe(false);
        }
      }
    }
    expect(Math.min(counts.seen, counts.cutOff)).toBeGreaterThan(800);
  });
});

test("an origin on a wall without thickness fires from the shooter's side of it", async () => {
  const { build, fire } = await stand("cast");
  build(slab(0, 0));
  for (const y of [1e-9, 0, -1e-9]) expect(fire([1, y, 0]).wall.distance).toBeGreaterThan(0);
});

test("a shooter whose position is on the face of a wall fires away from it, and not through it", async () => {
  const { build, accepts } = await stand();
  build(wall(-0.25, 9, 0.5));
  expect([accepts([0, 1.6, 0.5]), accepts([0, 1.6, -0.6])]).toEqual([true, false]);
});

test.each([
  ["a camera", undefined],
  ["a body that hangs from it", { body: box({ at: [0, -0.75, 0], size: [0.6, 1.8, 0.4] }) }],
])("a position at the eye, just under a ceiling, stays under it: %s", async (_, hitboxes) => {
  const { build, accepts } = await stand("shapes", { hitboxes });
  build(slab(0.25, 0.05));
  expect([accepts([0, 0, -0.5]), accepts([0, 0.5, 0])]).toEqual([true, false]);
});

test("a shooter who has stood up since the last frame may reach over cover", async () => {
  const body = (height) => ({ body: box({ at: [0, height / 2, 0], size: [0.6, height, 0.4] }) });
  const hitboxes = stances({ tall: body(1.8), low: body(0.8) }, ({ crouched }) => (crouched ? "low" : "tall"));
  const { shooter, build, accepts } = await stand("shapes", { hitboxes, fields: { crouched: "hold" } });
  shooter.crouched = true;
  build(wall(-0.5, 1.4));
  shooter.crouched = false;
  expect(accepts([0, 1.6, -0.9])).toBe(true);
});

test("a shooter who walks upside down has the floor above", async () => {
  const { shooter, build, accepts } = await stand("shapes", { rotation: { quaternion: ["qx", "qy", "qz", "qw"] } });
  Object.assign(shooter, { y: 0.05, qx: 1, qw: 0 });
  build(slab(0.3, 0.3));
  expect([accepts([0, -1.6, 0]), accepts([0, 1.6, 0])]).toEqual([true, false]);
});

test.each([
  ["a ball seen from above", sphere({ radius: 16 }), 20, 1],
  ["a sprite that stands on its floor", box({ at: [0, 16], size: [16, 32] }), 0, 1],
  ["a sprite that has sunk into it, with y down", box({ at: [0, -16], size: [16, 32] }), -2, -1],
])("in 2D, %s fires only from its own side of a wall", async (_, body, y, up) => {
  const { shooter, build, accepts } = await stand("shapes", { position: ["x", "y"], hitboxes: { body } });
  shooter.y = up * y;
  build(box({ at: [0, -4 * up, 0], size: [999, 8, 1] }), box({ at: [6, 0, 0], size: [1, 999, 1] }));
  expect([accepts([-20, 24 * up]), accepts([0, -12 * up]), accepts([8, 24 * up])]).toEqual([true, false, false]);
});

describe("a shooter on the move", () => {
  test.each([
    ["predicted", { predict: { fields: ["x"], step() {} } }],
    ["sending its pose", {}],
  ])("%s, fires from its trail but not from under it", async (_, spec) => {
    const definition = spec.predict && { input: { fire: button() } };
    const types = { players: { hitboxes: humanoid, teleportDistance: 99, ...spec } };
    const { sim, netcode, add } = await openRange(types, { definition });
    const shooter = add("me");
    netcode.hits.setWalls({
      shapes: [slab(0, 0.3), wall(-0.5, 6)].map((shape) => ({ ...shape, size: [999, shape.size[1], shape.size[2]] })),
    });
    netcode.onTick(() => (shooter.x += 2));
    sim.advance(500);
    const seen = netcode.seenAt(netcode.nowMs - 100, "me");
    const reason = (ahead, y, z) =>
      seen.confirmHitscan({ origin: [shooter.x + ahead, y, z], direction: [0, 1, 0] }).reason;
    for (const ahead of spec.predict ? [0, -8, -14] : [0, -8, -14, 10]) {
      expect([reason(ahead, 1.6, 0), reason(ahead, -3.2, 0), reason(ahead, 6.1, -0.8)]).toEqual([
        "missed",
        "bad-origin",
        "bad-origin",
      ]);
    }
  });

  test("cannot fire from inside a closed room that it has just run round", async () => {
    const { sim, netcode, shooter, build } = await stand("cast", { teleportDistance: 99 });
    shooter.x = -3;
    build(box({ at: [0, 0, 0], size: [4, 20, 4] }));
    sim.advance(300);
    for (const [x, z] of [
      [-3, 3],
      [3, 3],
      [3, 0],
    ]) {
      Object.assign(shooter, { x, z });
      sim.advance(50);
    }
    const seen = netcode.seenAt(netcode.nowMs - 250, "me");
    const reason = (x) => seen.confirmHitscan({ origin: [x, 1.6, 0], direction: [0, 1, 0] }).reason;
    expect([-3, 0, 3].map(reason)).toEqual(["missed", "bad-origin", "missed"]);
  });

  test("cannot fire from under the floor where it has just landed, nor where it has just died", async () => {
    const { netcode, shooter, build, fire } = await stand();
    build(slab(0, 0.3));
    netcode.cut(Object.assign(shooter, { x: 30 }));
    const reasons = [0, 30].flatMap((x) => [1.6, -3.2].map((y) => fire([x, y, 0], { trades: true }).reason));
    expect(reasons).toEqual(["missed", "shooter-gone", "missed", "shooter-gone"]);
  });
});

test("a weapon with a smaller cap cannot start beyond a door that is shut in the picture that it tests", async () => {
  const { sim, netcode, add } = await openRange({
    players: { hitboxes: humanoid },
    doors: { hitboxes: { door: wall(0, 9) } },
  });
  add("me");
  netcode.hits.setWalls({ types: ["doors"] });
  sim.advance(500);
  add("door", { z: -1 }, "doors");
  sim.advance(200);
  const seen = netcode.seenAt(netcode.nowMs - 400, "me");
  const reason = (options?) => seen.confirmHitscan({ origin: [0, 1, -2], direction: [0, 0, -1] }, options).reason;
  expect([reason(), reason({ maxRewindMs: 50 })]).toEqual(["missed", "bad-origin"]);
});
