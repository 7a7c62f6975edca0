// What clients send to a state-sync room.

import { connectNetcode } from "colyseus-netcode/client";
import { expect } from "vitest";
import { z } from "zod";
import { definePitch, drive, FIELDS, pitchRoom } from "../prediction/pitch.js";
import { contentOf, isOurs, wrap } from "../support/forge.js";
import { simulateMixed } from "../support/mixed.js";
import { mutateBytes, mutateJson, pickFrom } from "../support/mutate.js";
import { defineRange, fireAtTarget, simulate, simulateRange, withTarget } from "../support/range.js";
import { version } from "../support/versions.js";
import { framed, fuzz, RUNS } from "./harness.js";

/** Records that an honest client seldom sends: a mismatch, a listing, drawn parents, and the wish for kill cams. */
const RARE = [Uint8Array.of(11), framed(15, [[0], [[1, "target", 7]]]), framed(31, [[0, "car", 1, 2, 3]]), [19]];

/** Turns each packet of a client into many, within its limit on messages. Returns a function that counts the damaged. */
function vandalise({ connection }, random) {
  let sent = 0;
  connection.tamper((bytes) => {
    if (!isOurs(bytes)) return [bytes];
    const packet = contentOf(bytes);
    const pick = () => (random() < 0.1 ? [...pickFrom(RARE, random), ...packet] : packet);
    sent += 30;
    return [wrap(packet), ...Array.from({ length: 30 }, () => wrap(mutateBytes(pick(), random)))];
  });
  return () => sent;
}

function reconnect(player, game) {
  player.net.dispose();
  player.net = connectNetcode(player.connection.room, game);
  for (const event of ["error", "refused"]) player.net.on(event, () => {});
}

function watchExceptions(room) {
  const thrown = [];
  room.onUncaughtException = (error) => thrown.push(error);
  return thrown;
}

const isSane = (body) => Object.values(body.toJSON()).every(Number.isFinite);

fuzz("packets throw nothing in a room, and harm nobody", async (random) => {
  const game = defineRange({ tickRate: 20, targets: { extrapolateMs: 100 }, players: { simulate() {} } });
  const { sim, room, join } = await simulateRange({ game, setup: withTarget });
  const thrown = watchExceptions(room);
  const [honest, vandal] = [await join({ link: "mobile", fps: 20 }), await join({ fps: 20 })];
  const sent = vandalise(vandal, random);
  vandal.onFrame = () => vandal.net.send("fire", { origin: [6, 1, 0], direction: [0, 0, -1] });
  honest.input = { strafe: 0.01, jump: true };
  for (let turn = 0; sent() < RUNS; turn++) {
    if (turn % 4 === 0) reconnect(vandal, game);
    sim.advance(250);
    fireAtTarget(honest);
    room.shots = room.shots.filter(({ by }) => by === honest.id);
  }
  sim.advance(500);
  expect([thrown, room.clients.length, isSane(room.state.players.get(vandal.id))]).toEqual([[], 2, true]);
  expect(room.netcode.clientStats(vandal.id).refusals.malformed).toBeGreaterThan(RUNS / 4);
  expect(room.shots.filter(({ by }) => by === honest.id).map(({ entities }) => entities)).toEqual(honest.fired);
  expect([honest.net.stats.corrections, room.netcode.clientStats(honest.id).refusals]).toEqual([0, {}]);
});

fuzz("aims and predicted actions throw nothing in a shared room, and cost nobody else a tick", async (random) => {
  function step(car, input, context) {
    drive(car, input, context);
    if (input.fire) context.effect("shot", { origin: context.drawnPosition(), direction: [1, 0] });
  }
  const game = definePitch({
    tickRate: 20,
    actions: { nudge: z.number().min(-1).max(1) },
    cars: { predict: { fields: FIELDS, shared: true, step, actions: { nudge: (car, by) => (car.vy += by) } } },
  });
  const v = version("0.16");
  const { sim, room, join } = await simulate(v, pitchRoom(v, game), game);
  const thrown = watchExceptions(room);
  room.add("balls", "ball", { x: 3 });
  const [other, vandal] = [await join({ joinOptions: { y: 20 }, fps: 20 }), await join({ fps: 20 })];
  vandal.input = { driveX: 0.5, fire: true };
  const steps = { [other.id]: 0, [vandal.id]: 0 };
  let shots = 0;
  room.netcode.onInput(({ sessionId }) => steps[sessionId]++);
  room.netcode.onEffect("shot", (_, shot, seen) => seen.confirmHitscan(shot) && shots++);
  const sent = vandalise(vandal, random);
  while (sent() < RUNS) {
    reconnect(vandal, game);
    vandal.net.on("effect", ({ own }) => own && vandal.net.send("nudge", 0));
    sim.advance(1000);
  }
  expect([thrown, room.clients.length, room.netcode.clientStats(other.id).refusals]).toEqual([[], 2, {}]);
  expect(shots).toBeGreaterThan(RUNS / 500);
  expect(room.netcode.clientStats(vandal.id).refusals.malformed).toBeGreaterThan(RUNS / 10);
  expect(steps[vandal.id]).toBeLessThanOrEqual(steps[other.id]);
  expect(FIELDS.every((field) => Number.isFinite(room.state.cars.get(vandal.id)[field]))).toBe(true);
});

/** A room for clients without the package, in which an honest client of ours checks that it comes to no harm. */
async function mixed(joinAs) {
  const match = await simulateMixed();
  const { sim, room } = match;
  const thrown = watchExceptions(room);
  const honest = await match.join({ fps: 20 });
  const vandal = await match[joinAs]();
  const seen = { shots: 0, wild: 0 };
  function advance(ms) {
    sim.advance(ms);
    seen.shots += room.shots.splice(0).length;
    seen.wild += room.applied.splice(0).filter(({ move, jump }) => !(Math.abs(move) <= 1 && jump === !!jump)).length;
  }
  function expectNoHarm() {
    expect([thrown, room.clients.length, seen.wild, isSane(match.bodyOf(vandal))]).toEqual([[], 2, 0, true]);
    expect([honest.net.stats.corrections, room.netcode.clientStats(honest.id).refusals]).toEqual([0, {}]);
    expect(room.netcode.clientStats(vandal.id).refusals["invalid-input"]).toBeGreaterThan(0);
    expect(seen.shots).toBeGreaterThan(0);
  }
  return { vandal, advance, expectNoHarm };
}

fuzz("the inputs of 0.18's own netcode reach step only within the definition's limits", async (random) => {
  const { vandal, advance, expectNoHarm } = await mixed("joinPredict");
  let sent = 0;
  vandal.connection.tamper((bytes) => {
    sent += 50;
    return Array.from({ length: 50 }, () => mutateBytes(bytes, random, 1));
  });
  while (sent < RUNS) {
    vandal.controls = { move: pickFrom([random(), 1e308, Number.NaN], random), jump: random() < 0.5, fire: true };
    advance(20);
  }
  expectNoHarm();
});

fuzz("a plain client's controls and shots do the same", async (random) => {
  const { vandal, advance, expectNoHarm } = await mixed("joinPlain");
  const messages = { move: { move: 0.5, jump: true, fire: true }, fire: { origin: [0, 0, 0], direction: [0, 0, -1] } };
  for (let run = 0; run < RUNS; run++) {
    const type = run % 2 ? "move" : "fire";
    vandal.room.send(type, mutateJson(messages[type], random));
    if (run % 50 === 0) advance(20);
  }
  expectNoHarm();
});
