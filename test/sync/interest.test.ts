import { axis, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { namedRandom } from "../../src/testing/link.js";
import { cycle, Looks } from "../support/looks.js";
import { silenceWarnings, simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";

const shape = { position: ["x", "y"], fields: { hp: "hold" }, hitboxes: { body: sphere({ radius: 0.5 }) } };
const game = defineNetcode({
  input: { run: axis() },
  entities: {
    players: track((state) => state.players, {
      ...shape,
      owner: "owner",
      predict: { fields: ["x"], step: (unit, { run }, { dt }) => (unit.x += 20 * run * dt) },
    }),
    mobs: track((state) => state.mobs, shape),
  },
});

function defineWorld(v, interest = {}, { mobs = "map", view = true } = {}) {
  const secret = view ? { type: "uint8", view: 2 } : "uint8";
  const Unit = v.defineSchema({ x: "number", y: "number", hp: "uint16", owner: "string", secret });
  const State = v.defineSchema({ players: { map: Unit, view }, mobs: { [mobs]: Unit, view } });
  const options = { maxRewindMs: 500, interest: { StateView: v.schema.StateView, radius: 10, ...interest } };
  return class extends withNetcode(v.Room, game, options) {
    Unit = Unit;
    errors = [];
    onCreate() {
      this.setState(new State());
    }
    onJoin(client, { at }) {
      if (at !== undefined) this.state.players.set(client.sessionId, new Unit({ x: at, owner: client.sessionId }));
      this.joined?.(client);
    }
    async onLeave(client) {
      await this.allowReconnection(client, 60).catch(() => {});
    }
    onUncaughtException(error) {
      this.errors.push(error.message);
    }
    mob(id, x, y = 0) {
      return this.state.mobs.set(id, new Unit({ x, y })).get(id);
    }
  };
}

const inState = (player, type = "mobs") => [...(player.connection.room.state[type]?.keys() ?? [])].sort();

describe.each(versions.slice(1))("an area of interest on $name", (v) => {
  async function start(interest?, schema?) {
    const { sim, room, join } = await simulate(v, defineWorld(v, interest, schema), game);
    const enter = async (at?, link = "clean") => {
      const player = await join({ link, joinOptions: { at } });
      return Object.assign(player, { client: room.clients.getById(player.id), own: room.state.players.get(player.id) });
    };
    /** What a player has once the room has settled. Its state and its picture must agree. */
    const sees = (player, type = "mobs") => {
      sim.advance(400);
      expect([...player.net.entities[type].keys()].sort()).toEqual(inState(player, type));
      return inState(player, type);
    };
    return { sim, room, enter, sees };
  }

  test("an entity comes at the radius, and goes only beyond the hysteresis", async () => {
    const { room, enter, sees } = await start();
    const player = await enter(0);
    const mob = room.mob("mob", 30);
    const seenAt = (x) => {
      mob.x = x;
      return sees(player).length === 1;
    };
    expect([10.5, 10, 10.9, 11.1, 10.5, 9].map(seenAt)).toEqual([false, true, true, false, false, true]);
    expect(player.net.entities.mobs.get("mob").x).toBe(9);
    room.mob("corner", 8, 8);
    expect(sees(player)).toEqual(["mob"]);
  });

  test("a teleport out of range never sends the new place, even from a timer inside the patch", async () => {
    const { sim, room, enter, sees } = await start();
    const player = await enter(0);
    const mob = room.mob("mob", 5);
    expect(sees(player)).toEqual(["mob"]);
    const decoded = player.connection.room.state.mobs.get("mob");
    room.onBeforePatch = () => (mob.x = 500);
    sim.advance(50);
    expect(sees(player)).toEqual([]);
    expect(decoded.x).toBe(5);
  });

  test("a player who respawns gets the new surroundings in the same patch", async () => {
    const { room, enter, sees } = await start();
    const player = await enter(0);
    room.mob("old", 5);
    room.mob("new", 505);
    expect(sees(player)).toEqual(["old"]);
    const patches = new Set();
    player.connection.room.onStateChange((state) =>
      patches.add(`${state.players.get(player.id).x} ${inState(player)}`),
    );
    player.own.x = 500;
    room.netcode.cut(player.own);
    expect(sees(player)).toEqual(["new"]);
    expect([...patches]).toEqual(["500 new"]);
  });

  test("a player has all that they own and what is around each, and keeps the area while dead", async () => {
    const { room, enter, sees } = await start();
    const player = await enter(0);
    room.state.players.set("drone", new room.Unit({ x: 300, owner: player.id }));
    for (const x of [5, 100, 305]) room.mob(`at ${x}`, x);
    expect(sees(player)).toEqual(["at 305", "at 5"]);
    room.state.players.delete("drone");
    expect(sees(player)).toEqual(["at 5"]);
    room.state.players.delete(player.id);
    expect(sees(player)).toEqual(["at 5"]);
    expect(sees(player, "players")).toEqual([]);
  });

  test("a spectator sees nothing until it follows a player, an entity or a point", async () => {
    const { room, enter, sees } = await start();
    const [player, spectator] = [await enter(0), await enter()];
    const { interest } = room.netcode;
    const [, far] = [5, 100, 200].map((x) => room.mob(`at ${x}`, x));
    expect(sees(spectator)).toEqual([]);
    interest.follow(spectator.client, player.id);
    expect([sees(spectator), sees(spectator, "players")]).toEqual([["at 5"], [player.id]]);
    interest.follow(spectator.id, far);
    expect(sees(spectator)).toEqual(["at 100"]);
    interest.centreOn(player.client, { x: 195, y: 0 });
    expect([sees(player), sees(player, "players")]).toEqual([["at 200"], [player.id]]);
    interest.follow(player.client);
    expect(sees(player)).toEqual(["at 5"]);
    expect(() => interest.centreOn(player.client, [Number.NaN, 0])).toThrow("finite numbers");
  });

  test("what the game adds to a view stays, whether it came before or after the entity was in range", async () => {
    const { room, enter, sees } = await start();
    const mobs = ["early", "late", "plain"].map((id) => room.mob(id, 5));
    room.joined = (client) => {
      client.view = new v.schema.StateView();
      client.view.add(mobs[0]);
    };
    const player = await enter(0);
    expect(sees(player)).toEqual(["early", "late", "plain"]);
    player.client.view.add(mobs[1]);
    for (const mob of mobs) mob.x = 50;
    expect(sees(player)).toEqual(["early", "late"]);
    expect(player.net.entities.mobs.get("late").x).toBe(50);
    mobs[0].x = 5;
    sees(player);
    for (const mob of mobs.slice(0, 2)) player.client.view.remove(mob);
    expect(sees(player)).toEqual(["early"]);
    mobs[0].x = 50;
    expect(sees(player)).toEqual([]);
  });

  test("the game's own tags work on an entity that is in range", async () => {
    const { sim, enter, sees } = await start();
    const [player, other] = [await enter(0), await enter(3)];
    const secretOf = (viewer) => viewer.connection.room.state.players.get(player.id).secret;
    player.own.secret = 7;
    sees(player);
    player.client.view.add(player.own, 2);
    sim.advance(200);
    expect([secretOf(player), secretOf(other) ?? 0]).toEqual([7, 0]);
    player.client.view.remove(player.own, 2);
    sees(player);
    Object.assign(player.own, { secret: 8, hp: 9 });
    expect(sees(player, "players")).toHaveLength(2);
    expect(secretOf(player)).not.toBe(8);
    expect(player.connection.room.state.players.get(player.id).hp).toBe(9);
  });

  test("an object that a pool puts back far away is not sent", async () => {
    const { room, enter, sees } = await start();
    const player = await enter(0);
    const mob = room.mob("first", 5);
    sees(player);
    room.state.mobs.delete("first");
    expect(sees(player)).toEqual([]);
    room.state.mobs.set("second", Object.assign(mob, { x: 500 }));
    expect(sees(player)).toEqual([]);
    expect(player.client.view.has(mob)).toBe(false);
    mob.x = 4;
    expect(sees(player)).toEqual(["second"]);
    expect(player.net.entities.mobs.get("second").x).toBe(4);
  });

  test("a key or an object that is used again within one patch leaves no ghost", async () => {
    const { room, enter, sees } = await start();
    const player = await enter(0);
    const [, pooled] = [room.mob("key", 5), room.mob("old", 6)];
    room.mob("twice", 7);
    expect(sees(player)).toEqual(["key", "old", "twice"]);
    room.mob("twice", 500);
    room.state.mobs.delete("twice");
    room.mob("key", 500);
    room.state.mobs.delete("old");
    room.state.mobs.set("new", Object.assign(pooled, { x: 500 }));
    expect(sees(player)).toEqual([]);
    room.mob("key", 3);
    pooled.x = 4;
    expect(sees(player)).toEqual(["key", "new"]);
    expect([...player.net.entities.mobs.values()].map(({ x }) => x).sort()).toEqual([3, 4]);
  });

  test("after a reconnection a client draws what is near it now", async () => {
    const { sim, room, enter, sees } = await start();
    const [player] = [await enter(0), await enter(1000)];
    const [leaves, comes, stays] = [room.mob("leaves", 5), room.mob("comes", 50), room.mob("stays", 1)];
    room.mob("dies", 2);
    sees(player);
    await player.connection.drop();
    [leaves.x, comes.x, stays.x] = [50, 5, 3];
    room.state.mobs.delete("dies");
    sim.advance(300);
    const sent = [];
    await player.reconnect();
    player.connection.room.onStateChange((state) => sent.push(state.mobs?.get("leaves")?.x));
    sim.advance(600);
    expect([...player.net.entities.mobs].map(([id, { x }]) => `${id} ${x}`).sort()).toEqual(["comes 5", "stays 3"]);
    expect(sent).not.toContain(50);
  });

  test("types have their own radii, and a filter hides what is in range", async () => {
    const filter = (_client, mob) => {
      if (mob.hp === 2) throw new Error("a careless filter");
      return mob.hp === 0;
    };
    const { room, enter, sees } = await start({ radius: { players: 100, mobs: 10 }, filter });
    const [player] = [await enter(0), await enter(90)];
    const [, sneak, odd] = [room.mob("far", 90), room.mob("sneak", 1), room.mob("odd", 2), room.mob("plain", 3)];
    expect([sees(player), sees(player, "players").length]).toEqual([["odd", "plain", "sneak"], 2]);
    [sneak.hp, odd.hp, player.own.hp] = [1, 2, 1];
    expect([sees(player), sees(player, "players").length]).toEqual([["plain"], 2]);
    expect(room.errors).toContain("a careless filter");
  });

  test("one client's own radius changes what it has, and no other's", async () => {
    const { room, enter, sees } = await start();
    const [sniper, other] = [await enter(0), await enter(0)];
    room.mob("far", 90);
    room.netcode.interest.setRadius(sniper.client, { mobs: 100 });
    expect([sees(sniper), sees(other)]).toEqual([["far"], []]);
    room.netcode.interest.setRadius(sniper.client);
    expect(sees(sniper)).toEqual([]);
  });

  test("a crowd that fills more than Colyseus's own buffer arrives whole", async () => {
    silenceWarnings();
    const { room, enter, sees } = await start();
    const players = [await enter(0), await enter(1), await enter(2)];
    for (let i = 0; i < 900; i++) room.mob(`mob ${i}`, 50 + i / 1000, 0.25);
    sees(players[0]);
    for (const player of players) player.own.x += 50;
    for (const player of players) expect(sees(player)).toHaveLength(900);
    await players[0].connection.drop();
    await players[0].reconnect();
    expect(sees(players[0])).toHaveLength(900);
  });

  test.each(["map", "array"])("drawn equals tested while a %s of entities churns at the edge", async (mobs) => {
    const warnings = silenceWarnings();
    const { sim, room, enter } = await start({}, { mobs });
    const looks = new Looks(room);
    const random = namedRandom(7, mobs);
    const all = () => [...room.state.mobs.values()];
    let made = 0;
    const spawn = () => {
      const mob = new room.Unit({ x: 60 * random() - 30, y: 20 * random() - 10, hp: ++made });
      if (mobs === "map") room.state.mobs.set(`m${made % 70}`, mob);
      else room.state.mobs.push(mob);
    };
    for (let i = 0; i < 60; i++) spawn();
    const stop = room.netcode.onTick(({ dt, tick }) => {
      for (const mob of all()) mob.x += Math.sin(tick / 40 + mob.hp) * 10 * dt;
      const victim = all()[Math.floor(random() * all().length)];
      if (tick % 11 === 0) room.netcode.cut(Object.assign(victim, { x: 60 * random() - 30 }));
      if (tick % 7 !== 0) return;
      if (mobs === "map") room.state.mobs.delete(`m${Math.floor(random() * 70)}`);
      else room.state.mobs.splice(all().indexOf(victim), 1);
      spawn();
    });
    const players = [await enter(0, "mobile"), await enter(8, "broadband")];
    for (const player of players) looks.follow(player, (nowMs) => (player.input = { run: cycle(nowMs, 900, [1, -1]) }));
    sim.advance(6000);
    stop();
    for (const player of players) Object.assign(player, { onFrame() {}, input: { run: 0 } });
    sim.advance(1000);
    looks.expectRewoundAsDrawn({ atLeast: 200 });
    for (const { net, own } of players) {
      const within = (radius) => all().flatMap((mob) => (Math.hypot(mob.x - own.x, mob.y) <= radius ? mob.hp : []));
      const drawn = [...net.entities.mobs.values()].map(({ hp }) => hp);
      expect(drawn).toEqual(expect.arrayContaining(within(10)));
      expect(within(11)).toEqual(expect.arrayContaining(drawn));
      expect(drawn.length).toBeGreaterThan(3);
    }
    expect([...warnings, ...room.errors]).toEqual([]);
  });

  test("nested positions come and go whole, in a type of their own beside an untagged one", async () => {
    const warnings = silenceWarnings();
    const Place = v.defineSchema({ x: "number", y: "number" });
    const Unit = v.defineSchema({ at: Place });
    const State = v.defineSchema({ players: { map: Unit }, mobs: { map: Unit, view: true } });
    const [players, mobs] = ["players", "mobs"].map((name) =>
      track((state) => state[name], { position: ["at.x", "at.y"] }),
    );
    const nested = defineNetcode({ entities: { players, mobs } });
    class World extends withNetcode(v.Room, nested, {
      interest: { StateView: v.schema.StateView, radius: { mobs: 10 } },
    }) {
      onCreate() {
        this.setState(new State());
        this.netcode.onTick(({ tick }) => {
          if (tick % 10 === 0) this.state.mobs.set(`m${(tick / 10) % 13}`, new Unit());
          for (const [id, { at }] of this.state.mobs) at.x = 20 * Math.sin(tick / 30 + Number(id.slice(1)));
        });
      }
      onJoin(client) {
        this.state.players.set(client.sessionId, new Unit());
      }
    }
    const { sim, room, join } = await simulate(v, World, nested);
    const looks = new Looks(room);
    looks.follow(await join({ link: "broadband" }));
    sim.advance(5000);
    looks.expectRewoundAsDrawn();
    const drawn = looks.all.flatMap((look) => Object.values(look.drawn.mobs).map(({ at }) => Math.abs(at.x)));
    expect(drawn.length).toBeGreaterThan(100);
    expect(Math.max(...drawn)).toBeLessThanOrEqual(11);
    expect(warnings).toEqual([]);
  });

  test("a collection with no view tag is refused when the room is created", async () => {
    await expect(v.simulate(defineWorld(v, {}, { view: false }))).rejects.toThrow(
      /players.*Put @view\(\) on its field/,
    );
  });
});

test("Colyseus 0.15 is refused, with or without a StateView from elsewhere", async () => {
  const old = version("0.15");
  expect(() => defineWorld(old, {}, { view: false })).toThrow("Colyseus 0.16 or later");
  const { StateView } = version("0.16").schema;
  await expect(old.simulate(defineWorld(old, { StateView }, { view: false }))).rejects.toThrow(
    "came with Colyseus 0.16",
  );
});

describe("one radius with no StateView", () => {
  const position = ["x", "y"];
  const mobs = track((state) => state.mobs, { position, stream: { resolution: 0.01 } });
  const mixed = defineNetcode({
    entities: { players: track((state) => state.players, { position, stream: undefined }), mobs },
  });
  function defineMixed(v, view) {
    const Unit = v.defineSchema({ x: "number", y: "number" });
    const State = v.defineSchema({ players: { map: Unit, view } });
    return class extends withNetcode(v.Room, mixed, { interest: { radius: 10 } }) {
      onCreate() {
        const plain = new Map([5, 50].map((x) => [`at ${x}`, { x, y: 0 }]));
        this.setState(Object.assign(new State(), { mobs: plain }));
        this.state.players.set("far", new Unit({ x: 500, y: 0 }));
      }
      onJoin(client) {
        this.state.players.set(client.sessionId, new Unit({ x: 0, y: 0 }));
      }
    };
  }

  test.each(versions)("manages the streamed types, round a schema player, on $name", async (v) => {
    const { sim, join } = await simulate(v, defineMixed(v, false), mixed);
    const { net } = await join();
    sim.advance(400);
    expect([[...net.entities.mobs.keys()], net.entities.players.has("far")]).toEqual([["at 5"], true]);
  });

  test("is refused for a collection with a view tag, which nobody would see", async () => {
    const v = version("0.18");
    await expect(v.simulate(defineMixed(v, true))).rejects.toThrow(
      /players.*needs StateView for a collection with @view/,
    );
  });
});

test.each([
  [{ radius: 0 }, "radius of players is 0"],
  [{ radius: undefined }, "radius of players is undefined"],
  [{ radius: { mob: 5 } }, 'names "mob", and the tracked types are players, mobs'],
  [{ hysteresis: 5 }, "from 0 to 1"],
])("the option %o is refused by name", (interest, message) => {
  expect(() => defineWorld(version("0.16"), interest)).toThrow(message);
});

test.each(versions.slice(1))(
  "a stream of a list that is made from a hidden collection keeps to the views, on $name",
  async (v) => {
    const select = (state) => [...state.units.values()].filter(({ hp }) => hp > 0);
    const units = track(select, { position: ["x", "y"], stream: { resolution: 0.01 } });
    const listed = defineNetcode({ entities: { units } });
    const Unit = v.defineSchema({ hp: "uint8" });
    const State = v.defineSchema({ units: { map: Unit, view: true } });
    class World extends withNetcode(v.Room, listed, { interest: { radius: 10 } }) {
      onCreate() {
        this.setState(new State());
        for (const x of [1, 2, 50]) this.state.units.set(`at ${x}`, Object.assign(new Unit({ hp: 1 }), { x, y: 0 }));
      }
      onJoin(client) {
        client.view = new v.schema.StateView();
        for (const x of [1, 50]) client.view.add(this.state.units.get(`at ${x}`));
        this.netcode.interest.centreOn(client, [0, 0]);
      }
    }
    const { sim, join } = await simulate(v, World, listed);
    const { net } = await join();
    sim.advance(400);
    expect([...net.entities.units.values()].map(({ x }) => x)).toEqual([1]);
  },
);
