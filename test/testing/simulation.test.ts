import { afterEach, describe, expect, it } from "vitest";
import { versions } from "../support/versions.js";
import { counterRoom } from "./counter-room.js";

describe.each(versions)("a simulated room on Colyseus $name", (v) => {
  const CounterRoom = counterRoom(v);
  let sim: Awaited<ReturnType<typeof v.simulate>>;
  const start = async (RoomClass = CounterRoom, options = {}) => {
    sim = await v.simulate(RoomClass, options);
  };
  const joined = async (options = {}) => {
    const player = await sim.join(options);
    sim.advance(500);
    return player;
  };
  afterEach(() => sim?.dispose());

  it("resolves a join after one round trip, before the state arrives", async () => {
    await start(CounterRoom, { options: { map: "dunes" } });
    const player = await sim.join({ link: "lopsided", options: { name: "first" } });
    expect(sim.room.options).toEqual({ map: "dunes" });
    expect(sim.nowMs).toBe(150);
    expect(player.room).toBeInstanceOf(v.sdk.Room);
    expect(player.room.state.players?.size ?? 0).toBe(0);
    sim.advance(150);
    expect(player.room.state.players.get(player.room.sessionId).name).toBe("first");
  });

  it("carries one client's messages to another's state", async () => {
    await start();
    const mover = await joined({ link: "mobile" });
    const watcher = await joined({ link: "lossy" });
    for (let dx = 1; dx <= 100; dx++) mover.room.send("move", dx);
    sim.advance(1000);
    expect(watcher.room.state.players.get(mover.room.sessionId).x).toBe(5050);
  });

  it("delivers each kind of message from the server", async () => {
    await start();
    const player = await joined();
    const [client] = sim.room.clients;
    const got = [];
    player.room.onMessage("*", (type, message) => got.push([type, message?.length ? [...message] : message]));
    player.room.onError((code, message) => got.push([code, message]));
    player.room.onStateChange(() => got.push("patch"));
    const reused = Uint8Array.of(1, 2);
    client.send("late", 1, { afterNextPatch: true });
    client.send("object", { a: 1 });
    client.send(7);
    client.send("packed", Uint8Array.of(5));
    client.sendBytes("bytes", reused);
    reused.fill(0);
    sim.room.broadcast("all", true);
    client.error(4321, "Oh no");
    sim.advance(50);
    expect(got).toEqual([
      ["object", { a: 1 }],
      [7, undefined],
      ["packed", [5]],
      ["bytes", [1, 2]],
      ["all", true],
      [4321, "Oh no"],
      "patch",
      ["late", 1],
    ]);
  });

  it("rejects a join that the room refuses, and takes the next", async () => {
    await start();
    await joined();
    await expect(sim.join({ link: "mobile", options: { refuse: true } })).rejects.toThrow("Not tonight");
    await joined();
    expect(sim.room.clients.length).toBe(2);
  });

  it("reconnects as this version does", async () => {
    await start();
    const player = await joined({ link: "broadband" });
    const before = player.room;
    const events = [];
    before.onDrop?.(() => events.push("drop"));
    before.onReconnect?.(() => events.push("reconnect"));
    before.onLeave(() => events.push("leave"));
    before.send("move", 100);
    await player.drop();
    expect(before.connection.isOpen).toBe(false);
    sim.advance(20_000);
    expect(sim.room.clients.length).toBe(0);
    await player.reconnect();
    player.room.send("move", 1);
    sim.advance(500);

    expect(player.room === before).toBe(v.name >= "0.17");
    expect([...new Set(events)]).toEqual(v.name >= "0.17" ? ["drop", "reconnect"] : ["leave"]);
    expect(sim.room.log).toEqual(["join", "drop", "reconnect"]);
    expect(player.room.state.players.get(before.sessionId).x).toBe(1);
  });

  it("runs every hook and leaves no timer behind", async () => {
    await start();
    const leaver = await joined({ link: "mobile" });
    const stayer = await joined({ link: "mobile" });
    const events = [];
    for (const name of ["leave", "dispose"]) sim.room._events.on(name, () => events.push(name));
    await leaver.leave();
    expect(events).toEqual(["leave"]);
    expect(sim.pendingTimers).toBeGreaterThan(0);
    await sim.dispose();
    expect(sim.room.log).toEqual(["join", "join", "leave", "leave", "dispose"]);
    expect(events).toContain("dispose");
    expect(stayer.room.connection.isOpen).toBe(false);
    expect(sim.pendingTimers).toBe(0);
  });
});
