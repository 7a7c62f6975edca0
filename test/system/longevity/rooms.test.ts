import { Writable } from "node:stream";
import { expect, test } from "vitest";
import { version } from "../../support/versions.js";
import { growthBytes, reachableBytes } from "../soak/memory.js";
import { PLAYERS } from "../soak/players.js";
import { defineRooms } from "../soak/rooms.js";
import { defineLongGames } from "./games.js";

const games = defineLongGames(20);
const ROOMS = 2500;
const SAMPLES = 10;
/** Over the last 750 rooms. */
const MOST_GROWTH_BYTES = 256 * 1024;

const listenersOn = (emitter) => emitter.eventNames().map((name) => [name, emitter.listenerCount(name)]);
const sink = () => new Writable({ write: (_chunk, _encoding, done) => done() });

test.each([
  ["range", "0.16"],
  ["range", "0.18"],
  ["duel", "0.16"],
  ["duel", "0.18"],
])(
  `${ROOMS} %s rooms on Colyseus %s leave no timer or listener behind, and are collected`,
  async (kind, name) => {
    const v = version(name);
    const faults = new Set();
    const fault = (text) => faults.add(text);
    const plain = defineRooms(v, games, { fault });
    const recorded = defineRooms(v, games, { fault, record: { stream: sink } });
    let [timers, answers] = [0, 0];

    /** Every other room ends with its player still in it. Returns all that must then be collected. */
    async function playOne(seed) {
      const sim = await v.simulate((seed % 10 ? plain : recorded).rooms[kind], { seed });
      const connection = await sim.join();
      const player = new PLAYERS[kind](games[kind], fault);
      player.attach(connection.room);
      sim.everyFrame((nowMs) => player.update(nowMs), { fps: 20 });
      sim.advance(400);
      answers += Math.sign(player.progress);
      if (seed % 2) await connection.leave();
      await sim.dispose();
      timers += sim.pendingTimers;
      return [sim.room, sim.room.netcode, connection.room, player.net ?? player.match].map((it) => new WeakRef(it));
    }
    const outside = () => [listenersOn(process), listenersOn(v.core.matchMaker.presence.subscriptions)];

    await playOne(0);
    const before = outside();
    const samples = [];
    let alive = [];
    for (let seed = 1; seed <= ROOMS; seed++) {
      alive.push(await playOne(seed));
      if (seed % (ROOMS / SAMPLES) > 0) continue;
      samples.push(await reachableBytes());
      alive = alive.filter((refs) => refs.some((ref) => ref.deref()));
    }
    console.log(`${kind} on ${name}: ${alive.length} alive; KiB: ${samples.map((bytes) => bytes >> 10)}`);
    // The engine's caches and compiler may hold on to the last few that they met.
    expect(alive.length).toBeLessThanOrEqual(3);
    expect([[...faults], timers, outside()]).toEqual([[], 0, before]);
    expect(answers).toBeGreaterThanOrEqual(ROOMS);
    expect(growthBytes(samples)).toBeLessThan(MOST_GROWTH_BYTES);
  },
  1_200_000,
);
