import { hashWorld } from "colyseus-netcode";
import { SyncTestError, syncTest } from "colyseus-netcode/testing";
import { describe, expect, it, vi } from "vitest";
import { arena, collect, duel, restless } from "./fixtures.js";

const randomAt = (isBad) => (world) => {
  if (isBad(world.tick)) world.luck = Math.random();
};

describe("desyncs", () => {
  it("are not raised for a tick that was mispredicted and then corrected", async () => {
    const { sim, server, join, desyncs } = await arena();
    const seen = new Set();
    const spy = duel({ extra: (world) => world.tick === 120 && seen.add(hashWorld(world)) });
    const { match } = await join({ link: "mobile", simulation: spy });
    server.addBot("bot", (_, tick) => ({ attack: tick === 120 }));
    sim.advance(4000);
    expect([seen.size, match.stats.desyncs, desyncs]).toEqual([2, 0, []]);
  });

  it("name the first tick and the field; that client is repaired, and the others play on", async () => {
    const { sim, server, join, desyncs, finish } = await arena();
    const honest = await join({ link: "broadband", input: restless(1) });
    const broken = await join({
      link: "mobile",
      input: restless(2),
      simulation: duel({ extra: randomAt((tick) => tick === 200) }),
    });
    const reports = collect(broken.match, "desync");
    sim.advance(6000);
    finish();
    const report = { tick: 200, comparedTick: 200, path: "world.luck", expected: String(server.world.luck) };
    expect(reports).toMatchObject([report]);
    expect(desyncs).toEqual([{ ...reports[0], sessionId: broken.id }]);
    for (const { match } of [honest, broken]) expect(match.world).toEqual(server.world);
    expect([honest.match.stats.desyncs, server.clientStats(honest.id).snapshots]).toEqual([0, 1]);
  });

  it("name the cause, though it lasted one tick and its result lasts", async () => {
    const game = (slip) =>
      duel({
        init: () => ({ tick: 0, total: 0, wind: 0, players: {} }),
        extra(world) {
          world.total += world.wind;
          world.wind = world.tick === slip ? 1 : 0;
        },
      });
    const { sim, join } = await arena(game(-1));
    const { match } = await join({ link: "lopsided", simulation: game(100) });
    const reports = collect(match, "desync");
    sim.advance(3000);
    expect(reports).toEqual([{ tick: 100, comparedTick: 100, path: "world.wind", expected: "0", actual: "1" }]);
  });

  it("fall back on a later tick once the server has forgotten the first", async () => {
    const { sim, join, desyncs } = await arena();
    const { match, player } = await join({ simulation: duel({ extra: randomAt((tick) => tick === 100) }) });
    match.on("desync", () => {});
    sim.advance(1500);
    player.stall(3000, "up");
    sim.advance(4000);
    expect(desyncs).toMatchObject([{ tick: 100, path: "world.luck" }]);
    expect(desyncs[0].comparedTick).toBeGreaterThan(250);
  });

  it("are repaired at a bounded rate, with one warning, when they never end", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const { sim, server, join } = await arena();
    const { match, id } = await join({ input: { move: 1 }, simulation: duel({ extra: randomAt(() => true) }) });
    sim.advance(20_000);
    expect(server.clientStats(id).snapshots).toBeOneOf([21, 22, 23]);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/desync at tick 1: world.luck is/)]]);
    expect([match.tick >= server.tick, server.world.players[id].x > 119]).toEqual([true, true]);
    warn.mockRestore();
  });

  it("are explained for a world far larger than a client may send", async () => {
    const init = () => ({ tick: 0, players: {}, cells: Float64Array.from({ length: 30_000 }, (_, i) => i / 7) });
    const { sim, server, join, desyncs, finish } = await arena(duel({ init }));
    const extra = (world) => world.tick === 30 && world.cells[29_999]++;
    const { match } = await join({ link: "broadband", simulation: duel({ init, extra }) });
    match.on("desync", () => {});
    sim.advance(2000);
    finish();
    expect(desyncs).toMatchObject([{ tick: 30, path: "world.cells[29999]" }]);
    expect(hashWorld(match.world)).toBe(hashWorld(server.world));
  });

  it("in the very last tick are repaired before the client stops", async () => {
    const { sim, server, join } = await arena();
    server.on("tick", ({ tick }) => tick === 60 && server.stop());
    const { match } = await join({ link: "mobile", simulation: duel({ extra: randomAt((tick) => tick === 60) }) });
    match.on("desync", () => {});
    sim.advance(3000);
    expect([match.status, match.stats.desyncs, match.world]).toEqual(["stopped", 1, server.world]);
  });

  it.each([
    [30, [120]],
    [0, []],
  ])("are looked for every %i ticks if the room says so", async (hashEveryTicks, ticks) => {
    const { sim, join } = await arena(duel(), { options: { hashEveryTicks } });
    const { match } = await join({ link: "mobile", simulation: duel({ extra: randomAt((tick) => tick === 100) }) });
    await join({ input: restless(1) });
    const reports = collect(match, "desync");
    sim.advance(4000);
    expect(reports.map(({ tick }) => tick)).toEqual(ticks);
  });

  it("are not raised by NaN, -0 or an object that two fields share", async () => {
    const extra = (world, inputs) => {
      world.odd = [Number.NaN, -0, Float32Array.of(Infinity - Infinity, -0)];
      if (inputs.size > 0) world.leader ??= Object.values(world.players)[0];
      world.leader.x += 1;
    };
    const { sim, server, join, desyncs, finish } = await arena(duel({ extra }));
    const clients = [
      await join({ link: "mobile", input: restless(1) }),
      await join({ link: "lossy", input: restless(2) }),
    ];
    sim.advance(5000);
    finish();
    expect([desyncs, ...clients.map(({ match }) => match.world)]).toEqual([[], server.world, server.world]);
  });
});

describe("syncTest", () => {
  it("passes a deterministic game, works its controls, and gives a hash that follows the seed", () => {
    let last = { players: {} };
    const game = duel({ extra: (world) => (last = world) });
    const { hash } = syncTest(game, { players: 3 });
    expect([hash, Object.keys(last.players)]).toEqual([hashWorld(last), ["p1", "p2", "p3"]]);
    for (const player of Object.values(last.players)) expect(Object.values(player)).not.toContain(0);
    expect(syncTest(game, { players: 3 })).toEqual({ ticks: 600, hash });
    expect(syncTest(game, { players: 3, seed: 2 }).hash).not.toBe(hash);
  });

  it("names the tick and the field that Math.random reaches", () => {
    const run = () => syncTest(duel({ extra: randomAt((tick) => tick >= 77) }));
    expect(run).toThrow(SyncTestError);
    expect(run).toThrow(/^At tick 77, world.luck was 0\.\d+, but 0\.\d+ when simulated again/);
  });

  it("finds state that is kept outside the world", () => {
    const cooldowns = new WeakMap();
    const extra = ({ players: { red } }) => {
      cooldowns.set(red, (cooldowns.get(red) ?? 0) + 1);
      red.tired = cooldowns.get(red) > 20;
    };
    const run = () => syncTest(duel({ extra }), { players: ["red"], input: () => ({ move: 1 }) });
    expect(run).toThrow(
      expect.objectContaining({ tick: 21, path: "world.players.red.tired", expected: "true", actual: "false" }),
    );
  });

  it("finds what a game's own save leaves out", () => {
    const save = ({ steps, ...rest }) => rest;
    const extra = (world) => {
      world.steps = (world.steps ?? 0) + 1;
      world.luck = Math.floor(world.steps / 30);
    };
    expect(() => syncTest(duel({ extra, save, load: (saved) => saved }))).toThrow(/At tick 30, saved.luck/);
  });
});
