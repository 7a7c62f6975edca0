import { onTestFinished } from "vitest";
import type { Version } from "../support/versions.js";
import { counterRoom } from "./counter-room.js";

/** Starts a simulation that is disposed when the test ends. */
export async function simulated(v: Version, options = {}, RoomClass = counterRoom(v)) {
  const sim = await v.simulate(RoomClass, options);
  onTestFinished(() => sim.dispose());
  return sim;
}

/** Joins, and waits for the state. */
export async function joined(sim, options = {}) {
  const player = await sim.join(options);
  sim.advance(500);
  return player;
}
