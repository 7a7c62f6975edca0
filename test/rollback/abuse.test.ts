import { describe, expect, it } from "vitest";
import { decodeWorld, encodeWorld } from "../../src/deterministic/world-bytes.js";
import { REPORT, RESYNC, SKIP_TO } from "../../src/rollback/wire.js";
import { ByteReader } from "../../src/wire/bytes.js";
import { MESSAGE_TYPE } from "../../src/wire/handshake.js";
import { message, withCheat } from "./cheat.js";
import { arena, duel } from "./fixtures.js";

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
});

describe("damaged data", () => {
  it("that claims a huge world in a few bytes is refused", () => {
    const decode = (bytes) => () => decodeWorld(new ByteReader(bytes));
    expect(decode(message(9, 2 ** 40))).toThrow(RangeError);
    expect(decode(new Uint8Array(100_000).fill(9))).toThrow(RangeError);
    let doubling = [0];
    for (let i = 0; i < 60; i++) doubling = [doubling, doubling];
    expect(decode(encodeWorld(doubling))).toThrow(RangeError);
  });
});
