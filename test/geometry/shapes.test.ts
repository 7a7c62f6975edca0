import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import fc from "fast-check";
import * as THREE from "three";
import { beforeAll, describe, expect, test } from "vitest";
import { box, capsule, sphere } from "../../src/definition/hitboxes.js";
import { measureGap, Region } from "../../src/geometry/convex.js";
import { gapToSolid } from "../../src/geometry/gap.js";
import { castSolid } from "../../src/geometry/ray.js";
import { shapeReach } from "../../src/geometry/shapes.js";
import { AXES, BOUND, nearestPoint, packSolid, packSolids } from "../../src/geometry/solids.js";
import { between, rayOf, runs, vector } from "./arbitraries.js";

beforeAll(() => RAPIER.init());

const rotation = fc.tuple(between(-1, 1), between(-1, 1), between(-1, 1), between(0.01, 1));
const shapes = {
  sphere: fc.record({ at: vector(1), radius: between(0.1, 2) }).map(sphere),
  capsule: fc.record({ from: vector(2), to: vector(2), radius: between(0.1, 1) }).map(capsule),
  box: fc.record({ at: vector(1), size: vector(3).map((v) => v.map((n) => Math.abs(n) + 0.1)), rotation }).map(box),
};
const anyShape = fc.oneof(...Object.values(shapes));
const v3 = (v) => new THREE.Vector3(...v);
const UPRIGHT = { x: 0, y: 0, z: 0, w: 1 };

/** The same shape in Rapier, with its position and rotation. */
function inRapier(shape, grow = 0) {
  if (shape.kind === "sphere") return [new RAPIER.Ball(shape.radius + grow), v3(shape.at), UPRIGHT];
  if (shape.kind === "box") {
    const [x, y, z] = shape.size.map((n) => n / 2 + grow);
    return [new RAPIER.Cuboid(x, y, z), v3(shape.at), new THREE.Quaternion(...shape.rotation)];
  }
  const axis = v3(shape.to).sub(v3(shape.from));
  const turn = new THREE.Quaternion().setFromUnitVectors(v3([0, 1, 0]), axis.clone().normalize());
  return [new RAPIER.Capsule(axis.length() / 2, shape.radius + grow), v3(shape.from).lerp(v3(shape.to), 0.5), turn];
}

/** The distance from a point to a shape, by three.js. */
function distanceTo(shape, point) {
  if (shape.kind === "sphere") return Math.max(0, new THREE.Sphere(v3(shape.at), shape.radius).distanceToPoint(point));
  if (shape.kind === "capsule") {
    const onAxis = new THREE.Line3(v3(shape.from), v3(shape.to)).closestPointToPoint(point, true, v3([]));
    return Math.max(0, onAxis.distanceTo(point) - shape.radius);
  }
  const local = point.clone().sub(v3(shape.at));
  local.applyQuaternion(new THREE.Quaternion(...shape.rotation).invert());
  return new THREE.Box3().setFromCenterAndSize(v3([]), v3(shape.size)).distanceToPoint(local);
}

/** The least of a convex function between 0 and `end`. */
function least(f, end) {
  let [low, high] = [0, end];
  for (let i = 0; i < 70; i++) {
    const third = (high - low) / 3;
    if (f(low + third) <= f(high - third)) high -= third;
    else low += third;
  }
  return f(low);
}

const towards = (origin, target, radius = 0) => rayOf(origin, v3(target).sub(v3(origin)).toArray(), radius);
const pointOn = (ray, t) => v3([ray.x + t * ray.dx, ray.y + t * ray.dy, ray.z + t * ray.dz]);

describe.each(Object.entries(shapes))("a %s", (_, arbitrary) => {
  test("meets a ray where Rapier says, with the same normal", () => {
    let hits = 0;
    const agrees = (shape, origin, target) => {
      const ray = towards(origin, target);
      const theirRay = new RAPIER.Ray(v3(origin), v3([ray.dx, ray.dy, ray.dz]));
      const cast = (grow) => {
        const [theirs, position, turn] = inRapier(shape, grow);
        return theirs.castRayAndGetNormal(theirRay, position, turn, 100, true);
      };
      // Rapier works in 32 bits, so our answer must lie between those for a slightly smaller and larger shape.
      const [smaller, larger] = [cast(-2e-3), cast(2e-3)];
      if (!castSolid(packSolids([shape]), 0, ray)) return expect(smaller).toBeNull();
      hits++;
      expect(ray.distance).toBeGreaterThanOrEqual(larger.timeOfImpact);
      if (!smaller || ray.distance === 0) return;
      expect(ray.distance).toBeLessThanOrEqual(smaller.timeOfImpact);
      const [a, b] = [smaller, larger].map(({ normal }) => new THREE.Vector3().copy(normal));
      if (a.dot(b) > 0.999) expect(a.dot(v3([ray.nx, ray.ny, ray.nz]))).toBeGreaterThan(0.99);
    };
    fc.assert(
      fc.property(arbitrary, vector(6), vector(1.5), (...drawn) => void agrees(...drawn)),
      runs(1000),
    );
    expect(hits).toBeGreaterThan(200);
  });

  test("stops a swept ball at the first place where three.js finds them touching", () => {
    let hits = 0;
    fc.assert(
      fc.property(arbitrary, vector(8), vector(2), between(0, 1), (shape, origin, target, radius) => {
        const ray = towards(origin, target, radius);
        const gapAt = (t) => distanceTo(shape, pointOn(ray, t));
        if (!castSolid(packSolids([shape]), 0, ray)) {
          expect(least(gapAt, 30)).toBeGreaterThan(radius);
        } else if (ray.distance === 0) {
          expect(gapAt(0)).toBeLessThanOrEqual(radius + 1e-9);
        } else {
          hits++;
          expect(gapAt(ray.distance)).toBeCloseTo(radius, 8);
          expect(gapAt(ray.distance - 1e-4)).toBeGreaterThan(radius);
          const contact = pointOn(ray, ray.distance).addScaledVector(v3([ray.nx, ray.ny, ray.nz]), -radius);
          expect(distanceTo(shape, contact)).toBeCloseTo(0, 8);
        }
      }),
      runs(1000),
    );
    expect(hits).toBeGreaterThan(200);
  });

  test("is as far from a point as three.js says, and never beyond its reach", () => {
    const out = new Float64Array(4);
    fc.assert(
      fc.property(arbitrary, vector(4), (shape, point) => {
        nearestPoint(packSolids([shape]), 0, point, out);
        expect(out[3]).toBeCloseTo(distanceTo(shape, v3(point)), 9);
        expect(distanceTo(shape, v3(out))).toBeCloseTo(0, 9);
        expect(v3(out).length()).toBeLessThanOrEqual(shapeReach(shape) + 1e-9);
      }),
      runs(500),
    );
  });

  test("overlaps another shape when Rapier says so", () => {
    const region = new Region();
    const counts = [0, 0];
    fc.assert(
      fc.property(arbitrary, shapes.box, vector(3), (shape, drawn, at) => {
        const other = { ...drawn, at };
        packSolid(other, region.solid, 0);
        measureGap(region, packSolids([shape]), 0);
        const touching = region.gap === 0;
        counts[Number(touching)]++;
        const [a, ...placeA] = inRapier(shape, touching ? 2e-3 : -2e-3);
        expect(a.intersectsShape(...placeA, ...inRapier(other))).toBe(touching);
      }),
      runs(1000),
    );
    expect(Math.min(...counts)).toBeGreaterThan(100);
  });

  test("is as far from a segment as three.js says", () => {
    const region = new Region();
    fc.assert(
      fc.property(arbitrary, vector(5), vector(5), (shape, from, to) => {
        packSolid(capsule({ from, to, radius: 0 }), region.solid, 0);
        measureGap(region, packSolids([shape]), 0);
        const expected = least((t) => distanceTo(shape, v3(from).lerp(v3(to), t)), 1);
        expect(region.gap).toBeCloseTo(expected, 6);
      }),
      runs(500),
    );
  });
});

describe("the gap from a ray to a shape is what three.js finds", () => {
  // Whole numbers make rays that run along faces and edges, and boxes with no depth.
  const whole = (low, high) => fc.tuple(...[0, 1, 2].map(() => fc.integer({ min: low, max: high })));
  const aligned = fc.oneof(
    fc.record({ at: whole(-1, 1), size: whole(0, 2), rotation: fc.constantFrom([0, 0, 0, 1], [0, 1, 0, 1]) }).map(box),
    fc.record({ from: whole(-1, 1), to: whole(2, 3), radius: fc.constant(0.5) }).map(capsule),
  );

  test.each([
    ["at any angle", anyShape, vector(5), vector(1)],
    ["along its axes", aligned, whole(-3, 3), whole(-1, 1).filter((way) => way.some(Boolean))],
  ])("%s", (_, shapes, origins, directions) => {
    const lengths = fc.oneof(between(0, 8), fc.constant(Infinity));
    fc.assert(
      fc.property(shapes, origins, directions, lengths, between(-1, 1), (shape, origin, direction, length, size) => {
        const ray = rayOf(origin, direction, Math.max(0, size), length);
        gapToSolid(packSolids([shape]), 0, ray);
        const expected = least((t) => distanceTo(shape, pointOn(ray, t)), Math.min(length, 30));
        expect(ray.distance).toBeCloseTo(Math.max(0, expected - ray.radius), 7);
      }),
      runs(1500),
    );
  });
});

test("a cone overlaps what Rapier finds between the hulls just inside and outside it", () => {
  const region = new Region();
  const counts = [0, 0];
  const hull = (range, half) => {
    const points = [0, 0, 0, range, 0, 0];
    for (let ring = 1; ring <= 6; ring++) {
      for (let i = 0; i < 20; i++) {
        const point = new THREE.Vector3().setFromSphericalCoords(range, (half * ring) / 6, (i * Math.PI) / 10);
        points.push(point.y, point.x, point.z);
      }
    }
    return new RAPIER.ConvexPolyhedron(new Float32Array(points), null);
  };
  fc.assert(
    fc.property(anyShape, vector(4), between(1, 6), between(0.1, 1.5), (shape, apex, range, half) => {
      Object.assign(region, { isCone: true, cos: Math.cos(half), sin: Math.sin(half) });
      region.solid.set(apex);
      region.solid[AXES] = 1;
      region.solid[BOUND] = range;
      measureGap(region, packSolids([shape]), 0);
      const touching = region.gap === 0;
      counts[Number(touching)]++;
      const cone = touching ? hull(range * 1.03, half + 0.02) : hull(range, half);
      expect(cone.intersectsShape(v3(apex), UPRIGHT, ...inRapier(shape, touching ? 2e-3 : -2e-3))).toBe(touching);
    }),
    runs(400),
  );
  expect(Math.min(...counts)).toBeGreaterThan(40);
});

test("flat boxes overlap as Rapier's do when given depth", () => {
  const flat = fc.record({ at: vector(2), size: fc.tuple(between(0.1, 3), between(0.1, 3)), rotation: between(0, 7) });
  const region = new Region();
  fc.assert(
    fc.property(flat, flat, (...drawn) => {
      const [a, b] = drawn.map((options) => box({ ...options, at: options.at.slice(0, 2) }));
      packSolid(a, region.solid, 0);
      measureGap(region, packSolids([b]), 0);
      const deep = (shape, grow) => inRapier({ ...shape, size: [shape.size[0], shape.size[1], 1] }, grow);
      const [theirs, ...place] = deep(a, region.gap === 0 ? 2e-3 : -2e-3);
      expect(theirs.intersectsShape(...place, ...deep(b, 0))).toBe(region.gap === 0);
    }),
    runs(1000),
  );
});

describe("awkward rays have a defined answer", () => {
  const cube = box({ size: [2, 2, 2] });
  const ball = sphere({ radius: 1 });
  const pill = capsule({ from: [-1, 0, 0], to: [1, 0, 0], radius: 1 });
  test.each([
    ["from inside a box", cube, [0.5, 0, 0], [1, 0, 0], 0],
    ["from a sphere's centre", ball, [0, 0, 0], [1, 0, 0], 0],
    ["from a capsule's axis", pill, [0, 0, 0], [1, 0, 0], 0],
    ["along a face", cube, [-5, 1, 0], [1, 0, 0], 4],
    ["along an edge", cube, [-5, 1, 1], [1, 0, 0], 4],
    ["just off a face", cube, [-5, 1.000001, 0], [1, 0, 0], undefined],
    ["along a capsule's axis", pill, [-5, 0, 0], [1, -0, 0], 3],
    ["away from a box", cube, [1.5, 0, 0], [1, 0, 0], undefined],
    ["in the plane of a flat box", box({ size: [2, 2], rotation: Math.PI / 2 }), [-5, 0, 0], [1, 0, 0], 4],
    ["from very far", ball, [-1e7, 0, 0], [1, 0, 0], 1e7 - 1],
    ["at a capsule with no length", capsule({ from: [0, 0], to: [0, 0], radius: 1 }), [-5, 0, 0], [1, 0, 0], 4],
  ])("%s", (_, shape, origin, direction, distance) => {
    const ray = rayOf(origin, direction);
    expect(castSolid(packSolids([shape]), 0, ray)).toBe(distance !== undefined);
    if (distance === undefined) return;
    expect(ray.distance).toBeCloseTo(distance, 6);
    expect(ray.nx).toBeCloseTo(-1, 6);
  });
});
