import { box, button, capsule, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { forge } from "../support/forge.js";
import { copyEntities, silenceWarnings, simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";
import { newTally, roomWalls, scatteredWalls, walledWorld } from "../support/walled-world.js";

describe("players who run and jump among walls", () => {
  const cases = [
    [2, "scattered", true],
    [2, "rooms", false],
    [3, "scattered", false],
    [3, "rooms", true],
  ];
  test.each(cases)("never see an enemy appear late (%iD, %s, streamed: %s)", async (dimensions, map, streamed) => {
    const v = version("0.18");
    const level = (map === "rooms" ? roomWalls : scatteredWalls)(100);
    const { game, World, pilot, watch } = walledWorld(v, level, { dimensions, streamed, bots: 10 });
    const { sim, room, join } = await simulate(v, World, game);
    const players = [];
    for (const link of ["clean", "broadband", "mobile", "lopsided", "wifi", "lossy"])
      players.push(await join({ link }));
    sim.advance(1000);
    const tallies = players.map((player) => {
      const [tally, next] = [newTally(), pilot()];
      const look = watch(room, player.net, player.id, tally, 2);
      player.onFrame = (nowMs) => {
        look(nowMs);
        player.input = next();
      };
      return tally;
    });
    sim.advance(9000);
    const sum = (name) => tallies.reduce((total, tally) => total + tally[name], 0);
    expect(tallies.map(({ late }) => late)).toEqual(players.map(() => 0));
    expect(sum("seen")).toBeGreaterThan(1000);
    expect(sum("arrivals")).toBeGreaterThan(50);
    expect(sum("hidden")).toBeGreaterThan(sum("leaked") / 2);
    expect(tallies[0].shortestStayMs).toBeGreaterThan(200);
  });
});

const wallAt = (x, more = {}) => box({ at: [x, 2, 0], size: [0.2, 4, 30], ...more });

/** Bodies that stand where the test puts them. The viewer is at the origin. */
async function stage({
  v = version("0.18"),
  streamed = true,
  walls = { shapes: [wallAt(5)] },
  sight = {},
  more = {},
  input,
  predict,
} = {}) {
  const shape = { position: ["x", "y", "z"], ...(streamed && { stream: { resolution: 0.001 } }) };
  const hitboxes = { body: capsule({ from: [0, 0.4, 0], to: [0, 1.4, 0], radius: 0.4 }) };
  const game = defineNetcode({
    input,
    entities: {
      units: track((state) => state.units, { ...shape, hitboxes, predict }),
      doors: track((state) => state.doors, { ...shape, hitboxes: { leaf: box({ at: [0, 2, 0], size: [0.2, 4, 2] }) } }),
    },
  });
  const Unit = v.defineSchema({ x: "float64", y: "float64", z: "float64" });
  const viewed = { map: Unit, view: true };
  const State = v.defineSchema(streamed ? { round: "uint8" } : { units: viewed, doors: viewed });
  const lineOfSight = { speed: 6, verticalSpeed: 0, ...sight };
  const interest = { StateView: streamed ? undefined : v.schema.StateView, radius: 50, lineOfSight, ...more };
  class World extends withNetcode(v.Room, game, { interest }) {
    onCreate() {
      this.setState(Object.assign(new State(), streamed && { units: new Map(), doors: new Map() }));
      this.netcode.hits.setWalls(walls);
      this.netcode.onAction("ask", (_client, _shot, seen) => this.answer(seen));
    }
    onJoin(client) {
      this.put(client.sessionId, 0);
    }
    put(id, x, y = 0, z = 0, type = "units") {
      return this.state[type].set(id, streamed ? { x, y, z } : new Unit({ x, y, z })).get(id);
    }
  }
  const { sim, room, join } = await simulate(v, World, game);
  const player = await join({ link: "broadband" });
  sim.advance(1500);
  const sees = (type = "units") => {
    sim.advance(700);
    return [...player.net.entities[type].keys()].filter((id) => id !== player.id).sort();
  };
  /** Runs a function on the picture of an action that is sent now. */
  const ask = (run) => {
    let result;
    room.answer = (seen) => (result = run(seen));
    player.net.send("ask", {});
    sim.advance(200);
    return result;
  };
  return { sim, room, game, player, sees, ask };
}

const kinds = versions.flatMap((v) => [true, false].map((streamed) => ({ v, name: v.name, streamed })));

describe.each(kinds.filter(({ name, streamed }) => streamed || name !== "0.15"))(
  "on $name, streamed: $streamed",
  (kind) => {
    test("a wall hides what is behind it, however near, and not what is about to come round it", async () => {
      const { room, player, sees } = await stage(kind);
      room.put("before", 4.5);
      room.put("against", 5.5);
      room.put("far", 40);
      room.put("at the corner", 5.5, 0, 15.5);
      room.put("above", 8, 6);
      expect(sees()).toEqual(["above", "at the corner", "before"]);
      room.state.units.get(player.id).x = 4.5;
      expect(sees()).not.toContain("against");
      if (!kind.streamed) expect(player.connection.room.state.units.has("against")).toBe(false);
      room.netcode.hits.setWalls({ shapes: [wallAt(20)] });
      expect(sees()).toEqual(["above", "against", "at the corner", "before"]);
    });

    test("weapons hit what is hidden where it was at the viewed moment, and a miss does not tell of it", async () => {
      const { room, player, sees, ask } = await stage(kind);
      const [hidden, shown] = [room.put("hidden", 8), room.put("shown", 3, 0, 5)];
      room.put("out of range", 80, 0, 1);
      room.netcode.onTick(({ tick }) => (hidden.z = shown.y = 0.25 * Math.sin(tick / 10)));
      expect(sees()).toEqual(["shown"]);
      const drawn = copyEntities(player.net.entities, player.id);
      const shot = { origin: [0, 1, 0], direction: [1, 0, 0] };
      const answers = ask((seen) => ({
        entities: copyEntities(seen.entities, player.id),
        through: seen.confirmHitscan(shot, { throughWalls: true }),
        stopped: seen.confirmHitscan(shot),
        claimed: seen.confirmHitscan({ ...shot, target: "hidden" }, { throughWalls: true }),
        beyond: seen.confirmHitscan(
          { ...shot, direction: [80, 0, 1] },
          { throughWalls: true, filter: ({ id }) => id !== "hidden" },
        ),
        blast: seen.overlapSphere({ at: [9, 1, 0], radius: 2 }).map(({ id }) => id),
        z: seen.hitboxes("units", "hidden")[0].from[2],
      }));
      expect(answers.entities).toEqual(drawn);
      expect(answers.through).toMatchObject({ hit: true, id: "hidden", exact: true });
      expect(answers.z).toBeCloseTo(drawn.units.shown.y, 2);
      expect(answers.blast).toEqual(["hidden"]);
      expect(answers.stopped).toMatchObject({ hit: false, reason: "missed", wall: { distance: 4.9 } });
      expect([answers.claimed.reason, answers.beyond.reason]).toEqual(["absent", "missed"]);
      expect(JSON.stringify([answers.stopped, answers.claimed, answers.beyond])).not.toContain("hidden");
    });

    test("a teleport behind a wall never sends the new place", async () => {
      const { room, player, sees } = await stage(kind);
      const unit = room.put("unit", 3);
      expect(sees()).toEqual(["unit"]);
      const places = new Set();
      player.onFrame = () => places.add(player.net.entities.units.get("unit")?.x);
      unit.x = 30;
      room.netcode.cut(unit);
      expect(sees()).toEqual([]);
      expect([...places]).toEqual([3, undefined]);
    });
  },
);

describe("line of sight", () => {
  test("spares what is exempt, and types that are not named", async () => {
    const exempt = (_client, unit, type) => type === "units" && unit.z === 1;
    const { room, sees } = await stage({ sight: { exempt, types: ["units"] } });
    const [friend] = [room.put("friend", 10, 0, 1), room.put("enemy", 10), room.put("door", 10, 0, 0, "doors")];
    expect([sees(), sees("doors")]).toEqual([["friend"], ["door"]]);
    friend.z = 1.01;
    expect(sees()).toEqual([]);
  });

  test("looks further round a corner for a client that a busy server has asked to batch", async () => {
    const walls = { shapes: [wallAt(5, { at: [5, 2, -13] })] };
    const { sim, room, sees } = await stage({ walls, input: { fire: button() } });
    for (let i = 0; i < 400; i++) room.put(`unit${i}`, 20, 0, 8 - i / 40);
    const atEase = sees().length;
    setInterval(() => sim.stallServer(3), 4);
    sim.advance(6000);
    // Two ticks at 6 m/s, seen from three times as far beyond the corner, uncover 0.6 m of the row.
    expect(sees().length - atEase).toBeGreaterThanOrEqual(24);
  });

  test.each([
    ["a stair", (body, tick) => (body.y = tick > 5 ? 1 : 0), false],
    ["a shove", (body, tick) => (body.z = tick > 5 ? 2.5 : 0), false],
    ["a lasting sprint", (body, tick) => (body.z = Math.min(tick, 9) * 0.8), true],
  ])("%s is taken for speed only if it lasts", async (_, move, isShown) => {
    const walls = { shapes: [wallAt(5, { size: [0.2, 8, 30] })] };
    const { room, player, sees } = await stage({ walls });
    room.put("unit", 10, 0, 13);
    const entered = [];
    player.net.on("enter", (_type, id) => entered.push(id));
    let tick = 0;
    room.netcode.onTick(() => move(room.state.units.get(player.id), ++tick));
    sees();
    expect(entered).toEqual(isShown ? ["unit"] : []);
  });

  test("shows nothing new to a player who leaves a corner with inputs that they saved up", async () => {
    const predict = { fields: ["x"], step: (unit, { run }, { dt }) => (unit.x -= run ? 6 * dt : 0) };
    const walls = { shapes: [box({ at: [-27, 2, 5], size: [60, 4, 0.2] })] };
    const { sim, room, game, player } = await stage({ walls, input: { run: button() }, predict });
    for (let i = 0; i < 200; i++) room.put(`unit${i}`, i / 5 - 20, 0, 20);
    sim.advance(1000);
    expect(player.net.entities.units.size).toBeGreaterThan(20);
    const held = [];
    let count = 0;
    forge(player, game, (record) => {
      if (record.kind !== "input") return [record];
      held.push(record);
      return ++count > 14 ? held.splice(0, 3) : [];
    });
    let entered = 0;
    player.net.on("enter", () => entered++);
    player.input = { run: true };
    sim.advance(1000);
    expect(entered).toBe(0);
  });

  test("sees through the materials that it is told to", async () => {
    const shapes = [wallAt(5, { material: "glass" }), wallAt(-5, { material: "wood" })];
    const { room, sees } = await stage({ walls: { shapes }, sight: { seeThrough: ["glass"] } });
    room.put("behind glass", 8);
    room.put("behind wood", -8);
    expect(sees()).toEqual(["behind glass"]);
  });

  test("joins walls that touch, and sees through the narrowest gap", async () => {
    const bricks = (gap) =>
      Array.from({ length: 80 }, (_, i) =>
        box({ at: [5 + 0.1 * ((i >> 2) % 2), (i % 4) + 0.5, (i >> 2) - 10 + (i >= 40 ? gap : 0)], size: [0.3, 1, 1] }),
      );
    const { room, sees } = await stage({ walls: { shapes: bricks(0) } });
    room.put("unit", 10);
    expect(sees()).toEqual([]);
    room.netcode.hits.setWalls({ shapes: bricks(0.01) });
    expect(sees()).toEqual(["unit"]);
  });

  test("hides what is in a closed room, or behind a pillar or a boulder that is wide enough", async () => {
    const cell = [-1, 1].flatMap((side) => [
      box({ at: [10 + side * 0.6, 2, 0], size: [0.2, 4, 1.4] }),
      box({ at: [10, 2, side * 0.6], size: [1.4, 4, 0.2] }),
    ]);
    const round = [capsule({ from: [-10, 0, 0], to: [-10, 4, 0], radius: 3 }), sphere({ at: [0, 1, 10], radius: 4 })];
    const { room, sees } = await stage({
      walls: { shapes: [...cell, ...round, sphere({ at: [0, 1, -10], radius: 1 })] },
    });
    room.put("cell", 10);
    room.put("pillar", -15);
    room.put("boulder", 0, 0, 15);
    room.put("pebble", 0, 0, -15);
    expect(sees()).toEqual(["pebble"]);
  });

  test("looks over a wall that a jump or the camera clears, unless there is a ceiling", async () => {
    const wall = box({ at: [2, 1.1, 0], size: [0.2, 2.2, 30] });
    const ceiling = box({ at: [0, 2.3, 0], size: [60, 0.2, 60] });
    const isSent = async (shapes, sight) => {
      const { sim, room, sees } = await stage({ walls: { shapes }, sight });
      room.put("unit", 4);
      const sent = sees();
      await sim.dispose();
      return sent.length > 0;
    };
    expect(await isSent([wall], {})).toBe(false);
    expect(await isSent([wall], { verticalSpeed: 5 })).toBe(true);
    expect(await isSent([wall], { camera: 3 })).toBe(true);
    expect(await isSent([wall, ceiling], { verticalSpeed: 5 })).toBe(false);
  });

  test("hides another storey, but not near the edge of its floor", async () => {
    const tiles = Array.from({ length: 100 }, (_, i) =>
      box({ at: [4 * (i % 10) - 18, 3, 4 * Math.floor(i / 10) - 18], size: [4, 0.2, 4] }),
    );
    const { room, sees } = await stage({ walls: { shapes: tiles }, sight: { verticalSpeed: 5 } });
    room.put("overhead", 0, 3.1);
    room.put("upstairs", 12, 3.1, 5);
    room.put("at the edge", 19.8, 3.1);
    room.put("downstairs", 12);
    expect(sees()).toEqual(["at the edge", "downstairs"]);
  });

  test("looks further ahead for one that moves faster than was declared", async () => {
    const { room, sees } = await stage({ sight: { speed: 0 } });
    const unit = room.put("unit", 5.6, 0, 13);
    expect(sees()).toEqual([]);
    room.netcode.onTick(({ dt }) => (unit.z += 40 * dt * (Math.floor(room.netcode.nowMs / 50) % 2 ? 1 : -1)));
    expect(sees()).toEqual(["unit"]);
  });

  test("a door hides what is behind it while it is shut, and is itself always sent", async () => {
    const shapes = [-1, 1].map((side) => box({ at: [5, 2, side * 11], size: [0.2, 4, 20] }));
    const { room, sees } = await stage({ walls: { shapes, types: ["doors"] } });
    const door = room.put("door", 5, 0, 0, "doors");
    room.put("behind", 7, 0, 8, "doors");
    room.put("unit", 10);
    expect([sees(), sees("doors")]).toEqual([[], ["behind", "door"]]);
    door.z = 2;
    expect(sees()).toEqual(["unit"]);
  });

  test("the game's own physics hides too", async () => {
    const cast = ({ origin, direction }) => {
      const distance = (5 - origin[0]) / direction[0];
      return Math.abs(origin[2] + distance * direction[2]) < 15 ? distance : undefined;
    };
    const { room, sees } = await stage({ walls: { cast } });
    room.put("against", 5.5);
    room.put("at the corner", 5.5, 0, 16);
    expect(sees()).toEqual(["at the corner"]);
  });

  test("an event about a hidden entity is not heard", async () => {
    const { room, player, sees } = await stage();
    const heard = [];
    player.net.on("event", (_name, data) => heard.push(data));
    const units = [room.put("near", 3), room.put("hidden", 8)];
    sees();
    for (const unit of units) room.netcode.emit("step", unit.x, { about: unit });
    sees();
    expect(heard).toEqual([3]);
  });

  test("says once that it has no walls", async () => {
    const warnings = silenceWarnings();
    await stage({ walls: {} });
    expect(warnings).toEqual([expect.stringContaining("hides nothing until netcode.hits.setWalls")]);
  });

  test.each([
    [{ lineOfSight: true }, "needs the fastest that a player moves"],
    [{ lineOfSight: { speed: Number.NaN } }, "lineOfSight.speed is NaN"],
    [{ lineOfSight: { speed: 1, camera: -1 } }, "lineOfSight.camera is -1"],
    [
      { lineOfSight: { speed: 1, types: ["unit"] } },
      'names "unit", and the types that are streamed or have a radius are',
    ],
    [{ lineOfSight: { speed: 1, exempt: ["units"] } }, "exempt must be a function"],
    [{ lineOfSight: { speed: 1, jump: 1 } }, 'there is no option "jump"'],
  ])("the option %j is refused by name", async (more, message) => {
    await expect(stage({ more })).rejects.toThrow(message);
  });
});
