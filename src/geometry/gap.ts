import type { Ray } from "./ray.js";
import { AXES, BOUND, clamp, RADIUS } from "./solids.js";

/** A gap below this share of a solid's size is rounding, and counts as touching. */
const TOUCHING = 1e-8;
/** Along an axis that a ray hardly follows, where it enters a box is mostly rounding. */
const PARALLEL = 1e-9;

/** Sets `ray.distance` to the gap between a solid and the ray, within its length and less its radius. 0 if they touch. */
export function gapToSolid(solids: Float64Array, at: number, ray: Ray): void {
  const v = at + AXES + 4;
  if (solids[v] === 0 && solids[v + 1] === 0 && solids[v + 2] === 0) squareToSegment(solids, at, ray);
  else squareToBox(solids, at, ray);
  const gap = Math.sqrt(ray.distance) - solids[at + RADIUS] - ray.radius;
  ray.distance = gap <= TOUCHING * (solids[at + BOUND] + ray.radius) ? 0 : gap;
}

// The gap to a convex core is convex along a line. So each routine finds where the endless line comes nearest, and
// then takes the ray's nearest point to that. Each leaves the squared gap in `ray.distance`.

/** A capsule's core, or a sphere's, whose axis is zeros. */
function squareToSegment(solids: Float64Array, at: number, ray: Ray): void {
  const { dx, dy, dz } = ray;
  const ax = solids[at + AXES];
  const ay = solids[at + AXES + 1];
  const az = solids[at + AXES + 2];
  const half = solids[at + AXES + 3];
  let x = ray.x - solids[at];
  let y = ray.y - solids[at + 1];
  let z = ray.z - solids[at + 2];
  const middle = -(x * dx + y * dy + z * dz);
  const cosine = ax * dx + ay * dy + az * dz;
  const across = 1 - cosine * cosine;
  const onAxis = across > 0 ? (x * ax + y * ay + z * az + middle * cosine) / across : 0;
  const t = Math.max(0, Math.min(ray.length, middle + Math.max(-half, Math.min(half, onAxis)) * cosine));
  x += t * dx;
  y += t * dy;
  z += t * dz;
  const along = clamp(x * ax + y * ay + z * az, half);
  ray.distance = (x - along * ax) ** 2 + (y - along * ay) ** 2 + (z - along * az) ** 2;
}

/** A line that misses a box comes nearest to one of the three edges on its side of the box's outline. */
function squareToBox(solids: Float64Array, at: number, ray: Ray): void {
  const x = ray.x - solids[at];
  const y = ray.y - solids[at + 1];
  const z = ray.z - solids[at + 2];
  const a = at + AXES;
  // The start, the direction and the half extent along each of the box's axes.
  let u = x * solids[a] + y * solids[a + 1] + z * solids[a + 2];
  let v = x * solids[a + 4] + y * solids[a + 5] + z * solids[a + 6];
  let w = x * solids[a + 8] + y * solids[a + 9] + z * solids[a + 10];
  let du = ray.dx * solids[a] + ray.dy * solids[a + 1] + ray.dz * solids[a + 2];
  let dv = ray.dx * solids[a + 4] + ray.dy * solids[a + 5] + ray.dz * solids[a + 6];
  let dw = ray.dx * solids[a + 8] + ray.dy * solids[a + 9] + ray.dz * solids[a + 10];
  let hu = solids[a + 3];
  let hv = solids[a + 7];
  let hw = solids[a + 11];
  const slack = PARALLEL * solids[at + BOUND];
  let least = Infinity;
  for (let turn = 0; turn < 4; turn++) {
    let t = 0;
    if (turn < 3) {
      // The axes take turns to be `u`, along which the edge runs.
      const start = u;
      const speed = du;
      const half = hu;
      u = v;
      v = w;
      w = start;
      du = dv;
      dv = dw;
      dw = speed;
      hu = hv;
      hv = hw;
      hw = half;
      const side = v * dw - w * dv;
      const clearance = Math.abs(side) - hv * Math.abs(dw) - hw * Math.abs(dv);
      if (!(clearance > slack)) continue;
      const sign = 2 * +(side > 0) - 1;
      const cornerV = sign * (2 * +(dw >= 0) - 1) * hv;
      const cornerW = sign * (1 - 2 * +(dv >= 0)) * hw;
      const middle = -(u * du + (v - cornerV) * dv + (w - cornerW) * dw);
      const across = dv * dv + dw * dw;
      const onEdge = (u + middle * du) / across;
      t = middle + clamp(onEdge, hu) * du;
      // Nothing is nearer than an edge that the ray passes between the ends of both.
      if (+(Math.abs(onEdge) <= hu) & +(t >= 0) & +(t <= ray.length)) {
        ray.distance = (clearance * clearance) / across;
        return;
      }
    } else if (least < Infinity) break;
    // No edge is beside it, so the line goes through the box.
    else t = Math.max(entryOf(u, du, hu), entryOf(v, dv, hv), entryOf(w, dw, hw));
    if (!(t > 0)) t = 0;
    if (t > ray.length) t = ray.length;
    const square = beyond(u + t * du, hu) ** 2 + beyond(v + t * dv, hv) ** 2 + beyond(w + t * dw, hw) ** 2;
    if (square < least) least = square;
  }
  ray.distance = least;
}

const beyond = (value: number, half: number) => value - clamp(value, half);

const entryOf = (start: number, speed: number, half: number) =>
  Math.abs(speed) > PARALLEL ? -start / speed - half / Math.abs(speed) : -Infinity;
