// Files that earlier releases wrote. If one of these tests fails, mend the code: never make the files again.
import { openReplay, readReplay, verifyReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { copyEntities } from "../support/range.js";
import { duel } from "./fixtures/duel.js";
import { orders } from "./fixtures/orders.js";
import { fixture } from "./support.js";

test("a state-sync file of format 1 shows what its server held and its shooter drew", () => {
  const { shooter, drawn, frames } = JSON.parse(fixture("state-1.json").toString());
  const player = openReplay(fixture("state-1.cnreplay"));
  expect(player.replay.info).toMatchObject({ format: 1, kind: "state", complete: true, players: [shooter] });
  expect(player.markers.map(({ name, data }) => [name, data.by])).toEqual(Array(3).fill(["hit", shooter]));
  for (const { timeMs, entities } of frames) {
    player.seek(timeMs);
    expect(copyEntities(player.entities)).toEqual(entities);
  }
  const shots = [...player.shots()];
  expect(shots.map(({ hit }) => hit)).toEqual([true, false, true, true]);
  shots.forEach((shot, i) => {
    player.inspect(shot);
    expect(copyEntities(player.entities, shooter)).toEqual(drawn[i]);
  });
});

test("a file of format 2 shows the streamed entities as its shooter decoded them", () => {
  const { shooter, drawn } = JSON.parse(fixture("streamed-2.json").toString());
  const player = openReplay(fixture("streamed-2.cnreplay"));
  expect(player.replay.info).toMatchObject({ format: 2, kind: "state", complete: true });
  const shown = [...player.shots()].map((shot) => {
    player.inspect(shot);
    return copyEntities(player.entities, shooter);
  });
  expect(shown).toHaveLength(3);
  expect(shown).toEqual(drawn);
});

test("a file of format 2 that started in mid-match has its names, inputs, events, refusals and hitboxes", () => {
  const { shooter, drawn, lastInput } = JSON.parse(fixture("evidence-2.json").toString());
  const player = openReplay(fixture("evidence-2.cnreplay"));
  const { info, names, inputs, events, refusals } = player.replay;
  expect([info.format, info.startMs > 0, names.get(shooter)]).toEqual([2, true, "Ada"]);
  expect([...inputs()].at(-1)).toMatchObject({ player: shooter, input: lastInput });
  expect([...events()]).toMatchObject(Array(5).fill({ name: "tracer", by: shooter }));
  expect([...refusals()]).toMatchObject([
    { player: shooter, reason: "unknown-action", count: 2 },
    { reason: "bad-origin", count: 1 },
  ]);
  const [shot] = player.shots();
  player.inspect(shot);
  expect(copyEntities(player.entities, shooter)).toEqual(drawn);
  expect(shot.hitboxes[0].at[0]).toBeCloseTo(drawn.targets.target.x, 5);
});

test("a file of format 2 has a bot's blast, with its ball and its victim's hitboxes", () => {
  const { info, shots } = readReplay(fixture("blast-2.cnreplay"));
  expect([info.format, info.players, info.bots]).toEqual([2, [], ["bot"]]);
  const head = { name: "head", kind: "sphere", at: [1, 1.65, -10], radius: 0.15 };
  const region = { kind: "sphere", at: [0, 1, expect.closeTo(-9)], radius: 4 };
  expect([...shots()]).toMatchObject([
    { shooter: "bot", reason: "out-of-range" },
    { shooter: "bot", hit: true, id: "target", query: "overlapSphere", region, hitboxes: [head, { name: "body" }] },
  ]);
});

test("a rollback file of format 1 plays and verifies", () => {
  const { ticks, players } = JSON.parse(fixture("rollback-1.json").toString());
  const replay = readReplay(fixture("rollback-1.cnreplay"));
  expect(replay.info).toMatchObject({ format: 1, kind: "rollback", seed: 7, settings: { speed: 4 } });
  expect(verifyReplay(replay, duel)).toEqual({ ok: true, ticks, checkedTicks: ticks });
  const player = openReplay(replay, duel);
  for (const tick of [330, 150]) {
    player.seek(tick * player.tickMs);
    expect(player.world.players).toEqual(players[tick]);
  }
});

test("a rollback file of format 2 gives step its commands", () => {
  const { log } = JSON.parse(fixture("commands-2.json").toString());
  const player = openReplay(fixture("commands-2.cnreplay"), orders);
  // One tick short of the end, where a keyframe would give the world without simulating.
  player.seek(player.durationMs - player.tickMs);
  expect([player.replay.info.format, log.length, player.world.log]).toEqual([2, 9, log]);
  expect(verifyReplay(player.replay, orders).ok).toBe(true);
});
