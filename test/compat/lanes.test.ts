// Second lanes over real sockets.

import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LoopbackConnection } from "../datagrams/loopback-connection.js";
import { startServer } from "../datagrams/support.js";
import { duel } from "../rollback/fixtures.js";
import { echo, watchDials } from "../support/lanes.js";
import { defineRange, rangeRoom, withTarget } from "../support/range.js";
import { versions } from "../support/versions.js";
import { live, until, watchConsole } from "./live.js";

const game = defineRange();
const forced = { secondLane: true };

/** Waits until a lane carries messages, and then has messages echoed while neither end reads the first lane. */
async function echoPastAStall(room, clientRoom, handle, lane = "websocket") {
  await until(() => handle.stats.lane === lane && room.netcode.clientStats(clientRoom.sessionId).lane === lane);
  const { heard, sent, send } = echo(room, clientRoom, (count) => (count % 10 || lane === "datagrams" ? 0 : 900));
  const exchange = async (count) => {
    for (let i = 0; i < count; i++) send();
    await until(() => heard.client.length >= sent.length);
  };
  await exchange(60);
  // A corked socket writes nothing, and a paused one reads nothing.
  const socket = room.clients.getById(clientRoom.sessionId).ref._socket;
  const { savedStalls } = handle.stats;
  socket.cork();
  socket.pause();
  // In small bursts, because datagrams that would have to wait are dropped.
  for (let i = 0; i < 10; i++) await exchange(2);
  await new Promise((resolve) => setTimeout(resolve, 200));
  socket.uncork();
  socket.resume();
  await until(() => handle.stats.savedStalls > savedStalls);
  await exchange(10);
  expect(heard).toEqual({ server: sent, client: sent });
}

describe.each(versions)("on Colyseus $name, a second WebSocket", (v) => {
  test("carries state sync past a stalled first, before and after a reconnection", async () => {
    const logged = watchConsole();
    const world = await live(v, rangeRoom(v, game, { options: forced, setup: withTarget }), game);
    const player = await world.join();
    const { room } = world;
    await echoPastAStall(room, player.room, player.net);
    await world.expectExact(player);

    const [oldClient] = room.clients;
    expect(logged).toEqual([]);
    await player.drop();
    // From Node 22 on, a dropped socket fires an error, which colyseus.js logs.
    expect(logged.splice(0).filter((line) => !line.includes("onError"))).toEqual([]);
    await player.reconnect();
    await until(() => player.net.stats.lane === "websocket");
    // A game may keep the client of the first connection. Colyseus points it at the new socket.
    let isHeard = false;
    player.room.onMessage("old", () => (isHeard = true));
    oldClient.raw(Buffer.from([13, 0xa3, ...Buffer.from("old")]));
    await until(() => isHeard);
    await echoPastAStall(room, player.room, player.net);
    await world.expectExact(player);
    expect([room.clients.length, room.state.players.size, logged]).toEqual([1, 1, []]);
  });

  test("carries a rollback match, is let in once, and closes with its client", async () => {
    const simulation = duel();
    const server = await v.serve({ duel: class extends withRollback(v.Room, simulation, forced) {} });
    const clientRoom = await server.join("duel");
    const { urls, dial } = watchDials(clientRoom);
    const match = connectRollback(clientRoom, simulation);
    const timer = setInterval(() => match.update(performance.now(), { move: 1 }), 16);
    onTestFinished(() => clearInterval(timer) ?? server.close());
    await echoPastAStall(server.rooms[0], clientRoom, match);
    await until(() => match.confirmedTick > 30);
    expect([match.status, match.stats.desyncs]).toEqual(["running", 0]);

    watchConsole();
    const again = dial(urls[0]);
    expect(await new Promise((resolve) => (again.onclose = ({ code }) => resolve(code)))).toBe(4002);
    const { clients } = server.colyseus.transport.wss;
    await until(() => clients.size === 2);
    await clientRoom.leave();
    await until(() => clients.size === 0);
  });

  test("gives way to real datagrams, and takes over when they die", async () => {
    const { server: datagrams } = await startServer();
    vi.stubGlobal("RTCPeerConnection", LoopbackConnection);
    onTestFinished(() => vi.unstubAllGlobals());
    const world = await live(v, rangeRoom(v, game, { options: { ...forced, datagrams }, setup: withTarget }), game);
    const player = await world.join();
    await echoPastAStall(world.room, player.room, player.net, "datagrams");
    await world.expectExact(player);
    datagrams.close();
    await echoPastAStall(world.room, player.room, player.net);
    await world.expectExact(player);
  });

  test("leaves no gap in what a closing connection still brings", async () => {
    const world = await live(v, rangeRoom(v, game, { options: forced, setup: withTarget }), game);
    const player = await world.join();
    await echoPastAStall(world.room, player.room, player.net);
    const { ref } = world.room.clients[0];
    const { heard, sent, send } = echo(world.room, player.room);
    // The client does not hear of the close yet, and only its copies get through.
    ref._socket.cork();
    ref._socket.pause();
    ref.close();
    for (let i = 0; i < 5; i++) send();
    await until(() => heard.server.length === sent.length);
    ref._socket.uncork();
    ref._socket.resume();
    await until(() => ref.readyState === ref.CLOSED);
    expect(heard.server).toEqual(sent);
  });

  test("keeps the order of messages under simulateLatency", async () => {
    const world = await live(v, rangeRoom(v, game, { options: forced, setup: withTarget }), game);
    watchConsole();
    world.server.colyseus.simulateLatency(40);
    onTestFinished(() => world.server.colyseus.simulateLatency(0));
    const player = await world.join();
    await echoPastAStall(world.room, player.room, player.net);
    await world.expectExact(player);
  });
});
