import { describe, expect, it } from "vitest";
import { version, versions } from "../support/versions.js";
import { arena, duel, restless } from "./fixtures.js";

/** Plays for a while before a delayed spectator, ends as `end` does, and disconnects the room. */
async function close(name, spectatorDelayMs, end) {
  const { sim, server, join } = await arena(duel(), { options: { spectatorDelayMs }, colyseus: version(name) });
  await join({ input: restless(1) });
  const { match } = await join({ link: "broadband", spectate: true });
  const results = [];
  match.on("stop", () => results.push(structuredClone(match.confirmedWorld)));
  sim.advance(5000);
  const [last, lastTick] = [structuredClone(server.world), server.tick];
  end(server);
  sim.room.disconnect();
  await sim.advanceAsync(1000);
  return { match, results, last, lastTick };
}

describe("when a room disconnects", () => {
  it.each([...versions.map(({ name }) => [name, 3000]), ["0.16", 60_000]])(
    "after its match has stopped, a delayed spectator is given the last world (%s, %d ms)",
    async (name, delayMs) => {
      const { match, results, last } = await close(name, delayMs, (server) => server.stop());
      expect([results, match.isOver, match.error]).toEqual([[last], true, undefined]);
    },
  );

  it("in mid-match, a delayed spectator learns nothing of the present", async () => {
    const { match, results, lastTick } = await close("0.16", 3000, () => {});
    expect([results, match.status, match.isOver]).toEqual([[], "stopped", false]);
    expect(match.confirmedTick).toBeLessThan(lastTick / 2);
  });
});
