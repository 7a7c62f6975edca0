import type { Box, Shape } from "../../src/geometry/shapes.js";
import { writeAxes } from "../../src/geometry/solids.js";
import { cross, dot, normalise, offset, type Vec3 } from "../../src/geometry/vector.js";

export type Point = Readonly<Vec3>;
export type Point2 = readonly [x: number, y: number];

const axes = /* @__PURE__ */ new Float64Array(9);

/** Bits 1, 2 and 4 of a corner's index say on which side of the box's x, y and z it lies. */
export function cornersOf({ at, size, rotation }: Box): Vec3[] {
  writeAxes(rotation, 0, axes, 0, 3);
  const corners: Vec3[] = [];
  for (let corner = 0; corner < 8; corner++) {
    const x = (corner & 1 ? 0.5 : -0.5) * size[0];
    const y = (corner & 2 ? 0.5 : -0.5) * size[1];
    const z = (corner & 4 ? 0.5 : -0.5) * size[2];
    corners.push([
      at[0] + x * axes[0] + y * axes[3] + z * axes[6],
      at[1] + x * axes[1] + y * axes[4] + z * axes[7],
      at[2] + x * axes[2] + y * axes[5] + z * axes[8],
    ]);
  }
  return corners;
}

/** A point that moves with a shape. */
export const anchorOf = (shape: Shape): Point => (shape.kind === "capsule" ? shape.from : shape.at);

/** Unit vectors along a direction, to its right and above it, where `up` is the index of an axis. */
export function basisAbout(direction: Point, up: number): [along: Vec3, right: Vec3, above: Vec3] {
  const axis = (index: number): Vec3 => [+(index % 3 === 0), +(index % 3 === 1), +(index % 3 === 2)];
  let along: Vec3 = [...direction];
  if (!(normalise(along) > 0)) along = axis(up + 1);
  let right = cross(along, axis(up));
  if (normalise(right) < 1e-6) right = axis(up + 1);
  return [along, right, cross(right, along)];
}

/** A shape's outline as seen at right angles to `x` and `y`, measured from `origin`. */
export function silhouette(shape: Shape, origin: Point, x: Point, y: Point): Point2[] {
  const core = shape.kind === "box" ? cornersOf(shape) : shape.kind === "sphere" ? [shape.at] : [shape.from, shape.to];
  const radius = shape.kind === "box" ? 0 : shape.radius;
  const steps = radius > 0 ? 32 : 1;
  return hull(
    core.flatMap((point) => {
      const from = offset(point, origin, -1);
      return Array.from({ length: steps }, (_, i): Point2 => {
        const angle = (2 * Math.PI * i) / steps;
        return [dot(from, x) + radius * Math.cos(angle), dot(from, y) + radius * Math.sin(angle)];
      });
    }),
  );
}

/** The convex hull, by the monotone chain. */
function hull(points: Point2[]): Point2[] {
  const turn = (a: Point2, b: Point2, c: Point2) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  const side = () => {
    const chain: Point2[] = [];
    for (const point of points.reverse()) {
      while (chain.length > 1 && turn(chain[chain.length - 2], chain[chain.length - 1], point) <= 0) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  points.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...side(), ...side()];
}
