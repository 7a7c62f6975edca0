import type { FieldKind } from "./track-spec.js";

const PERIODS: Partial<Record<string, number>> = { linear: 0, angle: 2 * Math.PI, degrees: 360 };

/** The end of the error for a field of no known kind. */
export const FIELD_KINDS = 'must be "linear", "angle", "degrees", "hold" or { loop: a length above 0 }';

/** The length of a field's loop, or 0. */
export const loopOf = (kind: FieldKind): number => (typeof kind === "object" && kind?.loop) || 0;

/** A full turn or loop in the field's unit, or 0 if it has neither. Undefined unless it is a kind that blends. */
export function periodOf(kind: FieldKind): number | undefined {
  const loop = loopOf(kind);
  return Number.isFinite(loop) && loop > 0 ? loop : PERIODS[kind as string];
}
