import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join as joinPath } from "node:path";
import { PassThrough, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { defineNetcode, track } from "colyseus-netcode";
import { readReplay } from "colyseus-netcode/replay";
import { withNetcode } from "colyseus-netcode/server";
import { expect, test } from "vitest";
import { hostOf } from "../support/internals.js";
import { defineRange, fireAtTarget, simulateRange } from "../support/range.js";
import { versions } from "../support/versions.js";
import { finish, recordedRange, scratchDirectory } from "./support.js";

/** In real time, which the thread pool and the disk keep. */
async function until(holds) {
  while (!holds()) await sleep(5);
}

async function recordingTo(record, setup = (_room) => {}) {
  const problems = [];
  const range = await recordedRange({
    options: { record },
    setup(room) {
      room.netcode.recording.on("problem", (problem) => problems.push(problem));
      setup(room);
    },
  });
  return { ...range, problems, recording: range.room.netcode.recording, player: await range.join() };
}

function expectMatchToGoOn({ sim, room, player }) {
  const { length } = room.shots;
  sim.advance(4000);
  fireAtTarget(player);
  room.netcode.recording.mark("kill");
  sim.advance(100);
  expect(room.shots[length].verdict.hit).toBe(true);
}

test.each(versions)("closing the room loses nothing, on Colyseus $name", async (v) => {
  const { sim, room, join } = await recordedRange({ v });
  const player = await join();
  sim.advance(4000);
  fireAtTarget(player);
  sim.advance(5);
  room.netcode.recording.mark("last");
  await sim.dispose();
  const { info } = readReplay(readFileSync(room.netcode.recording.path));
  const frames = hostOf(room).past.history.newest.number + 1;
  expect(info).toMatchObject({ complete: true, counts: { frames, shots: 1, actions: 1, markers: 1 } });
  expect([room.netcode.recording.status, sim.pendingTimers]).toEqual(["stopped", 0]);
});

test("a room that sends no patches still writes its markers within 5 s", async () => {
  const { sim, recording } = await recordingTo({ directory: scratchDirectory() }, (room) => (room.patchRate = 0));
  sim.advance(6100);
  recording.mark("goal");
  sim.advance(4000);
  await until(() => recording.stats.waitingBytes === 0);
  expect(readReplay(readFileSync(recording.path))).toMatchObject({
    info: { complete: false },
    markers: [{ name: "goal" }],
  });
});

test("a room id never becomes a path", async () => {
  const parent = scratchDirectory();
  const directory = joinPath(parent, "new", "replays");
  const { room, recording } = await recordingTo({ directory }, (room) => {
    Object.defineProperty(room, "roomId", { value: "../../evil" });
  });
  expect(readReplay(await finish(room)).info.roomId).toBe("../../evil");
  expect(dirname(recording.path)).toBe(directory);
  expect(basename(recording.path)).toMatch(/^[\dT-]+Z-[\da-f]{12}\.cnreplay$/);
  expect(readdirSync(parent)).toEqual(["new"]);
});

test("an existing file is never overwritten", async () => {
  const range = await recordingTo({ directory: scratchDirectory() }, ({ netcode: { recording } }) => {
    mkdirSync(dirname(recording.path), { recursive: true });
    writeFileSync(recording.path, "precious");
  });
  await until(() => range.problems.length > 0);
  expect(range.problems).toMatchObject([{ fault: "failed", cause: { code: "EEXIST" } }]);
  expectMatchToGoOn(range);
  expect((await finish(range.room)).toString()).toBe("precious");
});

test("a Node stream or a web stream gets a whole file, and is ended", async () => {
  const node = new PassThrough();
  const web = new TransformStream();
  for (const [stream, readable] of [
    [node, node],
    [async () => web.writable, web.readable],
  ]) {
    const bytes = buffer(readable);
    const { sim, recording, problems } = await recordingTo({ stream });
    sim.advance(7000);
    await sim.dispose();
    expect(readReplay(await bytes).info.complete).toBe(true);
    expect([recording.path, problems]).toEqual([undefined, []]);
  }
});

test("a full disk is reported once, and what was written opens", async () => {
  const parts = [];
  const full = Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" });
  const stream = new Writable({ write: (part, _, done) => done(parts.push(part) > 4 ? full : null) });
  const range = await recordingTo({ stream });
  range.sim.advance(10_000);
  await until(() => range.problems.length > 0);
  expectMatchToGoOn(range);
  await range.recording.stop();
  expect(range.problems).toMatchObject([
    { fault: "failed", cause: full, message: expect.stringContaining("no space") },
  ]);
  expect(range.recording.status).toBe("failed");
  const { info } = readReplay(Buffer.concat(parts).subarray(0, -10));
  expect([info.complete, info.durationMs > 2500]).toEqual([false, true]);
});

test("with no listener, a problem reaches onUncaughtException", async () => {
  const file = joinPath(scratchDirectory(), "file");
  writeFileSync(file, "");
  const errors = [];
  const setup = (room) => (room.onUncaughtException = (error) => errors.push(error.message));
  const { room } = await recordedRange({ options: { record: { directory: file } }, setup });
  await until(() => errors.length > 0);
  expect([errors, existsSync(room.netcode.recording.path)]).toEqual([[expect.stringContaining("has stopped")], false]);
});

/** A sink that takes nothing until it is released. */
function stuckSink() {
  const parts = [];
  let waiting = () => {};
  let isStuck = true;
  const write = (part, _, done) => parts.push(part) && (isStuck ? (waiting = done) : done());
  const release = () => {
    isStuck = false;
    waiting();
  };
  return { stream: new Writable({ write }), parts, release };
}

test("a slow sink is reported, and loses nothing once it catches up", async () => {
  const { stream, parts, release } = stuckSink();
  const range = await recordingTo({ stream });
  range.sim.advance(10_000);
  await until(() => range.problems.length > 0);
  expectMatchToGoOn(range);
  release();
  await range.recording.stop();
  expect(range.problems.map(({ fault }) => fault)).toEqual(["slow"]);
  expect(readReplay(Buffer.concat(parts)).info).toMatchObject({ complete: true, counts: { shots: 1 } });
});

test("memory is bounded behind a stuck sink, and the file opens up to where it stopped", async () => {
  const { stream, parts, release } = stuckSink();
  const range = await recordingTo({ stream });
  // Only the room itself can record this much. A client has a budget.
  const { netcode } = range.sim.room;
  const bot = "x".repeat(20_000);
  const stop = netcode.onTick(() => netcode.seenAt(netcode.nowMs, bot).confirmHitscan(null));
  while (range.problems.length === 0) range.sim.advance(5000);
  stop();
  expectMatchToGoOn(range);
  expect(range.problems[0].fault).toBe("overflow");
  expect(range.recording.stats.waitingBytes).toBeLessThan(65 * 2 ** 20);
  release();
  await range.recording.stop();
  const { info } = readReplay(Buffer.concat(parts));
  expect([info.complete, info.counts.shots > 3000]).toEqual([false, true]);
});

test("a payload that JSON cannot hold costs only itself", async () => {
  const schema = { "~standard": { validate: (value) => ({ value: BigInt(value) }) } };
  const setup = (room) => room.netcode.onAction("pay", () => {}, { schema });
  const { sim, room, player } = await recordingTo({ directory: scratchDirectory() }, setup);
  sim.advance(200);
  player.net.send("pay", "12");
  sim.advance(100);
  expect(() => room.netcode.recording.mark("essay", "x".repeat(70_000))).toThrow("over 64 KiB");
  expect([...readReplay(await finish(room)).actions()]).toMatchObject([{ name: "pay", shooter: player.id }]);
});

test.each([true, "replays", {}, { directory: "" }, { stream: "file" }])("record: %j is refused", (record) => {
  expect(() => withNetcode(versions[1].Room, defineRange(), { record })).toThrow('{ directory: "replays" }');
});

test("record: false is off", async () => {
  const { sim, room, join } = await simulateRange({ options: { record: false } });
  await join();
  sim.advance(200);
  expect(room.netcode.recording).toBeUndefined();
});

test.each([
  [256, "recording"],
  [257, "failed"],
])("a type with %i fields is %s, so that no file is written that cannot be opened", async (count, status) => {
  const v = versions[1];
  const Part = v.defineSchema(Object.fromEntries(Array.from({ length: 60 }, (_, k) => [`f${k}`, "number"])));
  const Thing = v.defineSchema({ a: Part, b: Part, c: Part, d: Part, e: Part });
  const State = v.defineSchema({ thing: Thing });
  const [x, y, ...rest] = Array.from({ length: count }, (_, k) => `${"abcde"[Math.floor(k / 60)]}.f${k % 60}`);
  const fields = Object.fromEntries(rest.map((name) => [name, "linear"]));
  const game = defineNetcode({ entities: { thing: track((state) => state.thing, { position: [x, y], fields }) } });
  const problems = [];
  class Wide extends withNetcode(v.Room, game, { record: { directory: scratchDirectory() } }) {
    state = new State();
    onCreate() {
      this.netcode.recording.on("problem", ({ message }) => problems.push(message));
    }
  }
  const sim = await v.simulate(Wide);
  sim.advance(200);
  expect(sim.room.netcode.recording.status).toBe(status);
  await sim.dispose();
  expect(problems).toEqual(status === "failed" ? [expect.stringContaining("256 fields")] : []);
});
