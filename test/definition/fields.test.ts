import { defineNetcode, integer, track } from "colyseus-netcode";
import { connectKillCam } from "colyseus-netcode/client";
import { openReplay } from "colyseus-netcode/replay";
import { withNetcode } from "colyseus-netcode/server";
import { expect, test } from "vitest";
import { finish, recordedRange, withJson } from "../replay/support.js";
import { defineRange, fireEvery, simulate, simulateRange, walk } from "../support/range.js";
import { versions } from "../support/versions.js";

test("an integer input arrives whole, clamped and exact, and is neutral when left out", async () => {
  const input = { slot: integer(-2, 300), tool: integer(3, 9, { holds: true }), wide: integer(1, 65536) };
  const { sim, room, join } = await simulateRange({ game: defineRange({ input, step() {} }) });
  let last;
  room.netcode.onInput((_, values) => (last = values));
  const player = await join();
  const give = (values) => {
    player.input = values;
    sim.advance(400);
    return last;
  };
  expect(give({})).toEqual({ slot: 0, tool: 3, wide: 1 });
  expect(give({ slot: 299, tool: 4.6, wide: 65536 })).toEqual({ slot: 299, tool: 5, wide: 65536 });
  expect(give({ slot: -7, wide: Number.NaN })).toEqual({ slot: -2, tool: 5, wide: 1 });
  for (const limits of [
    [0, 65536],
    [0.5, 2],
    [3, 3],
  ])
    expect(() => integer(...limits)).toThrow("two whole numbers");
});

const LOOP = 8;
const looping = { fields: { vx: { loop: LOOP } }, extrapolateMs: 200 };
const animate = (room) => {
  const target = room.state.targets.get("target");
  room.netcode.onTick(({ dt }) => (target.vx = (target.vx + 11 * dt) % LOOP));
};

/** The phases stay in the loop, pass its seam, and never run backwards through it. */
function expectLooping(phases) {
  const steps = phases.slice(1).map((phase, k) => phase - phases[k]);
  expect(phases.filter((phase) => !(phase >= 0 && phase < LOOP))).toEqual([]);
  expect(steps.filter((step) => step < -LOOP / 2).length).toBeGreaterThan(1);
  expect(Math.max(...steps.map((step) => (step + LOOP) % LOOP))).toBeLessThan(1);
}

test("a looping field goes round its seam, and is the same in a shot, a kill cam and a replay", async () => {
  const game = defineRange({ targets: looping });
  const { sim, room, join } = await recordedRange({ game, options: { historyMs: 4000 }, setup: animate });
  const [player, victim] = [await join({ link: "broadband" }), await join()];
  const phaseIn = ({ entities }) => entities.targets.get("target").vx;
  const [live, filmed] = [[], []];
  const killCam = connectKillCam(victim.net);
  victim.net.on("update", () => killCam.current && filmed.push(phaseIn(killCam.current)));
  sim.advance(1000);
  player.net.on("update", () => live.push(phaseIn(player.net)));
  fireEvery(player, 1);
  sim.advance(3000);
  player.onFrame = () => {};
  sim.advance(300);
  room.netcode.killCam(victim.id, player.id, { durationMs: 2500 });
  sim.advance(3000);
  expectLooping(live);
  expectLooping(filmed);
  expect(room.shots.map(({ entities }) => entities.targets)).toEqual(player.fired.map(({ targets }) => targets));

  const file = await finish(room);
  for (const replay of [openReplay(file, game), openReplay(file)]) {
    const at = (timeMs) => {
      replay.seek(timeMs);
      return phaseIn(replay);
    };
    expectLooping(Array.from({ length: 300 }, (_, k) => at(1000 + 7 * k)));
  }
  const damaged = withJson(file, "H", ({ types }) => (types[1].numbers.at(-1).kind = { loop: "1)" }));
  expect(() => openReplay(damaged)).toThrow(/damaged/);
});

test("a looping field stays in its loop while it is extrapolated, predicted or corrected", async () => {
  const step = (player, input, context) => {
    walk(player, input, context);
    player.vx = (player.vx + 11 * context.dt) % LOOP;
  };
  const players = { fields: looping.fields, predict: { fields: ["x", "y", "z", "vy", "yaw", "vx"], step } };
  const { sim, room, join } = await recordedRange({ game: defineRange({ targets: looping, players }), setup: animate });
  const { net, id } = await join({ link: "lossy" });
  sim.advance(1000);
  room.netcode.onTick(({ tick }) => tick % 20 === 0 && (room.state.players.get(id).vx = (tick / 7) % LOOP));
  const phases = [];
  net.on("update", () => phases.push(net.entities.players.get(id).vx, net.entities.targets.get("target").vx));
  sim.advance(10_000);
  expect(net.stats.corrections).toBeGreaterThan(10);
  expect(phases.filter((phase) => !(phase >= 0 && phase < LOOP))).toEqual([]);
});

test("a loop and a life rule are checked, and both sides must share them", () => {
  for (const loop of [0, -1, Infinity, "1"]) {
    expect(() => defineRange({ targets: { fields: { vx: { loop } } } })).toThrow("{ loop: a length above 0 }");
  }
  expect(() => defineRange({ targets: { life: { dead: "hp" } } })).toThrow('{ not: "dead" }');
  const specs = [
    { life: "hp" },
    { life: { not: "hp" } },
    { fields: { vx: "degrees" } },
    { fields: { vx: { loop: 360 } } },
  ];
  expect(new Set(specs.map((targets) => defineRange({ targets }).fingerprint["entities.targets"])).size).toBe(4);
});

test.each(versions)(
  "an entity whose dead flag is set is neither drawn, seen nor stepped, on Colyseus $name",
  async (v) => {
    const game = defineNetcode({
      input: { run: integer(0, 1) },
      entities: {
        players: track((state) => state.players, {
          position: ["x", "y"],
          life: { not: "dead" },
          predict: { fields: ["x"], step: (player, { run }) => (player.x += run) },
        }),
      },
    });
    const Player = v.defineSchema({ x: "number", y: "number", dead: "boolean" });
    const State = v.defineSchema({ players: { map: Player } });
    class Room extends withNetcode(v.Room, game) {
      onCreate() {
        this.setState(new State());
      }
      onJoin({ sessionId }) {
        this.state.players.set(sessionId, new Player({ x: 0, y: 0 }));
      }
    }
    const { sim, room, join } = await simulate(v, Room, game);
    const [runner, watcher] = [await join(), await join()];
    runner.input = { run: 1 };
    const body = room.state.players.get(runner.id);
    const after = (dead) => {
      const { x } = Object.assign(body, { dead });
      sim.advance(500);
      const views = [runner.net, watcher.net, room.netcode.seenAt(room.netcode.nowMs)];
      return [...views.map(({ entities }) => entities.players.has(runner.id)), body.x > x];
    };
    for (const dead of [false, true, false]) expect(after(dead)).toEqual(Array(4).fill(!dead));
  },
);
