import { defineNetcode, sphere, track } from "colyseus-netcode";
import { inspectShots } from "colyseus-netcode/debug";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { clientOf } from "../../support/internals.js";
import { defineRange, fireAtTarget, silenceWarnings, simulate, simulateRange, strafe } from "../../support/range.js";
import { versions } from "../../support/versions.js";
import { defineFog } from "../../sync/fog.js";

const OPTIONS = { maxRewindMs: 500, inspectShots: true };
const level = (x, y = 1.65) => ({ origin: [x, y, 0], direction: [0, 0, -1] });

function reportsOf(player) {
  const reports = [];
  clientOf(player.net).hooks.on("stamp", ({ extras }) => reports.push(...(extras?.shots ?? [])));
  return reports;
}

async function start({ link = "broadband", options = OPTIONS, ...rest } = {}) {
  const { sim, room, join } = await simulateRange({ options, ...rest });
  const target = room.addTarget("target");
  const player = await join({ link });
  const log = inspectShots(player.net);
  sim.advance(1500);
  const shoot = (name, payload) => {
    player.net.send(name, payload);
    sim.advance(600);
    return log.shots[0];
  };
  return { sim, room, join, target, player, log, shoot };
}

test("a victim that the handler respawns is shown where the shot found it, in whichever tick that is", async () => {
  const { sim, room, target, player, shoot } = await start();
  room.netcode.onAction("kill", (_client, shot, seen) => {
    if (seen.confirmHitscan(shot).hit) room.netcode.cut(Object.assign(target, { y: 50 }));
  });
  const heights = Array.from({ length: 6 }, () => {
    room.netcode.cut(Object.assign(target, { y: 0 }));
    sim.advance(500 + 1000 / 60);
    const { entities } = shoot("kill", level(player.net.entities.players.get(player.id).x));
    return [target.y, entities[0].arrived[0].at[1]];
  });
  expect(heights).toEqual(Array(6).fill([50, 1.65]));
});

describe.each(versions)("on $name", (v) => {
  test("a hit on a runner is drawn where it was rewound, and had moved on by its arrival", async () => {
    const { sim, room, target, player, log } = await start({ v, link: "mobile" });
    room.netcode.onTick(({ dt }) => (target.x += 6 * dt));
    sim.advance(1000);
    fireAtTarget(player);
    expect(log.shots).toMatchObject([{ outcome: "waiting" }]);
    sim.advance(600);
    const [{ summary, details, report, entities }] = log.shots;
    const [drawn, rewound, arrived] = ["drawn", "rewound", "arrived"].map((layer) => entities[0][layer][0].at[0]);
    expect(summary).toBe("Hit target in the head");
    expect(details[0]).toMatch(/^Tested against exactly what you saw/);
    expect(drawn).toBe(player.fired[0].targets.target.x);
    expect(rewound).toBeCloseTo(drawn, 6);
    expect(arrived - rewound).toBeCloseTo((6 * report.grantedMs) / 1000, 3);
    expect(report.verdicts[0].ray.length).toBeCloseTo(room.shots[0].verdict.distance, 5);
  });

  test("only the shooter hears, and no handler or console does", async () => {
    const warnings = silenceWarnings();
    const { sim, room, join } = await simulateRange({ v, options: OPTIONS });
    const [shooter, other] = [await join(), await join()];
    const stray = [];
    room.onMessage("*", (_client, type) => stray.push(type));
    shooter.connection.room.onMessage("*", (type) => stray.push(type));
    const heard = [shooter, other].map(reportsOf);
    sim.advance(300);
    shooter.net.send("fire", level(0));
    sim.advance(300);
    expect(heard.map((reports) => reports.length)).toEqual([1, 0]);
    expect([...stray, ...warnings]).toEqual([]);
  });

  test("a hidden entity is never named, and one that hides after the shot is not placed on arrival", async () => {
    const fog = defineFog(v, "collection");
    const hitboxes = { body: sphere({ radius: 0.5 }) };
    const game = defineNetcode({
      entities: { units: track((state) => state.units, { position: ["x", "y"], hitboxes }) },
    });
    class Fog extends withNetcode(v.Room, game, OPTIONS) {
      onCreate() {
        this.setState(new fog.State());
        this.netcode.onAction("fire", (_client, shot, seen) => seen.confirmHitscan(shot));
      }
    }
    const { sim, room, join } = await simulate(v, Fog, game);
    const player = await join({ link: "mobile" });
    const [reports, log, [client]] = [reportsOf(player), inspectShots(player.net), room.clients];
    const [lurker, runner] = [fog.unit({ x: 5 }), fog.unit({ x: 10, y: 1 })];
    room.state.units.set("lurker", lurker).set("runner", runner);
    fog.show(client, runner);
    sim.advance(1500);
    fog.hide(client, runner);
    runner.y = 1.375;
    player.net.send("fire", { origin: [0, 0], direction: [1, 0] });
    sim.advance(600);
    expect(log.shots[0].summary).toBe("Missed runner by 0.5");
    expect(log.shots[0].entities).toMatchObject([{ id: "runner", rewound: [{ at: [10, 1, 0] }], arrived: [] }]);
    expect(JSON.stringify(reports)).not.toMatch(/lurker|1\.375/);
  });
});

test("a room sends nothing by default, and the log says how to turn it on", async () => {
  const { player, shoot } = await start({ options: {} });
  const reports = reportsOf(player);
  const shot = shoot("fire", level(0));
  expect(reports).toEqual([]);
  expect(shot.outcome).toBe("unreported");
  expect(shot.details[0]).toContain("inspectShots: true");
});

test("each kind of miss is put in words", async () => {
  const { room, target, shoot } = await start();
  const { netcode } = room;
  netcode.onAction("short", (_client, shot, seen) => seen.confirmHitscan(shot, { range: 5 }));
  netcode.onAction("rare", () => {}, { minIntervalMs: 10_000 });
  expect(shoot("fire", level(0.55, 1)).summary).toBe("Missed target by 0.25");
  expect(shoot("fire", { origin: [0, 1, 0], direction: [0, 1, 1] }).summary).toMatch(/^Missed/);
  expect(shoot("short", level(0)).summary).toBe("Fell short of target");
  expect(shoot("fire", level(90)).summary).toBe("Rejected: bad muzzle");
  expect(shoot("fire", "nonsense").summary).toBe("Rejected: no usable ray");
  shoot("rare", level(0));
  expect(shoot("rare", level(0))).toMatchObject({ outcome: "refused", summary: "Refused: sent too soon" });
  netcode.cut(target);
  expect(shoot("fire", level(0)).summary).toBe("Too late: target had respawned");
  netcode.hits.setWalls({ shapes: [sphere({ at: [0, 1.65, -5], radius: 1 })] });
  const blocked = shoot("fire", level(0));
  expect(blocked.summary).toBe("Blocked on the way to target");
  expect(blocked.report.verdicts[0]).toMatchObject({ wall: true, ray: { length: 4 } });
});

test("a shot past the cap shows how far from the drawn target it was tested", async () => {
  const options = { ...OPTIONS, maxRewindMs: 50, tiers: { off: 250 } };
  const { sim, room, target, player, log } = await start({ link: "mobile", options });
  room.netcode.onTick(({ dt }) => (target.x += 6 * dt));
  sim.advance(600);
  fireAtTarget(player);
  sim.advance(600);
  const [{ outcome, details, report, entities }] = log.shots;
  const gap = entities[0].rewound[0].at[0] - entities[0].drawn[0].at[0];
  expect(gap).toBeCloseTo((6 * (report.askedMs - report.grantedMs)) / 1000, 3);
  expect(outcome).toBe("miss");
  expect(details.join(" ")).toContain(
    `room's maxRewindMs. So target was tested ${Number(gap.toPrecision(3))} units from`,
  );
});

test("extrapolated targets on a lossy link are reported as they were drawn", async () => {
  const game = defineRange({ targets: { extrapolateMs: 200 } });
  const { sim, room, target, player, log } = await start({ link: "lossy", game });
  strafe(room, target);
  const all = new Set();
  for (let i = 0; i < 60; i++) {
    fireAtTarget(player);
    sim.advance(100);
    for (const shot of log.shots) if (shot.report && !shot.report.adjusted) all.add(shot);
  }
  expect(all.size).toBeGreaterThan(40);
  expect(log.shots).toHaveLength(20);
  for (const { entities } of all) expect(entities[0].rewound[0].at[0]).toBeCloseTo(entities[0].drawn[0].at[0], 6);
});

test("a projectile is reported when it lands, without the picture from its launch", async () => {
  const { sim, room, log, shoot } = await start();
  room.netcode.onAction("rocket", (_client, shot, seen) => {
    const rocket = seen.launch(shot, { speed: 10 });
    room.netcode.onTick(() => void rocket.step());
  });
  expect(shoot("rocket", level(0)).outcome).toBe("unreported");
  sim.advance(1000);
  expect(log.shots).toMatchObject([
    { outcome: "hit", report: { flown: true }, entities: [{ id: "target", drawn: [] }] },
  ]);
});

test("reports stay small however many pellets, hitboxes, bystanders and shots there are", async () => {
  const many = Array.from({ length: 200 }, (_, i) => [`bone ${i}`, sphere({ at: [0, i / 100, 0], radius: 0.3 })]);
  const game = defineRange({ targets: { hitboxes: Object.fromEntries(many) } });
  const { sim, room, player, log } = await start({ game });
  for (let i = 0; i < 30; i++) room.addTarget(`extra ${i}`, { x: i / 7, z: -11 - i / 3 });
  room.netcode.onAction("spray", (_client, shot, seen) => seen.confirmShotgun(shot, { pellets: 100, halfAngle: 0.1 }));
  const stamps = [];
  clientOf(player.net).hooks.on("stamp", ({ extras }) => extras?.shots && stamps.push(extras.shots));
  sim.advance(300);
  for (let i = 0; i < 10; i++) player.net.send("spray", level(0));
  sim.advance(600);
  expect(Math.max(...stamps.map((reports) => reports.length))).toBe(4);
  for (const report of stamps.flat()) expect(JSON.stringify(report).length).toBeLessThanOrEqual(8192);
  const shot = log.shots.find(({ report }) => report);
  expect(shot.details[0]).toMatch(/^\d+ of 100 pellets/);
  expect(shot.entities[0].rewound.length).toBeGreaterThan(10);
});

test("a disposed log stops, and another goes on", async () => {
  const { player, log, shoot } = await start();
  const other = inspectShots(player.net);
  log.dispose();
  expect(shoot("fire", level(0))).toBeUndefined();
  expect(other.shots[0].outcome).toBe("hit");
});

test("a rocket tells how near it passed and whom its blast reached, by the game's names", async () => {
  const { sim, room, player } = await start();
  const log = inspectShots(player.net, { nameOf: (type, id) => `${id} of the ${type}` });
  room.netcode.onAction("rocket", (_client, shot, seen) => {
    const rocket = seen.launch(shot, { speed: 30, lifetimeMs: 400 });
    room.netcode.onTick(() => rocket.step() && rocket.seen.overlapSphere({ at: rocket.position, radius: shot.blast }));
  });
  const fire = (blast) => {
    player.net.send("rocket", { ...level(0.25), blast });
    sim.advance(1000);
    return log.shots[0];
  };
  expect(fire(0.1)).toMatchObject({ outcome: "miss", summary: "Missed target of the targets by 0.1" });
  expect(fire(3)).toMatchObject({ outcome: "hit", summary: "The blast reached target of the targets" });
});

test("a shot that the room does not judge blames death or the handler, and not a missing option", async () => {
  const { room, player, shoot } = await start();
  room.netcode.onAction("dud", () => {});
  shoot("fire", level(0));
  expect(shoot("dud", level(0)).details.join()).toContain("its handler called no confirm method");
  room.state.players.delete(player.id);
  expect(shoot("dud", level(0)).summary).toBe("Too late: you were dead");
});
