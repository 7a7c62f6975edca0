import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { expect } from "vitest";
import { HELLO_OPCODE, REPLY } from "../../src/wire/handshake.js";
import { arena, duel, restless } from "../rollback/fixtures.js";
import { DATAGRAMS } from "../support/lanes.js";
import { mutateJson, pickFrom } from "../support/mutate.js";
import { defineRange, simulateRange } from "../support/range.js";
import { deadRoom, film, framed, fuzz, mutateFramed, RUNS, unframed } from "./harness.js";

// Slow rooms, since the limit on hellos makes each one cost a twentieth of a second of a client's time.
const range = defineRange({ tickRate: 4 });
const fight = duel({ tickRate: 4 });
const setup = (room) => (room.patchRate = 250);
const KINDS = {
  "state-sync": { open: () => simulateRange({ game: range, setup }), connect: (room) => connectNetcode(room, range) },
  rollback: { open: () => arena(fight, { onCreate: setup }), connect: (room) => connectRollback(room, fight) },
};

/** Has each room's client send what `next` gives, at just under the limit on hellos. */
function sendHellos(sim, rooms, next) {
  for (let run = 0; run < RUNS; sim.advance(250)) {
    for (const { connection } of rooms) for (let i = 0; i < 3; i++, run++) connection.send(next());
  }
}

for (const [kind, { open, connect }] of Object.entries(KINDS)) {
  fuzz(`a ${kind} room answers or counts each hello, and harms nobody`, async (random) => {
    const { sim, join } = await open();
    const thrown = [];
    sim.room.onUncaughtException = (error) => thrown.push(error);
    const honest = await join({ fps: 8, input: restless(1) });
    const decoy = deadRoom({});
    connect(decoy);
    const hello = unframed(decoy.hello);
    const outcomes = new Set();
    const vandals = [];
    for (let i = 0; i < 4; i++) {
      const { room } = await sim.join();
      room.onMessage("*", (_type, bytes) => {
        if (bytes[0] === REPLY && bytes.length > 1) outcomes.add(unframed(bytes).error?.slice(0, 10) ?? "welcome");
      });
      vandals.push(room);
    }
    sendHellos(sim, vandals, () => mutateFramed(HELLO_OPCODE, hello, random));
    expect([...outcomes].sort()).toEqual(["The client", "The defini", "The room u", "welcome"]);
    // In a match, each join is a rollback, and so a correction.
    const harm = honest.net?.stats.corrections ?? honest.match.stats.desyncs;
    expect([thrown, sim.room.clients.length, harm]).toEqual([[], 5, 0]);
  });

  fuzz(`a ${kind} client fails or plays after any reply`, async (random) => {
    const { sim } = await open();
    const take = await film(sim, connect);
    sim.advance(1000);
    const dead = deadRoom(take.room);
    let failed = 0;
    for (let run = 0; run < RUNS; run++) {
      const client = connect(dead);
      let hasFailed = false;
      client.on("error", () => (hasFailed = true));
      dead.deliver(mutateFramed(REPLY, dead.reply(take.welcome), random));
      for (let i = 0; i < 3; i++) {
        dead.deliver(take.heard[i]);
        client.update(i * 250);
      }
      if (hasFailed) failed++;
      client.dispose();
    }
    expect(failed).toBeGreaterThan(RUNS / 20);
    expect(failed).toBeLessThan(RUNS);
  });
}

fuzz("requests for a lane harm nobody else", async (random) => {
  const { sim, room, join } = await simulateRange({ game: range, setup, options: { datagrams: DATAGRAMS } });
  const honest = await join({ link: "weak", fps: 8 });
  honest.net.secondLane = true;
  const vandals = [];
  for (let i = 0; i < 4; i++) vandals.push((await join({ fps: 4 })).connection.room);
  const requests = [{ id: 1e9, forced: true }, { id: 1e9, offer: "1" }, { id: 0 }];
  sim.advance(10_000);
  sendHellos(sim, vandals, () => framed(HELLO_OPCODE, { lane: mutateJson(pickFrom(requests, random), random) }));
  expect(room.netcode.stats().refusals.malformed).toBeGreaterThan(RUNS / 20);
  expect([room.clients.length, honest.net.stats.lane, honest.net.stats.corrections]).toEqual([5, "datagrams", 0]);
});

fuzz("a client plays on after any answer about a lane", async (random) => {
  const { sim, join } = await simulateRange({ game: range, setup, options: { datagrams: DATAGRAMS } });
  const answers = [{ id: 0 }];
  const endings = new Set();
  async function seat() {
    const player = await join({ fps: 4 });
    const { room } = player.connection;
    const { dispatchMessage } = room;
    room.dispatchMessage = (type, bytes) => {
      const { lane } = bytes?.[0] === REPLY && bytes.length > 1 ? unframed(bytes) : {};
      if (lane && answers.unshift(lane) > 3) answers.splice(2, 1);
      dispatchMessage.call(room, type, bytes);
    };
    room.onLeave((_code, reason) => endings.add(reason));
    player.net.on("error", () => {});
    return { ...player, answer: (lane) => dispatchMessage.call(room, "__n", framed(REPLY, { lane })) };
  }
  let [player, opened] = [await seat(), 0];
  for (let run = 0; run < RUNS; ) {
    const { net } = player;
    net.secondLane = true;
    await sim.advanceAsync(500);
    if (net.stats.lane !== "none") opened++;
    for (let i = 0; i < 100; i++, run++) player.answer(mutateJson(pickFrom(answers, random), random));
    net.secondLane = false;
    await sim.advanceAsync(500);
    expect(net.stats.corrections).toBe(0);
    if (net.connected) continue;
    player.stopLoop();
    player = await seat();
  }
  // A hundred answers at once can provoke more requests than a client may send. Nothing else may end it.
  endings.delete("More than 5000 netcode messages in a second.");
  expect([...endings]).toEqual([]);
  expect(opened).toBeGreaterThan(RUNS / 200);
});
