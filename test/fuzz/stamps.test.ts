// What a state-sync room sends to its clients.

import { connectKillCam, connectNetcode } from "colyseus-netcode/client";
import { inspectShots } from "colyseus-netcode/debug";
import { expect, test } from "vitest";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { readStamp, writeEntry, writeStamp } from "../../src/wire/stamp.js";
import { definePitch, drive, FIELDS, pitchRoom } from "../prediction/pitch.js";
import { mutateBytes, mutateJson, pickFrom } from "../support/mutate.js";
import { defineRange, fireAtTarget, simulate, simulateRange, walk, withTarget } from "../support/range.js";
import { version } from "../support/versions.js";
import { deadRoom, film, fuzz, RUNS } from "./harness.js";

/** Extras that a short game does not have. */
const RARE = {
  only: [[], ["target"]],
  hide: [[1, "a"]],
  show: [[1, "a"]],
  unset: [1],
  sums: [1, 2],
  repairs: [[1, "target", 0, 1.5, 4, 99]],
  repairsEnd: true,
  buffered: [[1, "target", 0, 0, 0]],
  exact: [[0, 0, Number.NaN]],
  eventData: "[1",
  refused: [[1, "too-soon"]],
  spawned: [[1, 1, "target"]],
  seeds: [["fire", 1]],
  maxDelayMs: 80,
  wantsViews: true,
  rate: 0.5,
  batch: 2,
};

/** The extras are written plainly, as `writeStamp` would look into their items. */
function stampBytes(extras, actions = 0) {
  const writer = new ByteWriter();
  writeStamp(writer, { elapsedMs: 50, inputs: 1, actions, slackMs: 4, ping: { pingMs: 80, tier: "full" }, nonce: 7 });
  for (const key in extras) if (extras[key] !== undefined) writeEntry(writer, key, extras[key]);
  return writer.bytes();
}

function extrasOf({ heard }) {
  const all = heard.map((bytes) => readStamp(new ByteReader(bytes)).extras ?? {});
  const clip = Buffer.concat(all.flatMap(({ killCam }) => killCam?.[2] ?? []));
  const { killCam, shots, ...extras } = Object.assign({}, ...all);
  return { extras, shots, clip };
}

/** A short game with a shot, its report, a kill cam, effects, an event and a cut. */
async function filmRange() {
  function step(player, input, context) {
    context.effect("step");
    walk(player, input, context);
  }
  const game = defineRange({ tickRate: 20, step, targets: { extrapolateMs: 100 } });
  const { sim, room } = await simulateRange({ game, options: { inspectShots: true }, setup: withTarget });
  const take = await film(sim, (joined) => connectNetcode(joined, game));
  const id = take.room.sessionId;
  connectKillCam(take.client);
  sim.advance(300);
  fireAtTarget({ net: take.client, id, fired: [] });
  sim.advance(50);
  room.netcode.killCam(id, id, { durationMs: 200, data: { with: "rifle" } });
  room.netcode.cut(room.state.targets.get("target"));
  room.netcode.emit("bang", [1]);
  sim.advance(400);
  return { game, ...take, ...extrasOf(take) };
}

/**
 * Gives a client the stamps that `next` makes, and draws after each. A stamp that it cannot read ends it, so a new one
 * takes its place: no input goes to a client that has stopped listening. `prepare` is called with each.
 */
function feed({ game, room, welcome, heard }, next, prepare = (_net) => {}) {
  const dead = deadRoom(room);
  let errors = 0;
  for (let run = 0; run < RUNS; ) {
    const net = connectNetcode(dead, game);
    net.on("error", () => errors++);
    prepare(net);
    dead.welcome(welcome);
    dead.deliver(heard[0]);
    net.update(0);
    for (let frame = 1; frame < 50 && net.connected; frame++, run++) {
      dead.deliver(next(net));
      net.update(frame * 50, { jump: true });
    }
    net.dispose();
  }
  expect(errors).toBeGreaterThan(RUNS / 100);
}

/** A few of the extras, of which one is damaged. All of them at once would hide each behind another's error. */
function someOf(extras, random, mutate = mutateJson) {
  const keys = Object.keys(extras);
  const [damaged, ...whole] = [0, 1, 2].map(() => pickFrom(keys, random));
  const some = Object.fromEntries(whole.map((key) => [key, extras[key]]));
  return { ...some, [damaged]: mutate(extras[damaged], random) };
}

fuzz("a client reports an error or plays on, whatever the extras of a stamp", async (random) => {
  const take = await filmRange();
  expect(Object.keys(take.extras)).toEqual(expect.arrayContaining(["cuts", "events", "effects", "owned"]));
  const extras = { ...take.extras, ...RARE };
  feed(take, () => stampBytes(someOf(extras, random)));
});

fuzz("a client does the same, whatever the bytes of a stamp", async (random) => {
  const take = await filmRange();
  const extras = { ...take.extras, ...RARE };
  const pick = () => (random() < 0.5 ? pickFrom(take.heard, random) : stampBytes(someOf(extras, random, (it) => it)));
  feed(take, () => mutateBytes(pick(), random));
});

test("an owned entity with no list of fields is an error of its stamp, and `update` goes on", async () => {
  const { game, room, welcome, heard } = await filmRange();
  const dead = deadRoom(room);
  const net = connectNetcode(dead, game);
  const errors = [];
  net.on("error", (error) => errors.push(error));
  dead.welcome(welcome);
  dead.deliver(heard[0]);
  net.update(0);
  dead.deliver(stampBytes({ owned: [[0, room.sessionId]] }));
  net.update(50, { jump: true });
  expect([errors.length, net.connected]).toEqual([1, false]);
});

fuzz("a client does the same, whatever a shared room says of bodies, inputs and owners", async (random) => {
  const cars = { ownerOnly: ["gold"], predict: { fields: FIELDS, shared: true, step: drive } };
  const game = definePitch({ tickRate: 20, cars });
  const v = version("0.16");
  const { sim, room, join } = await simulate(v, pitchRoom(v, game), game);
  room.add("balls", "ball", { x: 3 });
  room.netcode.onTick(({ tick }) => room.state.cars.forEach((car) => void (car.gold = [tick >> 2])));
  const other = await join({ joinOptions: { y: 20 } });
  other.onFrame = (nowMs) => (other.input = { driveY: Math.sin(nowMs) });
  const take = await film(sim, (joined) => connectNetcode(joined, game), { driveX: 0.5 });
  sim.advance(600);
  const { extras } = extrasOf(take);
  expect(Object.keys(extras)).toEqual(expect.arrayContaining(["shared", "held", "owned", "exact", "ownerOnly"]));
  feed({ game, ...take }, () => stampBytes(someOf(extras, random)));
});

fuzz("a client does the same, whatever a shot's report holds", async (random) => {
  const take = await filmRange();
  let [log, reports] = [undefined, 0];
  function next(net) {
    if (log.shots[0]?.report) reports++;
    const { number } = net.send("fire", { origin: [0, 1, 0], direction: [0, 0, -1] });
    return stampBytes({ shots: [mutateJson({ ...take.shots[0], action: number }, random)] }, 1);
  }
  feed(take, next, (net) => (log = inspectShots(net)));
  expect(reports).toBeGreaterThan(RUNS / 10);
});

fuzz("a client does the same, whatever a kill cam's parts, header and frames", async (random) => {
  const take = await filmRange();
  const reader = new ByteReader(take.clip);
  const [header, frames] = [reader.json(), reader.block()];
  let clips = 0;
  function next() {
    const part = pickFrom(["parts", "header", "header", "frames", "frames", "frames"], random);
    const writer = new ByteWriter();
    writer.json(part === "header" ? mutateJson(header, random) : header);
    writer.block(part === "frames" ? mutateBytes(frames, random) : frames);
    const killCam = [0, writer.length, writer.bytes()];
    if (part === "parts") killCam[Math.floor(random() * 3)] = mutateJson(0, random);
    return stampBytes({ killCam });
  }
  // To its end, so that every frame is read.
  feed(take, next, (net) => connectKillCam(net).on("start", (clip) => ++clips && clip.seek(clip.durationMs)));
  expect(clips).toBeGreaterThan(RUNS / 20);
});
