import type { RollbackMatch } from "colyseus-netcode/client";
import type { World } from "../game.js";

const POSITION = { x: "linear", y: "linear" } as const;

/** Gives the world of a match or a replay, blended between ticks and gliding over the jump of a rollback. */
export function blend(source: Pick<RollbackMatch<World, unknown>, "world" | "smooth">): () => World {
  const strikers = source.smooth((world) => world.strikers, POSITION);
  const pucks = source.smooth((world) => [world.puck], POSITION, { snapDistance: 4 });
  return () => ({ ...source.world, strikers: [...strikers.values()], puck: pucks.get("0") ?? source.world.puck });
}
