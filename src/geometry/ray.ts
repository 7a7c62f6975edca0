import { AXES, BOUND, clamp, RADIUS, SOLID } from "./solids.js";

/**
 * A ray, or a swept ball when `radius` is above 0, with room for its last hit.
 * Numbers travel in fields because V8 allocates for a fraction that is passed or returned.
 */
export class Ray {
  x = 0.5;
  y = 0.5;
  z = 0.5;
  /** The direction, of unit length. */
  dx = 0.5;
  dy = 0.5;
  dz = 0.5;
  radius = 0.5;
  /** For a search of the broad phase: how much the radius grows for each unit along the ray. */
  spread = 0;
  /** Hits farther along than this do not count. */
  length = 0.5;
  /** How far along the last hit was. */
  distance = 0.5;
  /** The surface's normal at the last hit. From inside a solid it is the reverse of the direction. */
  nx = 0.5;
  ny = 0.5;
  nz = 0.5;
}

/** Whether the ray meets a solid within its length. Touching counts, and a start inside hits at distance 0. */
export function castSolid(solids: Float64Array, at: number, ray: Ray): boolean {
  const x = ray.x - solids[at];
  const y = ray.y - solids[at + 1];
  const z = ray.z - solids[at + 2];
  const along = -(x * ray.dx + y * ray.dy + z * ray.dz);
  // Measured at the nearest approach, which keeps its precision however far away the ray starts.
  const ax = x + along * ray.dx;
  const ay = y + along * ray.dy;
  const az = z + along * ray.dz;
  const bound = solids[at + BOUND] + ray.radius;
  const room = bound * bound - (ax * ax + ay * ay + az * az);
  if (!(room >= 0)) return false;
  if (solids[at + RADIUS] + ray.radius === 0) {
    return along + bound >= 0 && !passesBox(solids, at, ray) && castSharp(solids, at, ray);
  }
  const half = Math.sqrt(room);
  if (along + half < 0) return false;
  ray.distance = Math.max(0, along - half);
  return castRounded(solids, at, ray);
}

/**
 * True only if the ray's whole line, widened by its radius, is clear of a box. It looks along the three directions
 * at right angles to both the line and an edge, which takes no division and no branch to mispredict.
 */
export function passesBox(solids: Float64Array, at: number, ray: Ray): boolean {
  const { dx, dy, dz } = ray;
  const x = ray.x - solids[at];
  const y = ray.y - solids[at + 1];
  const z = ray.z - solids[at + 2];
  const cx = y * dz - z * dy;
  const cy = z * dx - x * dz;
  const cz = x * dy - y * dx;
  const slack = ray.radius + 1e-9 * (solids[at + BOUND] + ray.radius + Math.abs(x) + Math.abs(y) + Math.abs(z));
  const u = at + AXES;
  const v = u + 4;
  const w = u + 8;
  const du = Math.abs(dx * solids[u] + dy * solids[u + 1] + dz * solids[u + 2]);
  const dv = Math.abs(dx * solids[v] + dy * solids[v + 1] + dz * solids[v + 2]);
  const dw = Math.abs(dx * solids[w] + dy * solids[w + 1] + dz * solids[w + 2]);
  const cu = Math.abs(cx * solids[u] + cy * solids[u + 1] + cz * solids[u + 2]);
  const cv = Math.abs(cx * solids[v] + cy * solids[v + 1] + cz * solids[v + 2]);
  const cw = Math.abs(cx * solids[w] + cy * solids[w + 1] + cz * solids[w + 2]);
  const hu = solids[u + 3];
  const hv = solids[v + 3];
  const hw = solids[w + 3];
  return (
    (+(cu > hv * dw + hw * dv + slack) | +(cv > hu * dw + hw * du + slack) | +(cw > hu * dv + hv * du + slack)) !== 0
  );
}

function castSharp(solids: Float64Array, at: number, ray: Ray): boolean {
  const x = ray.x - solids[at];
  const y = ray.y - solids[at + 1];
  const z = ray.z - solids[at + 2];
  let enter = 0;
  let leave = ray.length;
  let face = -1;
  let side = 0;
  for (let axis = at + AXES; axis < at + SOLID; axis += 4) {
    const half = solids[axis + 3];
    const start = x * solids[axis] + y * solids[axis + 1] + z * solids[axis + 2];
    const speed = ray.dx * solids[axis] + ray.dy * solids[axis + 1] + ray.dz * solids[axis + 2];
    // Parallel, to within the rounding of a turned axis.
    if (Math.abs(speed) < 1e-15) {
      if (Math.abs(start) > half + solids[at + BOUND] * 1e-12) return false;
      continue;
    }
    const pace = 1 / speed;
    const near = -start * pace - half * Math.abs(pace);
    const far = -start * pace + half * Math.abs(pace);
    if (near > enter) {
      enter = near;
      face = axis;
      side = speed > 0 ? -1 : 1;
    }
    if (far < leave) leave = far;
    if (enter > leave) return false;
  }
  // A sphere or capsule with no radius has no axes to be outside of, and nothing to hit.
  if (solids[at + AXES + 4] === 0 && solids[at + AXES + 5] === 0 && solids[at + AXES + 6] === 0) return false;
  ray.distance = enter;
  ray.nx = face < 0 ? -ray.dx : side * solids[face];
  ray.ny = face < 0 ? -ray.dy : side * solids[face + 1];
  ray.nz = face < 0 ? -ray.dz : side * solids[face + 2];
  return true;
}

// The gap to a convex core is convex along the ray, so Newton's steps from the near side never overshoot.
// A sphere is done before the first, and a flat side in one. A graze halves its error each time.
function castRounded(solids: Float64Array, at: number, ray: Ray): boolean {
  const radius = solids[at + RADIUS] + ray.radius;
  const tolerance = (solids[at + BOUND] + ray.radius) * 1e-12;
  const start = ray.distance;
  const x = ray.x - solids[at] + start * ray.dx;
  const y = ray.y - solids[at + 1] + start * ray.dy;
  const z = ray.z - solids[at + 2] + start * ray.dz;
  for (let t = 0, steps = 0; steps < 64 && start + t <= ray.length; steps++) {
    const px = x + t * ray.dx;
    const py = y + t * ray.dy;
    const pz = z + t * ray.dz;
    let nx = px;
    let ny = py;
    let nz = pz;
    for (let axis = at + AXES; axis < at + SOLID; axis += 4) {
      const half = solids[axis + 3];
      if (half === 0) continue;
      const along = clamp(px * solids[axis] + py * solids[axis + 1] + pz * solids[axis + 2], half);
      nx -= along * solids[axis];
      ny -= along * solids[axis + 1];
      nz -= along * solids[axis + 2];
    }
    const fromCore = Math.sqrt(nx * nx + ny * ny + nz * nz);
    const gap = fromCore - radius;
    if (gap <= tolerance) {
      const inside = start + t === 0 || fromCore === 0;
      ray.distance = start + t;
      ray.nx = inside ? -ray.dx : nx / fromCore;
      ray.ny = inside ? -ray.dy : ny / fromCore;
      ray.nz = inside ? -ray.dz : nz / fromCore;
      return true;
    }
    const closing = -(nx * ray.dx + ny * ray.dy + nz * ray.dz) / fromCore;
    if (!(closing > 0)) return false;
    t += gap / closing;
  }
  return false;
}
