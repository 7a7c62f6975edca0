import { AXES, BOUND, RADIUS, SOLID } from "./solids.js";

/** A convex region to test solids against: a solid of its own, or a cone. */
export class Region {
  /** For a cone: the apex as the centre, the direction as the first axis, and the range as the bound. */
  readonly solid = new Float64Array(SOLID);
  /** A cone is the part of a ball within a half angle, of at most 90°, of a direction. */
  isCone = false;
  cos = 0.5;
  sin = 0.5;
  /** The last distance that `measureGap` found. */
  gap = 0.5;
  /** A gap beyond this need not be measured, and comes out as infinity. */
  limit = Infinity;
}

/** The search direction, then the point found. */
const probe = /* @__PURE__ */ new Float64Array(6);
/** Up to four corners of the set of differences between the two shapes. */
const simplex = /* @__PURE__ */ new Float64Array(12);
/** The simplex's nearest point to the origin, then its squared distance. */
const nearest = /* @__PURE__ */ new Float64Array(4);

/** Sets `region.gap` to the distance between the region and a solid, 0 if they touch (the GJK algorithm). */
export function measureGap(region: Region, solids: Float64Array, at: number): void {
  const own = region.solid;
  const radii = solids[at + RADIUS] + own[RADIUS];
  const tolerance = (solids[at + BOUND] + own[BOUND]) * 1e-10;
  for (let i = 0; i < 3; i++) simplex[i] = nearest[i] = own[i] - solids[at + i];
  nearest[3] = nearest[0] ** 2 + nearest[1] ** 2 + nearest[2] ** 2;
  for (let corners = 1, steps = 0; steps < 64; steps++) {
    const distance = Math.sqrt(nearest[3]);
    if (!(distance > radii + tolerance)) break;
    for (let i = 0; i < 3; i++) {
      probe[i] = -nearest[i] / distance;
      probe[3 + i] = own[i] - solids[at + i];
    }
    if (region.isCone) addConeExtreme(region);
    else addCoreExtreme(own, 0);
    // A core is symmetric, so taking away its extreme one way is adding its extreme the other way.
    addCoreExtreme(solids, at);
    const atLeast = -(probe[0] * probe[3] + probe[1] * probe[4] + probe[2] * probe[5]);
    if (atLeast - radii > region.limit + tolerance * 100) {
      region.gap = Infinity;
      return;
    }
    if (distance - atLeast <= tolerance) break;
    for (let i = 0; i < 3; i++) simplex[3 * corners + i] = probe[3 + i];
    corners = reduceSimplex(corners);
    if (corners === 0) break;
  }
  const gap = Math.sqrt(nearest[3]) - radii;
  region.gap = gap <= tolerance * 100 ? 0 : gap;
}

function addCoreExtreme(solids: Float64Array, at: number): void {
  for (let axis = at + AXES; axis < at + SOLID; axis += 4) {
    const towards = probe[0] * solids[axis] + probe[1] * solids[axis + 1] + probe[2] * solids[axis + 2];
    const half = towards < 0 ? -solids[axis + 3] : solids[axis + 3];
    for (let i = 0; i < 3; i++) probe[3 + i] += half * solids[axis + i];
  }
}

function addConeExtreme({ solid, cos, sin }: Region): void {
  const along = probe[0] * solid[AXES] + probe[1] * solid[AXES + 1] + probe[2] * solid[AXES + 2];
  if (along >= cos) {
    for (let i = 0; i < 3; i++) probe[3 + i] += solid[BOUND] * probe[i];
    return;
  }
  let across = 0;
  for (let i = 0; i < 3; i++) across += (probe[i] - along * solid[AXES + i]) ** 2;
  across = Math.sqrt(across);
  if (along * cos + across * sin <= 0 || across < 1e-12) return;
  for (let i = 0; i < 3; i++) {
    probe[3 + i] += solid[BOUND] * (cos * solid[AXES + i] + (sin * (probe[i] - along * solid[AXES + i])) / across);
  }
}

/** Edges from the newest corner, and each edge's weight. */
const edges = /* @__PURE__ */ new Float64Array(9);
const weights = /* @__PURE__ */ new Float64Array(3);
const dot = (a: Float64Array, i: number, b: Float64Array, j: number) =>
  a[i] * b[j] + a[i + 1] * b[j + 1] + a[i + 2] * b[j + 2];

// Tries every face that has the newest corner. Each candidate is a true point of the simplex, so the flat
// and thin simplices of 2D games cost no accuracy. Returns the corners kept, or 0 if the search is over.
function reduceSimplex(older: number): number {
  const newest = 3 * older;
  let best = -1;
  for (let face = 0; face < 1 << older; face++) {
    let count = 0;
    for (let corner = 0; corner < older; corner++) {
      if (!(face & (1 << corner))) continue;
      for (let i = 0; i < 3; i++) edges[3 * count + i] = simplex[3 * corner + i] - simplex[newest + i];
      count++;
    }
    if (!solveWeights(count, newest)) continue;
    let x = simplex[newest];
    let y = simplex[newest + 1];
    let z = simplex[newest + 2];
    for (let edge = 0; edge < count; edge++) {
      x += weights[edge] * edges[3 * edge];
      y += weights[edge] * edges[3 * edge + 1];
      z += weights[edge] * edges[3 * edge + 2];
    }
    if (!(x * x + y * y + z * z < nearest[3])) continue;
    best = face;
    nearest[0] = x;
    nearest[1] = y;
    nearest[2] = z;
    nearest[3] = x * x + y * y + z * z;
  }
  if (best === 7) nearest[3] = 0;
  if (best < 0 || best === 7) return 0;
  let kept = 0;
  for (let corner = 0; corner <= older; corner++) {
    if (corner < older && !(best & (1 << corner))) continue;
    for (let i = 0; i < 3; i++) simplex[3 * kept + i] = simplex[3 * corner + i];
    kept++;
  }
  return kept;
}

/** Finds the weights of the face's nearest point to the origin. False if that lies outside the face. */
function solveWeights(count: number, newest: number): boolean {
  weights[0] = weights[1] = weights[2] = 0;
  if (count === 1) weights[0] = -dot(simplex, newest, edges, 0) / dot(edges, 0, edges, 0);
  if (count === 2) {
    // The face's normal stands in for a third edge, which Cramer's rule then leaves out.
    for (let i = 0; i < 3; i++) {
      edges[6 + i] = edges[(i + 1) % 3] * edges[3 + ((i + 2) % 3)] - edges[(i + 2) % 3] * edges[3 + ((i + 1) % 3)];
    }
  }
  if (count >= 2) {
    let volume = 0;
    for (let edge = 0; edge < count; edge++) {
      const a = 3 * ((edge + 1) % 3);
      const b = 3 * ((edge + 2) % 3);
      const x = edges[a + 1] * edges[b + 2] - edges[a + 2] * edges[b + 1];
      const y = edges[a + 2] * edges[b] - edges[a] * edges[b + 2];
      const z = edges[a] * edges[b + 1] - edges[a + 1] * edges[b];
      if (edge === 0) volume = x * edges[0] + y * edges[1] + z * edges[2];
      weights[edge] = -(x * simplex[newest] + y * simplex[newest + 1] + z * simplex[newest + 2]) / volume;
    }
    const box = dot(edges, 0, edges, 0) * dot(edges, 3, edges, 3) * dot(edges, 6, edges, 6);
    if (!(volume * volume > box * 1e-26)) return false;
  }
  return weights[0] >= 0 && weights[1] >= 0 && weights[2] >= 0 && weights[0] + weights[1] + weights[2] <= 1;
}
