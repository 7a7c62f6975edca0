// Never run. test/definition/types.test.ts has the compiler check it.
import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { Room } from "colyseus";
import { axis, defineSimulation, rapierPhysics, type SimulationDefinition, typed } from "colyseus-netcode";
import { type ClientRoom, connectRollback, type RollbackMatch } from "colyseus-netcode/client";
import { showOverlay } from "colyseus-netcode/debug";
import { openReplay } from "colyseus-netcode/replay";
import { withRollback } from "colyseus-netcode/server";
import { syncTest } from "colyseus-netcode/testing";
import * as z from "zod";

const battle = defineSimulation({
  version: "1",
  input: { pan: axis() },
  commands: { move: z.object({ units: z.array(z.number()).default([]) }), resign: typed() },
  init: () => ({ count: 0, units: [{ x: 0, name: "", turn: { x: 0, y: 0, z: 0, w: 1 } }] }),
  hash: (world) => world.count,
  step(world, _, { commands }) {
    for (const { player, name, data } of commands) {
      if (name === "move") world.count += data.units.length + (player?.length ?? 0);
      // @ts-expect-error: only a move has units.
      else data.units;
    }
  },
});

export class Battle extends withRollback(Room, battle) {
  onCreate() {
    this.netcode.command("move", {}, { player: "bot" });
    this.netcode.command("resign");
    // @ts-expect-error: a typo.
    this.netcode.command("resing");
    // @ts-expect-error: units are numbers.
    this.netcode.command("move", { units: ["a"] });
  }
}

const match = connectRollback({} as ClientRoom, battle);
match.command("move", { units: [match.confirmedWorld.count] }).status satisfies string;
match.command("resign");
// @ts-expect-error: a typo.
match.command("mvoe", {});
// @ts-expect-error: units are a list.
match.command("move", { units: 1 });

const rotation = { quaternion: ["turn.x", "turn.y", "turn.z", "turn.w"] } as const;
match.smooth((world) => world.units, { x: { loop: 1 }, name: "hold" }, { rotation }).get("0")?.turn.w satisfies
  | number
  | undefined;
// @ts-expect-error: text cannot be blended.
match.smooth((world) => world.units, { name: "linear" });

// What does not care about commands takes a game that has them.
showOverlay(match);
export const plain: [RollbackMatch<{ count: number }, { pan: number }>, SimulationDefinition] = [match, battle];
openReplay(new Uint8Array(), battle).world.count satisfies number;
syncTest(battle, { commands: () => [{ player: "p1", name: "move", data: { units: [1] } }] });

defineSimulation({
  version: "1",
  commands: { kick: typed<number>() },
  physics: rapierPhysics(RAPIER),
  init: ({ dt }) => ({ physics: new RAPIER.World({ x: 0, y: dt, z: 0 }) }),
  step: ({ physics }) => physics.step(),
});
