import { defineNetcode, sphere, track } from "colyseus-netcode";
import { drawnQueries } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { forge } from "../support/forge.js";
import { LINKS, ping, silenceWarnings, simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";
import {
  BALL,
  CAR,
  chase,
  correctionsOf,
  definePitch,
  drive,
  FIELDS,
  isInside,
  pitchRoom,
  rammedAlone,
} from "./pitch.js";

async function pitch({ v = version("0.16"), game = definePitch(), ...roomOptions } = {}) {
  const { sim, room, join } = await simulate(v, pitchRoom(v, game, roomOptions), game);
  const enter = async (place = {}, client = {}) => {
    const player = await join({ link: ping(100), joinOptions: place, ...client });
    return Object.assign(player, { body: room.state.cars.get(player.id) });
  };
  return { sim, room, enter, game };
}

const largestStep = (xs) => Math.max(...xs.slice(1).map((x, i) => Math.abs(x - xs[i])));

describe("a shared ball", () => {
  test.each(versions)("moves on one's own screen in the tick of the touch, with no correction, on $name", async (v) => {
    const { sim, room, enter } = await pitch({ v });
    const ball = room.add("balls", "ball", { x: 5 });
    const player = await enter();
    const { net, id } = player;
    sim.advance(1500);
    const frames = [];
    player.onFrame = () => frames.push([net.predicted("cars").x, net.entities.balls.get("ball").x]);
    player.input = { driveX: 1 };
    sim.advance(1500);
    const touched = frames.findIndex(([x]) => x > 5 - CAR - BALL - 0.02);
    expect(frames.findIndex(([, x]) => x > 5)).toBe(touched);
    expect(net.predicted("balls", "ball").x).toBeGreaterThan(ball.x);
    expect(net.predicted("cars", id)).toBeDefined();
    expect(correctionsOf(net)).toBe(0);
  });

  test.each([...LINKS, "wifi"])("is seldom drawn inside one's own car while two chase it, on %s", async (link) => {
    const warnings = silenceWarnings();
    const { sim, room, enter } = await pitch();
    room.add("balls", "ball", { x: 5, y: 1 });
    const players = [await enter({}, { link }), await enter({ x: 10 }, { link })];
    sim.advance(1500);
    let [frames, inside] = [0, 0];
    for (const player of players) {
      player.onFrame = () => {
        const [car, ball] = [player.net.entities.cars.get(player.id), player.net.entities.balls.get("ball")];
        if (++frames % 7 === 0) player.input = chase(car, ball);
        if (isInside(car, ball)) inside++;
      };
    }
    sim.advance(10_000);
    expect(inside / frames).toBeLessThan(0.01);
    expect(warnings).toEqual([]);
  });

  test("raises each effect once on every side that predicts it", async () => {
    const { sim, room, enter } = await pitch({ options: { sharedPrediction: { radius: 15 } } });
    room.add("balls", "ball", { x: 5 });
    const players = [await enter(), await enter({ y: 5 }), await enter({ x: -25 })];
    const logs = players.map(({ net }) => {
      const log = [];
      for (const event of ["effect", "effectConfirmed", "effectCancelled"]) {
        net.on(event, ({ source, own }) => log.push([event, source, own]));
      }
      return log;
    });
    const raised = [];
    room.netcode.on("effect", (effect) => raised.push(effect));
    sim.advance(1500);
    players[0].input = { driveX: 1 };
    sim.advance(1200);
    players[0].input = {};
    sim.advance(1000);
    const heard = ["effect", "effectConfirmed"].map((event) => [event, "balls/ball", false]);
    expect(logs).toEqual([heard, heard, []]);
    expect(raised).toEqual([{ type: "balls", id: "ball", name: "kick", data: undefined }]);
  });

  test("may be streamed from a plain map, or be a single entity", async () => {
    const balls = new Map([[7, { x: 5, y: 0, vx: 0, vy: 0 }]]);
    const game = definePitch({
      entities: {
        balls: track(() => balls, {
          position: ["x", "y"],
          stream: { resolution: 0.01 },
          predict: { fields: FIELDS, shared: true },
        }),
        post: track((state) => state.posts.get("post"), {
          position: ["x", "y"],
          predict: { fields: ["x"], shared: true },
        }),
      },
    });
    const { sim, room, enter } = await pitch({ game });
    room.add("posts", "post", { x: 2 });
    const player = await enter();
    sim.advance(1000);
    player.input = { driveX: 1 };
    sim.advance(2000);
    expect(player.net.entities.balls.get("7").x).toBeGreaterThan(balls.get(7).x);
    expect(balls.get(7).x).toBeGreaterThan(8);
    expect(player.net.predicted("post", "post").x).toBe(2);
    expect(correctionsOf(player.net)).toBe(0);
  });
});

describe("pushing", () => {
  const cases = LINKS.map((link, index) => ({ link, v: versions[index % versions.length] }));

  test.each(cases)(
    "moves an idle player as far as it would with no netcode, on $link and $v.name",
    async ({ link, v }) => {
      const { sim, enter } = await pitch({ v });
      const [rammer, idle] = [await enter({}, { link }), await enter({ x: 3 }, { link })];
      sim.advance(3000);
      rammer.input = { driveX: 1 };
      sim.advance(3000);
      rammer.input = {};
      sim.advance(2500);
      expect(Math.abs((idle.body.x - 3) / rammedAlone(3, 180) - 1)).toBeLessThan(0.05);
      expect(idle.net.entities.cars.get(idle.id).x).toBeCloseTo(idle.body.x, 2);
    },
  );

  test.each([...LINKS, "wifi", "weak", "poor", "congested"])(
    "causes no correction while nobody changes their input, on %s",
    async (link) => {
      const { sim, room, enter } = await pitch({
        game: definePitch({
          step(car, input, context) {
            drive(car, input, context);
            car.vy += (context.random() - 0.5) / 10 + ((context.timeMs % 100) - 50) / 1000;
          },
        }),
      });
      room.add("balls", "ball", { x: 5, y: 0.2 });
      const players = [await enter({}, { link }), await enter({ x: 12 }, { link, fps: 144 })];
      room.add("cars", "bot", { x: 6, y: 9 });
      room.netcode.onTick(() => room.netcode.applyInput("bot", { driveY: -0.4 }));
      players[0].input = { driveX: 1 };
      players[1].input = { driveX: -0.7 };
      sim.advance(1500);
      const before = players.map(({ net }) => correctionsOf(net));
      sim.advance(8000);
      expect(players.map(({ net }) => correctionsOf(net))).toEqual(before);
      expect(room.state.cars.get("bot").y).toBeLessThan(0);
    },
  );

  test("another's turn fades in, rotation included", async () => {
    const step = (car, input, { dt }) => {
      car.x += input.driveX * 6 * dt;
      car.yaw = (car.yaw + input.driveX * 6 * dt + 2 * Math.PI) % (2 * Math.PI);
    };
    const v = version("0.16");
    const spun = { ...v, defineSchema: (fields) => v.defineSchema(fields.x ? { ...fields, yaw: "number" } : fields) };
    const cars = { rotation: { yaw: "yaw" }, predict: { fields: [...FIELDS, "yaw"], shared: true, step } };
    const { sim, enter } = await pitch({ v: spun, game: definePitch({ cars }) });
    const [watcher, other] = [await enter({ y: 9 }), await enter()];
    sim.advance(1500);
    const [xs, turns] = [[], []];
    watcher.onFrame = (nowMs) => {
      other.input = { driveX: nowMs % 1000 < 500 ? 1 : -1 };
      const { x, yaw } = watcher.net.entities.cars.get(other.id);
      xs.push(x);
      turns.push([Math.cos(yaw), Math.sin(yaw)]);
    };
    sim.advance(4000);
    expect(correctionsOf(watcher.net)).toBeGreaterThan(5);
    // Unfaded, each turn would be a jump of about 1.8 in both.
    expect(largestStep(xs)).toBeLessThan(0.5);
    for (const k of [0, 1]) expect(largestStep(turns.map((turn) => turn[k]))).toBeLessThan(0.5);
  });

  test("a tolerance lets tiny differences pass, and not large ones", async () => {
    const balls = { predict: { fields: FIELDS, shared: true, tolerance: { vx: 0.01, x: 0.01 } } };
    const { sim, room, enter } = await pitch({ game: definePitch({ balls }) });
    const ball = room.add("balls", "ball", { x: 5 });
    const { net } = await enter();
    sim.advance(1000);
    ball.vx += 0.001;
    sim.advance(1000);
    expect([correctionsOf(net), net.predicted("balls", "ball").x]).toEqual([0, 5]);
    ball.y += 0.001;
    sim.advance(1000);
    expect(correctionsOf(net)).toBe(1);
  });
});

describe("a ball that players who are not shared push", () => {
  const step = (car, { driveX, fire }, { dt, timeMs, random, effect }) => {
    car.x += (car.vx = 4 * driveX) * dt;
    car.vy = random() + timeMs;
    if (fire) effect("shot", { origin: [car.x, 0], direction: [0, 1] });
  };
  const game = definePitch({
    cars: { predict: { fields: FIELDS, step } },
    worldStep(world, { dt, timeMs, random }) {
      for (const ball of world.balls.values()) {
        ball.x += (ball.vx *= 0.99) * dt;
        ball.vy = random() + timeMs;
        for (const car of world.cars.values()) if (Math.abs(ball.x - car.x) < CAR + BALL) ball.vx = 2 * car.vx;
      }
    },
  });

  test("moves at once for the pusher, and is corrected for others with no warning", async () => {
    const warnings = silenceWarnings();
    const { sim, room, enter } = await pitch({ game });
    const ball = room.add("balls", "ball", { x: 3 });
    const [pusher, other] = [await enter(), await enter({ x: -9 })];
    sim.advance(2000);
    pusher.input = { driveX: 1 };
    while (pusher.net.entities.balls.get("ball").x === 3) sim.advance(5);
    expect(ball.x).toBe(3);
    sim.advance(6000);
    expect([correctionsOf(pusher.net), correctionsOf(other.net) > 0, warnings]).toEqual([0, true, []]);
    expect(other.net.predicted("cars", pusher.id)).toBeUndefined();
  });

  test.each(["lossy", "wifi", "weak"])(
    "leaves every input its step and every shot its picture, on %s",
    async (link) => {
      const { sim, room, enter } = await pitch({ game });
      const ball = room.add("balls", "ball", { x: 50 });
      const player = await enter({}, { link });
      const [adjusted, corrected, xs] = [[], [], []];
      room.netcode.onEffect("shot", (_, shot, seen) => adjusted.push(seen.confirmHitscan(shot).adjusted));
      sim.advance(3000);
      room.netcode.onTick(() => (ball.vx = 5));
      for (const name of ["correction", "sharedCorrection"]) player.net.on(name, ({ type }) => corrected.push(type));
      player.onFrame = (nowMs) => {
        player.input = { driveX: Math.sin(nowMs / 300), fire: true };
        xs.push(player.net.entities.balls.get("ball").x);
      };
      sim.advance(7000);
      expect(new Set(corrected)).toEqual(new Set(["balls"]));
      expect(adjusted).not.toContain("unpredicted");
      expect(adjusted.length).toBeGreaterThan(390);
      expect(largestStep(xs.slice(60))).toBeLessThan(0.3);
    },
  );
});

describe("a room that runs otherwise", () => {
  const ownLoop = (room) => room.setSimulationInterval(() => room.netcode.tick(), 1000 / 60);
  const slowly = (room) => (room.patchRate = 200);

  test.each([
    ["20 ticks", { game: definePitch({ tickRate: 20 }) }, {}],
    ["128 ticks and a slow display", { game: definePitch({ tickRate: 128 }) }, { fps: 24 }],
    ["a loop of its own", { setup: ownLoop }, {}],
    ["five patches a second", { setup: slowly }, {}],
    ["inputs in batches", {}, { options: { sendRate: 15 } }],
    ["a clock that drifts", {}, { driftPpm: 5000 }],
  ])("with %s corrects no steady input, and few changes of one's own", async (_, roomOptions, client) => {
    const { sim, room, enter } = await pitch(roomOptions);
    room.add("balls", "ball", { x: 3, y: 0.1 });
    const player = await enter({}, client);
    sim.advance(3000);
    player.input = { driveX: 0.5 };
    sim.advance(700);
    const corrections = correctionsOf(player.net);
    sim.advance(3000);
    expect(correctionsOf(player.net)).toBe(corrections);
    player.onFrame = (nowMs) => (player.input = { driveY: nowMs % 400 < 200 ? 1 : -1 });
    sim.advance(10_000);
    expect(correctionsOf(player.net) - corrections).toBeLessThan(15);
  });
});

describe("one input for each player and tick", () => {
  const counting = async (link = ping(100)) => {
    const range = await pitch();
    const player = await range.enter({}, { link });
    const inputs = [];
    range.room.netcode.onInput((_, input) => inputs.push(input));
    range.sim.advance(2000);
    inputs.length = 0;
    return { ...range, player, inputs };
  };

  test.each(["lossy", "wifi", "mobile"])("loses no tap on %s", async (link) => {
    const { sim, player, inputs } = await counting(link);
    let frame = 0;
    player.onFrame = () => (player.input = { fire: ++frame % 9 === 0 && frame <= 360 });
    sim.advance(7000);
    expect(Math.abs(inputs.length - 420)).toBeLessThanOrEqual(1);
    expect(inputs.filter(({ fire }, i) => fire && !inputs[i - 1]?.fire)).toHaveLength(40);
  });

  test("gives no speed to a client that sends each input four times", async () => {
    const { sim, room, enter, game } = await pitch();
    const [honest, sender] = [await enter({ y: 9 }), await enter({ y: -9 })];
    forge(sender, game, (record) => (record.kind === "input" ? Array(4).fill(record) : [record]));
    sim.advance(2000);
    for (const player of [honest, sender]) player.input = { driveX: 1 };
    sim.advance(4000);
    expect(sender.body.x).toBeLessThan(honest.body.x + 1);
    expect(room.netcode.clientStats(sender.id).queuedInputs).toBeLessThan(130);
  });

  test("repeats a silent player's input for a second, and takes them back at once", async () => {
    const { sim, player, inputs } = await counting();
    player.input = { driveY: 1 };
    sim.advance(500);
    player.paused = true;
    sim.advance(900);
    expect(inputs.at(-1).driveY).toBe(1);
    sim.advance(1000);
    expect(inputs.at(-1).driveY).toBe(0);
    player.paused = false;
    player.input = { driveY: -1 };
    sim.advance(120);
    expect(inputs.at(-1).driveY).toBe(-1);
  });

  test.each([
    [
      "a hitch",
      (player, sim) => {
        player.paused = true;
        sim.advance(400);
        player.paused = false;
      },
    ],
    ["a long stall", (player) => player.connection.stall(1500)],
    ["a slower route", (player) => player.connection.setLink(ping(300))],
    ["a faster route", (player) => player.connection.setLink(ping(10))],
    ["a reconnection", (player) => player.connection.drop().then(() => player.reconnect())],
  ])("is back in step soon after %s", async (_, upset) => {
    const { sim, player } = await counting();
    await upset(player, sim);
    sim.advance(4000);
    const corrections = correctionsOf(player.net);
    player.onFrame = (nowMs) => (player.input = { driveX: nowMs % 400 < 200 ? 1 : -1 });
    sim.advance(3000);
    expect(correctionsOf(player.net)).toBe(corrections);
    expect(player.net.stats.queueMs).toBeLessThan(70);
  });

  test("runs each action once and in order, through stalls", async () => {
    const { sim, room, player } = await counting("wifi");
    const heard = [];
    room.netcode.onAction("say", (_, count) => heard.push(count));
    let count = 0;
    player.onFrame = () => count < 200 && player.net.send("say", count++);
    sim.advance(1000);
    player.connection.stall(700, "up");
    sim.advance(4000);
    expect(heard).toEqual([...Array(200).keys()]);
  });
});

describe("only what is near is predicted", () => {
  test("by default the nearest 32, and nothing for one who only watches", async () => {
    const { sim, room, enter } = await pitch();
    for (let i = 0; i < 100; i++) room.add("balls", `${i}`, { x: 3 + i / 4 });
    const [player, watcher] = [await enter(), await enter({ watches: true })];
    sim.advance(1000);
    const predicted = ({ net }) => [...net.entities.balls.keys()].filter((id) => net.predicted("balls", id));
    expect(predicted(player)).toEqual([...Array(32).keys()].map(String));
    expect([predicted(watcher), watcher.net.entities.balls.size]).toEqual([[], 100]);
  });

  test("a ball that rolls in and out of the radius glides between the timelines", async () => {
    const { sim, room, enter } = await pitch({ options: { sharedPrediction: { radius: 6 } } });
    const player = await enter({ y: 3 });
    const ball = room.add("balls", "ball", { x: -15 });
    sim.advance(1000);
    const [xs, states] = [[], []];
    player.onFrame = () => {
      xs.push(player.net.entities.balls.get("ball").x);
      const state = !!player.net.predicted("balls", "ball");
      if (state !== states.at(-1)) states.push(state);
    };
    ball.vx = 22;
    sim.advance(4000);
    expect(states).toEqual([false, true, false]);
    expect(largestStep(xs)).toBeLessThan(0.5);
    expect(correctionsOf(player.net)).toBe(0);
  });

  test("a client is told nothing of one that is outside its area of interest", async () => {
    const balls = new Map(Object.entries({ near: { x: 3, y: 0, vx: 0, vy: 0 }, far: { x: 25, y: 0, vx: 1, vy: 0 } }));
    const stream = { position: ["x", "y"], stream: { resolution: 0.01 } };
    const predict = { fields: FIELDS, shared: true };
    const entities = {
      balls: track(() => balls, { ...stream, predict }),
      cars: track(() => cars, { ...stream, predict: { ...predict, step: drive } }),
    };
    const cars = new Map();
    const { sim, enter } = await pitch({ game: definePitch({ entities }), options: { interest: { radius: 10 } } });
    const { net, id } = await enter({ watches: true });
    cars.set(id, { x: 0, y: 0, vx: 0, vy: 0 });
    sim.advance(1000);
    expect(["near", "far"].map((ball) => net.predicted("balls", ball)?.x)).toEqual([3, undefined]);
  });

  test("a vehicle that changes hands stays predicted on both screens, with no leap", async () => {
    const { sim, room, enter } = await pitch({ game: definePitch({ cars: { owner: (car) => car.driver } }) });
    const players = [await enter({ y: 9 }), await enter({ y: -9 })];
    for (const { body, id } of players) body.driver = id;
    const truck = room.add("cars", "truck", { x: -20, driver: players[0].id });
    for (const player of players) player.input = { driveX: 0.8 };
    sim.advance(2000);
    const xs = players.map((player) => {
      const drawn = [];
      player.onFrame = () => drawn.push(player.net.entities.cars.get("truck").x);
      return drawn;
    });
    truck.driver = players[1].id;
    sim.advance(1500);
    for (const drawn of xs) expect(largestStep(drawn)).toBeLessThan(0.1);
    expect(players.map(({ net }) => net.predicted("cars", "truck").x > truck.x)).toEqual([true, true]);
  });

  test("one that the room has taken over is left out of the world", async () => {
    const { sim, room, enter } = await pitch();
    const ball = room.add("balls", "ball", { x: 5, vx: 3 });
    const handBack = room.netcode.takeOver(ball);
    const { net } = await enter();
    sim.advance(1000);
    expect([ball.x, net.predicted("balls", "ball")]).toEqual([5, undefined]);
    handBack();
    sim.advance(1000);
    expect(net.predicted("balls", "ball").x).toBeGreaterThan(7);
  });
});

describe("a shot at a shared entity", () => {
  const step = (_car, input, context) => {
    if (input.fire)
      context.effect("shot", { origin: context.drawnPosition(), direction: [input.driveX, input.driveY] });
  };
  const posts = track((state) => state.posts, { position: ["x", "y"], hitboxes: { body: sphere({ radius: 1 }) } });

  test.each(["sent", "raised by step"])("is judged where the server has it, and says so, when %s", async (how) => {
    const game = definePitch({ step, entities: { posts } });
    const shots = [];
    const judge = (_, shot, seen) =>
      shots.push({ ...seen.confirmHitscan(shot), ball: seen.entities.balls.get("ball") });
    const { sim, room, enter } = await pitch({ game });
    room.netcode.onAction("shot", judge);
    room.netcode.onEffect("shot", judge);
    const ball = room.add("balls", "ball", { x: -20, y: 10 });
    room.add("posts", "post", { y: -10 });
    const player = await enter({}, { fps: 144 });
    const { net } = player;
    sim.advance(2000);
    ball.vx = 25;
    sim.advance(800);
    const [drawn, marks] = [[], []];
    const fire = ({ x, y }) => {
      const length = Math.hypot(x, y);
      drawn.push(net.entities.balls.get("ball").x);
      marks.push(drawnQueries(net).raycast({ origin: [0, 0], direction: [x, y] })?.id);
      if (how === "sent") net.send("shot", { origin: [0, 0], direction: [x, y] });
      else player.input = { fire: true, driveX: x / length, driveY: y / length };
      player.onFrame = () => (player.input = {});
      sim.advance(110);
    };
    for (let i = 0; i < 4; i++) fire(net.entities.balls.get("ball"));
    fire({ x: 0, y: -1 });
    fire({ x: -1, y: 0 });
    sim.advance(500);
    expect(shots.map(({ hit, id, exact, adjusted }) => [hit && id, exact, adjusted])).toEqual([
      ...Array(4).fill(["ball", false, "shared"]),
      ["post", true, undefined],
      [false, false, "shared"],
    ]);
    expect(marks).toEqual(shots.map(({ hit, id }) => (hit ? id : undefined)));
    for (const [index, { ball }] of shots.entries()) expect(ball.x).toBeCloseTo(drawn[index], 2);
  });

  test("is judged so all through a projectile's flight, as on the shooter's screen", async () => {
    const flight = { speed: 30, lifetimeMs: 600 };
    const { sim, room, enter } = await pitch({ game: definePitch({ step: drive }) });
    const verdicts = [];
    room.netcode.onAction("fire", (_, shot, seen) => {
      const projectile = seen.launch(shot, flight);
      room.netcode.onTick(() => verdicts.push(...[projectile.step() ?? []].flat()));
    });
    const [shooter, runner] = [await enter({}, { link: "mobile" }), await enter({ x: -25, y: 10 })];
    runner.input = { driveX: 1 };
    const drawn = drawnQueries(shooter.net);
    sim.advance(3500);
    // The runner covers about 1.9 m during the flight, and is 1.2 m further on than in the picture of the past.
    const flights = [0, 1.3, 2.5, 3.8].map((lead) => {
      const shot = { origin: [0, 0], direction: [shooter.net.entities.cars.get(runner.id).x + lead, 10] };
      shooter.net.send("fire", shot);
      const flown = drawn.launch(shot, flight);
      sim.advance(700);
      return flown;
    });
    sim.advance(300);
    expect(verdicts.map(({ hit, adjusted }) => [hit, adjusted])).toEqual(
      [false, true, true, false].map((hit) => [hit, "shared"]),
    );
    expect(flights.map(({ hit }) => !!hit)).toEqual([false, true, true, false]);
  });
});

test.each([
  [() => definePitch({ balls: { predict: { fields: ["x"] } } }), "predict needs fields and a step"],
  [() => definePitch({ balls: { simulate() {} } }), "cannot have simulate or a parent"],
  [() => definePitch({ balls: { predict: { fields: ["x"], shared: true, tolerance: { y: 1 } } } }), "tolerance takes"],
  [() => defineNetcode({ entities: {}, step() {} }), "for types with predict.shared"],
  [() => withNetcode(version("0.16").Room, definePitch(), { sharedPrediction: { radius: 0 } }), "must be above 0"],
])("a mistake is named at start-up: %#", (make, message) => expect(make).toThrow(message));
