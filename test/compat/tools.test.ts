// How Colyseus's hooks and tools see our players. test/versions runs the tools that are packages of their own.

import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clientOf } from "../support/internals.js";
import { defineRange, NO_INPUTS, simulateRange } from "../support/range.js";
import { versions } from "../support/versions.js";
import { MODELS } from "./models.js";

describe.each(versions.slice(2))("on $name, a client's last message", (v) => {
  const idleMs = ({ clock, clients }) => clock.currentTime - clients[0]._lastMessageTime;

  test.each(MODELS)("in $model is its last input with a control held", async ({ open, held }) => {
    const { sim, client } = await open(v);
    client.input = held;
    sim.advance(5000);
    expect(idleMs(sim.room)).toBeLessThanOrEqual(1000);
    client.input = {};
    sim.advance(5000);
    expect(idleMs(sim.room)).toBeGreaterThan(4800);
  });

  test("is its last action, or its last change of aim", async () => {
    const { sim, room, join } = await simulateRange({ v });
    const client = await join();
    for (const act of [() => client.net.send("fire", {}), () => (client.input = { yaw: 1 })]) {
      sim.advance(3000);
      expect(idleMs(room)).toBeGreaterThan(2800);
      act();
      sim.advance(200);
      expect(idleMs(room)).toBeLessThan(300);
    }
  });

  test("leaves the game's maxMessagesPerSecond as it was", async () => {
    const { sim, room, join } = await simulateRange({ v });
    room.maxMessagesPerSecond = 10;
    room.onMessage("chat", () => {});
    const client = await join();
    client.input = { strafe: 1 };
    const chat = async (everyMs) => {
      for (let ms = 0; ms < 5000 && room.clients.length > 0; ms += everyMs) {
        client.connection.room.send("chat");
        await sim.advanceAsync(everyMs);
      }
      return room.clients.length;
    };
    expect([await chat(200), await chat(50)]).toEqual([1, 0]);
  });
});

describe.each(versions)("on $name", (v) => {
  /** What `onUncaughtException` is given, as data. */
  async function catching() {
    const { sim, room, join } = await simulateRange({ v });
    const caught = [];
    room.onUncaughtException = (error, method) => {
      caught.push({ ...error, Class: error.constructor, message: error.message, cause: error.cause, method });
    };
    return { sim, room, client: await join(), caught };
  }
  const boom = new Error("boom");
  const fail = () => {
    throw boom;
  };

  test.runIf(v.core.OnMessageException).each([
    ["a handler", fail, undefined],
    ["an async handler", async () => fail(), undefined],
    ["a validator", () => {}, { schema: { "~standard": { validate: fail } } }],
  ])("what %s of an action throws is reported as for a message", async (_, handler, options) => {
    const { sim, room, client, caught } = await catching();
    room.onMessage("buy", fail);
    room.netcode.onAction("buy", handler, options);
    sim.advance(200);
    client.connection.room.send("buy", { item: 3 });
    client.net.send("buy", { item: 3 });
    await sim.advanceAsync(200);
    expect(caught[0]).toMatchObject({ Class: v.core.OnMessageException, type: "buy", payload: { item: 3 } });
    expect(caught).toEqual([caught[0], caught[0]]);
  });

  test.runIf(v.core.OnMessageException)("what a tick throws has the name and method of a simulation's", async () => {
    const { sim, room, caught } = await catching();
    room.setSimulationInterval(fail);
    room.netcode.onTick(fail);
    sim.advance(100);
    expect(new Set(caught.map(({ Class }) => Class)).size).toBe(2);
    expect(new Set(caught.map(({ name, method, message }) => `${name} ${method} ${message}`)).size).toBe(1);
  });

  test("a global window, which gives Colyseus another clock, changes no frame's time", async () => {
    async function frameTimes() {
      const setup = (room) => {
        const target = room.addTarget("target");
        room.setSimulationInterval((deltaMs) => (target.x += deltaMs / 1000), 30);
      };
      const { sim, join } = await simulateRange({ v, game: defineRange(NO_INPUTS), setup });
      const times = [];
      clientOf((await join()).net).hooks.on("stamp", (_, frame) => times.push(frame.timeMs));
      sim.advance(2000);
      await sim.dispose();
      return times;
    }
    const usual = await frameTimes();
    vi.stubGlobal("window", { performance: { now: () => performance.now() } });
    onTestFinished(() => vi.unstubAllGlobals());
    expect(usual.length).toBeGreaterThan(30);
    expect(await frameTimes()).toEqual(usual);
  });

  test("the test kit reconnects without a global WebSocket, and leaves none", async () => {
    const own = Object.getOwnPropertyDescriptor(globalThis, "WebSocket");
    delete globalThis.WebSocket;
    onTestFinished(() => own && Object.defineProperty(globalThis, "WebSocket", own));
    const { sim, join } = await simulateRange({ v });
    const client = await join();
    sim.advance(200);
    await client.connection.drop();
    await client.reconnect();
    sim.advance(500);
    expect([client.net.status, "WebSocket" in globalThis]).toEqual(["connected", false]);
  });
});
