import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { duel } from "../../rollback/fixtures.js";
import { version } from "../../support/versions.js";

const MIB = 1024 * 1024;

describe.each(["0.16", "0.18"])("over a real socket on Colyseus %s", (name) => {
  const v = version(name);

  /** A match that ticks ten times a second. A corked socket holds all that it is given, as behind a deaf client. */
  async function connect(init, beforeHello = (_socket) => {}) {
    const game = duel({ tickRate: 10, init });
    const served = await v.serve({ duel: withRollback(v.Room, game, { hashEveryTicks: 0 }) });
    const clientRoom = await served.join("duel");
    const [room] = served.rooms;
    const [client] = room.clients;
    room.autoDispose = false;
    // Colyseus's own pings would end a corked connection first.
    Object.defineProperty(client.ref, "pingCount", { get: () => 0, set() {} });
    const terminate = vi.spyOn(client.ref, "terminate");
    onTestFinished(() => {
      client.ref._socket.destroy();
      return served.close();
    });
    if (clientRoom.reconnection) clientRoom.reconnection.enabled = false;
    await vi.waitUntil(() => client.state === 1, { timeout: 60_000 });
    beforeHello(client.ref._socket);
    const match = connectRollback(clientRoom, game, { maxPredictionTicks: 0 });
    const ticks = (count) =>
      new Promise((resolve) => room.netcode.on("tick", () => --count === 0 && resolve(undefined)));
    await ticks(2);
    return { client, match, terminate, ticks };
  }
  const cork = (socket) => socket.cork();
  const small = () => ({ players: {} });

  test("a client may leave just under 8 MiB unread, and is cut off just over", async () => {
    const { client, terminate, ticks } = await connect(small, cork);
    for (let eighth = 0; eighth < 8; eighth++) {
      client.sendBytes("bulk", new Uint8Array(MIB - 32 * 1024));
      await ticks(1);
    }
    expect(terminate).not.toHaveBeenCalled();
    client.sendBytes("bulk", new Uint8Array(256 * 1024));
    await ticks(1);
    expect(terminate).toHaveBeenCalled();
  });

  test("tiny unread messages count for the memory that they hold", async () => {
    const { client, terminate, ticks } = await connect(small, cork);
    for (let sent = 0; sent < 20_000; sent += 2000) {
      expect(sent > 12_000 || terminate.mock.calls.length === 0).toBe(true);
      for (let i = 0; i < 2000; i++) client.sendBytes("bulk", new Uint8Array(1));
      await ticks(1);
    }
    expect(terminate).toHaveBeenCalled();
  });

  test("a world larger than that limit reaches a client that is slow to take it", async () => {
    const large = () => ({ players: {}, map: new Uint8Array(12 * MIB).fill(7) });
    const { client, match, terminate } = await connect(large, cork);
    expect(terminate).not.toHaveBeenCalled();
    client.ref._socket.uncork();
    await vi.waitUntil(() => match.update(performance.now()) ?? match.confirmedTick > 0, { timeout: 60_000 });
    expect(match.world.map.at(-1)).toBe(7);
  });

  test("large messages are excused only up to 64 MiB", async () => {
    const { client, terminate, ticks } = await connect(small, cork);
    for (const mebibytes of [32, 32, 7]) {
      client.sendBytes("bulk", new Uint8Array(mebibytes * MIB));
      await ticks(1);
    }
    expect(terminate).not.toHaveBeenCalled();
    client.sendBytes("bulk", new Uint8Array(3 * MIB));
    await ticks(1);
    expect(terminate).toHaveBeenCalled();
  });
});
