import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { angle, axis, button, defineNetcode, defineSimulation, sphere, track } from "colyseus-netcode";
import { connectKillCam, connectNetcode } from "colyseus-netcode/client";
import { openReplay, readReplay, verifyReplay } from "colyseus-netcode/replay";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { seededRandom } from "../../src/base/hash.js";
import { ClipWriter } from "../../src/replay/record/clip-writer.js";
import { hostOf } from "../support/internals.js";
import { version } from "../support/versions.js";
import { median, microseconds, retainedBytes } from "./measure.js";
import { atMost, report, row } from "./report.js";

const v = version("0.16");
const TICK_US = 1e6 / 60;
const MINUTE_MS = 60_000;
const random = seededRandom(1);
const ours = (measure, unit, value) => row(measure, unit, { ours: value });

/** Plays on, and lets the recording's writes keep up as they would in real time. */
async function play(sim, ms) {
  for (let left = ms; left > 0; left -= 3000) {
    sim.advance(Math.min(left, 3000));
    while (sim.room.netcode.recording.stats.waitingBytes > 0) await turn();
  }
}

async function finish(sim) {
  await sim.dispose();
  return readFileSync(sim.room.netcode.recording.path);
}

/** Holds each direction for about a third of a second, and presses a button about once a second. */
function keyboard() {
  const keys = { x: 0, y: 0, jump: false, fire: false };
  return () => {
    if (random() < 1.5 / 60) keys.x = Math.floor(random() * 3) - 1;
    if (random() < 1.5 / 60) keys.y = Math.floor(random() * 3) - 1;
    if (random() < (keys.jump ? 6 : 0.5) / 60) keys.jump = !keys.jump;
    keys.fire = random() < 0.5 / 60;
    return keys;
  };
}

let steps = 0;
const controls = { x: axis(), y: axis(), jump: button(), fire: button({ once: true }) };
const brawl = defineSimulation({
  version: "1",
  input: controls,
  init: () => ({ players: {} }),
  step({ players }, inputs, { joined, dt, random }) {
    steps++;
    for (const id of joined) players[id] = { x: 0, y: 0, vx: 0, vy: 0, height: 0, score: 0 };
    for (const [id, input] of inputs) {
      const player = players[id];
      player.x += (player.vx += (input.x * 6 - player.vx) * 0.2) * dt;
      player.y += (player.vy += (input.y * 6 - player.vy) * 0.2) * dt;
      player.height = Math.max(0, player.height + (input.jump ? dt : -dt));
      if (input.fire) player.score += random().int(0, 3);
    }
  },
});

async function rollbackRoom(directory) {
  class Brawl extends withRollback(v.Room, brawl, { record: { directory } }) {
    autoDispose = false;
    onCreate() {
      for (let i = 0; i < 8; i++) this.netcode.addBot(`player ${i}`, keyboard());
      this.netcode.start();
    }
  }
  return v.simulate(Brawl);
}

const shape = { position: ["x", "y", "z"], rotation: { yaw: "yaw" }, fields: { hp: "hold" } };
const arena = defineNetcode({
  input: { ...controls, yaw: angle() },
  entities: {
    players: track((state) => state.players, {
      ...shape,
      hitboxes: { body: sphere({ radius: 0.5 }) },
      predict: {
        fields: ["x", "z", "yaw"],
        step(player, input, { dt }) {
          player.x += input.x * 6 * dt;
          player.z += input.y * 6 * dt;
          player.yaw = input.yaw;
        },
      },
    }),
    monsters: track((state) => state.monsters, shape),
  },
});

/** Players who move, turn and fire twice a second, among monsters that all move in curves. */
async function stateRoom(directory, { clients, monsters }) {
  const Body = v.defineSchema({ x: "number", y: "number", z: "number", yaw: "number", hp: "uint8" });
  const State = v.defineSchema({ players: { map: Body }, monsters: { map: Body } });
  class Arena extends withNetcode(v.Room, arena, { historyMs: 4000, record: { directory } }) {
    onCreate() {
      this.setState(new State());
      const all = Array.from({ length: monsters }, () => new Body({ x: random() * 99, z: random() * 99, hp: 9 }));
      for (const [i, monster] of all.entries()) this.state.monsters.set(`m${i}`, monster);
      this.netcode.onAction("fire", (_, shot, seen) => seen.confirmHitscan(shot, { range: 100 }));
      this.netcode.onTick(({ dt }) => {
        for (const monster of all) {
          monster.yaw = (monster.yaw + random() * 2 * dt) % (2 * Math.PI);
          monster.x += Math.cos(monster.yaw) * 3 * dt;
          monster.z += Math.sin(monster.yaw) * 3 * dt;
        }
      });
    }
    onJoin(client) {
      this.state.players.set(client.sessionId, new Body({ x: random() * 30, hp: 100 }));
    }
  }
  const sim = await v.simulate(Arena);
  const nets = [];
  for (let i = 0; i < clients; i++) {
    const net = connectNetcode((await sim.join({ link: "broadband" })).room, arena);
    const keys = keyboard();
    let yaw = 0;
    sim.everyFrame((nowMs) => {
      net.update(nowMs, { ...keys(), yaw: (yaw += (random() - 0.4) / 10) });
      const own = net.entities.players.get(net.room.sessionId);
      if (!own || random() > 2 / 60) return;
      net.send("fire", { origin: [own.x, own.y, own.z], direction: [Math.sin(yaw), 0, Math.cos(yaw)] });
    });
    nets.push(net);
  }
  return { sim, nets };
}

/** Adds the time spent in some methods to `total.us`. Calls inside calls count once. */
function meter(...methods) {
  const total = { us: 0, depth: 0 };
  for (const [object, name] of methods) {
    const method = object[name];
    object[name] = function (...values) {
      let result;
      const run = () => (result = method.apply(this, values));
      if (total.depth++ > 0) run();
      else {
        const start = process.hrtime.bigint();
        run();
        total.us += Number(process.hrtime.bigint() - start) / 1000;
      }
      total.depth--;
      return result;
    };
  }
  return total;
}

/** The median over spans of 3 s, each of which has one flush, in µs a tick. */
async function perTick(sim, meters, spans) {
  const samples = meters.map(() => []);
  await play(sim, 9000);
  for (let span = 0; span < spans; span++) {
    for (const total of meters) total.us = 0;
    await play(sim, 3000);
    for (const [i, { us }] of meters.entries()) samples[i].push(us / 180);
  }
  return samples.map(median);
}

const seekMs = (player) =>
  median(Array.from({ length: 41 }, () => microseconds(() => player.seek(random() * player.durationMs)))) / 1000;

async function rollbackRows(directory) {
  const sim = await rollbackRoom(directory);
  await play(sim, 10 * MINUTE_MS);
  const file = await finish(sim);
  const player = openReplay(file, brawl);
  let mostSteps = 0;
  // Backwards, so that no seek can go on from the last. The tick before each whole second includes the worst.
  for (let second = 600; second > 0; second--) {
    steps = 0;
    player.seek((second * 60 - 1) * player.tickMs);
    mostSteps = Math.max(mostSteps, steps);
  }
  const verifyUs = microseconds(() => assert(verifyReplay(file, brawl).ok));
  return [
    atMost(200, ours("Input replay, 10 minutes, 8 keyboard players", "KB", file.length / 1000)),
    atMost(10, ours("Most that a seek in it simulates again", "s", mostSteps / 60)),
    ours("A seek, median", "ms", seekMs(player)),
    ours("Verifying it", "ms", verifyUs / 1000),
  ];
}

async function rollbackCost(directory) {
  // The same match twice, because the recorder's listeners cannot be timed from outside.
  const start = async (recorded) => {
    const sim = await rollbackRoom(directory);
    if (!recorded) await sim.room.netcode.recording.stop();
    return sim;
  };
  const sims = [await start(true), await start(false)];
  const samples = [[], []];
  for (let span = 0; span < 60; span++) {
    for (const [i, sim] of sims.entries()) {
      samples[i].push(microseconds(() => sim.advance(10_000)) / 600);
      await play(sim, 1);
    }
  }
  for (const sim of sims.toReversed()) await sim.dispose();
  const [recorded, plain] = samples.map((all) => median(all.slice(20)));
  return costRows("Rollback, 8 bots and no sockets", recorded - plain, recorded);
}

const costRows = (name, recordingUs, workUs) => [
  ours(`${name}: recording`, "µs a tick", recordingUs),
  atMost(5, ours(`${name}: of a tick's 16.7 ms`, "%", (100 * recordingUs) / TICK_US)),
  ours(`${name}: of the room's own work`, "%", (100 * recordingUs) / workUs),
];

async function stateRows(directory, size, spans) {
  const { sim, nets } = await stateRoom(directory, size);
  const { recording } = sim.room.netcode;
  const host = hostOf(sim.room);
  const name = `${size.clients} clients, ${size.monsters} monsters`;
  const recorder = meter([host.addOns.viewLog.events, "emit"], [recording, "flush"]);
  const work = meter([host, "tick"], [host, "patch"], [host, "message"], [recording, "flush"]);
  const [recordingUs, workUs] = await perTick(sim, [recorder, work], spans);

  const killCam = connectKillCam(nets[0]);
  const cutting = meter([ClipWriter.prototype, "write"]);
  const cuts = Array.from({ length: 5 }, () => {
    killCam.skip();
    cutting.us = 0;
    sim.room.netcode.killCam(nets[0].room.sessionId, nets[1].room.sessionId);
    const startMs = sim.nowMs;
    while (!killCam.current) sim.advance(10);
    return { us: cutting.us, waitMs: sim.nowMs - startMs };
  });
  const file = await finish(sim);
  const player = openReplay(file);
  player.watch(nets[0].room.sessionId);
  const seek = seekMs(player);
  player.seek(0);
  player.play();
  const frames = Math.floor((player.durationMs * 60) / 1000);
  const playUs = microseconds(() => {
    for (let frame = 0; frame < frames; frame++) player.update((frame * 1000) / 60);
  });
  return {
    cost: costRows(name, recordingUs, workUs),
    play: [
      ours(`${name}: file`, "KB a minute", ((file.length / 1000) * MINUTE_MS) / player.durationMs),
      ours(`${name}: a seek, watching a client`, "ms", seek),
      ours(`${name}: a render frame`, "µs", playUs / frames),
      ours(`${name}: cutting a 3 s kill cam`, "ms", median(cuts.map(({ us }) => us / 1000))),
      ours(`${name}: until it starts, on broadband`, "ms", median(cuts.map(({ waitMs }) => waitMs))),
    ],
  };
}

async function hourRows(name, sim) {
  await play(sim, 10 * MINUTE_MS);
  const before = retainedBytes();
  await play(sim, 50 * MINUTE_MS);
  const grownKb = (retainedBytes() - before) / 1000;
  const file = await finish(sim);
  return [
    atMost(500, ours(`${name}: memory gained from minute 10 to 60`, "KB", grownKb)),
    ours(`${name}: the hour's file`, "KB", file.length / 1000),
    ours(`${name}: opening it`, "ms", microseconds(() => readReplay(file)) / 1000),
  ];
}

export default async function benchReplay() {
  setFlagsFromString("--expose-gc");
  globalThis.gc ??= runInNewContext("gc");
  v.schema.Encoder.BUFFER_SIZE = 256 * 1024;
  const directory = mkdtempSync(join(tmpdir(), "replay-bench-"));
  try {
    report("Rollback replays", await rollbackRows(directory));
    const rooms = [
      await stateRows(directory, { clients: 16, monsters: 0 }, 15),
      await stateRows(directory, { clients: 4, monsters: 100 }, 15),
      await stateRows(directory, { clients: 2, monsters: 1000 }, 7),
    ];
    report(
      "Recording a replay",
      [...rooms.flatMap(({ cost }) => cost), ...(await rollbackCost(directory))],
      ["The time is the main thread's. Compression and writing run on Node's thread pool."],
    );
    report(
      "State-sync replays and kill cams",
      rooms.flatMap(({ play }) => play),
    );
    report("An hour of recording", [
      ...(await hourRows("Rollback, 8 players", await rollbackRoom(directory))),
      ...(await hourRows(
        "State-sync, 1 client, 15 monsters",
        (
          await stateRoom(directory, { clients: 1, monsters: 15 })
        ).sim,
      )),
    ]);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) await benchReplay();
