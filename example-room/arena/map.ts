import { box, type Vec3 } from "colyseus-netcode";

/** An upright box. One list of them stops movement, stops shots, and is drawn. */
export interface Block {
  readonly kind: "floor" | "wall" | "tower" | "barrier" | "crate" | "deck" | "lift";
  readonly at: Vec3;
  readonly size: Vec3;
}

export interface Place {
  x: number;
  y: number;
  z: number;
}

/** From the centre to each outer wall, in metres. */
export const HALF = 18;
const TOWER_HEIGHT = 4.6;

const standing = (kind: Block["kind"], x: number, z: number, size: Vec3): Block => ({
  kind,
  at: [x, size[1] / 2, z],
  size,
});

/** The same block at each quarter turn about the centre, so that no side is better than another. */
function fourWays(kind: Block["kind"], x: number, z: number, [width, height, depth]: Vec3): Block[] {
  return [
    standing(kind, x, z, [width, height, depth]),
    standing(kind, -z, x, [depth, height, width]),
    standing(kind, -x, -z, [width, height, depth]),
    standing(kind, z, -x, [depth, height, width]),
  ];
}

// A barrier hides a crouching player, and a jump clears it.
export const blocks: readonly Block[] = [
  { kind: "floor", at: [0, -0.5, 0], size: [2 * HALF + 2, 1, 2 * HALF + 2] },
  ...fourWays("wall", 0.5, HALF + 0.5, [2 * HALF + 1, 3.5, 1]),
  standing("deck", 0, 0, [6, 0.6, 6]),
  standing("tower", 0, 0, [1.6, 6, 1.6]),
  ...fourWays("tower", 10, 10, [2.4, TOWER_HEIGHT, 2.4]),
  ...fourWays("barrier", 0, 8, [4.4, 1.2, 0.7]),
  ...fourWays("crate", 8.2, 10.4, [1.2, 1.2, 1.2]),
  ...fourWays("crate", -5, 12, [1.8, 1.8, 1.8]),
  ...fourWays("crate", -6.5, 12.2, [1.2, 1.2, 1.2]),
];

/** A lift is a column that rises out of the floor to the top of the tower beside it. Its position is that of its top. */
export const LIFTS = { north: { x: -10, z: -7.6 }, south: { x: 10, z: 7.6 } };
export const LIFT_PERIOD_MS = 10_000;

export const liftBlock = ({ x, y, z }: Place): Block => ({
  kind: "lift",
  at: [x, y - TOWER_HEIGHT / 2, z],
  size: [2.4, TOWER_HEIGHT, 2.4],
});

/** It rests at each end, and eases in between. */
export function liftHeight(nowMs: number): number {
  const share = Math.max(0, Math.min(1, 0.5 - Math.cos((2 * Math.PI * nowMs) / LIFT_PERIOD_MS)));
  return TOWER_HEIGHT * share * share * (3 - 2 * share);
}

/** What stops shots. A lift does so where the shooter saw it. */
export const walls = { shapes: blocks.map(({ at, size }) => box({ at, size })), types: ["lifts"] as const };

const SPAWNS = [
  [3, 15.5],
  [-3, -15.5],
  [-15.5, 3],
  [15.5, -3],
  [-11, 15.5],
  [11, -15.5],
  [-15.5, -11],
  [15.5, 11],
];

/** The spawn point farthest from the nearest of `others`, facing the centre. */
export function safestSpawn(others: readonly { x: number; z: number }[]) {
  const clearance = ([x, z]: number[]) => Math.min(...others.map((other) => Math.hypot(other.x - x, other.z - z)));
  const [x, z] = SPAWNS.reduce((best, spawn) => (clearance(spawn) > clearance(best) ? spawn : best));
  return { x, y: 0, z, yaw: Math.atan2(x, z) };
}
