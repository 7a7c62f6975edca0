import { describe, expect, it } from "vitest";
import { arena, collect, duel, restless } from "./fixtures.js";

const roundTrip = (ms) => ({ up: { delayMs: ms / 2 }, down: { delayMs: ms / 2 } });

/** Taps attack for one render frame in every `period`, and counts the taps. */
function tapper(period = 20) {
  const input = () => {
    const attack = input.on && ++input.frames % period === 0;
    if (attack) input.taps++;
    return { attack };
  };
  return Object.assign(input, { frames: 0, taps: 0, on: false });
}

describe("prediction", () => {
  it("never rolls back while every guess is right", async () => {
    const { sim, join } = await arena();
    const { match } = await join({ link: "mobile", input: restless(1) });
    await join({ input: { move: 1 } });
    sim.advance(2000);
    const { rollbacks } = match.stats;
    sim.advance(10_000);
    expect(match.stats.rollbacks).toBe(rollbacks);
    expect(match.stats.predictedTicks).toBeGreaterThan(3);
  });

  it.each([0, 3])("shows a press after an input delay of %i ticks", async (inputDelayTicks) => {
    const { sim, join } = await arena();
    const client = await join({ link: "broadband", inputDelayTicks });
    const effects = collect(client.match, "effect");
    sim.advance(3000);
    const next = client.match.tick + 1;
    client.input = { attack: true };
    sim.advance(500);
    expect(effects.map(({ tick }) => tick - next)).toEqual([inputDelayTicks]);
    expect(client.match.stats.inputDelayTicks).toBe(inputDelayTicks);
    expect(Math.abs(client.match.stats.pingMs - 80)).toBeLessThan(6);
  });

  it.each([
    ["8 ticks at 60 Hz", 60, {}, 8],
    ["5 ticks at 20 Hz", 20, {}, 5],
    ["none, in lockstep", 60, { maxPredictionTicks: 0 }, 0],
  ])("keeps to its limit: %s", async (_, tickRate, options, limit) => {
    const { sim, server, join, finish } = await arena(duel({ tickRate }));
    const client = await join({ link: "lossy", input: restless(1), ...options });
    await join({ link: "mobile", input: restless(2) });
    let furthest = 0;
    client.onFrame = () => {
      furthest = Math.max(furthest, client.match.tick - client.match.confirmedTick);
    };
    sim.advance(15_000);
    finish();
    expect([furthest, client.match.stats.maxRollbackTicks]).toEqual([limit, limit]);
    expect([client.match.stats.desyncs, client.match.world]).toEqual([0, server.world]);
  });

  it("repeats a missing player's held input, but not a one-off press, and stalls nobody", async () => {
    const { sim, server, join } = await arena();
    const stalled = await join({ input: { move: 1, guard: true } });
    const other = await join();
    sim.advance(1000);
    stalled.input = { move: 1, guard: true, attack: true };
    stalled.onFrame = () => stalled.match.world.players[stalled.id].attacks > 0 && stalled.player.stall(5000, "up");
    const [before, tickBefore, otherBefore] = [{ ...server.world.players[stalled.id] }, server.tick, other.match.tick];
    sim.advance(1000);
    const after = server.world.players[stalled.id];
    expect([server.tick - tickBefore, other.match.tick - otherBefore]).toEqual([
      expect.closeTo(60, -0.5),
      expect.closeTo(60, -0.5),
    ]);
    expect(after.x - before.x).toBeCloseTo((server.tick - tickBefore) / 10);
    expect([after.guarded - before.guarded, after.attacks]).toEqual([server.tick - tickBefore, 1]);
  });
});

describe("pacing", () => {
  it.each([
    ["clean", 60],
    ["broadband", 144],
    ["mobile", 30],
    ["lopsided", 60],
    [roundTrip(400), 60],
    [roundTrip(1500), 60],
  ])("neither crawls nor loses a tap on %j at %i frames a second", async (link, fps) => {
    const { sim, server, join } = await arena();
    const input = tapper();
    const { match, id } = await join({ link, input, fps });
    sim.advance(5000);
    const [tick, late] = [match.tick, server.clientStats(id).lateInputs];
    input.on = true;
    sim.advance(20_000);
    input.on = false;
    expect(Math.abs(match.tick - tick - 1200)).toBeLessThan(4);
    sim.advance(2000);
    expect([server.world.players[id].attacks, server.clientStats(id).lateInputs]).toEqual([input.taps, late]);
  });

  it("grows the input delay when the round trip goes from 10 to 300, and gives it back", async () => {
    const { sim, server, join } = await arena();
    const { match, id, player } = await join({ link: roundTrip(10) });
    sim.advance(4000);
    player.setLink(roundTrip(300));
    sim.advance(1500);
    const [tick, late] = [match.tick, server.clientStats(id).lateInputs];
    sim.advance(5000);
    expect(Math.abs(match.tick - tick - 300)).toBeLessThan(4);
    expect([match.stats.inputDelayTicks, Math.round(match.stats.pingMs)]).toEqual([12, 300]);
    player.setLink(roundTrip(10));
    sim.advance(3500);
    expect([match.stats.inputDelayTicks, server.clientStats(id).lateInputs]).toEqual([0, late]);
    expect(match.tick - server.tick).toBeLessThan(4);
  });

  it.each([2000, -2000])("stays just ahead with a clock that is off by %i ppm", async (driftPpm) => {
    const { sim, server, join } = await arena();
    const { match, id } = await join({ link: "broadband", driftPpm });
    sim.advance(5000);
    const [lead, late] = [match.tick - server.tick, server.clientStats(id).lateInputs];
    sim.advance(360_000);
    expect(Math.abs(match.tick - server.tick - lead)).toBeLessThan(2);
    expect(server.clientStats(id).lateInputs).toBe(late);
  });

  it.each([
    [3000, 1],
    [20_000, 2],
  ])("is current soon after a tab was hidden for %i ms", async (hiddenMs, snapshots) => {
    let steps = 0;
    const { sim, server, join, finish } = await arena();
    const client = await join({ link: "broadband", simulation: duel({ extra: () => steps++ }) });
    await join({ input: restless(1) });
    sim.advance(1000);
    client.hidden = true;
    sim.advance(hiddenMs);
    [client.hidden, client.input, steps] = [false, { move: 1 }, 0];
    sim.advance(250);
    expect(client.match.tick).toBeGreaterThanOrEqual(server.tick);
    expect(server.world.players[client.id].x).toBeGreaterThan(0);
    expect([steps < 250, server.clientStats(client.id).snapshots]).toEqual([true, snapshots]);
    finish();
    expect(client.match.world).toEqual(server.world);
  });

  it.each([
    [500, 0],
    [5000, 300],
  ])("recovers from a server stall of %i ms, giving up %i ticks", async (stallMs, lostTicks) => {
    const { sim, server, join } = await arena();
    const { match, id } = await join({ link: "broadband", input: restless(1) });
    sim.advance(3000);
    const tick = server.tick;
    sim.stallServer(stallMs);
    sim.advance(stallMs + 1000);
    expect(Math.abs(server.tick - tick - (stallMs + 1000) * 0.06 + lostTicks)).toBeLessThan(3);
    sim.advance(1000);
    const late = server.clientStats(id).lateInputs;
    sim.advance(1000);
    expect([server.clientStats(id).lateInputs, match.stats.inputDelayTicks, match.stats.desyncs]).toEqual([late, 0, 0]);
    expect(match.tick - server.tick).toBeOneOf([2, 3, 4, 5]);
    expect(server.clientStats(id).refusals["future-input"]).toBeUndefined();
  });
});

describe("effects", () => {
  it("fire once each, whether predicted or first met in a rollback", async () => {
    const { sim, server, join, finish } = await arena();
    const { match } = await join({ link: "mobile", input: restless(1) });
    const [played, confirmed, cancelled] = ["effect", "effectConfirmed", "effectCancelled"].map((name) =>
      collect(match, name),
    );
    const real = collect(server, "effect");
    sim.advance(2000);
    // Its stick never rests, so every tick is simulated many times.
    server.addBot("bot", (_, tick) => ({ move: tick % 2, attack: tick % 25 === 0 }));
    sim.advance(10_000);
    finish();
    expect(match.stats.rollbacks).toBeGreaterThan(300);
    const names = (effects) => effects.map(({ tick, source }) => `${tick} ${source}`).sort();
    expect(names(confirmed)).toEqual(names(real));
    expect(names(played)).toEqual(names([...real, ...cancelled]));
    expect(real.length).toBeGreaterThan(30);
  });

  it("are confirmed with the data of the server's tick, and not of the guess", async () => {
    const extra = (world, _, { tick, effect }) => {
      if (tick % 20 === 0) effect("lead", { x: world.players.bot?.x });
    };
    const { sim, server, join, finish } = await arena(duel({ extra }));
    const { match } = await join({ link: "mobile" });
    server.addBot("bot", (_, tick) => ({ move: tick % 3 === 0 ? -1 : 1 }));
    const [guessed, confirmed] = [[], []];
    match.on("effect", ({ data }) => guessed.push(data));
    match.on("effectConfirmed", ({ data }) => confirmed.push(data));
    const real = collect(server, "effect");
    sim.advance(5000);
    finish();
    const last = real.slice(-10).map(({ data }) => data);
    expect(confirmed.slice(-10)).toEqual(last);
    expect(guessed).not.toContainEqual(last[0]);
  });

  it("are cancelled when the server refuses the late press that caused them", async () => {
    const { sim, server, join } = await arena();
    const client = await join({ link: "broadband" });
    const [played, confirmed, cancelled] = ["effect", "effectConfirmed", "effectCancelled"].map((name) =>
      collect(client.match, name),
    );
    sim.advance(2000);
    client.player.stall(500, "up");
    client.input = { attack: true };
    sim.advance(1000);
    expect([played.length, confirmed, server.world.players[client.id].attacks]).toEqual([1, [], 0]);
    expect(cancelled[0]).toBe(played[0]);
    expect(server.clientStats(client.id).refusals["late-input"]).toBeGreaterThan(10);
  });
});

describe("drawing", () => {
  /** How far an entity's drawn and simulated x move in each render frame. */
  function watch(client, id, options = {}) {
    const drawn = client.match.smooth((world) => world.players, { x: "linear" }, options);
    const frames = [];
    client.onFrame = () => frames.push([drawn.get(id).x, client.match.world.players[id].x]);
    const moves = (column) => frames.slice(1).map((frame, i) => frame[column] - frames[i][column]);
    return { drawn, moves: () => moves(0).slice(3), rawMoves: () => moves(1) };
  }

  it("moves 2 ± 0.05 a frame at 288 units a second on a 144 Hz display", async () => {
    const { sim, join } = await arena(duel({ settings: { speed: 288 } }));
    const client = await join({ link: "broadband", fps: 144, input: { move: 1 } });
    sim.advance(4000);
    const { moves } = watch(client, client.id);
    sim.advance(5000);
    expect(Math.max(...moves().map((move) => Math.abs(move - 2)))).toBeLessThan(0.05);
  });

  it("glides over a rollback, and ends where the world is", async () => {
    const { sim, server, join } = await arena();
    const client = await join({ link: "mobile" });
    server.addBot("bot", (_, tick) => ({ move: tick < 200 ? 1 : tick < 260 ? -1 : 0 }));
    sim.advance(2000);
    const { drawn, moves, rawMoves } = watch(client, "bot");
    sim.advance(4000);
    expect(Math.max(...rawMoves().map(Math.abs))).toBeGreaterThan(1);
    expect(Math.max(...moves().map(Math.abs))).toBeLessThan(0.5);
    expect(drawn.get("bot")).toEqual(client.match.world.players.bot);
    client.onFrame = undefined;
    server.removeBot("bot");
    sim.advance(500);
    expect([...drawn.keys()]).toEqual([client.id]);
  });

  it("turns the short way, and shows no point inside a teleport", async () => {
    const extra = (world) => {
      world.things = [{ id: "a", x: world.tick % 20 < 10 ? 0 : 500, heading: world.tick % 2 ? 350 : 10 }];
    };
    const { sim, join } = await arena(duel({ extra }));
    const client = await join({ fps: 144 });
    const drawn = client.match.smooth(
      (world) => world.things ?? [],
      { x: "linear", heading: "degrees" },
      { snapDistance: 50 },
    );
    sim.advance(500);
    const seen = [];
    client.onFrame = () => seen.push(drawn.get("a"));
    sim.advance(1000);
    expect(new Set(seen.map(({ x }) => x))).toEqual(new Set([0, 500]));
    const offNorth = seen.map(({ heading }) => Math.abs(((heading + 180) % 360) - 180));
    expect([Math.min(...offNorth) < 2, Math.max(...offNorth) <= 10]).toEqual([true, true]);
  });
});
