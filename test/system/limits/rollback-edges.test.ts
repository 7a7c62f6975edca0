import { describe } from "vitest";
import { Repairs } from "../../../src/rollback/server/repairs.js";
import { SpectatorFeed } from "../../../src/rollback/server/spectator-feed.js";
import { REPORT, RESYNC, SKIP_TO } from "../../../src/rollback/wire.js";
import { message, withCheat } from "../../rollback/cheat.js";
import { arena, ledger } from "../../rollback/fixtures.js";
import { inRoom, json, KIB, MIB, repeat, testEdges } from "./edges.js";

const takesLateInput = (ticks) =>
  inRoom(withCheat, ({ sim, server, send, stats }) => {
    sim.advance(1000);
    send(message(SKIP_TO, server.tick + 1 - ticks, 0));
    sim.advance(0);
    return !stats().refusals["late-input"];
  });

const repeatsInput = (ticks) =>
  inRoom(arena, async ({ sim, server, join }) => {
    const client = await join({ input: { guard: true } });
    sim.advance(500);
    client.hidden = true;
    const { guarded } = server.world.players[client.id];
    const queued = client.match.tick - server.tick;
    sim.advance(2000);
    return server.world.players[client.id].guarded - guarded - queued >= ticks;
  });

/** Each of the four commands before the last has a quarter of the bytes. */
const fitsAnotherCommand = (bytes) =>
  inRoom(
    () => arena(ledger()),
    async ({ sim, server, join }) => {
      await join();
      sim.advance(200);
      for (const data of [...repeat(4, () => json(bytes / 4 - 8)), 0]) server.command("note", data);
      sim.advance(60);
      return new Set(server.world.log.map(({ tick }) => tick)).size === 1;
    },
  );

const takesHeavyCommands = (count) =>
  inRoom(
    () => arena(ledger()),
    async ({ sim, join }) => {
      const { match } = await join();
      sim.advance(200);
      const sent = repeat(count, () => match.command("note", json(256 - '["note",]'.length)));
      sim.advance(200);
      return sent.every(({ status }) => status === "done");
    },
  );

const sendsSnapshotsAtOnce = (count) =>
  inRoom(withCheat, ({ sim, send, stats }) => {
    sim.advance(3000);
    const { snapshots } = stats();
    repeat(count, () => send(message(RESYNC, 0)) ?? sim.advance(50));
    return stats().snapshots === snapshots + count;
  });

const reportAbout = (ticksAgo, path) =>
  inRoom(withCheat, ({ sim, server, send, desyncs }) => {
    sim.advance(2000);
    send(message(RESYNC, server.tick - ticksAgo));
    sim.advance(50);
    send(message(REPORT, { path }));
    sim.advance(50);
    return desyncs[0];
  });

async function comparesItsOwnTick(ticksAgo) {
  const { tick, comparedTick } = await reportAbout(ticksAgo, "x");
  return tick === comparedTick;
}

function keepsEachWorld(mebibytes) {
  const save = () => ({ cells: { byteLength: MIB }, hash() {} });
  const stepper = { tick: 0, save, encode: () => new Uint8Array() };
  const repairs = new Repairs(stepper, undefined, undefined, 120);
  repeat(mebibytes, () => ++stepper.tick && repairs.keep());
  return repairs.evidence(1) !== undefined;
}

function keepsAWorldEachSecond(bytesInDelay) {
  let nowMs = 0;
  const feed = new SpectatorFeed(64_000, 50, () => nowMs, {});
  feed.addWorld({ tick: 1, message: { length: bytesInDelay / 64 } });
  nowMs = 1000;
  return feed.wantsWorld;
}

describe("a rollback room", () =>
  testEdges([
    ["takes an input that is ticks late", 15, 16, takesLateInput],
    ["repeats a missing input for ticks", 60, 61, repeatsInput],
    ["fits another command in a tick that has bytes", 256 * KIB, 256 * KIB + 4, fitsAnotherCommand],
    ["takes commands of 256 bytes at once", 256, 257, takesHeavyCommands],
    ["sends one client snapshots at once", 3, 4, sendsSnapshotsAtOnce],
    ["keeps for a report the world of ticks ago", 118, 120, comparesItsOwnTick],
    ["keeps for reports MiB of worlds", 32, 33, keepsEachWorld],
    ["keeps a report's characters", 200, 201, async (n) => (await reportAbout(0, "x".repeat(n))).path.length === n],
    ["keeps a world a second for delayed spectators, with bytes", 64 * MIB, 64 * MIB + 64, keepsAWorldEachSecond],
  ]));
