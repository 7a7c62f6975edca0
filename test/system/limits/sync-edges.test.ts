import { describe, expect, onTestFinished, test, vi } from "vitest";
import { BulkQueue } from "../../../src/sync/bulk-queue.js";
import { PartPacer } from "../../../src/sync/part-pacer.js";
import { Repairs } from "../../../src/sync/proof/repairs.js";
import { ByteReader } from "../../../src/wire/bytes.js";
import { HELLO_OPCODE } from "../../../src/wire/handshake.js";
import { LaneEnd } from "../../../src/wire/lane-end.js";
import { PacketReader } from "../../../src/wire/packet.js";
import { framed } from "../../fuzz/harness.js";
import { clientOf } from "../../support/internals.js";
import { watchDials } from "../../support/lanes.js";
import { defineMixed, simulateMixed } from "../../support/mixed.js";
import { defineRange, simulateRange } from "../../support/range.js";
import { inRoom, json, KIB, MIB, repeat, testEdges } from "./edges.js";

const TICK_MS = 1000 / 60;

async function logsEach(count) {
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  log.mockClear();
  return inRoom(simulateRange, ({ sim, room }) => {
    room.netcode.onTick(({ tick }) => tick <= count && null.boom);
    sim.advance(1000);
    return log.mock.calls.length === count;
  });
}

const sendsOwnerOnly = (length) =>
  inRoom(
    () => simulateRange({ game: defineRange({ players: { ownerOnly: ["diary"] } }) }),
    async ({ sim, room, join }) => {
      room.onUncaughtException = () => {};
      const { id, net } = await join();
      room.state.players.get(id).diary = json(length);
      sim.advance(300);
      return net.ownerOnly("players")?.diary === json(length);
    },
  );

const keepsEachChange = (count) =>
  inRoom(simulateMixed, async ({ sim, room, joinPlain }) => {
    const { id } = await joinPlain();
    sim.advance(300);
    repeat(count, (index) => room.netcode.setInput(room.clients.getById(id), { jump: index % 2 === 0 }));
    sim.advance(1000);
    return room.applied.filter(({ jump }, i, all) => jump !== (all[i - 1]?.jump ?? false)).length === count;
  });

const sharedRoom = () => simulateMixed({ game: defineMixed({ predict: { shared: true } }) });

const repeatsSharedInput = (ticks) =>
  inRoom(sharedRoom, async ({ sim, room, join }) => {
    const player = await join();
    player.input = { move: 1 };
    sim.advance(500);
    player.paused = true;
    sim.advance(2000);
    return room.applied.filter(({ move }) => move).length - player.net.stats.inputs >= ticks;
  });

const keepsSharedQueue = (count) =>
  inRoom(sharedRoom, async ({ sim, room, join }) => {
    const player = await join();
    sim.advance(300);
    player.paused = true;
    sim.advance(300);
    player.connection.room.sendBytes("__n", new Uint8Array(2 * count));
    sim.advance(0);
    return room.netcode.clientStats(player.id).queuedInputs === count;
  });

const staysWithRefusals = (count) =>
  inRoom(simulateRange, async ({ sim, room, join }) => {
    const player = await join();
    sim.advance(300);
    player.paused = true;
    room.patchRate = 60_000;
    sim.advance(1100);
    const unknownAction = Uint8Array.of(2, 0, 5, ...Buffer.from('["a"]'));
    repeat(count, () => player.connection.room.sendBytes("__n", unknownAction));
    await sim.advanceAsync(100);
    return room.clients.length === 1;
  });

/** Whether the first frame takes all of these events, before anything is known of the line. */
function goAtOnce(sizes, frameGapMs = 50) {
  const queue = new BulkQueue();
  for (const size of sizes) queue.addEvent(["e", json(size)]);
  queue.take({}, 0, frameGapMs);
  return queue.isEmpty;
}

function waitsForTheLine(bytes) {
  const queue = new BulkQueue();
  queue.addEvent(["e", json(bytes)]);
  return queue.take({}, 0, 50) <= KIB;
}

function readsParents(bytes) {
  const reader = new ByteReader(framed(31, [[0, json(bytes - "[[0,]]".length)]]));
  try {
    return !!new PacketReader(defineRange()).read(reader, 0, 0);
  } catch {
    return false;
  }
}

function repairsAll(count) {
  const repairs = new Repairs({ tables: [{ layout: {} }] });
  return repeat(count, (index) => repairs.add(0, `${index}`, false)).every(Boolean);
}

describe("in a state-sync room", () =>
  testEdges([
    ["each exception is logged", 20, 21, logsEach],
    ["an ownerOnly field's characters are sent", 16_384, 16_385, sendsOwnerOnly],
    ["each press and release from setInput gets a tick", Math.round(250 / TICK_MS), 16, keepsEachChange],
    ["a shared room repeats an input for ticks", 60, 61, repeatsSharedInput],
    ["a shared room's queue keeps its inputs", 1024, 1025, keepsSharedQueue],
    ["a client stays while refusals wait for a patch", 4096, 4097, staysWithRefusals],
    ["a large event's bytes go with their frame", 4 * KIB, 4 * KIB + 1, (size) => goAtOnce([size])],
    ["any number of events go with their frame, with bytes", 256, 257, (size) => goAtOnce(Array(99).fill(size))],
    ["events wait for frames that are milliseconds apart", 250, 251, (gapMs) => !goAtOnce([MIB], gapMs)],
    ["an event's bytes wait for the line", MIB, MIB + 2 * KIB, waitsForTheLine],
    ["the bytes of drawn parents are read", 1500, 1501, readsParents],
    ["entities are repaired", 512, 513, repairsAll],
  ]));

test.each([
  [0.01, 256],
  [1e9, 48 * KIB],
])("on a line of %d bytes a millisecond, parts settle at %i bytes", (speed, size) => {
  const pacer = new PartPacer();
  pacer.sent(0, 1, 0);
  pacer.pong(0, 10);
  let nowMs = 10;
  const sizes = repeat(30, (nonce) => {
    const bytes = pacer.allowance(nowMs, 50);
    pacer.sent(nonce, bytes, nowMs);
    pacer.pong(nonce, (nowMs += 10 + bytes / speed));
    return bytes;
  });
  expect(sizes.at(-1)).toBe(size);
});

const reportOf = (pellets, targets) =>
  inRoom(
    () => simulateRange({ options: { inspectShots: true } }),
    async ({ sim, room, join }) => {
      repeat(targets, (i) => room.addTarget(`t${i}`, { z: -10 - i }));
      room.netcode.onAction("spray", (_, shot, seen) => seen.confirmShotgun(shot, { pellets, halfAngle: 0.001 }));
      const { net } = await join();
      const reports = [];
      clientOf(net).hooks.on("stamp", ({ extras }) => reports.push(...(extras?.shots ?? [])));
      sim.advance(300);
      net.send("spray", { origin: [0, 1, 0], direction: [0, 0, -1] });
      sim.advance(300);
      return reports[0];
    },
  );

describe("with inspectShots", () =>
  testEdges([
    ["a report has each verdict", 16, 17, async (count) => (await reportOf(count, 1)).verdicts.length === count],
    ["a report has each entity", 4, 5, async (count) => (await reportOf(1, count)).entities.length === count],
  ]));

const secretWorks = (afterMs) =>
  inRoom(simulateRange, async ({ sim, join }) => {
    const { net, connection } = await join();
    const { urls, dial } = watchDials(connection.room, () => ({ close() {} }));
    sim.advance(200);
    net.secondLane = true;
    while (urls.length === 0) sim.advance(1);
    sim.advance(afterMs);
    const socket = dial(urls[0]);
    await sim.advanceAsync(20);
    return socket.readyState === 1;
  });

function copiesBehind(unsentBytes) {
  const send = vi.fn();
  const end = new LaneEnd(KIB, KIB, () => {});
  end.use("datagrams", { send, close() {}, unsentBytes });
  for (const bytes of [[HELLO_OPCODE], [1]]) end.sent(bytes, 0);
  end.flush(0);
  return send.mock.calls.length > 0;
}

describe("a second lane", () =>
  testEdges([
    ["opens with a secret that is milliseconds old", 9950, 10_050, secretWorks],
    ["is given copies behind unsent bytes", 32 * KIB, 32 * KIB + 1, copiesBehind],
  ]));
