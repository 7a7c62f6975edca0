// The public calls that no other section times, each at a small size, a usual one and ten times that.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  angle,
  axis,
  box,
  capsule,
  defineNetcode,
  defineSimulation,
  dmath,
  fixed,
  hashWorld,
  sphere,
  track,
} from "colyseus-netcode";
import { connectNetcode, connectRollback, drawnQueries, predictSpawn } from "colyseus-netcode/client";
import { hitboxLines } from "colyseus-netcode/debug";
import { openReplay, verifyReplay } from "colyseus-netcode/replay";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { syncTest } from "colyseus-netcode/testing";
import { seededRandom } from "../../src/base/hash.js";
import { clientOf } from "../support/internals.js";
import { Room, schemaOf, simulate } from "./colyseus.js";
import { mean, median, microseconds } from "./measure.js";
import { report, row } from "./report.js";

const SIZES = [10, 100, 1000];
const TICK_MS = 1000 / 60;
const FRAME_MS = 50;
const random = seededRandom(11);
const list = (length, make) => Array.from({ length }, (_, i) => make(i));

/** For each call, its microseconds at each size. */
type Costs = Record<string, number>;

/** The median cost of `run`, after as many runs again to warm up. What `before` returns is passed in, and not timed. */
function time(run, { runs = 9, before = (): unknown => undefined } = {}): number {
  const samples = list(2 * runs, () => {
    const given = before();
    return microseconds(() => run(given));
  });
  return median(samples.slice(runs));
}

const hitboxes = {
  head: sphere({ at: [0, 1.65, 0], radius: 0.15 }),
  body: box({ at: [0, 1.1, 0], size: [0.6, 0.8, 0.4] }),
  legs: capsule({ from: [0, 0.2, 0], to: [0, 0.6, 0], radius: 0.2 }),
};
const walking = { position: ["x", "y", "z"], rotation: { yaw: "yaw" }, hitboxes };
const step = (walker, { forward, yaw }, { dt }) => {
  walker.yaw = yaw;
  walker.x += 5 * forward * dt * Math.sin(yaw);
  walker.z += 5 * forward * dt * Math.cos(yaw);
};
const game = defineNetcode({
  input: { forward: axis(), yaw: angle() },
  entities: {
    players: track((state) => state.players, { ...walking, predict: { fields: ["x", "z", "yaw"], step } }),
    monsters: track((state) => state.monsters, { ...walking, extrapolateMs: 200 }),
    rockets: track((state) => state.rockets, {
      ...walking,
      simulate: (rocket, dt) => (rocket.x += 20 * dt * Math.sin(rocket.yaw)),
    }),
  },
});
const Unit = schemaOf({ x: "float32", y: "float32", z: "float32", yaw: "float32" });
const State = schemaOf({ players: { map: Unit }, monsters: { map: Unit }, rockets: { map: Unit } });

/** A recorded room with two clients among `count` wandering monsters, and a tenth as many rockets. */
async function stateSync(count: number, directory: string): Promise<Costs> {
  class Hunt extends withNetcode(Room, game, { record: { directory } }) {
    onCreate() {
      this.state = new State();
      this.netcode.onAction("fire", () => {});
    }
  }
  const sim = await simulate(Hunt);
  const { netcode, state } = sim.room;
  const width = 5 * Math.sqrt(count);
  const add = (type, id) =>
    state[type].set(id, new Unit({ x: random() * width, y: 0, z: random() * width, yaw: random() * 6 })).get(id);
  const monsters = list(count, (i) => add("monsters", `m${i}`));
  for (let i = 0; i < count / 10; i++) add("rockets", `r${i}`);
  add("players", "bot");
  netcode.onTick(({ tick }) => {
    if (tick % 3 === 0)
      for (const each of monsters) step(each, { forward: 3, yaw: (each.yaw + 0.1) % 6 }, { dt: 0.02 });
  });
  const [{ room }, killer] = [await sim.join({ link: "broadband" }), await sim.join({ link: "broadband" })];
  const own = add("players", room.sessionId);
  add("players", killer.room.sessionId);
  const costs: Costs = {};
  costs["connectNetcode and dispose"] = time(() => connectNetcode(killer.room, game).dispose(), { runs: 3 });
  const [net, other] = [connectNetcode(room, game), connectNetcode(killer.room, game)];
  let updates: number[] = [];
  sim.everyFrame((nowMs) => {
    const input = { forward: 1, yaw: (nowMs / 500) % 6 };
    updates.push(microseconds(() => net.update(nowMs, input)));
    other.update(nowMs);
  });
  sim.advance(1000);
  const frame = () => sim.advance(FRAME_MS);
  const aim = () => ({
    origin: [random() * width, 1, random() * width],
    direction: [random() - 0.5, 0, random() - 0.5],
  });
  const past = () => netcode.seenAt(netcode.nowMs - 100 - 200 * random());
  const each = (run) => time(() => list(20, run)) / 20;

  updates = [];
  costs["sim.advance, a frame with two clients"] = time(frame);
  costs["net.update, predicting"] = median(updates);
  const { corrections } = net.stats;
  const shoves: number[] = [];
  const client = clientOf(net);
  const receive = client.receive.bind(client);
  client.receive = (reader) => shoves.push(microseconds(() => receive(reader)));
  for (let i = 0; i < 12; i++) {
    own.x += 0.2;
    frame();
  }
  delete client.receive;
  if (net.stats.corrections < corrections + 8) throw new Error("The shoves were not corrected.");
  costs["a frame's arrival, with a correction's replay"] = median(shoves.slice(3));
  costs["net.send"] = time((shot) => net.send("fire", shot), { before: aim });
  costs["net.stats"] = each(() => net.stats);
  const rocket = { x: 1, y: 1, z: 1, yaw: 0 };
  costs.predictSpawn = time((sent) => predictSpawn(net, sent, "rockets", rocket), { before: () => net.send("fire") });
  costs.drawnQueries = time(() => drawnQueries(net));
  const drawn = drawnQueries(net);
  costs["drawnQueries' raycast, 20 a render frame"] = each(() => drawn.raycast(aim()));
  costs.hitboxLines = time(() => hitboxLines(net));

  costs.seenAt = each(past);
  costs["seen.entities"] = time((seen) => seen.entities.monsters, { before: past });
  costs["seen.hitboxes"] = each((i) => past().hitboxes("monsters", `m${i % count}`));
  costs["a ray at simulated entities"] = each(() => past().raycast(aim(), { types: ["rockets"] }));
  costs.applyInput = each(() => netcode.applyInput("bot", { forward: 1, yaw: random() }));
  costs.emit = each((i) => netcode.emit("bang", { at: [i, 0, 0] }, { about: monsters[0] }));
  costs.stats = time(() => netcode.stats());
  const shapes = list(count, () => box({ at: aim().origin, size: [2, 2, 0.3], rotation: [0, random(), 0, 1] }));
  costs["setWalls, one for each entity"] = time(() => netcode.hits.setWalls({ shapes }));
  const cutTenth = () => {
    for (let i = 0; i < count / 10; i++) netcode.cut(monsters[Math.floor(random() * count)]);
    frame();
  };
  costs["a frame, with a tenth of the entities cut"] = time(cutTenth, { runs: 5 });
  const killCam = () => {
    if (!netcode.killCam(room.sessionId, killer.room.sessionId)) throw new Error("No kill cam was sent.");
    frame();
  };
  costs["a frame, with a killCam"] = time(killCam, { runs: 3, before: () => sim.advance(200) });
  const names = Object.keys(hitboxes);
  const sway = [0, 0, 0];
  netcode.hits.animate("monsters", ({ yaw }, place) => {
    sway[0] = yaw / 60;
    for (const name of names) place(name, sway);
  });
  costs["a frame, with hits.animate"] = time(frame, { runs: 5 });

  await sim.dispose();
  const file = readFileSync(netcode.recording.path);
  costs.openReplay = time(() => openReplay(file, game), { runs: 3 });
  const player = openReplay(file, game);
  costs.seek = time(() => player.seek(random() * player.durationMs), { runs: 5 });
  return costs;
}

const swarmOf = (count: number) =>
  defineSimulation({
    version: "1",
    input: { steer: axis() },
    init: () => ({ bees: list(count, (i) => ({ id: `b${i}`, x: i, y: 0, vx: 1, vy: i % 7 })) }),
    step({ bees }, inputs, { dt }) {
      let wind = 0;
      for (const { steer } of inputs.values()) wind += steer;
      for (const bee of bees) {
        bee.x += (bee.vx += wind * dt) * dt;
        bee.y += bee.vy * dt;
      }
    },
  });

/** A recorded match between a client and a bot that keeps changing its mind. */
async function rollback(count: number, directory: string): Promise<Costs> {
  const swarm = swarmOf(count);
  class Hive extends withRollback(Room, swarm, { record: { directory } }) {
    onCreate() {
      this.netcode.addBot("bot", () => ({ steer: Math.floor(random() * 3) - 1 }));
    }
  }
  const sim = await simulate(Hive);
  const match = connectRollback((await sim.join({ link: "broadband" })).room, swarm);
  const updates: number[] = [];
  sim.everyFrame((nowMs) => updates.push(microseconds(() => match.update(nowMs, { steer: 1 }))));
  const update = () => {
    sim.advance(500);
    updates.length = 0;
    sim.advance(500);
    return mean(updates);
  };
  const costs: Costs = { "match.update, rolling back": update() };
  const bees = match.smooth((world) => world.bees, { x: "linear", y: "linear" });
  costs["the same with match.smooth"] = update();
  if (match.stats.rollbacks === 0 || bees.size !== count) throw new Error("The match did not roll back or smooth.");
  const world = structuredClone(match.world);
  costs.hashWorld = time(() => hashWorld(world));
  costs["syncTest, 20 ticks"] = time(() => syncTest(swarm, { ticks: 20 }), { runs: 3 });

  await sim.dispose();
  const file = readFileSync(sim.room.netcode.recording.path);
  costs.openReplay = time(() => openReplay(file, swarm), { runs: 3 });
  const player = openReplay(file, swarm);
  costs.seek = time(() => player.seek(random() * player.durationMs), { runs: 5 });
  costs["verifyReplay, a tick"] = time(() => verifyReplay(file, swarm), { runs: 3 }) / (player.durationMs / TICK_MS);
  return costs;
}

async function roomless(count: number): Promise<Costs> {
  const types = Object.fromEntries(list(count / 10, (i) => [`type${i}`, track((state) => state[`type${i}`], walking)]));
  const numbers = list(count, () => 0.01 + 100 * random());
  const fixeds = numbers.map((number) => fixed.from(number));
  const over = (values, call) => time(() => values.reduce((sum, value) => sum + call(value), 0), { runs: 50 });
  return {
    "defineNetcode, a tenth as many types": time(() => defineNetcode({ entities: types }).fingerprint, { runs: 3 }),
    "dmath.sin": over(numbers, dmath.sin),
    "dmath.atan2": over(numbers, (x) => dmath.atan2(x, 50 - x)),
    "dmath.pow": over(numbers, (x) => dmath.pow(x, 1.7)),
    "fixed.mul and div": over(fixeds, (x) => fixed.div(fixed.mul(x, fixed.PI), x)),
    "fixed.sqrt": over(fixeds, fixed.sqrt),
    "fixed.sin": over(fixeds, fixed.sin),
  };
}

async function table(title: string, measure: (count: number, directory: string) => Promise<Costs>, notes: string[]) {
  const directory = mkdtempSync(join(tmpdir(), "calls-"));
  const costs: Costs[] = [];
  try {
    // The first round only warms the compiler.
    for (const count of [SIZES[1], ...SIZES]) costs.push(await measure(count, directory));
  } finally {
    rmSync(directory, { recursive: true });
  }
  const figures = (call) => Object.fromEntries(SIZES.map((size, i) => [`n = ${size}`, costs[i + 1][call]]));
  report(
    title,
    Object.keys(costs[0]).map((call) => row(call, "µs", figures(call))),
    notes,
  );
}

export default async function benchCalls() {
  await table("Calls in a state-sync room of n entities", stateSync, [
    "Rows that time a frame include Colyseus's patch, the game's movement and both clients. Compare them with the first.",
    "The replay is about 5 s long. Runs are few, so a rare call is timed before the compiler has optimised it.",
  ]);
  await table("Calls in a rollback match of n objects", rollback, [
    "The game's step is included. The replay is 2 s long.",
  ]);
  await table("Calls that need no room, on n numbers", roomless, []);
}
