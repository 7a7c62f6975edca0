import { expect, test } from "vitest";
import { MESSAGE_TYPE } from "../../../src/wire/handshake.js";
import { arena } from "../../rollback/fixtures.js";
import { defineRange, simulateRange } from "../../support/range.js";

const PONG = [3, 0, 0, 0];
const INPUT = [0, 0];
const repeat = (count, run) => Array.from({ length: count }, (_, index) => run(index));
const actionRecord = (text) => [2, 0, 128 + (text.length % 128), text.length >> 7, ...Buffer.from(text)];

/** A range whose one player has fallen silent, so that the test's messages are all that count. */
async function quietRange(options = {}) {
  const payloads = [];
  const setup = ({ netcode }) => netcode.onAction("a", (_client, payload) => payloads.push(payload));
  const { sim, room, join } = await simulateRange({ setup, ...options });
  const player = await join();
  sim.advance(500);
  player.paused = true;
  const send = (bytes) => player.connection.room.sendBytes(MESSAGE_TYPE, Uint8Array.from(bytes));
  const stats = () => room.netcode.clientStats(player.id);
  return { sim, room, player, payloads, send, stats };
}

/** A client of either kind of room that has sent nothing for over a second. */
async function silentClient(kind) {
  const { sim, join } = await (kind === "state-sync" ? simulateRange() : arena());
  const client = await join();
  const connection = client.connection ?? client.player;
  let isMuted = false;
  connection.tamper((bytes) => (isMuted ? [] : [bytes]));
  sim.advance(500);
  isMuted = true;
  sim.advance(1100);
  isMuted = false;
  client.paused = client.hidden = true;
  const { room } = connection;
  const isThrownOut = async () => {
    isMuted = true;
    await sim.advanceAsync(10);
    return sim.room.clients.length === 0;
  };
  return { room, isThrownOut };
}

const packet = (bytes) => (room) => room.sendBytes(MESSAGE_TYPE, Uint8Array.from(bytes));
const hello = (room) => room.connection.send(Uint8Array.of(30, 8, ...Buffer.from('{"id":0}')));

test.each([
  ["state-sync", 5000, "messages", packet(PONG)],
  ["rollback", 5000, "messages", packet([0])],
  ["state-sync", 20, "hellos", hello],
  ["rollback", 20, "hellos", hello],
  ["rollback", 500, "messages of 1,200 bytes", packet(Array(1200).fill(0))],
  ["state-sync", 200, "messages of 25 records", packet(Array(25).fill(PONG).flat())],
  ["state-sync", 34, "malformed messages of 1,200 bytes", packet(Array(1200).fill(255))],
])("a %s room takes %i %s in a second, and disconnects a client that sends more", async (kind, most, _, send) => {
  for (const extra of [0, 1]) {
    const { room, isThrownOut } = await silentClient(kind);
    repeat(most + extra, () => send(room));
    expect(await isThrownOut()).toBe(extra > 0);
  }
});

test("an action may have 2,000 bytes, and each side refuses one more", async () => {
  const { sim, player, payloads, send, stats } = await quietRange();
  const payload = (bytes) => "x".repeat(bytes - '["a",""]'.length);
  player.net.send("a", payload(2000));
  expect(() => player.net.send("a", payload(2001))).toThrow('send("a"): 2001 bytes is over the limit of 2000');
  send(actionRecord(JSON.stringify(["a", payload(2001)])));
  sim.advance(100);
  expect([payloads, stats().refusals]).toEqual([[payload(2000)], { malformed: 1 }]);
});

test("the deepest payload that fits arrives whole", async () => {
  const { sim, player, payloads } = await quietRange();
  const text = "[".repeat(997) + "]".repeat(997);
  player.net.send("a", JSON.parse(text));
  sim.advance(100);
  expect(JSON.stringify(payloads[0])).toBe(text);
});

test("480 actions run at once, and then 240 a second", async () => {
  const { sim, player } = await quietRange();
  const statuses = (count) => {
    const actions = repeat(count, () => player.net.send("a"));
    sim.advance(1000);
    return actions.slice(-2).map(({ status }) => status);
  };
  expect(statuses(481)).toEqual(["done", "too-many-actions"]);
  expect(statuses(241)).toEqual(["done", "too-many-actions"]);
});

test("4,096 actions may await the server, and `send` throws at the next", async () => {
  const { player } = await quietRange();
  await player.connection.drop();
  repeat(4096, () => player.net.send("a"));
  expect(() => player.net.send("a")).toThrow("4096 actions already await the server");
});

test("1,024 inputs and actions wait in a queue, and the next pushes the oldest input out", async () => {
  const { sim, send, stats, payloads } = await quietRange();
  sim.advance(100);
  send([...INPUT, ...actionRecord('["a"]'), ...repeat(1022, () => INPUT).flat()]);
  sim.advance(0);
  expect([stats().queuedInputs, stats().refusals, payloads.length]).toEqual([1023, {}, 0]);
  send(INPUT);
  sim.advance(0);
  expect([stats().queuedInputs, stats().refusals, payloads.length]).toEqual([1023, { "skipped-input": 1 }, 1]);
});

test.each([
  [31, undefined],
  [32, 14],
])(
  "after a stall, 250 ms of inputs apply at once and as many may wait: of %i, %s are skipped",
  async (count, skipped) => {
    const { sim, send, stats } = await quietRange();
    sim.advance(600);
    send(repeat(count, () => INPUT).flat());
    sim.advance(100);
    expect(stats().refusals["skipped-input"]).toBe(skipped);
  },
);

test("a client stops giving inputs once 2 s of them are unacknowledged", async () => {
  const { sim, player } = await quietRange({ game: defineRange({ tickRate: 50 }) });
  player.paused = false;
  player.connection.stall(5000);
  sim.advance(4000);
  expect(player.net.stats.pendingInputs).toBe(100);
});

test("a rollback input may be 2 s ahead, and no more", async () => {
  const { sim, server, join } = await arena();
  const client = await join({ spectate: true });
  sim.advance(50);
  const skipTo = (tick) => [1, 128 + (tick % 128), tick >> 7];
  packet([...skipTo(server.tick + 120), 0, 0])(client.player.room);
  sim.advance(0);
  expect(server.clientStats(client.id).refusals).toEqual({ "future-input": 1 });
});
