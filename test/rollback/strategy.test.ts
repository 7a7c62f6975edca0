import { defineSimulation, hashWorld } from "colyseus-netcode";
import { expect, it } from "vitest";
import * as z from "zod";
import { seededRandom } from "../../src/base/hash.js";
import { arena, collect } from "./fixtures.js";

const [PLAYERS, ARMY] = [8, 250];
const UNITS = PLAYERS * ARMY;
const [MAP, CELL, SPEED] = [4096, 128, 12];
const CELLS = MAP / CELL;
const MINUTE_MS = 60_000;

const coordinate = z
  .int()
  .min(0)
  .max(MAP - 1);
const baseOf = (army) => [256 + 512 * army, army % 2 ? 512 : MAP - 512];

/** Armies march where they are told. A unit is hurt in a cell that another army holds, and comes back at its base. */
const battle = defineSimulation({
  version: "1",
  tickRate: 20,
  commands: {
    move: z.object({
      order: z.int(),
      units: z.array(
        z
          .int()
          .min(0)
          .max(UNITS - 1),
      ),
      x: coordinate,
      y: coordinate,
    }),
  },
  init() {
    const column = (first) => Int16Array.from({ length: UNITS }, (_, unit) => first(baseOf(Math.floor(unit / ARMY))));
    const [x, y, goalX, goalY] = [0, 1, 0, 1].map((axis) => column((base) => base[axis]));
    const holders = new Int8Array(CELLS * CELLS).fill(-1);
    return { x, y, goalX, goalY, health: column(() => 40), holders, armies: [], misordered: 0 };
  },
  step(world, _, { joined, commands, random }) {
    const { x, y, goalX, goalY, health, holders, armies } = world;
    for (const player of joined) armies.push({ player, orders: 0, kills: 0 });
    for (const { player, data } of commands) {
      const army = armies.findIndex((each) => each.player === player);
      const spread = random("formation");
      if (data.order !== armies[army].orders++) world.misordered++;
      for (const unit of data.units.filter((id) => Math.floor(id / ARMY) === army)) {
        goalX[unit] = Math.max(0, data.x - spread.int(0, CELL));
        goalY[unit] = Math.max(0, data.y - spread.int(0, CELL));
      }
    }
    const held = holders.slice();
    holders.fill(-1);
    for (let unit = 0; unit < UNITS; unit++) {
      const army = (unit / ARMY) | 0;
      x[unit] += Math.max(-SPEED, Math.min(SPEED, goalX[unit] - x[unit]));
      y[unit] += Math.max(-SPEED, Math.min(SPEED, goalY[unit] - y[unit]));
      const cell = ((y[unit] / CELL) | 0) * CELLS + ((x[unit] / CELL) | 0);
      const holder = held[cell];
      holders[cell] = army;
      if (holder < 0 || holder === army || --health[unit] > 0) continue;
      if (armies[holder]) armies[holder].kills++;
      [x[unit], y[unit]] = [goalX[unit], goalY[unit]] = baseOf(army);
      health[unit] = 40;
    }
  },
});

it("eight players command 2,000 units in lockstep for ten minutes on lossy links, and one joins late", async () => {
  const { sim, server, join, finish, desyncs, errors } = await arena(battle);
  const random = seededRandom(1);
  const below = (limit) => Math.floor(random() * limit);
  const generals = [];
  async function enlist() {
    const link = ["lossy", "poor", "weak", "patchy"][generals.length % 4];
    const client = await join({ link, fps: 20, maxPredictionTicks: 0 });
    generals.push({ ...client, sent: [], refused: collect(client.match, "refused") });
  }
  /** Each gives an order to 40 units about every other second, from the world that it sees. */
  function play(durationMs) {
    for (let ms = 0; ms < durationMs; ms += 250) {
      for (const { match, sent, id } of generals) {
        const army = match.world.armies.findIndex(({ player }) => player === id);
        if (army < 0 || random() > 1 / 8) continue;
        const [first, target] = [army * ARMY + below(ARMY - 40), below(UNITS)];
        const units = Array.from({ length: 40 }, (_, i) => first + i);
        sent.push(
          match.command("move", { order: sent.length, units, x: match.world.x[target], y: match.world.y[target] }),
        );
      }
      sim.advance(250);
    }
  }

  for (let i = 1; i < PLAYERS; i++) await enlist();
  play(5 * MINUTE_MS);
  await enlist();
  play(5 * MINUTE_MS);
  sim.advance(3000);
  finish();

  const { armies, misordered } = server.world;
  expect([server.tick > 12_000, armies.length, misordered, desyncs, errors]).toEqual([true, PLAYERS, 0, [], []]);
  expect(armies.filter(({ kills }) => kills > 100).length).toBeGreaterThan(PLAYERS / 2);
  for (const { match, sent, refused, id } of generals) {
    expect([hashWorld(match.world), match.stats.rollbacks, refused]).toEqual([hashWorld(server.world), 0, []]);
    expect([sent.length > 100, sent.every(({ status }) => status === "done")]).toEqual([true, true]);
    expect([armies.find(({ player }) => player === id).orders, server.clientStats(id).snapshots]).toEqual([
      sent.length,
      1,
    ]);
  }
});
