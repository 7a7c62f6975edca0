import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { clientOf } from "../support/internals.js";
import { defineRange, fireAtTarget, rangeRoom, strafe } from "../support/range.js";
import { versions } from "../support/versions.js";
import { defineFog } from "../sync/fog.js";
import { live, until, watchConsole } from "./live.js";

const game = defineRange();
const moving = (room) => strafe(room, room.addTarget("target"));

describe.each(versions)("over real sockets on $name", (v) => {
  const start = (setup = moving) => live(v, rangeRoom(v, game, { setup }), game);

  test("a shot at the drawn head hits it, and inputs move the player", async () => {
    const match = await start();
    const player = Object.assign(await match.join({ link: "broadband" }), { fired: [], input: { strafe: 0.3 } });
    player.onFrame = () => fireAtTarget(player);
    const exact = () => match.room.shots.filter(({ verdict }) => verdict.exact);
    await until(() => exact().length >= 25);

    for (const { verdict, shot, entities } of exact()) {
      expect(verdict).toMatchObject({ hit: true, hitbox: "head" });
      expect(entities).toEqual(player.fired[shot.index]);
    }
    expect(match.room.state.players.get(player.id).x).toBeGreaterThan(0);
  });

  test("after a reconnection, what was deleted is gone, and an action sent while away runs once", async () => {
    let waves = 0;
    const match = await start((room) => {
      moving(room);
      room.addTarget("doomed");
      room.addTarget("reborn");
      room.netcode.onAction("wave", () => waves++);
    });
    const player = await match.join();
    await match.expectExact(player, 5);
    await player.drop();
    match.room.state.targets.delete("doomed");
    match.room.addTarget("reborn", { x: 7 });
    match.room.addTarget("new");
    const sameNet = v.name >= "0.17";
    if (sameNet) player.net.send("wave");
    await player.reconnect();
    if (!sameNet) player.net.send("wave");
    player.input = { forward: 1 };
    await match.expectExact(player);

    expect([...player.net.entities.targets.keys()].sort()).toEqual(["new", "reborn", "target"]);
    expect(player.net.entities.targets.get("reborn").x).toBe(7);
    expect(waves).toBe(1);
    await until(() => match.room.state.players.get(player.id).z > 0);
  });

  test("a late joiner draws what changed while the room was empty", async () => {
    const match = await start((room) => {
      room.autoDispose = false;
      room.addTarget("statue");
    });
    const first = await match.join();
    await match.expectExact(first, 3);
    await first.room.leave();
    const { room } = match;
    await until(() => room.clients.length === 0 && room.state.players.size === 0);
    // With no player of its own, a joiner changes nothing that would refresh a cached state.
    room.onJoin = () => {};
    room.broadcastPatch();
    const watcher = await match.join();
    await match.expectExact(watcher, 3);
    await watcher.room.leave();
    await until(() => room.clients.length === 0);
    room.state.targets.get("statue").x = 9;
    room.broadcastPatch();

    const late = await match.join();
    await match.expectExact(late, 5);
    expect(late.net.entities.targets.get("statue").x).toBe(9);
  });

  test("a hidden entity appears and vanishes for one client", async () => {
    const fog = defineFog(v, "collection");
    const game = defineNetcode({ entities: { units: track((state) => state.units, { position: ["x", "y"] }) } });
    class Fog extends withNetcode(v.Room, game) {
      onCreate() {
        this.setState(new fog.State());
        this.state.units.set("spy", fog.unit());
        this.setSimulationInterval(() => (this.state.units.get("spy").x += 0.1));
      }
    }
    const match = await live(v, Fog, game);
    const [scout, blind] = [await match.join(), await match.join()];
    const parties = [match.room.clients.getById(scout.id), match.room.state.units.get("spy")];
    fog.show(...parties);
    await until(() => scout.net.entities.units.has("spy"));
    await match.expectExact(blind, 5);
    expect(blind.net.entities.units.size).toBe(0);
    fog.hide(...parties);
    await until(() => !scout.net.entities.units.has("spy"));
    await match.expectExact(scout, 5);
  });

  test("a game that patches by hand, and then changes its patchRate, stays exact", async () => {
    const match = await start((room) => {
      moving(room);
      room.setPatchRate(0);
      room.stopPatching = room.netcode.onTick(({ tick }) => {
        if (tick % 2 === 0) room.broadcastPatch();
        if (tick % 6 === 0) room.broadcastPatch();
      });
    });
    const player = await match.join();
    await match.expectExact(player);
    match.room.stopPatching();
    match.room.setPatchRate(17);
    const { frame } = clientOf(player.net).picture.view;
    await until(() => clientOf(player.net).picture.view.frame > frame + 10);
    await match.expectExact(player, 5);
  });

  test.runIf(v.name >= "0.17")("maxMessagesPerSecond counts the game's messages and not ours", async () => {
    const match = await start((room) => {
      moving(room);
      room.maxMessagesPerSecond = 10;
      room.onMessage("chat", () => {});
    });
    const player = await match.join();
    await match.expectExact(player, 30);
    player.room.reconnection.enabled = false;
    for (let sent = 0; sent < 50; sent++) player.room.send("chat");
    await until(() => match.room.clients.length === 0);
  });

  test("a flood of our own messages ends that connection alone", async () => {
    const match = await start();
    const [honest, flooder] = [await match.join(), await match.join()];
    if (flooder.room.reconnection) flooder.room.reconnection.enabled = false;
    const long = new Uint8Array(4000);
    flooder.onFrame = () => {
      for (let sent = 0; sent < 200 && flooder.room.connection.isOpen; sent++) flooder.room.sendBytes("__n", long);
    };
    await until(() => match.room.clients.length === 1);
    await match.expectExact(honest, 5);
  });

  test("catch-all handlers see none of our messages, and a plain client is sent none", async () => {
    const lines = watchConsole();
    const heard = { server: new Set(), client: new Set() };
    const match = await start((room) => {
      moving(room);
      room.onMessage("*", (client, type) => heard.server.add(type) && client.send("pong"));
    });
    const player = await match.join();
    player.room.onMessage("*", (type) => heard.client.add(type));
    const plain = await match.server.join("game");
    await match.expectExact(player);
    player.room.send("ping");
    await until(() => heard.client.size > 0 && plain.state.targets?.get("target")?.yaw > 0);

    expect(heard).toEqual({ server: new Set(["ping"]), client: new Set(["pong"]) });
    expect(match.room.netcode.clientStats(plain.sessionId).connected).toBe(false);
    expect(lines).toEqual([]);
  });

  test("a room without the mixin keeps the client, which says what is missing", async () => {
    class Bare extends v.Room {
      onCreate() {
        this.onMessage("ping", (client) => client.send("pong"));
      }
    }
    const match = await live(v, Bare, game);
    const player = await match.join();
    await new Promise((resolve) => player.room.onMessage("pong", resolve) && player.room.send("ping"));
    for (let frame = 0; frame < 600; frame++) player.net.update(1e9 + 16 * frame);

    expect(player.errors).toEqual(["The room does not answer. Its class must extend withNetcode(Room, ...)."]);
    expect(match.room.clients.length).toBe(1);
  });

  test("Colyseus's simulateLatency delays our messages in order with the game's, while it is on", async () => {
    watchConsole();
    const order = [];
    const match = await start((room) => {
      moving(room);
      room.onMessage("first", () => order.push("first"));
      room.netcode.onAction("second", () => order.push("second"));
    });
    const player = await match.join();
    await match.expectExact(player, 3);
    const { colyseus } = match.server;
    onTestFinished(() => colyseus.simulateLatency(0));
    colyseus.simulateLatency(120);
    await until(() => player.net.stats.pingMs > 110);
    player.room.send("first");
    player.net.send("second");
    await until(() => order.length === 2);
    expect(order).toEqual(["first", "second"]);
    await match.expectExact(player, 5);
  });
});
