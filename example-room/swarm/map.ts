import { box } from "colyseus-netcode";

/** The world is a square of this many tiles, each of this many metres. */
const TILES = 120;
export const TILE = 2;
export const SIDE = TILES * TILE;
const ROOM_TILES = 8;

/** Whole numbers only, so that every browser builds the same map. */
const scramble = (a: number, b: number) =>
  Math.imul(Math.imul(a, 0x9e3779b1) ^ Math.imul(b + 7, 0x85ebca6b), 0xc2b2ae35) >>> 24;

/** Half of the sides of a grid of rooms are walls, each with a door. */
export function isWallTile(column: number, row: number): boolean {
  if (Math.min(column, row) <= 0 || Math.max(column, row) >= TILES - 1) return true;
  const isSide = (across: number, along: number, salt: number) => {
    const pick = scramble(across + salt, Math.floor(along / ROOM_TILES));
    return across % ROOM_TILES === 0 && pick % 2 === 0 && along % ROOM_TILES !== 2 + (pick % 5);
  };
  return isSide(column, row, 0) || isSide(row, column, 1);
}

/** Whether a body of this radius touches no wall. */
export function isFree(x: number, y: number, radius: number): boolean {
  for (let column = Math.floor((x - radius) / TILE); column * TILE < x + radius; column++) {
    for (let row = Math.floor((y - radius) / TILE); row * TILE < y + radius; row++) {
      if (isWallTile(column, row)) return false;
    }
  }
  return true;
}

export const wallTiles = Array.from({ length: TILES * TILES }, (_, i) => [i % TILES, Math.floor(i / TILES)])
  .filter(([column, row]) => isWallTile(column, row))
  .map(([column, row]) => ({ x: (column + 0.5) * TILE, y: (row + 0.5) * TILE }));

/** What stops shots, and sight. */
export const walls = { shapes: wallTiles.map((at) => box({ at, size: [TILE, TILE] })) };
