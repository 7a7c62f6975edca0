import { pathToFileURL } from "node:url";
import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { axis, button, defineSimulation, typed } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { Predictor } from "../../client-sdk/rollback/predictor.js";
import { seededRandom } from "../../src/base/hash.js";
import { Snapshot } from "../../src/deterministic/snapshot.js";
import { EffectLog } from "../../src/prediction/effects.js";
import { followingTick, TICK_ZERO } from "../../src/rollback/tick.js";
import { WorldStepper } from "../../src/rollback/world-stepper.js";
import { bowl, STORAGE, stadium } from "../rollback/stadium.js";
import { overhear } from "../support/forge.js";
import { version } from "../support/versions.js";
import { atMost, report, row } from "./report.js";

const FIELDS = ["x", "y", "z", "vx", "vy", "vz", "health", "heading"];
const SETUP = { seed: 1, settings: {} };
const input = { x: axis(), y: axis(), jump: button(), fire: button({ once: true }) };
const random = seededRandom(1);
const fraction = () => random() * 1000;
const whole = () => Math.floor(random() * 1000);
const round = (value) => Number(value.toPrecision(3));

/** CPU time, so that garbage collection counts and other processes do not. */
function cpuUs() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** The median time of a call in µs, over batches of about 25 ms. */
function time(run) {
  let calls = 1;
  const batch = () => {
    const start = cpuUs();
    for (let i = 0; i < calls; i++) run();
    const each = (cpuUs() - start) / calls;
    calls = Math.min(calls * 4, Math.ceil(25_000 / each));
    return each;
  };
  list(8, batch);
  return list(11, batch).sort((a, b) => a - b)[5];
}

function hashString(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash;
}

const list = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const body = (n) => ({ x: n(), y: n(), z: n(), vx: n(), vy: n(), vz: n(), health: n(), heading: n() });
// Other keys, because V8 would give these the boxed fields of `body`, and slow JSON down.
const tile = (n) => ({ col: n(), row: n(), level: n(), dx: n(), dy: n(), dz: n(), health: n(), facing: n() });
const columns = (count, Type, n) => Object.fromEntries(FIELDS.map((name) => [name, Type.from({ length: count }, n)]));
const varied = (i) => ({
  kind: ["orc", "arrow", "coin"][i % 3],
  at: { x: fraction(), y: fraction() },
  [`trait${i % 12}`]: whole(),
  alive: i % 5 > 0,
  path: list(i % 4, whole),
});

/** Typed arrays go through JSON as plain arrays, which is several times quicker than their default form. */
const mapColumns = (world, convert) => Object.fromEntries(FIELDS.map((name) => [name, convert(world[name])]));
const typedJson = (Type) => ({
  write: (world) => mapColumns(world, (column) => Array.from(column)),
  read: (data) => mapColumns(data, (column) => new Type(column)),
});

function snapshots() {
  const worlds = [
    ["1,000 objects, 8 fractions each", { all: list(1000, () => body(fraction)) }],
    ["1,000 objects, 8 small integers each", { all: list(1000, () => tile(whole)) }],
    ["1,000 nested objects of 12 shapes", { all: list(1000, varied) }],
    ["1,000 objects in a record by id", { all: Object.fromEntries(list(1000, (i) => [`id${i}`, body(fraction)])) }],
    ["8 Float64Arrays of 1,000", columns(1000, Float64Array, fraction), typedJson(Float64Array)],
    ["8 Int32Arrays of 1,000 small integers", columns(1000, Int32Array, whole), typedJson(Int32Array)],
    ["10 objects, 8 fractions each", { all: list(10, () => body(fraction)) }],
    ["10,000 objects, 8 fractions each", { all: list(10_000, () => body(fraction)) }],
  ];
  return worlds.map(([name, world, { write, read } = { write: (same) => same, read: (same) => same }]) => {
    const stepper = new WorldStepper(defineSimulation({ version: "1", input, init: () => world, step() {} }), SETUP);
    const snapshot = new Snapshot();
    const kept = { hash: 0, world };
    const json = time(() => {
      const text = JSON.stringify(write(kept.world));
      kept.hash = hashString(text);
      kept.world = read(JSON.parse(text));
    });
    const ours = time(() => {
      kept.hash = stepper.save(snapshot).hash();
      stepper.restore(snapshot, 0);
    });
    return { world: name, "JSON µs": round(json), "ours µs": round(ours), "times faster": round(json / ours) };
  });
}

const objectGame = (count) => ({
  init: () => ({ all: list(count, () => body(fraction)) }),
  step({ all }, inputs, { dt }) {
    const push = inputs.get("other").x;
    for (const each of all) {
      each.x += (each.vx + push) * dt;
      each.y += each.vy * dt;
      each.z += each.vz * dt;
    }
  },
});

const typedGame = (count) => ({
  init: () => columns(count, Float64Array, fraction),
  step({ x, y, z, vx, vy, vz }, inputs, { dt }) {
    const push = inputs.get("other").x;
    for (let i = 0; i < count; i++) {
      x[i] += (vx[i] + push) * dt;
      y[i] += vy[i] * dt;
      z[i] += vz[i] * dt;
    }
  },
});

/** A client's worst render frame: restore, 8 ticks simulated and saved again, a hash, and then the new tick. */
function rollbackUs(rules) {
  const game = defineSimulation({ version: "1", input, ...rules });
  const nothing = () => {};
  let depth = 0;
  const predictor = new Predictor(game, 8, {
    playerId: "me",
    effects: new EffectLog(nothing),
    ownInput: nothing,
    ownCommands: nothing,
    beforeLastStep: nothing,
    jumped: nothing,
    mismatched: nothing,
    repaired: nothing,
    stepThrew: console.error,
    rolledBack(ticks) {
      depth = ticks;
    },
  });
  const server = new WorldStepper(game, SETUP);
  let last = { ...followingTick(game.codec, TICK_ZERO, ["me", "other"]), tick: 0 };
  predictor.load({ setup: SETUP, last, world: server.encode(), ticksBefore: [] });
  const times = [];
  for (const end = cpuUs() + 500_000; cpuUs() < end || times.length < 30; ) {
    last = followingTick(game.codec, last);
    last.inputs[1] = game.codec.quantise({ x: last.tick % 2 });
    server.step(last);
    last.hash = server.hash();
    const start = cpuUs();
    predictor.accept([last]);
    predictor.advance(last.tick + 8);
    times.push(cpuUs() - start);
  }
  if (depth !== 8 || predictor.awaitsRepair) throw new Error("The benchmark did not make clean 8-tick rollbacks.");
  return round(times.sort((a, b) => a - b)[times.length >> 1]);
}

/** A minute of a real room with 8 players on `lossy`. */
async function traffic(name, controls) {
  const colyseus = version("0.16");
  const game = defineSimulation({ version: "1", input, init: () => ({}), step() {} });
  const sim = await colyseus.simulate(class extends withRollback(colyseus.Room, game) {});
  const matches = [];
  for (let i = 0; i < 8; i++) {
    const match = connectRollback((await sim.join({ link: "lossy" })).room, game);
    sim.everyFrame((nowMs) => match.update(nowMs, controls(nowMs + i * 1234)));
    matches.push(match);
  }
  sim.advance(1000);
  const [{ stats }] = matches;
  const before = { ...stats };
  sim.advance(60_000);
  await sim.dispose();
  const perTick = (key) => round((stats[key] - before[key]) / 3600);
  const desyncs = matches.reduce((sum, match) => sum + match.stats.desyncs, 0);
  return { controls: name, "up B/tick": perTick("bytesSent"), "down B/tick": perTick("bytesReceived"), desyncs };
}

/** The mean of a client's render frame in ms, in a real room of four players on `broadband`. */
async function stadiumFrameMs(options, controls) {
  const colyseus = version("0.16");
  const game = stadium(options);
  const sim = await colyseus.simulate(class extends withRollback(colyseus.Room, game) {});
  const pose = (id, body) => ({ id, at: body.translation(), turn: body.rotation() });
  const matches = [];
  let [spentUs, frames] = [0, 0];
  for (let i = 0; i < 4; i++) {
    const match = connectRollback((await sim.join({ link: "broadband" })).room, game);
    match.smooth(
      ({ physics, cars, ball }) =>
        Object.entries({ ...cars, ball }).map(([id, body]) => pose(id, physics.getRigidBody(body))),
      { "at.x": "linear", "at.y": "linear", "at.z": "linear" },
      { rotation: { quaternion: ["turn.x", "turn.y", "turn.z", "turn.w"] } },
    );
    sim.everyFrame((nowMs) => {
      const input = controls(nowMs + i * 1234);
      const start = cpuUs();
      match.update(nowMs, input);
      spentUs += cpuUs() - start;
      frames++;
    });
    matches.push(match);
  }
  // WebAssembly is compiled again, on other threads, once it has run for a while.
  sim.advance(options.storage === STORAGE.whole ? 1000 : 8000);
  [spentUs, frames] = [0, 0];
  sim.advance(options.storage === STORAGE.whole ? 2000 : 10_000);
  if (matches.some(({ stats }) => stats.desyncs > 0 || stats.rollbacks === 0))
    throw new Error("The stadium did not roll back cleanly.");
  for (const match of matches) match.dispose();
  await sim.dispose();
  return spentUs / frames / 1000;
}

async function benchStadium() {
  await RAPIER.init();
  const key = (ms, periodMs) => (Math.floor(ms / periodMs) % 3) - 1;
  const stands = (physics) => physics.createCollider(bowl(256).setTranslation(100, 0, 0));
  const rows = [];
  for (const [name, controls] of [
    ["keyboards", (ms) => ({ x: key(ms, 400), z: key(ms, 700), jump: ms % 2900 < 50 })],
    ["sticks that never rest", (ms) => ({ x: Math.sin(ms / 600), z: Math.cos(ms / 600), jump: ms % 2900 < 50 })],
  ]) {
    const figures = {
      ours: await stadiumFrameMs({}, controls),
      "no stadium": await stadiumFrameMs({ cells: 0 }, controls),
      "with stands": await stadiumFrameMs({ build: stands }, controls),
      "whole snapshots": await stadiumFrameMs({ storage: STORAGE.whole }, controls),
    };
    rows.push(atMost(1, row(`Render frame, four cars in a stadium of 8,192 triangles: ${name}`, "ms", figures)));
  }
  report("A rollback client with Rapier", rows, [
    "The mean CPU time of match.update, with smoothing. Whole snapshots are takeSnapshot and restoreSnapshot as save and load.",
    "The stands are 131,072 more triangles, beside the pitch.",
  ]);
}

/** A room in virtual time whose `step` is heard on the server. */
async function openRoom(heard) {
  const colyseus = version("0.16");
  const rules = { version: "1", input, commands: { move: typed() }, init: () => ({}) };
  const game = defineSimulation({ ...rules, step() {} });
  const onServer = defineSimulation({
    ...rules,
    step: (_, inputs, { commands }) => heard([...inputs.values()][0], commands),
  });
  const sim = await colyseus.simulate(class extends withRollback(colyseus.Room, onServer) {});
  async function join(options, controls = () => ({})) {
    const player = await sim.join({ link: "broadband" });
    const match = connectRollback(player.room, game, options);
    sim.everyFrame((nowMs) => match.update(nowMs, controls(nowMs)));
    return { player, match };
  }
  return { sim, join };
}

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

/** 140 orders of 40 units in lockstep, each given with a new value of an axis, and a 600 ms stall for every 14. */
async function orders() {
  const [givenMs, commandMs, inputMs, arrived] = [[], [], [], []];
  const { sim, join } = await openRoom(({ x }, commands) => {
    for (const { data } of commands) commandMs[arrived.push(data.order) - 1] = sim.nowMs - givenMs[data.order];
    const order = Math.round(x * 127) + 69;
    if (givenMs.length > order && order !== 69) inputMs[order] ??= sim.nowMs - givenMs[order];
  });
  const { player, match } = await join({ maxPredictionTicks: 0 }, () => ({ x: (givenMs.length - 70) / 127 }));
  sim.advance(2000);
  for (let order = 0; order < 140; order++) {
    if (order % 14 === 5) player.stall(600);
    givenMs.push(sim.nowMs);
    match.command("move", { order, units: list(40, (i) => 1000 + i) });
    sim.advance(307);
  }
  await sim.dispose();
  const [command, given] = [median(commandMs), median(inputMs.filter(Number.isFinite))];
  const amiss = list(Math.max(140, arrived.length), (i) => arrived[i] !== i).filter(Boolean).length;
  return [
    atMost(0, row("Of 140 orders through 600 ms stalls: lost, repeated or out of order", "", { ours: amiss })),
    row("Median delay of an order", "ms", { ours: command }),
    atMost(16.7, row("Its distance from that of an input", "ms", { ours: Math.abs(command - given) })),
  ];
}

async function overload() {
  let [frames, given, ran] = [0, 0, 0];
  const { sim, join } = await openRoom(({ fire }) => {
    if (fire) ran++;
    if (given > 0) sim.stallServer(20);
  });
  await join({}, () => ({ fire: ++frames > 120 && frames % 8 === 0 && given < 226 && ++given > 0 }));
  sim.advance(36_000);
  await sim.dispose();
  return atMost(0, row(`Of ${given} presses with ticks of 20 ms: lost`, "", { ours: given - ran }));
}

/** What the server's sockets carry for one player, and for one of 20 spectators. */
async function spectators() {
  const { sim, join } = await openRoom(() => {});
  const clients = [];
  for (let i = 0; i < 22; i++) clients.push(await join({ spectate: i > 1 }, (ms) => ({ x: Math.sin(ms / 150) })));
  sim.advance(3000);
  const [player, spectator] = [clients[0], clients[2]].map(({ player: { room } }) => {
    const counts = { down: 0, up: 0 };
    const sendBytes = room.sendBytes.bind(room);
    overhear(room, () => counts.down++);
    room.sendBytes = (...values) => ++counts.up && sendBytes(...values);
    return counts;
  });
  sim.advance(10_000);
  const rows = ["down", "up"].map((way) =>
    row(`Messages ${way}, for a spectator in a crowd`, "/s", {
      ours: spectator[way] / 10,
      "a player": player[way] / 10,
    }),
  );
  await sim.dispose();
  return rows;
}

async function benchMatch() {
  report("Commands, presses and spectators, on broadband", [
    ...(await orders()),
    await overload(),
    ...(await spectators()),
  ]);
}

export default async function benchRollback() {
  await benchStadium();
  await benchMatch();

  console.log("Save, hash and restore a world");
  console.table(snapshots());

  console.log("A render frame with a full 8-tick rollback, the game's step included");
  console.table(
    [10, 1000, 10_000].map((entities) => ({
      entities,
      "objects µs": rollbackUs(objectGame(entities)),
      "typed arrays µs": rollbackUs(typedGame(entities)),
    })),
  );

  console.log("Two axes and two buttons, 8 players, with pings and hashes and without Colyseus's envelope");
  const buttons = (ms) => ({ jump: ms % 900 < 200, fire: ms % 400 < 50 });
  const key = (ms, periodMs) => (Math.floor(ms / periodMs) % 3) - 1;
  console.table([
    await traffic("keyboard", (ms) => ({ x: key(ms, 400), y: key(ms, 700), ...buttons(ms) })),
    await traffic("a stick that never rests", (ms) => ({
      x: Math.sin(ms / 150),
      y: Math.cos(ms / 150),
      ...buttons(ms),
    })),
  ]);
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) await benchRollback();
