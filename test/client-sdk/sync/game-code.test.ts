import { angle, axis, button, choice, defineNetcode, track } from "colyseus-netcode";
import { predictSpawn } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { arena, duel } from "../../rollback/fixtures.js";
import { defineRange, fireAtTarget, simulate, simulateRange, walk } from "../../support/range.js";
import { version, versions } from "../../support/versions.js";

/** A room of heroes with these fields. `dress` gives one its values. */
async function camp(v, fields, dress, spec, defaults = {}) {
  const Hero = v.defineSchema({ x: "float64", y: "float64", ...fields }, defaults);
  const State = v.defineSchema({ heroes: { map: Hero } });
  const heroes = track((state) => state.heroes, { position: ["x", "y"], ...spec });
  const game = defineNetcode({ input: { move: axis() }, entities: { heroes } });
  class Camp extends withNetcode(v.Room, game) {
    onCreate() {
      this.setState(new State());
    }
    onJoin({ sessionId }) {
      dress(this.state.heroes.set(sessionId, new Hero()).get(sessionId));
    }
  }
  const { sim, room, join } = await simulate(v, Camp, game);
  const player = await join({ link: "broadband" });
  return { sim, room, join, player, hero: room.state.heroes.get(player.id) };
}

describe.each(versions)("on $name", (v) => {
  const Stat = v.defineSchema({ grip: "float32" }, { grip: 0.92 });
  const quantised = v.schema.t?.quantized && { quantized: { min: 0, max: 1, bits: 8 } };
  const grip = (hero) => hero.grip;
  const set = (value) => (hero) => (hero.grip = value);

  test.each([
    ["a number", "number", set(0.92), grip],
    ["a float32", "float32", set(0.92), grip],
    ["an integer", "uint8", set(2.5), grip],
    ...(quantised ? [["a quantised number", { type: quantised }, set(0.92), grip]] : []),
    ["a nested field", Stat, () => {}, (hero) => hero.grip.grip],
    ["a field in a map", { map: Stat }, (hero) => hero.grip.set("a", new Stat()), (hero) => hero.grip.get("a").grip],
    ["an array's number", ["number"], (hero) => hero.grip.push(0.92), (hero) => hero.grip[0]],
    ["a map's integer", { map: "int8" }, (hero) => hero.grip.set("a", 2.5), (hero) => hero.grip.get("a")],
  ])("a step that reads %s, which the wire rounds, causes no correction", async (name, type, dress, read) => {
    const step = (hero, _, { dt }) => (hero.x += read(hero) * dt);
    let given;
    const { sim, player, hero } = await camp(
      v,
      { grip: type },
      (hero) => [dress(hero), (given = read(hero))],
      {
        predict: { fields: ["x"], step },
      },
      name.includes("quantised") ? { grip: 0 } : {},
    );
    sim.advance(2000);
    expect(hero.x).toBeGreaterThan(1.5);
    expect(player.net.stats.corrections).toBe(0);
    expect(read(hero)).toBe(given);
    if (name.includes("quantised")) expect(given).not.toBe(0.92);
  });

  test("rounding for a step sends nothing", async () => {
    const spec = { predict: { fields: ["x"], step: () => {} } };
    const { sim, room } = await camp(v, { grip: "float32" }, set(0.92), spec);
    sim.advance(1000);
    const changed = [];
    room.netcode.onTick(({ tick }) => tick % 10 || changed.push(room.broadcastPatch()));
    sim.advance(1000);
    expect(new Set(changed)).toEqual(new Set([false]));
  });

  describe.each(["float64", "float32", "number"])("a %s", (type) => {
    test.each([Infinity, -Infinity])("that is %d is held, and never drawn as NaN", async (endless) => {
      const names = ["x", "fuel", "yaw", "qx"];
      const fields = Object.fromEntries([...names, "qy", "qz", "qw"].map((name) => [name, type]));
      const { sim, join, player, hero } = await camp(v, fields, () => {}, {
        fields: { fuel: "linear", yaw: "angle" },
        rotation: { quaternion: ["qx", "qy", "qz", "qw"] },
        predict: { fields: names, step: () => {} },
      });
      const watcher = await join({ fps: 144 });
      sim.advance(500);
      const drawn = new Set();
      for (const client of [player, watcher]) {
        client.onFrame = () => {
          for (const name of names) drawn.add(client.net.entities.heroes.get(player.id)[name] + 0);
        };
      }
      for (const value of [endless, 0]) {
        for (const name of names) hero[name] = value;
        sim.advance(500);
      }
      // Schema sends an infinite "number" as the largest safe integer.
      expect(drawn).toEqual(new Set([0, type === "number" ? Math.sign(endless) * Number.MAX_SAFE_INTEGER : endless]));
    });
  });

  test("seen gives a step the other players only", async () => {
    const met = new Set();
    const step = (player, _, { id, seen }) => {
      for (const [other] of seen("players")) met.add(`${id} ${other}`);
      player.x += 0.1;
    };
    const { sim, join } = await simulateRange({ v, game: defineRange({ step }) });
    const [a, b] = [await join(), await join()];
    sim.advance(500);
    expect(met).toEqual(new Set([`${a.id} ${b.id}`, `${b.id} ${a.id}`]));
  });
});

test("an entity at Infinity does not hide others from a shot", async () => {
  const { sim, room, join } = await simulateRange();
  room.addTarget("target");
  for (let index = 0; index < 100; index++) room.addTarget(`far ${index}`, { x: index ? 5 + index : Infinity });
  const player = await join();
  sim.advance(500);
  player.onFrame = () => fireAtTarget(player);
  sim.advance(500);
  expect(new Set(room.shots.map(({ verdict }) => verdict.id))).toEqual(new Set(["target"]));
});

describe("a tap keeps the values given with it", () => {
  const input = {
    cast: button({ once: true }),
    block: button(),
    spell: choice(["none", "ice", "fire"]),
    aim: angle({ degrees: true }),
    move: axis(),
  };
  const MODELS = {
    async "state sync"(tickRate, heard) {
      const { sim, room, join } = await simulateRange({ game: defineRange({ input, tickRate, step: () => {} }) });
      room.netcode.onInput((_, given) => heard.push(given));
      return { sim, client: await join({ fps: 144 }) };
    },
    async rollback(tickRate, heard) {
      const step = (world, inputs) => world.heard.push(...[...inputs.values()].filter((it) => it.cast || it.block));
      const { sim, server, join } = await arena(duel({ input, tickRate, init: () => ({ heard: [] }), step }));
      sim.everyFrame(() => heard.splice(0, Infinity, ...server.world.heard));
      return { sim, client: await join({ fps: 144 }) };
    },
  };

  /** Gives `frames` 20 times, each for one render frame, and `rest` in between. Returns the inputs with a button down. */
  async function play(model, tickRate, frames, rest = {}) {
    const heard = [];
    const { sim, client } = await MODELS[model](tickRate, heard);
    sim.advance(2000);
    let frame = 0;
    client.onFrame = () => {
      client.input = (frame < 20 * 41 && frames[frame % 41]) || rest;
      frame++;
    };
    sim.advance(7000);
    return heard.filter(({ cast, block }) => cast || block);
  }

  describe.each(Object.keys(MODELS))("in %s", (model) => {
    test.each([{}, { spell: "none", aim: 0 }])("when the next render frame gives %o", async (rest) => {
      const tap = { cast: true, spell: "ice", aim: 90 };
      expect(await play(model, 60, [tap], rest)).toMatchObject(Array(20).fill(tap));
    });

    test("and takes the others from the latest render frame", async () => {
      const heard = await play(model, 20, [{ cast: true, spell: "ice" }], { move: 1 });
      expect(heard.filter(({ spell }) => spell === "ice")).toHaveLength(20);
      expect(heard.filter(({ move }) => move === 1).length).toBeGreaterThan(12);
    });

    test("when another tap in the same tick gives others", async () => {
      const taps = [
        { cast: true, spell: "ice" },
        { block: true, spell: "fire" },
      ];
      expect(await play(model, 20, taps)).toMatchObject(Array(20).fill(taps).flat());
    });

    test("when the same button is down again by the next tick, with others", async () => {
      const [ice, fire] = ["ice", "fire"].map((spell) => ({ cast: true, spell }));
      expect(await play(model, 60, [ice, {}, fire])).toMatchObject(Array(20).fill([ice, fire]).flat());
    });
  });
});

describe("the game's code throws on the client", () => {
  const fail = () => {
    throw new Error("oops");
  };
  const isClient = (body) => body.constructor === Object;
  const CASES = {
    step: { game: { step: (body, ...rest) => (isClient(body) ? fail() : walk(body, ...rest)) } },
    simulate: { game: { targets: { simulate: (target, dt) => (target.hp === 13 ? fail() : (target.x += dt)) } } },
    "a bodies factory": { options: { bodies: { players: fail } } },
    "a body's setter": { options: { bodies: { players: () => Object.defineProperty({}, "x", { set: fail }) } } },
    "a body's getter": {
      options: { bodies: { players: () => Object.defineProperty({}, "x", { get: fail, set() {} }) } },
    },
    "a listener": { listen: (net) => ["update", "enter", "event"].map((name) => net.on(name, fail)) },
  };

  describe.each(["listens", "does not listen", "throws in its listener"])("and the game %s for errors", (how) => {
    test.each(Object.keys(CASES))("%s does not stop the rest", async (name) => {
      const { game, options, listen } = CASES[name];
      const { sim, room, join } = await simulateRange({ v: version("0.18"), game: defineRange(game) });
      room.addTarget("cursed", { hp: 13 });
      const target = room.addTarget("target");
      room.netcode.onTick(({ dt }) => (target.x += dt));
      const { net, id, stopLoop } = await join({ link: "broadband", options });
      stopLoop();
      listen?.(net);
      const errors = new Set();
      if (how !== "does not listen") net.on("error", how === "listens" ? ({ message }) => errors.add(message) : fail);
      const xs = [];
      sim.everyFrame((nowMs) => {
        try {
          net.update(nowMs, { forward: 1 });
        } catch (error) {
          errors.add(error.message);
        }
        xs.push(net.entities.targets.get("target")?.x);
      });
      sim.advance(2000);

      expect([net.connected, ...errors]).toEqual([true, "oops"]);
      expect(new Set(xs.slice(-30)).size).toBe(30);
      expect([net.entities.targets.size, net.entities.players.has(id)]).toEqual([2, true]);
      expect(room.state.players.get(id).z).toBeGreaterThan(5);
    });
  });

  test("an owner function is not run for drawing", async () => {
    const { sim, player } = await camp(version("0.18"), {}, () => {}, {
      owner: (hero, id) => (hero.constructor.name === "Defined" ? id : fail()),
      predict: { fields: ["x"], step: (hero) => hero.x++ },
    });
    sim.advance(500);
    expect(player.net.entities.heroes.get(player.id).x).toBeGreaterThan(10);
  });

  test("a predicted spawn whose simulate throws is still withdrawn", async () => {
    const { sim, join } = await simulateRange({ game: defineRange({ targets: { simulate: fail } }) });
    const { net } = await join();
    net.on("error", () => {});
    sim.advance(500);
    const spawn = predictSpawn(net, net.send("fire", {}), "targets", { x: 0, y: 0, z: 0, yaw: 0 });
    sim.advance(500);
    expect([spawn.status, net.entities.targets.size]).toEqual(["withdrawn", 0]);
  });
});
