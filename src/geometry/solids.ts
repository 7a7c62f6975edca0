import type { Shape } from "./shapes.js";

// Every shape is stored as a box-shaped core grown by a radius. A sphere's core is a point and a capsule's
// is a segment, so one routine per question serves all three. These are offsets into a solid's numbers.
// The centre comes first.

/** Radius of a ball about the centre that holds the whole solid. */
export const BOUND = 3;
export const RADIUS = 4;
/** Three axes of four numbers each: a unit direction (or zeros), then the core's half extent along it. */
export const AXES = 5;
export const SOLID = 17;

/** Writes a shape into `solids` at offset `at`. */
export function packSolid(shape: Shape, solids: Float64Array, at: number): void {
  const axes = at + AXES;
  for (let i = axes; i < at + SOLID; i++) solids[i] = 0;
  solids[at + RADIUS] = shape.kind === "box" ? 0 : shape.radius;
  let core = 0;
  if (shape.kind === "capsule") {
    const { from, to } = shape;
    core = Math.sqrt((to[0] - from[0]) ** 2 + (to[1] - from[1]) ** 2 + (to[2] - from[2]) ** 2) / 2;
    for (let i = 0; i < 3; i++) {
      solids[at + i] = (from[i] + to[i]) / 2;
      if (core > 0) solids[axes + i] = (to[i] - from[i]) / (2 * core);
    }
    solids[axes + 3] = core;
  } else {
    for (let i = 0; i < 3; i++) solids[at + i] = shape.at[i];
  }
  if (shape.kind === "box") {
    const { size } = shape;
    writeAxes(shape.rotation, 0, solids, axes, 4);
    for (let i = 0; i < 3; i++) solids[axes + 4 * i + 3] = size[i] / 2;
    core = Math.sqrt(size[0] ** 2 + size[1] ** 2 + size[2] ** 2) / 2;
  }
  // A little over, so that rounding never rejects a ray that touches a corner.
  solids[at + BOUND] = (core + solids[at + RADIUS]) * (core > 0 ? 1 + 1e-9 : 1);
}

/** The reverse of `packSolid`. */
export function unpackSolid(kind: Shape["kind"], solids: Float64Array, at: number): Shape {
  const u = at + AXES;
  const radius = solids[at + RADIUS];
  if (kind === "sphere") return { kind, at: pointOnCore(solids, at, 0), radius };
  if (kind === "capsule") return { kind, from: pointOnCore(solids, at, -1), to: pointOnCore(solids, at, 1), radius };
  const size = [2 * solids[u + 3], 2 * solids[u + 7], 2 * solids[u + 11]] as const;
  return { kind, at: pointOnCore(solids, at, 0), size, rotation: rotationOf(solids, u) };
}

/** A point on the first axis, from -1 at one end of the core to 1 at the other. */
function pointOnCore(solids: Float64Array, at: number, share: number): [number, number, number] {
  const u = at + AXES;
  const along = share * solids[u + 3];
  return [
    solids[at] + along * solids[u],
    solids[at + 1] + along * solids[u + 1],
    solids[at + 2] + along * solids[u + 2],
  ];
}

/** The quaternion of the three axes that start at offset `u`. */
function rotationOf(solids: Float64Array, u: number): [number, number, number, number] {
  const v = u + 4;
  const w = u + 8;
  // Four times each product of two of its parts. Dividing by the largest part is the most precise.
  const xx = 1 + solids[u] - solids[v + 1] - solids[w + 2];
  const yy = 1 - solids[u] + solids[v + 1] - solids[w + 2];
  const zz = 1 - solids[u] - solids[v + 1] + solids[w + 2];
  const ww = 1 + solids[u] + solids[v + 1] + solids[w + 2];
  const xy = solids[u + 1] + solids[v];
  const xz = solids[u + 2] + solids[w];
  const yz = solids[v + 2] + solids[w + 1];
  const xw = solids[v + 2] - solids[w + 1];
  const yw = solids[w] - solids[u + 2];
  const zw = solids[u + 1] - solids[v];
  const most = Math.max(xx, yy, zz, ww);
  const by = 2 * Math.sqrt(most);
  if (most === xx) return [xx / by, xy / by, xz / by, xw / by];
  if (most === yy) return [xy / by, yy / by, yz / by, yw / by];
  return most === zz ? [xz / by, yz / by, zz / by, zw / by] : [xw / by, yw / by, zw / by, ww / by];
}

/** Packs shapes one after another. */
export function packSolids(shapes: readonly Shape[]): Float64Array {
  const solids = new Float64Array(shapes.length * SOLID);
  for (let i = 0; i < shapes.length; i++) packSolid(shapes[i], solids, i * SOLID);
  return solids;
}

/** Writes where a quaternion of any length takes x, y and z, `stride` numbers apart. All zeros is no turn. */
export function writeAxes(source: ArrayLike<number>, from: number, out: Float64Array, at: number, stride: number) {
  const x = source[from];
  const y = source[from + 1];
  const z = source[from + 2];
  const w = source[from + 3];
  const norm = x * x + y * y + z * z + w * w;
  const s = norm > 0 ? 2 / norm : 0;
  out[at] = 1 - s * (y * y + z * z);
  out[at + 1] = s * (x * y + z * w);
  out[at + 2] = s * (x * z - y * w);
  out[at + stride] = s * (x * y - z * w);
  out[at + stride + 1] = 1 - s * (x * x + z * z);
  out[at + stride + 2] = s * (y * z + x * w);
  out[at + 2 * stride] = s * (x * z + y * w);
  out[at + 2 * stride + 1] = s * (y * z - x * w);
  out[at + 2 * stride + 2] = 1 - s * (x * x + y * y);
}

/** Writes the solid's axis-aligned bounds at `to`: the three least coordinates, then the three greatest. */
export function writeBounds(solids: Float64Array, at: number, bounds: Float64Array, to: number): void {
  for (let i = 0; i < 3; i++) {
    let extent = solids[at + RADIUS] + solids[at + BOUND] * 1e-9;
    for (let axis = at + AXES; axis < at + SOLID; axis += 4) extent += Math.abs(solids[axis + i]) * solids[axis + 3];
    bounds[to + i] = solids[at + i] - extent;
    bounds[to + 3 + i] = solids[at + i] + extent;
  }
}

/** The bounds round the first `count` solids, laid out as `writeBounds` does. */
export function boundsOfAll(solids: Float64Array, count = solids.length / SOLID): number[] {
  const all = [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity];
  const one = new Float64Array(6);
  for (let i = 0; i < count; i++) {
    writeBounds(solids, i * SOLID, one, 0);
    for (let k = 0; k < 6; k++) all[k] = (k < 3 ? Math.min : Math.max)(all[k], one[k]);
  }
  return all;
}

/** Keeps a value within `half` of zero, with no branch to mispredict. */
export function clamp(value: number, half: number): number {
  return (Math.abs(value + half) - Math.abs(value - half)) / 2;
}

/** Writes the solid's nearest point to `point` into `out`, and the distance, 0 from inside, into `out[3]`. */
export function nearestPoint(solids: Float64Array, at: number, point: ArrayLike<number>, out: Float64Array): void {
  const px = point[0] - solids[at];
  const py = point[1] - solids[at + 1];
  const pz = point[2] - solids[at + 2];
  let x = px;
  let y = py;
  let z = pz;
  for (let axis = at + AXES; axis < at + SOLID; axis += 4) {
    const half = solids[axis + 3];
    const along = clamp(px * solids[axis] + py * solids[axis + 1] + pz * solids[axis + 2], half);
    x -= along * solids[axis];
    y -= along * solids[axis + 1];
    z -= along * solids[axis + 2];
  }
  const fromCore = Math.sqrt(x * x + y * y + z * z);
  const gap = fromCore - solids[at + RADIUS];
  const share = gap > solids[at + BOUND] * 1e-12 ? gap / fromCore : 0;
  out[0] = point[0] - x * share;
  out[1] = point[1] - y * share;
  out[2] = point[2] - z * share;
  out[3] = fromCore * share;
}
