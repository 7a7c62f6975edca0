import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { openReplay, readReplay } from "colyseus-netcode/replay";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { expect, test } from "vitest";
import { copyEntities, defineRange, fireEvery } from "../support/range.js";
import { version } from "../support/versions.js";
import { duel } from "./fixtures/duel.js";
import { finish, fixture, recordedRange, scratchDirectory } from "./support.js";

test("a recording that starts in mid-match has the last seconds, shot for shot, and can start again", async () => {
  const directory = scratchDirectory();
  const { sim, room, join } = await recordedRange({ options: { record: { directory, standbyMs: 10_000 } } });
  const { recording } = room.netcode;
  const gone = await join();
  const ada = await join({ link: "mobile" });
  recording.name(ada.id, "Ada");
  recording.name(gone.id, "Gone");
  recording.name("target", "A bot");
  room.netcode.hits.onVerdict(() => room.netcode.emit("tracer"));
  sim.advance(2000);
  gone.stopLoop();
  void gone.connection.room.leave();
  fireEvery(ada, 7);
  await sim.advanceAsync(1000);

  for (const _ of [1, 2]) {
    sim.advance(25_000);
    recording.mark("foul");
    const foulMs = room.netcode.nowMs;
    sim.advance(9000);
    const path = recording.path;
    expect([recording.status, path === undefined]).toEqual(["waiting", readdirSync(directory).length === 0]);
    const second = new Date(Date.now()).toISOString().slice(0, 19).replaceAll(":", "-");
    recording.start();
    recording.start();
    sim.advance(4000);
    const player = openReplay(await finish(room));
    const { info, names, markers } = player.replay;
    expect(recording.path).toContain(second);
    expect([...names.keys()].sort()).toEqual([ada.id, "target"].sort());
    expect([info.complete, info.players, names.get(ada.id)]).toEqual([true, [ada.id], "Ada"]);
    expect(info.durationMs).toBeGreaterThanOrEqual(14_000);
    expect(info.durationMs).toBeLessThan(21_000);
    expect(markers.map(({ timeMs }) => timeMs + info.startMs)).toEqual([expect.closeTo(foulMs, 0)]);
    const actions = [...player.actions()];
    expect(actions.length).toBeGreaterThanOrEqual((14 * 60) / 7);
    for (const [i, action] of actions.entries()) {
      player.inspect(action);
      expect(action.number).toBe(actions[0].number + i);
      expect(copyEntities(player.entities, ada.id)).toEqual(ada.fired[action.payload.index]);
    }
    expect([...player.replay.events(1000, 9000)].length).toBeGreaterThan(60);
    expect([...player.replay.inputs(1000, 9000)].length).toBeGreaterThan(200);
  }
  expect(readdirSync(directory)).toHaveLength(2);
});

test("a room on standby writes nothing, and one that starts in onCreate writes all", async () => {
  const record = { directory: scratchDirectory(), standbyMs: 1000 };
  const idle = await recordedRange({ options: { record } });
  idle.sim.advance(10_000);
  await idle.sim.dispose();
  const { path, status } = idle.room.netcode.recording;
  expect([readdirSync(record.directory), path, status]).toEqual([[], undefined, "stopped"]);
  const setup = ({ netcode }) => [netcode.recording.mark("created"), netcode.recording.start()];
  const { sim, room } = await recordedRange({ options: { record }, setup });
  sim.advance(10_000);
  const { info, markers } = readReplay(await finish(room));
  expect([info.startMs, info.durationMs > 9900, markers.length]).toEqual([0, true, 1]);
});

const old = (day) => `2020-01-${day}T00-00-00Z-0123456789ab.cnreplay`;

test("a directory stays under its size: the oldest finished replays go, and nothing else does", async () => {
  const directory = scratchDirectory();
  const finished = fixture("state-1.cnreplay");
  const write = (name, bytes) => writeFileSync(joinPath(directory, name), bytes);
  for (const name of [old(12), old(13), old(14), "kept.cnreplay", "notes.txt"]) write(name, finished);
  for (const name of [old(10), old(11)]) write(name, finished.subarray(0, -50));
  const maxBytes = 5 * finished.length;
  const { sim, room } = await recordedRange({ options: { record: { directory, maxBytes } } });
  for (const day of [12, 13, 14]) utimesSync(joinPath(directory, old(day)), 0, Date.now() / 1000 - 100 + day);
  // One was left by a crash long ago. Another process is writing the other.
  utimesSync(joinPath(directory, old(10)), 0, (Date.now() - 3_600_000) / 1000);
  utimesSync(joinPath(directory, old(11)), 0, Date.now() / 1000);
  // Random bytes do not compress, so the new file is a little larger than an old one.
  room.netcode.recording.mark("noise", randomBytes(Math.round(finished.length * 1.1)).toString("base64"));
  sim.advance(500);
  expect(readReplay(await finish(room)).info.complete).toBe(true);
  const names = readdirSync(directory);
  const recorded = names.filter((name) => name.startsWith("2"));
  expect(names).toEqual(expect.arrayContaining([old(11), old(14), "kept.cnreplay", "notes.txt"]));
  expect(names.filter((name) => [old(10), old(12)].includes(name))).toEqual([]);
  expect(recorded.reduce((sum, name) => sum + statSync(joinPath(directory, name)).size, 0)).toBeLessThan(maxBytes);
});

test("the replay that was written longest ago goes first, whatever the names say", async () => {
  const directory = scratchDirectory();
  const { sim, room } = await recordedRange({ options: { record: { directory, maxBytes: 100_000, standbyMs: 0 } } });
  for (const day of [10, 11, 12]) {
    writeFileSync(joinPath(directory, old(day)), Buffer.alloc(40_000));
    utimesSync(joinPath(directory, old(day)), 0, Date.now() / 1000 - 3600 * day);
  }
  room.netcode.recording.start();
  sim.advance(500);
  await finish(room);
  expect(readdirSync(directory).sort().slice(0, -1)).toEqual([old(10), old(11)]);
});

test("a long name is cut between characters", async () => {
  const { room } = await recordedRange();
  room.netcode.recording.name("bot", `${"a".repeat(63)}😀`);
  expect(readReplay(await finish(room)).names.get("bot")).toBe("a".repeat(63));
});

test("a match that alone would pass the size stops, says why, and still opens", async () => {
  const record = { directory: scratchDirectory(), maxBytes: 3000 };
  const { sim, room } = await recordedRange({ options: { record } });
  const problems = [];
  room.netcode.recording.on("problem", ({ message }) => problems.push(message));
  sim.advance(120_000);
  await room.netcode.recording.stop();
  const file = readFileSync(room.netcode.recording.path);
  expect(problems).toEqual([expect.stringContaining("fill record.maxBytes")]);
  expect([file.length <= 3000, readReplay(file).info.durationMs > 0]).toEqual([true, true]);
});

test.each([
  [withNetcode, { directory: "r", maxBytes: "1 GB" }, "record.maxBytes is the size"],
  [withNetcode, { stream: () => {}, maxBytes: 1e6 }, "record.maxBytes is the size"],
  [withNetcode, { directory: "r", standbyMs: -1 }, "record.standbyMs must be"],
  [withRollback, { directory: "r", standbyMs: 1000 }, "is for state-sync rooms"],
])("options %# are refused", (mixin, record, message) => {
  const game = mixin === withNetcode ? defineRange() : duel;
  expect(() => mixin(version("0.16").Room, game, { record })).toThrow(message);
});
