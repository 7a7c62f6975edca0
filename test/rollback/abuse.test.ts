import { describe, expect, it } from "vitest";
import { ClientMatch } from "../../client-sdk/rollback/client-match.js";
import { RandomStream } from "../../src/deterministic/random.js";
import { Snapshotter } from "../../src/deterministic/snapshotter.js";
import { decodeWorld, encodeWorld } from "../../src/deterministic/world-bytes.js";
import { ASK_ENDING, COMMAND, LATENCY, MATCH, PING, REPORT, RESYNC, SKIP_TO } from "../../src/rollback/wire.js";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { MESSAGE_TYPE, REPLY } from "../../src/wire/handshake.js";
import { overhear } from "../support/forge.js";
import { arena, duel, ledger, restless } from "./fixtures.js";

const FUZZ_RUNS = Number(process.env.FUZZ_RUNS ?? 3000);

/** Numbers become varints, and objects JSON. */
function message(...parts) {
  const writer = new ByteWriter();
  for (const part of parts) typeof part === "number" ? writer.varint(part) : writer.json(part);
  return writer.bytes();
}

function mutate(bytes, random) {
  const changed = [...bytes];
  for (let edits = random.int(1, 4); edits > 0; edits--) {
    const byte = () => (random.chance(0.5) ? random.int(0, 255) : random.pick([0, 1, 3, 5, 7, 9, 10, 12, 127, 255]));
    changed.splice(
      random.int(0, changed.length),
      random.pick([0, 1, 1, 2, 9999]),
      ...Array.from({ length: random.int(0, 3) }, byte),
    );
  }
  return Uint8Array.from(changed);
}

/** An honest player, and one whose messages the test writes. */
async function withCheat(game = duel()) {
  const room = await arena(game);
  const honest = await room.join({ link: "broadband", input: restless(1) });
  const cheat = await room.join();
  room.sim.advance(1000);
  cheat.hidden = true;
  room.sim.advance(100);
  const send = (bytes) => cheat.player.room.sendBytes(MESSAGE_TYPE, bytes);
  const expectHonestUnharmed = (matches = 1) => {
    const { lateInputs, connected, silent, refusals, desyncs, snapshots } = room.server.clientStats(honest.id);
    expect([connected, silent, refusals, desyncs, snapshots]).toEqual([true, false, {}, 0, matches]);
    room.finish();
    expect([lateInputs < 3 * matches, honest.match.world, room.errors]).toEqual([true, room.server.world, []]);
  };
  return { ...room, cheat, send, stats: () => room.server.clientStats(cheat.id), expectHonestUnharmed };
}

describe("a dishonest client", () => {
  it("gains no speed from a flood of inputs, and may queue 2 s of them", async () => {
    const { sim, server, cheat, send, stats, expectHonestUnharmed } = await withCheat();
    const tick = server.tick;
    send(Uint8Array.of(...message(SKIP_TO, tick + 1, 2), 254, ...new Array(999).fill(0)));
    sim.advance(1000);
    expect(stats().refusals).toEqual({ "future-input": 1000 - 120 });
    expect(server.world.players[cheat.id].x).toBeCloseTo((server.tick - tick) / 10);
    expectHonestUnharmed();
  });

  it("cannot change the past, or an input that it has sent", async () => {
    const { sim, server, cheat, send, stats } = await withCheat();
    const press = [4, 2];
    send(
      message(SKIP_TO, server.tick + 10, 0, SKIP_TO, server.tick + 10, ...press, SKIP_TO, server.tick - 15, ...press),
    );
    sim.advance(1000);
    expect(stats().refusals).toEqual({ "repeated-input": 1, "late-input": 1 });
    expect(server.world.players[cheat.id].attacks).toBe(0);
  });

  it("gets few snapshots for false alarms, and one tidy report believed for each", async () => {
    const { sim, server, send, stats, desyncs, cheat, expectHonestUnharmed } = await withCheat();
    send(message(REPORT, { path: "unasked" }));
    for (let i = 0; i < 1000; i++) {
      send(
        message(RESYNC, server.tick, REPORT, {
          path: `a\n\u001b${"b".repeat(300)}`,
          expected: {},
          sessionId: "other",
          tick: -1,
        }),
      );
      sim.advance(10);
    }
    expect(stats().snapshots).toBeLessThan(15);
    expect(desyncs.length).toBeOneOf([stats().snapshots - 2, stats().snapshots - 1]);
    const { tick } = desyncs[0];
    expect(desyncs[0]).toEqual({ sessionId: cheat.id, tick, comparedTick: tick, path: `a  ${"b".repeat(197)}` });
    expectHonestUnharmed();
  });

  it("gets at most 500 KB a second of a large world", async () => {
    const init = () => ({ players: {}, map: new Uint8Array(1_000_000) });
    const { sim, server, join } = await arena(duel({ init }), { options: { hashEveryTicks: 0 } });
    const { player, id } = await join({ maxPredictionTicks: 0 });
    for (let i = 0; i < 100; i++) {
      player.room.sendBytes(MESSAGE_TYPE, message(RESYNC, 0));
      sim.advance(100);
    }
    expect(server.clientStats(id).snapshots).toBeOneOf([6, 7]);
  });

  it("harms nobody with mutated messages", async () => {
    const { sim, server, cheat, send, stats, expectHonestUnharmed } = await withCheat();
    const random = new RandomStream(1, "server", 0);
    for (let run = 0; run < FUZZ_RUNS; run++) {
      send(
        mutate(
          message(SKIP_TO, server.tick + 2, 6, 100, 3, 0, PING, 1, RESYNC, server.tick, REPORT, { path: "x" }),
          random,
        ),
      );
      if (run % 10 === 0) sim.advance(10);
    }
    expect(stats().refusals.malformed).toBeGreaterThan(FUZZ_RUNS / 10);
    expect(Object.values(server.world.players[cheat.id]).every(Number.isFinite)).toBe(true);
    expectHonestUnharmed();
  });
});

it("mutated commands harm nobody, and an honest player's all run", async () => {
  const { sim, server, join, send, stats, expectHonestUnharmed } = await withCheat(ledger());
  const { match } = await join({ link: "broadband" });
  const random = new RandomStream(1, "commands", 0);
  const data = () => random.pick([["move", { order: 1, units: [2, 3] }], ["note", { at: [1, { b: "é" }] }], ["note"]]);
  const sent = [];
  let forged = 0;
  // The world keeps what it is sent, so a long run plays many matches.
  for (let run = 1; run <= FUZZ_RUNS; run++) {
    const { matchNumber, tick } = server;
    send(
      mutate(
        message(
          COMMAND,
          matchNumber,
          tick + 2,
          data(),
          MATCH,
          matchNumber,
          LATENCY,
          80,
          3,
          ASK_ENDING,
          matchNumber - 1,
        ),
        random,
      ),
    );
    if (run % 10 === 0) sim.advance(10);
    if (run % 1500 === 500) sent.push(match.command("move", { order: run }));
    if (run % 1500 > 0) continue;
    forged += server.world.log.length - 1;
    server.stop();
    server.start({ delayMs: 200 });
  }
  sim.advance(500);
  const { malformed, ...refusals } = stats().refusals;
  expect([malformed > FUZZ_RUNS / 10, forged > 0, server.world.strangers]).toEqual([true, true, 0]);
  expect(Object.keys(refusals)).toEqual(expect.arrayContaining(["invalid-command", "unknown-command", "not-playing"]));
  expect(new Set(sent.map(({ status }) => status))).toEqual(new Set(["done"]));
  expectHonestUnharmed(server.matchNumber);
});

describe("damaged data", () => {
  it("from the server ends in an error or a repair request, never in a hang or a throw", async () => {
    const { commands } = ledger();
    const game = duel({ commands });
    const { sim, server, join } = await arena(game);
    await join({ input: restless(1) });
    const extra = (world) => world.tick === 9 && world.luck++;
    const { player, match } = await join({ simulation: duel({ commands, extra }) });
    const messages = [];
    match.on("desync", () => {});
    overhear(player.room, (bytes) => bytes[0] !== REPLY && messages.push(bytes));
    match.command("move", { order: 1 });
    sim.advance(250);
    server.stop();
    server.start();
    server.command("note", [1]);
    sim.advance(50);
    expect(new Set(messages.map((bytes) => bytes[0]))).toEqual(new Set([1, 2, 3, 4, 5, 6]));

    const random = new RandomStream(1, "client", 0);
    const link = { ready: true, bytes: { sent: 0, received: 0 }, send() {}, elapse() {}, close() {} };
    const options = { maxPredictionTicks: 8, inputDelayTicks: 0, spectate: false };
    let failed = 0;
    for (let run = 0; run < FUZZ_RUNS; run++) {
      const client = new ClientMatch(
        game,
        options,
        { sessionId: match.playerId },
        () => link,
        () => 0,
      );
      for (const event of ["error", "desync"]) client.on(event, () => {});
      client.welcome({ match: 1, startMs: 0 });
      client.command("move", { order: 1 });
      const victim = random.chance(0.3) ? 0 : random.int(0, messages.length - 1);
      messages.forEach((bytes, i) => {
        try {
          client.receive(new ByteReader(i === victim ? mutate(bytes, random) : bytes));
        } catch (error) {
          client.fail(error);
        }
        client.update(i * 16);
      });
      if (client.error) failed++;
      expect(client.tick - client.confirmedTick).toBeLessThanOrEqual(8);
    }
    expect(failed).toBeGreaterThan(FUZZ_RUNS / 10);
    expect(failed).toBeLessThan(FUZZ_RUNS);
  }, 3_600_000);

  it("in a world's bytes is refused, or gives a world that can be saved", () => {
    const shared = { at: [1.5, -0, 3] };
    const bytes = encodeWorld({
      a: shared,
      b: [shared, "text", 5n, null],
      grid: Float32Array.of(1, 2),
      __proto_: { a: true },
    });
    const random = new RandomStream(1, "world", 0);
    const store = new Snapshotter();
    let refused = 0;
    for (let run = 0; run < FUZZ_RUNS; run++) {
      let world: unknown;
      try {
        world = decodeWorld(new ByteReader(mutate(bytes, random)));
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        refused++;
      }
      store.save(world);
    }
    expect(refused).toBeGreaterThan(FUZZ_RUNS / 2);
  });

  it("that claims a huge world in a few bytes is refused", () => {
    const decode = (bytes) => () => decodeWorld(new ByteReader(bytes));
    expect(decode(message(9, 2 ** 40))).toThrow(RangeError);
    expect(decode(new Uint8Array(100_000).fill(9))).toThrow(RangeError);
    let doubling = [0];
    for (let i = 0; i < 60; i++) doubling = [doubling, doubling];
    expect(decode(encodeWorld(doubling))).toThrow(RangeError);
  });
});
