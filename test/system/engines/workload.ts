// Runs in bare shells, so it uses nothing but the language and prints one line of JSON.

import { angle, axis, button, defineSimulation, dmath, fixed, fixedVec2, fixedVec3, hashWorld } from "colyseus-netcode";
import { RandomStream } from "../../../src/deterministic/random.js";
import { followingTick, TICK_ZERO } from "../../../src/rollback/tick.js";
import { WorldStepper } from "../../../src/rollback/world-stepper.js";
import { syncTest } from "../../../src/testing/sync-test.js";

const TICKS = 100_000;
const SAMPLES = 100_000;
const PLAYERS = ["ann", "7", "ünï", "\ud83c"];

/** Chaotic, so that a difference in the last bit soon reaches every field. */
const orbits = defineSimulation({
  version: "1",
  input: { thrust: axis(), aim: angle(), fire: button({ once: true }) },
  init: () => ({ ships: {}, shots: [], heat: new Float32Array(8), odd: new Float64Array(2), total: 0n, label: "" }),
  step(world, inputs, { dt, tick, joined, random }) {
    for (const id of joined)
      world.ships[id] = { x: random("spawn").next(), y: 1, at: fixedVec2.from(1, 2), up: fixedVec3.from(0, 1, 0) };
    for (const [id, { thrust, aim, fire }] of inputs) {
      const ship = world.ships[id];
      const bearing = dmath.atan2(ship.y, ship.x) + aim;
      const range = dmath.hypot(ship.x, ship.y);
      ship.x = dmath.sin(bearing * 7) * dmath.exp(-range * dt) + dmath.log(1 + range) * thrust;
      ship.y = dmath.cos(bearing * 5) + dmath.pow(range, 0.3) * dmath.asin(thrust) + dmath.atan(dmath.tan(aim));
      const push = fixedVec2.normalize(fixedVec2.from(ship.x, ship.y));
      ship.at = fixedVec2.lerp(
        fixedVec2.rotate(ship.at, fixed.from(bearing)),
        fixedVec2.scale(push, fixed.from(9e4)),
        fixed.from(0.1),
      );
      ship.up = fixedVec3.normalize(fixedVec3.cross(ship.up, fixedVec3.from(ship.x, ship.y, 1)));
      world.heat[random("heat").int(0, 7)] += dmath.acos(thrust) - 1.5;
      if (fire) world.shots.push({ by: ship, power: fixed.sqrt(fixedVec2.length(ship.at)) });
      world.total += BigInt(ship.at.x);
    }
    world.shots = random()
      .shuffle(world.shots)
      .sort((a, b) => a.power - b.power)
      .slice(0, 3);
    // NaNs made in different ways have different bits, and -0 must survive.
    world.odd[0] = tick % 2 ? Math.sqrt(-tick) : (tick - tick) / 0;
    world.odd[1] = -(tick - tick);
    world.nan = -world.odd[0];
    world.label = `${world.heat[0]}`.slice(0, 6);
  },
});

function play() {
  const { codec } = orbits;
  const setup = { seed: 1, settings: {} };
  let stepper = new WorldStepper(orbits, setup);
  let previous = TICK_ZERO;
  let everyTick = 0;
  while (previous.tick < TICKS) {
    const next = followingTick(codec, previous, previous.tick ? [] : PLAYERS);
    const random = new RandomStream(2, "inputs", next.tick);
    next.inputs[random.int(0, 3)] = codec.quantise({
      thrust: random.between(-1, 1),
      aim: random.between(-9, 9),
      fire: random.chance(0.1),
    });
    stepper.step(next);
    everyTick = (Math.imul(everyTick, 31) + stepper.hash()) >>> 0;
    if (next.tick % 10 === 0) stepper.restore(stepper.save(), next.tick);
    if (next.tick % 1000 === 0) stepper = new WorldStepper(orbits, setup, { tick: next.tick, world: stepper.encode() });
    previous = next;
  }
  return {
    [`hash at tick ${TICKS}`]: stepper.hash(),
    "hashes of every tick": everyTick,
    "world as bytes": hashWorld(stepper.encode()),
  };
}

/** The hash of a function's results over arguments of many sizes. */
function sweep(name, run) {
  const random = new RandomStream(3, name, 0);
  const value = () => random.between(-1, 1) * random.pick([1e-9, 1, 1, 10, 700, 1e6, 1e12]);
  return hashWorld(Float64Array.from({ length: SAMPLES }, () => run(value(), value())));
}

const same = { ...play(), "sync test": syncTest(orbits, { ticks: 500 }).hash };
for (const [name, run] of Object.entries(dmath)) same[`dmath.${name}`] = sweep(name, run);
(globalThis.print ?? console.log)(JSON.stringify({ same, native: sweep("sin", Math.sin) }));
