import { angle, box, button, choice, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { cycle, Looks, OPTIONS } from "../../support/looks.js";
import { simulate } from "../../support/range.js";
import { versions } from "../../support/versions.js";

describe.each(versions)("2D games on $name", (v) => {
  describe("ships in pixels, with boolean keys and the game's own loop", () => {
    const game = defineNetcode({
      input: { left: button(), right: button(), up: button(), down: button() },
      entities: {
        ships: track((state) => state.ships, {
          position: ["x", "y"],
          hitboxes: { hull: box({ size: [32, 32] }) },
          predict: {
            fields: ["x", "y"],
            step(ship, keys) {
              ship.x += 2.3 * (keys.right - keys.left);
              ship.y += 2.3 * (keys.down - keys.up);
            },
          },
        }),
      },
    });
    const Ship = v.defineSchema({ x: "number", y: "number" });
    const State = v.defineSchema({ ships: { map: Ship } });

    const LOOPS = {
      "an accumulator": (room) => {
        let elapsedMs = 0;
        room.setSimulationInterval((deltaMs) => {
          for (elapsedMs += deltaMs; elapsedMs >= 1000 / 60; elapsedMs -= 1000 / 60) room.fixedTick();
        });
      },
      // Timers come in whole milliseconds, so this one runs 4% fast.
      "a bare interval": (room) => room.setSimulationInterval(() => room.fixedTick()),
    };

    test.each(Object.keys(LOOPS))("%s drives the ticks", async (loop) => {
      class Ships extends withNetcode(v.Room, game, OPTIONS) {
        ticks = { game: 0, netcode: 0 };
        hits = [];
        onCreate() {
          this.setState(new State());
          LOOPS[loop](this);
          this.netcode.onTick(() => this.ticks.netcode++);
          this.netcode.onAction("fire", (_client, shot, seen) => this.hits.push(seen.confirmHitscan(shot).hitbox));
        }
        fixedTick() {
          this.ticks.game++;
          this.netcode.tick();
        }
        onJoin(client) {
          this.state.ships.set(client.sessionId, new Ship({ x: 400.123, y: 100 + 400 * this.state.ships.size }));
        }
      }
      const { sim, room, join } = await simulate(v, Ships, game);
      const looks = new Looks(room);
      const [shooter, target] = [await join({ link: "mobile" }), await join({ link: "broadband" })];
      looks.follow(target, (nowMs) => (target.input = cycle(nowMs, 700, [{ left: true }, { right: true }])));
      looks.follow(shooter, (nowMs) => {
        shooter.input = cycle(nowMs, 400, [{ up: true }, { down: true }]);
        const [own, other] = [shooter, target].map(({ id }) => shooter.net.entities.ships.get(id));
        if (!other || Math.floor(nowMs / 17) % 10) return;
        shooter.net.send("fire", { origin: [own.x, own.y], direction: [other.x - own.x, other.y - own.y] });
      });
      room.ticks = { game: 0, netcode: 0 };
      sim.advance(12_000);

      looks.expectRewoundAsDrawn();
      expect(room.hits.length).toBeGreaterThan(30);
      expect(new Set(room.hits)).toEqual(new Set(["hull"]));
      expect([shooter.net.stats.corrections, target.net.stats.corrections]).toEqual([0, 0]);
      expect(room.ticks.netcode).toBe(room.ticks.game);
      expect(room.netcode.stats().refusals).toEqual({});
      expect(Math.abs(room.netcode.nowMs - sim.nowMs)).toBeLessThan(50);
      expect(shooter.net.stats.starvedFrames / shooter.net.stats.renderFrames).toBeLessThan(0.05);
      expect(shooter.net.stats.delayMs).toBeLessThan(130);
    });
  });

  test("tanks in degrees push each other, and the server flies their shells, on a 20 Hz loop", async () => {
    const HEADINGS = { none: [0, 0], east: [1, 0], west: [-1, 0], north: [0, 1], south: [0, -1] };
    const game = defineNetcode({
      tickRate: 20,
      input: { heading: choice(Object.keys(HEADINGS)), turret: angle({ degrees: true }) },
      entities: {
        tanks: track((state) => state.tanks, {
          position: ["x", "y"],
          rotation: { yaw: "angle", degrees: true },
          hitboxes: { hull: sphere({ radius: 1 }) },
          predict: {
            fields: ["x", "y", "angle"],
            step(tank, { heading, turret }, { dt, id, seen }) {
              tank.angle = turret;
              tank.x += HEADINGS[heading][0] * 4 * dt;
              tank.y += HEADINGS[heading][1] * 4 * dt;
              for (const [otherId, other] of seen("tanks")) {
                const [dx, dy] = [tank.x - other.x, tank.y - other.y];
                const distance = Math.sqrt(dx * dx + dy * dy);
                if (otherId === id || distance >= 2 || distance === 0) continue;
                tank.x += ((dx / distance) * (2 - distance)) / 2;
                tank.y += ((dy / distance) * (2 - distance)) / 2;
              }
            },
          },
        }),
        shells: track((state) => state.shells, { position: ["x", "y"] }),
      },
    });
    const Tank = v.defineSchema({ x: "float32", y: "float32", angle: "float32" });
    const Shell = v.defineSchema({ x: "float32", y: "float32" });
    const State = v.defineSchema({ tanks: { map: Tank }, shells: { map: Shell } });
    class Tanks extends withNetcode(v.Room, game, OPTIONS) {
      flying = new Map();
      verdicts = [];
      onCreate() {
        this.setState(new State());
        this.setSimulationInterval(() => this.update(), 50);
        this.netcode.onAction("fire", (_client, shot, seen) => {
          const id = `shell ${this.verdicts.length}`;
          this.flying.set(id, seen.launch(shot, { speed: 20, lifetimeMs: 1500 }));
          this.state.shells.set(id, new Shell({ x: shot.origin[0], y: shot.origin[1] }));
        });
      }
      update() {
        this.netcode.tick();
        for (const [id, projectile] of this.flying) {
          const verdict = projectile.step();
          const [x, y] = projectile.position;
          Object.assign(this.state.shells.get(id), { x, y });
          if (!verdict) continue;
          this.verdicts.push(verdict);
          this.flying.delete(id);
          this.state.shells.delete(id);
        }
      }
      onJoin(client) {
        this.state.tanks.set(client.sessionId, new Tank({ x: 10 * this.state.tanks.size }));
      }
    }
    const { sim, room, join } = await simulate(v, Tanks, game);
    const looks = new Looks(room);
    const pusher = looks.follow(await join({ link: "broadband" }));
    const pushed = await join({ link: "mobile" });
    looks.follow(pushed, (nowMs) => (pushed.input = { turret: cycle(nowMs, 200, [350, 10]) }));
    sim.advance(1500);
    pusher.net.send("fire", { origin: [0, 0], direction: [1, 0] });
    sim.advance(1000);
    pusher.input = { heading: "east" };
    sim.advance(5000);

    looks.expectRewoundAsDrawn();
    expect(room.verdicts).toMatchObject([{ hit: true, id: pushed.id }]);
    expect(looks.drawnOf("shells", "shell 0").length).toBeGreaterThan(3);
    expect(room.state.tanks.get(pushed.id).x).toBeGreaterThan(10.5);
    expect([pusher.net.stats.corrections, pushed.net.stats.corrections]).toEqual([0, 0]);
    const angles = looks.drawnOf("tanks", pushed.id, pusher.id).map((tank) => tank.angle);
    expect(angles.filter((degrees) => degrees > 10.01 && degrees < 349.99)).toEqual([]);
    expect(angles.some((degrees) => degrees > 351)).toBe(true);
  });

  test("pooled bullets in an array never fly back to the gun, and a catch-all handler hears only the game", async () => {
    const game = defineNetcode({
      entities: { bullets: track((state) => state.bullets, { position: ["x", "y"], life: "active" }) },
    });
    const Bullet = v.defineSchema({ x: "number", y: "number", active: "boolean" });
    const State = v.defineSchema({ bullets: [Bullet] });
    class Shooter extends withNetcode(v.Room, game, OPTIONS) {
      heard = new Set();
      shots = 0;
      onCreate() {
        this.setState(new State());
        this.onMessage("*", (_client, type) => {
          this.heard.add(type);
          const { bullets } = this.state;
          const isSpent = ({ active }) => !active;
          if (!bullets.some(isSpent)) bullets.push(new Bullet());
          Object.assign(bullets.find(isSpent), { x: 0, y: ++this.shots, active: true });
        });
        this.setSimulationInterval((deltaMs) => {
          for (const bullet of this.state.bullets) {
            if (bullet.active) bullet.x += 0.3 * deltaMs;
            if (bullet.x > 90) bullet.active = false;
          }
        });
      }
    }
    const { sim, room, join } = await simulate(v, Shooter, game);
    const looks = new Looks(room);
    let frames = 0;
    const player = await join({ link: "mobile" });
    looks.follow(player, () => ++frames % 7 === 0 && player.connection.room.send("shoot"));
    sim.advance(6000);

    looks.expectRewoundAsDrawn();
    expect([...room.heard]).toEqual(["shoot"]);
    expect(room.state.bullets.length).toBeLessThan(room.shots / 5);
    // Each shot has a lane of its own, so a blend between two uses of one bullet would lie between lanes.
    const drawn = looks.all.flatMap((look) => Object.values(look.drawn.bullets));
    expect(drawn.length).toBeGreaterThan(100);
    expect(drawn.filter(({ y, active }) => !Number.isInteger(y) || !active)).toEqual([]);
  });

  // Schema 3 and 4 cannot decode a child that is added to a set or a collection after the first patch.
  const kinds = ["0.16", "0.17"].includes(v.name) ? ["array"] : ["array", "set", "collection"];
  test.each(kinds)("entities keep their ids as others leave their %s", async (kind) => {
    const game = defineNetcode({ entities: { rocks: track((state) => state.rocks, { position: ["x", "y"] }) } });
    const Rock = v.defineSchema({ x: "number", y: "number" });
    const State = v.defineSchema({ rocks: kind === "array" ? [Rock] : { [kind]: Rock } });
    class Rocks extends withNetcode(v.Room, game, OPTIONS) {
      onCreate() {
        this.setState(new State());
        this.netcode.onTick(({ tick }) => {
          const { rocks } = this.state;
          const all = [...rocks.values()];
          for (const rock of all) rock.x += 0.1;
          if (tick % 11 === 0) rocks[kind === "array" ? "push" : "add"](new Rock({ y: tick }));
          if (tick % 7 !== 0 || all.length < 5) return;
          if (kind === "array") rocks.splice(tick % all.length, 1);
          else rocks.delete(all[tick % all.length]);
        });
      }
    }
    const { sim, room, join } = await simulate(v, Rocks, game);
    const looks = new Looks(room);
    looks.follow(await join({ link: "broadband" }));
    sim.advance(4000);

    looks.expectRewoundAsDrawn();
    const lanes = new Map();
    for (const [id, { y }] of looks.all.flatMap((look) => Object.entries(look.drawn.rocks))) {
      expect(y).toBe(lanes.get(id) ?? lanes.set(id, y).get(id));
    }
    expect(lanes.size).toBeGreaterThan(15);
  });
});
