import { describe, expect, it } from "vitest";
import { versions } from "../support/versions.js";
import { counterRoom } from "./counter-room.js";
import { joined, simulated } from "./simulated.js";

describe.each(versions)("a simulated room on Colyseus $name", (v) => {
  const CounterRoom = counterRoom(v);

  it("resolves a join after one round trip, before the state arrives", async () => {
    const sim = await simulated(v, { options: { map: "dunes" } });
    const player = await sim.join({ link: "lopsided", options: { name: "first" } });
    expect(sim.room.options).toEqual({ map: "dunes" });
    expect(sim.nowMs).toBe(150);
    expect(player.room).toBeInstanceOf(v.sdk.Room);
    expect(player.room.state.players?.size ?? 0).toBe(0);
    sim.advance(150);
    expect(player.room.state.players.get(player.room.sessionId).name).toBe("first");
  });

  it("carries one client's messages to another's state", async () => {
    const sim = await simulated(v);
    const mover = await joined(sim, { link: "mobile" });
    const watcher = await joined(sim, { link: "lossy" });
    for (let dx = 1; dx <= 100; dx++) mover.room.send("move", dx);
    sim.advance(1000);
    expect(watcher.room.state.players.get(mover.room.sessionId).x).toBe(5050);
  });

  it("delivers each kind of message from the server", async () => {
    const sim = await simulated(v);
    const player = await joined(sim);
    const [client] = sim.room.clients;
    const got = [];
    player.room.onMessage("*", (type, message) =>
      got.push([type, message?.byteLength ? [...new Uint8Array(message)] : message]),
    );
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
    const sim = await simulated(v);
    await joined(sim);
    await expect(sim.join({ link: "mobile", options: { refuse: true } })).rejects.toThrow("Not tonight");
    await joined(sim);
    expect(sim.room.clients.length).toBe(2);
  });

  it("reconnects as this version does", async () => {
    const sim = await simulated(v);
    const player = await joined(sim, { link: "broadband" });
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
    const sim = await simulated(v);
    const leaver = await joined(sim, { link: "mobile" });
    const stayer = await joined(sim, { link: "mobile" });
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

  it("takes ids from the seed", async () => {
    const ids = async (seed) => {
      const sim = await simulated(v, { seed });
      const players = await Promise.all([sim.join(), sim.join({ link: "mobile" })]);
      return [sim.room.roomId, ...players.map(({ room }) => room.sessionId)];
    };
    const first = await ids(5);
    expect(await ids(5)).toEqual(first);
    expect(new Set([...first, ...(await ids(6))]).size).toBe(6);
  });

  it("rewrites, drops, repeats and counts what a client sends", async () => {
    const sim = await simulated(v);
    const player = await joined(sim);
    const before = { bytes: player.bytes.up, messages: player.messages.up };
    player.tamper((bytes) => (bytes.at(-1) === 1 ? [] : [bytes, bytes.with(-1, 9)]));
    for (const value of [1, 2]) player.room.send("note", value);
    player.tamper();
    player.room.send("note", 3);
    sim.advance(1);
    expect(sim.room.received.map(({ value }) => value)).toEqual([2, 9, 3]);
    expect([player.messages.up - before.messages, player.bytes.up - before.bytes]).toEqual([3, 21]);
    expect(player.bytes.down).toBeGreaterThan(player.messages.down);
  });

  it("tells a client why it was closed", async () => {
    const sim = await simulated(v);
    const players = [await joined(sim), await joined(sim, { link: "mobile" })];
    const codes = [];
    for (const { room } of players) room.onLeave((code) => codes.push(code));
    players[0].room.send("note", "x".repeat(5000));
    sim.room.clients[1].leave(4444);
    await sim.advanceAsync(500);
    expect(codes).toEqual([1009, 4444]);
    expect(sim.room.clients.length).toBe(0);
  });

  it("names a join that had not finished as a reason for a lost seat", async () => {
    const sim = await simulated(v);
    await joined(sim);
    const player = await sim.join({ link: "mobile" });
    await player.drop();
    await expect(player.reconnect()).rejects.toThrow("must have finished before the drop");
  });

  it("plays a page that reloads into its session", async () => {
    const sim = await simulated(v);
    const player = await joined(sim);
    const before = player.room;
    if (before.reconnection) before.reconnection.enabled = false;
    await player.drop();
    await player.reconnect();
    expect(player.room).not.toBe(before);
    expect(player.room.sessionId).toBe(before.sessionId);
  });

  it("rejects a reconnection that comes too late", async () => {
    const sim = await simulated(v);
    const [player] = [await joined(sim), await joined(sim)];
    await player.drop();
    await sim.advanceAsync(31_000);
    await expect(player.reconnect()).rejects.toThrow("kept no seat");
    expect(sim.room.state.players.size).toBe(1);
  });

  it("disposes while one client is away and another is stalled", async () => {
    const sim = await simulated(v);
    const [away, stalled] = [await joined(sim), await joined(sim)];
    await away.drop();
    stalled.stall(1e6);
    sim.stallServer(1e6);
    await sim.dispose();
    expect(sim.room.log.filter((hook) => hook === "leave" || hook === "dispose")).toEqual([
      "leave",
      "leave",
      "dispose",
    ]);
    expect(stalled.room.connection.isOpen).toBe(false);
  });

  it("honours static onAuth and maxClients, and has presence and metadata", async () => {
    class Guarded extends CounterRoom {
      maxClients = 1;
      static async onAuth(token) {
        return token === "open sesame" && { level: 3 };
      }
    }
    const sim = await simulated(v, {}, Guarded);
    await expect(sim.join()).rejects.toThrow("onAuth failed");
    await joined(sim, { token: "open sesame" });
    expect(sim.room.clients[0].auth).toEqual({ level: 3 });
    await expect(sim.join({ token: "open sesame" })).rejects.toThrow("full or locked");
    await sim.room.setMetadata({ map: "dunes" });
    await sim.room.presence.set("key", "value");
    expect([sim.room.metadata.map, await sim.room.presence.get("key")]).toEqual(["dunes", "value"]);
  });

  it("needs the server module only from 0.17 on", async () => {
    const starting = simulated(v, { server: undefined });
    if (v.name >= "0.17") return expect(starting).rejects.toThrow("needs the server option");
    const sim = await starting;
    expect((await joined(sim)).room.state.players.size).toBe(1);
    expect(() => sim.room.presence).toThrow("needs the server option");
  });

  it("tracks changes in every kind of field of defineSchema", async () => {
    const Point = v.defineSchema({ x: "float32", on: "boolean" }, { x: 2 });
    const State = v.defineSchema({ boss: Point, list: [Point], scores: { map: "number" } });
    class Nested extends v.Room {
      onCreate() {
        this.setState(new State());
      }
    }
    const sim = await simulated(v, {}, Nested);
    const player = await joined(sim);
    sim.room.state.boss.on = true;
    sim.room.state.list.push(new Point({ x: 5 }));
    sim.room.state.scores.set("a", 1);
    sim.advance(50);
    const expected = { boss: { x: 2, on: true }, list: [{ x: 5, on: false }], scores: { a: 1 } };
    expect(player.room.state.toJSON()).toEqual(expected);
  });

  it.skipIf(v.name === "0.15")("hides what is outside a client's view", async () => {
    const Item = v.defineSchema({ x: "number" });
    const State = v.defineSchema({ items: { map: Item, view: true } });
    class Hidden extends v.Room {
      state = new State();
      onJoin(client) {
        const item = new Item();
        this.state.items.set(client.sessionId, item);
        client.view = new v.schema.StateView();
        client.view.add(item);
      }
    }
    const sim = await simulated(v, {}, Hidden);
    for (const { room } of [await joined(sim), await joined(sim)]) {
      expect([...room.state.items.keys()]).toEqual([room.sessionId]);
    }
  });
});
