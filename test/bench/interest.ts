// What an area of interest saves and costs. Alone: npx tsx test/bench/interest.ts

import { pathToFileURL } from "node:url";
import { defineNetcode, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { namedRandom } from "../../src/testing/link.js";
import { hostOf } from "../support/internals.js";
import { version } from "../support/versions.js";
import { mean, median, microseconds } from "./measure.js";

const CLIENTS = 16;
const RADIUS = 60;
/** One entity to each square of this side, so 1,000 fill a world of 500 by 500. */
const SPACING = 500 / Math.sqrt(1000);
const PATCH_MS = 50;
const PATCHES = 40;

const shape = { position: ["x", "y"], rotation: { yaw: "yaw" } };
const game = defineNetcode({ entities: { units: track((state) => state.units, shape) } });

/** Every entity walks at 6 units a second. With `by hand`, the room keeps views itself, with a loop over all pairs. */
async function play(v, count: number, way: "everything" | "interest" | "by hand") {
  const { StateView, Encoder } = v.schema;
  Encoder.BUFFER_SIZE = 4 << 20;
  const Unit = v.defineSchema({ x: "float32", y: "float32", yaw: "float32" });
  const State = v.defineSchema({ units: { map: Unit, view: way !== "everything" } });
  const random = namedRandom(1, "interest");
  const side = SPACING * Math.sqrt(count);
  const place = () => new Unit({ x: side * random(), y: side * random(), yaw: 2 * Math.PI * random() });
  const options = way === "interest" ? { interest: { StateView, radius: RADIUS } } : {};
  let upkeepUs = 0;
  class World extends withNetcode(v.Room, game, options) {
    onCreate() {
      this.setState(new State());
      for (let i = CLIENTS; i < count; i++) this.state.units.set(`unit ${i}`, place());
    }
    onJoin(client) {
      this.state.units.set(client.sessionId, place());
    }
    keepViews() {
      for (const client of this.clients) {
        const { x, y } = this.state.units.get(client.sessionId);
        const view = (client.view ??= new StateView());
        this.state.units.forEach((unit) => {
          const squared = (unit.x - x) ** 2 + (unit.y - y) ** 2;
          if (squared <= RADIUS ** 2) view.has(unit) || view.add(unit);
          else if (squared > (1.1 * RADIUS) ** 2 && view.has(unit)) view.remove(unit);
        });
      }
    }
  }
  const sim = await v.simulate(World);
  try {
    const { room } = sim;
    const players = [];
    for (let i = 0; i < CLIENTS; i++) players.push(await sim.join());
    const nets = players.map((player) => connectNetcode(player.room, game));
    sim.advance(PATCH_MS);
    room.patchRate = 0;
    const { interest } = hostOf(room);
    const update = interest?.update.bind(interest);
    if (interest) interest.update = () => (upkeepUs = microseconds(update));
    const samples = Array.from({ length: 2 * PATCHES }, () => {
      room.state.units.forEach((unit) => {
        unit.x += 0.3 * Math.cos(unit.yaw);
        unit.y += 0.3 * Math.sin(unit.yaw);
      });
      const down = () => mean(players.map(({ bytes }) => bytes.down));
      const before = down();
      const patchUs = microseconds(() => {
        if (way === "by hand") upkeepUs = microseconds(() => room.keepViews());
        room.broadcastPatch();
      });
      sim.advance(PATCH_MS);
      for (const net of nets) net.update(sim.nowMs);
      return { bytes: down() - before, patchUs, upkeepUs };
    }).slice(PATCHES);
    return {
      "entities a client": Math.round(mean(nets.map((net) => net.entities.units.size))),
      "kB/s a client": +(mean(samples.map(({ bytes }) => bytes)) / PATCH_MS).toFixed(1),
      "keeping views, µs": Math.round(median(samples.map((sample) => sample.upkeepUs))),
      "whole patch, µs": Math.round(median(samples.map((sample) => sample.patchUs))),
    };
  } finally {
    await sim.dispose();
  }
}

export default async function run() {
  console.log(`Area of interest: ${CLIENTS} clients, radius ${RADIUS}, ${1000 / PATCH_MS} patches a second`);
  const cases = [
    ["0.16", 1000],
    ["0.18", 1000],
    ["0.18", 5000],
  ] as const;
  for (const [name, count] of cases) {
    const rows = {};
    for (const way of ["everything", "by hand", "interest"] as const) rows[way] = await play(version(name), count, way);
    const saved = 1 - rows.interest["kB/s a client"] / rows.everything["kB/s a client"];
    console.log(`Colyseus ${name}, ${count} entities: ${(100 * saved).toFixed(1)}% fewer bytes`);
    console.table(rows);
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  await run();
  process.exit();
}
