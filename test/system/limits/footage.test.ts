import { connectKillCam } from "colyseus-netcode/client";
import { readReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { finish, recordedRange } from "../../replay/support.js";
import { simulateRange } from "../../support/range.js";

test.each([
  [33, []],
  [34, ["markers"]],
])("%i million bytes of markers give the problems %j, and the file opens", async (millions, faults) => {
  const { sim, room } = await recordedRange();
  const problems = [];
  room.netcode.recording.on("problem", ({ fault }) => problems.push(fault));
  const count = millions * 20;
  for (let marker = 0; marker < count; marker++) room.netcode.recording.mark("essay", "x".repeat(50_000));
  sim.advance(100);
  const { markers } = readReplay(await finish(room));
  expect(problems).toEqual(faults);
  expect(markers.length === count).toBe(faults.length === 0);
});

test.each([256, 257, 512, 513])("a kill cam after %i shots holds the last 256", async (count) => {
  const { sim, room, join } = await simulateRange();
  const victim = await join();
  const killCam = connectKillCam(victim.net);
  let origins;
  killCam.on("start", (clip) => (origins = [...clip.shots()].map(({ ray }) => ray.origin[0])));
  sim.advance(1500);
  const seen = room.netcode.seenAt(room.netcode.nowMs - 100, "bot");
  for (let shot = 1; shot <= count; shot++) seen.confirmHitscan({ origin: [shot, 9, 0], direction: [0, 1, 0] });
  room.netcode.killCam(victim.id, "bot");
  sim.advance(1500);
  expect([origins.length, origins.at(-1)]).toEqual([256, count]);
});
