import { predictSpawn } from "colyseus-netcode/client";
import { describe, expect, test, vi } from "vitest";
import { defineRange, simulateRange, walk } from "../../support/range.js";
import { version } from "../../support/versions.js";

describe("effects", () => {
  /** A bell rings as a player crosses z = 10, but only right of x = 0. */
  async function bell(v = undefined) {
    const counts = { steps: 0 };
    const step = (player, input, context) => {
      const before = player.z;
      walk(player, input, context);
      if (before >= 10 || player.z < 10 || player.x < 0) return;
      if (player.constructor === Object) counts.steps++;
      context.effect("bell", { x: player.x });
    };
    const { sim, room, join } = await simulateRange({ game: defineRange({ step }), v });
    const player = await join({ link: { up: { delayMs: 200 }, down: { delayMs: 200 } } });
    const log = [];
    for (const event of ["effect", "effectConfirmed", "effectCancelled"])
      player.net.on(event, ({ name }) => log.push(`${event} ${name}`));
    room.netcode.on("effect", ({ name, id }) => id === player.id && log.push(`server ${name}`));
    sim.advance(1000);
    player.input = { forward: 1 };
    const runTo = (z) => {
      while (player.net.predicted("players").z < z) sim.advance(5);
    };
    return { sim, room, player, log, counts, runTo, body: room.state.players.get(player.id) };
  }

  test("a tick that is replayed many times plays its sound once", async () => {
    const { sim, room, body, log, counts, runTo } = await bell();
    runTo(8);
    const stop = room.netcode.onTick(() => (body.x += 0.01));
    sim.advance(900);
    stop();
    expect(counts.steps).toBeGreaterThan(6);
    expect(log).toEqual(["effect bell", "server bell", "effectConfirmed bell"]);
  });

  test("a sound that a correction moves by a few ticks plays once", async () => {
    const { sim, body, log, runTo } = await bell();
    runTo(10);
    body.z += 0.3;
    sim.advance(1000);
    expect(log).toEqual(["effect bell", "server bell", "effectConfirmed bell"]);
  });

  test.each([false, true])("a sound is confirmed with the server's data (after a drop: %s)", async (drops) => {
    const { sim, player, body, log, runTo } = await bell(version("0.17"));
    const heard = [];
    for (const event of ["effect", "effectConfirmed"]) player.net.on(event, ({ data }) => heard.push(data.x));
    runTo(10);
    body.x = 2;
    if (drops) {
      while (!log.includes("server bell")) sim.advance(5);
      await player.connection.drop();
      await player.reconnect();
    }
    await sim.advanceAsync(1000);
    expect(heard).toEqual([0, 2]);
  });

  test("a disproved sound is cancelled", async () => {
    const { sim, body, log, runTo } = await bell();
    runTo(10);
    body.x = -1;
    sim.advance(1000);
    expect(log).toEqual(["effect bell", "effectCancelled bell"]);
  });

  test("a sound that first arises in a replay plays once", async () => {
    const { sim, body, log, counts, runTo } = await bell();
    body.x = -1;
    runTo(10);
    expect(counts.steps).toBe(0);
    body.x = 1;
    sim.advance(1000);
    expect(log.toSorted()).toEqual(["effect bell", "effectConfirmed bell", "server bell"]);
  });

  test("a sound that only the server raised is played late", async () => {
    const { sim, body, log, counts, runTo } = await bell();
    runTo(7);
    body.z = 9.99;
    sim.advance(1000);
    expect(counts.steps).toBe(0);
    expect(log).toEqual(["server bell", "effect bell", "effectConfirmed bell"]);
  });
});

describe("predicted spawns", () => {
  const ROCKET = { x: 0, y: 0, z: 0, yaw: 0, hp: 100, vx: 30 };

  async function launcher(link) {
    const game = defineRange({ targets: { simulate: (rocket, dt) => (rocket.x += rocket.vx * dt) } });
    const setup = (room) => {
      room.netcode.onTick(({ dt }) => {
        for (const rocket of room.state.targets.values()) rocket.x += rocket.vx * dt;
      });
      const launch = (_, ids, seen) => {
        for (const id of ids) room.netcode.spawned(seen, room.addTarget(id, ROCKET));
      };
      room.netcode.onAction("launch", launch, { minIntervalMs: 500 });
    };
    const { sim, join } = await simulateRange({ game, setup });
    const player = await join({ link });
    sim.advance(2000);
    return { sim, player, net: player.net };
  }

  test.each(["clean", "mobile", "lopsided"])(
    "on %s, a rocket appears at once and hands over with no jump",
    async (link) => {
      const { sim, player, net } = await launcher(link);
      const spawn = predictSpawn(net, net.send("launch", ["rocket"]), "targets", ROCKET);
      const frames = [[...net.entities.targets.values()].map(({ x }) => x)];
      player.onFrame = () => frames.push([...net.entities.targets.values()].map(({ x }) => x));
      sim.advance(2000);

      expect(spawn).toEqual({ id: "rocket", status: "handed-over" });
      expect(frames.every((xs) => xs.length === 1)).toBe(true);
      for (let i = 1; i < frames.length; i++)
        expect(Math.abs(frames[i][0] - frames[i - 1][0] - 0.5)).toBeLessThan(0.12);
    },
  );

  test("the entities of one action hand over in order", async () => {
    const { sim, net } = await launcher("mobile");
    const action = net.send("launch", ["left", "right"]);
    const spawns = [0, 1, 2].map(() => predictSpawn(net, action, "targets", ROCKET));
    sim.advance(1000);
    expect(spawns.map(({ id, status }) => (status === "handed-over" ? id : status))).toEqual([
      "left",
      "right",
      "withdrawn",
    ]);
    expect([...net.entities.targets.keys()]).toEqual(["left", "right"]);
  });

  test("a rocket that the server refuses, or does not make, is withdrawn", async () => {
    const { sim, net } = await launcher("mobile");
    const refused = vi.fn();
    net.on("refused", refused);
    const spawns = [[], ["too soon"]].map((ids) => predictSpawn(net, net.send("launch", ids), "targets", ROCKET));
    expect(net.entities.targets.size).toBe(2);
    sim.advance(500);
    expect(spawns.map(({ status }) => status)).toEqual(["withdrawn", "withdrawn"]);
    expect(net.entities.targets.size).toBe(0);
    expect(refused.mock.calls).toEqual([[expect.objectContaining({ name: "launch", status: "too-soon" })]]);
  });
});
