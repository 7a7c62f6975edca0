import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { LINKS } from "../../support/range.js";
import { version } from "../../support/versions.js";
import { defineGames } from "../soak/games.js";
import { growthBytes, reachableBytes } from "../soak/memory.js";
import { PLAYERS } from "../soak/players.js";
import { defineRooms } from "../soak/rooms.js";

const TICK_RATE = Number(process.env.TICK_RATE ?? 5);
const VISITS_PER_HOUR = 12;
const VISIT_MS = 3_600_000 / VISITS_PER_HOUR;
/** Over eight hours. At 5 ticks a second, that is under two bytes a tick, or 3 KB a visitor. */
const MOST_GROWTH_BYTES = 256 * 1024;

/** Schema 5 itself keeps an entry for every entity that there ever was, in the encoder and in each decoded map. */
function forgetSchemaLeftovers(room, { state }) {
  const { refCount } = room._serializer.encoder.root;
  for (const id of Object.keys(refCount)) if (refCount[id] === 0) delete refCount[id];
  for (const map of [state.players, state.targets]) {
    const { indexByKey } = map.journal;
    for (const key of Object.keys(indexByKey)) if (!map.has(key)) delete indexByKey[key];
  }
}

test.each([
  ["range", "0.18"],
  ["duel", "0.16"],
])(
  "24 hours in a recorded %s room on Colyseus %s keep memory flat",
  async (kind, name) => {
    const v = version(name);
    const games = defineGames(TICK_RATE);
    const faults = new Set();
    const fault = (text) => faults.add(text);
    const stream = new Writable({ write: (_chunk, _encoding, done) => done() });
    const { rooms, counts } = defineRooms(v, games, { fault, record: { stream } });
    const sim = await v.simulate(rooms[kind]);
    onTestFinished(() => sim.dispose());
    const { recording } = sim.room.netcode;

    async function join(link) {
      const connection = await sim.join({ link });
      const player = new PLAYERS[kind](games, fault);
      player.attach(connection.room);
      return { connection, player, stop: sim.everyFrame((nowMs) => player.update(nowMs), { fps: TICK_RATE }) };
    }
    async function dropAndReturn({ connection, player }) {
      await connection.drop();
      await connection.reconnect();
      if (connection.room !== player.room) player.attach(connection.room);
    }
    async function visit(number, resident) {
      const guest = await join(LINKS[number % LINKS.length]);
      sim.advance(VISIT_MS / 10);
      await dropAndReturn(number % 2 ? guest : resident);
      sim.stallServer(number % 1500);
      sim.advance(VISIT_MS / 10);
      guest.player.holdsFire = true;
      sim.advance(2000);
      guest.player.signOff();
      guest.stop();
      await guest.connection.leave();
      sim.advance((number + 1) * VISIT_MS - sim.nowMs);
      // Compression takes real time.
      while (recording.stats.waitingBytes > 0) await sleep(5);
    }

    const resident = await join("mobile");
    const samples = [];
    for (let number = 0; number < 24 * VISITS_PER_HOUR; number++) {
      await visit(number, resident);
      if (kind === "range") forgetSchemaLeftovers(sim.room, resident.connection.room);
      if (number % VISITS_PER_HOUR === 0) samples.push(await reachableBytes());
    }

    console.log(`${kind}: KiB each hour: ${samples.map((bytes) => bytes >> 10)}`, counts);
    expect([[...faults], recording.status]).toEqual([[], "recording"]);
    expect(counts.ticks).toBeGreaterThan(0.99 * 86_400 * TICK_RATE);
    expect(resident.player.progress).toBeGreaterThan(0.2 * 86_400 * TICK_RATE);
    expect(counts.exactShots).toBeGreaterThanOrEqual(0.95 * counts.shots);
    expect(growthBytes(samples)).toBeLessThan(MOST_GROWTH_BYTES);
  },
  3_600_000,
);
