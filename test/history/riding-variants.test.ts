import { axis, button, defineNetcode, ridesOn, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { expect, test } from "vitest";
import { forge } from "../support/forge.js";
import { ping, simulate } from "../support/range.js";
import { defineRides, ridesRoom, shotAt } from "../support/rides.js";
import { version } from "../support/versions.js";

const v = version("0.16");

/** A flat game in degrees. A raft, which a player may steer, sails and turns. Sailors shoot from `step`. */
async function sail({ scale = 1, stream = undefined, hasBodies = false, isSteered = false }) {
  const pose = { position: ["x", "y"], rotation: { yaw: "angle", degrees: true }, scale, stream };
  const drift = (raft, dt) => {
    raft.x += (20 * dt) / scale;
    raft.angle = (raft.angle + 40 * dt) % 360;
  };
  const game = defineNetcode({
    input: { walk: axis(), fire: button({ once: true }) },
    entities: {
      sailors: track((state) => state.sailors, {
        ...pose,
        parent: ridesOn("rafts", "on"),
        hitboxes: { body: sphere({ radius: 0.3 }) },
        predict: {
          fields: ["x", "y", "angle", "on"],
          step(sailor, { walk, fire }, { dt, effect, drawnPosition }) {
            sailor.y += (walk * dt) / (hasBodies ? 1 : scale);
            if (fire) effect("shot", { origin: drawnPosition(), direction: [1, 0] });
          },
        },
      }),
      rafts: track((state) => state.rafts, {
        ...pose,
        owner: "pilot",
        predict: isSteered ? { fields: ["x", "angle"], step: (raft, _, { dt }) => drift(raft, dt) } : undefined,
      }),
    },
  });
  const values = { x: 0, y: 0, angle: 0, on: "", pilot: "" };
  const Body = v.defineSchema({ x: "number", y: "number", angle: "number", on: "string", pilot: "string" });
  const State = v.defineSchema(stream ? { name: "string" } : { sailors: { map: Body }, rafts: { map: Body } });
  const make = (given) => (stream ? { ...values, ...given } : new Body(given));
  const shots = [];
  class Sea extends withNetcode(v.Room, game) {
    onCreate() {
      const { netcode } = this;
      this.setState(Object.assign(new State(), stream && { sailors: new Map(), rafts: new Map() }));
      const raft = this.state.rafts.set("raft", make({})).get("raft");
      const bodies = new Map();
      if (hasBodies)
        netcode.setBodies(
          "sailors",
          (sailor, id) => bodies.get(id) ?? bodies.set(id, { ...values, x: sailor.x, y: sailor.y }).get(id),
        );
      netcode.onTick(({ dt }) => {
        if (!isSteered) drift(raft, dt);
        for (const [id, { x, y, angle, on }] of bodies) Object.assign(this.state.sailors.get(id), { x, y, angle, on });
      });
      netcode.onEffect("shot", (client, data, seen) => {
        const others = [...seen.entities.sailors].filter(([id]) => id !== client.sessionId);
        shots.push({ origin: data.origin, other: others[0][1], verdict: seen.confirmHitscan(data, { muzzle: 1 }) });
      });
    }
    onJoin({ sessionId }) {
      const { sailors, rafts } = this.state;
      rafts.get("raft").pilot ||= sessionId;
      sailors.set(sessionId, make({ y: (3 * sailors.size) / scale }));
    }
  }
  const { sim, room, join } = await simulate(v, Sea, game);
  const options = hasBodies ? { bodies: { sailors: () => ({ ...values }) } } : {};
  const players = [await join({ link: ping(100), options }), await join({ link: ping(100), options })];
  sim.advance(300);
  for (const sailor of room.state.sailors.values()) room.netcode.ride(sailor, room.state.rafts.get("raft"));
  sim.advance(2000);
  return { sim, players, shots };
}

test.each([
  ["in whole centimetres", { scale: 0.01 }],
  ["that is streamed", { stream: { resolution: 0.002 } }],
  ["that is streamed with a tolerance", { stream: { resolution: 0.002, tolerance: 0.001 } }],
  ["whose sailors have bodies outside the schema", { hasBodies: true }],
  ["that the shooter steers", { isSteered: true }],
])("a shot raised in step leaves from where its rider was drawn, on a raft %s", async (_, variant) => {
  const { sim, players, shots } = await sail(variant);
  const [shooter, other] = players;
  const before = players.map(({ net }) => net.stats.corrections);
  const screens = [];
  const apart = [];
  let frames = 0;
  shooter.onFrame = () => {
    const { sailors, rafts } = shooter.net.entities;
    const [own, mate, raft] = [sailors.get(shooter.id), sailors.get(other.id), rafts.get("raft")];
    apart.push(Math.hypot(mate.x - raft.x, mate.y - raft.y));
    shooter.input = { walk: Math.sign(Math.sin(frames / 20)), fire: ++frames % 7 === 0 };
    if (shooter.input.fire) screens.push({ origin: [own.x, own.y, 0], other: { ...mate } });
  };
  sim.advance(2000);
  expect(shots.length).toBeGreaterThan(12);
  for (const [i, { origin, other: tested, verdict }] of shots.entries()) {
    expect(origin).toEqual(screens[i].origin.map((value) => expect.closeTo(value, 3)));
    expect(tested).toEqual(screens[i].other);
    expect([verdict.exact, verdict.reason === "bad-origin"]).toEqual([true, false]);
  }
  expect(Math.max(...apart) - Math.min(...apart)).toBeLessThan(0.01);
  expect(players.map(({ net }) => net.stats.corrections)).toEqual(before);
});

test("a newcomer who lacks the frames of a boarding is never told that its picture was exact, unless it was", async () => {
  const game = defineRides();
  const { sim, room, join } = await simulate(v, ridesRoom(v, game), game);
  const rider = await join({ link: ping(200) });
  let frames = 0;
  rider.onFrame = () => (rider.input = { board: ++frames % 16 < 8 ? "lift" : "" });
  sim.advance(1000);
  const late = await join({ link: ping(20) });
  const drawn = [];
  late.onFrame = () => {
    const target = late.net.entities.players.get(rider.id);
    if (target)
      late.net.send("fire", { ...shotAt({ x: 42, y: 0, z: 3 }, target), index: drawn.push({ ...target }) - 1 });
  };
  sim.advance(1500);
  const exact = room.shots.filter(({ verdict }) => verdict.exact);
  expect(exact.length).toBeGreaterThan(60);
  expect(exact.length).toBeLessThan(room.shots.length);
  for (const { shot, entities } of exact) expect(entities.players.get(rider.id)).toEqual(drawn[shot.index]);
});

test.each([
  ["nothing", () => []],
  ["too few numbers", ([[type, id]]) => [[type, id, 1]]],
  ["a type that does not exist", ([[, ...rest]]) => [[99, ...rest]]],
  ["a number beyond any world", ([[type, id, , ...rest]]) => [[type, id, 1e300, ...rest]]],
  ["another heading", ([parent]) => [[...parent.slice(0, -1), 2]]],
])("a driver who says %s of the car is judged by where the room has it", async (_, change) => {
  const game = defineRides();
  const { sim, room, join } = await simulate(v, ridesRoom(v, game), game);
  const driver = await join({ link: ping(100) });
  forge(driver, game, (record) =>
    record.kind === "parents" ? { ...record, parents: change(record.parents) } : record,
  );
  room.add("cars", "car", { driver: driver.id, x: 7 });
  room.add("players", "passenger", { on: "car", x: 2 });
  sim.advance(1000);
  driver.net.send("fire", { origin: [42, 1, 0], direction: [-1, 0, 0] });
  sim.advance(200);
  expect(room.shots[0].verdict).toMatchObject({
    id: "passenger",
    adjusted: "handover",
    distance: expect.closeTo(32.7),
  });
});
