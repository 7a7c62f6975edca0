import { expect } from "vitest";
import { ClientMatch } from "../../client-sdk/rollback/client-match.js";
import { Snapshotter } from "../../src/deterministic/snapshotter.js";
import { decodeWorld, encodeWorld } from "../../src/deterministic/world-bytes.js";
import { ASK_ENDING, COMMAND, LATENCY, MATCH, PING, REPORT, RESYNC, SKIP_TO } from "../../src/rollback/wire.js";
import { ByteReader } from "../../src/wire/bytes.js";
import { REPLY } from "../../src/wire/handshake.js";
import { message, withCheat } from "../rollback/cheat.js";
import { arena, duel, ledger, restless } from "../rollback/fixtures.js";
import { overhear } from "../support/forge.js";
import { mutateBytes, pickFrom } from "../support/mutate.js";
import { fuzz, RUNS } from "./harness.js";

fuzz("a rollback client's messages harm nobody", async (random) => {
  const { sim, server, cheat, send, stats, expectHonestUnharmed } = await withCheat();
  for (let run = 0; run < RUNS; run++) {
    send(
      mutateBytes(
        message(SKIP_TO, server.tick + 2, 6, 100, 3, 0, PING, 1, RESYNC, server.tick, REPORT, { path: "x" }),
        random,
      ),
    );
    if (run % 20 === 0) sim.advance(10);
  }
  expect(stats().refusals.malformed).toBeGreaterThan(RUNS / 10);
  expect(Object.values(server.world.players[cheat.id]).every(Number.isFinite)).toBe(true);
  expectHonestUnharmed();
});

fuzz("commands harm nobody, and an honest player's all run", async (random) => {
  const { sim, server, join, send, stats, expectHonestUnharmed } = await withCheat(ledger());
  const { match } = await join({ link: "broadband" });
  const data = () =>
    pickFrom([["move", { order: 1, units: [2, 3] }], ["note", { at: [1, { b: "é" }] }], ["note"]], random);
  const sent = [];
  let forged = 0;
  // The world keeps what it is sent, so a long run plays many matches.
  for (let run = 1; run <= RUNS; run++) {
    const { matchNumber, tick } = server;
    send(
      mutateBytes(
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
    if (run % 20 === 0) sim.advance(10);
    if (run % 1000 === 500) sent.push(match.command("move", { order: run }));
    if (run % 1000 > 0) continue;
    forged += server.world.log.length - 1;
    server.stop();
    server.start({ delayMs: 200 });
  }
  sim.advance(500);
  const { malformed, ...refusals } = stats().refusals;
  expect([malformed > RUNS / 10, forged > 0, server.world.strangers]).toEqual([true, true, 0]);
  expect(Object.keys(refusals)).toEqual(expect.arrayContaining(["invalid-command", "unknown-command", "not-playing"]));
  expect(new Set(sent.map(({ status }) => status))).toEqual(new Set(["done"]));
  expectHonestUnharmed(server.matchNumber);
});

fuzz("a rollback client ends in an error or asks for a repair, whatever its room sends", async (random) => {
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

  const link = { ready: true, bytes: { sent: 0, received: 0 }, send() {}, elapse() {}, close() {} };
  const options = { maxPredictionTicks: 8, inputDelayTicks: 0, spectate: false };
  let [failed, mostAhead] = [0, 0];
  for (let run = 0; run < RUNS; run++) {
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
    const victim = random() < 0.3 ? 0 : Math.floor(random() * messages.length);
    messages.forEach((bytes, i) => {
      try {
        client.receive(new ByteReader(i === victim ? mutateBytes(bytes, random) : bytes));
      } catch (error) {
        client.fail(error);
      }
      client.update(i * 16);
    });
    if (client.error) failed++;
    mostAhead = Math.max(mostAhead, client.tick - client.confirmedTick);
  }
  expect(mostAhead).toBeLessThanOrEqual(8);
  expect(failed).toBeGreaterThan(RUNS / 10);
  expect(failed).toBeLessThan(RUNS);
});

fuzz("a world's bytes are refused, or give a world that can be saved", (random) => {
  const shared = { at: [1.5, -0, 3] };
  const bytes = encodeWorld({
    a: shared,
    b: [shared, "text", 5n, null],
    grid: Float32Array.of(1, 2),
    __proto_: { a: true },
  });
  const store = new Snapshotter();
  let refused = 0;
  for (let run = 0; run < RUNS; run++) {
    let world: unknown;
    try {
      world = decodeWorld(new ByteReader(mutateBytes(bytes, random)));
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      refused++;
    }
    store.save(world);
  }
  expect(refused).toBeGreaterThan(RUNS / 2);
});
