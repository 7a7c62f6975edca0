import { expect, test } from "vitest";
import { arena, duel } from "../rollback/fixtures.js";
import { defineRange, fireAtTarget, ping, rangeRoom, simulate, simulateRange, withTarget } from "../support/range.js";
import { version, versions } from "../support/versions.js";

test.each(versions)("each room chooses its options in an onCreate that waits, on Colyseus $name", async (v) => {
  const game = defineRange();
  const caps = [50, undefined];
  class Chosen extends rangeRoom(v, game, { setup: withTarget }) {
    async onCreate() {
      const maxRewindMs = caps.shift();
      await Promise.resolve();
      this.broadcastPatch();
      this.netcode.configure({ maxRewindMs });
      this.netcode.configure({ maxRewindMs: undefined });
      super.onCreate();
    }
  }
  const exact = [];
  while (caps.length > 0) {
    const { sim, room, join } = await simulate(v, Chosen, game);
    const player = await join({ link: ping(100) });
    sim.advance(1500);
    fireAtTarget(player);
    sim.advance(500);
    exact.push(room.shots[0].verdict.exact);
    await sim.dispose();
  }
  expect(exact).toEqual([false, true]);
});

test("options that are wrong or late get an error that says so", async () => {
  const { room } = await simulateRange();
  expect(() => room.netcode.configure({ maxRewindMs: 100 })).toThrow("before any other use of this.netcode");
  const Room = rangeRoom(version("0.16"), defineRange());
  expect(() => new Room().netcode.configure({ maxRewindMs: -1 })).toThrow("maxRewindMs must be from 0");
});

test("a rollback room chooses its options too", async () => {
  const { sim, server, join } = await arena(duel(), {
    onCreate: ({ netcode }) => netcode.configure({ holdStart: true }),
  });
  await join();
  sim.advance(500);
  expect(server).toMatchObject({ status: "waiting", players: [expect.any(String)] });
});

test.each([
  [{ maxRewindMS: 100 }, 'no option "maxRewindMS". The options are maxRewindMs, '],
  [{ tiers: { of: 900 } }, 'tiers: there is no option "of"'],
  [{ interest: { radious: 5 } }, 'interest: there is no option "radious"'],
])("the unknown name in %j is refused wherever a room's options are given", (options, text) => {
  const Room = rangeRoom(version("0.16"), defineRange());
  class Own extends Room {
    static netcodeOptions = options;
  }
  expect(() => rangeRoom(version("0.16"), defineRange(), { options })).toThrow(text);
  expect(() => new Room().netcode.configure(options)).toThrow(text);
  expect(() => new Own()).toThrow(text);
});

test("an action's unknown option is refused", async () => {
  const { room } = await simulateRange();
  expect(() => room.netcode.onAction("use", () => {}, { minInterval: 100 })).toThrow('no option "minInterval"');
});

test.each([
  [{ teleportDistanse: 5 }, 'track("players"): there is no option "teleportDistanse"'],
  [{ rotation: { yaw: "yaw", degree: true } }, 'rotation: there is no option "degree"'],
  [{ predict: { fields: ["x"], step() {}, smooth: true } }, 'predict: there is no option "smooth"'],
])("the unknown name in a track's %j is refused", (players, text) => {
  expect(() => defineRange({ players })).toThrow(text);
});

test("unknown options of a definition and of a client are refused", async () => {
  expect(() => defineRange({ tickrate: 30 })).toThrow('defineNetcode: there is no option "tickrate"');
  const { join } = await simulateRange();
  await expect(join({ options: { sendrate: 20 } })).rejects.toThrow('connectNetcode: there is no option "sendrate"');
});
