import { readFileSync } from "node:fs";
import { openReplay, readReplay, verifyReplay } from "colyseus-netcode/replay";
import fc from "fast-check";
import { expect, test } from "vitest";
import { arena, collect, duel, restless } from "../rollback/fixtures.js";
import { versions } from "../support/versions.js";
import { finish, fixture, scratchDirectory } from "./support.js";

/** Half a minute, with a late join, a leave and a bot. */
async function recorded(game = duel(), options = {}) {
  const { sim, server, join } = await arena(game, {
    options: { record: { directory: scratchDirectory() }, ...options },
  });
  const worlds = [];
  const rosters = [[]];
  const effects = collect(server, "effect");
  server.on("start", () => worlds.push(structuredClone(server.world)));
  server.on("tick", ({ tick, players }, world) => {
    worlds.push(structuredClone(world));
    rosters.push(players);
    if (tick === 777) server.recording.mark("round", 2);
  });
  const first = await join({ input: restless(1), link: "mobile" });
  sim.advance(7000);
  await join({ input: restless(2), link: "lossy" });
  server.addBot("bot", (_, tick) => ({ move: Math.sin(tick) }));
  sim.advance(14_000);
  await first.player.leave();
  sim.advance(9000);
  return { file: await finish(sim.room), worlds, rosters, effects };
}

test("any seek gives the server's world, and simulates less than 10 s again", async () => {
  let steps = 0;
  const game = duel({ extra: () => steps++ });
  const { file, worlds, rosters } = await recorded(game);
  const player = openReplay(file, game);
  const last = worlds.length - 1;
  for (const tick of [0, last, 599, 600, 1199, 1, ...fc.sample(fc.nat(last), { seed: 3, numRuns: 100 })]) {
    steps = 0;
    player.seek(tick * player.tickMs);
    expect([player.tick, player.world, player.players]).toEqual([tick, worlds[tick], rosters[tick]]);
    expect(steps).toBeLessThan(600);
  }
  player.jumpTo("round");
  expect(player.tick).toBe(777);
  expect(player.inputs.get("bot").move).toBeCloseTo(Math.sin(777), 1);
  player.step(-1);
  expect(player.world).toEqual(worlds[776]);
});

test("play raises each effect once, and smooths between ticks", async () => {
  const { file, effects, worlds } = await recorded();
  const player = openReplay(file, duel());
  const heard = collect(player, "effect");
  const smooth = player.smooth((world) => world.players, { x: "linear" });
  player.seek(5000);
  player.seek(0);
  player.speed = 8;
  player.play();
  for (let nowMs = 0; player.playing; nowMs += 7) {
    player.update(nowMs);
    const { tick, timeMs, tickMs } = player;
    const [before, now] = [worlds[tick - 1]?.players.bot?.x, worlds[tick].players.bot?.x];
    if (before === undefined || !player.playing) continue;
    expect(smooth.get("bot").x).toBeCloseTo(before + (now - before) * (timeMs / tickMs - tick), 6);
  }
  expect(effects.length).toBeGreaterThan(30);
  expect(heard).toEqual(effects);
});

const bug = (world, _inputs, { tick }) => tick === 700 && (world.players.bot.damage += 1);

test("verify names the first tick that differs, and play recovers at the next keyframe", async () => {
  const { file, worlds } = await recorded();
  const ticks = worlds.length - 1;
  expect(verifyReplay(file, duel())).toEqual({ ok: true, ticks, checkedTicks: ticks });
  expect(verifyReplay(file, duel({ extra: bug })).mismatch).toEqual({
    tick: 700,
    lastSameTick: 699,
    field: { tick: 1200, path: "world.players.bot.damage", expected: "0", actual: "1" },
  });
  const init = () => ({ tick: 0, luck: 2, players: {} });
  expect(verifyReplay(file, duel({ init })).mismatch).toMatchObject({ tick: 0, field: { path: "world.luck" } });
  const step = () => JSON.parse("{");
  expect(verifyReplay(file, duel({ step })).mismatch).toMatchObject({ tick: 1, thrown: expect.stringMatching(/JSON/) });

  const player = openReplay(file, duel({ extra: bug }));
  const desyncs = collect(player, "desync");
  player.play();
  for (let nowMs = 0; player.playing; nowMs += 100) player.update(nowMs);
  expect([desyncs, player.world]).toEqual([[1200], worlds[ticks]]);
});

test("without hashes, verify still compares the keyframes", async () => {
  const { file } = await recorded(duel(), { hashEveryTicks: 0 });
  expect(verifyReplay(file, duel()).ok).toBe(true);
  expect(verifyReplay(file, duel({ extra: bug })).mismatch).toMatchObject({ tick: 1200, lastSameTick: 600 });
});

test("another game's module is refused in a sentence", async () => {
  const { file } = await recorded();
  expect(() => openReplay(file, duel({ version: "2" }))).toThrow(
    'game version "1", and cannot be played with version "2"',
  );
  expect(() => openReplay(file, duel({ tickRate: 30 }))).toThrow("another tickRate");
  expect(() => openReplay(file, duel({ input: {} }))).toThrow("another input");
  const load = () => {
    throw new Error("the engine is not ready");
  };
  expect(() => openReplay(file, duel({ save: (world) => world, load }))).toThrow("tick 0 (the engine is not ready)");
  expect(() => openReplay(file)).toThrow("needs the game's defineSimulation");
  expect(() => openReplay(fixture("state-1.cnreplay"), duel())).toThrow("state-sync replay");
});

test.each(versions)("closing the room loses nothing and frees every world, on Colyseus $name", async (colyseus) => {
  const live = new Set();
  const track = (world) => live.add(world) && world;
  const game = duel({
    init: () => track({ tick: 0, players: {} }),
    save: (world) => (live.has(world) ? world : JSON.parse("freed")),
    load: track,
    free: (world) => live.delete(world),
  });
  const { sim, server, join, errors } = await arena(game, {
    colyseus,
    options: { record: { directory: scratchDirectory() } },
  });
  server.on("stop", () => server.recording.mark("result"));
  const { match } = await join({ input: restless(1) });
  sim.advance(4321);
  match.dispose();
  await sim.dispose();
  const replay = readReplay(readFileSync(server.recording.path));
  expect(replay.info).toMatchObject({ complete: true, counts: { ticks: server.tick, markers: 1 } });
  expect(verifyReplay(replay, game).ok).toBe(true);
  const player = openReplay(replay, game);
  player.seek(Infinity);
  player.seek(100);
  player.dispose();
  expect([errors, live.size, sim.pendingTimers]).toEqual([[], 0, 0]);
});
