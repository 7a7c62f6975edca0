import { expect, test } from "vitest";
import { fireEvery, ping, withTarget as setup, simulateRange } from "../support/range.js";

const STRICT = { tiers: { reduced: 80, clamped: 150, off: 250, restricted: 400 } };

async function play(options, link) {
  const { sim, room, join } = await simulateRange({ setup, options });
  const player = await join({ link });
  const told = { server: [], client: [] };
  room.netcode.on("tier", (_, now, before) => told.server.push([now, before]));
  player.net.on("tier", (now, before) => told.client.push([now, before]));
  sim.advance(4000);
  fireEvery(player, 10);
  /** The reasons that the shots of the next while are adjusted for. */
  function adjustedIn(ms) {
    room.shots.length = 0;
    sim.advance(ms);
    return [...new Set(room.shots.map(({ verdict }) => verdict.adjusted))];
  }
  return { sim, room, player, told, adjustedIn };
}

test.each([
  [20, {}, "full", undefined],
  [280, {}, "reduced", undefined],
  [360, {}, "clamped", undefined],
  [480, {}, "clamped", "cap"],
  [520, {}, "off", "tier"],
  [800, {}, "restricted", "tier"],
  [600, { maxRewindMs: 800 }, "clamped", undefined],
  [280, { maxRewindMs: 250 }, "off", "tier"],
  [20, { maxRewindMs: 0 }, "full", "cap"],
  [230, { maxRewindMs: 150 }, "clamped", "cap"],
  [330, { historyMs: 300 }, "off", "tier"],
  [20, STRICT, "full", undefined],
  [120, STRICT, "reduced", undefined],
  [200, STRICT, "clamped", undefined],
  [300, STRICT, "off", "tier"],
  [450, STRICT, "restricted", "tier"],
  [120, { tiers: { off: 100 } }, "off", "tier"],
  [320, { tiers: { restricted: 300 } }, "restricted", "tier"],
  [520, { tiers: { clamped: 600 } }, "reduced", "cap"],
])("a ping of %i with %j is on the tier %s, on both sides", async (pingMs, options, tier, adjusted) => {
  const { room, player, told, adjustedIn } = await play(options, ping(pingMs));
  expect(adjustedIn(3000)).toEqual([adjusted]);
  expect(room.netcode.clientStats(player.id)).toMatchObject({ pingMs: expect.closeTo(pingMs), tier, refusals: {} });
  expect(player.net.stats).toMatchObject({ pingMs, tier });
  const events = tier === "full" ? [] : [[tier, "full"]];
  expect(told).toEqual({ server: events, client: events });
  if (adjusted === "tier") expect(Math.max(...room.shots.map((shot) => shot.verdict.grantedMs))).toBeLessThan(51);
  expect(room.netcode.stats().tiers[tier]).toBe(1);
});

test.each([
  ["default", {}],
  ["strict", STRICT],
])("with %s tiers, a steady ping of 220 is exact again within 5 s of a spike to 270", async (_, options) => {
  const { sim, player, adjustedIn } = await play(options, ping(220));
  player.connection.setLink(ping(270));
  sim.advance(1500);
  player.connection.setLink(ping(220));
  sim.advance(5000);
  expect(adjustedIn(10_000)).toEqual([undefined]);
});

test("by default, a view within the cap is exact even before the tier has recovered", async () => {
  const { sim, player, adjustedIn } = await play({}, ping(600));
  player.connection.setLink({ up: { delayMs: 10 }, down: { delayMs: 300 } });
  sim.advance(1000);
  expect([adjustedIn(500), player.net.stats.tier]).toEqual([[undefined], "off"]);
});

test("a ping on a threshold does not flap, and a long stall changes no tier", async () => {
  const { sim, room, player, told } = await play({}, ping(150, { jitterMs: 10 }));
  sim.advance(60_000);
  player.connection.stall(5000, "both");
  sim.advance(10_000);
  expect(told.server).toEqual([["reduced", "full"]]);
  expect(room.netcode.clientStats(player.id).jitterMs).toBeGreaterThan(1);
  player.connection.setLink(ping(40));
  sim.advance(5000);
  expect(told.server.at(-1)).toEqual(["full", "reduced"]);
});

test.each([2000, 6000, 12_000])("a ping that crosses a threshold every %i ms settles on one tier", async (everyMs) => {
  const { sim, player, told } = await play({}, ping(120));
  for (let turn = 0; turn * everyMs < 150_000; turn++) {
    if (turn * everyMs < 90_000) told.server.length = 0;
    player.connection.setLink(ping(turn % 2 ? 120 : 180));
    sim.advance(everyMs);
  }
  expect([told.server, player.net.stats.tier]).toEqual([[], "reduced"]);
});

test("on a slow, jittery link the client's buffer shrinks to fit the cap", async () => {
  const delays = [];
  for (const maxRewindMs of [1000, 250]) {
    const { sim, player } = await play({ maxRewindMs }, { up: { delayMs: 50 }, down: { delayMs: 70, jitterMs: 65 } });
    sim.advance(6000);
    delays.push(player.net.stats.delayMs);
    await sim.dispose();
  }
  expect(delays[0]).toBeGreaterThan(100);
  expect(delays[1]).toBeLessThan(85);
});
