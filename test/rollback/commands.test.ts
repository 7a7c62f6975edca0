import { button, defineSimulation, typed } from "colyseus-netcode";
import { syncTest } from "colyseus-netcode/testing";
import { describe, expect, it } from "vitest";
import * as z from "zod";
import { COMMAND } from "../../src/rollback/wire.js";
import { ByteWriter } from "../../src/wire/bytes.js";
import { MESSAGE_TYPE } from "../../src/wire/handshake.js";
import { version, versions } from "../support/versions.js";
import { arena, collect, ledger, ping } from "./fixtures.js";

const units = (order) => Array.from({ length: 40 }, (_, i) => 1000 + order + i);
const range = (count) => Array.from({ length: count }, (_, i) => i);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const ordersOf = ({ log }, id) => log.filter(({ player }) => player === id).map(({ data }) => data.order);

function forge(client, text, { match = 1, tick = 0 } = {}) {
  const writer = new ByteWriter();
  for (const number of [COMMAND, match, tick]) writer.varint(number);
  writer.block(new TextEncoder().encode(text));
  client.player.room.sendBytes(MESSAGE_TYPE, writer.bytes());
}

describe.each([
  ["rollback", 60, {}],
  ["lockstep", 60, { maxPredictionTicks: 0 }],
  ["lockstep at 10 Hz", 10, { maxPredictionTicks: 0 }],
])("in %s", (_, tickRate, options) => {
  it("140 orders of 40 units arrive once and in order through 600 ms stalls, as soon as inputs do", async () => {
    const { sim, server, join, finish } = await arena(ledger({ tickRate }));
    const [giver, other] = [await join({ link: "broadband", ...options }), await join({ link: "mobile", ...options })];
    sim.advance(2000);
    const given = [];
    const delays = { command: [], input: [] };
    server.on("tick", ({ tick }, world) => {
      for (const { data } of world.log.filter((entry) => entry.tick === tick && entry.player === giver.id)) {
        delays.command.push(sim.nowMs - given[data.order].atMs);
      }
      if (world.pressedAt === tick) delays.input.push(sim.nowMs - given.findLast(({ atMs }) => atMs < sim.nowMs).atMs);
    });
    for (const order of range(140)) {
      if (order % 14 === 5) giver.player.stall(600, ["up", "down", "both"][order % 3]);
      given.push({ atMs: sim.nowMs, sent: giver.match.command("move", { order, units: units(order) }) });
      other.match.command("move", { order, units: [] });
      giver.input = { press: true };
      sim.advance(20);
      giver.input = {};
      sim.advance(287);
    }
    sim.advance(1500);
    finish();
    const mine = server.world.log.filter(({ player }) => player === giver.id);
    expect(mine.map(({ data }) => data)).toEqual(range(140).map((order) => ({ order, units: units(order) })));
    expect(ordersOf(server.world, other.id)).toEqual(range(140));
    expect(given.map(({ sent }) => [sent.status, sent.tick])).toEqual(mine.map(({ tick }) => ["done", tick]));
    for (const { match } of [giver, other]) expect([match.world, match.stats.desyncs]).toEqual([server.world, 0]);
    expect(delays.input.length).toBeGreaterThan(110);
    expect(Math.abs(median(delays.command) - median(delays.input))).toBeLessThanOrEqual(1000 / tickRate);
  });
});

describe("one's own command", () => {
  async function alone(game = ledger(), options = {}) {
    const room = await arena(game, { options });
    const client = await room.join({ link: ping(80) });
    room.sim.advance(2000);
    return { ...room, client, match: client.match, refused: collect(client.match, "refused") };
  }

  it("is predicted with the schema's defaults, and needs no rollback", async () => {
    const { sim, server, match } = await alone();
    const { rollbacks } = match.stats;
    const sent = match.command("move", { order: 1 });
    sim.advance(35);
    const entry = { player: match.playerId, name: "move", data: { order: 1, units: [] } };
    expect([match.world.log, match.confirmedWorld.log, server.world.log]).toMatchObject([[entry], [], []]);
    expect(sent.status).toBe("pending");
    sim.advance(300);
    expect([sent.status, match.stats.rollbacks, match.confirmedWorld.log]).toEqual([
      "done",
      rollbacks,
      server.world.log,
    ]);
  });

  it("stays in the predicted world exactly once while a stall makes it late, and its effect fires once", async () => {
    const { sim, client, match } = await alone();
    const [effects, cancelled] = [collect(match, "effect"), collect(match, "effectCancelled")];
    client.player.stall(600, "up");
    match.command("move", { order: 1 });
    sim.advance(35);
    const counts = new Set();
    client.onFrame = () => counts.add(match.world.log.length);
    sim.advance(1500);
    expect([counts, effects.length, cancelled]).toEqual([new Set([1]), 1, []]);
  });

  it("is taken back if the room's own schema refuses it, and the sender is told", async () => {
    const { sim, server, match, refused } = await alone(ledger(), { commands: { note: z.string().max(3) } });
    const [long, short] = [match.command("note", "too long"), match.command("note", "ok")];
    sim.advance(35);
    expect(match.world.log).toHaveLength(2);
    sim.advance(500);
    expect([refused, long.status, short.status]).toEqual([[long], "invalid-command", "done"]);
    expect([match.world.log, server.stats().refusals]).toMatchObject([[{ data: "ok" }], { "invalid-command": 1 }]);
  });

  it("that does not fit is refused without being predicted or sent", async () => {
    const { sim, server, match, refused } = await alone();
    const deep = range(40).reduce((inner) => [inner], 0);
    const sent = [match.command("move", { order: "first" }), match.command("note", deep)];
    sim.advance(20);
    expect([refused, sent.map(({ status }) => status)]).toEqual([sent, ["invalid-command", "invalid-command"]]);
    expect(sent.map(({ problem }) => problem)).toEqual([
      expect.stringMatching(/^data.order: .*number/),
      expect.stringContaining("32 deep"),
    ]);
    for (const issuer of [match, server]) {
      expect(() => issuer.command("note", { units: new Set([1]) })).toThrow("JSON cannot hold a Set");
    }
    expect(() => match.command("mvoe")).toThrow(
      '"mvoe" is not among the commands of defineSimulation, which are: move',
    );
    expect(() => match.command("note", "x".repeat(3000))).toThrow("3011 bytes is over the limit of 3000");
    match.command("note", "x".repeat(2989));
    match.command("move", { order: 1, units: Uint16Array.of(4, 5) });
    sim.advance(500);
    expect(server.world.log).toMatchObject([{ name: "note" }, { data: { units: [4, 5] } }]);
  });

  it("is refused past 512 on their way, and past 60 a second", async () => {
    const { sim, server, match, refused } = await alone();
    const burst = range(513).map((order) => match.command("move", { order }));
    sim.advance(1000);
    expect([refused, ordersOf(server.world, match.playerId)]).toEqual([[burst[512]], range(512)]);
    const more = range(100).map((order) => match.command("move", { order }));
    sim.advance(1000);
    expect(more.map(({ status }) => status)).toEqual(range(100).map((i) => (i < 60 ? "done" : "too-many-commands")));
  });

  it("gives step fresh data, so changing it does not reach a rollback", async () => {
    const extra = (world) => world.log.at(-1)?.data.units.push(0);
    const { sim, server, join, client, match, finish } = await alone(ledger({ extra }));
    await join({ link: "mobile", input: () => ({ press: sim.nowMs % 50 < 20 }) });
    client.player.stall(200, "up");
    match.command("move", { order: 1 });
    sim.advance(1000);
    finish();
    expect([match.world, match.stats.desyncs, match.stats.rollbacks > 5]).toEqual([server.world, 0, true]);
  });

  it("runs before its player leaves", async () => {
    const { sim, server, client, match } = await alone();
    match.command("move", { order: 1 });
    await client.player.leave();
    sim.advance(500);
    expect([ordersOf(server.world, client.id), server.world.strangers, server.players]).toEqual([[1], 0, []]);
  });
});

it.each(versions.map(({ name }) => name))(
  "commands run once and in order through reconnections on %s",
  async (name) => {
    const { sim, server, join, finish } = await arena(ledger(), { colyseus: version(name) });
    const client = await join({ link: ping(100) });
    sim.advance(1000);
    const sent = [];
    const give = () => sent.push(client.match.command("move", { order: sent.length }));
    // The cut finds commands on their way up, in the server's queue, and answered but not yet heard of.
    for (const waitMs of [0, 30, 60, 90, 200]) {
      give();
      sim.advance(waitMs);
      give();
      await client.player.drop();
      give();
      sim.advance(300);
      give();
      await client.reconnect();
      give();
      sim.advance(1200);
    }
    finish();
    expect(ordersOf(server.world, client.id)).toEqual(range(25));
    expect(sent.map(({ status, tick }) => [status, tick])).toEqual(server.world.log.map(({ tick }) => ["done", tick]));
    expect(client.match.world).toEqual(server.world);
  },
);

describe("the room", () => {
  it("issues commands of its own and for a bot, and those made before the start run in the first tick", async () => {
    const { sim, server, join, finish } = await arena(ledger(), { options: { holdStart: true } });
    server.on("join", (id) => server.command("note", { loadout: id }));
    const client = await join({ link: "broadband" });
    client.match.command("move", { order: 0 });
    sim.advance(500);
    server.addBot("bot", () => ({}));
    server.start({ delayMs: 300 });
    sim.advance(1000);
    server.command("move", { order: 7 }, { player: "bot" });
    sim.advance(100);
    finish();
    expect(server.world.log).toEqual([
      { tick: 1, player: undefined, name: "note", data: { loadout: client.id } },
      { tick: 1, player: client.id, name: "move", data: { order: 0, units: [] } },
      { tick: 1, player: undefined, name: "note", data: { loadout: "bot" } },
      { tick: expect.any(Number), player: "bot", name: "move", data: { order: 7, units: [] } },
    ]);
    expect(client.match.world).toEqual(server.world);
  });

  it("is told what is wrong with its own command or options", async () => {
    const { server, finish } = await arena(ledger());
    expect(() => server.command("move", { order: "x" })).toThrow(/schema in defineSimulation. data.order/);
    expect(() => server.command("note", "x".repeat(70_000))).toThrow("over 64 KiB");
    expect(() => server.command("note", 1, { player: "nobody" })).toThrow('"nobody" does not play');
    finish();
    expect(() => server.command("note", 1)).toThrow("the match has stopped");
    await expect(arena(ledger(), { options: { commands: { other: typed() } } })).rejects.toThrow("commands.other");
    expect(() => ledger({ commands: { move: {} } })).toThrow("commands.move must be a Standard Schema");
  });

  it("spreads more than a tick can hold over the next, in order", async () => {
    const { sim, server, join } = await arena(ledger());
    await join();
    sim.advance(200);
    for (const order of range(12)) server.command("note", [order, "x".repeat(60_000)]);
    sim.advance(60);
    const { log } = server.world;
    expect([log.map(({ data }) => data[0]), new Set(log.map(({ tick }) => tick)).size]).toEqual([range(12), 3]);
  });

  it("refuses a spectator's command, and one that its match did not last for", async () => {
    const { sim, server, join } = await arena(ledger());
    const [player, watcher] = [await join({ link: "mobile" }), await join({ spectate: true })];
    sim.advance(1000);
    const sent = [watcher.match.command("note", 1), player.match.command("note", 2)];
    server.stop();
    server.start();
    sim.advance(1500);
    expect([sent.map(({ status }) => status), server.world.log]).toEqual([["not-playing", "not-playing"], []]);
  });

  it("refuses forged commands that no world could hold, and the match goes on", async () => {
    const throwing = { "~standard": { version: 1, vendor: "test", validate: () => JSON.parse("{") } };
    const { sim, server, join, errors } = await arena(ledger(), { options: { commands: { move: throwing } } });
    const client = await join();
    sim.advance(500);
    const deep = `${"[".repeat(1400)}${"]".repeat(1400)}`;
    const large = `["note","${"x".repeat(3000)}"]`;
    for (const text of ['["note",{"__proto__":1}]', `["note",${deep}]`, large, "{", "7", '["move"]'])
      forge(client, text);
    for (const text of ['["constructor"]', '["__proto__"]']) forge(client, text);
    forge(client, '["note","far"]', { tick: 2 ** 50 });
    sim.advance(2500);
    expect(server.clientStats(client.id).refusals).toEqual({ "invalid-command": 6, "unknown-command": 2 });
    expect([server.status, server.world.log, errors.length]).toMatchObject(["running", [{ data: "far" }], 1]);
  });

  it("refuses a client whose commands have other names", async () => {
    const { sim, join } = await arena(ledger());
    const { match } = await join({ simulation: ledger({ commands: { move: typed() } }) });
    const errors = collect(match, "error");
    sim.advance(500);
    expect(errors[0].message).toContain("differs from the server's in commands");
  });
});

it("a game may have commands and no input", async () => {
  const { sim, server, join, finish } = await arena(ledger({ input: undefined }));
  const { match } = await join({ link: "mobile", maxPredictionTicks: 0 });
  match.command("note", "hello");
  sim.advance(1000);
  finish();
  expect([match.world, match.world.log]).toMatchObject([server.world, [{ data: "hello" }]]);
});

it("the sync test issues commands, and finds state that one leaves outside the world", () => {
  let outside = 0;
  const leaky = defineSimulation({
    version: "1",
    input: { press: button() },
    commands: { count: typed() },
    init: () => ({ count: 0 }),
    step(world, _, { commands }) {
      if (commands.length > 0) world.count = ++outside;
    },
  });
  expect(syncTest(leaky, { ticks: 20 }).ticks).toBe(20);
  const commands = (tick) => (tick === 9 ? [{ player: "p1", name: "count" }] : []);
  expect(() => syncTest(leaky, { ticks: 20, commands })).toThrow("At tick 9, world.count");
});
