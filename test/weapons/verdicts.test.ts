import { box, sphere } from "colyseus-netcode";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { from10, humanoid, openRange } from "../hits/range.js";

const wallAt = (z, height = 20) => box({ at: [0, 0, z], size: [20, 2 * height, 0.2] });
const floor = box({ at: [0, -0.5, 0], size: [200, 1, 200] });
const weapons = {
  hitscan: (seen, shot) => seen.confirmHitscan(shot, { range: 100 }),
  piercing: (seen, shot) => seen.confirmPiercing(shot),
  shotgun: (seen, shot) => seen.confirmShotgun(shot, { pellets: 4, halfAngle: 0.001 }),
  melee: (seen, shot) => seen.confirmMelee(shot, { range: 20, halfAngle: 0.5 }),
  launch: (seen, shot) => seen.launch(shot, { speed: 10 }).refused ?? { hit: true },
};

async function duel(spec = {}, settings?) {
  const range = await openRange({ players: { hitboxes: humanoid, ...spec } }, settings);
  return { ...range, victim: range.add("victim"), shooter: range.add("me", { z: 10 }) };
}

test("a hit names the live entity, and says how far back it was tested", async () => {
  const { sim, netcode, victim } = await duel();
  sim.advance(500);
  const verdict = netcode
    .seenAt(netcode.nowMs - 200, "me")
    .confirmHitscan({ origin: { x: 0, y: 1.65, z: 10 }, direction: [0, 0, -40] }, { range: 100 });
  expect(verdict.entity).toBe(victim);
  expect(verdict).toMatchObject({ hit: true, type: "players", id: "victim", hitbox: "head", exact: true });
  expect(verdict).toMatchObject({ distance: expect.closeTo(9.85), askedMs: 200, grantedMs: expect.closeTo(200) });
  expect(verdict.ray).toEqual({ origin: [0, 1.65, 10], direction: [0, 0, -1], range: 100, radius: 0 });
});

test("a miss says why", async () => {
  const { netcode, look } = await duel();
  const seen = look("me");
  expect(seen.confirmHitscan(from10(0.8, 1))).toMatchObject({
    reason: "missed",
    id: "victim",
    missedBy: expect.closeTo(0.5),
  });
  expect(seen.confirmHitscan(from10(0, 1), { range: 9 })).toMatchObject({ reason: "out-of-range", id: "victim" });
  netcode.hits.setWalls({ shapes: [wallAt(-5)] });
  expect(seen.confirmHitscan(from10(0.8, 1))).toMatchObject({ reason: "missed", wall: { distance: 14.9 } });
  netcode.hits.setWalls({ shapes: [wallAt(5)] });
  for (const name of ["hitscan", "piercing", "shotgun", "melee"]) {
    expect(weapons[name](seen, from10(0, 1))).toMatchObject({ hit: false, reason: "blocked", id: "victim" });
  }
});

test("a claimed target is hit only if it is the first in line", async () => {
  const { add, look } = await duel();
  add("behind", { z: -3 });
  add("aside", { x: 30 });
  const claim = (target) => look("me").confirmHitscan({ ...from10(0, 1), target });
  expect(claim("victim").hit).toBe(true);
  expect(claim("behind")).toMatchObject({ reason: "blocked", id: "behind" });
  expect(claim("aside")).toMatchObject({ reason: "missed", id: "aside", missedBy: expect.closeTo(29.7) });
});

test("a target that joined after the view, or has left since, is not hit", async () => {
  const { state, add, look, frame } = await duel();
  const seen = look("me");
  add("late", { x: 1 });
  state.players.delete("victim");
  for (const _ of ["before the next frame", "after it"]) {
    expect(seen.confirmHitscan({ ...from10(1, 1), target: "late" })).toMatchObject({ hit: false, reason: "absent" });
    expect(seen.confirmHitscan(from10(1, 1)).hit).toBe(false);
    expect(seen.confirmHitscan(from10(0, 1))).toMatchObject({ hit: false, reason: "gone", id: "victim" });
    frame();
  }
});

test.each([
  ["a cut", {}, ({ netcode, victim }) => netcode.cut(victim)],
  ["a life field", { life: "pitch" }, ({ victim }) => victim.pitch++],
  ["a far respawn", {}, ({ victim }) => Object.assign(victim, { x: 500 })],
  ["a new object", {}, ({ add }) => add("victim")],
])("two shots at one body within a tick give one death, marked by %s", async (_, spec, respawn) => {
  const range = await duel(spec);
  range.frame();
  const seen = range.look("me");
  expect(seen.confirmHitscan(from10(0, 1)).hit).toBe(true);
  respawn(range);
  for (const name of ["hitscan", "piercing", "shotgun", "melee"]) {
    expect(weapons[name](seen, from10(0, 1))).toMatchObject({ hit: false, reason: "cut" });
  }
  range.frame();
  expect(seen.confirmHitscan(from10(0, 1)).reason).toBe("cut");
});

test("a piercing shot and a swing hit many, and pellets are totalled by target and hitbox", async () => {
  const { add, look } = await duel();
  add("second", { z: -1 });
  add("third", { z: -2 });
  add("beside", { x: 0.7 });
  const seen = look("me");
  const ids = ({ hits }) => hits.map(({ id }) => id);
  expect(ids(seen.confirmPiercing(from10(0, 1), { maxTargets: 2 }))).toEqual(["victim", "second"]);
  expect(ids(seen.confirmMelee(from10(0, 1), { range: 10, halfAngle: 0.1 }))).toEqual(["victim", "beside"]);

  const { targets, pellets } = seen.confirmShotgun(from10(0.2, 1.4), { pellets: 200, halfAngle: 0.05 });
  const count = (id, hitbox) =>
    pellets.filter((pellet) => pellet.hit && pellet.id === id && pellet.hitbox === hitbox).length;
  const [head, body] = [count("victim", "head"), count("victim", "body")];
  expect(Math.min(head, body)).toBeGreaterThan(5);
  expect(targets.find(({ id }) => id === "victim")).toMatchObject({ pellets: head + body, hitboxes: { head, body } });
  expect(targets.map(({ id }) => id)).toContain("beside");
  const angles = pellets.map(({ ray }) => Math.acos(-ray.direction[2]));
  expect(Math.max(...angles)).toBeLessThanOrEqual(0.05);
  expect(Math.max(...angles)).toBeGreaterThan(0.048);
});

test("no message makes a weapon throw, or gives a number that is not finite", async () => {
  const { look } = await duel();
  const seen = look();
  const number = fc.oneof(fc.double(), fc.constantFrom(0, 1, -1, 1e-200, 1e15, "1", null));
  const vector = fc.oneof(
    fc.array(number, { minLength: 2, maxLength: 4 }),
    fc.record({ x: number, y: number, z: number }),
    fc.anything(),
  );
  const shot = fc.oneof(fc.anything(), fc.record({ origin: vector, direction: vector, target: fc.anything() }));
  const reasons = new Set();
  const checkFinite = (key, value) => {
    if (typeof value === "number" && key !== "range") expect(Number.isFinite(value)).toBe(true);
    return value;
  };
  fc.assert(
    fc.property(shot, (message) => {
      const verdicts = [
        ...Object.values(weapons).map((fire) => fire(seen, message)),
        seen.confirmProjectile(message, "loose"),
      ];
      JSON.stringify([verdicts, seen.raycast(message), seen.overlapSphere({ at: message, radius: 1 })], checkFinite);
      for (const { reason } of verdicts) reasons.add(reason);
    }),
    { seed: 3, numRuns: 3000 },
  );
  expect([...reasons]).toEqual(expect.arrayContaining(["bad-shot", "bad-claim", "missed"]));
});

test("listeners get each verdict as plain data, and the room counts them", async () => {
  const { netcode, look } = await duel();
  const records = [];
  netcode.hits.onVerdict((record) => records.push(structuredClone(record)));
  const seen = look("me");
  weapons.shotgun(seen, from10(0, 1));
  weapons.hitscan(seen, from10(1, 1));
  expect(records).toHaveLength(5);
  expect(records[0]).not.toHaveProperty("entity");
  const [{ timeMs, shooter, ray, point }] = records;
  expect(netcode.seenAt(timeMs, shooter).raycast(ray).point).toEqual(point.map((n) => expect.closeTo(n)));
  expect(netcode.stats().verdicts).toEqual({ hit: 4, missed: 1 });
});

describe("the muzzle", () => {
  describe.each([1, 100, 0.001])("with %d units to a metre", (unit) => {
    const scaled = (vector) => vector.map((n) => n * unit);
    const hitboxes = { body: box({ at: scaled([0, 0.9, 0]), size: scaled([0.6, 1.8, 0.4]) }) };

    test.each(["players", "cameras"])("may be at the eye or a camera, but not 10 m off, for %s", async (type) => {
      const { add, look } = await openRange({ players: { hitboxes }, cameras: {} });
      add("me", {}, type);
      const reasonFrom = (origin) => look("me").confirmHitscan({ origin: scaled(origin), direction: [0, 0, 1] }).reason;
      expect(
        [
          [0, 1.6, 0],
          [0.3, 1.4, 0.8],
          [0.7, 2.5, -5],
        ].map(reasonFrom),
      ).toEqual(Array(3).fill("missed"));
      expect(
        [
          [10, 1.6, 0],
          [0, 10, 0],
        ].map(reasonFrom),
      ).toEqual(Array(2).fill("bad-origin"));
    });
  });

  test.each(Object.keys(weapons))("is checked for %s", async (name) => {
    const { netcode, look } = await duel();
    netcode.hits.setWalls({ shapes: [floor, wallAt(9)] });
    const seen = look("me");
    const from = (z) => weapons[name](seen, { origin: [0, 1, z], direction: [0, 0, -1] });
    expect([from(8.5).reason, from(20).reason]).toEqual(["bad-origin", "bad-origin"]);
    expect(from(9.5).reason).not.toBe("bad-origin");
  });

  test("may reach over low cover, from feet that have sunk into the floor", async () => {
    const { netcode, shooter, look } = await duel();
    shooter.y = -0.02;
    netcode.hits.setWalls({ shapes: [floor, wallAt(9.5, 1.3)] });
    expect(look("me").confirmHitscan({ origin: [0, 1.6, 9.2], direction: [0, 0, -1] }).hit).toBe(true);
  });

  test("may be at eye height over a small hitbox, and trail a fast vehicle", async () => {
    const { sim, netcode, shooter, look } = await duel({
      hitboxes: { core: sphere({ radius: 0.1 }) },
      teleportDistance: 99,
    });
    expect(look("me").confirmHitscan(from10(0, 1.7)).reason).toBe("missed");
    netcode.onTick(() => (shooter.x += 8));
    sim.advance(500);
    const behind = (metres) => netcode.seenAt(netcode.nowMs, "me").confirmHitscan(from10(shooter.x - metres, 1)).reason;
    // Nothing predicts this vehicle, so its client may be sending its pose, and be up to 150 ms ahead: 72 m.
    expect([16, 200, -60, -80].map(behind)).toEqual(["missed", "bad-origin", "missed", "bad-origin"]);
  });

  test("is trusted from a bot with no entity, and can be tightened or turned off", async () => {
    const { look } = await duel();
    const far = { origin: [0, 1, 50], direction: [0, 0, -1] };
    expect(look("turret").confirmHitscan(far).hit).toBe(true);
    expect(look("me").confirmHitscan(far, { muzzle: false }).hit).toBe(true);
    expect(look("me").confirmHitscan(from10(0, 1.65), { muzzle: 1 }).reason).toBe("bad-origin");
  });
});

describe("for the victim", () => {
  test("a weapon may have a smaller cap", async () => {
    const { sim, netcode, victim } = await duel();
    netcode.onTick(({ dt }) => (victim.x += 6 * dt));
    sim.advance(1000);
    const xAt = (agoMs) => netcode.seenAt(netcode.nowMs - agoMs).entities.players.get("victim").x;
    const seen = netcode.seenAt(netcode.nowMs - 300, "me");
    const fire = (agoMs, options) => seen.confirmHitscan(from10(xAt(agoMs), 1), { muzzle: false, ...options });
    expect(fire(300, { maxRewindMs: 400 })).toMatchObject({ hit: true, exact: true });
    expect(fire(300, { maxRewindMs: 100 })).toMatchObject({
      hit: false,
      exact: false,
      adjusted: "weapon",
      askedMs: 300,
      grantedMs: 100,
    });
    expect(fire(100, { maxRewindMs: 100 }).hit).toBe(true);
  });

  test("the cover check spares one who has since stepped behind a wall, and no one in the open", async () => {
    const { netcode, victim, look } = await duel();
    netcode.hits.setWalls({ shapes: [box({ at: [2.4, 1, 1], size: [4, 4, 0.2] })] });
    const seen = look("me");
    const fire = (coverCheck) => seen.confirmHitscan(from10(0, 1), { coverCheck });
    victim.x = -0.9;
    expect(fire(true).hit).toBe(true);
    victim.x = 0.9;
    expect(fire(true)).toMatchObject({ hit: false, reason: "covered", id: "victim" });
    expect(fire(false).hit).toBe(true);
  });

  test.each([
    ["respawned far away", ({ shooter, netcode }) => netcode.cut(Object.assign(shooter, { x: 50 }))],
    ["respawned close by", ({ shooter, netcode }) => netcode.cut(Object.assign(shooter, { x: 3 }))],
    ["been switched off", ({ shooter }) => Object.assign(shooter, { alive: false })],
    ["been removed", ({ state }) => state.players.delete("me")],
  ])("a shooter who has %s since shoots only where trades are allowed", async (_, kill) => {
    const range = await duel({ life: "alive" });
    const seen = range.look("me");
    kill(range);
    for (const _ of ["before the next frame", "after it"]) {
      expect(seen.confirmHitscan(from10(0, 1)).reason).toBe("shooter-gone");
      expect(seen.confirmHitscan(from10(0, 1), { trades: true }).hit).toBe(true);
      range.frame();
    }
  });

  test("a shooter who has respawned can fire from the new place while their picture is older", async () => {
    const { netcode, shooter, look, frame } = await duel();
    const seen = look("me");
    netcode.cut(Object.assign(shooter, { z: 40 }));
    frame();
    expect(seen.confirmHitscan({ origin: [0, 1, 40], direction: [0, 0, -1] }).hit).toBe(true);
  });
});
