import { axis, defineNetcode, ridesOn, track } from "colyseus-netcode";
import { connectKillCam, drawnQueries } from "colyseus-netcode/client";
import { hitboxLines } from "colyseus-netcode/debug";
import { openReplay } from "colyseus-netcode/replay";
import * as THREE from "three";
import { describe, expect, test } from "vitest";
import { finish, scratchDirectory } from "../replay/support.js";
import { ping, silenceWarnings, simulate } from "../support/range.js";
import { DRIVE, defineRides, LIFT_SPEED, ridesRoom, seatOf, shotAt, WALK } from "../support/rides.js";
import { version, versions } from "../support/versions.js";

async function open({ v = version("0.16"), link = ping(100), game = defineRides(), ...rest } = {}) {
  const { sim, room, join } = await simulate(v, ridesRoom(v, game, rest), game);
  const [rider, other] = [await join({ link }), await join({ link })];
  const [body, otherBody] = [rider, other].map(({ id }) => room.state.players.get(id));
  sim.advance(1000);
  return { sim, room, game, join, rider, other, body, otherBody, lift: room.state.lifts.get("lift") };
}

/** Puts an entity on a parent at once, at a place in the parent's own space. */
function seat(room, entity, on, [x, y, z] = [2, 0, 1]) {
  room.netcode.cut(Object.assign(entity, { on, x, y, z }));
}

const SEAT = new THREE.Vector3(2, 0, 1);
const offSeat = ({ players, lifts, cars }, id) => {
  const player = players.get(id);
  return seatOf(player, lifts.get(player.on) ?? cars.get(player.on)).distanceTo(SEAT);
};

/** For a time, notes the worst distance from the seat on each screen, while `shooter` fires at the rider's head. */
function watch({ sim, room, rider, other }, shooter = other, ms = 1500) {
  const worst = [0, 0];
  const drawn = [];
  for (const [i, player] of [rider, other].entries()) {
    player.onFrame = () => {
      const { entities } = player.net;
      worst[i] = Math.max(worst[i], offSeat(entities, rider.id));
      if (player !== shooter) return;
      const target = entities.players.get((shooter === other ? rider : other).id);
      player.net.send("fire", shotAt(entities.players.get(player.id), target));
      drawn.push({ ...target });
    };
  }
  sim.advance(ms);
  rider.onFrame = other.onFrame = () => {};
  sim.advance(400);
  const id = (shooter === other ? rider : other).id;
  expect(room.shots.map(({ entities }) => entities.players.get(id))).toEqual(drawn);
  expect(room.shots.filter(({ verdict }) => !verdict.exact || !verdict.hit).map(({ verdict }) => verdict)).toEqual([]);
  expect(drawn.length).toBeGreaterThan(50);
  return Math.max(...worst);
}

const corrections = (...players) => players.reduce((sum, { net }) => sum + net.stats.corrections, 0);

describe("a rider stays on its parent, on both screens and in every shot", () => {
  test.each(versions)("on a lift that turns, on Colyseus $name", async (v) => {
    const scene = await open({ v, spin: 1 });
    seat(scene.room, scene.body, "lift");
    scene.sim.advance(500);
    expect(watch(scene)).toBeLessThan(1e-5);
    expect(corrections(scene.rider, scene.other)).toBe(0);
  });

  test.each([
    ["that is drawn in the present", { isSimulated: true }],
    ["that is extrapolated", { lifts: { extrapolateMs: 200 }, players: { extrapolateMs: 200 } }],
  ])("on a lift %s, over a mobile link", async (_, spec) => {
    const scene = await open({ game: defineRides(spec), spin: 1, link: "mobile" });
    seat(scene.room, scene.body, "lift");
    scene.sim.advance(2000);
    expect(watch(scene)).toBeLessThan(1e-5);
    expect(corrections(scene.rider, scene.other)).toBe(0);
  });

  test("on a deck that rolls", async () => {
    const rotation = { quaternion: ["qx", "qy", "qz", "qw"] };
    const scene = await open({ game: defineRides({ lifts: { rotation } }) });
    scene.room.netcode.onTick(({ tick }) => {
      const { x, y, z, w } = new THREE.Quaternion().setFromEuler(
        new THREE.Euler(Math.sin(tick / 20) / 3, tick / 50, 0, "YXZ"),
      );
      Object.assign(scene.lift, { qx: x, qy: y, qz: z, qw: w });
    });
    seat(scene.room, scene.body, "lift");
    scene.sim.advance(500);
    expect(watch(scene)).toBeLessThan(1e-5);
  });

  test.each(["the shooter", "the rider"])("on a car that %s drives, which is itself on a lift", async (who) => {
    const scene = await open({ spin: 0.5 });
    const driver = who === "the rider" ? scene.rider : scene.other;
    scene.room.add("cars", "car", { on: "lift", driver: driver.id });
    seat(scene.room, scene.body, "car");
    driver.input = { drive: 1 };
    scene.sim.advance(1500);
    const before = corrections(scene.rider, scene.other);
    expect(watch(scene)).toBeLessThan(1e-5);
    expect(corrections(scene.rider, scene.other)).toBe(before);
  });
});

test.each([
  ["the driver", "other"],
  ["its rider", "rider"],
])("on a shared car, a rider stays seated and %s hits what they aim at", async (_, who) => {
  const scene = await open({ game: defineRides({ shared: true }), weapon: { muzzle: 1.8, types: ["players"] } });
  const { sim, room, rider, other } = scene;
  room.add("cars", "car", { driver: other.id });
  seat(room, scene.body, "car");
  other.input = { drive: 1 };
  sim.advance(2000);
  const before = corrections(rider, other);
  expect(watch(scene, scene[who])).toBeLessThan(1e-5);
  expect(corrections(rider, other)).toBe(before);
});

test.each(["lift", "car"])("a rider's muzzle is where they drew it, on a fast %s", async (on) => {
  const scene = await open({ game: defineRides({ isSimulated: on === "lift" }), weapon: { muzzle: 1.8 } });
  scene.lift.vy = 30;
  scene.room.add("cars", "car", { driver: scene.rider.id });
  scene.rider.input = { drive: 1 };
  seat(scene.room, scene.body, on);
  scene.sim.advance(1500);
  watch(scene, scene.rider);
  scene.rider.net.send("fire", { origin: [2, 1.7, 1], direction: [1, 0, 0] });
  scene.sim.advance(200);
  expect(scene.room.shots.at(-1).verdict.reason).toBe("bad-origin");
});

test("a driver cannot claim that the car was where it has not been", async () => {
  const { sim, room, rider, body } = await open();
  room.add("cars", "car", { driver: rider.id });
  seat(room, body, "car");
  sim.advance(1000);
  // A page can write to what it predicts, until the next correction.
  rider.net.predicted("cars", "car").x = 500;
  rider.connection.stall(200, "down");
  sim.advance(150);
  const own = rider.net.entities.players.get(rider.id);
  expect(own.x).toBeGreaterThan(400);
  rider.net.send("fire", { origin: [own.x, 1.7, own.z], direction: [1, 0, 0] });
  sim.advance(300);
  expect(room.shots[0].verdict).toMatchObject({ reason: "bad-origin", exact: false });
});

/** The longest move of a drawn player in one render frame, on each of the screens, as a speed. */
function topSpeeds(screens, id) {
  const tops = screens.map(() => 0);
  screens.forEach((player, i) => {
    let last;
    player.onFrame = () => {
      const now = new THREE.Vector3().copy(player.net.entities.players.get(id));
      tops[i] = Math.max(tops[i], 60 * now.distanceTo(last ?? now));
      last = now;
    };
  });
  return tops;
}

describe("getting on and off", () => {
  test.each([false, true])("in step needs no correction and makes no leap (simulated: %s)", async (isSimulated) => {
    const { sim, room, rider, other } = await open({ game: defineRides({ isSimulated }) });
    const tops = topSpeeds([rider, other], rider.id);
    const drawn = [];
    other.net.on("update", () => {
      const { players } = other.net.entities;
      other.net.send("fire", shotAt(players.get(other.id), players.get(rider.id)));
      drawn.push({ ...players.get(rider.id) });
    });
    for (const [board, ms] of [
      ["lift", 700],
      ["", 700],
      ["lift", 100],
      ["", 60],
      ["lift", 700],
    ]) {
      rider.input = { board };
      sim.advance(ms);
    }
    expect(corrections(rider)).toBe(0);
    expect(tops[0]).toBeLessThan(2.1 * LIFT_SPEED);
    expect(tops[1]).toBeLessThan(2.1 * LIFT_SPEED);
    expect(room.shots.every(({ verdict }) => verdict.exact && verdict.hit)).toBe(true);
    expect(room.shots.map(({ entities }) => entities.players.get(rider.id))).toEqual(drawn.slice(0, room.shots.length));
  });

  test("does not break the stride of one who walks onto something that stands still", async () => {
    const { sim, rider, other, lift } = await open();
    Object.assign(lift, { vy: 0, yaw: 2 });
    rider.input = { walk: 1 };
    sim.advance(1000);
    const xs = [];
    other.onFrame = () => xs.push(other.net.entities.players.get(rider.id).x);
    for (const board of ["lift", ""]) {
      rider.input = { walk: 1, board };
      sim.advance(500);
    }
    for (const [i, x] of xs.slice(1).entries()) expect((60 * (x - xs[i])) / WALK).toBeCloseTo(1, 1);
  });

  test("by the room keeps the place in the world, and glides on the driver's screen too", async () => {
    const { sim, room, rider, other, body } = await open();
    const { netcode } = room;
    const car = room.add("cars", "car", { driver: other.id, x: 30 });
    other.input = { drive: 1 };
    sim.advance(1000);
    const tops = topSpeeds([other], rider.id);
    Object.assign(body, { x: car.x + 1, z: car.z });
    netcode.cut(body);
    sim.advance(300);
    tops[0] = 0;
    for (const parent of [car, undefined]) {
      const { x, z } = netcode.inWorld(body);
      netcode.ride(body, parent);
      expect(netcode.inWorld(body)).toMatchObject({
        x: expect.closeTo(x),
        z: expect.closeTo(z),
        on: parent ? "car" : "",
      });
      sim.advance(600);
    }
    // The driver has the car a quarter of a second further on, and the rider has that long to catch up.
    expect(tops[0]).toBeLessThan(2.2 * DRIVE);
    expect(rider.net.entities.players.get(rider.id).x).toBeCloseTo(body.x, 1);
  });
});

describe("a parent that is not there", () => {
  test("because it has left puts its riders down where they were", async () => {
    const { sim, room, rider, other, body, lift } = await open({ spin: 1 });
    const car = room.add("cars", "car", { on: "lift", x: 1 });
    seat(room, body, "car");
    sim.advance(500);
    lift.vy = lift.spin = 0;
    sim.advance(500);
    const { x, y, z } = room.netcode.inWorld(body);
    const tops = topSpeeds([rider, other], rider.id);
    room.state.lifts.delete("lift");
    sim.advance(500);
    expect([car.on, body.on]).toEqual(["", "car"]);
    expect(room.netcode.inWorld(body)).toMatchObject({
      x: expect.closeTo(x),
      y: expect.closeTo(y),
      z: expect.closeTo(z),
    });
    expect(Math.max(...tops)).toBeLessThan(0.01);
  });

  test("because it never was hides its rider, with one warning, and step cannot get on it", async () => {
    const warnings = silenceWarnings();
    const { sim, room, rider, other, body, otherBody } = await open();
    other.input = { board: "nothing" };
    seat(room, body, "ghost");
    sim.advance(1000);
    expect([otherBody.on, otherBody.x, corrections(other)]).toEqual(["", 42, 0]);
    expect([other, rider].map(({ net }) => net.entities.players.has(rider.id))).toEqual([false, false]);
    expect(room.netcode.inWorld(body)).toBeUndefined();
    room.netcode.hits.setWalls({ types: ["cars"] });
    rider.net.send("fire", { origin: [2, 1, 1], direction: [1, 0, 0] });
    sim.advance(200);
    expect(room.shots[0].verdict.reason).toBe("shooter-gone");
    expect(warnings).toEqual([expect.stringContaining('its parent "ghost" is nowhere')]);
  });

  test("because of a circle puts one of the circle down", async () => {
    const { sim, room, other, lift } = await open({ game: defineRides({ lifts: { parent: ridesOn("cars", "on") } }) });
    const car = room.add("cars", "car", { on: "lift", x: 1 });
    sim.advance(200);
    expect(() => room.netcode.ride(lift, car)).toThrow("a circle of parents");
    lift.on = "car";
    sim.advance(500);
    expect([car.on, lift.on]).toEqual(["", "car"]);
    expect(other.net.entities.cars.get("car").x).toBe(41);
  });

  test("because it is hidden hides its rider from that client, and from their shots", async () => {
    const v = version("0.16");
    const { sim, room, rider, other, body, otherBody, lift } = await open({ views: true });
    const [view, otherView] = room.clients.map((client) => (client.view = new v.schema.StateView()));
    for (const entity of [body, otherBody]) for (const each of [view, otherView]) each.add(entity);
    view.add(lift);
    seat(room, body, "lift");
    sim.advance(500);
    expect([rider, other].map(({ net }) => net.entities.players.has(rider.id))).toEqual([true, false]);
    other.net.send("fire", { origin: [42, 1, 3], direction: [1, 0, 0] });
    sim.advance(200);
    expect(room.shots[0].verdict.exact).toBe(true);
    expect([...room.shots[0].entities.players.keys()]).toEqual([other.id]);
  });
});

test("an area of interest follows a rider through the world, and brings its parent", async () => {
  const { StateView } = version("0.16").schema;
  const { sim, room, rider, other, body, otherBody, lift } = await open({
    views: true,
    options: { interest: { StateView, radius: 20 } },
  });
  room.netcode.cut(Object.assign(lift, { x: 500, y: 0, vy: 0 }));
  seat(room, body, "lift", [60, 0, 0]);
  seat(room, otherBody, "", [565, 0, 0]);
  room.add("cars", "at the origin", { x: 60 });
  sim.advance(1000);
  for (const { net } of [rider, other]) {
    expect(net.entities.players.get(rider.id)?.x).toBe(560);
    expect([net.entities.players.size, net.entities.cars.size]).toEqual([2, 0]);
  }
});

test("replays, kill cams, the client's queries and hitbox lines have a rider on its parent", async () => {
  const scene = await open({ spin: 1, options: { historyMs: 3000, record: { directory: scratchDirectory() } } });
  const { sim, room, game, rider, other } = scene;
  const killCam = connectKillCam(rider.net);
  room.add("cars", "car", { on: "lift", driver: other.id });
  seat(room, scene.body, "car");
  other.input = { drive: 1 };
  sim.advance(3000);
  const { players } = other.net.entities;
  const target = players.get(rider.id);
  expect(drawnQueries(other.net).raycast(shotAt(players.get(other.id), target))?.hitbox).toBe("head");
  expect(hitboxLines(other.net, { filter: (_, id) => id === rider.id })[1]).toBeGreaterThan(target.y - 1);
  expect(hitboxLines(other.net, { filter: (_, id) => id === rider.id })[1]).toBeLessThan(target.y + 2);

  const gaps = [];
  room.netcode.killCam(rider.id, other.id, { durationMs: 1500 });
  rider.onFrame = () => killCam.current && gaps.push(offSeat(killCam.current.entities, rider.id));
  sim.advance(2500);
  expect(gaps.length).toBeGreaterThan(60);
  const file = await finish(room);
  for (const player of [openReplay(file), openReplay(file, game)]) {
    for (const watched of [undefined, rider.id, other.id]) {
      player.watch(watched);
      for (let ms = 3000; ms < 5000; ms += 330) {
        player.seek(ms);
        gaps.push(offSeat(player.entities, rider.id));
      }
    }
  }
  expect(Math.max(...gaps)).toBeLessThan(1e-4);
});

test("a projectile hits a rider where its shooter sees that", async () => {
  const { sim, room, rider, other, body, lift } = await open({ game: defineRides({ isSimulated: true }) });
  lift.y = -1.5;
  seat(room, body, "lift", [10, 0, 3]);
  const arrows = [];
  room.netcode.onAction("loose", (_, shot, seen) => arrows.push(seen.launch(shot, { speed: 40 })));
  sim.advance(500);
  const { players } = other.net.entities;
  const shot = shotAt(players.get(other.id), players.get(rider.id));
  const drawn = drawnQueries(other.net).launch(shot, { speed: 40 });
  other.net.send("loose", shot);
  sim.advance(600);
  expect(drawn.hit).toMatchObject({ id: rider.id, hitbox: "body" });
  expect(arrows[0].step()).toMatchObject({ id: rider.id, point: drawn.hit.point });
});

test("a hit on a vehicle counts if it becomes the shooter's while the shot is on its way, and not once it is theirs", async () => {
  const { sim, room, rider } = await open();
  const car = room.add("cars", "car", { x: 50, y: 1.7 });
  sim.advance(500);
  const fire = () => rider.net.send("fire", { origin: [42, 1.7, 0], direction: [1, 0, 0] });
  fire();
  car.driver = rider.id;
  sim.advance(1000);
  fire();
  car.driver = "";
  sim.advance(1000);
  fire();
  sim.advance(200);
  expect(room.shots.map(({ verdict }) => verdict.hit)).toEqual([true, false, true]);
});

test("a slow projectile hits a vehicle that its shooter gets into meanwhile, on their screen and in the room", async () => {
  const { sim, room, rider } = await open();
  const car = room.add("cars", "car", { x: 52, y: 1.7 });
  const arrows = [];
  room.netcode.onAction("loose", (_, shot, seen) => arrows.push(seen.launch(shot, { speed: 10 })));
  sim.advance(500);
  const shot = { origin: [42, 1.7, 0], direction: [1, 0, 0] };
  const drawn = drawnQueries(rider.net).launch(shot, { speed: 10 });
  rider.net.send("loose", shot);
  sim.advance(300);
  car.driver = rider.id;
  sim.advance(1000);
  expect([drawn.hit?.id, arrows[0].step()?.id]).toEqual(["car", "car"]);
});

test("mistakes in declaring and using a parent are named", async () => {
  const define = (spec) => () =>
    defineNetcode({
      input: { move: axis() },
      entities: {
        riders: track((state) => state.riders, { position: ["x", "y"], parent: ridesOn("rafts", "on"), ...spec }),
        rafts: track((state) => state.rafts, { position: ["x", "y"] }),
      },
    });
  expect(define({ parent: "on" })).toThrow("parent must be made by ridesOn");
  expect(define({ parent: ridesOn("boats", "on") })).toThrow('rides on "boats", which the definition does not track');
  expect(define({ position: ["x", "y", "z"] })).toThrow("as many fields");
  expect(define({ fields: { on: "linear" } })).toThrow('can only be "hold"');
  expect(define({ updateMs: 100 })).toThrow("cannot have updateMs");
  expect(define({ predict: { fields: ["x", "y"], step() {} } })).toThrow('riding changes "on"');
  const { room, body, otherBody, lift } = await open();
  expect(() => room.netcode.ride(lift, body)).toThrow("needs parent");
  expect(() => room.netcode.ride(body, otherBody)).toThrow("players ride on lifts, cars");
  expect(() => room.netcode.ride(body, "lift")).toThrow("not its id");
});
