import type { RollbackMatch } from "colyseus-netcode/client";
import type { World } from "../game.js";

const POSITION = { x: "linear", y: "linear" } as const;

type Source = Pick<RollbackMatch<World, unknown>, "world" | "smooth"> & { readonly confirmedWorld?: World };

/** Gives the world of a match or a replay, blended between ticks and gliding over the jump of a rollback. */
export function blend(source: Source): () => World {
  const strikers = source.smooth((world) => world.strikers, POSITION);
  const pucks = source.smooth((world) => [world.puck], POSITION, { snapDistance: 4 });
  return () => {
    // A guessed goal may be taken back, so the score and the winner are the confirmed ones.
    const { world, confirmedWorld = world } = source;
    return {
      ...world,
      strikers: [...strikers.values()].map((striker, i) => ({ ...striker, score: confirmedWorld.strikers[i].score })),
      puck: pucks.get("0") ?? world.puck,
    };
  };
}
