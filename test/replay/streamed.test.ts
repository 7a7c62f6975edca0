import { connectKillCam } from "colyseus-netcode/client";
import { openReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { copyEntities } from "../support/range.js";
import { version, versions } from "../support/versions.js";
import { wanderers } from "../support/wanderers.js";
import { defineWorld, expectExactShots, grazeEach, RESOLUTION, simulateWorld } from "../support/world.js";
import { finish, scratchDirectory } from "./support.js";

const game = defineWorld({ stream: { tolerance: 0.004 } });

async function match({ v = version("0.16"), options = {}, setup = (_room) => {} }) {
  const world = wanderers(60, 120);
  const all = { interest: { radius: 50 }, ...options };
  const started = await simulateWorld({ v, game, world, options: all, setup });
  const shooter = await started.join({ link: "mobile" });
  const other = await started.join({ joinOptions: { x: 30 } });
  shooter.input = { forward: 1, strafe: 0.5 };
  return { ...started, world, shooter, other };
}

test.each(versions)("a replay shows each shot on what its shooter decoded, on Colyseus $name", async (v) => {
  const { sim, room, shooter, world } = await match({ v, options: { record: { directory: scratchDirectory() } } });
  sim.advance(1000);
  grazeEach(shooter, 40);
  sim.advance(9000);
  expectExactShots(room, shooter, 10);
  const file = await finish(room);

  for (const player of [
    openReplay(file),
    openReplay(file, game),
    openReplay(file, defineWorld({ mobs: { stream: undefined } })),
  ]) {
    const shots = [...player.shots()];
    expect(shots).toHaveLength(room.shots.length);
    shots.forEach((shot, i) => {
      player.inspect(shot);
      expect(copyEntities(player.entities, shooter.id)).toEqual(shooter.fired[i]);
    });
    player.watch(undefined);
    player.seek(player.durationMs);
    expect(player.entities.mobs.size).toBe(world.mobs.size);
  }
});

test("the server's own view in a replay is off by no tolerance", async () => {
  const { sim, room, world } = await match({ options: { record: { directory: scratchDirectory() } } });
  sim.advance(2000);
  world.move = () => {};
  sim.advance(100);
  const player = openReplay(await finish(room));
  player.seek(player.durationMs);
  for (const [id, { x }] of world.mobs) {
    expect(Math.abs(player.entities.mobs.get(id).x - x)).toBeLessThanOrEqual(RESOLUTION / 2);
  }
});

test.each([true, false])("a kill cam ends on the killer's very picture, with reveal: %s", async (reveal) => {
  const { sim, room, shooter, other } = await match({ options: { historyMs: 3000 } });
  const clips = [];
  connectKillCam(other.net).on("start", (clip) => clips.push(clip));
  sim.advance(4000);
  room.netcode.hits.onVerdict(() => room.netcode.killCam(other.id, shooter.id, { durationMs: 2000, reveal }));
  grazeEach(shooter, 30);
  while (shooter.fired.length === 0) sim.advance(10);
  shooter.onFrame = () => {};
  sim.advance(100);
  const seenByVictim = new Set(other.net.entities.mobs.keys());
  sim.advance(4000);

  const shown = copyEntities(clips[0].entities, shooter.id).mobs;
  const [{ mobs: drawn }] = shooter.fired;
  if (reveal) expect(shown).toEqual(drawn);
  else {
    expect(Object.keys(shown).length).toBeGreaterThan(5);
    expect(Object.keys(shown).length).toBeLessThan(Object.keys(drawn).length);
    expect(Object.keys(shown).filter((id) => !seenByVictim.has(id))).toEqual([]);
  }
});
