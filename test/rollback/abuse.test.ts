import { describe, expect, it } from "vitest";
import { ClientMatch } from "../../client-sdk/rollback/client-match.js";
import { RandomStream } from "../../src/deterministic/random.js";
import { Snapshotter } from "../../src/deterministic/snapshotter.js";
import { decodeWorld, encodeWorld } from "../../src/deterministic/world-bytes.js";
import { PING, REPORT, RESYNC, SKIP_TO } from "../../src/rollback/wire.js";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { MESSAGE_TYPE, REPLY } from "../../src/wire/handshake.js";
import { overhear } from "../support/forge.js";
import { arena, duel, restless } from "./fixtures.js";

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
  const expectHonestUnharmed = () => {
    const { lateInputs, queuedInputs, lane, savedStalls, ...others } = room.server.clientStats(honest.id);
    expect(others).toEqual({ connected: true, silent: false, refusals: {}, desyncs: 0, snapshots: 1 });
    room.finish();
    expect([lateInputs < 3, honest.match.world, room.errors]).toEqual([true, room.server.world, []]);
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

describe("damaged data", () => {
  it("from the server ends in an error or a repair request, never in a hang or a throw", async () => {
    const game = duel();
    const { sim, join } = await arena(game);
    await join({ input: restless(1) });
    const { player, match } = await join({ simulation: duel({ extra: (world) => world.tick === 9 && world.luck++ }) });
    const messages = [];
    match.on("desync", () => {});
    overhear(player.room, (bytes) => bytes[0] !== REPLY && messages.push(bytes));
    sim.advance(300);
    expect(new Set(messages.map((bytes) => bytes[0]))).toEqual(new Set([1, 2, 3, 4]));

    const random = new RandomStream(1, "client", 0);
    const link = { ready: true, bytes: { sent: 0, received: 0 }, send() {}, elapse() {}, close() {} };
    const options = { maxPredictionTicks: 8, inputDelayTicks: 0, spectate: false };
    let failed = 0;
    for (let run = 0; run < FUZZ_RUNS; run++) {
      const client = new ClientMatch(
        game,
        options,
        match.playerId,
        () => link,
        () => 0,
      );
      for (const event of ["error", "desync"]) client.on(event, () => {});
      client.welcome({ startMs: 0 });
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
