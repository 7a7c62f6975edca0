import { axis, defineSimulation } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { Room, simulate } from "../colyseus.js";
import { percent, SEEDS } from "./figures.js";
import type { Setup } from "./sides.js";

/** The default `maxPredictionTicks` at 60 ticks a second. */
const LIMIT_TICKS = 8;

const game = defineSimulation({ version: "1", input: { move: axis() }, init: () => ({}), step() {} });

/** The share of render frames in which a match of two on `weak` stands still at its prediction limit. */
export async function waitingPercent(lane: Setup["lane"]): Promise<number> {
  const frames: boolean[] = [];
  for (const seed of SEEDS) {
    const Match = class extends withRollback(Room, game, lane === "none" ? { secondLane: false } : {}) {};
    const sim = await simulate(Match, seed, {}, lane === "datagrams");
    let isMeasuring = false;
    for (let i = 0; i < 2; i++) {
      const match = connectRollback((await sim.join({ link: "weak" })).room, game);
      sim.everyFrame((nowMs) => {
        const { tick } = match;
        match.update(nowMs, { move: (Math.floor(nowMs / 400) % 3) - 1 });
        if (isMeasuring) frames.push(match.tick === tick && match.stats.predictedTicks >= LIMIT_TICKS);
      });
    }
    sim.advance(5000);
    isMeasuring = true;
    sim.advance(60_000);
    isMeasuring = false;
    await sim.dispose();
  }
  return percent(frames, Boolean);
}
