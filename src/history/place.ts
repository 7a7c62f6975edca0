import type { TrackedType } from "../definition/tracked-type.js";
import { atan2, cos, sin } from "../deterministic/dmath.js";
import { multiply } from "../geometry/placement.js";
import type { Quat, Vec3 } from "../geometry/vector.js";
import { difference } from "./sampling.js";

// Riders are drawn and stepped through this file, so it uses only operations that every engine rounds alike.

/** Where a parent is, and so the space that its riders' numbers are in. */
export interface Place {
  readonly at: Readonly<Vec3>;
  /** Of unit length. Undefined if the parent's type has no rotation. */
  readonly turn: Quat | undefined;
  /** How far that turns about the up axis, as half the angle. */
  readonly halfHeading: number;
}

export const WORLD: Place = { at: [0, 0, 0], turn: undefined, halfHeading: 0 };

/** How many of a row's first numbers are its position and rotation. */
export const poseLength = ({ dimensions, rotation }: Pick<TrackedType, "dimensions" | "rotation">): number =>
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
  return { at: positionIn(layout, row), turn, halfHeading: turn ? atan2(turn[up], turn[3]) : 0 };
}

const reverse = ([x, y, z, w]: Quat): Quat => [-x, -y, -z, w];

/** Takes a row's position from a place's own space into the world's, in place. */
export function positionToWorld({ at, turn }: Place, { dimensions }: TrackedType, row: Float64Array): void {
  let x = row[0];
  let y = row[1];
  let z = dimensions === 3 ? row[2] : 0;
  if (turn) {
    // `turn * point * reverse(turn)`, written out.
    const i = turn[0];
    const j = turn[1];
    const k = turn[2];
    const w = turn[3];
    const a = w * x + j * z - k * y;
    const b = w * y + k * x - i * z;
    const c = w * z + i * y - j * x;
    const d = i * x + j * y + k * z;
    x = d * i + a * w - b * k + c * j;
    y = d * j + b * w - c * i + a * k;
    z = d * k + c * w - a * j + b * i;
  }
  // Adding 0 turns -0 into 0.
  row[0] = x + at[0] + 0;
  row[1] = y + at[1] + 0;
  if (dimensions === 3) row[2] = z + at[2] + 0;
}

/** The same for its position and rotation. */
export function toWorld(place: Place, layout: TrackedType, row: Float64Array): void {
  positionToWorld(place, layout, row);
  turnRotation(layout, row, place);
}

/** The reverse of `toWorld`. */
export function toLocal({ at, turn, halfHeading }: Place, layout: TrackedType, row: Float64Array): void {
  const back = { at: WORLD.at, turn: turn && reverse(turn), halfHeading: -halfHeading };
  for (let i = 0; i < layout.dimensions; i++) row[i] -= at[i];
  toWorld(back, layout, row);
}

function turnRotation({ dimensions: k, rotation, periods }: TrackedType, row: Float64Array, place: Place): void {
  if (!place.turn) return;
  if (rotation === "quaternion") {
    const turned = multiply(place.turn, [row[k], row[k + 1], row[k + 2], row[k + 3]]);
    for (let i = 0; i < 4; i++) row[k + i] = turned[i];
  }
  // One who has only a yaw stays upright on a deck that rolls, and turns with its heading.
  else if (rotation === "yaw") row[k] = difference(0, row[k] + (place.halfHeading * periods[k]) / Math.PI, periods[k]);
}
