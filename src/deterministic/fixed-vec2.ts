import type { Fixed } from "./fixed.js";
import * as fixed from "./fixed.js";

/** A 2D fixed-point vector. It is plain data, and no function changes its arguments. */
export interface FixedVec2 {
  x: Fixed;
  y: Fixed;
}

/** The vector nearest to two ordinary numbers. */
export const from = (x: number, y: number): FixedVec2 => ({ x: fixed.from(x), y: fixed.from(y) });
/** The same vector in ordinary numbers, for drawing. */
export const toNumbers = (a: FixedVec2) => ({ x: fixed.toNumber(a.x), y: fixed.toNumber(a.y) });
/** a + b. */
export const add = (a: FixedVec2, b: FixedVec2): FixedVec2 => ({ x: fixed.add(a.x, b.x), y: fixed.add(a.y, b.y) });
/** a - b. */
export const sub = (a: FixedVec2, b: FixedVec2): FixedVec2 => ({ x: fixed.sub(a.x, b.x), y: fixed.sub(a.y, b.y) });
/** a × factor. */
export const scale = (a: FixedVec2, factor: Fixed): FixedVec2 => ({
  x: fixed.mul(a.x, factor),
  y: fixed.mul(a.y, factor),
});
/** The dot product. */
export const dot = (a: FixedVec2, b: FixedVec2): Fixed => fixed.add(fixed.mul(a.x, b.x), fixed.mul(a.y, b.y));
/** The signed area that `a` and `b` span. */
export const cross = (a: FixedVec2, b: FixedVec2): Fixed => fixed.sub(fixed.mul(a.x, b.y), fixed.mul(a.y, b.x));
/** The length. */
export const length = (a: FixedVec2): Fixed => fixed.hypot(a.x, a.y);
/** The distance between two points. */
export const distance = (a: FixedVec2, b: FixedVec2): Fixed => length(sub(a, b));
/** The point a fraction `t` of the way from `a` to `b`. */
export const lerp = (a: FixedVec2, b: FixedVec2, t: Fixed): FixedVec2 => add(a, scale(sub(b, a), t));

/** The same direction with length one. The zero vector stays zero. */
export function normalize(a: FixedVec2): FixedVec2 {
  // Not the rounded length, which would stretch very short vectors.
  const size = Math.sqrt(a.x * a.x + a.y * a.y) || 1;
  return from(a.x / size, a.y / size);
}

/** `a` turned by `angle` radians, from x towards y. */
export function rotate(a: FixedVec2, angle: Fixed): FixedVec2 {
  const axis = { x: fixed.cos(angle), y: fixed.neg(fixed.sin(angle)) };
  return { x: dot(axis, a), y: cross(axis, a) };
}
