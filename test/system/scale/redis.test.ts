import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { version } from "../../support/versions.js";
import { Crowd, clientAt, until } from "../soak/crowd.js";
import { defineGames } from "../soak/games.js";
import { startServer } from "../soak/server-process.js";

const v = version("0.16");
const tickRate = 30;
const KINDS = ["range", "duel"];

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

async function startRedis() {
  const [port, dir] = [await freePort(), mkdtempSync(join(tmpdir(), "redis-"))];
  const settings = { bind: "127.0.0.1", port, dir, save: "", appendonly: "no" };
  const redis = spawn(
    "redis-server",
    Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]),
  );
  onTestFinished(() => {
    redis.kill("SIGKILL");
    rmSync(dir, { recursive: true });
  });
  await once(redis, "spawn").catch((cause) => {
    throw new Error("This test needs redis-server. Install it: apt-get install redis-server", { cause });
  });
  let log = "";
  redis.stdout.on("data", (text) => (log += text));
  await until("Redis is ready", () => {
    if (redis.exitCode !== null) throw new Error(`redis-server ended:\n${log}`);
    return log.includes("Ready to accept connections");
  });
  return port;
}

async function startTwoProcesses() {
  // By default, Colyseus takes a process for dead if it is 2 s late.
  vi.stubEnv("COLYSEUS_PRESENCE_SHORT_TIMEOUT", "5000");
  const redisPort = await startRedis();
  const faults = [];
  const fault = (text) => faults.push(text);
  async function start() {
    const server = await startServer({ name: v.name, tickRate, port: await freePort(), redisPort }, fault);
    const crowd = new Crowd(defineGames(tickRate), fault);
    onTestFinished(async () => {
      crowd.close();
      await server.kill();
    });
    return { server, crowd, client: clientAt(v, server.port) };
  }
  return { processes: [await start(), await start()], faults };
}

/** Passes a message there and back while the first socket is stopped. It tries again, as a new lane skips some. */
async function echoOverSecondLane(server, room) {
  const { sessionId } = room;
  let [sent, echoed] = [0, 0];
  room.onMessage("echo", (value) => (echoed = value));
  await until("a second lane carries a message each way", async () => {
    await server.ask("hold", { sessionId, isHeld: true });
    room.send("echo", ++sent);
    await sleep(200);
    const hasCrossed = echoed === sent;
    await server.ask("hold", { sessionId, isHeld: false });
    await until("the first socket has caught up", () => echoed === sent);
    return hasCrossed;
  });
}

test("a second lane opens to the room's process, whichever one the player came by", async () => {
  const { processes, faults } = await startTwoProcesses();
  const [host, other] = processes;
  for (const kind of KINDS) {
    const { roomId } = (await host.crowd.join(host.client, kind)).room;
    const guest = await host.crowd.join(other.client, kind, roomId);
    await host.crowd.openLane(guest);
    await echoOverSecondLane(host.server, guest.room);
    await host.crowd.play(guest, 5);
    expect(await host.server.ask("lane", { roomId, sessionId: guest.room.sessionId })).toBe("websocket");
    expect(await other.server.ask("heldByLanes")).toEqual({ sockets: 0, channels: 0, secrets: 0 });
  }
  for (const player of [...host.crowd.players]) await host.crowd.leave(player);
  await until("the lanes have closed", async () => (await host.server.ask("heldByLanes")).sockets === 0);
  expect([faults, host.crowd.counts.reconnections]).toEqual([[], 0]);
}, 600_000);

test("of two processes that share Redis, one is unharmed when the other is killed", async () => {
  const { processes, faults } = await startTwoProcesses();
  const [doomed, survivor] = processes;
  const playAll = ({ crowd }) => Promise.all([...crowd.players].map((player) => crowd.play(player, 15)));

  // Each room's second player comes by the other process, which can know of the room only through Redis.
  for (const [host, other] of [
    [doomed, survivor],
    [survivor, doomed],
  ]) {
    for (const kind of KINDS) {
      const { room } = await host.crowd.join(host.client, kind);
      const guest = await host.crowd.join(other.client, kind, room.roomId);
      expect(await host.server.ask("isConnected", guest.room.sessionId)).toBe(true);
    }
  }
  await Promise.all([doomed, survivor].map(playAll));
  expect((await doomed.server.ask("counts")).exactShots).toBeGreaterThan(0);

  const stranded = [...doomed.crowd.players];
  doomed.crowd.close();
  await doomed.server.kill();
  const before = await survivor.server.ask("counts");
  await until("the dead process's clients know", () => stranded.every(({ room }) => !room.connection.isOpen));

  // Redis still lists the dead rooms, so matchmaking has to find that out.
  await expect(survivor.client.joinById(stranded[0].room.roomId)).rejects.toThrow();
  for (const kind of KINDS) {
    const matchmaker = { create: () => survivor.client.joinOrCreate(kind) };
    const [matched, founder] = [
      await survivor.crowd.join(matchmaker, kind),
      await survivor.crowd.join(survivor.client, kind),
    ];
    const rooms = await survivor.server.ask("rooms");
    expect(rooms).toEqual(expect.arrayContaining([matched.room.roomId, founder.room.roomId]));
  }
  await playAll(survivor);

  for (const player of [...survivor.crowd.players]) {
    const { roomId, sessionId } = player.room;
    if (player.net) {
      const { corrections } = player.net.stats;
      expect(corrections).toBeLessThanOrEqual(await survivor.server.ask("forces", { roomId, sessionId }));
    }
    await survivor.crowd.leave(player);
  }
  const after = await survivor.server.ask("counts");
  expect(after.exactShots).toBeGreaterThan(before.exactShots);
  expect([faults, after.tallies, survivor.crowd.counts.reconnections]).toEqual([[], 4, 0]);
}, 600_000);
