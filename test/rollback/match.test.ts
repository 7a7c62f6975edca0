import { axis, defineSimulation, hashWorld } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { describe, expect, it } from "vitest";
import { WorldStepper } from "../../src/rollback/world-stepper.js";
import { version } from "../support/versions.js";
import { arena, collect, duel, restless } from "./fixtures.js";

describe("a match", () => {
  it("has a world at once, and starts with the first client", async () => {
    const { sim, server, join } = await arena();
    sim.advance(1000);
    expect([server.status, server.tick]).toEqual(["waiting", 0]);
    const { match, id } = await join({ link: "broadband" });
    expect([match.status, match.world.players]).toEqual(["connecting", {}]);
    sim.advance(1000);
    expect([match.status, match.players, match.playerId, server.players]).toEqual(["running", [id], id, [id]]);
    expect(match.world.luck).toBe(server.world.luck);
  });

  it("can be held, and counts down to a first tick whose inputs are on time", async () => {
    const { sim, server, join } = await arena(duel(), { options: { holdStart: true } });
    server.on("join", () => server.players.length === 2 && server.start({ settings: { speed: 60 }, delayMs: 3000 }));
    const first = await join({ link: "mobile", input: { move: 1, attack: true } });
    sim.advance(2000);
    expect([server.status, first.match.status, first.match.startsInMs]).toEqual(["waiting", "waiting", undefined]);
    const second = await join({ input: { move: -1 } });
    sim.advance(1000);
    expect(Math.abs(first.match.startsInMs - 2000)).toBeLessThan(50);
    expect([first.match.tick, first.match.status]).toEqual([0, "waiting"]);
    sim.advance(3000);
    expect(server.tick).toBeGreaterThan(55);
    // The attack key went down in the lobby, so it is no press.
    expect(server.world.players[first.id]).toMatchObject({ x: server.tick, attacks: 0 });
    expect(server.world.players[second.id].x).toBe(-server.tick);
    expect(() => server.start()).toThrow(/already running/);
  });

  it("puts joins and leaves in the input stream, and gives a late joiner the world", async () => {
    const extra = (world, inputs, { tick, joined, left }) => {
      if (joined.length + left.length > 0)
        world.log = [...(world.log ?? []), { tick, joined, left, now: [...inputs.keys()] }];
    };
    const { sim, server, join, finish, desyncs } = await arena(duel({ extra }));
    const a = await join({ link: "mobile", input: restless(1) });
    const b = await join({ link: "broadband", input: restless(2) });
    sim.advance(3000);
    await a.player.leave();
    const c = await join({ link: "lopsided", input: restless(3) });
    sim.advance(3000);
    finish();
    expect(server.world.log).toMatchObject([
      { tick: 1, joined: [a.id], now: [a.id] },
      { joined: [b.id], now: [a.id, b.id] },
      { left: [a.id], now: [b.id] },
      { joined: [c.id], now: [b.id, c.id] },
    ]);
    for (const { match } of [b, c]) expect([match.status, match.world]).toEqual(["stopped", server.world]);
    expect(desyncs).toEqual([]);
  });

  it("shows spectators only confirmed ticks, and lets the room bench a player", async () => {
    const { sim, server, join, finish } = await arena();
    const player = await join({ input: restless(1) });
    const watcher = await join({ link: "mobile", input: { move: 1 }, spectate: true });
    const benched = await join({ link: "broadband", input: { move: 1 } });
    server.spectate(benched.id);
    sim.advance(3000);
    expect(server.players).toEqual([player.id]);
    expect(server.tick - watcher.match.tick).toBeLessThan(9);
    server.spectate(benched.id, false);
    sim.advance(2000);
    expect(server.world.players[benched.id].x).toBeGreaterThan(10);
    server.spectate(benched.id);
    sim.advance(1000);
    finish();
    expect(watcher.match.stats.rollbacks).toBe(0);
    for (const { match } of [watcher, benched]) expect(match.world).toEqual(server.world);
    expect(Object.keys(server.world.players)).toEqual([player.id]);
  });

  it("lets a bot play from the server's world", async () => {
    const { sim, server, join, finish, desyncs } = await arena();
    const { id, match } = await join({ link: "broadband", input: { move: 0.5 } });
    server.addBot("bot", ({ players }) => ({ move: players[id]?.x - players.bot?.x, attack: Math.random() < 0.5 }));
    expect(() => server.addBot("bot", () => ({}))).toThrow(/"bot" is taken/);
    sim.advance(4000);
    const { players } = server.world;
    expect(players[id].x - players.bot.x).toBeCloseTo(0.5, 0);
    expect(players.bot.attacks).toBeGreaterThan(0);
    server.removeBot("bot");
    sim.advance(100);
    finish();
    expect([match.players, match.world, desyncs]).toEqual([[id], server.world, []]);
  });

  it("takes 1,024 players, and no more", async () => {
    const { sim, server, join, finish } = await arena();
    for (let i = 0; i < 1024; i++) server.addBot(`bot${i}`, () => ({ move: i % 2 }));
    expect(() => server.addBot("more", () => ({}))).toThrow(/1024 players/);
    const { match, id } = await join();
    sim.advance(200);
    finish();
    expect(match.players).toHaveLength(1024);
    expect([match.players.includes(id), hashWorld(match.world)]).toEqual([false, hashWorld(server.world)]);
  });

  it("announces enough to simulate it again with no network", async () => {
    const game = duel();
    const { sim, server, join } = await arena(game);
    const [starts, ticks, stops] = ["start", "tick", "stop"].map((name) => collect(server, name));
    await join({ link: "lossy", input: restless(1) });
    const leaver = await join({ input: restless(2) });
    sim.advance(3000);
    await leaver.player.leave();
    sim.advance(1000);
    await sim.dispose();
    const again = new WorldStepper(game, starts[0]);
    for (const tick of ticks) {
      again.step(tick);
      expect(again.hash()).toBe(tick.hash);
    }
    expect([again.world, stops.length]).toEqual([server.world, 1]);
    expect(sim.pendingTimers).toBe(0);
  });

  it("tells every listener of the last tick before it stops", async () => {
    const { sim, server, join } = await arena();
    const heard = [];
    server.on("tick", ({ tick }) => tick === 90 && server.stop());
    server.on("tick", ({ tick }) => heard.push(tick));
    server.on("stop", () => heard.push("stop"));
    const { match } = await join({ link: "mobile", input: restless(1) });
    sim.advance(3000);
    const late = await join();
    sim.advance(500);
    expect(heard.slice(-3)).toEqual([89, 90, "stop"]);
    for (const each of [match, late.match])
      expect([each.status, each.tick, each.world]).toEqual(["stopped", 90, server.world]);
  });

  it("lets a client leave the match, stay in the room and come back", async () => {
    const game = duel();
    const { sim, server, join } = await arena(game);
    const client = await join({ input: { move: 1 } });
    sim.advance(500);
    client.match.dispose();
    sim.advance(100);
    const received = client.player.bytes.down;
    sim.advance(500);
    expect([server.world.players, client.player.bytes.down]).toEqual([{}, received]);
    client.match = connectRollback(client.player.room, game);
    sim.advance(500);
    expect(server.world.players[client.id].x).toBeGreaterThan(2);
  });

  it("gives each room its own copy of a constant that init returns", async () => {
    const initial = { tick: 0, players: {} };
    const { sim, join } = await arena(duel({ init: () => initial }));
    await join();
    sim.advance(200);
    expect(initial).toEqual({ tick: 0, players: {} });
  });
});

describe("the game's mistakes", () => {
  it("a different version is refused by name", async () => {
    const { sim, server, join } = await arena();
    const { match } = await join({ simulation: duel({ version: "2" }) });
    expect(() => sim.advance(100)).toThrow('version ("2" here, "1" on the server)');
    expect([match.status, server.players, server.status]).toEqual(["stopped", [], "waiting"]);
  });

  it.each([
    ["from the start", { init: () => ({ players: {}, think() {} }) }, "world.think: it is a function"],
    [
      "later",
      { extra: (world) => world.tick === 50 && Object.assign(world, { seen: new Set() }) },
      "world.seen: it is an instance of Set",
    ],
  ])("a world that cannot be saved %s stops the match, with its path", async (_, overrides, message) => {
    const { sim, server, join, errors } = await arena(duel(overrides));
    const { match } = await join({ link: "broadband" });
    const heard = collect(match, "error");
    sim.advance(2000);
    expect([server.status, match.status]).toEqual(["stopped", "stopped"]);
    for (const list of [errors, heard]) expect(list.map(String)).toEqual([expect.stringContaining(message)]);
  });

  it("exceptions in step, a bot or a listener reach onUncaughtException, and the match goes on in step", async () => {
    const throwAt = (tick, at, message) => {
      if (tick === at) throw new Error(message);
    };
    const { sim, server, join, errors, desyncs, finish } = await arena(
      duel({ extra: (w) => throwAt(w.tick, 40, "step") }),
    );
    server.addBot("bot", (_, tick) => throwAt(tick, 50, "bot"));
    server.on("tick", ({ tick }) => throwAt(tick, 60, "listener"));
    server.on("tick", async ({ tick }) => throwAt(tick, 70, "async listener"));
    const { match } = await join({ link: "mobile", input: restless(1) });
    const heard = collect(match, "error");
    await sim.advanceAsync(2000);
    finish();
    expect(errors.map(({ message }) => message)).toEqual(["step", "bot", "listener", "async listener"]);
    expect([heard[0].message, match.world, desyncs]).toEqual(["step", server.world, []]);
  });

  it("a client's listener that throws does so from update, after the rollback is whole", async () => {
    const { sim, server, join, finish } = await arena();
    const { match } = await join({ link: "mobile" });
    await join({ input: restless(1) });
    const off = match.on("effect", () => {
      off();
      throw new Error("no speakers");
    });
    expect(() => sim.advance(3000)).toThrow("no speakers");
    sim.advance(1000);
    finish();
    expect([match.stats.desyncs, match.world]).toEqual([0, server.world]);
  });

  it("bad definitions and options say how to mend them", async () => {
    const spec = { version: "1", input: { move: axis() }, init: () => ({}), step() {} };
    const { Room } = version("0.16");
    expect(() => defineSimulation({ ...spec, version: 1 })).toThrow(/version must be a string/);
    expect(() => defineSimulation({ ...spec, tickRate: 0 })).toThrow(/tickRate must be from 1 to 240/);
    expect(() => defineSimulation({ ...spec, save: () => 1 })).toThrow(/both save and load/);
    expect(() => withRollback(Room, spec)).toThrow(/must come from defineSimulation/);
    expect(() => withRollback(Room, duel(), { hashEveryTicks: -1 })).toThrow(/hashEveryTicks is -1/);
    const { server, join } = await arena();
    expect(() => server.start({ seed: 0.5 })).toThrow(/seed is 0.5/);
    await expect(join({ maxPredictionTicks: 61 })).rejects.toThrow(/maxPredictionTicks is 61.*0 to 60/);
    const { match } = await join({ maxPredictionTicks: 60 });
    expect(() => match.update({ move: 1 })).toThrow(/nowMs/);
    expect(() => match.smooth((world) => world.players, { x: "cubic" })).toThrow(/"x" cannot be "cubic"/);
  });
});
