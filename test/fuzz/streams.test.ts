import { expect } from "vitest";
import { Receiver } from "../../client-sdk/sync/receiver.js";
import { Picture } from "../../src/history/picture.js";
import { clientOf } from "../support/internals.js";
import { mutateBytes } from "../support/mutate.js";
import { wanderers } from "../support/wanderers.js";
import { defineWorld, simulateWorld } from "../support/world.js";
import { fuzz, RUNS } from "./harness.js";

fuzz("a stream is decoded or refused, and makes no more entities than it has bytes", async (random) => {
  const game = defineWorld({ stream: { tolerance: 0.01 } });
  const { sim, join, world } = await simulateWorld({ game, world: wanderers(6, 40) });
  const { net } = await join();
  const stamps = [];
  clientOf(net).hooks.on("stamp", ({ extras }) => extras?.stream && stamps.push(Uint8Array.from(extras.stream)));
  sim.advance(120);
  Object.assign(world.mobs.get("m1"), { hp: "hurt", y: 1e30 });
  world.mobs.delete("m2");
  sim.advance(200);
  expect(stamps.length).toBeGreaterThan(3);

  const outcomes = { decoded: 0, refused: 0 };
  for (let run = 0; run < RUNS; run++) {
    const receiver = new Receiver({ state: {} }, game, expect.unreachable);
    const damaged = Math.floor(random() * stamps.length);
    const streams = stamps.map((bytes, i) => (i === damaged ? mutateBytes(bytes, random) : bytes));
    try {
      for (const stream of streams) receiver.record({ elapsedMs: 50, extras: { stream } });
    } catch (error) {
      // The client reports it, and ends the connection.
      if (!(error instanceof Error)) throw error;
      outcomes.refused++;
      continue;
    }
    const { mobs } = new Picture(receiver.history, { frame: 1, fraction: 0.5, overMs: 0, aheadMs: 0 }).entities;
    if (mobs.size >= streams.reduce((sum, { length }) => sum + length, 0)) expect.unreachable("Too many entities.");
    outcomes.decoded++;
  }
  expect(Math.min(outcomes.decoded, outcomes.refused)).toBeGreaterThan(RUNS / 20);
});
