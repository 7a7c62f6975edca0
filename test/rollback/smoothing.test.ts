import { describe, expect, test } from "vitest";
import { arena, duel, ping } from "./fixtures.js";

const XY = { x: "linear", y: "linear" };

test.each([600, 6])("bullets that take the next id stay in their own columns, %i apart", async (apart) => {
  const game = duel({
    init: () => ({ next: 0, bullets: [] }),
    step(world, inputs) {
      for (const bullet of world.bullets) bullet.y += 8;
      world.bullets = world.bullets.filter(({ y }) => y < 400);
      for (const [column, { attack }] of [...inputs.values()].entries()) {
        if (attack) world.bullets.push({ id: world.next++, x: column * apart, y: 0 });
      }
    },
  });
  const { sim, join } = await arena(game);
  const fireEvery = (frames, frame = 0) => ({ link: "mobile", input: () => ({ attack: ++frame % frames === 0 }) });
  const clients = [await join(fireEvery(11)), await join(fireEvery(13))];
  const columns = new Set();
  for (const client of clients) {
    const bullets = client.match.smooth((world) => world.bullets, XY);
    client.onFrame = () => {
      for (const { x } of bullets.values()) columns.add(x);
    };
  }
  sim.advance(8000);
  expect(clients[0].match.stats.rollbacks).toBeGreaterThan(20);
  expect(columns).toEqual(new Set([0, apart]));
});

describe.each([0.001, 1, 1000])("at a scale of %d, with no snapDistance", (scale) => {
  /** How far a bot is drawn to move in each render frame, in units of `scale`. */
  async function watch(control, extra, options = {}) {
    const { sim, server, join } = await arena(duel({ settings: { speed: 6 * scale }, extra }));
    const client = await join({ link: "mobile", fps: 240 });
    server.addBot("bot", (_, tick) => control(tick));
    sim.advance(1000);
    const drawn = client.match.smooth((world) => world.players, { x: "linear" }, options);
    const xs = [];
    client.onFrame = () => xs.push(drawn.get("bot").x / scale);
    sim.advance(6000);
    return xs.slice(1).map((x, index) => x - xs[index]);
  }

  test("a wrap is shown at once, even when a rollback moves it to another tick", async () => {
    const wrap = ({ players: { bot } }) => bot && (bot.x %= 8 * scale);
    const moves = await watch((tick) => ({ move: tick % 14 < 7 ? 1 : 0.6 }), wrap);
    expect(moves.filter((move) => move < -7).length).toBeGreaterThan(2);
    expect(moves.filter((move) => Math.abs(move) > 0.1 && Math.abs(move) < 7)).toEqual([]);
  });

  test("a blink that a rollback reveals is shown at once", async () => {
    const blink = ({ players }, inputs) => inputs.get("bot")?.attack && (players.bot.x += 90 * scale);
    const moves = await watch((tick) => ({ attack: tick % 100 === 0 }), blink);
    expect(new Set(moves.map(Math.round))).toEqual(new Set([0, 90]));
  });

  test("starts, stops and turns that a rollback reveals glide", async () => {
    const moves = await watch((tick) => ({ move: [0, 0, 0, 1, 0, -1, 1][Math.floor(tick / 40) % 7] }));
    expect(Math.max(...moves.map(Math.abs))).toBeLessThan(0.15);
  });
});

test("a field that is Infinity is held", async () => {
  const { sim, join } = await arena(duel({ extra: (world) => (world.x = world.tick % 20 < 10 ? 1 : Infinity) }));
  const client = await join({ fps: 144 });
  const drawn = client.match.smooth(({ x = 1 }) => [{ x, y: x }], { x: "linear", y: "angle" });
  const values = new Set();
  client.onFrame = () => values.add(drawn.get("0").x).add(drawn.get("0").y);
  sim.advance(2000);
  expect(values).toEqual(new Set([1, Infinity]));
});

describe("the kinds of field that track has", () => {
  const QUATERNION = ["pose.turn.x", "pose.turn.y", "pose.turn.z", "pose.turn.w"];

  /** A top that spins by its bot's stick. Its quaternion changes sign at each tick, as an engine's may. */
  async function spin(control, fields, options) {
    const step = ({ top }, inputs, { tick }) => {
      top.angle += 0.3 * (inputs.get("bot")?.move ?? 0);
      const sign = tick % 2 ? 1 : -1;
      top.pose.turn = { x: 0, y: sign * Math.sin(top.angle / 2), z: 0, w: sign * Math.cos(top.angle / 2) };
      Object.assign(top, { phase: (tick * 0.3) % 1, tick, shown: tick, now: tick, degrees: (tick * 50) % 360 });
    };
    const { sim, server, join } = await arena(duel({ init: () => ({ top: { angle: 0, pose: {} } }), step }));
    const client = await join({ link: ping(90), fps: 240 });
    server.addBot("bot", (_, tick) => control(tick));
    sim.advance(1500);
    const tops = client.match.smooth(({ top }) => [top], fields, options);
    sim.advance(100);
    const drawn = [];
    client.onFrame = () => drawn.push(tops.get("0"));
    sim.advance(2000);
    expect(client.match.stats.desyncs).toBe(0);
    return { drawn, changes: (change) => drawn.slice(1).map((top, i) => change(drawn[i], top)) };
  }

  test("a nested quaternion turns the short way at unit length, and glides over a rollback", async () => {
    const turnBack = (tick) => ({ move: tick % 80 < 40 ? 1 : -1 });
    const { drawn, changes } = await spin(turnBack, {}, { rotation: { quaternion: QUATERNION } });
    const turns = changes(
      ({ pose: { turn: a } }, { pose: { turn: b } }) => 2 * Math.acos(Math.min(1, Math.abs(a.y * b.y + a.w * b.w))),
    );
    for (const { pose } of drawn) expect(Math.hypot(pose.turn.y, pose.turn.w)).toBeCloseTo(1, 9);
    // A render frame's turn is 0.075, and a rollback's over 3.
    expect([Math.max(...turns) < 0.35, turns.filter((turn) => turn > 0.01).length > 400]).toEqual([true, true]);
  });

  test("a loop and a yaw wrap, and a held field changes only when the blend reaches its tick", async () => {
    const fields = { phase: { loop: 1 }, tick: "linear", shown: "hold" };
    const { drawn, changes } = await spin(() => ({}), fields, { rotation: { yaw: "degrees", degrees: true } });
    expect(drawn.every(({ phase }) => phase >= 0 && phase < 1)).toBe(true);
    for (const change of changes((a, b) => (b.phase - a.phase + 1) % 1)) expect(change).toBeCloseTo(0.075, 2);
    for (const change of changes((a, b) => (b.degrees - a.degrees + 720) % 360)) expect(change).toBeCloseTo(12.5, 0);
    expect(drawn.every(({ tick, shown, now }) => shown === Math.floor(tick) && now === shown + 1)).toBe(true);
  });

  test("a mistake is named", async () => {
    const { match } = await (await arena()).join();
    const smooth = (fields, rotation) => () => match.smooth((world) => world.players, fields, { rotation });
    expect(smooth({ x: { loop: 0 } })).toThrow('"x" cannot be {"loop":0}');
    expect(smooth({ x: "linear" }, { yaw: "x" })).toThrow('"x" is listed twice');
    expect(smooth({}, { quaternion: ["x"] })).toThrow("four quaternion fields");
  });
});
