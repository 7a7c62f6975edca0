import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { clientOf } from "../support/internals.js";
import { Looks } from "../support/looks.js";
import { defineRange, rangeRoom, simulate, simulateRange, strafe } from "../support/range.js";
import { versions } from "../support/versions.js";
import { live, until, watchConsole } from "./live.js";

const game = defineRange();

describe.each(versions)("a room on $name", (v) => {
  const Body = v.defineSchema({ x: "number", y: "number", z: "number", yaw: "number", vy: "number" });
  const Target = v.defineSchema({ x: "number", y: "number", z: "number", yaw: "number", vx: "number", hp: "uint8" });
  const State = v.defineSchema({ players: { map: Body }, targets: { map: Target } });

  // Timers are compared in virtual time, where the two rooms must agree to the millisecond.
  describe("keeps the game's own timers and deltaTime", () => {
    const SETUPS = {
      "a simulation": (room, simulation) => room.setSimulationInterval(simulation),
      "a simulation at 20 Hz, with patches off": (room, simulation) => {
        room.setSimulationInterval(simulation, 50);
        room.setPatchRate(0);
      },
      "a simulation that starts later": (room, simulation) => {
        setTimeout(() => room.setSimulationInterval(simulation), 500);
      },
      "no simulation": () => {},
    };

    async function run(Base, setup) {
      const log = { deltas: [], intervals: 0, timeouts: 0 };
      class Timed extends Base {
        onCreate() {
          this.setState(new State());
          setup(this, (deltaMs) => log.deltas.push(deltaMs));
          this.clock.setInterval(() => log.intervals++, 400);
          this.clock.setTimeout(() => log.timeouts++, 1000);
        }
      }
      const sim = await v.simulate(Timed);
      sim.advance(3120);
      log.patchRate = sim.room.patchRate;
      await sim.dispose();
      // The first is the time since the last patch, whenever that was.
      return { ...log, deltas: log.deltas.slice(1), leaked: sim.pendingTimers };
    }

    test.each(Object.keys(SETUPS))("with %s", async (name) => {
      const plain = await run(v.Room, SETUPS[name]);
      expect(plain).toMatchObject({ intervals: 7, timeouts: 1 });
      expect(await run(withNetcode(v.Room, game), SETUPS[name])).toEqual(plain);
    });
  });

  test("follows a change of patchRate, in whole ticks", async () => {
    const { sim, room, join } = await simulateRange({ v, setup: (room) => strafe(room, room.addTarget("target")) });
    const { net } = await join();
    let stamps = 0;
    clientOf(net).hooks.on("stamp", () => stamps++);
    const rates = [50, 100, 16, 0, 40].map((rateMs) => {
      if (v.name === "0.15") room.setPatchRate(rateMs);
      else room.patchRate = rateMs;
      sim.advance(500);
      stamps = 0;
      sim.advance(1000);
      return stamps;
    });
    expect(rates).toEqual([20, 10, 60, 0, 30]);
  });

  test("records what onBeforePatch and the clock's timers change", async () => {
    const setup = (room) => {
      const target = room.addTarget("target");
      room.onBeforePatch = () => (target.x += 0.1);
      room.clock.setInterval(() => (target.y += 0.1), 30);
    };
    const { sim, room, join } = await simulateRange({ v, setup });
    const looks = new Looks(room);
    looks.follow(await join());
    sim.advance(2000);
    looks.expectRewoundAsDrawn();
  });

  test("follows a state, and then a collection, that the game replaces", async () => {
    const { sim, room, join } = await simulateRange({ v, setup: (room) => room.addTarget("old") });
    sim.advance(200);
    room.setState(new room.state.constructor());
    strafe(room, room.addTarget("second"));
    const looks = new Looks(room);
    const { net } = looks.follow(await join({ link: "broadband" }));
    sim.advance(1000);
    expect([...net.entities.targets.keys()]).toEqual(["second"]);
    room.state.targets = new v.schema.MapSchema();
    room.addTarget("third");
    sim.advance(1000);
    expect([...net.entities.targets.keys()]).toEqual(["third"]);
    looks.expectRewoundAsDrawn();
  });

  test("keeps an array's ids through late joins and a reconnection", async () => {
    const game = defineNetcode({ entities: { rocks: track((state) => state.rocks, { position: ["x", "y"] }) } });
    const Field = v.defineSchema({ rocks: [Body] });
    class Rocks extends withNetcode(v.Room, game, { maxRewindMs: 500 }) {
      onCreate() {
        this.setState(new Field());
        this.netcode.onTick(({ tick }) => {
          const { rocks } = this.state;
          for (const rock of rocks) rock.x += 0.1;
          if (tick % 18 === 0) rocks.push(new Body({ y: tick }));
          if (tick % 30 === 3 && rocks.length > 1) rocks.shift();
        });
      }
      async onLeave(client) {
        await this.allowReconnection(client, 60).catch(() => {});
      }
    }
    const { sim, room, join } = await simulate(v, Rocks, game);
    const looks = new Looks(room);
    const player = looks.follow(await join());
    for (let joiners = 0; joiners < 3; joiners++) {
      sim.advance(430);
      looks.follow(await join({ link: "broadband" }));
    }
    await player.connection.drop();
    sim.advance(2000);
    await player.reconnect();
    sim.advance(2000);
    looks.expectRewoundAsDrawn({ mayAdjust: true });
    expect(looks.exact.at(-1).drawn.rocks).not.toEqual({});
  });

  test.runIf(v.name >= "0.17")(
    "keeps a session through onDrop and onReconnect, and ends it with the seat",
    async () => {
      const calls = [];
      class Dropping extends rangeRoom(v, game, { setup: (room) => (room.autoDispose = false) }) {
        onDrop(client) {
          calls.push("drop");
          this.allowReconnection(client, 10);
        }
        onReconnect() {
          calls.push("reconnect");
        }
        onLeave() {
          calls.push("leave");
        }
      }
      const { sim, room, join } = await simulate(v, Dropping, game);
      const player = Object.assign(await join({ link: "broadband" }), { input: { forward: 1 } });
      sim.advance(1000);
      await player.connection.drop();
      await player.reconnect();
      const { z } = room.state.players.get(player.id);
      sim.advance(1000);
      expect(room.state.players.get(player.id).z).toBeGreaterThan(z + 3);
      await player.connection.drop();
      expect(room.netcode.clientStats(player.id).connected).toBe(false);
      await sim.advanceAsync(11_000);
      expect(room.netcode.clientStats(player.id)).toBeUndefined();
      expect(calls).toEqual(["drop", "reconnect", "drop", "leave"]);
    },
  );

  test("warns once if the game's loop does not run at tickRate, and keeps time when it pauses", async () => {
    const lines = watchConsole();
    const setup = (room) => room.setSimulationInterval(() => room.netcode.tick(), 50);
    const { sim, room, join } = await simulateRange({ v, setup });
    await join();
    sim.advance(11_000);
    expect(lines.filter((line) => line.includes("tickRate"))).toEqual([
      "colyseus-netcode: netcode.tick() is called 20 times a second, and the definition's tickRate is 60. Make them equal.",
    ]);
    room.setSimulationInterval(() => {});
    const pausedMs = room.netcode.nowMs;
    sim.advance(5000);
    expect(5000 - (room.netcode.nowMs - pausedMs)).toSatisfy((lostMs) => lostMs > -100 && lostMs < 350);
  });

  test.each(["methods", "class fields"])("runs its hooks, written as %s, once each", async (style) => {
    const calls = [];
    const hooks = {
      async onCreate() {
        await new Promise((resolve) => setTimeout(resolve, 30));
        this.setState(new State());
        this.netcode.onTick(() => calls.includes("create") || calls.push("early tick"));
        await new Promise((resolve) => setTimeout(resolve, 30));
        calls.push("create");
      },
      onJoin(client) {
        this.state.players.set(client.sessionId, new Body());
        calls.push("join");
      },
      onLeave: () => calls.push("leave"),
      onDispose: () => calls.push("dispose"),
    };
    class Hooked extends withNetcode(v.Room, game) {}
    Object.assign(Hooked.prototype, hooks);
    class Fielded extends withNetcode(v.Room, game) {
      onCreate = () => hooks.onCreate.call(this);
      onJoin = (client) => hooks.onJoin.call(this, client);
      onLeave = hooks.onLeave;
      onDispose = hooks.onDispose;
    }
    const match = await live(v, style === "methods" ? Hooked : Fielded, game);
    const player = await match.join();
    await match.expectExact(player, 3);
    await player.room.leave();
    await until(() => calls.includes("dispose"));
    expect(calls).toEqual(["create", "join", "leave", "dispose"]);
    await until(() => match.room.netcode.clientStats(player.id) === undefined);
  });

  test.runIf(v.name !== "0.15")("takes its state as a class field", async () => {
    class Fielded extends withNetcode(v.Room, game) {
      state = new State();
      patchRate = 100;
      onJoin(client) {
        this.state.players.set(client.sessionId, new Body({ x: 4 }));
      }
    }
    const match = await live(v, Fielded, game);
    const { net, id } = await match.join();
    await until(() => net.entities.players.get(id)?.x === 4);
    expect(match.room.patchRate).toBe(100);
  });

  test("refuses to be created with a definition that names a missing field", async () => {
    watchConsole();
    const typo = defineRange({ targets: { fields: { hpp: "hold" } } });
    const { server } = await live(v, rangeRoom(v, typo), typo);
    await expect(server.join("game")).rejects.toThrow(/has no field "hpp"/);
  });

  test("hands what the game's handlers throw to onUncaughtException, and plays on", async () => {
    const caught = new Set();
    const setup = (room) => {
      room.netcode.onTick(() => JSON.parse("tick"));
      room.netcode.onAction("sync", () => JSON.parse("sync"));
      room.netcode.onAction("async", async () => JSON.parse("async"));
    };
    class Catching extends rangeRoom(v, game, { setup }) {
      onUncaughtException(error, method) {
        caught.add(`${method} ${error.cause.name} ${error.message.match(/"(\w+)"/)[1]}`);
      }
    }
    const match = await live(v, Catching, game);
    const player = await match.join();
    player.net.send("sync");
    player.net.send("async");
    await match.expectExact(player, 3);
    expect([...caught].sort()).toEqual([
      "onMessage SyntaxError async",
      "onMessage SyntaxError sync",
      `${v.name === "0.18" ? "setTimestep" : "setSimulationInterval"} SyntaxError tick`,
    ]);
  });
});
