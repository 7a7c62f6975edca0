import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { LINKS } from "../../support/range.js";
import { version } from "../../support/versions.js";
import { reachableBytes } from "../soak/memory.js";
import { PLAYERS } from "../soak/players.js";
import { defineRooms } from "../soak/rooms.js";
import { defineLongGames } from "./games.js";

const TICK_RATE = Number(process.env.TICK_RATE ?? 5);
/** `HOURS=0.5` tries the test itself. */
const HOURS = Number(process.env.HOURS ?? 24);
const VISIT_MS = 300_000;
const VISITS = Math.round((HOURS * 3_600_000) / VISIT_MS);
/** Over the last sixteen hours. At 5 ticks a second, that is under two bytes a tick, or 3 KB a visitor. */
const MOST_GROWTH_BYTES = 512 * 1024;
/** On the pitch, a shot that misses or meets another player is never exact. */
const LEAST_EXACT = { range: 0.95, pitch: 0.7 };

// Schema 5 itself keeps an entry for every entity that there ever was, in the encoder and in each decoded map.
function forgetInEncoder(room) {
  const { refCount } = room._serializer.encoder.root;
  for (const id of Object.keys(refCount)) if (refCount[id] === 0) delete refCount[id];
}

function forgetInDecoder({ state }) {
  for (const map of [state.players, state.targets]) {
    const { indexByKey } = map.journal;
    for (const key of Object.keys(indexByKey)) if (!map.has(key)) delete indexByKey[key];
  }
}

test.each([
  ["range", "0.18"],
  ["pitch", "0.16"],
  ["duel", "0.16"],
])(
  `${HOURS} hours in a recorded %s room on Colyseus %s keep memory flat`,
  async (kind, name) => {
    const v = version(name);
    const games = defineLongGames(TICK_RATE);
    const faults = new Set();
    const fault = (text) => faults.add(text);
    const stream = new Writable({ write: (_chunk, _encoding, done) => done() });
    const { rooms, counts } = defineRooms(v, games, { fault, record: { stream } });
    const sim = await v.simulate(rooms[kind]);
    onTestFinished(() => sim.dispose());
    const { recording } = sim.room.netcode;

    async function join(link) {
      const connection = await sim.join({ link });
      const player = new PLAYERS[kind](games[kind], fault);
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
    let visits = 0;
    async function playUntil(count) {
      while (visits < count) {
        const before = counts[kind === "duel" ? "commands" : "hits"];
        await visit(visits++, resident);
        expect(counts[kind === "duel" ? "commands" : "hits"], `what landed in visit ${visits}`).toBeGreaterThan(before);
      }
    }
    /** All that is reachable, then without what the client's Schema has left over, and then without the room's too. */
    async function measure() {
      const whole = await reachableBytes();
      if (name === "0.18") forgetInDecoder(resident.connection.room);
      const room = await reachableBytes();
      if (name === "0.18") forgetInEncoder(sim.room);
      return [whole, room, await reachableBytes()];
    }

    // The first third is warm-up. Between the two measures, nothing is tidied.
    await playUntil(VISITS / 3);
    const [, , start] = await measure();
    await playUntil(VISITS);
    const [whole, room, ours] = (await measure()).map((bytes) => bytes - start);

    const kib = (bytes) => `${Math.round(bytes / 1024)} KiB`;
    console.log(
      `${kind} on ${name}, growth in the last ${((2 * HOURS) / 3).toFixed(1)} hours: ${kib(whole)} for a real room and ` +
        `its client, ${kib(room)} without the client's Schema, and ${kib(ours)} without the room's Schema too.`,
      JSON.stringify(counts),
    );
    const ticks = (VISITS * VISIT_MS * TICK_RATE) / 1000;
    expect([[...faults], recording.status]).toEqual([[], "recording"]);
    expect(counts.ticks).toBeGreaterThan(0.99 * ticks);
    expect(resident.player.progress).toBeGreaterThan(0.2 * ticks);
    if (kind !== "duel") {
      expect(counts.shots).toBeGreaterThan(0.2 * ticks);
      expect(counts.exactShots).toBeGreaterThan(LEAST_EXACT[kind] * counts.shots);
    }
    expect(ours).toBeLessThan(MOST_GROWTH_BYTES);
  },
  3_600_000,
);
