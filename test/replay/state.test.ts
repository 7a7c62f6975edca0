import { defineNetcode, sphere, track } from "colyseus-netcode";
import { openReplay, readReplay } from "colyseus-netcode/replay";
import { withNetcode } from "colyseus-netcode/server";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { copyEntities, defineRange, fireAtTarget, LINKS, simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";
import { finish, recordedRange, scratchDirectory } from "./support.js";

/** A moving, turning player who fires every 11 render frames. */
async function skirmish({ link = "mobile", seconds = 8, ...options } = {}) {
  const range = await recordedRange(options);
  const shooter = await range.join({ link });
  const other = await range.join();
  let frames = 0;
  shooter.onFrame = () => {
    shooter.input = { strafe: Math.sin(++frames / 40), yaw: frames / 90 };
    other.input = { forward: Math.cos(frames / 30), jump: frames % 100 === 0 };
    if (frames % 11 === 0) fireAtTarget(shooter);
  };
  range.sim.advance(seconds * 1000);
  return { ...range, shooter, other };
}

describe("a shot's picture is the one that its shooter drew, bit for bit", () => {
  async function check(options, module = undefined) {
    const { room, shooter } = await skirmish(options);
    const player = openReplay(await finish(room), module);
    const shots = [...player.shots()];
    expect(shots.map(({ hit }) => hit)).toEqual(room.shots.map(({ verdict }) => verdict.hit));
    const exact = [...shots.entries()].filter(([, shot]) => shot.exact);
    expect(exact.length).toBeGreaterThan(30);
    for (const [i, shot] of [...exact, ...exact.toReversed()]) {
      player.inspect(shot);
      expect(copyEntities(player.entities, shooter.id)).toEqual(shooter.fired[room.shots[i].shot.index]);
    }
  }
  test.each(LINKS)("on %s, with no game module", (link) => check({ link }));
  test.each(versions)("on Colyseus $name", (v) => check({ v }));
  test("while extrapolating", () => check({ link: "lossy", game: defineRange({ targets: { extrapolateMs: 200 } }) }));
  test("for a simulated type, given the module", () => {
    const game = defineRange({ targets: { simulate: (target, dt) => void (target.y += dt) } });
    return check({ game }, game);
  });
});

test("watching a client follows its view between shots, with its own entity on time", async () => {
  const { sim, room, join } = await recordedRange();
  const client = await join({ link: "mobile" });
  client.input = { forward: 1 };
  const steps = [];
  room.netcode.onInput(() => steps.push([room.netcode.nowMs, room.state.players.get(client.id).z]));
  const screen = [];
  client.onFrame = () => {
    const target = client.net.entities.targets.get("target");
    if (target) screen.push({ yaw: target.yaw, z: client.net.entities.players.get(client.id)?.z });
  };
  sim.advance(3000);
  const player = openReplay(await finish(room));
  for (const [timeMs, z] of steps.slice(60, 150)) {
    player.watch(undefined);
    player.seek(timeMs);
    const trueYaw = player.entities.targets.get("target").yaw;
    player.watch(client.id);
    const seen = player.entities.targets.get("target").yaw;
    const own = player.entities.players.get(client.id).z;
    // The target turns a radian a second, so its yaw is a clock.
    const drawn = screen.find((shown) => shown.z >= own);
    expect(Math.abs(own - z)).toBeLessThan(0.11);
    expect(trueYaw - seen).toBeGreaterThan(0.15);
    expect(Math.abs(drawn.yaw - seen)).toBeLessThan(0.04);
  }
});

test("any seek, either way and across chunks, gives what the server's history held", async () => {
  const truth = [];
  const { room } = await skirmish({
    seconds: 10,
    setup: (room) =>
      room.netcode.onTick(({ tick }) => {
        if (tick % 25 === 0) room.addTarget(`t${tick % 175}`, { x: tick, hp: tick % 200 });
        if (tick % 40 === 0) room.state.targets.delete(`t${(tick * 5) % 175}`);
        if (tick % 90 === 0) room.netcode.cut(room.state.targets.get("target"));
        const timeMs = room.netcode.nowMs - 107;
        if (tick > 20) truth.push([timeMs, copyEntities(room.netcode.seenAt(timeMs).entities)]);
      }),
  });
  const player = openReplay(await finish(room));
  const order = fc.sample(fc.nat(truth.length - 1), { seed: 1, numRuns: 300 });
  for (const [timeMs, entities] of [...truth, ...truth.toReversed(), ...order.map((i) => truth[i])]) {
    player.seek(timeMs);
    expect(copyEntities(player.entities)).toEqual(entities);
  }
});

test("every kind of field comes back exactly", async () => {
  const v = version("0.16");
  const Point = v.defineSchema({ x: "float64", y: "int16" });
  const numbers = { qx: "float32", qy: "float32", qz: "float32", qw: "float32", turn: "number", big: "float64" };
  const Thing = v.defineSchema({ at: Point, ...numbers, name: "string", on: "boolean", mass: "float64" });
  const State = v.defineSchema({ things: [Thing] });
  const game = defineNetcode({
    entities: {
      things: track((state) => state.things, {
        position: ["at.x", "at.y"],
        rotation: { quaternion: ["qx", "qy", "qz", "qw"] },
        fields: { turn: "degrees", big: "linear", name: "hold", on: "hold", mass: "hold" },
        scale: { "at.y": -0.01 },
        teleportDistance: Infinity,
      }),
    },
  });
  class Still extends withNetcode(v.Room, game, { record: { directory: scratchDirectory() } }) {
    autoDispose = false;
    onCreate() {
      this.setState(new State());
      this.state.things.push(new Thing(), new Thing());
    }
  }
  const { sim, room } = await simulate(v, Still, game);
  const float = fc.float({ noNaN: true, min: -1, max: 1 });
  const values = fc.record({
    x: fc.double({ noNaN: true, min: -1e9, max: 1e9 }),
    y: fc.integer({ min: -30000, max: 30000 }),
    rest: fc.record(
      {
        ...{ qx: float, qy: float, qz: float, qw: float, turn: fc.integer({ min: 0, max: 359 }), on: fc.boolean() },
        ...{ big: fc.float({ noNaN: true }), name: fc.string({ unit: "binary" }), mass: fc.double({ noNaN: true }) },
      },
      { requiredKeys: [] },
    ),
  });
  const truth = fc.sample(values, { seed: 2, numRuns: 400 }).map(({ x, y, rest }, i) => {
    Object.assign(Object.assign(room.state.things[i % 2], rest).at, { x, y });
    sim.advance(50);
    const timeMs = room.netcode.nowMs - 70;
    return [timeMs, copyEntities(room.netcode.seenAt(timeMs).entities)];
  });
  const file = await finish(room);
  for (const player of [openReplay(file), openReplay(file, game)]) {
    for (const [timeMs, entities] of truth.slice(2)) {
      player.seek(timeMs);
      expect(copyEntities(player.entities)).toEqual(entities);
    }
  }
});

test("watching a client leaves out what was hidden from it, in a game with no inputs", async () => {
  const v = version("0.16");
  const Unit = v.defineSchema({ x: "number", y: "number" });
  const State = v.defineSchema({ units: { map: Unit, view: true } });
  const hitboxes = { body: sphere({ radius: 1 }) };
  const game = defineNetcode({
    entities: { units: track((state) => state.units, { position: ["x", "y"], hitboxes }) },
  });
  class Fog extends withNetcode(v.Room, game, { record: { directory: scratchDirectory() } }) {
    onCreate() {
      this.setState(new State());
      for (let i = 0; i < 11; i++) this.state.units.set(`u${i}`, new Unit({ x: i }));
      this.netcode.onAction("look", () => {});
    }
    onJoin(client) {
      client.view = new v.schema.StateView();
    }
  }
  const { sim, room, join } = await simulate(v, Fog, game);
  const client = await join({ link: "broadband" });
  const screens = [];
  for (let i = 0; i < 40; i++) {
    const { view } = room.clients[0];
    const unit = room.state.units.get(`u${(i * 4) % 11}`);
    if (view.has(unit)) view.remove(unit);
    else view.add(unit);
    sim.advance(170);
    screens.push(copyEntities(client.net.entities));
    client.net.send("look", { i });
  }
  sim.advance(200);
  const player = openReplay(await finish(room));
  expect(new Set(screens.map(({ units }) => Object.keys(units).length)).size).toBeGreaterThan(8);
  expect(player.replay.info.counts.actions).toBe(40);
  player.watch(client.id);
  for (const { timeMs, payload } of player.actions()) {
    player.seek(timeMs);
    expect(copyEntities(player.entities)).toEqual(screens[payload.i]);
  }
  player.watch(undefined);
  expect(player.entities.units.size).toBe(11);
});

describe("the controls", () => {
  async function marked() {
    const setup = (room) => {
      room.netcode.recording.mark("map", "yard");
      room.netcode.onTick(({ tick }) => tick % 120 === 0 && room.netcode.recording.mark("kill", { tick }));
    };
    return openReplay(await finish((await skirmish({ setup, seconds: 7 })).room));
  }

  test("play at any speed, pause, and stop at the end, with each event once", async () => {
    const player = await marked();
    const heard = { marker: [], shot: [], action: [], end: [] };
    for (const name of Object.keys(heard)) player.on(name, (entry) => heard[name].push(entry));
    player.update(0);
    player.update(500);
    expect(player.timeMs).toBe(0);
    player.play();
    player.speed = 0.25;
    player.update(1000);
    player.update(1400);
    expect(player.timeMs).toBe(100);
    player.pause();
    player.update(5000);
    expect(player.timeMs).toBe(100);
    player.speed = 8;
    player.play();
    for (let nowMs = 6000; nowMs < 8000; nowMs += 12.5) player.update(nowMs);
    expect([player.timeMs, player.playing, heard.end.length]).toEqual([player.durationMs, false, 1]);
    expect(heard.marker.map(({ data }) => data)).toEqual(["yard", { tick: 120 }, { tick: 240 }, { tick: 360 }]);
    expect(heard.shot).toEqual([...player.shots()]);
    expect(heard.action).toEqual([...player.actions()]);
    for (const speed of [0.2, 9, Number.NaN]) expect(() => (player.speed = speed)).toThrow("from 0.25 to 8");
  });

  test("step by ticks, seek past the ends and jump between markers", async () => {
    const player = await marked();
    const { targets } = player.entities;
    const target = targets.get("target");
    player.seek(1000);
    const { yaw } = target;
    player.step();
    expect(target.yaw - yaw).toBeCloseTo(1 / 60, 3);
    player.step(-1);
    expect(target.yaw).toBeCloseTo(yaw, 9);
    expect(targets.get("target")).toBe(target);
    player.seek(Infinity);
    expect(player.timeMs).toBe(player.durationMs);
    const kills = player.markers.slice(1).map(({ timeMs }) => timeMs - 500);
    for (const timeMs of [...kills, kills[0]]) {
      player.jumpTo("kill", 500);
      expect(player.timeMs).toBe(timeMs);
    }
    expect(() => player.jumpTo("goal")).toThrow("no such marker");
  });
});

test("a definition that tracks fewer fields, or has other hitboxes, opens the file whole", async () => {
  const replay = readReplay(await finish((await skirmish({ seconds: 1 })).room));
  expect(openReplay(replay, defineRange({ targets: { fields: {} } })).entities.targets.get("target").hp).toBe(100);
  expect(openReplay(replay, defineRange({ targets: { hitboxes: undefined } })).entities.targets.size).toBe(1);
});

test("an entity that a client owns by a field is on time when that client is watched", async () => {
  let owner = "";
  const cars = {
    owner: (_, id) => (id === "car" ? owner : undefined),
    predict: { fields: ["z"], step: (car) => (car.z += 0.1) },
  };
  const { sim, room, join } = await recordedRange({ game: defineRange({ targets: cars }) });
  const car = room.addTarget("car");
  const client = await join({ link: "mobile" });
  owner = client.id;
  sim.advance(2000);
  const timeMs = room.netcode.nowMs - 200;
  const { targets } = copyEntities(room.netcode.seenAt(timeMs).entities);
  const player = openReplay(await finish(room));
  player.watch(client.id);
  player.seek(timeMs);
  expect(car.z).toBeGreaterThan(0);
  expect(player.entities.targets.get("car")).toEqual(targets.car);
  expect(player.entities.targets.get("target").yaw).toBeLessThan(targets.target.yaw - 0.15);
});
