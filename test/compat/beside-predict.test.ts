import { axis, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { expect, onTestFinished, test } from "vitest";
import { rewindOf } from "../support/internals.js";
import { Looks } from "../support/looks.js";
import { silenceWarnings, simulate } from "../support/range.js";
import { version } from "../support/versions.js";
import { live, until } from "./live.js";

const v = version("0.18");
const { schema, t } = v.schema;
const { RoomPlugin, definePlugins } = v.core;

const Target = schema({ x: t.float32().default(0), y: t.float32().default(10) });
const State = schema({ targets: t.map(Target) });
const Input = schema({ fire: t.boolean().default(false), aimX: t.float32().default(0) });

const game = defineNetcode({
  entities: {
    targets: track((state) => state.targets, { position: ["x", "y"], hitboxes: { body: sphere({ radius: 0.15 }) } }),
  },
});

class Log extends RoomPlugin {
  calls = [];
  messages = { hello: () => this.calls.push("message") };
  onCreate() {
    this.calls.push("create");
  }
  onJoin() {
    this.calls.push("join");
  }
  onLeave() {
    this.calls.push("leave");
  }
  onDispose() {
    this.calls.push("dispose");
  }
}

/** A game on 0.18's own netcode that takes only the hitboxes. */
class Gallery extends withNetcode(v.Room, game) {
  state = new State();
  inputs = this.defineInput(Input);
  plugins = definePlugins({ log: new Log() });
  shots = [];

  onCreate() {
    const target = new Target();
    this.state.targets.set("target", target);
    const rewind = this.allowRewindState({ maxRewindMs: 350 });
    rewind.attachAll(this.state.targets, { fields: ["x", "y"] });
    this.setFixedTimestep(({ dt, tick }) => {
      target.x += (Math.floor(tick / 40) % 2 ? -6 : 6) * dt;
      for (const client of this.clients) {
        const inputs = this.inputs.get(client.sessionId);
        for (const input of inputs) {
          if (!input.fire) continue;
          const seen = this.netcode.seenAtRenderTime(inputs.renderTime, client);
          this.shots.push({
            verdict: seen.confirmHitscan({ origin: [0, 0], direction: [input.aimX, 10] }),
            ours: seen.entities.targets.get("target").x,
            theirs: rewind.lastSeenBy(client.sessionId).value(target, "x"),
            live: target.x,
          });
        }
      }
    }, 60);
  }
}

test.each(["clean", "broadband"])("a Predict client's shots meet our hitboxes where it drew, on %s", async (link) => {
  const sim = await v.simulate(Gallery);
  onTestFinished(() => sim.dispose());
  const { room } = await sim.join({ link });
  sim.advance(500);
  const predict = v.sdk.Predict.get(room, { mode: "lerp", delay: 100 });
  predict.attachAll("targets", { x: "lerp", y: "lerp" });
  const input = room.input({ type: Input, renderDelay: 100 });
  sim.everyFrame((nowMs) => {
    predict.tick(nowMs);
    input.data.aimX = predict.value(room.state.targets.get("target"), "x");
    input.data.fire = nowMs > 3000;
    input.send();
  });
  sim.advance(6000);

  const { shots } = sim.room;
  expect(shots.length).toBeGreaterThan(150);
  for (const { ours, theirs } of shots) expect(ours).toBeCloseTo(theirs, 3);
  expect(shots.filter(({ verdict }) => verdict.hitbox !== "body")).toEqual([]);
  expect(shots.filter(({ ours, live }) => Math.abs(ours - live) > 0.3).length).toBeGreaterThan(100);
});

test("a render time from long ago, or from the future, is kept within maxRewindMs", async () => {
  const { sim, room, join } = await simulate(v, Gallery, game);
  const { id } = await join();
  sim.advance(2000);
  const granted = (renderTime) => rewindOf(room.netcode.seenAtRenderTime(renderTime, id)).grantedMs;
  expect(granted(1)).toBeCloseTo(500, 3);
  for (const renderTime of [0, 1e9, NaN]) expect(granted(renderTime)).toBeLessThan(70);
});

test("our own client is exact beside defineInput and plugins, over real sockets", async () => {
  const match = await live(v, Gallery, game);
  const player = await match.join();
  const input = player.room.input({ type: Input });
  player.onFrame = () => input.send();
  player.room.send("hello");
  await match.expectExact(player);
  // Only now, because a shot before the first frame would find no target.
  input.data.fire = true;
  await until(() => match.room.shots.length > 0);
  player.onFrame = () => {};
  await player.room.leave();

  const { calls } = match.room.plugins.log;
  await until(() => calls.includes("dispose"));
  expect(calls).toEqual(["create", "join", "message", "leave", "dispose"]);
});

test("quantised fields are predicted with no correction", async () => {
  const game = defineNetcode({
    input: { turn: axis() },
    entities: {
      cars: track((state) => state.cars, {
        position: ["x", "y"],
        rotation: { yaw: "yaw" },
        predict: {
          fields: ["x", "y", "yaw"],
          step(car, { turn }, { dt }) {
            car.yaw += 3 * turn * dt;
            car.x += Math.cos(car.yaw) * dt;
            car.y += Math.sin(car.yaw) * dt;
          },
        },
      }),
    },
  });
  const place = () => t.quantized({ min: -50, max: 50 }).default(0);
  const Car = schema({ x: place(), y: place(), yaw: t.angle().default(0) });
  class Track extends withNetcode(v.Room, game, { maxRewindMs: 500 }) {
    state = new (schema({ cars: t.map(Car) }))();
    onJoin(client) {
      this.state.cars.set(client.sessionId, new Car());
    }
  }
  const { sim, room, join } = await simulate(v, Track, game);
  const looks = new Looks(room);
  const driver = Object.assign(await join({ link: "mobile" }), { input: { turn: 1 } });
  looks.follow(await join());
  sim.advance(5000);
  looks.expectRewoundAsDrawn();
  expect(new Set(looks.drawnOf("cars", driver.id).map(({ yaw }) => Math.floor(yaw))).size).toBe(7);
  expect(driver.net.stats.corrections).toBe(0);
});

test.each([
  [1, true],
  [3, true],
  [2, false],
])(
  "a stream's entities are rewound as drawn while they trickle in to %i clients, with views: %s",
  async (count, hasViews) => {
    class Crowd extends withNetcode(v.Room, game) {
      state = new (schema({ targets: t.stream(Target) }))();
      onCreate() {
        this.netcode.onTick(({ tick }) => {
          if (tick === 60) for (let y = 0; y < 100; y++) this.state.targets.add(new Target({ y }));
          this.state.targets.forEach((target) => void (target.x += 0.01));
        });
      }
      onJoin(client) {
        if (!hasViews) return;
        client.view = new v.schema.StateView();
        client.view.subscribe(this.state.targets);
      }
    }
    const { sim, room, join } = await simulate(v, Crowd, game);
    const looks = new Looks(room);
    const players = [];
    while (players.length < count) players.push(looks.follow(await join()));
    sim.advance(2000);
    for (const { net } of players) expect(net.entities.targets.size).toBe(100);
    looks.expectRewoundAsDrawn();
  },
);

test("a stream's entities all arrive when a view's patch outgrows Schema's buffer", async () => {
  const Note = schema({ text: t.string() });
  class Board extends withNetcode(v.Room, game) {
    state = new (schema({ targets: t.map(Target), notes: t.stream(Note) }))();
    onJoin(client) {
      client.view = new v.schema.StateView();
      client.view.subscribe(this.state.notes);
    }
  }
  silenceWarnings();
  const { sim, room, join } = await simulate(v, Board, game);
  const players = [await join(), await join()];
  sim.advance(200);
  const texts = Array.from({ length: 100 }, (_, i) => `${i}`.padEnd(5000, "."));
  for (const text of texts) room.state.notes.add(new Note({ text }));
  sim.advance(2000);
  for (const { connection } of players) expect([...connection.room.state.notes].map(({ text }) => text)).toEqual(texts);
});
