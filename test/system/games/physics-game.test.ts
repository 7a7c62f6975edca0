import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { axis, box, button, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { cycle, Looks, OPTIONS } from "../../support/looks.js";
import { simulate } from "../../support/range.js";
import { versions } from "../../support/versions.js";

await RAPIER.init();

const WALL_X = 4;

function makeLevel() {
  const world = new RAPIER.World({ x: 0, y: -10, z: 0 });
  world.createCollider(RAPIER.ColliderDesc.cuboid(50, 0.5, 50).setTranslation(0, -0.5, 0));
  world.createCollider(RAPIER.ColliderDesc.cuboid(0.5, 5, 50).setTranslation(WALL_X + 0.5, 5, 0));
  world.step();
  return world;
}

/** The predicted fields are accessors, so the engine holds the only copy of the position. */
class Character {
  vy = 0;
  disposed = false;

  constructor(world, z = 0) {
    this.world = world;
    this.collider = world.createCollider(RAPIER.ColliderDesc.ball(0.5).setTranslation(0, 1, z).setSensor(true));
    this.controller = world.createCharacterController(0.01);
    for (const key of ["x", "y", "z"]) {
      Object.defineProperty(this, key, {
        get: () => this.collider.translation()[key],
        set: (value) => this.collider.setTranslation({ ...this.collider.translation(), [key]: value }),
      });
    }
  }

  move(wanted) {
    this.controller.computeColliderMovement(this.collider, wanted, RAPIER.QueryFilterFlags.EXCLUDE_SENSORS);
    const { x, y, z } = this.controller.computedMovement();
    this.collider.setTranslation({ x: this.x + x, y: this.y + y, z: this.z + z });
    return this.controller.computedGrounded();
  }

  dispose() {
    this.world.removeCollider(this.collider, false);
    this.disposed = true;
  }
}

const game = defineNetcode({
  input: { run: axis(), jump: button() },
  entities: {
    players: track((state) => state.players, {
      position: ["x", "y", "z"],
      hitboxes: { body: sphere({ radius: 0.5 }) },
      predict: {
        fields: ["x", "y", "z", "vy"],
        step(character, { run, jump }, { dt }) {
          character.vy -= 10 * dt;
          if (character.move({ x: run * 5 * dt, y: character.vy * dt, z: 0 })) character.vy = jump ? 4 : 0;
        },
      },
    }),
    crates: track((state) => state.crates, {
      position: ["x", "y", "z"],
      rotation: { quaternion: ["qx", "qy", "qz", "qw"] },
      hitboxes: { crate: box({ size: [1, 1, 1] }) },
    }),
  },
});

describe.each(versions)("a game with Rapier on a private timer, on $name", (v) => {
  const floats = (...names) => Object.fromEntries(names.map((name) => [name, "float32"]));
  const Player = v.defineSchema(floats("x", "y", "z"));
  const Crate = v.defineSchema(floats("x", "y", "z", "qx", "qy", "qz", "qw"));
  const State = v.defineSchema({ players: { map: Player }, crates: [Crate] });

  class Yard extends withNetcode(v.Room, game, OPTIONS) {
    world = makeLevel();
    characters = new Map();

    onCreate() {
      this.setState(new State());
      this.state.crates.push(new Crate());
      const falling = RAPIER.RigidBodyDesc.dynamic().setTranslation(-5, 20, -20).setAngvel({ x: 2, y: 1, z: 3 });
      const crate = this.world.createRigidBody(falling);
      this.world.createCollider(RAPIER.ColliderDesc.cuboid(0.5, 0.5, 0.5), crate);
      this.netcode.setBodies("players", (_player, id) => this.characters.get(id));
      this.timer = setInterval(() => {
        this.netcode.tick();
        this.world.step();
        const { x: qx, y: qy, z: qz, w: qw } = crate.rotation();
        Object.assign(this.state.crates[0], crate.translation(), { qx, qy, qz, qw });
        for (const [id, { x, y, z }] of this.characters) Object.assign(this.state.players.get(id), { x, y, z });
      }, 1000 / 60);
    }

    onJoin(client) {
      this.characters.set(client.sessionId, new Character(this.world, 3 * this.characters.size));
      this.state.players.set(client.sessionId, new Player());
    }

    onDispose() {
      clearInterval(this.timer);
    }
  }

  test("a body in the engine is predicted against a wall, and corrected once for a shove", async () => {
    const { sim, room, join } = await simulate(v, Yard, game);
    const looks = new Looks(room);
    const level = makeLevel();
    const runner = await join({ link: "mobile", options: { bodies: { players: () => new Character(level) } } });
    looks.follow(await join({ options: { bodies: { players: () => new Character(makeLevel()) } } }));
    let farthest = 0;
    looks.follow(runner, (nowMs) => {
      runner.input = { run: cycle(nowMs, 700, [1, 1, -0.5]), jump: cycle(nowMs, 500, [true, false]) };
      farthest = Math.max(farthest, runner.net.entities.players.get(runner.id)?.x ?? 0);
    });
    sim.advance(5000);
    expect(runner.net.stats.corrections).toBe(0);
    expect(farthest).toBeCloseTo(WALL_X - 0.5, 1);

    room.characters.get(runner.id).z -= 2;
    sim.advance(2000);
    expect(runner.net.stats.corrections).toBe(1);
    expect(runner.net.entities.players.get(runner.id).z).toBeCloseTo(-2, 1);
    looks.expectRewoundAsDrawn();
    expect([...runner.net.entities.crates.values()][0].y).toBeLessThan(1);

    const body = runner.net.predicted("players");
    runner.net.dispose();
    expect(body.disposed).toBe(true);
  });
});
