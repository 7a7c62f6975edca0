import { axis, button, defineSimulation } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import type { Pilot } from "../arena.js";
import { Room } from "../colyseus.js";

const BALLS = 50;

/** A small deterministic world: fighters who run among bouncing balls. */
const duel = defineSimulation({
  version: "1",
  input: { forward: axis(), strafe: axis(), jump: button() },
  init: ({ random }) => ({
    fighters: [] as { id: string; x: number; z: number; touches: number }[],
    balls: Array.from({ length: BALLS }, (_, i) => ({ x: i / 5, z: 0, vx: random().next(), vz: random().next() })),
  }),
  step(world, inputs, { dt, joined, left }) {
    if (left.length > 0) world.fighters = world.fighters.filter(({ id }) => !left.includes(id));
    for (const id of joined) world.fighters.push({ id, x: 0, z: 0, touches: 0 });
    for (const ball of world.balls) {
      if (Math.abs((ball.x += 5 * ball.vx * dt)) > 20) ball.vx = -ball.vx;
      if (Math.abs((ball.z += 5 * ball.vz * dt)) > 20) ball.vz = -ball.vz;
    }
    for (const fighter of world.fighters) {
      const { forward, strafe } = inputs.get(fighter.id);
      fighter.x += 6 * strafe * dt;
      fighter.z += 6 * forward * dt;
      for (const { x, z } of world.balls) if (Math.abs(x - fighter.x) + Math.abs(z - fighter.z) < 1) fighter.touches++;
    }
  },
});

export const rollback = {
  Room: class extends withRollback(Room, duel) {
    tally = { shots: 0, hits: 0, tickTimes: undefined as number[] | undefined };
    onCreate() {
      this.netcode.on("tick", () => this.tally.tickTimes?.push(performance.now()));
    }
  },
  connect(room): Pilot {
    const match = connectRollback(room, duel);
    match.on("desync", () => {
      throw new Error("A rollback client fell out of sync.");
    });
    return { frame: (nowMs, controls) => match.update(nowMs, controls), fire() {} };
  },
};
