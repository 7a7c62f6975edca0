import { axis, defineNetcode, track, typed } from "colyseus-netcode";
import { expect, test } from "vitest";
import { ping, simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";
import { correctionsOf } from "./pitch.js";
import { addRigid, defineRapierPitch, makeLevel, Physics, rapierRoom } from "./rapier-pitch.js";

test.each(versions)(
  "cars push each other through balls in Rapier, corrected only for a change of input, on $name",
  async (v) => {
    const game = defineRapierPitch();
    const { sim, room, join } = await simulate(v, rapierRoom(v, game), game);
    const balls = [0, 1, 2, 3, 4].map((i) => room.add("balls", `${i}`, { x: 10 + 1.1 * i, z: 0.2 * (i % 3) }));
    const enter = (link, joinOptions) => join({ link, joinOptions, options: { context: new Physics() } });
    const players = [await enter(ping(100), { x: 0 }), await enter("mobile", { x: 4, z: 0.3 })];
    const corrections = () => players.map(({ net }) => correctionsOf(net));
    sim.advance(1500);
    players[0].input = { driveX: 1 };
    sim.advance(500);
    const before = corrections();
    sim.advance(5000);
    expect(before[1]).toBeGreaterThan(0);
    expect(corrections()).toEqual(before);
    expect(room.state.cars.get(players[1].id).x).toBeGreaterThan(10);
    expect(balls[0].x).toBeGreaterThan(12);
  },
);

test("bodies that live in the engine are shared too, and leave a client's world with the entity", async () => {
  const v = version("0.16");
  const FIELDS = ["x", "y", "z", "vx", "vy", "vz"];
  function makeBody(world, type, x = 0) {
    const rigid = addRigid(world, type);
    rigid.lockRotations(true, true);
    rigid.setTranslation({ x, y: 0.5, z: 0 }, true);
    const body = { rigid, dispose: () => world.removeRigidBody(rigid) };
    for (const name of FIELDS) {
      const [get, set] = name[0] === "v" ? ["linvel", "setLinvel"] : ["translation", "setTranslation"];
      Object.defineProperty(body, name, {
        get: () => rigid[get]()[name.at(-1)],
        set: (value) => rigid[set]({ ...rigid[get](), [name.at(-1)]: value }, true),
      });
    }
    return body;
  }
  const predict = { fields: FIELDS, shared: true, tolerance: 0.01 };
  const step = (car, { driveX }, { dt }) => (car.vx += 18 * driveX * dt);
  const game = defineNetcode({
    input: { driveX: axis() },
    context: typed(),
    entities: {
      cars: track((state) => state.cars, { position: ["x", "y", "z"], predict: { ...predict, step } }),
      balls: track((state) => state.balls, { position: ["x", "y", "z"], predict }),
    },
    step: (_, { context }) => context.step(),
  });
  const { sim, room, join } = await simulate(v, rapierRoom(v, game), game);
  const [server, client] = [makeLevel(), makeLevel()];
  const bodies = new Map();
  room.netcode.setContext(server);
  for (const type of ["cars", "balls"]) {
    room.netcode.setBodies(
      type,
      (entity) => bodies.get(entity) ?? bodies.set(entity, makeBody(server, type, entity.x)).get(entity),
    );
  }
  room.netcode.onTick(() => bodies.forEach(({ x, y, z }, entity) => void Object.assign(entity, { x, y, z })));
  const ball = room.add("balls", "ball", { x: 5 });
  const factories = { cars: () => makeBody(client, "cars"), balls: () => makeBody(client, "balls") };
  const player = await join({ link: ping(100), options: { context: client, bodies: factories } });
  sim.advance(1500);
  player.input = { driveX: 1 };
  while (player.net.entities.balls.get("ball").x < 5.1) sim.advance(5);
  expect(ball.x).toBeCloseTo(5, 3);
  sim.advance(300);
  expect([ball.x > 6, correctionsOf(player.net), client.bodies.len()]).toEqual([true, 0, 2]);
  room.state.balls.delete("ball");
  sim.advance(300);
  expect(client.bodies.len()).toBe(1);
});
