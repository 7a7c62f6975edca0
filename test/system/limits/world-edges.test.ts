import { box } from "colyseus-netcode";
import { connectKillCam } from "colyseus-netcode/client";
import { describe } from "vitest";
import { clientOf } from "../../support/internals.js";
import { ping } from "../../support/range.js";
import { version } from "../../support/versions.js";
import { defineWorld, RESOLUTION, simulateWorld, watchDecoded } from "../../support/world.js";
import { startWorld } from "../../sync/edits.js";
import { inRoom, repeat, testEdges } from "./edges.js";

const mobsAt = (count, place) =>
  new Map(repeat(count, (i) => [`m${i}`, { x: 0, y: 0, z: 0, yaw: 0, hp: 100, ...place(i) }]));
const inWorld = (mobs, move, settings, play) =>
  inRoom(() => simulateWorld({ world: { mobs, move }, ...settings }), play);

const enterInASecond = (count) =>
  inWorld(
    mobsAt(count, (i) => ({ x: i % 100, z: i / 100 })),
    () => {},
    {},
    async ({ sim, join }) => {
      const { net } = await join({ fps: 1 });
      sim.advance(1000);
      return clientOf(net).stream.receiver.history.tables[1].current.length === count;
    },
  );

/** Monsters that speed up, under the least budget: the longest that one was off, and the furthest. */
function starve(acceleration) {
  const mobs = mobsAt(300, (i) => ({ z: 10 + i }));
  const game = defineWorld({ tickRate: 20, mobs: { teleportDistance: 1e9 } });
  return inWorld(
    mobs,
    () => {},
    { game },
    async (started) => {
      const { sim, room, world, join } = started;
      const player = await join({ fps: 1 });
      sim.advance(500);
      room.netcode.setStreamBudget(player.id, 200);
      let seconds = 0;
      world.move = ({ dt }) => {
        seconds += dt;
        for (const mob of mobs.values()) mob.x = (acceleration * seconds ** 2) / 2;
      };
      const [offMs, worst] = [new Map(), { ms: 0, steps: 0 }];
      watchDecoded(started, player, (decoded, truth, id) => {
        const steps = Math.abs(decoded.x - truth.x) / RESOLUTION;
        offMs.set(id, steps < 1 ? 0 : (offMs.get(id) ?? 0) + 50);
        Object.assign(worst, { ms: Math.max(worst.ms, offMs.get(id)), steps: Math.max(worst.steps, steps) });
      });
      sim.advance(8000);
      return worst;
    },
  );
}

/** How many of a row of monsters behind a corner a client is sent. */
const peeksAt = (pingMs) =>
  inWorld(
    new Map(),
    () => {},
    { game: defineWorld({ tickRate: 20 }), options: { interest: { radius: 99, lineOfSight: { speed: 6 } } } },
    async ({ sim, room, world, join }) => {
      room.netcode.hits.setWalls({ shapes: [box({ at: [5, 0, 0], size: [0.2, 99, 30] })] });
      const { net } = await join({ link: ping(pingMs), fps: 20 });
      sim.advance(5000);
      // Only now, since what was sent while the ping was unknown would linger.
      for (const [id, mob] of mobsAt(100, (i) => ({ x: 10, z: i / 3 }))) world.mobs.set(id, mob);
      sim.advance(2000);
      return net.entities.mobs.size;
    },
  );

const hearsOfLateEntity = (afterMs) =>
  inRoom(
    () => startWorld(version("0.16"), "own"),
    async ({ sim, room, enter, unit, show }) => {
      const [player, about] = [await enter(), unit()];
      sim.advance(500);
      room.netcode.emit("roar", 1, { about });
      sim.advance(afterMs);
      room.state.red.set("late", about);
      show(player, about);
      sim.advance(500);
      return player.events.length === 1;
    },
  );

/** A clip of 1 s has 23 frames, with those that its first picture needs. */
function killCamIsWhole(kibibytes) {
  const mobs = mobsAt(1, () => ({}));
  const move = ({ tick }) => (mobs.get("m0").hp = `${tick}`.padEnd((kibibytes * 1024) / 23));
  const settings = { game: defineWorld({ tickRate: 20 }), options: { historyMs: 2000 } };
  return inWorld(mobs, move, settings, async ({ sim, room, world, join }) => {
    const { id, net } = await join({ fps: 20 });
    const killCam = connectKillCam(net);
    sim.advance(1500);
    room.netcode.killCam(id, id, { durationMs: 1000 });
    world.move = () => {};
    for (let waitedMs = 0; !killCam.current && waitedMs < 9000; waitedMs += 50) sim.advance(50);
    return killCam.current.durationMs === 1000;
  });
}

describe("in a large world", () =>
  testEdges([
    ["streamed entities enter within a second", 5000, 7000, enterInASecond],
    ["a budget holds an update back for milliseconds", 3900, 4000, async (ms) => (await starve(2)).ms >= ms],
    ["a budget lets an entity be off by steps", 31_000, 32_768, async (steps) => (await starve(20)).steps >= steps],
    ["a longer ping sees further round a corner", 300, 500, async (ms) => (await peeksAt(900)) > (await peeksAt(ms))],
    ["an event waits for its entity for milliseconds", 900, 1100, hearsOfLateEntity],
    ["a kill cam keeps its start with KiB of frames", 900, 1150, killCamIsWhole],
  ]));
