import { Writable } from "node:stream";
import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { hashWorld, rapierPhysics } from "colyseus-netcode";
import { openReplay, verifyReplay } from "colyseus-netcode/replay";
import { syncTest } from "colyseus-netcode/testing";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { arena, collect, duel, ping, restless } from "./fixtures.js";
import { bowl, STORAGE, stadium } from "./stadium.js";

beforeAll(() => RAPIER.init());

const poses = ({ physics }) =>
  physics.bodies.getAll().map((body) => [{ ...body.translation() }, { ...body.rotation() }, body.isSleeping()]);
const DOWN = () => new RAPIER.Ray({ x: 3, y: 50, z: -9 }, { x: 0, y: -1, z: 0 });

describe("rapierPhysics", () => {
  const onFixedBody = (physics) => {
    const body = physics.createRigidBody(RAPIER.RigidBodyDesc.fixed().setTranslation(0, 0.1, 0));
    physics.createCollider(bowl(4), body);
    physics.createCollider(RAPIER.ColliderDesc.heightfield(2, 2, new Float32Array(9), { x: 9, y: 1, z: 9 }), body);
  };
  const looks = (world) => {
    world.height = world.physics.castRay(DOWN(), 100, true).timeOfImpact;
  };

  /** A lift, a pendulum, a fast bullet, and a mesh that only senses. */
  function machines(physics) {
    const { RigidBodyDesc, ColliderDesc, JointData } = RAPIER;
    const add = (body, shape) => physics.createCollider(shape, physics.createRigidBody(body)).parent();
    const lift = add(
      RigidBodyDesc.kinematicVelocityBased().setTranslation(9, 2, -9).setLinvel(0, 0.3, 0),
      ColliderDesc.cuboid(1, 0.1, 1),
    );
    const bob = add(RigidBodyDesc.dynamic().setTranslation(11, 2, -9), ColliderDesc.ball(0.3));
    physics.createImpulseJoint(JointData.spherical({ x: 0, y: 0, z: 0 }, { x: -2, y: 0, z: 0 }), lift, bob, true);
    add(
      RigidBodyDesc.dynamic().setTranslation(-9, 9, -12).setLinvel(-20, -150, 0).setCcdEnabled(true),
      ColliderDesc.ball(0.1),
    );
    physics.createCollider(bowl(2).setSensor(true).setTranslation(0, 0.5, 0));
  }
  const nudges = ({ physics, ball }, { tick }) =>
    tick === 9 && physics.getRigidBody(ball).setTranslation({ x: 9, y: 3, z: -9 }, true);

  it.each([
    [
      "joints, kinematic bodies, CCD, sensors, and a body moved after the physics step",
      { build: machines, after: nudges },
    ],
    ["a level of one mesh", {}],
    ["a level on a fixed body", { build: onFixedBody }],
    ["queries after the physics step", { after: looks }],
    ["no level at all", { cells: 0 }],
  ])("plays bit for bit as Rapier does unsaved, and lets bodies sleep: %s", (_, options) => {
    let last;
    const input = (player, tick, world) => {
      last = poses(world);
      return tick < 30 ? { x: player === "p1" ? 1 : -1, z: -0.5, jump: tick === 20 } : {};
    };
    const play = (storage) => {
      const game = stadium({ cells: 8, storage, hash: poses, ...options });
      return syncTest(game, { ticks: 360, rollbackTicks: 1, input }).hash;
    };
    expect(play(STORAGE.physics)).toBe(play(STORAGE.whole));
    expect(last.at(-1)[2]).toBe(true);
  });

  /** All that a game might do to colliders once the physics has stepped. */
  function meddle(world, { tick }) {
    const { physics } = world;
    const floor = physics.getCollider(0);
    if (tick % 20 === 3) {
      const body = physics.createRigidBody(RAPIER.RigidBodyDesc.dynamic().setTranslation(0, 3, 4));
      physics.createCollider(RAPIER.ColliderDesc.ball(0.4), body);
      world.crate = body.handle;
    }
    if (tick % 20 === 15) physics.removeRigidBody(physics.getRigidBody(world.crate));
    if (tick === 50) floor.setFriction(0.1);
    if (tick === 70) floor.setTranslation({ x: 0, y: -0.2, z: 0 });
    if (tick === 110) floor.setShape(bowl(6).shape);
    if (tick === 130) physics.removeCollider(physics.getCollider(Number.MIN_VALUE), true);
  }

  it.each([
    ["changes colliders and the level after the physics step", { after: meddle, build: onFixedBody }],
    ["is paused in some ticks", { step: ({ physics }, _, { tick }) => tick % 30 > 5 && physics.step() }],
  ])("agrees between a peer that saves every tick and one that seldom does, in a game that %s", async (_, options) => {
    const game = stadium({ cells: 8, ...options });
    syncTest(game, { ticks: 150, rollbackTicks: 3 });
    const { sim, server, join, finish, desyncs, errors } = await arena(game, { options: { hashEveryTicks: 17 } });
    const clients = [await join({ link: "mobile", input: () => ({ x: Math.sin(sim.nowMs / 300) }) })];
    sim.advance(1000);
    clients.push(await join({ link: "broadband", input: { z: -1 }, maxPredictionTicks: 0 }));
    sim.advance(2000);
    finish();
    for (const { match } of clients)
      expect([poses(match.world), desyncs, errors]).toEqual([poses(server.world), [], []]);
  });

  it("keeps the level that the settings chose out of snapshots and replays, and frees every world", async () => {
    const made = vi.spyOn(RAPIER.World, "restoreSnapshot");
    onTestFinished(() => made.mockRestore());
    const chunks = [];
    const stream = new Writable({ write: (chunk, _, done) => done(void chunks.push(chunk)) });
    const game = stadium({ cells: 0 });
    const onCreate = ({ netcode }) => netcode.start({ settings: { cells: 64 } });
    const { sim, server, join, finish, desyncs } = await arena(game, { onCreate, options: { record: { stream } } });
    const early = await join({ link: "mobile", input: () => ({ x: Math.sin(sim.nowMs / 300), z: -1 }) });
    early.onFrame = () => poses(early.match.confirmedWorld);
    sim.advance(1000);
    const late = await join({ link: "broadband", input: () => ({ x: sim.nowMs % 400 < 200 ? 1 : -1 }) });
    sim.advance(1500);
    finish();
    const final = poses(server.world);
    expect([desyncs, early.match.stats.rollbacks > 5, poses(early.match.world), poses(late.match.world)]).toEqual([
      [],
      true,
      final,
      final,
    ]);
    expect(server.world.physics.takeSnapshot().length).toBeGreaterThan(700_000);
    expect(late.match.stats.bytesReceived).toBeLessThan(30_000);
    for (const { match } of [early, late]) match.dispose();
    await sim.dispose();

    const bytes = Buffer.concat(chunks);
    const player = openReplay(bytes, game);
    player.seek(Infinity);
    expect([poses(player.world), verifyReplay(bytes, game).ok, bytes.length < 20_000]).toEqual([final, true, true]);
    player.dispose();
    expect(made.mock.results.filter(({ value }) => value.bodies)).toEqual([]);
  });

  it("keeps the userData of bodies, from init and from step", () => {
    const build = (physics) => physics.createRigidBody(RAPIER.RigidBodyDesc.fixed().setUserData({ hits: 0 }));
    let counts;
    const after = ({ physics, ball }) => {
      const [post, body] = [physics.getRigidBody(0), physics.getRigidBody(ball)];
      body.userData = (body.userData ?? 0) + 2;
      counts = [++post.userData.hits, body.userData];
    };
    syncTest(stadium({ cells: 2, build, after }), { ticks: 20 });
    expect(counts).toEqual([20, 40]);
  });

  it("names a level that differs between peers, and plays none of it", async () => {
    const withHill = (cells) => stadium({ cells: 2, build: (physics) => physics.createCollider(bowl(cells())) });
    const { sim, server, join } = await arena(withHill(() => 2));
    const { match } = await join({ simulation: withHill(() => 3) });
    const errors = collect(match, "error");
    sim.advance(500);
    expect([errors[0].message, match.tick, server.players]).toEqual([expect.stringContaining("another level"), 0, []]);
    let cells = 1;
    expect(() => syncTest(withHill(() => cells++))).toThrow("init made another level");
  });

  it("says what is wrong with its use", () => {
    const keeping = (find) => () =>
      syncTest(stadium({ cells: 0, after: (world) => (world.kept = find(world.physics.getRigidBody(world.ball))) }));
    expect(keeping((body) => body)).toThrow("saved.kept: it is a physics engine's object. Store its handle");
    expect(keeping((body) => body.translation())).toThrow("Store a plain copy");
    expect(() => syncTest(stadium({ cells: 0, storage: () => ({}) }))).toThrow("give physics: rapierPhysics(RAPIER)");
    const unloaded = rapierPhysics({ ...RAPIER, Ball: undefined });
    expect(() => syncTest(stadium({ physics: unloaded }))).toThrow("await RAPIER.init()");
    expect(() => rapierPhysics(undefined)).toThrow("give it the module");
    expect(() => stadium({ free() {} })).toThrow("give no save, load or free");
    expect(() => syncTest(stadium({ init: () => ({}) }))).toThrow("one Rapier World among its members");
    const step = (world) => (world.physics = new RAPIER.World({ x: 0, y: 0, z: 0 }));
    expect(() => syncTest(stadium({ cells: 0, step }))).toThrow("must keep the Rapier World that is in world.physics");
  });
});

describe("saving", () => {
  /** A client whose saves are counted, beside a bot. */
  async function counted(rules, joining, control) {
    const counts = { client: 0, server: 0 };
    const gameOf = (side) => duel({ save: (world) => ++counts[side] && world, load: (saved) => saved, ...rules });
    const room = await arena(gameOf("server"));
    const client = await room.join({ link: ping(90), simulation: gameOf("client"), ...joining });
    room.server.addBot("bot", (_, tick) => control(tick));
    room.sim.advance(2000);
    Object.assign(counts, { client: 0, server: 0 });
    room.sim.advance(2000);
    return { ...room, match: client.match, counts: { ...counts } };
  }
  const wobble = (tick) => ({ move: tick % 2 });

  it("leaves out guesses while every guess is wrong, and takes them up again", async () => {
    const { sim, server, match, counts, finish } = await counted({}, {}, (tick) => wobble(Math.min(tick, 300)));
    expect([match.stats.rollbackTicks > 5, counts.client <= 122]).toEqual([true, true]);
    sim.advance(1500);
    const { rollbacks } = match.stats;
    sim.advance(1000);
    expect(match.stats.rollbacks).toBe(rollbacks);
    finish();
    expect([match.world, match.stats.desyncs]).toEqual([server.world, 0]);
  });

  it("is not needed at all in lockstep with the game's own hash", async () => {
    const { counts } = await counted({ hash: ({ players }) => players }, { maxPredictionTicks: 0 }, wobble);
    expect(counts).toEqual({ client: 0, server: 0 });
  });
});

describe("the game's own hash", () => {
  it.each([
    ["rollback", {}],
    ["lockstep", { maxPredictionTicks: 0 }],
  ])("finds a desync in what it covers, and none elsewhere, in %s", async (_, joining) => {
    const hash = ({ luck }) => luck;
    const extra = (world, _, { tick }) =>
      Object.assign(world, { scenery: 1, luck: world.luck + (tick === 150 ? 1 : 0) });
    const { sim, server, join, finish } = await arena(duel({ hash }));
    await join({ link: "mobile", input: restless(1) });
    const { match } = await join({ link: "mobile", simulation: duel({ hash, extra }), ...joining });
    const desyncs = collect(match, "desync");
    sim.advance(5000);
    finish();
    expect([desyncs, match.world.luck]).toMatchObject([[{ tick: 150, path: "world.luck" }], server.world.luck]);
  });

  it("is checked by the sync test", () => {
    let calls = 0;
    expect(syncTest(duel({ hash: ({ tick }) => tick }), { ticks: 9 }).hash).toBe(hashWorld(9));
    expect(() => syncTest(duel({ hash: () => calls++ }))).toThrow("At tick 1, hash(world)");
    expect(() => syncTest(duel({ hash() {} }))).toThrow("hash must return");
  });
});
