import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { versions } from "../support/versions.js";
import { arena, collect, duel, restless } from "./fixtures.js";

describe.each(versions)("rollback on Colyseus $name", (colyseus) => {
  it("plays over real sockets, in a room with no state, and repairs a desync", async () => {
    const game = duel();
    const served = await colyseus.serve({ duel: class extends withRollback(colyseus.Room, game) {} });
    onTestFinished(() => served.close());
    const broken = duel({
      extra: (world) => world.tick % 30 === 0 && !server.clientStats(matches[1].playerId).desyncs && world.luck++,
    });
    const matches = [
      connectRollback(await served.join("duel"), game),
      connectRollback(await served.join("duel"), broken),
    ];
    const server = served.rooms[0].netcode;
    const [desyncs] = [server, matches[1]].map((source) => collect(source, "desync"));
    const loop = setInterval(() => matches.map((match, i) => match.update(performance.now(), { move: i ? 1 : -1 })), 8);
    onTestFinished(() => clearInterval(loop));
    const until = (holds) => vi.waitUntil(holds, { timeout: 60_000 });
    await until(
      () => desyncs.length > 0 && matches.every(({ playerId }) => Math.abs(server.world.players[playerId].x) > 1),
    );
    server.stop();
    await until(() => matches.every(({ status }) => status === "stopped"));
    expect(desyncs[0].path).toBe("world.luck");
    for (const match of matches) expect(match.world).toEqual(server.world);
  });

  it("keeps a dropped player's place with neutral input, and resumes from a snapshot", async () => {
    const { sim, server, join, finish, desyncs } = await arena(duel(), { colyseus });
    const other = await join({ input: restless(1) });
    const client = await join({ link: "broadband", input: { move: 1 } });
    const leaves = collect(server, "leave");
    const me = () => server.world.players[client.id];
    await sim.advanceAsync(1000);
    client.input = { move: 1, attack: true };
    await sim.advanceAsync(5000);
    await client.player.drop();
    await sim.advanceAsync(200);
    const { x } = me();
    await sim.advanceAsync(10_000);
    // Up to 0.16, a reconnection makes a new room and a new match.
    expect([me().x, client.match.status]).toEqual([x, client.player.room.reconnection ? "connecting" : "stopped"]);
    client.input = { move: -1 };
    await client.reconnect();
    await sim.advanceAsync(600);
    expect(me().x).toBeLessThan(x - 1);
    finish();
    expect([me().attacks, leaves, desyncs]).toEqual([1, [], []]);
    for (const { match } of [client, other]) expect(match.world).toEqual(server.world);
  });

  it("lets a player go when the wait for a reconnection ends", async () => {
    const { sim, server, join } = await arena(duel({ tickRate: 10 }), { colyseus });
    const client = await join();
    await sim.advanceAsync(500);
    await client.player.drop();
    await sim.advanceAsync(61_000);
    expect([server.players, server.world.players]).toEqual([[], {}]);
  });

  it("lives beside the game's own state, handlers and message limit", async () => {
    const State = colyseus.defineSchema({ tick: "number" });
    const heard = [];
    const onCreate = (room) => {
      room.maxMessagesPerSecond = 5;
      room.setState(new State());
      room.onMessage("*", (_, type) => heard.push(type));
      room.netcode.on("tick", ({ tick }) => Object.assign(room.state, { tick }));
    };
    const { sim, server, join } = await arena(duel(), { colyseus, onCreate });
    const { player, id } = await join({ input: { move: 1 } });
    await sim.advanceAsync(2000);
    player.room.send("chat");
    await sim.advanceAsync(1000);
    expect([heard, server.world.players[id].x > 17, player.room.state.tick > 170]).toEqual([["chat"], true, true]);
    await sim.dispose();
    expect(server.status).toBe("stopped");
  });
});
