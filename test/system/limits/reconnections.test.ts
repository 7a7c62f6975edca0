import { describe, expect, test } from "vitest";
import { LANE_MODELS } from "../../support/lanes.js";
import { versions } from "../../support/versions.js";
import { reachableBytes } from "../soak/memory.js";

describe.each(LANE_MODELS)("a $model room", ({ open }) => {
  test.each(versions)("on $name lets go of a player's earlier connections", async (v) => {
    const { sim, client, player } = await open({ v, link: "clean" });
    const earlier = [];
    for (let i = 0; i < 8; i++) {
      sim.advance(500);
      earlier.push(new WeakRef(sim.room.clients[0]));
      await player.drop();
      await client.reconnect();
    }
    // Longer than the timers of a closed socket.
    await sim.advanceAsync(16_000);
    await reachableBytes();
    // The engine's caches may hold on to the last few that they met.
    expect(earlier.filter((ref) => ref.deref()).length).toBeLessThanOrEqual(3);
  });
});
