// The two procedures of docs/going-live.md, over real sockets.
import { connectNetcode } from "colyseus-netcode/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { until, watchConsole } from "../compat/live.js";
import { defineMixed, mixedRoom, plainClient } from "../support/mixed.js";
import { versions } from "../support/versions.js";

async function serve(v, rooms) {
  const server = await v.serve(rooms);
  onTestFinished(() => server.close());
  return server;
}

function play(room, game) {
  const player = { room, net: connectNetcode(room, game), errors: [] };
  player.net.on("error", ({ code }) => player.errors.push(code));
  const timer = setInterval(() => player.net.update(performance.now(), { move: 1 }), 16);
  onTestFinished(() => clearInterval(timer));
  return player;
}

async function expectToMove(room, { sessionId }) {
  const body = room.state.players.get(sessionId);
  const { x } = body;
  await until(() => body.x > x + 1);
}

describe.each(versions)("on $name", (v) => {
  test("a new build joins a room where an old one is playing, and the statistics say when the last has gone", async () => {
    const game = defineMixed();
    const server = await serve(v, { arena: mixedRoom(v, game, { options: { otherClients: true } }) });
    const old = plainClient(await server.join("arena"));
    const [room] = server.rooms;
    const oldBuilds = () => Object.values(room.netcode.stats().clients).filter(({ kind }) => kind !== "netcode").length;
    old.room.send("move", { move: 1 });
    await expectToMove(room, old.room);

    const fresh = play(await server.join("arena"), game);
    await expectToMove(room, fresh.room);
    await expectToMove(room, old.room);
    await until(() => fresh.net.entities.players.get(old.id)?.x > 1);
    await until(() => old.room.state.players.get(fresh.room.sessionId)?.x > 1);
    old.room.send("move", { move: 0 });
    old.fire();
    fresh.net.send("fire", {});
    await until(() => room.shots.length === 2);
    expect(room.shots.find(({ by }) => by === old.id).verdict.exact).toBe(false);
    expect(oldBuilds()).toBe(1);

    await old.room.leave();
    await until(() => oldBuilds() === 0);
    expect(fresh.errors).toEqual([]);
  });

  test("a drained room plays on until it is empty, while new players go to the new version", async () => {
    watchConsole();
    const [before, after] = [defineMixed({ version: "1" }), defineMixed({ version: "2" })];
    const server = await serve(v, { "arena-2": mixedRoom(v, after) });
    const rooms = new Set();
    let isDraining = false;
    class Arena extends mixedRoom(v, before) {
      onCreate() {
        if (isDraining) throw new Error("This version has been replaced.");
        super.onCreate();
      }
    }
    server.colyseus
      .define("arena-1", Arena)
      .on("create", (room) => rooms.add(room))
      .on("dispose", (room) => rooms.delete(room));
    async function drain() {
      isDraining = true;
      while (rooms.size > 0) {
        await Promise.all([...rooms].map((room) => room.lock()));
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
    }
    const client = new v.sdk.Client(`ws://127.0.0.1:${server.port}`);
    const first = await server.join("arena-1");
    const [oldRoom] = rooms;
    await until(() => first.state?.players?.size > 0);
    onTestFinished(() => rooms.size > 0 && oldRoom.disconnect());
    let isDrained = false;
    const drained = drain().then(() => (isDrained = true));
    await until(() => oldRoom.locked);

    if (first.reconnection) first.reconnection.enabled = false;
    oldRoom.clients[0].ref.terminate();
    await until(() => oldRoom.clients.length === 0);
    const veteran = play(await client.reconnect(first.reconnectionToken), before);
    const newcomer = play(await server.join("arena-2"), after);
    await expectToMove(oldRoom, veteran.room);
    await expectToMove(server.rooms[0], newcomer.room);
    await expect(client.joinOrCreate("arena-1")).rejects.toThrow("has been replaced");
    await expect(client.joinById(oldRoom.roomId)).rejects.toThrow();
    const stray = play(await server.join("arena-2"), before);
    await until(() => stray.errors.length > 0);
    expect([stray.errors, veteran.errors, isDrained]).toEqual([["version"], [], false]);
    expect(server.rooms[0].netcode.kindOf(stray.room.sessionId)).toBe("plain");

    await veteran.room.leave();
    await drained;
    await expectToMove(server.rooms[0], newcomer.room);
  });
});
