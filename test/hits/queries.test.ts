import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { box, capsule, sphere } from "colyseus-netcode";
import { connectNetcode, drawnQueries } from "colyseus-netcode/client";
import * as THREE from "three";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { measureGap, Region } from "../../src/geometry/convex.js";
import { castSolid } from "../../src/geometry/ray.js";
import { packSolid, packSolids } from "../../src/geometry/solids.js";
import { rayOf } from "../geometry/arbitraries.js";
import { clientOf } from "../support/internals.js";
import { version } from "../support/versions.js";
import { from10, humanoid, openRange } from "./range.js";

const ids = (hits) => hits.map(({ id }) => id);
const wallAt = (z) => box({ at: [0, 0, z], size: [20, 20, 0.2] });

async function queue() {
  const range = await openRange();
  for (const [id, z] of Object.entries({ far: -6, near: 0, middle: -3 })) range.add(id, { z });
  return range;
}

test("a piercing ray gives each entity once, nearest first, up to its range or a wall", async () => {
  const { netcode, look } = await queue();
  const seen = look();
  expect(ids(seen.raycastAll(from10(0, 1.5)))).toEqual(["near", "middle", "far"]);
  expect(ids(seen.raycastAll(from10(0, 1), { range: 12 }))).toEqual(["near"]);
  netcode.hits.setWalls({ shapes: [wallAt(-4)] });
  expect(ids(seen.raycastAll(from10(0, 1)))).toEqual(["near", "middle"]);
  expect(seen.raycastAll(from10(0, 1), { throughWalls: true })).toHaveLength(3);
  expect(seen.raycastWalls(from10(0, 1))).toEqual({
    point: [0, 1, expect.closeTo(-3.9)],
    normal: [0, 0, 1],
    distance: 13.9,
  });
});

test("every query skips the shooter and takes a filter, which may run queries of its own", async () => {
  const { look } = await queue();
  const seen = look("near");
  const queries = [
    (options) => [seen.raycast(from10(0, 1), options)],
    (options) => seen.raycastAll(from10(0, 1), options),
    (options) => [seen.sweepSphere(from10(0.5, 1), { radius: 0.3, ...options })],
    (options) => seen.overlapSphere({ at: [0, 1, 1], radius: 9 }, options),
    (options) => seen.overlapBox({ at: [0, 1, 1], size: [1, 1, 18] }, options),
    (options) => seen.overlapCone(from10(0, 1), { range: 20, halfAngle: 0.1, ...options }),
  ];
  for (const query of queries) {
    expect(query({})[0].id).toBe("middle");
    expect(query({ includeShooter: true })[0].id).toBe("near");
    expect(ids(query({ filter: ({ id }) => id !== query({})[0].id }))).toEqual(["far"]);
  }
});

test("what a client puts in its shot cannot change a query's options", async () => {
  const { netcode, look } = await queue();
  netcode.hits.setWalls({ shapes: [wallAt(5)] });
  expect(look().raycast({ ...from10(0, 1), throughWalls: true, radius: 50 })).toBeUndefined();
});

test("a swept ball reports how far its centre went and where it touched", async () => {
  const { look } = await queue();
  const hit = look().sweepSphere(from10(0, 1), { radius: 0.25 });
  expect(hit).toMatchObject({ distance: expect.closeTo(9.55), point: [0, 1, expect.closeTo(0.2)], normal: [0, 0, 1] });
});

test("a blast on the floor reaches those in its sight, by their nearest hitbox", async () => {
  const { netcode, look } = await queue();
  netcode.hits.setWalls({ shapes: [wallAt(-4), box({ at: [0, -0.5, 0], size: [99, 1, 99] })] });
  const seen = look();
  expect(seen.overlapSphere({ at: [0, 0, -2], radius: 5 })).toMatchObject([
    { id: "middle", hitbox: "body", distance: expect.closeTo(0.8), normal: [0, expect.closeTo(0), 1] },
    { id: "near", hitbox: "body", distance: expect.closeTo(1.8) },
  ]);
  expect(seen.overlapSphere({ at: [0, 3, 0], radius: 1.3 })).toMatchObject([{ hitbox: "head" }]);
  const onWall = seen.raycastWalls({ origin: [5, 1.1, 3], direction: [-0.3, 0.01, -1] }).point;
  expect(ids(seen.overlapSphere({ at: onWall, radius: 5 }))).toEqual(["middle", "near"]);
});

test("a door that was shut when viewed blocks the shot, though it is open now", async () => {
  const doors = { hitboxes: { leaf: box({ at: [0, 1, 0], size: [1, 2, 0.1] }) } };
  const { netcode, add, look } = await openRange({ players: { hitboxes: humanoid }, doors });
  netcode.hits.setWalls({ types: ["doors"] });
  add("victim");
  const door = add("gate", { z: 5 }, "doors");
  const shut = look();
  door.x = 0.8;
  const open = look();
  const wall = { type: "doors", id: "gate", distance: expect.closeTo(4.95) };
  expect(shut.confirmHitscan(from10(0, 1))).toMatchObject({ hit: false, reason: "blocked", id: "victim", wall });
  expect(shut.raycastAll(from10(0, 1), { filter: ({ type }) => type === "players" })).toEqual([]);
  expect(shut.raycast(from10(0, 1), { types: ["doors", "players"] })?.entity).toBe(door);
  expect(open.confirmHitscan(from10(0, 1)).hit).toBe(true);
});

test("walls can live in Rapier", async () => {
  await RAPIER.init();
  const world = new RAPIER.World({ x: 0, y: 0, z: 0 });
  world.createCollider(RAPIER.ColliderDesc.cuboid(2, 0.6, 0.1).setTranslation(0, 0.6, 5));
  world.step();
  const { netcode, look } = await queue();
  const xyz = ([x, y, z]) => ({ x, y, z });
  netcode.hits.setWalls({
    cast({ origin, direction, range }) {
      const hit = world.castRayAndGetNormal(new RAPIER.Ray(xyz(origin), xyz(direction)), range, true);
      return hit && { distance: hit.timeOfImpact, normal: hit.normal };
    },
  });
  const seen = look();
  expect(seen.confirmHitscan(from10(0, 1))).toMatchObject({
    reason: "blocked",
    wall: { distance: expect.closeTo(4.9) },
  });
  expect(seen.confirmHitscan(from10(0, 1.65))).toMatchObject({ hit: true, hitbox: "head" });
  expect(seen.overlapSphere({ at: [0, 0.1, 5.5], radius: 6 })).toEqual([]);
});

test("a raw hit on a life that has ended carries no entity to hurt", async () => {
  const { netcode, state, look } = await queue();
  const seen = look();
  netcode.cut(state.players.get("near"));
  state.players.delete("middle");
  expect(seen.raycastAll(from10(0, 1)).map(({ entity }) => entity)).toEqual([
    undefined,
    undefined,
    state.players.get("far"),
  ]);
});

test.each([
  ["extrapolated", 20, { extrapolateMs: 200 }],
  ["extrapolated", 140, { extrapolateMs: 200 }],
  ["simulated", 140, { simulate: (entity, dt) => (entity.z += 40 * dt * Math.sin(entity.x)) }],
])("during a stall, %s entities are found where they are drawn, among %i", async (_, count, spec) => {
  const hitboxes = { ball: sphere({ radius: 0.3 }) };
  version("0.16").schema.Encoder.BUFFER_SIZE = 64 * 1024;
  const { sim, netcode, game, add } = await openRange({ balls: { hitboxes, ...spec } });
  const random = seededRandom(count);
  const balls = Array.from({ length: count }, (_, i) => add(`b${i}`, { x: 99 * random(), z: 99 * random() }));
  netcode.onTick(() => {
    for (const [i, ball] of balls.entries()) ball.x += 0.4 * Math.sin(i);
  });
  const net = connectNetcode((await sim.join({ link: "clean" })).room, game);
  sim.everyFrame((nowMs) => net.update(nowMs));
  const drawn = drawnQueries(net);
  sim.advance(1000);
  sim.stallServer(1000);
  for (const ms of [120, 60, 200]) {
    sim.advance(ms);
    for (const [id, { x, z }] of net.entities.balls) {
      expect(ids(drawn.raycastAll({ origin: [x, 5, z], direction: [0, -1, 0] }))).toContain(id);
      expect(ids(drawn.raycastAll({ origin: [x, 0, z - 1], direction: [0, 0, 1] }, { range: 1 }))).toContain(id);
      expect(ids(drawn.overlapSphere({ at: [x, 0, z], radius: 0.1 }))).toContain(id);
    }
  }
  expect(net.entities.balls.size).toBe(count);
  expect(clientOf(net).picture.view[spec.simulate ? "aheadMs" : "overMs"]).toBeGreaterThan(200);
});

test.each(["x", "y", "z"])("a tall body is hit however it leans and turns, with %s up", async (up) => {
  const along = (height) => ["x", "y", "z"].map((axis) => (axis === up ? height : 0.1));
  const hitboxes = { head: sphere({ at: along(3), radius: 0.05 }) };
  const rotation = { quaternion: ["qx", "qy", "qz", "qw"] };
  const { netcode, add, frame } = await openRange({ poles: { hitboxes, rotation } }, { definition: { up } });
  const pole = add("pole");
  const random = seededRandom(3);
  const signed = () => 2 * random() - 1;
  frame();
  for (let i = 0; i < 150; i++) {
    const lean = [0, 0.02, 0.1, 0.3, 1][Math.floor(i / 30)];
    const length = 0.5 + random();
    for (const axis of "xyzw") pole[`q${axis}`] = length * signed() * (axis === up || axis === "w" ? 1 : lean);
    const seen = netcode.seenAt(frame() - 50 * random());
    const [{ at }] = seen.hitboxes("poles", "pole");
    for (let ray = 0; ray < 8; ray++) {
      const direction = [signed(), signed(), signed()];
      expect(seen.raycast({ origin: at.map((n, k) => n - 5 * direction[k]), direction })?.id).toBe("pole");
    }
  }
});

test("an entity that is simulated forward is hit where it is drawn, outside its frames", async () => {
  const simulate = (bullet, dt) => {
    bullet.x += 1000 * dt;
  };
  const { netcode, add, frame } = await openRange({
    bullets: { simulate, hitboxes: { ball: sphere({ radius: 0.1 }) } },
  });
  add("a");
  const before = frame();
  frame();
  expect(netcode.seenAt(before + 20).raycast(from10(20, 0))?.id).toBe("a");
});

test("mistakes in the game's own options are named", async () => {
  const { netcode, look } = await queue();
  const seen = look();
  expect(() => seen.raycast(from10(0, 1), { types: ["playerz"] })).toThrow(/"playerz".*players/);
  expect(() => seen.raycast(from10(0, 1), { range: Number.NaN })).toThrow(/range is NaN/);
  expect(() => seen.overlapCone(from10(0, 1), { range: 2, halfAngle: 45 })).toThrow(/halfAngle is 45.*radians/);
  expect(() => seen.overlapSphere({ at: [0, 0, 0], radius: -1 })).toThrow(/negative/);
  expect(() => netcode.hits.setWalls({ shapes: [box({ size: [1] })] })).toThrow(/Wall 0/);
});

describe.each([12, 300])("among %i entities that move, turn, teleport, come and go", (count) => {
  const hitboxes = {
    head: sphere({ at: [0, 1, 0], radius: 0.4 }),
    arm: capsule({ from: [-1, 0, 0], to: [1, 0.5, 0], radius: 0.2 }),
    body: box({ at: [0, -0.5, 0.2], size: [0.6, 1.5, 0.4], rotation: [1, 2, 3, 4] }),
  };

  /** Every hitbox in the picture, placed by three.js. */
  function everyHitbox(seen) {
    return [...seen.entities.things].flatMap(([id, { x, y, z, qx, qy, qz, qw }]) => {
      const turn = new THREE.Quaternion(qx, qy, qz, qw).normalize();
      const move = (point) => new THREE.Vector3(...point).applyQuaternion(turn).add({ x, y, z });
      const { head, arm, body } = hitboxes;
      return [
        sphere({ ...head, at: move(head.at) }),
        capsule({ ...arm, from: move(arm.from), to: move(arm.to) }),
        box({ ...body, at: move(body.at), rotation: turn.clone().multiply(new THREE.Quaternion(...body.rotation)) }),
      ].map((shape) => ({ id, solid: packSolids([shape]) }));
    });
  }

  test("every query agrees with brute force", async () => {
    const rotation = { quaternion: ["qx", "qy", "qz", "qw"] };
    const { netcode, state, add, frame } = await openRange({ things: { rotation, hitboxes, teleportDistance: 8 } });
    const next = seededRandom(count);
    const random = (extent) => (2 * next() - 1) * extent;
    const extent = 1.5 * Math.cbrt(count);
    const point = () => [random(extent), random(extent), random(extent)];
    const region = new Region();
    const unique = (found) => [...new Set(ids(found))].sort();
    const gapFrom = (shape) => {
      packSolid(shape, region.solid, 0);
      return ({ solid }) => {
        measureGap(region, solid, 0);
        return region.gap;
      };
    };
    const totals = { hits: 0, overlaps: 0, misses: 0 };
    for (let round = 0, serial = 0; round < 30; round++) {
      while (state.things.size < count)
        add(`e${serial++}`, { x: random(extent), y: random(extent), z: random(extent) });
      for (const [id, thing] of [...state.things]) {
        for (const field of ["x", "y", "z"]) thing[field] += random(next() < 0.02 ? 12 : 0.7);
        for (const field of rotation.quaternion) thing[field] = random(1);
        if (next() < 0.03) state.things.delete(id);
      }
      const now = frame();
      for (const seen of [netcode.seenAt(now), netcode.seenAt(now - next() * 120)]) {
        const all = everyHitbox(seen);
        for (let i = 0; i < 6; i++) {
          const aim = { origin: point(), direction: i === 0 ? [0, 1, 0] : point() };
          const [range, radius] = [next() * 3 * extent, i % 2 ? next() : 0];
          const ray = rayOf(aim.origin, aim.direction, radius, range);
          const met = all.flatMap(({ id, solid }) =>
            castSolid(solid, 0, ray) ? [{ id, distance: ray.distance }] : [],
          );
          const nearest = Math.min(...met.map(({ distance }) => distance));
          expect(seen.sweepSphere(aim, { range, radius })?.distance ?? Infinity).toBeCloseTo(nearest, 6);
          if (radius === 0) expect(ids(seen.raycastAll(aim, { range })).sort()).toEqual(unique(met));
          totals.hits += met.length;

          const { missedBy } = seen.confirmHitscan(aim, { range, radius });
          const to = aim.origin.map((n, k) => n + range * [ray.dx, ray.dy, ray.dz][k]);
          if (missedBy !== undefined) {
            expect(missedBy).toBeCloseTo(Math.min(...all.map(gapFrom(capsule({ from: aim.origin, to, radius })))), 6);
            totals.misses++;
          }

          const ball = { at: aim.origin, radius: next() * 4 };
          const crate = { at: aim.origin, size: [next() * 9, next(), 3], rotation: [...point(), 1] };
          for (const [found, shape] of [
            [seen.overlapSphere(ball), sphere(ball)],
            [seen.overlapBox(crate), box(crate)],
          ]) {
            const gap = gapFrom(shape);
            expect(ids(found).sort()).toEqual(unique(all.filter((hitbox) => gap(hitbox) === 0)));
            totals.overlaps += found.length;
          }

          const halfAngle = (next() * Math.PI) / 2;
          const cone = Object.assign(new Region(), {
            isCone: true,
            cos: Math.cos(halfAngle),
            sin: Math.sin(halfAngle),
          });
          cone.solid.set([...aim.origin, 5, 0, ray.dx, ray.dy, ray.dz]);
          const inCone = all.filter(({ solid }) => {
            measureGap(cone, solid, 0);
            return cone.gap === 0;
          });
          expect(ids(seen.overlapCone(aim, { range: 5, halfAngle })).sort()).toEqual(unique(inCone));
        }
      }
    }
    expect(Math.min(...Object.values(totals))).toBeGreaterThan(25);
  });
});
