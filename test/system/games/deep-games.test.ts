import { axis, box, button, capsule, choice, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { clientOf } from "../../support/internals.js";
import { cycle, Looks, OPTIONS } from "../../support/looks.js";
import { simulate } from "../../support/range.js";
import { versions } from "../../support/versions.js";

describe.each(versions)("3D games on $name", (v) => {
  test("one map of players, monsters and loot, moved by messages, at 10 patches a second", async () => {
    const game = defineNetcode({
      entities: {
        things: track((state) => state.things, {
          position: ["x", "y", "z"],
          rotation: { yaw: "rot" },
          fields: { kind: "hold", health: "hold", item: "hold" },
          hitboxes: { body: sphere({ radius: 0.5 }) },
        }),
      },
    });
    const Thing = v.defineSchema({ kind: "string", x: "number", y: "number", z: "number" });
    const extend = (fields) => {
      class Kind extends Thing {}
      for (const [name, type] of Object.entries(fields)) v.schema.type(type)(Kind.prototype, name);
      return (values) => Object.assign(new Kind(), values);
    };
    const hero = extend({ rot: "number", health: "uint8" });
    const monster = extend({ health: "int16", rot: "float32" });
    const loot = extend({ item: "string" });
    const State = v.defineSchema({ things: { map: Thing } });
    class Dungeon extends withNetcode(v.Room, game, OPTIONS) {
      onCreate() {
        this.setState(new State());
        this.setPatchRate(100);
        const { things } = this.state;
        things.set("rat", monster({ kind: "monster", z: -5, rot: 0, health: 300 }));
        things.set("chest", loot({ kind: "loot", x: 40, item: "sword" }));
        this.onMessage("move", (client, { dx }) => {
          things.get(client.sessionId).x += dx;
          things.get(client.sessionId).rot += dx;
        });
        this.clock.setInterval(() => {
          things.get("rat").x += 0.21;
          things.get("rat").rot += 0.1;
        }, 100);
        this.netcode.onAction("attack", (_client, shot, seen) => {
          const verdict = seen.confirmHitscan(shot);
          if (verdict.hit) verdict.entity.health -= 10;
        });
      }
      onJoin(client) {
        this.state.things.set(client.sessionId, hero({ kind: "player", rot: 0, health: 100 }));
      }
    }
    const { sim, room, join } = await simulate(v, Dungeon, game);
    const looks = new Looks(room);
    const player = await join({ link: "mobile" });
    looks.follow(player, () => player.connection.room.send("move", { dx: -0.03 }));
    sim.advance(3000);
    const [own, rat] = [player.id, "rat"].map((id) => player.net.entities.things.get(id));
    player.net.send("attack", { origin: own, direction: [rat.x - own.x, 0, rat.z - own.z] });
    sim.advance(1000);

    looks.expectRewoundAsDrawn();
    expect(rat).toMatchObject({ kind: "monster", health: 290, item: undefined });
    expect(player.net.entities.things.get("chest")).toMatchObject({ x: 40, rot: 0, item: "sword" });
    expect(own.x).toBeLessThan(-5);
    expect(room.netcode.stats().tickMs.count).toBe(0);
  });

  test("clients send their own nested position and quaternion, and the server has no loop", async () => {
    const game = defineNetcode({
      entities: {
        avatars: track((state) => state.avatars, {
          position: ["position.x", "position.y", "position.z"],
          rotation: { quaternion: ["rotation.x", "rotation.y", "rotation.z", "rotation.w"] },
          hitboxes: { nose: sphere({ at: [0, 0, -2], radius: 0.1 }) },
        }),
      },
    });
    const Vector = v.defineSchema({ x: "number", y: "number", z: "number" });
    const Quaternion = v.defineSchema({ x: "number", y: "number", z: "number", w: "number" }, { w: 1 });
    const Avatar = v.defineSchema({ position: Vector, rotation: Quaternion });
    const State = v.defineSchema({ avatars: { map: Avatar } });
    class Lounge extends withNetcode(v.Room, game, OPTIONS) {
      hits = [];
      onCreate() {
        this.setState(new State());
        this.onMessage("pose", (client, { position, rotation }) => {
          const avatar = this.state.avatars.get(client.sessionId);
          Object.assign(avatar.position, position);
          avatar.rotation = new Quaternion(rotation);
        });
        this.netcode.onAction("poke", (_client, shot, seen) => this.hits.push(seen.confirmHitscan(shot).hitbox));
      }
      onJoin(client) {
        this.state.avatars.set(client.sessionId, new Avatar());
      }
    }
    const { sim, room, join } = await simulate(v, Lounge, game);
    const looks = new Looks(room);
    const dancer = await join({ link: "broadband" });
    dancer.onFrame = (nowMs) =>
      dancer.connection.room.send("pose", {
        position: { x: 3 * Math.sin(nowMs / 500), y: 1, z: -10 },
        rotation: { x: 0, y: Math.sin(nowMs / 600), z: 0, w: Math.cos(nowMs / 600) },
      });
    sim.advance(500);
    const watcher = looks.follow(await join({ link: "lopsided" }));
    for (let poke = 0; poke < 10; poke++) {
      sim.advance(430);
      const { position, rotation: q } = watcher.net.entities.avatars.get(dancer.id);
      const nose = [position.x - 4 * q.y * q.w, 1, position.z - 2 * (1 - 2 * q.y * q.y)];
      watcher.net.send("poke", { origin: [0, 0, 0], direction: nose });
    }
    sim.advance(200);

    looks.expectRewoundAsDrawn();
    expect(room.hits).toEqual(Array(10).fill("nose"));
    expect(room.netcode.stats().tickMs.count).toBe(0);
  });

  test("the truth is in plain objects, mirrored as int16 times 100, with no velocity in the schema", async () => {
    const game = defineNetcode({
      input: { thrust: axis(), hop: button() },
      entities: {
        karts: track((state) => state.karts, {
          position: ["x", "y", "z"],
          scale: 0.01,
          hitboxes: { body: box({ size: [1, 1, 1] }) },
          predict: {
            fields: ["x", "y", "z", "vx", "vy"],
            step(kart, { thrust, hop }, { dt }) {
              kart.vx += (thrust * 9 - kart.vx) * dt;
              kart.vy = kart.y > 0 ? kart.vy - 10 * dt : hop ? 4 : 0;
              kart.x += kart.vx * dt;
              kart.y = Math.max(0, kart.y + kart.vy * dt);
            },
          },
        }),
      },
    });
    const Kart = v.defineSchema({ x: "int16", y: "int16", z: "int16" });
    const State = v.defineSchema({ karts: { map: Kart } });
    class Race extends withNetcode(v.Room, game, OPTIONS) {
      truth = new Map();
      onCreate() {
        this.setState(new State());
        this.netcode.setBodies("karts", (_kart, id) => this.truth.get(id));
        this.netcode.onTick(() => {
          for (const [id, { x, y, z }] of this.truth) {
            Object.assign(this.state.karts.get(id), { x: x * 100, y: y * 100, z: z * 100 });
          }
        });
      }
      onJoin(client) {
        this.truth.set(client.sessionId, { x: 0, y: 0, z: 3.337 * this.truth.size, vx: 0, vy: 0 });
        this.state.karts.set(client.sessionId, new Kart());
      }
    }
    const { sim, room, join } = await simulate(v, Race, game);
    const looks = new Looks(room);
    const [driver, rival] = [await join({ link: "mobile" }), looks.follow(await join({ link: "broadband" }))];
    const exact = [];
    clientOf(rival.net).hooks.on("stamp", ({ extras }) =>
      exact.push(...(extras?.exact ?? []).map(([, , value]) => value)),
    );
    looks.follow(driver, (nowMs) => (driver.input = { thrust: cycle(nowMs, 900, [1, 0.3, -0.6]), hop: true }));
    sim.advance(5000);
    expect(driver.net.predicted("karts").vx).not.toBe(0);
    driver.onFrame = () => (driver.input = {});
    sim.advance(9000);

    looks.expectRewoundAsDrawn();
    expect(driver.net.stats.corrections).toBe(0);
    const { x } = room.truth.get(driver.id);
    expect(x).toBeGreaterThan(3);
    expect(driver.net.entities.karts.get(driver.id).x).toBeCloseTo(x, 2);
    expect(Math.abs(rival.net.entities.karts.get(driver.id).x - x)).toBeLessThan(0.011);
    expect(new Set(exact)).toEqual(new Set([0, 3.337]));
  });

  test("a step on the schema's own integers keeps its fractions and a field that is not sent", async () => {
    const game = defineNetcode({
      input: { thrust: axis() },
      entities: {
        karts: track((state) => state.karts, {
          position: ["x", "y"],
          scale: 0.01,
          predict: {
            fields: ["x", "speed"],
            step(kart, { thrust }, { dt }) {
              kart.speed += thrust * 70 * dt;
              kart.x += kart.speed * dt;
            },
          },
        }),
      },
    });
    class Kart extends v.defineSchema({ x: "int16", y: "int16" }) {
      speed = 0;
    }
    const State = v.defineSchema({ karts: { map: Object.getPrototypeOf(Kart) } });
    v.schema.type("uint8")(Kart.prototype, "lap");
    class Race extends withNetcode(v.Room, game, OPTIONS) {
      onCreate() {
        this.setState(new State());
      }
      onJoin(client) {
        this.state.karts.set(client.sessionId, new Kart());
      }
    }
    const { sim, room, join } = await simulate(v, Race, game);
    const looks = new Looks(room);
    const driver = Object.assign(await join({ link: "mobile" }), { input: { thrust: 1 } });
    looks.follow(await join());
    sim.advance(3000);

    looks.expectRewoundAsDrawn();
    expect(driver.net.stats.corrections).toBe(0);
    expect(driver.net.entities.karts.get(driver.id).x).toBeCloseTo(room.state.karts.get(driver.id).x / 100, 0);
    expect(driver.net.predicted("karts").speed).toBeGreaterThan(150);
  });

  test("a direction is a string, the boss stands alone, and z is up", async () => {
    const STEPS = { idle: [0, 0], north: [0, 1], east: [1, 0], south: [0, -1], west: [-1, 0] };
    const game = defineNetcode({
      up: "z",
      input: { direction: choice(Object.keys(STEPS)) },
      entities: {
        heroes: track((state) => state.heroes, {
          position: ["x", "y", "z"],
          fields: { facing: "hold" },
          hitboxes: { body: capsule({ from: [0, 0, 0.3], to: [0, 0, 1.5], radius: 0.3 }) },
          predict: {
            fields: ["x", "y", "facing"],
            step(hero, { direction }, { dt }) {
              if (direction !== "idle") hero.facing = direction;
              hero.x += STEPS[direction][0] * 3 * dt;
              hero.y += STEPS[direction][1] * 3 * dt;
            },
          },
        }),
        boss: track((state) => state.boss, {
          position: ["x", "y", "z"],
          rotation: { yaw: "heading" },
          fields: { phase: "hold", enraged: "hold" },
          hitboxes: { tail: sphere({ at: [3, 0, 4], radius: 0.2 }) },
        }),
      },
    });
    const place = { x: "number", y: "number", z: "number" };
    const Hero = v.defineSchema({ ...place, facing: "string" }, { facing: "south" });
    const Boss = v.defineSchema({ ...place, heading: "number", phase: "uint8", enraged: "boolean" });
    const State = v.defineSchema({ heroes: { map: Hero }, boss: Boss }, { boss: undefined });
    class Lair extends withNetcode(v.Room, game, OPTIONS) {
      onCreate() {
        this.setState(new State());
        this.netcode.onTick(({ dt }) => {
          if (this.state.boss) this.state.boss.heading += dt;
        });
        this.netcode.onAction("fire", (_client, shot, seen) => {
          const verdict = seen.confirmHitscan(shot, { types: ["boss"] });
          if (verdict.hit) Object.assign(verdict.entity, { phase: verdict.entity.phase + 1, enraged: true });
        });
      }
      onJoin(client) {
        this.state.heroes.set(client.sessionId, new Hero());
      }
    }
    const { sim, room, join } = await simulate(v, Lair, game);
    const looks = new Looks(room);
    const [hero, friend] = [await join({ link: "mobile" }), looks.follow(await join())];
    looks.follow(hero, (nowMs) => (hero.input = { direction: cycle(nowMs, 300, Object.keys(STEPS)) }));
    sim.advance(1000);
    expect(hero.net.entities.boss.size).toBe(0);
    room.state.boss = new Boss({ y: 20 });
    sim.advance(2000);
    const { x, y } = hero.net.entities.heroes.get(hero.id);
    const { heading } = hero.net.entities.boss.get("boss");
    const direction = [3 * Math.cos(heading) - x, 20 + 3 * Math.sin(heading) - y, 3];
    hero.net.send("fire", { origin: [x, y, 1], direction });
    sim.advance(1000);
    expect(friend.net.entities.boss.get("boss")).toMatchObject({ phase: 1, enraged: true });
    room.state.boss = undefined;
    sim.advance(1000);

    looks.expectRewoundAsDrawn();
    expect(hero.net.entities.boss.size).toBe(0);
    expect(hero.net.stats.corrections).toBe(0);
    const facings = looks.drawnOf("heroes", hero.id, friend.id).map(({ facing }) => facing);
    expect(new Set(facings)).toEqual(new Set(["north", "east", "south", "west"]));
  });
});
