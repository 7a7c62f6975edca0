import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { silenceWarnings, simulate } from "../../support/range.js";
import { version, versions } from "../../support/versions.js";
import { wanderers } from "../../support/wanderers.js";
import { defineWorld, expectExactShots, grazeEach, simulateWorld } from "../../support/world.js";

const numbered = (mobs) => new Map([...mobs.values()].map((mob, i) => [i, mob]));
const once = (make) => {
  let source;
  return (mobs) => (source ??= make(mobs));
};

describe("a streamed type's source may be", () => {
  test.each([
    ["an array", once((mobs) => [...mobs.values()])],
    ["an array that is made anew", (mobs) => [...mobs.values()]],
    ["an iterator", (mobs) => mobs.values()],
    ["a set", once((mobs) => new Set(mobs.values()))],
    ["a map with numbers for keys", once(numbered)],
    ["a map that is made anew, of new objects", (mobs) => new Map([...mobs].map(([id, mob]) => [id, { ...mob }]))],
    ["objects with no prototype", once((mobs) => [...mobs.values()].map((mob) => Object.setPrototypeOf(mob, null)))],
    ["one object", (mobs) => mobs.get("m0")],
  ])("%s", async (_, make) => {
    const warnings = silenceWarnings();
    const world = wanderers(5, 30, 1, 0);
    const { sim, room, join } = await simulateWorld({ world, game: defineWorld({ select: () => make(world.mobs) }) });
    const player = await join({ link: "mobile" });
    sim.advance(1000);
    const changes = [];
    for (const name of ["enter", "leave"]) player.net.on(name, () => changes.push(name));
    const [mob] = player.net.entities.mobs.values();
    const places = new Set();
    player.net.on("update", () => places.add(mob.x));
    grazeEach(player, 10);
    sim.advance(2000);
    expectExactShots(room, player, 8);
    expect(room.shots[0].verdict.entity.hp).toBe(100);
    expect(places.size).toBeGreaterThan(110);
    expect([changes, warnings]).toEqual([[], []]);
  });
});

describe.each(versions)("on Colyseus $name", (v) => {
  test("a room with no state at all streams", async () => {
    const ball = { x: 1, y: 2 };
    const game = defineNetcode({
      entities: { ball: track(() => ball, { position: ["x", "y"], stream: { resolution: 0.25 } }) },
    });
    const { sim, join } = await simulate(v, class extends withNetcode(v.Room, game) {}, game);
    const { net } = await join();
    sim.advance(500);
    expect([...net.entities.ball]).toEqual([["ball", ball]]);
  });

  async function mixed(fields) {
    const Player = v.defineSchema({ speed: "float32", owner: "string", ...fields });
    const State = v.defineSchema({ players: [Player] });
    const step = (player, input, { dt }) => {
      player.x += input.strafe * player.speed * player.boost * dt;
    };
    const players = { owner: "owner", fields: { boost: "linear" }, predict: { fields: ["x"], step } };
    const game = defineWorld({ players });
    class Mixed extends withNetcode(v.Room, game) {
      onCreate() {
        this.setState(new State());
      }
      onJoin({ sessionId }) {
        this.state.players.push(new Player({ owner: sessionId, speed: 0.92, boost: 1.1, x: 0, y: 0, z: 0, yaw: 0 }));
      }
    }
    const started = await simulate(v, Mixed, game);
    const player = await started.join({ link: "mobile" });
    player.input = { strafe: 1 };
    started.sim.advance(3000);
    return { ...started, player };
  }

  test("an entity keeps Schema fields beside its streamed ones, and step reads both with no correction", async () => {
    const warnings = silenceWarnings();
    const { player, room } = await mixed({});
    const [drawn] = player.net.entities.players.values();
    expect(drawn.x).toBeGreaterThan(2.5);
    expect(player.connection.room.state.players[0].x).toBeUndefined();
    expect(room.state.players[0].boost).toBe(1.1);
    expect([player.net.stats.corrections, warnings]).toEqual([0, []]);
  });

  test("a field that Schema sends too is named, once", async () => {
    const warnings = silenceWarnings();
    const { player } = await mixed({ x: "float32", yaw: "float32" });
    expect(warnings).toEqual([
      expect.stringContaining('track("players") is streamed, and Schema sends "x", "yaw" too'),
    ]);
    expect(player.net.stats.corrections).toBe(0);
  });
});

test("an entity under a number is predicted by its owner", async () => {
  const game = defineWorld({ players: { owner: "sid" } });
  const { sim, room, join } = await simulateWorld({ game });
  const player = await join({ link: "mobile" });
  room.state.players = new Map([[7, { x: 0, y: 0, z: 0, yaw: 0, sid: player.id }]]);
  player.input = { strafe: 1 };
  sim.advance(2000);
  expect(player.net.predicted("players", "7").x).toBeGreaterThan(room.state.players.get(7).x);
});

// Colyseus 0.15 itself cannot send such a state.
test.each(versions.slice(1))("a state that is no Schema streams, on Colyseus $name", async (v) => {
  const errors = vi.spyOn(console, "error");
  onTestFinished(() => errors.mockRestore());
  const game = defineWorld({ mobs: { position: ["at.0", "at.1"], rotation: undefined } });
  class Plain extends withNetcode(v.Room, game) {
    onCreate() {
      this.state = { mobs: [{ at: Float32Array.of(3, 4), hp: 1 }] };
    }
  }
  const { sim, join } = await simulate(v, Plain, game);
  const { net } = await join();
  sim.advance(500);
  expect([...net.entities.mobs.values()]).toEqual([{ at: { 0: 3, 1: 4 }, hp: 1 }]);
  expect(errors).not.toHaveBeenCalled();
});

describe("a source that cannot work is named:", () => {
  test("a number that the entities lack", async () => {
    const warnings = silenceWarnings();
    const { sim } = await simulateWorld({
      world: wanderers(2, 9),
      game: defineWorld({ mobs: { fields: { hpp: "linear" } } }),
    });
    sim.advance(500);
    expect(warnings).toEqual([expect.stringContaining('track("mobs"): its first entity has no "hpp"')]);
  });

  test("new objects in an array, each frame", async () => {
    const warnings = silenceWarnings();
    const { sim } = await simulateWorld({ game: defineWorld({ select: () => [{ x: 0, y: 0, z: 0, yaw: 0 }] }) });
    sim.advance(5000);
    expect(warnings).toEqual([expect.stringContaining('track("mobs"): every entity is a new object in every frame')]);
  });

  test.each([
    [{ a: { x: 0, y: 0, z: 0 } }, 'an entity has no field "x", only a. The first argument must give a Map'],
    [[{ x: 0, y: 0, z: 0, hp: {} }], '"hp" is not a number, string or boolean'],
    [[7], "an entity is a number"],
    [[Object.defineProperty({ y: 0, z: 0 }, "x", { get: () => JSON.parse("removed body") })], "removed body"],
  ])("%j", async (source, message) => {
    const errors = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => errors.mockRestore());
    const { sim } = await simulateWorld({ v: version("0.15"), game: defineWorld({ select: () => source }) });
    sim.advance(500);
    expect(errors.mock.calls.flat().join()).toContain(message);
    expect(errors).toHaveBeenCalledOnce();
  });
});

test.each([
  [true, "stream needs a resolution above 0"],
  [{ resolution: 0 }, "stream needs a resolution above 0"],
  [{ resolution: 1, tolerance: 2 }, "stream.tolerance must be from 0 to 1"],
  [{ resolution: 1, fields: { hp: 1 } }, "stream.fields.hp must be a step above 0"],
])("stream: %j is refused", (stream, message) => {
  expect(() => defineWorld({ mobs: { stream } })).toThrow(message);
});

test.each([true, false])(
  "an event about a streamed entity reaches those in range; it lasts a frame: %s",
  async (lasts) => {
    const { sim, room, join, world } = await simulateWorld({ options: { interest: { radius: 20 } } });
    const heard = [];
    for (const x of [0, 100]) (await join({ joinOptions: { x } })).net.on("event", (name) => heard.push([x, name]));
    sim.advance(500);
    const grenade = { x: 95, y: 0, z: 0, yaw: 0 };
    expect(() => room.netcode.emit("thrown", undefined, { about: "grenade" })).toThrow("the entity itself, not its id");
    room.netcode.emit("thrown", undefined, { about: grenade });
    world.mobs.set("grenade", grenade);
    if (lasts) sim.advance(200);
    world.mobs.delete("grenade");
    room.netcode.emit("blast", undefined, { about: grenade });
    sim.advance(500);
    expect(heard).toEqual([
      [100, "thrown"],
      [100, "blast"],
    ]);
  },
);
