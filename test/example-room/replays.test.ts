import { once } from "node:events";
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { connectKillCam } from "colyseus-netcode/client";
import { inspectShots } from "colyseus-netcode/debug";
import { openReplay, readReplay } from "colyseus-netcode/replay";
import { expect, onTestFinished, test, vi } from "vitest";
import { DemoArenaRoom } from "../../example-room/arena/demo-room.js";
import { Hurt } from "../../example-room/arena/events.js";
import { ArenaRoom, RESPAWN_MS } from "../../example-room/arena/room.js";
import { aim, eyeHeight } from "../../example-room/arena/weapons.js";
import { duel } from "../../example-room/duel/game.js";
import { DuelRoom } from "../../example-room/duel/room.js";
import { offerRecordings } from "../../example-room/replay/recordings.js";
import { fixturePath, scratchDirectory } from "../replay/support.js";
import { dodge, LINKS, openArena, simulate } from "./play.js";
import { recordMatch } from "./record.js";

test.each(LINKS)("on the %s link, a kill cam ends on the killer's picture before the respawn", async (link) => {
  const { sim, faceOff } = await openArena();
  const { shooter, victim } = await faceOff(link);
  const killCam = connectKillCam(victim.net);
  const ends = [];
  killCam.on("start", (clip) =>
    clip.on("end", () =>
      ends.push({ clip, drawn: { ...clip.entities.players.get(victim.id) }, live: victim.sees(victim) }),
    ),
  );
  victim.input = dodge;
  sim.advance(1000);
  const drawn = { ...shooter.sees(victim) };
  shooter.shoot(victim, eyeHeight(false));
  sim.advance(RESPAWN_MS + 1000);
  expect(ends).toMatchObject([
    { drawn, live: undefined, clip: { killer: shooter.id, data: { weapon: "rifle", head: true } } },
  ]);
  expect(ends[0].clip.durationMs).toBeGreaterThan(2400);
  expect(victim.sees(victim)).toMatchObject({ hp: 100 });
});

test("a bot's kill cam is as late as the bot saw it, so its last picture is no jump", async () => {
  const { sim, room, join } = await openArena();
  const victim = await join("clean", { x: 15, z: 8 });
  room.addPlayer("bot", "Bot");
  const bot = Object.assign(room.state.players.get("bot"), { x: 15, z: 15 });
  const killCam = connectKillCam(victim.net);
  sim.advance(2000);
  victim.input = () => ({ forward: 1 });
  sim.advance(1500);
  room.fire("bot", "rifle", aim(bot, { yaw: 0, pitch: 0 }), room.netcode.seenAt(room.netcode.nowMs - 200, "bot"));
  const places = [];
  sim.everyFrame(() => killCam.current && places.push(killCam.current.entities.players.get(victim.id).z));
  sim.advance(RESPAWN_MS);
  expect(places[0] - places.at(-1)).toBeGreaterThan(5);
  expect(places).toEqual(places.toSorted((a, b) => b - a));
});

test("the rooms record nothing unless asked, and only the demo room reports shots", async () => {
  expect(
    (await simulate(DuelRoom).then(async (sim) => [sim.room.netcode.recording, await sim.dispose()]))[0],
  ).toBeUndefined();
  class RecordedDemo extends DemoArenaRoom {
    static netcodeOptions = { record: { directory: scratchDirectory() } };
  }
  for (const [Room, reports, records] of [
    [ArenaRoom, false, false],
    [DemoArenaRoom, true, false],
    [RecordedDemo, true, true],
  ]) {
    const { sim, room, faceOff } = await openArena({ Room });
    const { shooter, victim } = await faceOff("clean");
    const log = inspectShots(shooter.net);
    shooter.shoot(victim, 0.9);
    sim.advance(500);
    expect([!!log.shots[0].report, !!room.netcode.recording]).toEqual([reports, records]);
    await sim.dispose();
  }
});

test("an arena's replay marks each kill, and gives the tracers and blasts that the live game showed", async () => {
  class Recorded extends ArenaRoom {
    static netcodeOptions = { record: { directory: scratchDirectory() } };
  }
  const { sim, room, join } = await openArena({ Room: Recorded, bots: 3 });
  // Virtual time outruns a busy disk, which the room would report as slow.
  room.netcode.recording.on("problem", () => {});
  const { events } = await join("clean");
  sim.advance(40_000);
  room.fire = () => {};
  sim.advance(4000);
  await sim.dispose();

  const player = openReplay(readFileSync(room.netcode.recording.path));
  expect(player.markers.length).toBeGreaterThan(2);
  const untimed = ({ point: _, ...kill }) => kill;
  expect(player.markers.map(({ data }) => untimed(Hurt.parse(data)))).toEqual(
    events.hurt.filter(({ killed }) => killed).map(untimed),
  );
  const shown = { fired: [], blast: [] };
  player.on("event", (name, data) => shown[name]?.push(data));
  player.play();
  for (let nowMs = 0; player.playing; nowMs += 100) player.update(nowMs);
  expect(shown.fired).toEqual(events.fired);
  expect(events.blast.length).toBeGreaterThan(0);
  expect(shown.blast).toEqual(events.blast);
});

test("a duel's replay has a marker at each goal", async () => {
  const player = openReplay(readFileSync(await recordMatch("duel", scratchDirectory())), duel);
  const goals = [];
  player.on(
    "effect",
    ({ name, data, tick }) =>
      name === "goal" && goals.push({ name, data, timeMs: expect.closeTo(tick * player.tickMs, -2) }),
  );
  player.play();
  for (let nowMs = 0; player.playing; nowMs += 100) player.update(nowMs);
  expect(goals.length).toBeGreaterThan(1);
  expect(player.markers).toEqual(goals);
});

test("the list of recordings gives its directory's replays, and no other file", async () => {
  const [directory, elsewhere] = [scratchDirectory(), scratchDirectory()];
  const path = await recordMatch("duel", directory, { durationMs: 1000 });
  copyFileSync(path, join(elsewhere, "outside.cnreplay"));
  symlinkSync(join(elsewhere, "outside.cnreplay"), join(directory, "link.cnreplay"));
  writeFileSync(join(directory, "notes.txt"), "private");
  writeFileSync(join(directory, "empty.cnreplay"), "");
  const http = createServer(offerRecordings(directory));
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close());
  // Unlike fetch, this sends a path as it is written.
  const ask = async (path) =>
    (await once(get({ host: "127.0.0.1", port: http.address().port, path, agent: false }), "response"))[0];

  const { bytes } = readReplay(readFileSync(path)).info;
  expect(JSON.parse(await buffer(await ask("/")))).toMatchObject([{ name: basename(path), bytes }]);
  expect(await buffer(await ask(`/${basename(path)}`))).toEqual(readFileSync(path));
  const outside = `../${basename(elsewhere)}/outside.cnreplay`;
  for (const name of [
    outside,
    encodeURIComponent(outside),
    join(elsewhere, "outside.cnreplay"),
    "link.cnreplay",
    "notes.txt",
    "%",
  ]) {
    expect([name, (await ask(`/${name}`)).resume().statusCode]).toEqual([name, 404]);
  }
});

test("the list of recordings is refused to another machine", async () => {
  const writeHead = vi.fn(() => ({ end() {} }));
  await offerRecordings(fixturePath(""))({ url: "/", socket: { remoteAddress: "192.0.2.1" } }, { writeHead });
  expect(writeHead.mock.calls).toEqual([[403]]);
});
