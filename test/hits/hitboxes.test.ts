import { box, capsule, posed, sphere, stances } from "colyseus-netcode";
import * as THREE from "three";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { from10, humanoid, openRange } from "./range.js";

const near = (vector) => vector.map((n) => expect.closeTo(n, 5));

test("a small target is hit where it was viewed, between two frames", async () => {
  const { netcode, add, frame } = await openRange({ balls: { hitboxes: { ball: sphere({ radius: 0.1 }) } } });
  const ball = add("a", { x: 10 });
  const before = frame();
  ball.x = 10.5;
  const seen = netcode.seenAt((before + frame()) / 2);
  expect(seen.raycast(from10(10.25, 0))).toEqual({
    type: "balls",
    id: "a",
    entity: ball,
    hitbox: "ball",
    point: near([10.25, 0, 0.1]),
    normal: near([0, 0, 1]),
    distance: expect.closeTo(9.9),
  });
  expect(seen.raycast(from10(10.5, 0))).toBeUndefined();
  expect(seen.confirmHitscan(from10(10.5, 0))).toMatchObject({
    reason: "missed",
    id: "a",
    missedBy: expect.closeTo(0.15),
  });
  expect(ball.x).toBe(10.5);
});

test("a target that has crouched since is as tall as it was viewed", async () => {
  const sets = { standing: humanoid, crouched: { body: box({ at: [0, 0.5, 0], size: [0.6, 1, 0.4] }) } };
  const hitboxes = stances(sets, (player) => (player.hp <= 0 ? undefined : player.crouched ? "crouched" : "standing"));
  const { add, look } = await openRange({ players: { fields: { crouched: "hold", hp: "hold" }, hitboxes } });
  const player = add("a");
  const standing = look();
  player.crouched = true;
  const crouched = look();
  player.hp = 0;
  expect(standing.raycast(from10(0, 1.6))?.hitbox).toBe("head");
  expect(crouched.raycast(from10(0, 1.6))).toBeUndefined();
  expect(crouched.raycast(from10(0, 0.5))?.hitbox).toBe("body");
  expect(look().raycast(from10(0, 0.5))).toBeUndefined();
});

describe("a pose function", () => {
  const leaning = (reach, calls = []) => ({
    players: {
      fields: { pitch: "linear" },
      hitboxes: posed({ reach }, (player) => {
        calls.push(player.x);
        return { head: sphere({ at: [player.pitch, 1, 0], radius: 0.1 }) };
      }),
    },
  });

  test("follows the rewound fields, and runs only for entities near the query", async () => {
    const calls = [];
    const { netcode, add, frame } = await openRange(leaning(2, calls));
    const [player] = Array.from({ length: 100 }, (_, i) => add(`p${i}`, { x: 10 * i }));
    const before = frame();
    player.pitch = 1;
    const seen = netcode.seenAt((before + frame()) / 2);
    expect(seen.raycast(from10(0.5, 1))?.hitbox).toBe("head");
    expect(calls).toEqual([0]);
  });

  test("that passes its reach is named once, and is then hit in full", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const { add, look } = await openRange(leaning(1));
    add("a", { pitch: 3 });
    const seen = look();
    seen.raycast(from10(0, 0));
    expect(seen.raycast(from10(3, 1))?.hitbox).toBe("head");
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/"players".*"head".*Raise the reach/)]]);
  });
});

test("priority picks the head behind an arm, but not behind a nearer entity or a wall", async () => {
  const hitboxes = {
    arm: capsule({ from: [-1, 0, 1], to: [1, 0, 1], radius: 0.1 }),
    head: sphere({ radius: 0.2, priority: 1 }),
  };
  const { netcode, add, look } = await openRange({ players: { hitboxes } });
  add("front");
  add("close behind", { z: -0.3 });
  const seen = look();
  expect(seen.raycast(from10(0, 0))).toMatchObject({ id: "front", hitbox: "head", distance: expect.closeTo(9.8) });
  netcode.hits.setWalls({ shapes: [box({ at: [0, 0, 0.4], size: [5, 5, 0.1] })] });
  expect(seen.raycast(from10(0, 0))).toMatchObject({ id: "front", hitbox: "arm" });
});

test.each([
  ["y", [1, 0, 0], [0, 0, -1]],
  ["z", [1, 0, 0], [0, 1, 0]],
  ["x", [0, 1, 0], [0, 0, 1]],
])("a yaw is right-handed about %s", async (up, at, turned) => {
  const spec = { rotation: { yaw: "yaw" }, hitboxes: { nose: sphere({ at, radius: 0.1 }) } };
  const { add, look } = await openRange({ players: spec }, { definition: { up } });
  add("a", { yaw: Math.PI / 2 });
  expect(look().raycast({ origin: [0, 0, 0], direction: turned })?.distance).toBeCloseTo(0.9);
});

test("a 2D game in pixels and degrees has circles, capsules and turned boxes", async () => {
  const hitboxes = {
    hull: box({ size: [40, 20] }),
    barrel: capsule({ from: [20, 0], to: [50, 0], radius: 2 }),
    dish: sphere({ at: { x: -30, y: 0 }, radius: 5 }),
  };
  const { add, look } = await openRange({
    tanks: { position: ["x", "y"], rotation: { yaw: "yaw", degrees: true }, hitboxes },
  });
  add("a", { x: 100, y: 100, yaw: 90 });
  const seen = look();
  const across = (y) => seen.raycast({ origin: { x: 0, y }, direction: { x: 7, y: 0 } });
  expect(across(100)).toMatchObject({ hitbox: "hull", point: near([90, 100, 0]), normal: near([-1, 0, 0]) });
  expect([across(140)?.hitbox, across(70)?.hitbox, across(160)]).toEqual(["barrel", "dish", undefined]);
  expect(seen.overlapBox({ at: [80, 100], size: [30, 2] })).toHaveLength(1);
  expect(seen.overlapBox({ at: [80, 100], size: [30, 2], rotation: Math.PI / 2 })).toEqual([]);
  expect(seen.overlapCone({ origin: [70, 100], direction: [1, 0] }, { range: 21, halfAngle: 0.1 })).toHaveLength(1);
  const { pellets } = seen.confirmShotgun({ origin: [0, 100], direction: [1, 0] }, { pellets: 9, halfAngle: 0.1 });
  expect(pellets.map(({ hit, ray }) => [hit, ray.direction[2]])).toEqual(Array(9).fill([true, 0]));
});

test("posed hitboxes are plain data in world space", async () => {
  const { add, look } = await openRange({ players: { rotation: { yaw: "yaw" }, hitboxes: humanoid } });
  add("a", { x: 3, yaw: Math.PI });
  const seen = look();
  expect(JSON.parse(JSON.stringify(seen.hitboxes("players", "a")))).toEqual([
    { name: "head", kind: "sphere", at: near([3, 1.65, 0]), radius: 0.15 },
    { name: "body", kind: "box", at: near([3, 0.75, 0]), size: [0.6, 1.5, 0.4], rotation: near([0, 1, 0, 0]) },
  ]);
  expect(seen.hitboxes("players", "nobody")).toEqual([]);
});

test.each([
  [{ head: sphere({ radius: Number.NaN }) }, /Hitbox "head".*finite/],
  [{ body: box({ size: [1, -1, 1] }) }, /Hitbox "body".*negative/],
  [{ head: { radius: 1 } }, /Hitbox "head".*sphere, capsule or box/],
  [() => humanoid, /posed\(\{ reach \}/],
])("a malformed hitbox is named: %#", async (hitboxes, message) => {
  await expect(openRange({ players: { hitboxes } })).rejects.toThrow(message);
});

describe("hitboxes that the server animates", () => {
  const limbs = Object.fromEntries(Array.from({ length: 16 }, (_, i) => [`limb${i}`, box({ size: [0.1, 0.1, 0.1] })]));

  test("are rewound for 16 boxes on 100 entities, at 60 frames a second for 4 s", async () => {
    const { sim, netcode, add } = await openRange({ players: { hitboxes: limbs } }, { options: { historyMs: 4100 } });
    sim.room.patchRate = 1000 / 60;
    for (let i = 0; i < 100; i++) add(`p${i}`, { x: 20 * i });
    const swingAt = (ms) => ms / 1000;
    netcode.hits.animate("players", (_, place) => {
      for (let i = 0; i < 16; i++) place(`limb${i}`, [swingAt(netcode.nowMs), i, 0]);
    });
    sim.advance(6000);
    for (const agoMs of [3990, 2008, 105]) {
      const seen = netcode.seenAt(netcode.nowMs - agoMs);
      const x = 20 * 70 + swingAt(netcode.nowMs - agoMs);
      expect(seen.raycast(from10(x + 0.049, 12))).toMatchObject({ id: "p70", hitbox: "limb12" });
      expect(seen.raycast(from10(x + 0.051, 12))).toBeUndefined();
    }
  });

  test("blend their rotations, and may be given in world space", async () => {
    const hitboxes = { sword: box({ at: [1, 0, 0], size: [2, 0.1, 0.1] }), ...humanoid };
    const { netcode, add, frame } = await openRange({ players: { rotation: { yaw: "yaw" }, hitboxes } });
    add("a", { x: 5, yaw: 1 });
    const hand = new THREE.Object3D();
    hand.position.set(6, 1, 0);
    netcode.hits.animate("players", (_, place) => place("sword", hand.position, hand.quaternion), { space: "world" });
    const before = frame();
    // The same turn with the other sign, which must not blend the long way round.
    hand.quaternion.set(0, 0, -Math.SQRT1_2, -Math.SQRT1_2);
    const seen = netcode.seenAt((before + frame()) / 2);
    expect(seen.hitboxes("players", "a")[0].at).toEqual(near([6 + Math.SQRT1_2, 1 + Math.SQRT1_2, 0]));
    expect(seen.raycast(from10(7.3, 2.3))?.hitbox).toBe("sword");
    expect(seen.raycast(from10(5, 1.65))?.hitbox).toBe("head");
  });
});
