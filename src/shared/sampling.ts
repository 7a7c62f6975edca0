import type { Layout } from "./layout.js";

// Both sides draw and rewind through this file. It uses only operations that every engine rounds alike.

/** The shortest signed way from `from` to `to`. A `period` of 0 means that they are not angles. */
export function difference(from: number, to: number, period: number): number {
  const direct = to - from;
  return period === 0 ? direct : direct - Math.round(direct / period) * period;
}

function blendAngle(from: number, to: number, amount: number, period: number): number {
  const turn = difference(from, to, period);
  const angle = from + turn * amount;
  if (turn === to - from) return angle;
  // It crossed the seam. Stay in the range that the game uses: either about zero, or from zero up.
  return angle - (from < 0 || to < 0 ? Math.round(angle / period) : Math.floor(angle / period)) * period;
}

export function normaliseQuaternion(row: Float64Array, at: number): void {
  const length = Math.sqrt(dot(row, at, row, at)) || 1;
  for (let k = at; k < at + 4; k++) row[k] /= length;
}

export function dot(a: Float64Array, i: number, b: Float64Array, j: number): number {
  return a[i] * b[j] + a[i + 1] * b[j + 1] + a[i + 2] * b[j + 2] + a[i + 3] * b[j + 3];
}

/** Blends the rows at index `at` of two frames into the start of `out`. An `amount` above 1 extrapolates. */
export function blendRows(
  layout: Layout,
  from: Float64Array,
  to: Float64Array,
  at: number,
  amount: number,
  out: Float64Array,
): void {
  const { stride, periods, dimensions } = layout;
  for (let k = 0; k < stride; k++) {
    const start = from[at + k];
    const end = to[at + k];
    out[k] = periods[k] === 0 ? start + (end - start) * amount : blendAngle(start, end, amount, periods[k]);
  }
  if (layout.rotation !== "quaternion") return;
  const first = at + dimensions;
  if (dot(from, first, to, first) < 0) {
    for (let k = 0; k < 4; k++) out[dimensions + k] = from[first + k] - (to[first + k] + from[first + k]) * amount;
  }
  normaliseQuaternion(out, dimensions);
}
