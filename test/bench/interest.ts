// What an area of interest saves and costs.

import { defineNetcode, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { namedRandom } from "../../src/testing/link.js";
import { hostOf } from "../support/internals.js";
import { version } from "../support/versions.js";
import { newTally, roomWalls, scatteredWalls, walledWorld } from "../support/walled-world.js";
import { wanderers } from "../support/wanderers.js";
import { streamedWorld } from "../sync/streamed-world.js";
import { type Meter, mapValues, mean, median, microseconds } from "./measure.js";
import { atMost, format, report, row } from "./report.js";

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
      entities: Math.round(mean(nets.map((net) => net.entities.units.size))),
      kBps: +(mean(samples.map(({ bytes }) => bytes)) / PATCH_MS).toFixed(1),
      upkeepUs: Math.round(median(samples.map((sample) => sample.upkeepUs))),
      patchUs: Math.round(median(samples.map((sample) => sample.patchUs))),
    };
  } finally {
    await sim.dispose();
  }
}

/** For short calls, where reading the CPU clock would cost as much as the call. */
const elapsedUs: Meter = (run) => {
  const start = process.hrtime.bigint();
  run();
  return Number(process.hrtime.bigint() - start) / 1000;
};

/** Replaces a method with one that adds what it takes to `spent.us`. */
function meter(object, name: string, spent: { us: number }, measure: Meter) {
  const method = object[name].bind(object);
  object[name] = (...values) => {
    let result: unknown;
    const us = measure(() => (result = method(...values)));
    spent.us += us;
    return result;
  };
}

/** Choosing for 100 clients, at a radius of 100, among entities that all move, one to each 200 m². */
function choosingMs(count: number) {
  const streamed = { position: ["x", "y", "z"], rotation: { yaw: "yaw" }, stream: { resolution: 0.002 } };
  const mobs = track((state) => state.mobs, streamed);
  const world = streamedWorld(defineNetcode({ entities: { mobs } }), { radius: 100 });
  const crowd = wanderers(count, Math.sqrt(200 * count));
  world.state.mobs = crowd.mobs;
  const clients = Array.from({ length: 100 }, (_, i) => world.join(`m${i}`));
  const samples = Array.from({ length: 150 }, () => {
    crowd.move({ dt: PATCH_MS / 1000 });
    world.record();
    return microseconds(() => {
      for (const client of clients) world.interest.select(client, world.tables[0]);
    });
  });
  return median(samples.slice(50)) / 1000;
}

/** All that a patch takes but Colyseus's own encoding and sending, when 100 clients see only themselves. */
async function unseenMs(v, count: number, turnover: number) {
  const { StateView, Encoder } = v.schema;
  Encoder.BUFFER_SIZE = 4 << 20;
  const Unit = v.defineSchema({ x: "float32", y: "float32", yaw: "float32" });
  const State = v.defineSchema({ units: { map: Unit, view: true } });
  const spent = { us: 0 };
  let made = 0;
  class World extends withNetcode(v.Room, game, { interest: { StateView, radius: RADIUS } }) {
    onCreate() {
      this.setState(new State());
      // Before the first patch, which puts the package's own work round it.
      meter(this._serializer, "applyPatches", spent, (run) => -microseconds(run));
      while (made < count) this.spawn();
    }
    onJoin(client) {
      this.state.units.set(client.sessionId, new Unit({ x: 200 * this.clients.length, y: -1000, yaw: 0 }));
    }
    spawn() {
      this.state.units.delete(`unit ${made - count}`);
      this.state.units.set(`unit ${made}`, new Unit({ x: 14 * (made % 71), y: 14 * (made++ % 73), yaw: 0 }));
    }
  }
  const sim = await v.simulate(World);
  try {
    const { room } = sim;
    for (let i = 0; i < 100; i++) connectNetcode((await sim.join()).room, game);
    sim.advance(PATCH_MS);
    room.patchRate = 0;
    const host = hostOf(room);
    meter(host, "patch", spent, microseconds);
    // Stamps leave from inside Colyseus's sending. One that comes after it counts twice.
    meter(host.publisher, "stamp", spent, elapsedUs);
    const samples = Array.from({ length: 3 * PATCHES }, () => {
      for (let i = 0; i < turnover; i++) room.spawn();
      for (const unit of room.state.units.values()) unit.x += 0.3;
      spent.us = 0;
      room.broadcastPatch();
      sim.advance(PATCH_MS);
      return spent.us;
    });
    return median(samples.slice(PATCHES)) / 1000;
  } finally {
    await sim.dispose();
  }
}

const SIGHT_LINKS = ["clean", "broadband", "mobile", "lopsided", "wifi", "congested", "lossy", "weak"];

/** 64 clients with no radius, so each is tested against every other. One on each link is checked against the truth. */
async function lineOfSight(level, dimensions: number) {
  const v = version("0.18");
  const { game, World, pilot, watch } = walledWorld(v, level, { dimensions });
  const sim = await v.simulate(World);
  try {
    const { room } = sim;
    const tally = newTally();
    let isSettled = false;
    for (let i = 0; i < 64; i++) {
      const player = await sim.join({ link: SIGHT_LINKS[i % SIGHT_LINKS.length] });
      const net = connectNetcode(player.room, game);
      const [next, look] = [pilot(), i < SIGHT_LINKS.length && watch(room, net, player.room.sessionId, tally, 2)];
      sim.everyFrame((nowMs) => {
        net.update(nowMs, next());
        if (look && isSettled) look(nowMs);
      });
    }
    sim.advance(2000);
    isSettled = true;
    const spent = { us: 0 };
    for (const name of ["refresh", "judge"]) meter(hostOf(room).interest.sight, name, spent, elapsedUs);
    const samples = Array.from({ length: 200 }, () => {
      spent.us = 0;
      sim.advance(PATCH_MS);
      return spent.us;
    });
    return { ms: median(samples) / 1000, ...tally };
  } finally {
    await sim.dispose();
  }
}

export default async function run() {
  const v = version("0.18");
  const ms = (limit: number, measure: string, ours: number) => atMost(limit, row(measure, "ms", { ours }));
  report(
    "Interest: the cost of a frame, with 100 clients",
    [
      ms(1, "Choosing among 5,000 streamed entities", choosingMs(5000)),
      ms(3, "Choosing among 50,000", choosingMs(50_000)),
      ms(2, "Our part of a patch, 5,000 schema entities that nobody sees", await unseenMs(v, 5000, 0)),
      row("The same, with 10 replaced in each patch", "ms", { ours: await unseenMs(v, 5000, 10) }),
    ],
    ["Every entity moves. A client has about 160 of the streamed ones."],
  );

  const rows = [];
  for (const [map, make] of Object.entries({ "scattered walls": scatteredWalls, rooms: roomWalls })) {
    for (const dimensions of [2, 3]) {
      const { ms: cost, late, hidden, leaked } = await lineOfSight(make(1000), dimensions);
      const name = `${dimensions}D, ${map}`;
      rows.push(
        ms(1, `${name}: a frame`, cost),
        atMost(0, row(`${name}: enemies in sight and not yet sent`, "", { ours: late })),
        row(`${name}: enemies out of sight that are withheld`, "%", { ours: (100 * hidden) / (hidden + leaked) }),
      );
    }
  }
  report("Line of sight: 64 players among 1,000 walls", rows, [
    `Players run at 6 m/s, and jump in 3D. Sight is checked for 10 s on these links: ${SIGHT_LINKS.join(", ")}.`,
  ]);

  for (const count of [1000, 5000]) {
    const ways = {};
    for (const way of ["everything", "by hand", "interest"] as const) ways[way] = await play(v, count, way);
    const measures = [
      ["entities", "Entities for each client", ""],
      ["kBps", "Bytes for each client", "kB/s"],
      ["upkeepUs", "Keeping views", "µs"],
      ["patchUs", "The whole patch", "µs"],
    ];
    const figuresOf = (key: string) => mapValues(ways, (figures) => figures[key]);
    report(
      `Interest with Schema: ${CLIENTS} clients, ${format(count)} entities, radius ${RADIUS}`,
      measures.map(([key, measure, unit]) => row(measure, unit, figuresOf(key))),
    );
  }
}
