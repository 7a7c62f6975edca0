import { readFileSync } from "node:fs";
import { angle, button, choice, defineSimulation } from "colyseus-netcode";
import { openReplay, verifyReplay } from "colyseus-netcode/replay";
import { syncTest } from "colyseus-netcode/testing";
import { expect, it } from "vitest";
import { scratchDirectory } from "../replay/support.js";
import { arena, collect } from "./fixtures.js";

/** Its arrays grow and shrink, its keys come and go, and its numbers include -0 and NaN. */
const garden = (tickRate) =>
  defineSimulation({
    version: "1",
    tickRate,
    input: { aim: angle(), tool: choice(["hoe", "can"]), sow: button({ once: true }) },
    init: () => ({ soil: new Float32Array(3), trail: new Uint16Array(0), plants: {}, gardeners: [], last: undefined }),
    step(world, inputs, { tick, joined, left, random, effect }) {
      world.gardeners = world.gardeners.filter(({ id }) => !left.includes(id));
      for (const id of joined) world.gardeners.unshift({ id, sign: 0, seeds: [] });
      for (const gardener of world.gardeners) {
        const { aim, tool, sow } = inputs.get(gardener.id);
        gardener.sign = tool === "hoe" ? -gardener.sign : gardener.sign;
        gardener.ratio = gardener.seeds.length / gardener.seeds.length;
        world.soil[tick % 3] = gardener.ratio * aim + 1 / (1 / gardener.sign);
        if (!sow) continue;
        const key = random("plot").int(0, 300);
        world.last = world.plants[key] = { age: 0, by: gardener.id };
        if (gardener.seeds.push(key) > 3) gardener.seeds.length = 0;
        world.trail = Uint16Array.of(...world.trail.slice(-(key % 5) - 1), key);
        effect("sown", key, gardener.id);
      }
      if (world.last) world.last.age += 2;
      for (const key in world.plants) if (++world.plants[key].age > 40) delete world.plants[key];
    },
  });

function gardening(seed) {
  let frame = 0;
  return () => ({ aim: (++frame >> 4) + seed, tool: frame % 50 < 9 ? "hoe" : "can", sow: frame % (11 + seed) === 0 });
}

it("passes the sync test", () => {
  expect(syncTest(garden(60), { ticks: 200 }).ticks).toBe(200);
});

it.each([
  ["20 Hz with a limit of 5", 20, { maxPredictionTicks: 5 }],
  ["lockstep", 30, { maxPredictionTicks: 0 }],
  ["the defaults", 60, {}],
])("is the same on every peer and in the replay, as people come and go: %s", async (_, tickRate, limits) => {
  const game = garden(tickRate);
  const options = { holdStart: true, record: { directory: scratchDirectory() } };
  const { sim, server, join, finish, errors, desyncs } = await arena(game, { options });
  const sown = collect(server, "effect");
  const far = await join({ link: { up: { delayMs: 200 }, down: { delayMs: 200 } }, input: gardening(1), ...limits });
  const leaver = await join({ link: "lossy", input: gardening(2), ...limits });
  const spectator = await join({ link: "mobile", spectate: true, ...limits });
  const heard = [far, spectator].map(({ match }) => collect(match, "effectConfirmed"));
  sim.advance(1000);
  expect([server.tick, far.match.status]).toEqual([0, "waiting"]);
  server.start({ delayMs: 500 });
  sim.advance(3000);
  const late = await join({ link: "lossy", input: gardening(3), ...limits });
  sim.advance(1000);
  late.hidden = true;
  await leaver.player.leave();
  sim.advance(5000);
  late.hidden = false;
  sim.advance(2000);
  finish();

  expect([errors, desyncs, server.players]).toEqual([[], [], [far.id, late.id]]);
  for (const { match } of [far, spectator, late]) {
    expect([match.status, match.tick, match.stats.desyncs]).toEqual(["stopped", server.tick, 0]);
    expect(match.world).toEqual(server.world);
  }
  const names = (effects) => effects.map(({ tick, source }) => `${tick} ${source}`).sort();
  expect(sown.length).toBeGreaterThan(50);
  expect(heard.map(names)).toEqual([names(sown), names(sown)]);

  await server.recording.stop();
  const file = readFileSync(server.recording.path);
  expect(verifyReplay(file, game)).toMatchObject({ ok: true, checkedTicks: server.tick });
  const player = openReplay(file, game);
  player.seek(player.durationMs);
  expect(player.world).toEqual(server.world);
});
