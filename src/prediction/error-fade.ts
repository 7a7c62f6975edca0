import { difference, dot, normaliseQuaternion } from "../history/sampling.js";

/** A correction shrinks to about a third in this time: soon gone, and still seen to glide. */
const FADE_MS = 80;
/** An error is over once this share of it is left. */
const NEGLIGIBLE = 1e-6;

/** The share of a correction that is left after a time. */
export const keptAfter = (elapsedMs: number): number => Math.exp(-elapsedMs / FADE_MS);

/** What the numbers of a row are. A `TrackedType` is one. */
export interface RowKinds {
  /** For each number, a full turn in its unit, or 0 if it is not an angle. */
  readonly periods: readonly number[];
  readonly rotation?: string;
  /** Where the rotation starts. */
  readonly dimensions?: number;
}

/** Hides a sudden change in a row of drawn numbers, by adding back what was lost and fading that out. */
export class ErrorFade {
  readonly error: Float64Array;
  private left = 0;
  private readonly periods: readonly number[];
  private readonly quaternionAt: number;

  constructor({ periods, rotation, dimensions = 0 }: RowKinds) {
    this.error = new Float64Array(periods.length);
    this.periods = periods;
    this.quaternionAt = rotation === "quaternion" ? dimensions : -1;
  }

  /** What would have been drawn as `was` will from now on be computed as `is`. */
  absorb(was: Float64Array, is: Float64Array): void {
    const { error, periods, quaternionAt: at } = this;
    const isFlipped = at >= 0 && dot(was, at, is, at) < 0;
    for (let k = 0; k < error.length; k++) {
      const sign = isFlipped && k >= at && k < at + 4 ? -1 : 1;
      error[k] = sign * error[k] + difference(is[k], sign * was[k], periods[k]);
      if (error[k] !== 0) this.left = 1;
    }
  }

  clear(): void {
    this.error.fill(0);
    this.left = 0;
  }

  /** Keeps a share of the error, and adds that to a row. Returns false once there is none. */
  apply(row: Float64Array, kept: number): boolean {
    if (this.left === 0) return false;
    this.left *= kept;
    if (this.left < NEGLIGIBLE) {
      this.clear();
      return false;
    }
    const { error, quaternionAt } = this;
    for (let k = 0; k < error.length; k++) row[k] += error[k] *= kept;
    if (quaternionAt >= 0) normaliseQuaternion(row, quaternionAt);
    return true;
  }
}
