import { readReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { summarise } from "../../src/cli/replay-summary.js";
import { defineRange } from "../support/range.js";
import { finish, recordedRange } from "./support.js";

/** What a query found, with the hitboxes that it met. */
const found = (seen, hits) =>
  [hits ?? []].flat().map(({ type, id, hitbox, point }) => ({ id, hitbox, point, hitboxes: seen.hitboxes(type, id) }));
const near = (value) =>
  JSON.parse(JSON.stringify(value), (_, it) => (typeof it === "number" ? expect.closeTo(it, 5) : it));
const swing = { range: 30, halfAngle: 0.3 };

/** Records one "attack" on the chest of a strafing target, or else on the sky. `judge` may finish in a later tick. */
async function attack(judge, { game = defineRange(), misses = false } = {}) {
  const { sim, room, join } = await recordedRange({ game });
  const judged = [];
  room.netcode.onAction("attack", (_client, shot, seen) => {
    const keep = (by, hits) => void judged.push(...found(by, hits));
    judge({ seen, shot, keep, room });
  });
  const ada = await join({ link: "mobile" });
  sim.advance(2000);
  const { x, z } = ada.net.entities.targets.get("target");
  const at = [x, misses ? 50 : 1, z];
  ada.net.send("attack", { origin: [0, 1, 0], direction: [x, at[1] - 1, z], at });
  sim.advance(2000);
  const replay = readReplay(await finish(room));
  return { judged, room, shots: [...replay.shots()], summary: summarise(replay)[0] };
}

const WAYS = {
  hitscan: [(seen, shot) => seen.confirmHitscan(shot), {}],
  "swept ball": [(seen, shot) => seen.confirmHitscan(shot, { radius: 0.2 }), { ray: { radius: 0.2 } }],
  piercing: [(seen, shot) => seen.confirmPiercing(shot).hits, {}],
  shotgun: [(seen, shot) => seen.confirmShotgun(shot, { pellets: 3, halfAngle: 0.001 }).pellets, {}],
  melee: [(seen, shot) => seen.confirmMelee(shot, swing).hits, { halfAngle: 0.3, ray: { range: 30 } }],
  raycast: [(seen, shot) => seen.raycast(shot, { range: 40 }), { query: "raycast", ray: { range: 40 } }],
  raycastAll: [(seen, shot) => seen.raycastAll(shot), { query: "raycastAll" }],
  sweepSphere: [
    (seen, shot) => seen.sweepSphere(shot, { radius: 0.2 }),
    { query: "sweepSphere", ray: { radius: 0.2 } },
  ],
  overlapCone: [(seen, shot) => seen.overlapCone(shot, swing), { query: "overlapCone", halfAngle: 0.3 }],
  overlapSphere: [(seen, { at }) => seen.overlapSphere({ at, radius: 2 }), { region: { kind: "sphere", radius: 2 } }],
  overlapBox: [
    (seen, { at }) => seen.overlapBox({ at, size: [1, 2, 3] }),
    { region: { kind: "box", size: [1, 2, 3] } },
  ],
};

test.each(Object.keys(WAYS))("a hit by %s is in the file with what was tested, and is counted", async (name) => {
  const [judge, tested] = WAYS[name];
  const { judged, shots, summary } = await attack(({ seen, shot, keep }) => keep(seen, judge(seen, shot)));
  expect(judged.length).toBeGreaterThan(0);
  expect(shots).toMatchObject(judged.map((hit) => ({ ...near(hit), ...tested, hit: true, exact: true })));
  expect(summary).toMatchObject({ shots: 1, hits: 1, blasts: name.startsWith("overlap") ? 1 : 0 });
});

test("a query that finds nobody is a miss in the file, and no verdict to the game", async () => {
  const heard = [];
  const { shots, summary } = await attack(
    ({ seen, shot, room }) => {
      room.netcode.hits.onVerdict((record) => heard.push(record));
      seen.raycast(shot);
    },
    { misses: true },
  );
  expect([shots, summary, heard]).toMatchObject([[{ reason: "missed", query: "raycast" }], { shots: 1, hits: 0 }, []]);
});

const coasting = defineRange({ targets: { simulate: (target, { dt }) => (target.x += 3 * dt) } });

test.each([
  ["interpolated", defineRange()],
  ["simulated", coasting],
])("a rocket and its blast are one hit, with the hitboxes of its %s victim at that moment", async (_, game) => {
  const { judged, shots, summary } = await attack(
    ({ seen, shot, keep, room }) => {
      const rocket = seen.launch({ ...shot, direction: [0, 1, -3] }, { speed: 30, lifetimeMs: 300 });
      const stop = room.netcode.onTick(() => {
        // A fuse, which finds nobody.
        rocket.seen.overlapSphere({ at: rocket.position, radius: 0.1 });
        if (!rocket.step()) return;
        stop();
        keep(rocket.seen, rocket.seen.overlapSphere({ at: rocket.position, radius: 20 }, { includeShooter: true }));
      });
    },
    { game },
  );
  expect(judged).toHaveLength(2);
  const blast = judged.map((hit) => ({ ...near(hit), hit: true, region: { radius: 20 }, action: { name: "attack" } }));
  expect(shots).toMatchObject([{ reason: "out-of-range" }, ...blast]);
  expect(summary).toMatchObject({ shots: 1, hits: 1, blasts: 1, headShots: 0 });
});

test("a grenade's blast on seen.after is in the file, and a bot's looking around is not", async () => {
  const { judged, shots } = await attack(({ seen, shot: { at }, keep, room }) => {
    room.netcode.onTick(() => room.netcode.seenAt(room.netcode.nowMs, "bot").overlapSphere({ at, radius: 20 }));
    room.clock.setTimeout(() => keep(seen.after(1000), seen.after(1000).overlapSphere({ at, radius: 9 })), 1000);
  });
  expect(judged).toHaveLength(1);
  expect(shots).toMatchObject(near(judged));
});

test("a blast on one who has gone since is a miss, and one on its own shooter is no hit", async () => {
  const { shots, summary } = await attack(({ seen, shot: { at }, room }) => {
    room.state.targets.delete("target");
    seen.overlapSphere({ at, radius: 20 }, { includeShooter: true });
  });
  expect(shots).toMatchObject([{ id: "target", reason: "gone", hitboxes: [{}, {}] }, { type: "players" }]);
  expect(summary).toMatchObject({ shots: 1, hits: 0 });
});

test("the bots that shot are listed apart from the players", async () => {
  const { sim, room, join } = await recordedRange();
  const { id } = await join();
  sim.advance(500);
  for (const shooter of [id, "bot", "bot"]) room.netcode.seenAt(room.netcode.nowMs, shooter).confirmHitscan({});
  expect(readReplay(await finish(room)).info).toMatchObject({ players: [id], bots: ["bot"] });
});
