import type { TrackedType } from "../definition/tracked-type.js";
import { blendQuaternion } from "../geometry/quaternion.js";

// Both sides draw and rewind through this file. It uses only operations that every engine rounds alike.

/** A change this large is to or from Infinity, which a `"number"` field carries as the largest safe integer. */
const ENDLESS = 1e15;

/**
 * The shortest signed way from `from` to `to`. A `period` of 0 means that they are not angles.
 * There is no way to or from Infinity, so that gives 0, and the value is held.
 */
export function difference(from: number, to: number, period: number): number {
  const direct = to - from;
  if (!(Math.abs(direct) < ENDLESS)) return 0;
  return period === 0 ? direct : direct - Math.round(direct / period) * period;
}

/** A fraction comes in an object, and results go to an array, because a number would be boxed in each call. */
interface Amount {
  readonly fraction: number;
}

function blendLinear(from: Float64Array, to: Float64Array, at: number, by: Amount, out: Float64Array, k: number): void {
  const start = from[at + k];
  const direct = to[at + k] - start;
  if (Math.abs(direct) < ENDLESS) out[k] = start + direct * by.fraction;
  else out[k] = by.fraction < 1 ? start : to[at + k];
}

function blendAngle(from: number, to: number, amount: number, period: number): number {
  if (!(Math.abs(to - from) < ENDLESS)) return amount < 1 ? from : to;
  const turn = difference(from, to, period);
  const angle = from + turn * amount;
  if (turn === to - from) return angle;
  // It crossed the seam. Stay in the range that the game uses: either about zero, or from zero up.
  return angle - (from < 0 || to < 0 ? Math.round(angle / period) : Math.floor(angle / period)) * period;
}

/** False if it is not finite. */
export function normaliseQuaternion(row: Float64Array, at: number): boolean {
  const x = row[at];
  const y = row[at + 1];
  const z = row[at + 2];
  const w = row[at + 3];
  const squares = x * x + y * y + z * z + w * w;
  if (!(squares < ENDLESS)) return false;
  const length = Math.sqrt(squares) || 1;
  row[at] = x / length;
  row[at + 1] = y / length;
  row[at + 2] = z / length;
  row[at + 3] = w / length;
  return true;
}

export function dot(a: Float64Array, i: number, b: Float64Array, j: number): number {
  return a[i] * b[j] + a[i + 1] * b[j + 1] + a[i + 2] * b[j + 2] + a[i + 3] * b[j + 3];
}

/** Blends the rows at index `at` of two frames into the start of `out`. An `amount` above 1 extrapolates. */
export function blendRows(
  layout: TrackedType,
  from: Float64Array,
  to: Float64Array,
  at: number,
  amount: number,
  out: Float64Array,
): void {
  blendRowsBy(layout, from, to, at, { fraction: amount }, out);
}

/** The same, for a loop over entities. */
export function blendRowsBy(
  layout: TrackedType,
  from: Float64Array,
  to: Float64Array,
  at: number,
  by: Amount,
  out: Float64Array,
): void {
  const { stride, periods, dimensions } = layout;
  // The position is written out, which halves the cost of drawing.
  blendLinear(from, to, at, by, out, 0);
  blendLinear(from, to, at, by, out, 1);
  if (dimensions === 3) blendLinear(from, to, at, by, out, 2);
  let k = dimensions;
  if (layout.rotation === "quaternion") {
    blendQuaternion(from, to, at + k, by, out, k);
    // If it cannot be, one of them is infinite, and the loop below holds it.
    if (normaliseQuaternion(out, k)) k += 4;
  }
  for (; k < stride; k++) {
    if (periods[k] === 0) blendLinear(from, to, at, by, out, k);
    else out[k] = blendAngle(from[at + k], to[at + k], by.fraction, periods[k]);
  }
}

/** What must be added to one row to give another: the short way round for angles, and for a quaternion. */
export function differenceOfRows(layout: TrackedType, from: Float64Array, to: Float64Array): Float64Array {
  const { dimensions: q, rotation, periods } = layout;
  const isFlipped = rotation === "quaternion" && dot(from, q, to, q) < 0;
  return from.map((start, k) => difference(start, isFlipped && k >= q && k < q + 4 ? -to[k] : to[k], periods[k]));
}
