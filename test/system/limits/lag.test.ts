import { expect, test } from "vitest";
import { arena } from "../../rollback/fixtures.js";
import { simulateRange } from "../../support/range.js";

const TICK_MS = 1000 / 60;

test.each([
  [950, 0],
  [1500, 500],
])("a state-sync room that stalls for %i ms skips %i ms of ticks", async (stallMs, skippedMs) => {
  const { sim, room } = await simulateRange();
  sim.advance(1000);
  sim.stallServer(stallMs);
  sim.advance(3000);
  expect(Math.abs(sim.nowMs - room.netcode.stats().tickMs.count * TICK_MS - skippedMs)).toBeLessThan(2 * TICK_MS);
});

test.each([
  [950, 0],
  [1100, 1100],
])("a rollback room that stalls for %i ms moves its timeline by %i ms", async (stallMs, movedMs) => {
  const { sim, server, join } = await arena();
  await join();
  sim.advance(1000);
  const behindMs = () => sim.nowMs - server.tick * TICK_MS;
  const before = behindMs();
  sim.stallServer(stallMs);
  sim.advance(3000);
  expect(Math.abs(behindMs() - before - movedMs)).toBeLessThan(2 * TICK_MS);
});

test.each([
  [3800, 1],
  [4200, 2],
])("a rollback client that is hidden for %i ms has had %i snapshots", async (hiddenMs, snapshots) => {
  const { sim, server, join } = await arena();
  const client = await join();
  sim.advance(1000);
  client.hidden = true;
  sim.advance(hiddenMs);
  client.hidden = false;
  sim.advance(2000);
  expect(server.clientStats(client.id).snapshots).toBe(snapshots);
  expect(server.tick - client.match.confirmedTick).toBeLessThan(3);
});
