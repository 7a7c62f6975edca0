import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import { Writable } from "node:stream";
import { hashWorld } from "colyseus-netcode";
import { connectRollback, keepSeat } from "colyseus-netcode/client";
import { openReplay, verifyReplay } from "colyseus-netcode/replay";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { overhear } from "../support/forge.js";
import { version, versions } from "../support/versions.js";
import { arena, collect, duel, ledger, ping, restless } from "./fixtures.js";

/** The hash of each of the server's worlds, by match and tick. */
function hashes(server) {
  const all = new Map();
  server.on("tick", ({ tick }, world) => all.set(`${server.matchNumber} ${tick}`, hashWorld(world)));
  return ({ matchNumber, confirmedTick }) => all.get(`${matchNumber} ${confirmedTick}`);
}

describe("confirmedWorld", () => {
  it.each([
    ["rollback", {}, {}],
    ["rollback with no hashes", {}, { hashEveryTicks: 0 }],
    ["lockstep", { maxPredictionTicks: 0 }, {}],
  ])("is always one of the server's, in %s", async (_, joining, options) => {
    const { sim, server, join } = await arena(duel(), { options });
    const hashOf = hashes(server);
    const client = await join({ link: "lossy", input: restless(1), ...joining });
    await join({ link: "mobile", input: () => (sim.nowMs % 2000 < 1000 ? { move: Math.sin(sim.nowMs / 90) } : {}) });
    const { match } = client;
    let [checked, wrong] = [0, 0];
    const check = () =>
      match.confirmedTick > 0 && ++checked && hashWorld(match.confirmedWorld) !== hashOf(match) && wrong++;
    client.onFrame = check;
    match.on("effectConfirmed", check);
    sim.advance(8000);
    expect([checked > 400, wrong, match.stats.desyncs]).toEqual([true, 0, 0]);
  });

  it("never shows a win that the predicted world showed in error", async () => {
    const extra = (world) => (world.won ||= Object.values(world.players).some(({ x }) => x > 3));
    const { sim, server, join } = await arena(duel({ extra }));
    const client = await join({ link: ping(100) });
    sim.advance(1000);
    server.addBot("bot", ({ players }) => ({ move: (players.bot?.x ?? 0) < 2.85 ? 1 : 0 }));
    const shown = new Set();
    client.onFrame = () => shown.add(`${client.match.world.won} ${client.match.confirmedWorld.won}`);
    sim.advance(2000);
    expect(shown).toEqual(new Set(["false false", "true false"]));
  });
});

describe("one match after another", () => {
  it.each([
    ["at once, from the tick's listener", (server) => server.start({ delayMs: 200 })],
    ["a while later", (server, sim) => sim.room.clock.setTimeout(() => server.start(), 700)],
  ])("shows each client each result, when the next starts %s", async (_, again) => {
    const { sim, server, join, errors } = await arena();
    const results = [];
    const heard = [];
    server.on("start", ({ seed }) => heard.push(seed));
    server.on("tick", ({ tick }) => {
      if (tick < 120) return;
      server.stop();
      if (server.matchNumber < 3) again(server, sim);
    });
    server.on("stop", () => results.push([server.matchNumber, server.tick, hashWorld(server.world)]));
    const clients = [
      await join({ link: "mobile", input: restless(1) }),
      await join({ link: "broadband", input: restless(2), maxPredictionTicks: 0 }),
      await join({ link: "broadband", spectate: true }),
    ];
    const seen = clients.map(({ match }) => {
      const own = [];
      match.on("status", (status) => {
        if (status === "stopped") own.push([match.matchNumber, match.tick, hashWorld(match.confirmedWorld)]);
      });
      return own;
    });
    await sim.advanceAsync(10_000);
    expect(results.map(([number, tick]) => [number, tick])).toEqual([1, 2, 3].map((number) => [number, 120]));
    expect([seen, new Set(heard).size, errors]).toEqual([[results, results, results], 3, []]);
    expect(Object.keys(server.world.players)).toEqual([clients[0].id, clients[1].id]);
    expect(server.world.players[clients[0].id].attacks).toBeGreaterThan(0);
    expect([server.stats().refusals, server.stats().desyncs]).toEqual([{}, 0]);
  });

  describe.each([
    ["a player", {}, {}],
    ["a delayed spectator", { spectate: true }, { spectatorDelayMs: 1000 }],
  ])("%s who misses the end of one", (_, joining, options) => {
    it.each(["hidden", "stalled", "dropped"])(
      "is given its last world before the next, having been %s",
      async (how) => {
        const { sim, server, join } = await arena(duel(), { options, colyseus: version("0.17") });
        await join({ input: restless(1) });
        const client = await join({ link: "broadband", ...joining });
        const { match, player } = client;
        const results = [];
        match.on("stop", () => results.push([match.matchNumber, match.isOver, structuredClone(match.confirmedWorld)]));
        sim.advance(2500);
        if (how === "hidden") client.hidden = true;
        else await (how === "stalled" ? player.stall(8000, "down") : player.drop());
        sim.advance(6000);
        const last = structuredClone(server.world);
        server.stop();
        server.start({ delayMs: 500 });
        sim.advance(2000);
        client.hidden = false;
        if (how === "dropped") await client.reconnect();
        sim.advance(3000);
        expect([results, match.matchNumber, match.status, match.isOver]).toEqual([
          [[1, true, last]],
          2,
          "running",
          false,
        ]);
      },
    );
  });

  it("does not call a match over when only the connection has closed", async () => {
    const { sim, join } = await arena();
    const { match, player } = await join();
    const stops = collect(match, "stop");
    sim.advance(1000);
    await player.drop();
    sim.advance(100);
    expect([match.status, match.connection, match.isOver, stops]).toEqual(["stopped", "closed", false, []]);
  });

  it("takes in a client that was hidden or away for whole matches", async () => {
    const { sim, server, join, finish } = await arena(duel(), { colyseus: version("0.17") });
    const [hidden, away] = [await join({ input: restless(1) }), await join({ input: restless(2) })];
    sim.advance(1000);
    const stops = collect(away.match, "stop");
    hidden.hidden = true;
    await away.player.drop();
    for (const speed of [1, 2, 3]) {
      server.stop();
      server.start({ settings: { speed } });
      sim.advance(5000);
    }
    hidden.hidden = false;
    await away.reconnect();
    sim.advance(3000);
    finish();
    // The first match's last world is gone, so only the fourth has a result.
    expect(stops).toHaveLength(1);
    for (const { match, id } of [hidden, away]) {
      expect([match.matchNumber, match.world, match.stats.desyncs]).toEqual([4, server.world, 0]);
      expect(server.world.players[id].attacks).toBeGreaterThan(0);
    }
  });

  it("gives each its own replay, with its commands, and starts none as the room closes", async () => {
    const directory = await mkdtemp(joinPath(tmpdir(), "matches-"));
    onTestFinished(() => rm(directory, { recursive: true }));
    const game = ledger();
    const { sim, server, join } = await arena(game, { options: { record: { directory } } });
    const ended = [];
    server.on("stop", () => {
      server.recording.mark("end", server.matchNumber);
      ended.push({ path: server.recording.path, world: structuredClone(server.world) });
      server.start();
      server.command("note", `after ${server.matchNumber}`);
    });
    const { match } = await join({ link: "broadband" });
    for (const order of [1, 2, 3]) {
      sim.advance(3500);
      match.command("move", { order, units: [order] });
      sim.advance(500);
      if (order < 3) server.stop();
    }
    await sim.dispose();
    expect(await readdir(directory)).toHaveLength(3);
    for (const [index, { path, world }] of ended.entries()) {
      const bytes = await readFile(path);
      const player = openReplay(bytes, game);
      const { tick, ...last } = world.log.at(-1);
      player.seek((tick * 1000) / 60);
      expect([player.commands, last.data.order]).toEqual([[last], index + 1]);
      player.seek(Infinity);
      expect([player.world, world.log.length]).toEqual([world, index > 0 ? 2 : 1]);
      expect([player.replay.info.complete, player.replay.markers[0].data]).toEqual([true, index + 1]);
      expect(verifyReplay(bytes, game).ok).toBe(true);
    }
  });

  it("asks for a stream for each, and tells one listener of all their problems", async () => {
    const asked = [];
    const stream = ({ matchNumber }) =>
      asked.push(matchNumber) && new Writable({ write: (_, __, done) => done("full") });
    const { sim, server, errors } = await arena(duel(), { options: { record: { stream } } });
    const problems = collect(server.recording, "problem");
    for (const _ of [1, 2]) {
      server.start();
      await sim.advanceAsync(100);
      server.stop();
    }
    await sim.dispose();
    expect([asked, problems.map(({ fault }) => fault), errors]).toEqual([[1, 2], ["failed", "failed"], []]);
  });
});

describe("spectators", () => {
  const options = { spectatorDelayMs: 3000 };

  it("are sent nothing newer than the delay, through a late join and a rematch", async () => {
    const { sim, server, join } = await arena(duel(), { options });
    const hashOf = hashes(server);
    const ranAtMs = new Map();
    server.on("tick", ({ tick }) => ranAtMs.set(`${server.matchNumber} ${tick}`, sim.nowMs));
    await join({ link: "broadband", input: restless(1) });
    const ages = [];
    const watch = async (joining) => {
      const client = await join({ link: "broadband", ...joining });
      client.onFrame = () => {
        const { match } = client;
        if (match.status !== "running") return;
        ages.push(sim.nowMs - ranAtMs.get(`${match.matchNumber} ${match.tick}`));
        expect(hashWorld(match.world)).toBe(hashOf(match));
      };
      return { match: client.match, statuses: collect(client.match, "status") };
    };
    const early = await watch({ spectate: true });
    sim.advance(5000);
    server.on("join", (id) => server.spectate(id));
    const benched = await watch({});
    sim.advance(4000);
    server.stop();
    server.start();
    sim.advance(2900);
    expect([early.match.status, early.match.matchNumber]).toEqual(["running", 1]);
    sim.advance(2000);
    for (const { match, statuses } of [early, benched]) {
      expect([match.matchNumber, match.status, match.stats.desyncs]).toEqual([2, "running", 0]);
      expect(statuses.filter((status) => status === "stopped")).toHaveLength(1);
    }
    expect([ages.length > 800, Math.min(...ages) >= 3000, Math.max(...ages) < 3300]).toEqual([true, true, true]);
    expect(early.match.stats.starvedFrames).toBeLessThan(20);
  });

  it("come into the present when seated, go back when benched, and are repaired from the past", async () => {
    const { sim, server, join, finish } = await arena(duel(), { options });
    await join({ input: restless(1) });
    let slips = 0;
    const simulation = duel({ extra: (world) => slips-- > 0 && world.luck++ });
    const client = await join({ link: "broadband", input: restless(2), simulation });
    const desyncs = collect(client.match, "desync");
    const behind = () => Math.round((server.tick - client.match.tick) / 60) + 0;
    for (const spectates of [true, false, true]) {
      server.spectate(client.id, spectates);
      sim.advance(5000);
      expect([behind(), server.world.players[client.id]?.attacks > 0]).toEqual([spectates ? 3 : 0, !spectates]);
    }
    slips = 1;
    sim.advance(2000);
    expect(desyncs).toMatchObject([{ path: "world.luck" }]);
    finish();
    sim.advance(3000);
    const latecomer = await join({ spectate: true });
    sim.advance(300);
    for (const { match } of [client, latecomer]) expect([match.status, match.world]).toEqual(["stopped", server.world]);
  });

  it("in a crowd exchange a fifth of a player's messages, and still see every tick smoothly", async () => {
    const { sim, server, join, finish } = await arena();
    const clients = [await join({ link: "broadband", input: restless(1) })];
    for (let i = 0; i < 5; i++) clients.push(await join({ link: "broadband", spectate: true }));
    sim.advance(3000);
    const [player, watcher] = clients.map((client) => {
      const tally = { down: 0, up: vi.spyOn(client.player.room.connection, "send").mock.calls, steps: new Set() };
      overhear(client.player.room, () => tally.down++);
      let { tick } = client.match;
      client.onFrame = () => tally.steps.add(-tick + (tick = client.match.tick));
      return tally;
    });
    sim.advance(5000);
    expect([watcher.down < player.down / 5, watcher.up.length < player.up.length / 20]).toEqual([true, true]);
    expect(Math.max(...watcher.steps)).toBeLessThanOrEqual(2);
    // Changing places cuts a batch short, and loses no tick.
    for (const spectates of [true, false, true]) {
      server.spectate(clients[0].id, spectates);
      sim.advance(330);
    }
    finish();
    for (const { match, id } of clients)
      expect([match.world, server.clientStats(id).snapshots]).toEqual([server.world, 1]);
  });

  it.each([
    ["that was played", false],
    ["that never began", true],
  ])("who join just after the end of a match %s do not hear of it early", async (_, holdStart) => {
    const { sim, server, join } = await arena(duel(), { options: { ...options, holdStart } });
    await join();
    sim.advance(5000);
    server.stop();
    const { player, match } = await join({ spectate: true, link: "broadband" });
    let heard = "";
    overhear(player.room, (bytes) => (heard += Buffer.from(bytes)));
    sim.advance(2000);
    expect([heard.includes("delayMs"), heard.includes("stopped"), match.status]).toEqual([
      true,
      false,
      holdStart ? "waiting" : "running",
    ]);
    sim.advance(1500);
    expect(match.status).toBe("stopped");
  });

  it("whom a join listener benches never joined, and never leave", async () => {
    const { sim, server, join } = await arena();
    server.on("join", (sessionId) => server.players.length > 1 && server.spectate({ sessionId }));
    const [joined, left] = [collect(server, "join"), collect(server, "leave")];
    const [player, benched] = [await join(), await join()];
    sim.advance(300);
    await benched.player.leave();
    server.spectate(player.player.room);
    expect([joined, left]).toEqual([[player.id], [player.id]]);
    expect(() => server.spectate(undefined)).toThrow("give a client or its session id");
  });

  it("cannot be delayed by a time that makes no sense", async () => {
    await expect(arena(duel(), { options: { spectatorDelayMs: -1 } })).rejects.toThrow("spectatorDelayMs is -1");
  });
});

describe("a page that reloads", () => {
  it.each(versions.map(({ name }) => name))("has its place back on %s, and its commands count on", async (name) => {
    const game = ledger();
    const { sim, server, join, finish } = await arena(game, { colyseus: version(name) });
    const old = await join({ link: "broadband" });
    const left = collect(server, "leave");
    old.match.command("move", { order: 1 });
    sim.advance(1000);
    old.hidden = true;
    await old.player.drop();
    old.match.dispose();
    sim.advance(2000);
    await old.player.reconnect();
    const match = connectRollback(old.player.room, game);
    const sent = match.command("move", { order: 2 });
    sim.everyFrame((nowMs) => match.update(nowMs));
    sim.advance(1000);
    finish();
    expect([left, match.players, sent.status, match.world]).toEqual([[], [old.id], "done", server.world]);
    expect(server.world.log.map(({ data }) => data.order)).toEqual([1, 2]);
  });

  it("keepSeat resumes the tab's session, tries twice, and otherwise joins", async () => {
    const kept = new Map();
    const storage = { getItem: (key) => kept.get(key), setItem: (key, value) => kept.set(key, value) };
    let refusals = 0;
    const client = {
      reconnect: async (token) =>
        refusals-- > 0 ? Promise.reject(new Error("no seat")) : { reconnectionToken: `${token}+` },
    };
    const load = async (options = { storage }) =>
      (await keepSeat(client, async () => ({ reconnectionToken: "new" }), options)).reconnectionToken;
    expect([await load(), await load()]).toEqual(["new", "new+"]);
    refusals = 1;
    expect(await load()).toBe("new++");
    expect([await load({ storage, key: "other" }), await load({})]).toEqual(["new", "new"]);
    refusals = 2;
    expect(await load()).toBe("new");
  });
});
