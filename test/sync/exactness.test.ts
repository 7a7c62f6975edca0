import { describe, expect, test } from "vitest";
import { isOurs, unchecked } from "../support/forge.js";
import { defineRange, fireAtTarget, LINKS, SPEED, silenceWarnings, simulateRange, strafe } from "../support/range.js";
import { version } from "../support/versions.js";

const setup = (room) => strafe(room, room.addTarget("target"));

/** Runs about, jumping and turning, and fires every fifth render frame. */
function play(player) {
  let frame = 0;
  player.onFrame = () => {
    frame++;
    player.input = {
      forward: Math.sin(frame / 31),
      strafe: Math.sin(frame / 20),
      yaw: frame / 50,
      jump: frame % 90 < 3,
    };
    if (frame % 5 === 0) fireAtTarget(player);
  };
}

function expectExact(room, player) {
  const shots = room.shots.filter(({ by }) => by === player.id);
  expect(player.fired.length).toBeGreaterThan(100);
  expect(shots.map(({ shot }) => shot.index)).toEqual(player.fired.map((_, index) => index));
  expect(shots.map(({ entities }) => entities)).toEqual(player.fired);
  expect(shots.filter(({ verdict }) => !verdict.exact)).toEqual([]);
  expect(room.netcode.clientStats(player.id).refusals).toEqual({});
  return shots;
}

describe.each(["0.16", "0.18"])("on Colyseus %s", (name) => {
  test.each(LINKS)("on %s, every shot is tested against what was drawn, with no corrections", async (link) => {
    const { sim, room, join } = await simulateRange({ v: version(name), setup, seed: LINKS.indexOf(link) + 1 });
    const players = [await join({ link }), await join({ link, fps: 144 })];
    players.forEach(play);
    sim.advance(20_000);
    for (const player of players) player.onFrame = () => {};
    sim.advance(1000);

    for (const player of players) {
      const shots = expectExact(room, player);
      expect(shots.filter(({ verdict }) => !verdict.hit)).toEqual([]);
      expect(player.net.stats.corrections).toBe(0);
    }
  });

  test.each(LINKS)("on %s, sending inputs ten times as fast gives no extra speed", async (link) => {
    const { sim, room, join } = await simulateRange({ v: version(name) });
    const cheat = await join({ link });
    cheat.input = { forward: 1 };
    sim.advance(1000);
    silenceWarnings();
    cheat.connection.tamper((bytes) => Array(isOurs(bytes) ? 10 : 1).fill(unchecked(bytes)));
    const body = room.state.players.get(cheat.id);
    const start = body.z;
    sim.advance(10_000);
    expect(body.z - start).toBeLessThanOrEqual(SPEED * 10.25);
    expect(body.z - start).toBeGreaterThan(SPEED * 9.5);
  });
});

test.each([
  ["extrapolation", { targets: { extrapolateMs: 250 }, players: { extrapolateMs: 100 } }],
  ["forward simulation", { targets: { simulate: (target, dt) => (target.x += Math.sin(dt)) } }],
  ["a fixed delay", { interpolationDelayMs: 120 }],
  ["no inputs or prediction", { input: undefined, players: { predict: undefined } }],
  ["20 ticks a second", { tickRate: 20 }],
])("rewound equals drawn with %s, through stalls", async (_, spec) => {
  const { sim, room, join } = await simulateRange({ game: defineRange(spec), setup, options: { maxRewindMs: 600 } });
  const players = [await join({ link: "lossy" }), await join({ link: "mobile" })];
  players.forEach(play);
  sim.advance(15_000);
  for (const player of players) player.onFrame = () => {};
  sim.advance(1000);
  for (const player of players) expectExact(room, player);
});

test("a click between render frames is tested against the frame on screen", async () => {
  const { sim, room, join } = await simulateRange({ setup });
  const player = await join({ link: "broadband", fps: 30 });
  sim.advance(500);
  for (let click = 0; click < 150; click++) {
    sim.advance(47);
    fireAtTarget(player);
  }
  sim.advance(500);
  expectExact(room, player);
});

test("with interpolation off, the newest frame is drawn and tested", async () => {
  const { sim, room, join } = await simulateRange({ setup });
  const player = await join({ link: "mobile" });
  play(player);
  for (const interpolation of [true, false, true]) {
    player.net.interpolation = interpolation;
    sim.advance(4000);
    if (!interpolation)
      expect(player.net.entities.targets.get("target").x).toBe(player.connection.room.state.targets.get("target").x);
  }
  player.onFrame = () => {};
  sim.advance(500);
  expectExact(room, player);
});

test("rewinding leaves the live state alone, and two views can be held at once", async () => {
  const { sim, room } = await simulateRange({
    setup: (room) => {
      const target = room.addTarget("target");
      room.netcode.onTick(({ dt }) => (target.x += SPEED * dt));
    },
  });
  sim.advance(2000);
  const before = room.state.toJSON();
  const [near, far] = [100, 600].map((agoMs) => room.netcode.seenAt(room.netcode.nowMs - agoMs));
  expect(near.entities.targets.get("target").x - far.entities.targets.get("target").x).toBeCloseTo(3, 2);
  expect(room.state.toJSON()).toEqual(before);
});

test("a view that history has dropped says so, instead of showing a later frame", async () => {
  const { sim, room } = await simulateRange({ setup });
  sim.advance(500);
  const seen = room.netcode.seenAt(room.netcode.nowMs - 100);
  sim.advance(2000);
  expect(() => seen.entities.targets).toThrow(/left the 1000 ms of history/);
});
