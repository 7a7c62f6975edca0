import { normalise, type Vec3 } from "../geometry/vector.js";
import { badOption } from "./bad-option.js";
import type { Line } from "./types.js";

/** Far beyond any world, and small enough that squares and sums stay finite. */
const MAX_COORDINATE = 1e15;

/** A line that can be written over. */
export type SpareLine = { -readonly [Key in keyof Line]: Line[Key] };

// Fractions, so that the engine stores the numbers as such from the start.
const blankVector = (): Vec3 => [0.5, 0.5, 0.5];
export const blankLine = (): SpareLine => ({
  origin: blankVector(),
  direction: blankVector(),
  range: 0.5,
  radius: 0.5,
});

/** Reads a vector that a client may have sent. In a flat game, z is dropped. */
export function readVector(value: unknown, flat: boolean, into = blankVector()): Vec3 | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const list = value as ArrayLike<unknown>;
  const fields = value as { x?: unknown; y?: unknown; z?: unknown };
  const isList = Array.isArray(value) || ArrayBuffer.isView(value);
  if (isList && list.length !== 2 && list.length !== 3) return undefined;
  const x = isList ? list[0] : fields.x;
  const y = isList ? list[1] : fields.y;
  const z = isList ? (list.length > 2 ? list[2] : 0) : fields.z === undefined ? 0 : fields.z;
  if (typeof x !== "number" || typeof y !== "number" || typeof z !== "number") return undefined;
  into[0] = x;
  into[1] = y;
  into[2] = flat ? 0 : z;
  const fits = Math.abs(x) <= MAX_COORDINATE && Math.abs(y) <= MAX_COORDINATE && Math.abs(z) <= MAX_COORDINATE;
  return fits ? into : undefined;
}

/** Reads `{ origin, direction }` from anything at all. Undefined if it is not a usable ray. */
export function readLine(
  aim: unknown,
  flat: boolean,
  range = Infinity,
  radius = 0,
  into = blankLine(),
): Line | undefined {
  if (!(range >= 0)) throw badOption("range", range, "a distance of 0 or more");
  if (!(radius >= 0 && radius < Infinity)) throw badOption("radius", radius, "a finite distance of 0 or more");
  if (typeof aim !== "object" || aim === null) return undefined;
  const origin = readVector((aim as Line).origin, flat, into.origin);
  const direction = readVector((aim as Line).direction, flat, into.direction);
  into.range = range;
  into.radius = radius;
  // Below this length the squares lose digits, and the result would not be of unit length.
  return origin && direction && normalise(direction) > 1e-150 ? into : undefined;
}
