import { Writable } from "node:stream";
import { connectKillCam } from "colyseus-netcode/client";
import { readReplay } from "colyseus-netcode/replay";
import { describe } from "vitest";
import { Backlog } from "../../../src/replay/record/backlog.js";
import { RecordingBudget } from "../../../src/replay/record/budget.js";
import { EventLog } from "../../../src/replay/record/event-log.js";
import { Sink } from "../../../src/replay/record/sink.js";
import { finish, recordedRange, scratchDirectory } from "../../replay/support.js";
import { simulateRange } from "../../support/range.js";
import { inRoom, json, KIB, MIB, repeat, testEdges } from "./edges.js";

/** Whether a client that has saved up for so long can record so many bytes, in entries of 64. */
const affords = (savingMs, isHit) => (bytes) => {
  const [budget, client] = [new RecordingBudget(() => {}), {}];
  budget.open(client, 0);
  return repeat(bytes / 64, () => budget.spend(client, savingMs, isHit, () => 64)).every(Boolean);
};

/** Plays a recorded room, and gives its problems and its replay. */
const recorded = (play, record = {}) =>
  inRoom(
    () => recordedRange({ options: { record: { directory: scratchDirectory(), ...record } } }),
    async ({ sim, room }) => {
      const problems = [];
      room.netcode.recording.on("problem", ({ fault }) => problems.push(fault));
      sim.advance(100);
      play(room.netcode, sim);
      sim.advance(100);
      return { problems, replay: readReplay(await finish(room)) };
    },
  );

async function recordsEvent(length) {
  const { replay } = await recorded((netcode) => netcode.emit("map", json(length)));
  return replay.info.counts.events === 1;
}

async function keepsName(length) {
  const { replay } = await recorded(({ recording }) => recording.name("bot", "x".repeat(length)));
  return replay.names.get("bot").length === length;
}

async function keepsFirstName(count) {
  const nameAll = ({ recording }) => repeat(count, (i) => recording.name(`${i}`, "Ada")) && recording.start();
  return (await recorded(nameAll, { standbyMs: 1000 })).replay.names.has("0");
}

async function listsPlayers(bytes) {
  const list = ({ recording }) => repeat(128, (i) => recording.file.notePlayer(`${i}`.padEnd(bytes / 128 - 32)));
  return (await recorded(list)).problems.length === 0;
}

async function goesOnAfter(mebibytes) {
  function grow({ recording }, sim) {
    recording.file.sink.writtenBytes += mebibytes * MIB;
    sim.advance(3100);
  }
  return (await recorded(grow)).problems.length === 0;
}

async function takesAChunkBehind(bytes) {
  const open = async () => new Writable({ write: (_bytes, _encoding, done) => done() });
  const sink = new Sink(open, Date.now, () => {});
  sink.waitingBytes = bytes;
  sink.add({ kind: "M", count: 1, from: 0, to: 0 }, new Uint8Array(1));
  const { isOpen } = sink;
  await sink.close();
  return isOpen;
}

function keepsOnStandby(length) {
  const backlog = new Backlog(600_000);
  backlog.addRun({ raw: { length } });
  backlog.open(1, 1000);
  return backlog.stretches[0].fromMs === 0;
}

describe("a recording", () =>
  testEdges([
    ["takes from a new client bytes", 32 * KIB, 32 * KIB + 64, affords(0, false)],
    ["takes a second later bytes", 56 * KIB, 56 * KIB + 64, affords(1000, false)],
    ["takes after a long silence bytes", 512 * KIB, 512 * KIB + 64, affords(60_000, false)],
    ["takes from a new client bytes of hits", 96 * KIB, 96 * KIB + 64, affords(0, true)],
    ["takes an event of bytes", 64 * KIB - 64, 64 * KIB, recordsEvent],
    ["keeps a name's characters", 64, 65, keepsName],
    ["keeps on standby the first of names", 4096, 4097, keepsFirstName],
    ["keeps on standby bytes", 32 * MIB, 32 * MIB + 1, keepsOnStandby],
    ["lists players of bytes", 4 * MIB, 4 * MIB + 4 * KIB, listsPlayers],
    ["goes on in a file of MiB", 1919, 1920, goesOnAfter],
    ["goes on behind waiting bytes", 64 * MIB, 64 * MIB + 1, takesAChunkBehind],
  ]));

/** The clip that a victim gets of a second in which `play` ran, if it calls `connectKillCam` after `waitMs`. */
const clipOf = (play, waitMs = 0) =>
  inRoom(simulateRange, async ({ sim, room, join }) => {
    const { id, net } = await join({ fps: 20 });
    let clip;
    const listen = () => connectKillCam(net).on("start", (started) => (clip = started));
    if (waitMs === 0) listen();
    sim.advance(1000);
    play(room);
    sim.advance(500);
    room.netcode.killCam(id, id, { durationMs: 800 });
    sim.advance(waitMs);
    if (waitMs > 0) listen();
    for (let waitedMs = 0; !clip && waitedMs < 5000; waitedMs += 50) sim.advance(50);
    return clip;
  });

async function holdsEachEvent(bytes) {
  const clip = await clipOf(({ netcode }) => repeat(4, () => netcode.emit("e", json(bytes / 4))));
  let heard = 0;
  clip.on("event", () => heard++);
  for (let nowMs = 1e6; clip.playing; nowMs += 50) clip.update(nowMs);
  return heard === 4;
}

function keepsEachEvent(count) {
  const log = new EventLog();
  repeat(count, (index) => log.emitted(["e", index], 0, undefined, false));
  log.framed(50, 0, 0);
  return log.kept.length === count;
}

describe("a kill cam", () =>
  testEdges([
    ["waits for connectKillCam for milliseconds", 950, 1050, async (ms) => !!(await clipOf(() => {}, ms))],
    ["holds events of bytes", 64 * KIB - 256, 64 * KIB, holdsEachEvent],
    ["chooses from the room's events", 8192, 8193, keepsEachEvent],
  ]));
