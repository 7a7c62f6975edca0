import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { forge } from "../support/forge.js";
import { defineRange, LINKS, silenceWarnings, simulateRange } from "../support/range.js";

async function withAction(options, { link = "broadband", game = defineRange(), fps = 60 } = {}) {
  const { sim, room, join } = await simulateRange({ game });
  const ran = [];
  room.netcode.onAction("act", (_, payload, seen) => ran.push({ payload, seen }), options);
  const player = await join({ link, fps });
  return {
    sim,
    room,
    player,
    net: player.net,
    ran,
    game,
    refusals: () => room.netcode.clientStats(player.id).refusals,
  };
}

test("an action runs right after the input that came before it, even through a stall", async () => {
  const { sim, room, join } = await simulateRange();
  const player = await join({ link: "lossy" });
  const places = [];
  room.netcode.onAction("here", (client, z) => places.push([room.state.players.get(client.sessionId).z, z]));
  player.input = { forward: 1 };
  player.onFrame = () => player.net.predicted("players") && player.net.send("here", player.net.predicted("players").z);
  sim.advance(7000);
  expect(places.length).toBeGreaterThan(350);
  expect(places.filter(([actual, predicted]) => actual !== predicted)).toEqual([]);
});

test("an action sent before the first frame waits, and runs once", async () => {
  const { sim, net, ran } = await withAction();
  const action = net.send("act", "early");
  expect([net.connected, net.entities.players.size, action.status]).toEqual([false, 0, "pending"]);
  sim.advance(1000);
  expect(ran.map(({ payload }) => payload)).toEqual(["early"]);
  expect(action).toMatchObject({ number: 1, status: "done" });
});

test("an action that is still queued when its player leaves runs first", async () => {
  const { sim, player, net, ran } = await withAction({}, { link: "mobile" });
  sim.advance(2000);
  net.send("act", "last words");
  await player.connection.leave();
  expect(ran.map(({ payload }) => payload)).toEqual(["last words"]);
});

test("vectors in typed arrays or behind getters arrive as plain ones", async () => {
  const { sim, net, ran } = await withAction();
  class Vector {
    _x = 1;
    get x() {
      return this._x;
    }
    get y() {
      return 2;
    }
  }
  net.send("act", { origin: Float32Array.of(1, 2, 3), direction: new Vector(), other: { x: 1, name: "kept" } });
  sim.advance(500);
  expect(ran[0].payload).toEqual({ origin: [1, 2, 3], direction: { x: 1, y: 2 }, other: { x: 1, name: "kept" } });
});

test("a schema refuses what does not fit, and hands over the parsed value", async () => {
  const { sim, net, ran, refusals } = await withAction({ schema: z.object({ power: z.coerce.number().max(10) }) });
  const actions = [{ power: "7", extra: 1 }, { power: 11 }, null, undefined].map((payload) => net.send("act", payload));
  sim.advance(1000);
  expect(ran.map(({ payload }) => payload)).toEqual([{ power: 7 }]);
  expect(actions.map(({ status }) => status)).toEqual(["done", "invalid-action", "invalid-action", "invalid-action"]);
  expect(refusals()).toEqual({ "invalid-action": 3 });
});

test("an action with no handler is refused, and the client is warned by name", async () => {
  const warnings = silenceWarnings();
  const { sim, net, refusals } = await withAction();
  net.send("constructor");
  sim.advance(1000);
  expect(refusals()).toEqual({ "unknown-action": 1 });
  expect(warnings).toEqual([expect.stringContaining('no onAction("constructor")')]);
});

test.each([
  ["throws", () => null.boom],
  ["rejects", async () => null.boom],
])("a handler that %s reaches onUncaughtException, and the stream goes on", async (_, handler) => {
  const { sim, room, net, ran } = await withAction();
  room.onUncaughtException = vi.fn();
  room.netcode.onAction("boom", handler);
  net.send("boom");
  net.send("act");
  await sim.advanceAsync(1000);
  expect(room.onUncaughtException.mock.calls).toEqual([
    [expect.objectContaining({ cause: expect.any(TypeError) }), "onMessage"],
  ]);
  expect(ran).toHaveLength(1);
});

describe("a minimum interval", () => {
  const NO_INPUTS = { input: undefined, players: { predict: undefined } };

  test.each([...LINKS.map((link) => [link, {}]), ["lossy", NO_INPUTS]])(
    "never refuses honest fire on %s",
    async (link, spec) => {
      const { sim, player, net, ran, refusals } = await withAction(
        { minIntervalMs: 100 },
        { link, game: defineRange(spec) },
      );
      sim.advance(1000);
      for (let shot = 0; shot < 300; shot++) {
        if (shot === 150) player.connection.stall(1500, "both");
        net.send("act");
        sim.advance(100);
      }
      sim.advance(1000);
      expect(ran).toHaveLength(300);
      expect(refusals()["too-soon"]).toBeUndefined();
    },
  );

  test("accepts well-spaced actions from a client that draws nothing", async () => {
    const { sim, player, net, ran } = await withAction({ minIntervalMs: 500 });
    sim.advance(1000);
    player.paused = true;
    for (let count = 0; count < 4; count++) {
      net.send("act");
      sim.advance(600);
    }
    player.paused = false;
    sim.advance(100);
    net.send("act");
    sim.advance(600);
    expect(ran).toHaveLength(5);
  });

  test("holds a client that fires every render frame to the rate", async () => {
    const { sim, player, net, ran } = await withAction({ minIntervalMs: 200 });
    sim.advance(1000);
    player.onFrame = () => net.send("act");
    sim.advance(10_000);
    expect(ran.length).toSatisfy((count) => count >= 48 && count <= 52);
  });

  test("holds a client that lies about its timeline to the rate too", async () => {
    const { sim, player, net, ran, game } = await withAction({ minIntervalMs: 200 });
    forge(player, game, (record) => [{ ...record, sinceMs: 1000 }]);
    sim.advance(1000);
    player.onFrame = () => net.send("act");
    sim.advance(10_000);
    expect(ran.length).toSatisfy((count) => count >= 48 && count <= 53);
  });
});

test("both sides know each action's seed, and no action that fires nothing moves it", async () => {
  const seeds = [];
  for (const noise of [false, true]) {
    const { sim, room, net } = await withAction();
    const ran = [];
    room.netcode.onAction("shoot", (_, ready, seen) => ready === "ok" && ran.push(seen.seed), { schema: z.string() });
    room.netcode.onAction("other", () => {});
    net.on("refused", () => {});
    const predicted = [];
    for (let shot = 0; shot < 5; shot++) {
      sim.advance(noise ? 700 : 500);
      predicted.push(net.send("shoot", "ok").seed);
      if (noise) for (const name of ["other", "shoot", "unknown"]) net.send(name, 0);
      if (noise) net.send("shoot", "while the handler's own cooldown lasts");
    }
    sim.advance(500);
    expect(ran).toEqual(predicted);
    seeds.push(predicted);
    await sim.dispose();
  }
  expect(new Set(seeds[0]).size).toBe(5);
  expect(seeds[1]).toEqual(seeds[0]);
});
