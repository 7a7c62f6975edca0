import { describe, expect, it } from "vitest";
import { LINKS, silenceWarnings } from "../../support/range.js";
import { versions } from "../../support/versions.js";
import { wanderers } from "../../support/wanderers.js";
import { defineWorld, expectExactShots, grazeEach, simulateWorld } from "../../support/world.js";

describe.each(versions)("a world of plain objects on $name", (v) => {
  it.each([0, 0.005])("is drawn, predicted and shot exactly at a tolerance of %s", async (tolerance) => {
    const warnings = silenceWarnings();
    const game = defineWorld({ stream: { tolerance } });
    const options = { interest: { radius: 60 } };
    const { sim, room, join } = await simulateWorld({ v, game, options, world: wanderers(100, 150) });
    const player = await join({ link: "mobile" });
    player.input = { forward: 1, strafe: 0.3, yaw: 1 };
    sim.advance(1000);
    grazeEach(player, 7);
    sim.advance(4000);
    expectExactShots(room, player, 30);
    expect(player.net.stats.corrections).toBe(0);
    expect(player.net.entities.mobs.size).toBeLessThan(80);
    expect(warnings).toEqual([]);
  });

  it("comes back whole after a reconnection", async () => {
    const world = wanderers(20, 50);
    const { sim, room, join } = await simulateWorld({ v, world, game: defineWorld({ stream: { tolerance: 0.002 } }) });
    const player = await join({ link: "broadband" });
    sim.advance(6000);
    await player.connection.drop();
    world.mobs.delete("m3");
    world.mobs.get("m4").hp = 7;
    await player.reconnect();
    sim.advance(1000);
    expect([...player.net.entities.mobs.keys()].sort()).toEqual([...world.mobs.keys()].sort());
    expect(player.net.entities.mobs.get("m4").hp).toBe(7);
    grazeEach(player, 7);
    sim.advance(1000);
    expectExactShots(room, player, 5);
  });
});

describe("rule 1 for streamed types", () => {
  it.each(LINKS)("holds for each client under a tight budget on the %s link", async (link) => {
    const game = defineWorld({ stream: { tolerance: 0.001 }, mobs: { extrapolateMs: 100 } });
    const world = wanderers(300, 200, 2);
    const { sim, room, join } = await simulateWorld({ game, world, options: { streamBudget: 1500 } });
    const player = await join({ link });
    await join({ joinOptions: { x: 80 } });
    sim.advance(2000);
    grazeEach(player, 11);
    sim.advance(5000);
    expectExactShots(room, player, 20);
  });
});
