import { track } from "colyseus-netcode";
import { drawnQueries, predictSpawn } from "colyseus-netcode/client";
import { describe, expect, test } from "vitest";
import { ping, silenceWarnings, simulate } from "../support/range.js";
import { version } from "../support/versions.js";
import { definePitch, FIELDS, pitchRoom } from "./pitch.js";

const FLIGHT = { speed: 14, radius: 0.2, lifetimeMs: 1000 };

/** Cars move at 6 m/s, and fire along y. `vx` holds the time from which the gun is ready. */
function step(car, { driveX, fire }, { dt, timeMs, effect, drawnPosition }) {
  car.x += driveX * 6 * dt;
  if (!fire || timeMs < car.vx) return;
  car.vx = Math.round(timeMs + 390);
  effect("shot", { origin: drawnPosition(), direction: [0, 1, 0] });
}

async function gunfight({ cars = {}, ...definition } = {}) {
  const v = version("0.16");
  const posts = track((state) => state.posts, { position: ["x", "y"] });
  const game = definePitch({ step, cars, worldStep() {}, entities: { posts }, ...definition });
  const { sim, room, join } = await simulate(v, pitchRoom(v, game), game);
  const verdicts = [];
  let fired = 0;
  const launch = (_, shot, seen) => {
    const projectile = seen.launch(shot, FLIGHT);
    const index = fired++;
    const bullet = room.add("posts", `${index}`, { x: projectile.position[0], y: projectile.position[1] });
    room.netcode.spawned(seen, bullet);
    const stop = room.netcode.onTick(() => {
      verdicts[index] = projectile.step();
      [bullet.x, bullet.y] = projectile.position;
      if (!verdicts[index]) return;
      stop();
      room.state.posts.delete(`${index}`);
    });
  };
  room.netcode.onEffect("shot", launch);
  room.netcode.onAction("shot", launch);
  const enter = async (place, link, fps = 60) => {
    const player = await join({ link, fps, joinOptions: place });
    const { net } = player;
    const drawn = drawnQueries(net);
    const flights = [];
    net.on("effect", (effect) => {
      const projectile = drawn.launch(effect.data, FLIGHT, effect);
      predictSpawn(net, effect, "posts", { x: 0, y: 0 }, projectile);
      flights.push(projectile);
    });
    return Object.assign(player, { drawn, flights, body: room.state.cars.get(player.id) });
  };
  return { sim, room, enter, verdicts };
}

const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** Both drive on, so that the target slowly crosses the line of fire. */
async function passBy(link, tickRate) {
  const fight = await gunfight({ tickRate });
  const [shooter, target] = [await fight.enter({}, link, 75), await fight.enter({ x: -9, y: 8 }, link)];
  fight.sim.advance(1500);
  [shooter.input, target.input] = [{ driveX: 0.9 }, { driveX: 1 }];
  fight.sim.advance(3000);
  target.body.x = shooter.body.x - 6;
  fight.sim.advance(1000);
  return { ...fight, shooter, target };
}

function expectSameEnds(flights, verdicts, within) {
  expect(flights.map(({ hit }) => !!hit)).toEqual(verdicts.map(({ hit }) => hit));
  expect(new Set(verdicts.map(({ hit }) => hit)).size).toBe(2);
  for (const [i, { hit }] of flights.entries())
    if (hit) expect(apart(hit.point, verdicts[i].point)).toBeLessThan(within);
}

describe("a projectile at a shared target that moves steadily", () => {
  test.each([
    ["clean", 20],
    ["mobile", 20],
    ["mobile", 60],
    ["wifi", 60],
  ])("ends where the verdict does, for shooter and victim, on %s at %i ticks", async (link, tickRate) => {
    const { sim, shooter, target, verdicts } = await passBy(link, tickRate);
    shooter.input = { ...shooter.input, fire: true };
    sim.advance(7000);
    shooter.input = { ...shooter.input, fire: false };
    sim.advance(2000);
    expectSameEnds(shooter.flights, verdicts, 0.01);
    expectSameEnds(target.flights, verdicts, 0.01);
  });

  test.each([0, 120])("does so when it is sent as an action, and held up for %i ms", async (stallMs) => {
    const { sim, shooter, verdicts } = await passBy(ping(60), 20);
    for (let i = 0; i < 12; i++) {
      const shot = { origin: [shooter.net.entities.cars.get(shooter.id).x, 0], direction: [0, 1] };
      if (stallMs) shooter.connection.stall(stallMs, "up");
      sim.advance(stallMs / 2);
      shooter.net.send("shot", shot);
      shooter.flights.push(shooter.drawn.launch(shot, FLIGHT));
      sim.advance(517);
    }
    sim.advance(1500);
    expectSameEnds(shooter.flights, verdicts, 0.01);
  });
});

describe("another player's shot", () => {
  test.each(["player", "bot"])("of a %s leaves their car as it is drawn, and is drawn once", async (who) => {
    const { sim, room, enter, verdicts } = await gunfight({ tickRate: 20 });
    const [shooter, onlooker] = [await enter({}, "mobile"), await enter({ y: -9 }, "mobile")];
    const id = who === "bot" ? "bot" : shooter.id;
    if (who === "bot") {
      room.add("cars", "bot");
      room.netcode.onTick(() => room.netcode.applyInput("bot", input));
    }
    const input = who === "bot" ? {} : shooter.input;
    input.driveX = 1;
    sim.advance(2000);
    const gaps = [];
    onlooker.net.on("enter", (type, _, { x, y }) => {
      const car = onlooker.net.entities.cars.get(id);
      if (type === "posts") gaps.push(apart([x, y], [car.x, car.y]));
    });
    input.fire = true;
    sim.advance(3000);
    input.fire = false;
    sim.advance(2000);
    expect(gaps).toHaveLength(verdicts.length);
    expect(gaps.length).toBeGreaterThan(6);
    expect(Math.max(...gaps)).toBeLessThan(0.01);
    expect(onlooker.net.entities.posts.size).toBe(0);
  });

  test("is heard only if it was fired, though its button is repeated past the reload", async () => {
    const { sim, enter, verdicts } = await gunfight();
    const [shooter, onlooker] = [await enter({}, ping(150)), await enter({ y: -9 }, ping(150))];
    const cancelled = [];
    onlooker.net.on("effectCancelled", (effect) => cancelled.push(effect));
    sim.advance(2000);
    for (let i = 0; i < 10; i++) {
      shooter.input = { fire: i % 2 === 0 };
      sim.advance(i % 2 ? 900 : 350);
    }
    sim.advance(1000);
    expect([verdicts.length, onlooker.flights.length, cancelled]).toEqual([5, 5, []]);
  });

  test("needs the effect itself", async () => {
    const { drawn } = await (await gunfight()).enter({}, "clean");
    expect(() => drawn.launch({ origin: [0, 0], direction: [0, 1] }, FLIGHT, {})).toThrow("third argument");
  });
});

describe("corrections among other players", () => {
  test("of one who touches nothing of this player's are counted apart, with no warning", async () => {
    const warnings = silenceWarnings();
    const { sim, enter } = await gunfight();
    const [idle, other] = [await enter({}, "mobile"), await enter({ y: 50 }, "mobile")];
    const heard = { correction: 0, sharedCorrection: 0 };
    for (const name of Object.keys(heard)) idle.net.on(name, () => heard[name]++);
    sim.advance(1000);
    other.onFrame = (nowMs) => (other.input = { driveX: Math.sin(nowMs / 300) });
    sim.advance(4000);
    const { corrections, sharedCorrections } = idle.net.stats;
    expect(heard).toEqual({ correction: corrections, sharedCorrection: sharedCorrections });
    expect([corrections, sharedCorrections > 40, warnings]).toEqual([0, true, []]);
  });

  test("that no change of input explains are warned of", async () => {
    const warnings = silenceWarnings();
    const { sim, room, enter } = await gunfight();
    const [, other] = [await enter({}, "clean"), await enter({ y: 50 }, "clean")];
    sim.advance(1000);
    room.netcode.onTick(() => (other.body.y += 0.01));
    sim.advance(3000);
    expect(warnings).toEqual(Array(2).fill(expect.stringContaining("cars.y keeps diverging")));
  });
});

test("players who are dead for their first seconds cause no warning about keys", async () => {
  const warnings = silenceWarnings();
  const v = version("0.16");
  const mortal = { ...v, defineSchema: (fields) => v.defineSchema(fields.x ? { ...fields, dead: "boolean" } : fields) };
  const game = definePitch({ cars: { life: { not: "dead" }, predict: { fields: FIELDS, shared: true, step } } });
  const { sim, room, join } = await simulate(v, pitchRoom(mortal, game), game);
  let inputs = 0;
  room.netcode.onInput(() => inputs++);
  await join({ joinOptions: { dead: true } });
  sim.advance(11_000);
  expect([inputs > 600, warnings]).toEqual([true, []]);
});
