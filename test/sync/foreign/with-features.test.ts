import { defineNetcode, sphere, track } from "colyseus-netcode";
import { connectKillCam } from "colyseus-netcode/client";
import { openReplay } from "colyseus-netcode/replay";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { finish, scratchDirectory } from "../../replay/support.js";
import { defineMixed, simulateMixed } from "../../support/mixed.js";
import { ping, silenceWarnings, simulate } from "../../support/range.js";
import { defineRides, ridesRoom, WALK } from "../../support/rides.js";
import { version } from "../../support/versions.js";

const v = version("0.18");

test("a replay holds the shots of both kinds, with the pictures that they were tested against", async () => {
  const game = defineMixed();
  const options = { record: { directory: scratchDirectory() } };
  const { sim, room, joinPlain, joinPredict } = await simulateMixed({ game, options });
  const [plain, predicting] = [await joinPlain({ link: "mobile" }), await joinPredict({ link: "mobile" })];
  sim.advance(2000);
  plain.fire();
  sim.advance(500);
  predicting.controls.fire = true;
  sim.advance(500);

  const replay = openReplay(await finish(room), game);
  const shots = [...replay.shots()];
  expect(shots).toMatchObject([
    { shooter: plain.id, adjusted: "estimated", hit: room.shots[0].verdict.hit },
    { shooter: predicting.id, adjusted: "estimated", action: { name: "shot" } },
  ]);
  for (const [index, { shooter, timeMs }] of shots.entries()) {
    replay.watch(shooter);
    replay.seek(timeMs);
    expect(replay.entities.targets.get("target").x).toBeCloseTo(room.shots[index].x, 2);
  }
});

test("a watched Predict client has its own player on time", async () => {
  const game = defineMixed();
  const { sim, room, joinPredict } = await simulateMixed({
    game,
    options: { record: { directory: scratchDirectory() } },
  });
  const player = await joinPredict({ link: "mobile" });
  player.controls.move = 1;
  sim.advance(2000);
  const timeMs = room.netcode.nowMs - 500;
  const { x } = room.netcode.seenAt(timeMs).entities.players.get(player.id);
  const replay = openReplay(await finish(room), game);
  replay.watch(player.id);
  replay.seek(timeMs);
  expect(replay.entities.players.get(player.id).x).toBeCloseTo(x, 1);
});

test("the victim of a plain client gets a kill cam with its shot", async () => {
  const game = defineMixed();
  const { sim, room, join, joinPlain } = await simulateMixed({ game });
  const [victim, killer] = [await join(), await joinPlain({ link: ping(100) })];
  const cam = connectKillCam(victim.net);
  const shots = [];
  cam.on("start", () => shots.push(...cam.current.shots()));
  sim.advance(2000);
  killer.fire();
  sim.advance(100);
  expect(room.netcode.killCam(victim.id, killer.id)).toBe(true);
  sim.advance(1000);
  expect(shots).toMatchObject([{ shooter: killer.id, adjusted: "estimated" }]);
});

test("an area of interest holds for a plain client and its estimates", async () => {
  const options = { interest: { StateView: v.schema.StateView, radius: { targets: 20 } } };
  const { sim, room, joinPlain, bodyOf } = await simulateMixed({ view: true, options });
  const player = await joinPlain({ link: ping(60) });
  const sees = () => [player.room.state.targets.size, room.netcode.seenBy(player.id).entities.targets.size];
  sim.advance(1000);
  expect(sees()).toEqual([1, 1]);
  bodyOf(player).x = 100;
  sim.advance(1000);
  expect(sees()).toEqual([0, 0]);
});

test("a plain client boards a lift, walks on it, and fires from where it is in the world", async () => {
  const game = defineRides();
  const { sim, room } = await simulate(v, ridesRoom(v, game, { options: { otherClients: true } }), game);
  const id = (await sim.join({ link: ping(60) })).room.sessionId;
  sim.advance(500);
  room.netcode.setInput(id, { board: "lift" });
  sim.advance(500);
  const body = room.state.players.get(id);
  const { x, y } = body;
  room.netcode.setInput(id, { board: "stay", walk: 1 });
  sim.advance(1000);
  expect(body).toMatchObject({ on: "lift", y, x: expect.closeTo(x + WALK, 0) });
  const world = room.netcode.inWorld(body);
  expect(world.y).toBeGreaterThan(4);
  const fireFrom = ({ x, y, z }) => room.netcode.seenBy(id).confirmHitscan({ origin: [x, y, z], direction: [0, 1, 0] });
  expect([fireFrom(world).reason, fireFrom(body).reason]).toEqual(["missed", "bad-origin"]);
});

describe("a room with types that other clients cannot receive", () => {
  const define = () =>
    defineNetcode({
      entities: {
        mobs: track((state) => state.mobs, {
          position: ["x", "y"],
          hitboxes: { body: sphere({ radius: 1 }) },
          stream: { resolution: 0.01 },
        }),
      },
    });
  const State = v.defineSchema({ round: "uint8" });
  const open = (game, options, setup = (_room) => {}) => {
    class World extends withNetcode(v.Room, game, options) {
      state = Object.assign(new State(), { mobs: new Map([["wolf", { x: 5, y: 0 }]]) });
      onCreate() {
        setup(this);
      }
    }
    return simulate(v, World, game);
  };
  const notice = expect.stringContaining('track("mobs") is streamed, so clients without the package cannot receive it');

  test("says so at start-up, once for all the rooms of a definition", async () => {
    const warnings = silenceWarnings();
    const game = define();
    const { sim } = await open(game, { otherClients: true });
    expect(warnings).toEqual([notice]);
    await sim.dispose();
    await open(game, { otherClients: true });
    expect(warnings).toHaveLength(1);
  });

  test("says so if it has 0.18's own inputs", async () => {
    const warnings = silenceWarnings();
    await open(define(), {}, (room) => room.defineInput(v.defineSchema({ move: "int8" })));
    expect(warnings).toEqual([notice]);
  });

  test("is silent if it expects none, until it estimates for one, whose picture lacks them", async () => {
    const warnings = silenceWarnings();
    const { sim, room, join } = await open(define(), {});
    const [ours, plain] = [await join(), await sim.join()];
    sim.advance(1000);
    expect(room.netcode.seenBy(ours.id).entities.mobs.size).toBe(1);
    expect(warnings).toEqual([]);
    expect(room.netcode.seenBy(plain.room.sessionId).entities.mobs.size).toBe(0);
    expect(warnings).toEqual([notice]);
  });

  test("names its ownerOnly fields, which step still has", async () => {
    const warnings = silenceWarnings();
    const step = (player) => void (player.x = player.coins ?? 0);
    const game = defineMixed({ players: { ownerOnly: ["coins"] }, predict: { step } });
    const { sim, joinPlain, bodyOf } = await simulateMixed({ game });
    expect(warnings).toEqual([expect.stringContaining("has ownerOnly fields (coins)")]);
    const player = await joinPlain();
    bodyOf(player).coins = 7;
    sim.advance(500);
    expect(player.room.state.players.get(player.id)).toMatchObject({ x: 7 });
    expect(player.room.state.players.get(player.id).coins).toBeUndefined();
  });
});
