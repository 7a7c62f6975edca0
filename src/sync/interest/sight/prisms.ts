import type { Box, Shape } from "../../../geometry/shapes.js";
import { writeAxes } from "../../../geometry/solids.js";
import type { Vec3 } from "../../../geometry/vector.js";

export type Point = readonly [u: number, v: number];

/** An upright solid: a convex outline on the level, anticlockwise, between two heights. */
export interface Prism {
  readonly outline: readonly Point[];
  readonly bottom: number;
  readonly top: number;
}

/** The least three coordinates of a box that lies along the axes, and then the greatest three. */
type Block = number[];

/** An axis that leans by less than this cosine is upright, or lies along another. */
const PARALLEL = 1 - 1e-9;
/** Walls that are closer than this share of the usual wall's size are joined. */
const CRACK = 1e-4;
/** The corners of half a round outline. */
const HALF_ROUND = 5;

/**
 * For each wall that stands upright, a prism that is inside it, give or take `crack`. Boxes that make one larger box
 * become one. `axes` has the two level axes and then the height. In a `flat` world, walls are of endless height.
 */
export function prismsOf(shapes: readonly Shape[], axes: Vec3, flat: boolean): { prisms: Prism[]; crack: number } {
  const sizes = shapes.map((shape) => (shape.kind === "box" ? Math.max(...shape.size) : 2 * shape.radius));
  const crack = CRACK * (sizes.sort((a, b) => a - b)[(sizes.length - 1) >> 1] || 1);
  const prisms: Prism[] = [];
  const blocks: Block[] = [];
  for (const shape of shapes) {
    const block = shape.kind === "box" && blockOf(shape, axes);
    const prism = block ? undefined : prismOf(shape, axes, flat, crack);
    if (block) blocks.push(block);
    else if (prism) prisms.push(prism);
  }
  for (const [u0, v0, bottom, u1, v1, top] of [2, 0, 1].reduce((all, axis) => join(all, axis, crack), blocks)) {
    const outline = rectangle([(u0 + u1) / 2, (v0 + v1) / 2], [1, 0], (u1 - u0) / 2 + crack, (v1 - v0) / 2 + crack);
    prisms.push({ outline, bottom: bottom - crack, top: top + crack });
  }
  return {
    prisms: flat ? prisms.map(({ outline }) => ({ outline, bottom: -Infinity, top: Infinity })) : prisms,
    crack,
  };
}

function directionsOf({ rotation }: Box): Float64Array[] {
  const all = new Float64Array(9);
  writeAxes(rotation, 0, all, 0, 3);
  return [0, 3, 6].map((at) => all.subarray(at, at + 3));
}

function blockOf(box: Box, axes: Vec3): Block | undefined {
  const directions = directionsOf(box);
  const halves = axes.map((axis) => box.size[directions.findIndex((way) => Math.abs(way[axis]) > PARALLEL)] / 2);
  if (halves.some(Number.isNaN)) return undefined;
  return [-1, 1].flatMap((sign) => axes.map((axis, k) => box.at[axis] + sign * halves[k]));
}

/** Joins blocks that meet along one axis, and are alike along the other two. */
function join(blocks: Block[], axis: number, crack: number): Block[] {
  const lasts = new Map<string, Block>();
  return blocks
    .sort((a, b) => a[axis] - b[axis])
    .filter((block) => {
      const key = block.map((side, k) => (k % 3 === axis ? 0 : Math.round(side / crack))).join();
      const last = lasts.get(key);
      const meets = !!last && block[axis] <= last[axis + 3] + crack;
      if (meets) last[axis + 3] = Math.max(last[axis + 3], block[axis + 3]);
      else lasts.set(key, block);
      return !meets;
    });
}

function prismOf(shape: Shape, [u, v, w]: Vec3, flat: boolean, crack: number): Prism | undefined {
  if (shape.kind === "box") {
    const directions = directionsOf(shape);
    const up = directions.findIndex((way) => Math.abs(way[w]) > PARALLEL);
    if (up < 0) return undefined;
    const [length, width, height] = [1, 2, 0].map((k) => shape.size[(up + k) % 3] / 2 + crack);
    const way = directions[(up + 1) % 3];
    const outline = rectangle([shape.at[u], shape.at[v]], [way[u], way[v]], length, width);
    return { outline, bottom: shape.at[w] - height, top: shape.at[w] + height };
  }
  const [from, to] = shape.kind === "sphere" ? [shape.at, shape.at] : [shape.from, shape.to];
  const [low, high] = [Math.min(from[w], to[w]), Math.max(from[w], to[w])];
  const isPillar = high > low && Math.hypot(to[u] - from[u], to[v] - from[v]) <= crack;
  // Any other round wall gives up some of its width, for a height that it has all over.
  const [radius, half] = flat || isPillar ? [shape.radius, 0] : [0.8 * shape.radius, 0.6 * shape.radius];
  const outline = stadium([from[u], from[v]], [to[u], to[v]], radius + crack);
  const [bottom, top] = isPillar ? [low - crack, high + crack] : [high - half, low + half];
  return flat || bottom < top ? { outline, bottom, top } : undefined;
}

function rectangle([u, v]: Point, [du, dv]: Point, halfLength: number, halfWidth: number): Point[] {
  return [0, 1, 2, 3].map((corner) => {
    const along = corner === 1 || corner === 2 ? halfLength : -halfLength;
    const across = corner < 2 ? -halfWidth : halfWidth;
    return [u + along * du - across * dv, v + along * dv + across * du];
  });
}

function stadium(from: Point, to: Point, radius: number): Point[] {
  const heading = Math.atan2(to[1] - from[1], to[0] - from[0]);
  return [to, from].flatMap(([u, v], end) =>
    Array.from({ length: HALF_ROUND }, (_, k): Point => {
      const angle = heading + Math.PI * (end - 0.5 + (k + 0.5) / HALF_ROUND);
      return [u + radius * Math.cos(angle), v + radius * Math.sin(angle)];
    }),
  );
}

/** How far inside an outline's edge from `a` to `b` a point is, times the edge's length. */
const depthOf = (a: Point, b: Point, [u, v]: Point) => (b[0] - a[0]) * (v - a[1]) - (b[1] - a[1]) * (u - a[0]);

/** An outline's longest diagonal: its middle, the way from there to one end, and how far the outline lies off it. */
export function spineOf(outline: readonly Point[]): number[] {
  const lengthOf = ([a, b]: Point[]) => Math.hypot(b[0] - a[0], b[1] - a[1]);
  // Every outline is symmetric about its middle, so opposite corners are half of the list apart.
  const [a, b] = outline
    .map((corner, k) => [corner, outline[(k + outline.length / 2) % outline.length]])
    .reduce((longest, pair) => (lengthOf(pair) > lengthOf(longest) ? pair : longest));
  const off = Math.max(...outline.map((corner) => depthOf(a, b, corner))) / lengthOf([a, b]);
  return [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (b[0] - a[0]) / 2, (b[1] - a[1]) / 2, off];
}

/** The middle of what two outlines share, if they share anything. */
export function sharedPoint(first: readonly Point[], second: readonly Point[]): Point | undefined {
  const shared = second.reduce((outline, a, edge) => {
    const b = second[(edge + 1) % second.length];
    return outline.flatMap((point, k): Point[] => {
      const next = outline[(k + 1) % outline.length];
      const [here, there] = [depthOf(a, b, point), depthOf(a, b, next)];
      const share = here / (here - there);
      const crossing: Point = [point[0] + share * (next[0] - point[0]), point[1] + share * (next[1] - point[1])];
      return [...(here >= 0 ? [point] : []), ...(here >= 0 !== there >= 0 ? [crossing] : [])];
    });
  }, first);
  const mean = (k: number) => shared.reduce((sum, point) => sum + point[k], 0) / shared.length;
  return shared.length > 0 ? [mean(0), mean(1)] : undefined;
}
