import type { TrackedType } from "../definition/tracked-type.js";
import { atan2, cos, sin } from "../deterministic/dmath.js";
import { multiply } from "../geometry/placement.js";
import { offset, type Quat, type Vec3 } from "../geometry/vector.js";
import { difference } from "./sampling.js";

// Riders are drawn and stepped through this file, so it uses only operations that every engine rounds alike.

/** Where a parent is, and so the space that its riders' numbers are in. */
export interface Place {
  readonly at: Readonly<Vec3>;
  /** Of unit length. Undefined if the parent's type has no rotation. */
  readonly turn: Quat | undefined;
}

export const WORLD: Place = { at: [0, 0, 0], turn: undefined };

/** How many of a row's first numbers are its position and rotation. */
export const poseLength = ({ dimensions, rotation }: TrackedType): number =>
  dimensions + (rotation === "quaternion" ? 4 : rotation === "yaw" ? 1 : 0);

export const positionIn = ({ dimensions }: TrackedType, row: ArrayLike<number>): Vec3 => [
  row[0],
  row[1],
  dimensions === 3 ? row[2] : 0,
];

/** `up` is the index of the axis that a yaw turns about. */
export function placeIn(layout: TrackedType, row: ArrayLike<number>, up: number): Place {
  const { dimensions: k, rotation, periods } = layout;
  let turn: Quat | undefined;
  if (rotation === "yaw") {
    const half = (row[k] * Math.PI) / periods[k];
    turn = [0, 0, 0, cos(half)];
    turn[up] = sin(half);
  } else if (rotation === "quaternion") {
    const length = Math.sqrt(
      row[k] * row[k] + row[k + 1] * row[k + 1] + row[k + 2] * row[k + 2] + row[k + 3] * row[k + 3],
    );
    if (length > 0) turn = [row[k] / length, row[k + 1] / length, row[k + 2] / length, row[k + 3] / length];
  }
  return { at: positionIn(layout, row), turn };
}

const reverse = ([x, y, z, w]: Quat): Quat => [-x, -y, -z, w];

function rotate(turn: Quat | undefined, point: Vec3): Vec3 {
  return turn ? (multiply(multiply(turn, [...point, 0]), reverse(turn)).slice(0, 3) as Vec3) : point;
}

export const pointInWorld = ({ at, turn }: Place, point: Vec3): Vec3 => offset(rotate(turn, point), at, 1);

/** Turns a row's position and rotation from a place's own space into the world's, in place. */
export function toWorld(place: Place, layout: TrackedType, row: Float64Array, up: number): void {
  writePose(layout, row, pointInWorld(place, positionIn(layout, row)), place.turn, up);
}

/** The reverse of `toWorld`. */
export function toLocal({ at, turn }: Place, layout: TrackedType, row: Float64Array, up: number): void {
  const back = turn && reverse(turn);
  writePose(layout, row, rotate(back, offset(positionIn(layout, row), at, -1)), back, up);
}

function writePose(layout: TrackedType, row: Float64Array, position: Vec3, turn: Quat | undefined, up: number): void {
  const { dimensions: k, rotation, periods } = layout;
  // Adding 0 turns -0 into 0.
  for (let i = 0; i < k; i++) row[i] = position[i] + 0;
  if (!turn) return;
  if (rotation === "quaternion") row.set(multiply(turn, row.subarray(k, k + 4)), k);
  // One who has only a yaw stays upright on a deck that rolls, and turns with its heading.
  else if (rotation === "yaw")
    row[k] = difference(0, row[k] + (atan2(turn[up], turn[3]) * periods[k]) / Math.PI, periods[k]);
}
