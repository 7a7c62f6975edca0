import { box, projectileAt, sphere } from "colyseus-netcode";
import { expect, test } from "vitest";
import { from10, openRange } from "../hits/range.js";

const small = { targets: { hitboxes: { ball: sphere({ radius: 0.1 }) }, teleportDistance: 1000 } };

/** Steps a projectile each tick for `ms`, and returns all the verdicts that it gave. */
function fly({ sim, netcode }, projectile, ms) {
  const verdicts = [];
  const stop = netcode.onTick(() => verdicts.push(projectile.step()));
  sim.advance(ms);
  stop();
  return verdicts.filter(Boolean);
}

test("a bullet that covers 15 m a tick hits a 0.2 m target, once", async () => {
  const range = await openRange(small);
  range.add("a", { z: -37 });
  const bullet = range.look().launch(from10(0, 0), { speed: 900 });
  expect(fly(range, bullet, 500)).toMatchObject([{ hit: true, id: "a", distance: expect.closeTo(46.9) }]);
  expect(bullet.position).toEqual([0, 0, expect.closeTo(-36.9)]);
  expect(bullet.done).toBe(true);
});

test("a target that covers 15 m a tick cannot jump over a mine", async () => {
  const range = await openRange(small);
  const target = range.add("a", { x: -607 });
  range.netcode.onTick(() => (target.x += 15));
  range.sim.advance(300);
  const mine = range.netcode
    .seenAt(range.netcode.nowMs - 100)
    .launch({ origin: [0, 0, 0], direction: [0, 1, 0] }, { speed: 0 });
  const point = [expect.closeTo(0), 0, 0];
  expect(fly(range, mine, 1000)).toMatchObject([{ hit: true, point, normal: [1, 0, 0] }]);
});

test("a rocket meets a runner where its shooter sees them, and its blast is on that timeline too", async () => {
  const range = await openRange(small);
  const { netcode, sim } = range;
  const runner = range.add("a");
  netcode.onTick(({ dt }) => (runner.x += 6 * dt));
  sim.advance(500);
  const seen = netcode.seenAt(netcode.nowMs - 300);
  const shot = from10(seen.entities.targets.get("a").x + 6 * 0.5, 0);
  const [rocket, present] = [seen, netcode.seenAt(netcode.nowMs)].map((view) =>
    view.launch(shot, { speed: 20, lifetimeMs: 700 }),
  );
  expect(fly(range, rocket, 550)).toMatchObject([{ hit: true, grantedMs: expect.closeTo(300) }]);
  expect(rocket.seen.overlapSphere({ at: rocket.position, radius: 0.01 })).toMatchObject([{ entity: runner }]);
  expect(fly(range, present, 300)).toMatchObject([{ hit: false, reason: "out-of-range" }]);
});

test("a lob follows the shared path for longer than history lasts, and stops on the near side of a wall", async () => {
  const range = await openRange(small);
  range.add("near", { y: 0.5, z: -20 });
  range.add("below", { y: -0.5, z: -20 });
  range.netcode.hits.setWalls({ shapes: [box({ size: [99, 0, 99] })] });
  const shot = { origin: [0, 1, 10], direction: [0, 1.4, -1] };
  const flight = { speed: 17.2, gravity: [0, -9.8, 0] };
  const grenade = range.look().launch(shot, flight);
  expect(fly(range, grenade, 1000)).toEqual([]);
  expect(grenade.position).toEqual(projectileAt(shot, flight, grenade.flightMs).map((n) => expect.closeTo(n)));
  expect(grenade.velocity[1]).toBeCloseTo(14 - 9.8 * (grenade.flightMs / 1000), 1);
  expect(fly(range, grenade, 2100)).toMatchObject([{ reason: "blocked", wall: { normal: [0, 1, 0] } }]);
  expect(grenade.seen.overlapSphere({ at: grenade.position, radius: 3 })).toMatchObject([{ id: "near" }]);
});

test("a projectile cannot hurt what has respawned since", async () => {
  const range = await openRange(small);
  const target = range.add("a");
  range.sim.advance(500);
  const bullet = range.netcode.seenAt(range.netcode.nowMs - 300).launch(from10(0, 0), { speed: 100 });
  range.netcode.cut(target);
  expect(fly(range, bullet, 200)).toMatchObject([{ reason: "cut" }]);
});
