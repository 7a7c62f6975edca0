type Numbers = Float64Array | Float32Array;

/**
 * Blends the quaternions at index `at` of two arrays, the short way round, into `out` at `outAt`. The result is not
 * normalised. The fraction comes in an object because by itself it would be boxed in each call.
 */
export function blendQuaternion(
  from: Numbers,
  to: Numbers,
  at: number,
  { fraction }: { readonly fraction: number },
  out: Float64Array | number[],
  outAt: number,
): void {
  const x = from[at];
  const y = from[at + 1];
  const z = from[at + 2];
  const w = from[at + 3];
  const sign = x * to[at] + y * to[at + 1] + z * to[at + 2] + w * to[at + 3] < 0 ? -1 : 1;
  out[outAt] = x + (sign * to[at] - x) * fraction;
  out[outAt + 1] = y + (sign * to[at + 1] - y) * fraction;
  out[outAt + 2] = z + (sign * to[at + 2] - z) * fraction;
  out[outAt + 3] = w + (sign * to[at + 3] - w) * fraction;
}
