import type { TrackedType } from "../definition/tracked-type.js";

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

function blendLinear(from: number, to: number, amount: number): number {
  const direct = to - from;
  if (Math.abs(direct) < ENDLESS) return from + direct * amount;
  return amount < 1 ? from : to;
}

function blendAngle(from: number, to: number, amount: number, period: number): number {
  if (!(Math.abs(to - from) < ENDLESS)) return amount < 1 ? from : to;
  const turn = difference(from, to, period);
  const angle = from + turn * amount;
  if (turn === to - from) return angle;
  // It crossed the seam. Stay in the range that the game uses: either about zero, or from zero up.
  return angle - (from < 0 || to < 0 ? Math.round(angle / period) : Math.floor(angle / period)) * period;
}

export function normaliseQuaternion(row: Float64Array, at: number): void {
  const length = Math.sqrt(dot(row, at, row, at)) || 1;
  if (length < ENDLESS) for (let k = at; k < at + 4; k++) row[k] /= length;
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

/** The same, for a loop over entities: a fraction that is passed by itself would be boxed in each call. */
export function blendRowsBy(
  layout: TrackedType,
  from: Float64Array,
  to: Float64Array,
  at: number,
  { fraction: amount }: { readonly fraction: number },
  out: Float64Array,
): void {
  const { stride, periods, dimensions } = layout;
  // The position and quaternion are written out, which halves the cost of drawing.
  out[0] = blendLinear(from[at], to[at], amount);
  out[1] = blendLinear(from[at + 1], to[at + 1], amount);
  if (dimensions === 3) out[2] = blendLinear(from[at + 2], to[at + 2], amount);
  let k = dimensions;
  if (layout.rotation === "quaternion") {
    const i = at + k;
    const sign = dot(from, i, to, i) < 0 ? -1 : 1;
    const x = from[i] + (sign * to[i] - from[i]) * amount;
    const y = from[i + 1] + (sign * to[i + 1] - from[i + 1]) * amount;
    const z = from[i + 2] + (sign * to[i + 2] - from[i + 2]) * amount;
    const w = from[i + 3] + (sign * to[i + 3] - from[i + 3]) * amount;
    const squares = x * x + y * y + z * z + w * w;
    // If not, one of them is infinite, and the loop below holds it.
    if (squares < ENDLESS) {
      const length = Math.sqrt(squares) || 1;
      out[k++] = x / length;
      out[k++] = y / length;
      out[k++] = z / length;
      out[k++] = w / length;
    }
  }
  for (; k < stride; k++) {
    const start = from[at + k];
    const end = to[at + k];
    out[k] = periods[k] === 0 ? blendLinear(start, end, amount) : blendAngle(start, end, amount, periods[k]);
  }
}
