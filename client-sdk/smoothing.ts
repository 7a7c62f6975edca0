import type { Layout } from "../src/shared/layout.js";
import { difference, dot, normaliseQuaternion } from "../src/shared/sampling.js";

/** An error shrinks to about a third in this time. */
const FADE_MS = 80;

/** Hides a sudden change in a row of drawn numbers, by adding back what was lost and fading that out. */
export class Smoothing {
  private readonly error: Float64Array;
  private active = false;

  constructor(private readonly layout: Layout) {
    this.error = new Float64Array(layout.stride);
  }

  /** What would have been drawn as `was` will from now on be computed as `is`. */
  absorb(was: Float64Array, is: Float64Array): void {
    const { periods, rotation, dimensions } = this.layout;
    const isFlipped = rotation === "quaternion" && dot(was, dimensions, is, dimensions) < 0;
    this.error.forEach((error, k) => {
      const sign = isFlipped && k >= dimensions && k < dimensions + 4 ? -1 : 1;
      this.error[k] = sign * error + difference(is[k], sign * was[k], periods[k]) || 0;
    });
    this.active = true;
  }

  clear(): void {
    this.error.fill(0);
    this.active = false;
  }

  /** Adds what is left of the error to a row. Returns false once there is none. */
  apply(row: Float64Array, elapsedMs: number): boolean {
    if (!this.active) return false;
    const { error, layout } = this;
    const kept = Math.exp(-elapsedMs / FADE_MS);
    for (let k = 0; k < error.length; k++) row[k] += error[k] *= kept;
    if (layout.rotation === "quaternion") normaliseQuaternion(row, layout.dimensions);
    if (!error.some((value) => Math.abs(value) > 1e-5)) this.clear();
    return true;
  }
}
