import { drawnQueries, predictSpawn } from "colyseus-netcode/client";
import { describe, expect, test } from "vitest";
import { playBullets, speedErrorOf, WALL_Y } from "../support/bullets.js";
import { defineRange, ping, simulateRange, withTarget } from "../support/range.js";
import { version } from "../support/versions.js";

const v = version("0.16");

describe("a projectile that favours its shooter", () => {
  test.each([
    ["100 ms", { link: ping(100) }],
    ["a mobile link, at 144 render frames a second", { link: "mobile", fps: 144 }],
    ["a lossy link, on an arc", { link: "lossy", flight: { gravity: [0, -3] } }],
  ])("ends on their screen just where its verdict has it, on %s", async (_, setup) => {
    const { log, doubles } = await playBullets(v, setup);
    expect(doubles).toBe(0);
    for (const { verdict, end, projectile, path, objects, spawn } of log) {
      expect(verdict.exact).toBe(true);
      expect(projectile.hit?.id).toBe(verdict.hit ? verdict.id : undefined);
      expect(projectile.wall).toEqual(verdict.wall);
      expect(path.at(-1)).toEqual(end.slice(0, 2));
      expect([objects.size, spawn.status]).toEqual([1, "handed-over"]);
      expect(Math.max(...path.map(([, y]) => y))).toBeLessThan(WALL_Y);
    }
    expect(new Set(log.map(({ verdict }) => verdict.hit))).toEqual(new Set([true, false]));
  });

  test("flies at a steady speed", async () => {
    const { log } = await playBullets(v, { link: ping(150) });
    expect(Math.max(...log.map(({ path }) => speedErrorOf(path)))).toBeLessThan(0.025);
  });
});

test("one that favours its victim hits those who see it hit them, and no others", async () => {
  const wrong = async (favour) => {
    const { log } = await playBullets(v, { link: ping(150), shots: 60, flight: { favour } });
    expect(log.filter(({ verdict }) => verdict.hit).length).toBeGreaterThan(10);
    // A graze may go either way, because the victim draws their own ticks and the server has only frames.
    return log.filter(({ verdict, victim }) => (verdict.hit ? victim.gap > 0.1 : victim.gap < -0.1)).length;
  };
  expect(await wrong("victim")).toBe(0);
  expect(await wrong("shooter")).toBeGreaterThan(10);
});

const ARROW = { speed: 20, types: ["players"], lifetimeMs: 500 };
const SHOT = { origin: [0, 1, 0], direction: [0, 0, -1] };

async function loose(onAction) {
  const { sim, join } = await simulateRange({
    setup: (room) => room.netcode.onAction("loose", (...all) => onAction(room, all[2])),
  });
  const player = await join({ link: ping(100) });
  const { net } = player;
  const events = [];
  for (const name of ["enter", "leave"])
    net.on(name, (type, id) => type === "targets" && events.push(`${name} ${id.split(" ")[0]}`));
  sim.advance(1000);
  const projectile = drawnQueries(net).launch(SHOT, ARROW);
  const spawn = predictSpawn(net, net.send("loose"), "targets", { x: 0, y: 1, z: 0, yaw: 0 }, projectile);
  sim.advance(1500);
  return { projectile, spawn, events };
}

test("a projectile that the room turns down is withdrawn, and stops", async () => {
  const { projectile, spawn, events } = await loose(() => {});
  expect([spawn.status, projectile.done, events]).toEqual(["withdrawn", true, ["enter predicted", "leave predicted"]]);
  expect(projectile.flightMs).toBeLessThan(200);
});

test("one that the room ends early ends on the screen too", async () => {
  const { projectile, events } = await loose((room, seen) => {
    room.netcode.spawned(seen, room.addTarget("arrow"));
    room.clock.setTimeout(() => room.state.targets.delete("arrow"), 120);
  });
  expect(events).toEqual(["enter predicted", "leave predicted"]);
  expect(projectile.flightMs).toBeLessThan(400);
});

test("an arrow that stays where it lands is then drawn as the room's", async () => {
  const { projectile, events } = await loose((room, seen) => room.netcode.spawned(seen, room.addTarget("arrow")));
  expect(events).toEqual(["enter predicted", "leave predicted", "enter arrow"]);
  expect(projectile.position).toEqual([0, 1, expect.closeTo(-10)]);
});

test("a projectile meets a simulated target where its shooter draws that", async () => {
  const game = defineRange({ targets: { simulate: (target, dt) => void (target.x += target.vx * dt) } });
  const arrows = [];
  const { sim, join } = await simulateRange({
    game,
    setup(room) {
      const target = room.addTarget("target", { x: -15, vx: 10 });
      room.netcode.onTick(({ dt }) => (target.x += target.vx * dt));
      room.netcode.onAction("loose", (_, shot, seen) => arrows.push(seen.launch(shot, { speed: 100 })));
    },
  });
  const { net } = await join({ link: ping(150) });
  sim.advance(1000);
  const direction = [net.entities.targets.get("target").x + 1, 0, -10];
  const drawn = drawnQueries(net).launch({ ...SHOT, direction }, { speed: 100 });
  net.send("loose", { ...SHOT, direction });
  sim.advance(500);
  expect(drawn.hit).toMatchObject({ id: "target" });
  expect(arrows[0].step()).toMatchObject({ id: "target", point: drawn.hit.point });
});

test("projectiles that step raises end on the screen as their verdicts do", async () => {
  const step = (_player, { jump }, { effect, random }) =>
    jump && effect("loose", { ...SHOT, direction: [4 * random() - 2, 0, -10] });
  const flown = [];
  const { sim, join } = await simulateRange({
    game: defineRange({ step }),
    setup(room) {
      withTarget(room);
      room.netcode.onEffect("loose", (_, shot, seen) =>
        flown.push(seen.launch(shot, { speed: 30, radius: 0.3, lifetimeMs: 600 })),
      );
    },
  });
  const player = await join({ link: "mobile", fps: 50 });
  const queries = drawnQueries(player.net);
  const drawn = [];
  player.net.on("effect", ({ data }) => drawn.push(queries.launch(data, { speed: 30, radius: 0.3, lifetimeMs: 600 })));
  sim.advance(1000);
  player.input = { jump: true };
  sim.advance(1500);
  player.input = {};
  sim.advance(1200);
  expect(drawn.filter(({ hit }) => hit).length).toBeGreaterThan(5);
  expect(flown.map((projectile) => [projectile.step().hit, projectile.position])).toEqual(
    drawn.map(({ hit, position }) => [!!hit, position]),
  );
});

test("a launch with no picture or no ray is over at once, and a bad option is named", async () => {
  const { sim, join } = await simulateRange();
  const drawn = drawnQueries((await join()).net);
  expect(drawn.launch(SHOT, ARROW).done).toBe(true);
  sim.advance(500);
  expect([SHOT, {}].map((shot) => drawn.launch(shot, ARROW).done)).toEqual([false, true]);
  expect(() => drawn.launch(SHOT, { speed: 1, favour: "me" })).toThrow('favour is me. Give "shooter" or "victim"');
});
