import { expect, onTestFinished, test, vi } from "vitest";
import { hostOf } from "../../support/internals.js";
import { defineRange, fireAtTarget, simulateRange } from "../../support/range.js";
import { version } from "../../support/versions.js";

// What has no limit. `CROWD=100000` tries the sizes at which a quadratic cost would show.
const CROWD = Number(process.env.CROWD ?? 5000);
const v = version("0.18");
const numbers = (length) => Array.from({ length }, (_, index) => index);

test("a crowd can spawn, be cut and go, each in one frame, and its slots are used again", async () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { sim, room, join } = await simulateRange({ v });
  const player = await join({ fps: 20 });
  const { targets } = room.state;
  const spawn = () => {
    for (const index of numbers(CROWD)) room.addTarget(index ? `t${index}` : "target", { x: 2 * index });
    sim.advance(300);
  };
  sim.advance(300);
  spawn();
  expect(player.net.entities.targets.size).toBe(CROWD);

  for (const target of targets.values()) room.netcode.cut(Object.assign(target, { z: -11 }));
  const depths = new Set();
  player.onFrame = () => depths.add(player.net.entities.targets.get(`t${CROWD - 1}`)?.z);
  sim.advance(300);
  expect([...depths]).toEqual([-10, -11]);

  targets.clear();
  sim.advance(1800);
  expect([player.net.entities.targets.size, room.netcode.stats().entities]).toEqual([0, 1]);
  spawn();
  fireAtTarget(player);
  sim.advance(100);
  expect(room.shots[0].verdict).toMatchObject({ exact: true, id: "target" });
  expect(hostOf(room).past.history.tables[1].lives).toHaveLength(2 * CROWD);
});

test("a frame's events all fire, in order", async () => {
  const { sim, room, join } = await simulateRange({ v });
  const { net } = await join();
  const heard = [];
  net.on("event", (_, index) => heard.push(index));
  sim.advance(300);
  for (const index of numbers(CROWD)) room.netcode.emit("spark", index);
  sim.advance(300);
  expect(heard).toEqual(numbers(CROWD));
});

test("a client can predict an army, whose effects each fire once through a correction", async () => {
  const army = CROWD / 25;
  let owner;
  function step(soldier, { jump }, { effect }) {
    soldier.x += 0.01;
    if (jump) effect("shout");
  }
  const game = defineRange({ targets: { owner: () => owner, predict: { fields: ["x"], step } } });
  const { sim, room, join } = await simulateRange({ v, game });
  const player = await join({ link: "broadband" });
  owner = player.id;
  const counts = { effect: 0, effectConfirmed: 0, effectCancelled: 0 };
  for (const name of Object.keys(counts)) player.net.on(name, () => counts[name]++);
  let shouts = 0;
  room.netcode.on("effect", () => shouts++);
  for (const index of numbers(army)) room.addTarget(`t${index}`);
  sim.advance(500);
  const body = player.net.predicted("targets", "t0");

  room.state.targets.get("t0").x += 1;
  player.input = { jump: true };
  sim.advance(100);
  player.input = {};
  sim.advance(300);
  room.addTarget("recruit");
  sim.advance(300);
  expect(shouts).toBeGreaterThan(3 * army);
  expect(counts).toEqual({ effect: shouts, effectConfirmed: shouts, effectCancelled: 0 });
  expect([player.net.stats.corrections, player.net.predicted("targets", "t0") === body]).toEqual([1, true]);
  expect(player.net.predicted("targets", "recruit")).toBeDefined();
});
