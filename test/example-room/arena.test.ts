import { describe, expect, test } from "vitest";
import { DemoArenaRoom } from "../../example-room/arena/demo-room.js";
import { HALF } from "../../example-room/arena/map.js";
import { ArenaRoom, RESPAWN_MS } from "../../example-room/arena/room.js";
import { aim, eyeHeight, weapons } from "../../example-room/arena/weapons.js";
import { dodge, LINKS, openArena } from "./play.js";

const HEAD = eyeHeight(false);
const CHEST = 0.9;

/** Uses every control, on periods that do not line up. */
const roam = (nowMs) => ({
  forward: 1,
  strafe: Math.sin(nowMs / 700),
  yaw: nowMs / 1900 + Math.sin(nowMs / 800),
  pitch: Math.sin(nowMs / 500),
  jump: nowMs % 1300 < 200,
  crouch: nowMs % 2300 < 400,
  weapon: ["rifle", "shotgun", "rocket"][Math.floor(nowMs / 1700) % 3],
});

describe.each(LINKS)("on the %s link", (link) => {
  test("the server rewinds to exactly what the shooter drew, on every shot", async () => {
    const rewound = [];
    class Watched extends ArenaRoom {
      fire(by, _weapon, _shot, seen) {
        rewound.push(structuredClone([...seen.entities.players].filter(([id]) => id !== by)));
      }
    }
    const { sim, join } = await openArena({ Room: Watched });
    const [shooter, ...others] = [await join(link), await join(link), await join("broadband")];
    for (const other of others) other.input = roam;
    shooter.input = (nowMs) => ({ ...roam(nowMs), weapon: "rifle" });
    sim.advance(3000);

    const drawn = [];
    const stop = sim.everyFrame(() => {
      const picture = structuredClone([...shooter.net.entities.players].filter(([id]) => id !== shooter.id));
      if (shooter.shoot(others[0], HEAD)) drawn.push(picture);
    });
    sim.advance(12_000);
    stop();
    sim.advance(1000);
    expect(drawn.length).toBeGreaterThan(55);
    expect(rewound.map((picture) => new Map(picture))).toEqual(drawn.map((picture) => new Map(picture)));
  });

  test("running, jumping and crouching all over the map needs no correction", async () => {
    const { sim, join } = await openArena();
    const player = await join(link);
    sim.advance(1000);
    player.input = roam;
    const visited = new Set();
    let highest = 0;
    sim.everyFrame(() => {
      const { x, y, z } = player.live;
      visited.add(`${Math.round(x / 3)} ${Math.round(z / 3)}`);
      highest = Math.max(highest, y);
      expect(Math.max(Math.abs(x), Math.abs(z))).toBeLessThan(HALF);
    });
    sim.advance(30_000);
    expect(visited.size).toBeGreaterThan(15);
    expect(highest).toBeGreaterThan(1.2);
    expect(player.net.stats.corrections).toBe(0);
  });

  test("dying on the run and respawning need no correction", async () => {
    const { sim, room, faceOff } = await openArena();
    const { shooter, victim } = await faceOff(link);
    victim.input = roam;
    for (let life = 0; life < 4; life++) {
      sim.advance(1700);
      room.hurt(shooter.id, victim.id, 100, { weapon: "rifle", point: [0, 0, 0], head: true });
      sim.advance(RESPAWN_MS + 500);
    }
    expect(victim.live).toMatchObject({ alive: true, deaths: 4 });
    expect(victim.net.stats.corrections).toBe(0);
  });

  test("with prediction and interpolation off, a runner's head shot still counts", async () => {
    const { sim, faceOff } = await openArena();
    const { shooter, victim } = await faceOff(link);
    Object.assign(shooter.net, { prediction: false, interpolation: false });
    shooter.input = () => ({ forward: -1 });
    victim.input = dodge;
    sim.advance(1000);
    expect(shooter.shoot(victim, HEAD).hitboxes).toEqual(["head"]);
    sim.advance(800);
    expect(victim.live.deaths).toBe(1);
  });

  test("the rifle wounds a dodging player in the body, and kills with a head shot", async () => {
    const { sim, faceOff } = await openArena();
    const { shooter, victim } = await faceOff(link);
    victim.input = dodge;
    sim.advance(1000);
    expect(shooter.shoot(victim, CHEST).hitboxes).toEqual(["body"]);
    sim.advance(800);
    expect(victim.live.hp).toBe(100 - weapons.rifle.damage.body);
    expect(shooter.shoot(victim, HEAD).hitboxes).toEqual(["head"]);
    sim.advance(800);
    expect([victim.live.alive, shooter.live.kills]).toEqual([false, 1]);
    expect(victim.events.hurt).toMatchObject([
      { head: false, killed: false },
      { head: true, killed: true, by: { id: shooter.id } },
    ]);
  });

  test("the shotgun's pellets land where the shooter's own forecast put them", async () => {
    const { sim, faceOff } = await openArena();
    const { shooter, victim } = await faceOff(link, { weapon: "shotgun", apart: 9 });
    victim.input = dodge;
    const patterns = new Set();
    for (let shot = 0; shot < 4; shot++) {
      victim.live.hp = 250;
      const { ends, hitboxes } = shooter.shoot(victim, 1.2);
      sim.advance(1000);
      expect(ends).toHaveLength(weapons.shotgun.pellets);
      expect(hitboxes.length).toBeGreaterThan(0);
      const near = ends.map(({ on, point }) => ({ on, point: point.map((value) => expect.closeTo(value, 9)) }));
      expect(victim.events.fired[shot].ends).toEqual(near);
      expect(250 - victim.live.hp).toBe(hitboxes.reduce((sum, name) => sum + weapons.shotgun.damage[name], 0));
      patterns.add(ends.map(({ on }) => on).join());
    }
    expect(patterns.size).toBeGreaterThan(1);
  });

  test("a rocket shows at the click, stays one rocket, and kills on a direct hit", async () => {
    const { sim, room, faceOff } = await openArena();
    const { shooter, victim } = await faceOff(link, { weapon: "rocket", apart: 24 });
    shooter.shoot(victim, CHEST);
    const { rockets } = shooter.net.entities;
    expect(rockets.size).toBe(1);
    const ids = new Set();
    for (let frame = 0; frame < 50; frame++) {
      sim.advance(1000 / 60);
      expect(rockets.size).toBe(1);
      ids.add([...rockets.keys()][0]);
    }
    expect(ids.size).toBe(2);
    sim.advance(1000);
    expect([rockets.size, room.state.rockets.size, victim.events.blast.length]).toEqual([0, 0, 1]);
    expect([victim.live.deaths, shooter.live.kills]).toEqual([1, 1]);
  });

  test("a blast hurts less at a distance, and not at all through a tower", async () => {
    const { sim, join } = await openArena();
    const shooter = await join(link, { x: 16, z: 10 });
    const near = await join(link, { x: 12, z: 11.2 });
    const far = await join(link, { x: 12, z: 7.5 });
    const sheltered = await join(link, { x: 8.35, z: 9.2 });
    shooter.input = () => ({ weapon: "rocket" });
    sim.advance(3000);
    shooter.fireAt([11.2, 1, 10]);
    sim.advance(1000);
    expect(near.live.hp).toBeLessThan(far.live.hp);
    expect(far.live.hp).toBeLessThan(100);
    expect(sheltered.live.hp).toBe(100);
  });

  test("a barrier stops a runner, and hides one who crouches", async () => {
    const { sim, verdicts, join } = await openArena();
    const shooter = await join(link, { x: 0, z: 4 });
    const victim = await join(link, { x: 0, z: 11 });
    victim.input = () => ({ forward: 1, crouch: true });
    sim.advance(3000);
    expect(victim.live.z).toBeCloseTo(8.75);
    expect(shooter.shoot(victim, eyeHeight(true)).ends).toMatchObject([{ on: "wall" }]);
    sim.advance(600);
    shooter.shoot(victim, HEAD);
    sim.advance(600);
    expect(victim.live.hp).toBe(100);
    victim.input = () => ({ forward: 1 });
    sim.advance(1000);
    shooter.shoot(victim, HEAD);
    sim.advance(600);
    expect(verdicts.map(({ reason, hitbox }) => reason ?? hitbox)).toEqual(["blocked", "missed", "head"]);
  });

  test("two killing shots at one life make one death, and the next life is unhurt", async () => {
    const { sim, join, faceOff } = await openArena();
    const second = await join(link, { x: 16.5, z: 5 });
    const { shooter, victim } = await faceOff(link);
    for (const player of [shooter, second]) expect(player.shoot(victim, HEAD).hitboxes).toEqual(["head"]);
    const places = new Set();
    sim.everyFrame(() => shooter.sees(victim) && places.add(`${shooter.sees(victim).x} ${shooter.sees(victim).z}`));
    sim.advance(RESPAWN_MS + 1500);
    expect(victim.live).toMatchObject({ alive: true, hp: 100, deaths: 1 });
    expect(shooter.live.kills + second.live.kills).toBe(1);
    // Where it died and where it came back, and nowhere between.
    expect(places.size).toBe(2);
  });
});

test("a shot aimed before a respawn cannot hurt the new life", async () => {
  const { sim, room, verdicts, faceOff } = await openArena();
  const { shooter, victim } = await faceOff("mobile");
  Object.assign(victim.live, { alive: false, respawnAtMs: Infinity });
  sim.advance(60);
  room.spawn(victim.live);
  Object.assign(victim.live, { x: 15, z: -5 });
  expect(shooter.shoot(victim, HEAD).hitboxes).toEqual(["head"]);
  sim.advance(1000);
  expect(verdicts).toMatchObject([{ hit: false }]);
  expect(victim.live).toMatchObject({ alive: true, hp: 100 });
});

test("a client cannot fire a weapon that it does not hold, too fast, from afar, or with nonsense", async () => {
  const { sim, room, faceOff } = await openArena();
  const { shooter, victim } = await faceOff("clean");
  const shot = aim(shooter.live, { yaw: 0, pitch: -0.07 });
  for (const bad of [null, "x", { origin: [15, 1, -4], direction: [0, 0, -1] }]) {
    shooter.net.send("rifle", bad);
    sim.advance(300);
  }
  shooter.net.send("shotgun", shot);
  shooter.net.send("rocket", shot);
  sim.advance(100);
  expect([victim.live.hp, room.state.rockets.size]).toEqual([100, 0]);
  for (let k = 0; k < 10; k++) shooter.net.send("rifle", shot);
  sim.advance(300);
  expect(victim.live.hp).toBe(100 - weapons.rifle.damage.body);
});

test("names are cut to size and stripped of control characters", async () => {
  const { join } = await openArena();
  const names = [];
  for (const name of ["<b>a</b>", "😀".repeat(99), "a\u202e\nb", { length: 1 }, "  "]) {
    names.push((await join("clean", undefined, { name })).live.name);
  }
  expect(names).toEqual(["<b>a</b>", "😀".repeat(16), "ab", "Player", "Player"]);
});

test("bots roam, and kill with each of the three weapons", async () => {
  const { sim, room, join } = await openArena({ bots: 3 });
  const watcher = await join("clean");
  sim.advance(120_000);
  const kills = watcher.events.hurt.filter(({ killed }) => killed);
  expect(new Set(kills.map(({ weapon }) => weapon))).toEqual(new Set(["rifle", "shotgun", "rocket"]));
  const total = (field) => [...room.state.players.values()].reduce((sum, player) => sum + player[field], 0);
  expect(total("kills")).toBe(total("deaths"));
});

test("giving up lag compensation makes one's own shots miss, and nobody else's", async () => {
  const { sim, verdicts, join, faceOff } = await openArena({ Room: DemoArenaRoom });
  const other = await join("mobile", { x: 16.5, z: 5 });
  const { shooter, victim } = await faceOff("mobile");
  shooter.net.send("compensation", false);
  victim.input = () => ({ strafe: -1 });
  sim.advance(450);
  shooter.shoot(victim, CHEST);
  other.shoot(victim, CHEST);
  sim.advance(500);
  expect(verdicts.find((verdict) => verdict.shooter === shooter.id)).toMatchObject({ hit: false, grantedMs: 0 });
  expect(verdicts.find((verdict) => verdict.shooter === other.id)).toMatchObject({ hit: true, exact: true });
});

test("the game's own room has no such switch", async () => {
  const { sim, join } = await openArena();
  const { net } = await join("clean");
  net.on("refused", () => {});
  const action = net.send("compensation", false);
  sim.advance(500);
  expect(action.status).toBe("unknown-action");
});
