import { pathToFileURL } from "node:url";
import { axis, button, defineSimulation } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { Predictor } from "../../client-sdk/rollback/predictor.js";
import { seededRandom } from "../../src/base/hash.js";
import { Snapshot } from "../../src/deterministic/snapshot.js";
import { EffectLog } from "../../src/prediction/effects.js";
import { followingTick, TICK_ZERO } from "../../src/rollback/tick.js";
import { WorldStepper } from "../../src/rollback/world-stepper.js";
import { version } from "../support/versions.js";

const FIELDS = ["x", "y", "z", "vx", "vy", "vz", "health", "heading"];
const SETUP = { seed: 1, settings: {} };
export const input = { x: axis(), y: axis(), jump: button(), fire: button({ once: true }) };
const random = seededRandom(1);
const fraction = () => random() * 1000;
const whole = () => Math.floor(random() * 1000);
const round = (value) => Number(value.toPrecision(3));

/** CPU time, so that garbage collection counts and other processes do not. */
export function cpuUs() {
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

export const list = (count, make) => Array.from({ length: count }, (_, i) => make(i));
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
    // A long run of wrong guesses would stop the saving, and this is to be the worst frame.
    predictor.wrongGuesses = 0;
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

export default async function benchRollback() {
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
