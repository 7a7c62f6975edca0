import { type Block, blocks } from "./map.js";

const RADIUS = 0.4;
const HEIGHT = 1.85;
/** Positions are rounded to what the wire carries, so touching must not count as overlapping. */
const SKIN = 0.001;

interface Feet {
  x: number;
  y: number;
  z: number;
}

const overlaps = ({ x, y, z }: Feet, { at, size }: Block) =>
  Math.abs(x - at[0]) < size[0] / 2 + RADIUS - SKIN &&
  Math.abs(y + HEIGHT / 2 - at[1]) < size[1] / 2 + HEIGHT / 2 - SKIN &&
  Math.abs(z - at[2]) < size[2] / 2 + RADIUS - SKIN;

/** Moves a player along one axis, up to the first block. Returns true if a block stopped it. */
export function slide(player: Feet, axis: keyof Feet, distance: number): boolean {
  const k = "xyz".indexOf(axis);
  const [behind, ahead] = axis === "y" ? [0, HEIGHT] : [RADIUS, RADIUS];
  let stopped = false;
  player[axis] += distance;
  for (const block of blocks) {
    if (distance === 0 || !overlaps(player, block)) continue;
    const { at, size } = block;
    player[axis] = distance > 0 ? at[k] - size[k] / 2 - ahead : at[k] + size[k] / 2 + behind;
    stopped = true;
  }
  return stopped;
}
