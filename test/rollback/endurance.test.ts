import { axis, button, defineSimulation, dmath } from "colyseus-netcode";
import { expect, it } from "vitest";
import { arena } from "./fixtures.js";

const TICKS = 100_000;
const PLAYERS = 8;

/** Each ship's path depends on its neighbour's, so one wrong input would spread to them all. */
const flock = defineSimulation({
  version: "1",
  input: { turn: axis(), boost: button({ once: true }) },
  init: () => ({ ships: [] }),
  step({ ships }, inputs, { joined, random }) {
    for (const _ of joined) ships.push({ x: 0, heading: 0 });
    let index = 0;
    for (const { turn, boost } of inputs.values()) {
      const ship = ships[index++];
      ship.heading += turn / 20;
      ship.x += dmath.sin(ship.heading) + (ships[index % ships.length].x - ship.x) / 64;
      if (boost) ship.x += random().next();
    }
  },
});

it.each(["clean", "broadband", "mobile", "lossy", "lopsided"])(
  `${PLAYERS} players stay in step for ${TICKS} ticks on %s`,
  async (link) => {
    const { sim, server, join, desyncs, errors } = await arena(flock);
    server.on("tick", ({ tick }) => tick === TICKS && server.stop());
    const clients = [];
    for (let i = 0; i < PLAYERS; i++) {
      let frame = 0;
      const input = () => ({ turn: (Math.floor(++frame / (41 + 12 * i)) % 3) - 1, boost: frame % (300 + i) === 0 });
      clients.push(await join({ link, input, driftPpm: (i - 4) * 50 }));
    }
    sim.advance((TICKS * 1000) / 60 + 1000);

    expect([server.tick, desyncs, errors]).toEqual([TICKS, [], []]);
    for (const { match, id } of clients) {
      expect([match.tick, match.stats.desyncs, match.world]).toEqual([TICKS, 0, server.world]);
      expect(match.stats.rollbacks).toBeGreaterThan(5000);
      expect(match.stats.maxRollbackTicks).toBeLessThanOrEqual(8);
      // One snapshot, at the join: nothing was mended along the way.
      expect(server.clientStats(id).snapshots).toBe(1);
      expect(server.clientStats(id).refusals).toEqual({});
      // On lossy, the uplink is stalled for a fifteenth of the time.
      expect(server.clientStats(id).lateInputs).toBeLessThan(link === "lossy" ? TICKS / 15 : TICKS / 1000);
    }
  },
  600_000,
);
