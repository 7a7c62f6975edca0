import { connectKillCam } from "colyseus-netcode/client";
import { openReplay, readReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { fireAtTarget } from "../support/range.js";
import { simulateWorld } from "../support/world.js";
import { finish, recordedRange, scratchDirectory } from "./support.js";

/** Plays to the end, and gives each event with where the target was drawn. */
function play(player, watching) {
  const heard = [];
  player.watch(watching);
  player.seek(0);
  const stop = player.on("event", (name, data) =>
    heard.push({ name, data, x: player.entities.targets?.get("target").x, timeMs: player.timeMs }),
  );
  player.play();
  for (let nowMs = 0; player.playing; nowMs += 1000 / 60) player.update(nowMs);
  stop();
  return heard;
}

const namesOf = (heard) => heard.map(({ name }) => name);

function listen({ net }) {
  const heard = [];
  net.on("event", (name, data) => heard.push({ name, data, x: net.entities.targets.get("target").x }));
  return heard;
}

test("a watched client hears what it heard live, at the same picture, and the server's view hears what was public", async () => {
  const { sim, room, join } = await recordedRange();
  const [ada, bob] = [await join({ link: "mobile" }), await join()];
  const live = listen(ada);
  sim.advance(2000);
  for (let round = 0; round < 12; round++) {
    room.netcode.emit("bell", { round });
    room.netcode.emit("whisper", round, { to: round % 2 ? ada.id : bob.id });
    sim.advance(430);
  }
  sim.advance(1000);
  const player = openReplay(await finish(room));
  const replayed = play(player, ada.id);
  expect(live).toHaveLength(18);
  expect(replayed.map(({ name, data }) => [name, data])).toEqual(live.map(({ name, data }) => [name, data]));
  // Two render frames of the target's 6 m/s.
  for (const [i, { x }] of live.entries()) expect(Math.abs(replayed[i].x - x)).toBeLessThan(0.21);
  for (const watching of [undefined, "a bot"]) expect(namesOf(play(player, watching))).toEqual(Array(12).fill("bell"));
  expect([...player.replay.events()]).toHaveLength(24);
});

test("a seek fires nothing, and a shooter's own events fire at the shot", async () => {
  const { sim, room, join } = await recordedRange();
  room.netcode.hits.onVerdict(() => room.netcode.emit("tracer"));
  const [ada, bob] = [await join({ link: "mobile" }), await join({ link: "mobile" })];
  sim.advance(2000);
  fireAtTarget(ada);
  sim.advance(2000);
  const player = openReplay(await finish(room));
  const [shot] = player.shots();
  const lateBy = (id) => play(player, id).map(({ timeMs }) => timeMs - shot.timeMs);
  expect(lateBy(ada.id).map((ms) => ms >= 0 && ms < 18)).toEqual([true]);
  expect(lateBy(bob.id).map((ms) => ms > 80)).toEqual([true]);
  const heard = [];
  player.on("event", (name) => heard.push(name));
  player.seek(0);
  player.seek(shot.timeMs + 1000);
  player.play();
  for (const nowMs of [0, 500]) player.update(nowMs);
  expect(heard).toEqual([]);
});

test("an event about a hidden entity reaches neither that client's replay nor its kill cam, even with reveal", async () => {
  const mob = (x) => ({ x, y: 0, z: -5, yaw: 0, hp: 1 });
  const [nearKiller, nearVictim, between] = [mob(45), mob(-25), mob(10)];
  const { sim, room, join } = await simulateWorld({
    world: { mobs: new Map(Object.entries({ nearKiller, nearVictim, between })), move() {} },
    options: { historyMs: 4000, interest: { radius: 30 }, record: { directory: scratchDirectory() } },
  });
  const [victim, killer] = [await join(), await join({ link: "mobile", joinOptions: { x: 20 } })];
  const killCam = connectKillCam(victim.net);
  const inClip = [];
  killCam.on("start", (clip) => clip.on("event", (name) => inClip.push(name)));
  room.netcode.hits.onVerdict(() => {
    room.netcode.emit("fatal");
    room.netcode.killCam(victim.id, killer.id, { reveal: true });
  });
  sim.advance(4000);
  room.netcode.emit("the killer's", 1, { about: nearKiller });
  room.netcode.emit("the victim's", 1, { about: nearVictim });
  room.netcode.emit("whisper", 1, { to: killer.id });
  room.netcode.emit("both", 1, { about: between });
  sim.advance(1000);
  killer.net.send("fire", { origin: [20, 0, 0], direction: [-10, 0, -5], at: "between" });
  sim.advance(5000);
  expect(inClip).toEqual(["both", "fatal"]);
  const player = openReplay(await finish(room));
  expect(namesOf(play(player, victim.id))).toEqual(["the victim's", "both", "fatal"]);
  expect(namesOf(play(player, killer.id))).toEqual(["the killer's", "whisper", "both", "fatal"]);
  expect(namesOf(play(player))).toEqual(["the killer's", "the victim's", "both", "fatal"]);
});

test("a bot's kill cam has its tracer, and nothing that was for another client", async () => {
  const { sim, room, join } = await recordedRange({ options: { historyMs: 4000, record: undefined } });
  const [victim, other] = [await join(), await join()];
  const inClip = [];
  connectKillCam(victim.net).on("start", (clip) => clip.on("event", (name) => inClip.push(name)));
  sim.advance(4000);
  room.netcode.emit("whisper", 1, { to: other.id });
  sim.advance(500);
  room.netcode.seenAt(room.netcode.nowMs - 150, "target").confirmHitscan({ origin: [0, 1, -9], direction: [0, 0, 1] });
  room.netcode.emit("tracer");
  room.netcode.killCam(victim.id, "target");
  sim.advance(5000);
  expect(inClip).toEqual(["tracer"]);
});

test("an event that is too large is counted as a loss, and the rest are kept", async () => {
  const { sim, room } = await recordedRange();
  room.netcode.emit("map", "x".repeat(70_000));
  room.netcode.emit("bell");
  sim.advance(500);
  const replay = readReplay(await finish(room));
  expect(namesOf([...replay.events()])).toEqual(["bell"]);
  expect([...replay.losses()]).toMatchObject([{ what: "events", count: 1 }]);
});
