import { Writable } from "node:stream";
import { axis, button, choice, defineNetcode, integer, ridesOn } from "colyseus-netcode";
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { expect, test } from "vitest";
import { cleanOffer } from "../../../src/datagrams/sdp.js";
import { Snapshotter } from "../../../src/deterministic/snapshotter.js";
import { resolveLink } from "../../../src/testing/link.js";
import { OFFER } from "../../datagrams/support.js";
import { arena, duel, ledger } from "../../rollback/fixtures.js";
import { defineRange, simulate, simulateRange } from "../../support/range.js";
import { defineRides, ridesRoom } from "../../support/rides.js";
import { version } from "../../support/versions.js";

const { Room } = version("0.16");
const numbers = (length) => Array.from({ length }, (_, index) => index);
const withInput = (count, field) =>
  defineNetcode({ input: Object.fromEntries(numbers(count).map((index) => [`f${index}`, field()])), entities: {} });
/** A string that is this long as JSON. */
const json = (length) => "x".repeat(length - 2);
const AIM = { origin: [0, 1, 0], direction: [0, 0, -1] };

async function range(options = {}) {
  const { sim, room, join } = await simulateRange({ options });
  const player = await join();
  sim.advance(300);
  return { sim, room, netcode: room.netcode, player };
}

async function connecting(name, connect, game) {
  const { sim } = await (connect === connectRollback ? arena(game) : simulateRange({ game }));
  const { room } = await sim.join();
  return (value) => connect(room, game, { [name]: value }).dispose();
}

const mix = (options) => withNetcode(Room, defineRange(), options);
const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));

async function commanding(issuer, dataOf) {
  const { sim, server, join } = await arena(ledger());
  const { match } = await join();
  sim.advance(300);
  return (size) => ({ server, match })[issuer].command("note", dataOf(size));
}

// Each row's function prepares a call that takes the value.
test.each([
  ["the highest tick rate", 240, 241, /from 1 to 240/, () => (tickRate) => defineRange({ tickRate })],
  ["the lowest tick rate", 1, 0.9, /from 1 to 240/, () => (tickRate) => defineRange({ tickRate })],
  ["a simulation's tick rate", 240, 241, /tickRate/, () => (tickRate) => duel({ tickRate })],
  ["input fields", 28, 29, /the limit is 28 fields/, () => (count) => withInput(count, axis)],
  ["buttons", 224, 225, /the limit is 28 fields/, () => (count) => withInput(count, button)],
  ["a choice's values", 256, 257, /1 to 256 values/, () => (count) => choice(numbers(count))],
  ["a fixed delay", 1000, 1001, /from 0 to 1000/, () => (ms) => defineRange({ interpolationDelayMs: ms })],
  ["extrapolation", 1000, 1001, /from 0 to 1000/, () => (ms) => defineRange({ targets: { extrapolateMs: ms } })],
  ["history", 30_000, 30_001, /to 30000/, () => (historyMs) => withNetcode(Room, defineRange(), { historyMs })],
  ["rewind", 30_000, 30_001, /to 30000/, () => (maxRewindMs) => withNetcode(Room, defineRange(), { maxRewindMs })],
  ["slow updates", 1000, 1001, /from 0 to 1000/, () => (updateMs) => defineRange({ targets: { updateMs } })],
  ["an integer's values", 65_536, 65_537, /65,535 apart/, () => (count) => integer(1, count)],
  ["shared entities", 1024, 1025, /1024/, () => (maxEntities) => mix({ sharedPrediction: { maxEntities } })],
  ["a stream's budget", 200, 199, /200 or more/, () => (streamBudget) => mix({ streamBudget })],
  ["standby", 600_000, 600_001, /to 600000/, () => (standbyMs) => mix({ record: { directory: "-", standbyMs } })],
  ["a directory's size", 1024, 1023, /from 1024/, () => (maxBytes) => mix({ record: { directory: "-", maxBytes } })],
  ["spectators' delay", 600_000, 600_001, /600000/, () => (ms) => withRollback(Room, duel(), { spectatorDelayMs: ms })],
  ["a test link's delay", 3_600_000, 3_600_001, /to 3600000/, () => (delayMs) => resolveLink({ up: { delayMs } })],
  ["a datagram offer", 1024, 1025, /at most 1024/, () => (length) => cleanOffer(OFFER.padEnd(length, "\n"))],
  ["a client's command", 3000, 3001, /limit of 3000/, () => commanding("match", (bytes) => json(bytes - 9))],
  ["the room's command", 65_536, 65_537, /over 64 KiB/, () => commanding("server", json)],
  ["a command's depth", 32, 33, /32 deep/, () => commanding("server", nested)],
  [
    "a chain of parents",
    8,
    9,
    /more than 8/,
    async () => {
      const game = defineRides({ lifts: { parent: ridesOn("lifts", "on") } });
      const { room } = await simulate(version("0.16"), ridesRoom(version("0.16"), game), game);
      return (length) =>
        numbers(length + 1)
          .map((index) => room.add("lifts", `${length}.${index}`, {}))
          .reduce((parent, rider) => room.netcode.ride(rider, parent) ?? rider);
    },
  ],
  ["the send rate", 10, 9, /10 or more/, () => connecting("sendRate", connectNetcode, defineRange())],
  ["predicted ticks", 60, 61, /from 0 to 60/, () => connecting("maxPredictionTicks", connectRollback, duel())],
  ["input delay", 60, 61, /from 0 to 60/, () => connecting("inputDelayTicks", connectRollback, duel())],
  [
    "a bigint's digits",
    10_000,
    10_001,
    /10000 digits/,
    () => (digits) => new Snapshotter().save({ big: BigInt("9".repeat(digits)) }),
  ],
  [
    "pellets",
    1024,
    1025,
    /pellets/,
    async () => {
      const { netcode } = await range();
      return (pellets) => netcode.seenAt(netcode.nowMs).confirmShotgun(AIM, { range: 9, pellets, halfAngle: 0.1 });
    },
  ],
  [
    "a kill cam's data",
    16_384,
    16_385,
    /over 16 KiB/,
    async () => {
      const { netcode, player } = await range();
      return (length) => netcode.killCam(player.id, player.id, { data: json(length) });
    },
  ],
  [
    "a marker",
    65_536 - 64,
    65_536,
    /over 64 KiB/,
    async () => {
      const { netcode } = await range({ record: { stream: new Writable({ write: (_bytes, _, done) => done() }) } });
      return (length) => netcode.recording.mark("note", json(length));
    },
  ],
])("%s may be %d, and %d is refused by name", async (_, under, over, message, prepare) => {
  const attempt = await prepare();
  attempt(under);
  expect(() => attempt(over)).toThrow(message);
});

test("history holds 2,048 frames, however often a game patches by hand", async () => {
  const { sim, room, netcode } = await range({ historyMs: 30_000 });
  const target = room.addTarget("target");
  const patch = () => {
    target.x += 1 / 1024;
    room.broadcastPatch();
  };
  const oldest = () => netcode.seenAt(-1).entities.targets.get("target").x * 1024;
  sim.stallServer(1000);
  for (const _ of numbers(2048)) patch();
  sim.advance(1);
  expect(oldest()).toBe(1);
  patch();
  expect(oldest()).toBe(2);
});

test.each([
  [1024, true],
  [1025, false],
])("with %i projectiles in flight, a claim for the first is honoured: %s", async (count, hit) => {
  const { sim, room, netcode, player } = await range();
  room.addTarget("target");
  let verdict;
  netcode.onAction("loose", (_client, shot, seen) => numbers(count).map(() => seen.launch(shot, { speed: 40 })));
  netcode.onAction("claim", (_client, claim, seen) => (verdict = seen.confirmProjectile(claim, "loose")));
  sim.advance(300);
  const { number } = player.net.send("loose", AIM);
  sim.advance(400);
  player.net.send("claim", { projectile: number, target: "target" });
  sim.advance(100);
  expect(verdict.hit).toBe(hit);
});

test("a coordinate in a shot may be 1e15, and a larger one makes a bad shot", async () => {
  const { netcode } = await range();
  const reason = (x) =>
    netcode.seenAt(netcode.nowMs).confirmHitscan({ ...AIM, origin: [x, 0, 0] }, { range: 9 }).reason;
  expect([reason(0.999e15), reason(1.001e15)]).toEqual(["missed", "bad-shot"]);
});
