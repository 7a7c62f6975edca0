import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { defineSimulation } from "colyseus-netcode";
import { syncTest } from "colyseus-netcode/testing";
import { beforeAll, expect, it } from "vitest";
import { arena, controls, restless } from "./fixtures.js";

beforeAll(() => RAPIER.init());

const alive = new Set();
const made = (physics) => alive.add(physics) && physics;

/** Each player rolls a ball at a stack of boxes. */
const bowling = defineSimulation({
  version: "1",
  input: controls,
  init({ dt }) {
    const physics = made(new RAPIER.World({ x: 0, y: -9.81, z: 0 }));
    physics.timestep = dt;
    physics.createCollider(RAPIER.ColliderDesc.cuboid(100, 0.5, 100));
    for (let level = 1; level <= 4; level++) {
      const box = physics.createRigidBody(RAPIER.RigidBodyDesc.dynamic().setTranslation(0, level, 0));
      physics.createCollider(RAPIER.ColliderDesc.cuboid(0.5, 0.5, 0.5), box);
    }
    return { physics, balls: {} };
  },
  step({ physics, balls }, inputs, { joined, random }) {
    for (const id of joined) {
      const body = RAPIER.RigidBodyDesc.dynamic().setTranslation(random().between(2, 4), 1, 0).setLinvel(-6, 0, 0);
      const ball = physics.createRigidBody(body);
      physics.createCollider(RAPIER.ColliderDesc.ball(0.5), ball);
      balls[id] = ball.handle;
    }
    for (const [id, { move, attack }] of inputs) {
      physics.getRigidBody(balls[id]).applyImpulse({ x: move / 10, y: attack ? 2 : 0, z: 0 }, true);
    }
    physics.step();
  },
  save: ({ physics, balls }) => ({ bytes: physics.takeSnapshot(), balls }),
  load: ({ bytes, balls }) => ({ physics: made(RAPIER.World.restoreSnapshot(bytes)), balls }),
  free({ physics }) {
    expect(alive.delete(physics)).toBe(true);
    physics.free();
  },
});

it("a Rapier world passes the sync test", () => {
  expect(syncTest(bowling, { ticks: 200 }).ticks).toBe(200);
  expect(alive.size).toBe(0);
});

it("a Rapier world rolls back, takes a late joiner, and is freed exactly once", async () => {
  const { sim, server, join, finish, desyncs } = await arena(bowling);
  const early = await join({ link: "mobile", input: restless(1) });
  sim.advance(1500);
  const late = await join({ link: "broadband", input: restless(2) });
  sim.advance(4000);
  finish();
  const poses = ({ physics }) => physics.bodies.getAll().map((body) => [body.translation(), body.rotation()]);
  expect(poses(server.world)).toHaveLength(6);
  expect([desyncs, early.match.stats.rollbacks > 5]).toEqual([[], true]);
  for (const { match } of [early, late]) {
    expect(poses(match.world)).toEqual(poses(server.world));
    match.dispose();
  }
  await sim.dispose();
  expect(alive.size).toBe(0);
});
