import { describe, expect, test, vi } from "vitest";
import { BALL_RADIUS } from "../../example-room/arena/ball.js";
import { DemoArenaRoom } from "../../example-room/arena/demo-room.js";
import { blocks, HALF, LIFT_PERIOD_MS, LIFTS } from "../../example-room/arena/map.js";
import { ArenaRoom, RESPAWN_MS } from "../../example-room/arena/room.js";
import {
  aim,
  eyeHeight,
  eyes,
  FIRE_TICKS,
  lookAt,
  MAGAZINES,
  RELOAD_TICKS,
  weapons,
} from "../../example-room/arena/weapons.js";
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
    for (let shot = 0; shot < 75; shot++) {
      let picture: unknown;
      const fired = shooter.fireAt(() => {
        picture = structuredClone([...shooter.net.entities.players].filter(([id]) => id !== shooter.id));
        return shooter.pointOn(others[0], HEAD);
      });
      if (fired) drawn.push(picture);
      sim.advance(200);
    }
    sim.advance(1000);
    expect(drawn.length).toBeGreaterThan(3 * MAGAZINES.rifle);
    expect(rewound.map((picture) => new Map(picture))).toEqual(drawn.map((picture) => new Map(picture)));
  });

  test("running, jumping, firing and reloading all over the map needs no correction", async () => {
    const { sim, join } = await openArena();
    const player = await join(link);
    sim.advance(1000);
    player.input = (nowMs) => ({ ...roam(nowMs), fire: nowMs % 900 < 500, reload: nowMs % 4100 < 100 });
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
    expect(player.forecasts.fired.length).toBeGreaterThan(20);
    expect(highest).toBeGreaterThan(1.2);
    expect(player.corrections.players).toBe(0);
  });

  test("dying on the run and respawning need no correction", async () => {
    const { sim, room, faceOff } = await openArena();
    const { shooter, victim } = await faceOff(link);
    victim.input = (nowMs) => ({ ...roam(nowMs), fire: true, pitch: 1.5 });
    for (let life = 0; life < 4; life++) {
      sim.advance(1700);
      room.hurt(shooter.id, victim.id, 100, { weapon: "rifle", point: [0, 0, 0], head: true });
      sim.advance(RESPAWN_MS + 500);
    }
    expect(victim.live).toMatchObject({ alive: true, deaths: 4 });
    expect(victim.corrections.players).toBe(0);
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
    const [first] = rockets;
    for (let frame = 0; frame < 50; frame++) {
      sim.advance(1000 / 60);
      expect([...rockets]).toEqual([first]);
    }
    sim.advance(1000);
    expect([rockets.size, room.state.rockets.size, victim.events.blast.length]).toEqual([0, 0, 1]);
    // The shooter's own rocket stopped on the victim's chest, where the room's did.
    const [{ point }] = victim.events.blast;
    expect(point[2]).toBeCloseTo(-12, 0);
    expect(shooter.forecasts.blast).toEqual([{ by: shooter.id, point }]);
    expect([first[1].x, first[1].y, first[1].z]).toEqual(point);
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
    shooter.fireAt(() => [11.2, 1, 10]);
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

  test("a lift carries a player to the tower's top with no correction, and they stay on it on every screen", async () => {
    const { sim, join } = await openArena();
    const [rider, watcher] = [await join(link, { x: 10, z: 4 }), await join(link, { x: 15, z: 0 })];
    const runUntil = (isDone) => {
      rider.input = () => ({ forward: isDone() ? 0 : 1, yaw: Math.PI });
    };
    sim.advance(LIFT_PERIOD_MS - 1000);
    runUntil(() => rider.sees(rider).z > 7);
    sim.advance(1500);
    const heights = new Set();
    const stop = sim.everyFrame(() => {
      for (const player of [rider, watcher]) {
        const { y } = player.net.entities.lifts.get("south");
        expect(player.sees(rider).y).toBeCloseTo(y, 5);
        heights.add(y);
      }
    });
    sim.advance(4000);
    stop();
    expect(heights.size).toBeGreaterThan(100);
    runUntil(() => rider.sees(rider).z > 9.5);
    sim.advance(LIFT_PERIOD_MS / 2);
    expect(rider.live).toMatchObject({ on: "", y: expect.closeTo(4.6) });
    expect(rider.net.stats.corrections).toBe(0);
  });

  test("shots at a rider and from one are exact, and the lift stops those that are aimed under it", async () => {
    const { sim, room, verdicts, join } = await openArena();
    const [rider, other] = [await join(link, LIFTS.south), await join(link, { x: 17, z: 8.5 })];
    room.hurt = () => {};
    sim.advance(LIFT_PERIOD_MS + 1500);
    const heights = [];
    for (let shot = 0; shot < 8; shot++) {
      heights.push(other.sees(rider).y);
      other.shoot(rider, HEAD);
      rider.shoot(other, HEAD);
      sim.advance(220);
    }
    sim.advance(500);
    expect(heights.at(-1) - heights[0]).toBeGreaterThan(3);
    expect(verdicts).toMatchObject(Array(16).fill({ hit: true, hitbox: "head", exact: true }));
    expect(other.shoot(rider, -1).ends).toMatchObject([{ on: "wall" }]);
    sim.advance(800);
    expect(verdicts.at(-1)).toMatchObject({ hit: false, wall: { type: "lifts", id: "south" } });
    expect(rider.net.stats.corrections).toBe(0);
  });

  test("jumping on a lift all the way up and down needs no correction", async () => {
    const { sim, join } = await openArena();
    const rider = await join(link, LIFTS.north);
    sim.advance(1000);
    rider.input = (nowMs) => ({ jump: nowMs % 1100 < 100 });
    sim.everyFrame(() => {
      expect(rider.sees(rider).y).toBeGreaterThan(rider.net.entities.lifts.get("north").y - 0.1);
      expect(rider.sees(rider).x).toBe(LIFTS.north.x);
    });
    sim.advance(LIFT_PERIOD_MS);
    expect(rider.net.stats.corrections).toBe(0);
  });

  test("the ball moves as it is touched, its pusher is not corrected, and shots at them stay exact", async () => {
    const { sim, room, verdicts, faceOff } = await openArena();
    const ball = room.state.balls.get("ball").assign({ x: 15, z: -1 });
    room.hurt = () => {};
    const { shooter, victim: pusher } = await faceOff(link, { apart: 26 });
    pusher.input = () => ({ forward: 1, yaw: Math.PI });
    let closest = Infinity;
    let realAtFirstMove: number | undefined;
    sim.everyFrame(() => {
      const { z } = pusher.net.entities.balls.get("ball");
      closest = Math.min(closest, z - pusher.sees(pusher).z);
      if (z > -1) realAtFirstMove ??= pusher.net.room.state.balls.get("ball").z;
    });
    sim.advance(1500);
    for (let shot = 0; shot < 4; shot++) {
      shooter.shoot(pusher, shot % 2 ? 3 : CHEST);
      sim.advance(250);
    }
    // Later the ball bounces off the shooter, which the pusher cannot foresee.
    expect(pusher.corrections.balls).toBe(0);
    pusher.input = () => ({});
    sim.advance(6000);

    // It moved on the pusher's screen before any patch said so, and they never ran into it.
    expect(realAtFirstMove).toBe(-1);
    expect(closest).toBeGreaterThan(BALL_RADIUS);
    expect(ball.z).toBeGreaterThan(3);
    for (const { net } of [pusher, shooter]) {
      expect(net.entities.balls.get("ball")).toEqual({ x: ball.x, y: ball.y, z: ball.z });
    }
    expect([pusher.corrections.players, shooter.corrections.players]).toEqual([0, 0]);
    expect(verdicts).toMatchObject([true, false, true, false].map((hit) => ({ hit, exact: true })));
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

test("a held trigger fires at the weapon's rate, and pauses to reload an empty magazine", async () => {
  const { sim, verdicts, join } = await openArena();
  const player = await join("mobile");
  const ticks = [];
  player.net.on("effect", () => ticks.push(player.net.stats.inputs));
  sim.advance(1000);
  player.input = () => ({ fire: ticks.length < MAGAZINES.rifle + 2 });
  sim.advance(6000);
  const gaps = ticks.slice(1).map((tick, k) => tick - ticks[k]);
  expect(gaps).toEqual([...Array(MAGAZINES.rifle - 1).fill(FIRE_TICKS.rifle), RELOAD_TICKS + 1, FIRE_TICKS.rifle]);
  expect(verdicts).toHaveLength(ticks.length);
  for (const { ammo } of [player.live, player.net.predicted("players")]) expect(ammo.rifle).toBe(MAGAZINES.rifle - 2);
  expect(player.net.stats.corrections).toBe(0);
});

test("with the trigger held, shots stay exact after a stall has put the room's rate of fire out of step", async () => {
  const { sim, room, verdicts, faceOff } = await openArena();
  const { shooter, victim } = await faceOff("mobile");
  room.hurt = () => {};
  victim.input = dodge;
  shooter.input = () => ({ ...lookAt(eyes(shooter.sees(shooter)), shooter.pointOn(victim, HEAD)), fire: true });
  for (let stall = 0; stall < 3; stall++) {
    sim.advance(700);
    // As the neutral inputs do that the room steps for a silent client.
    shooter.live.waitTicks = Math.max(0, shooter.live.waitTicks - 5);
  }
  sim.advance(500);
  expect(shooter.corrections.players).toBeGreaterThan(0);
  expect(verdicts.length).toBeGreaterThan(10);
  expect(verdicts.map(({ adjusted, hitbox }) => adjusted ?? hitbox)).toEqual(verdicts.map(() => "head"));
});

test("reloading fills the magazine unless the weapon is put away, and a new life has all of them full", async () => {
  const { sim, room, faceOff } = await openArena();
  const { shooter, victim } = await faceOff("mobile");
  const play = (input, ms) => {
    shooter.input = () => input;
    sim.advance(ms);
    return { ...shooter.net.predicted("players").ammo };
  };
  play({ fire: true, pitch: 1 }, 50);
  play({ reload: true }, 500);
  expect(play({ weapon: "shotgun" }, 2000)).toEqual({ ...MAGAZINES, rifle: MAGAZINES.rifle - 1 });
  play({ weapon: "shotgun", fire: true }, 50);
  play({ weapon: "rifle", reload: true }, 50);
  expect(play({}, 2000)).toEqual({ ...MAGAZINES, shotgun: MAGAZINES.shotgun - 1 });
  room.hurt(victim.id, shooter.id, 100, { weapon: "rifle", point: [0, 0, 0], head: true });
  expect(play({}, RESPAWN_MS + 1000)).toEqual(MAGAZINES);
  expect(shooter.net.stats.corrections).toBe(0);
});

test("a client that gives itself ammunition, or sends shots as messages, fires nothing", async () => {
  const { sim, room, verdicts, faceOff } = await openArena();
  const { shooter, victim } = await faceOff("mobile");
  const { net } = shooter;
  const cancelled = [];
  net.on("effectCancelled", ({ name }) => cancelled.push(name));
  shooter.live.ammo.rifle = 0;
  sim.advance(300);
  const body = net.predicted("players");
  shooter.fireAt(() => {
    Object.assign(body, { reloadTicks: 0, ammo: { ...MAGAZINES } });
    return shooter.pointOn(victim, HEAD);
  });
  expect(shooter.forecasts.fired).toMatchObject([{ hitboxes: ["head"] }]);

  net.on("refused", () => {});
  // An honest page's definition would not let it send these.
  vi.spyOn(net.game.messages, "actions", "get").mockReturnValueOnce(undefined).mockReturnValueOnce(undefined);
  const sent = ["rifle", "rocket"].map((name) => net.send(name, aim(shooter.live, { yaw: 0, pitch: 0 })));
  vi.restoreAllMocks();
  sim.advance(600);
  expect(sent.map(({ status }) => status)).toEqual(["unknown-action", "unknown-action"]);
  expect([cancelled, verdicts, victim.live.hp, room.state.rockets.size]).toEqual([["rifle"], [], 100, 0]);
});

test("players who chase the ball into walls and corners never push it into a block", async () => {
  const { sim, room } = await openArena();
  const ball = room.state.balls.get("ball");
  const ids = ["a", "b", "c"];
  for (const id of ids) room.addPlayer(id, id);
  const solids = blocks.filter(({ kind }) => kind !== "floor");
  const visited = new Set();
  room.netcode.onTick(({ tick }) => {
    for (const [k, id] of ids.entries()) {
      const { yaw } = lookAt(eyes(room.netcode.inWorld(room.state.players.get(id))), [ball.x, 0, ball.z]);
      room.netcode.applyInput(id, { yaw, forward: 1, strafe: Math.sin(tick / 90 + k), jump: tick % 200 === k });
    }
    visited.add(`${Math.round(ball.x / 3)} ${Math.round(ball.z / 3)}`);
    const isIn = ({ at, size }) => Math.abs(ball.x - at[0]) < size[0] / 2 && Math.abs(ball.z - at[2]) < size[2] / 2;
    expect(solids.filter(isIn)).toEqual([]);
    expect(Math.max(Math.abs(ball.x), Math.abs(ball.z))).toBeLessThan(HALF);
    expect(Math.hypot(ball.vx, ball.vz)).toBeLessThan(30);
  });
  room.autoDispose = false;
  sim.advance(90_000);
  expect(visited.size).toBeGreaterThan(15);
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
