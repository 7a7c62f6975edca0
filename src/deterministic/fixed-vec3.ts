import type { Fixed } from "./fixed.js";
import * as fixed from "./fixed.js";

/** A 3D fixed-point vector. It is plain data, and no function changes its arguments. */
export interface FixedVec3 {
  x: Fixed;
  y: Fixed;
  z: Fixed;
}

const vector = (x: Fixed, y: Fixed, z: Fixed): FixedVec3 => ({ x, y, z });

/** The vector nearest to three ordinary numbers. */
export const from = (x: number, y: number, z: number): FixedVec3 => vector(fixed.from(x), fixed.from(y), fixed.from(z));
/** The same vector in ordinary numbers, for drawing. */
export const toNumbers = (a: FixedVec3) => ({ x: fixed.toNumber(a.x), y: fixed.toNumber(a.y), z: fixed.toNumber(a.z) });
/** a + b. */
export const add = (a: FixedVec3, b: FixedVec3): FixedVec3 =>
  vector(fixed.add(a.x, b.x), fixed.add(a.y, b.y), fixed.add(a.z, b.z));
/** a - b. */
export const sub = (a: FixedVec3, b: FixedVec3): FixedVec3 =>
  vector(fixed.sub(a.x, b.x), fixed.sub(a.y, b.y), fixed.sub(a.z, b.z));
/** a × factor. */
export const scale = (a: FixedVec3, factor: Fixed): FixedVec3 =>
  vector(fixed.mul(a.x, factor), fixed.mul(a.y, factor), fixed.mul(a.z, factor));
/** The dot product. */
export const dot = (a: FixedVec3, b: FixedVec3): Fixed =>
  fixed.add(fixed.add(fixed.mul(a.x, b.x), fixed.mul(a.y, b.y)), fixed.mul(a.z, b.z));
/** The right-handed cross product. */
export const cross = (a: FixedVec3, b: FixedVec3): FixedVec3 =>
  vector(
    fixed.sub(fixed.mul(a.y, b.z), fixed.mul(a.z, b.y)),
    fixed.sub(fixed.mul(a.z, b.x), fixed.mul(a.x, b.z)),
    fixed.sub(fixed.mul(a.x, b.y), fixed.mul(a.y, b.x)),
  );
/** The length. */
export const length = (a: FixedVec3): Fixed => fixed.hypot(a.x, a.y, a.z);
/** The distance between two points. */
export const distance = (a: FixedVec3, b: FixedVec3): Fixed => length(sub(a, b));
/** The point a fraction `t` of the way from `a` to `b`. */
export const lerp = (a: FixedVec3, b: FixedVec3, t: Fixed): FixedVec3 => add(a, scale(sub(b, a), t));

/** The same direction with length one. The zero vector stays zero. */
export function normalize(a: FixedVec3): FixedVec3 {
  // Not the rounded length, which would stretch very short vectors.
  const size = Math.sqrt(a.x * a.x + a.y * a.y + a.z * a.z) || 1;
  return from(a.x / size, a.y / size, a.z / size);
}
