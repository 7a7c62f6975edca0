import { defineNetcode, track } from "colyseus-netcode";
import { describe, expect, test } from "vitest";
import { namedRandom } from "../../src/testing/link.js";
import { streamedWorld } from "./streamed-world.js";

const define = (position = ["x", "y"], spec = {}, up = "y") =>
  defineNetcode({
    up,
    entities: { mobs: track((state) => state.mobs, { position, stream: { resolution: 0.01 }, ...spec }) },
  });

describe("the choice of a streamed type's entities", () => {
  const spreads = {
    even: (random) => 400 * random() - 200,
    clustered: (random) => 1e6 * Math.floor(3 * random()) + 60 * random(),
    huge: (random) => 2 ** 52 + Math.round(300 * random()),
    "beyond whole numbers": (random) => (random() < 0.5 ? 1e300 : -1e20),
  };
  const cases = Object.keys(spreads).flatMap((spread) => ["2D", "x", "y", "z"].map((up) => [spread, up]));

  test.each(cases)("is that of a loop over all pairs, with %s positions (%s)", (spread, up) => {
    const axes = up === "2D" ? ["x", "y"] : ["x", "y", "z"];
    const random = namedRandom(3, spread + up);
    const world = streamedWorld(define(axes, { owner: "owner" }, up === "2D" ? "y" : up), { radius: 40 });
    const { mobs } = world.state;
    const place = () => Object.fromEntries(axes.map((axis) => [axis, spreads[spread](random)]));
    const clients = [
      { id: "usual", radius: 40, importance: 1, units: 1 },
      { id: "sniper", radius: 300, importance: 4, units: 1 },
      { id: "blind", radius: 0.01, importance: 0.5, units: 2 },
      { id: "army", radius: 120, importance: 1, units: 60 },
      { id: "god", radius: Infinity, importance: 1, units: 30 },
    ].map((client) => ({ ...client, had: new Set() }));
    for (const { id, radius, importance, units } of clients) {
      world.join(id);
      world.interest.setRadius(id, radius);
      world.interest.setImportance(id, { mobs: importance });
      for (let i = 0; i < units; i++) mobs.set(`${id} ${i}`, { ...place(), owner: id });
    }
    for (let frame = 0; frame < 12; frame++) {
      for (let i = 0; i < 60; i++) mobs.set(`${Math.floor(400 * random())}`, place());
      for (let i = 0; i < 20; i++) mobs.delete(`${Math.floor(400 * random())}`);
      for (const mob of mobs.values()) mob.x += Math.round(16 * random() - 8);
      world.record();
      for (const client of clients) {
        const own = [...mobs.values()].filter(({ owner }) => owner === client.id);
        const expected = new Map();
        for (const [id, mob] of mobs) {
          const squares = own.map((unit) => axes.reduce((sum, axis) => sum + (mob[axis] - unit[axis]) ** 2, 0));
          const distance = Math.sqrt(Math.min(...squares));
          if (distance > client.radius * (client.had.has(mob) ? 1.1 : 1)) continue;
          const remoteness = Math.min(Math.max(distance / client.importance, 1e-12), Number.MAX_SAFE_INTEGER);
          expected.set(id, mob.owner === client.id ? 0 : remoteness);
        }
        const chosen = world.select(client.id);
        expect([...chosen.keys()].sort()).toEqual([...expected.keys()].sort());
        expect([...chosen].filter(([id, value]) => !(Math.abs(value - expected.get(id)) <= 1e-9 * value))).toEqual([]);
        client.had = new Set([...chosen.keys()].map((id) => mobs.get(id)));
      }
    }
  });

  test("with no options, a client has everything, and one with no centre has it all as near", () => {
    const world = streamedWorld(define());
    world.join("player");
    world.join("spectator");
    world.state.mobs
      .set("player", { x: 1, y: 1 })
      .set("mob", { x: 4, y: 5 })
      .set("lost", { x: -Infinity, y: Infinity });
    world.record();
    expect(Object.fromEntries(world.select("player"))).toEqual({ player: 0, mob: 5, lost: Number.MAX_SAFE_INTEGER });
    expect(Object.fromEntries(world.select("spectator"))).toEqual({ player: 1, mob: 1, lost: 1 });
  });

  test("a client always has its own, and keeps its area when that is nowhere", () => {
    const world = streamedWorld(define(), { radius: 10, filter: (_, mob) => !mob.sneaks });
    world.join("player");
    const own = { x: 100, y: 0, sneaks: true };
    world.state.mobs.set("player", own).set("near", { x: 105, y: 0 }).set("sneak", { x: 101, y: 0, sneaks: true });
    world.state.mobs.set("nowhere", { x: Infinity, y: 0 });
    world.record();
    expect([...world.select("player").keys()]).toEqual(["player", "near"]);
    own.x = Infinity;
    world.record();
    expect(Object.fromEntries(world.select("player"))).toEqual({ player: 0, near: 5 });
  });

  test("a spectator follows a player, an entity from when it arrives, or a point", () => {
    const world = streamedWorld(define(["x", "y"], { owner: "by", fields: { by: "hold" } }), { radius: 10 });
    world.join("spectator");
    world.state.mobs.set("tank", { x: 0, y: 0, by: "bot" }).set("far", { x: 200, y: 0 });
    const sees = () => world.record() && [...world.select("spectator").keys()];
    expect(sees()).toEqual([]);
    world.interest.follow("spectator", "bot");
    expect(sees()).toEqual(["tank"]);
    const late = { x: 100, y: 0 };
    world.interest.follow("spectator", late);
    expect(sees()).toEqual(["tank"]);
    world.state.mobs.set("late", late);
    expect(sees()).toEqual(["late"]);
    world.interest.centreOn("spectator", [195, 0]);
    expect(sees()).toEqual(["far"]);
  });

  test("one client's radius and importance change no other's, and can be taken back", () => {
    const world = streamedWorld(define(), { radius: 10, importance: 2 });
    for (const id of ["sniper", "other"]) {
      world.join(id);
      world.state.mobs.set(id, { x: 0, y: 0 });
    }
    world.state.mobs.set("near", { x: 8, y: 0 }).set("far", { x: 80, y: 0 });
    const sees = (id) => world.record() && ["near", "far"].map((mob) => world.select(id).get(mob));
    world.interest.setRadius("sniper", { mobs: 100 });
    world.interest.setImportance("sniper", 8);
    expect([sees("sniper"), sees("other")]).toEqual([
      [1, 10],
      [4, undefined],
    ]);
    world.interest.setRadius("sniper");
    world.interest.setImportance("sniper");
    expect(sees("sniper")).toEqual([4, undefined]);
  });

  test("a bad radius or importance is refused by name", () => {
    const shape = { position: ["x", "y"] };
    const mobs = track((state) => state.mobs, { ...shape, stream: { resolution: 0.01 } });
    const game = defineNetcode({ entities: { mobs, flags: track((state) => state.flags, shape) } });
    const { interest } = streamedWorld(game, { radius: 10 });
    expect(() => interest.setRadius("a", { flags: 5 })).toThrow('names "flags", which every client has');
    expect(() => interest.setRadius("a", { mob: 5 })).toThrow("the tracked types are mobs, flags");
    expect(() => interest.setRadius("a", Number.NaN)).toThrow("radius of mobs is NaN. Give a number above 0");
    expect(() => interest.setImportance("a", { flags: 2 })).toThrow('names "flags", which is not streamed');
    expect(() => interest.setImportance(undefined, 2)).toThrow("a client or its session id");
    expect(() => streamedWorld(game, { radius: { flags: 5 } })).toThrow(/"flags", which is not streamed.*StateView/);
    expect(() => streamedWorld(game, { importance: 0 })).toThrow("importance of mobs is 0");
  });
});
