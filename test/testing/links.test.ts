import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { version } from "../support/versions.js";
import { joined, simulated } from "./simulated.js";

const v = version("0.16");

/** Sends a message each way every 50 ms, and returns when each was sent and how long it took. */
function measure(sim, player, durationMs, settleMs = 1500) {
  const down = [];
  const stop = player.room.onMessage("note", (sentMs) => down.push({ sentMs, tookMs: sim.nowMs - sentMs }));
  for (let elapsedMs = 0; elapsedMs < durationMs; elapsedMs += 50) {
    player.room.send("note", sim.nowMs);
    sim.room.broadcast("note", sim.nowMs);
    sim.advance(50);
  }
  sim.advance(settleMs);
  stop();
  return { up: sim.room.received.splice(0).map(({ value, atMs }) => ({ sentMs: value, tookMs: atMs - value })), down };
}

async function trips(link, durationMs, seed = 1) {
  const sim = await simulated(v, { seed });
  return measure(sim, await joined(sim, { link }), durationMs);
}

const took = (messages) => messages.map(({ tookMs }) => Math.round(tookMs));

describe("a simulated link", () => {
  it.each([
    ["clean", [0, 0], [0, 0]],
    ["broadband", [35, 45], [35, 45]],
    ["mobile", [55, 95], [55, 95]],
    ["lopsided", [20, 20], [130, 130]],
  ])("spans the figures of %s", async (link, upRange, downRange) => {
    const sim = await simulated(v);
    // A message cannot overtake a patch, which would hide the shortest delays.
    sim.room.patchRate = 0;
    const { up, down } = measure(sim, await joined(sim, { link }), 60_000);
    expect([Math.min(...took(up)), Math.max(...took(up))]).toEqual(upRange);
    expect([Math.min(...took(down)), Math.max(...took(down))]).toEqual(downRange);
  });

  it("stalls both directions of lossy at once, for 200 ms in every 3 s", async () => {
    const { up, down } = await trips("lossy", 30_000);
    expect(up).toEqual(down);
    const held = up.filter(({ tookMs }) => tookMs > 75);
    expect(held.length).toBe(40);
    const bursts = [...new Set(held.map(({ sentMs, tookMs }) => sentMs + tookMs))];
    expect(new Set(bursts.slice(1).map((atMs, index) => atMs - bursts[index]))).toEqual(new Set([3000]));
  });

  it("repeats exactly with the same seed, and differs with another", async () => {
    for (const link of ["mobile", "lossy", "poor", "congested"]) {
      const first = await trips(link, 4000, 7);
      expect(await trips(link, 4000, 7)).toEqual(first);
      expect(await trips(link, 4000, 8)).not.toEqual(first);
    }
  });

  it("loses nothing and keeps order, whatever the figures", async () => {
    const sim = await simulated(v);
    const player = await joined(sim);
    const ms = fc.double({ min: 0, max: 400, noNaN: true });
    const figures = fc.record({
      delayMs: ms,
      jitterMs: ms,
      stallMs: ms,
      stallEveryMs: ms.map((gap) => gap + 401),
      queueMs: ms,
      queueEveryMs: ms.map((gap) => gap + 800),
      rateKbit: fc.constantFrom(0, 50, 1000),
    });
    const loss = fc.record({ lossPercent: fc.integer({ min: 1, max: 20 }), outageMs: fc.constantFrom(0, 80) });
    const faults = fc.tuple(figures, fc.option(loss, { freq: 2 })).map(([rest, lost]) => ({ ...rest, ...lost }));
    const property = fc.property(faults, faults, (up, down) => {
      player.setLink({ up, down });
      for (const messages of Object.values(measure(sim, player, 1000, 120_000))) {
        const firstMs = messages[0].sentMs;
        expect(messages.map(({ sentMs }) => sentMs - firstMs)).toEqual(Array.from({ length: 20 }, (_, i) => i * 50));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it("swells a queue and drains it again", async () => {
    const { up, down } = await trips("congested", 8000);
    expect(new Set(took(up))).toEqual(new Set([40]));
    const times = took(down);
    expect(Math.min(...times)).toBeLessThan(43);
    expect(Math.max(...times)).toBeGreaterThan(237);
    expect(times.slice(80)).toEqual(times.slice(0, 80));
    for (let i = 1; i < times.length; i++) expect(Math.abs(times[i] - times[i - 1])).toBeLessThanOrEqual(5);
  });

  it("queues messages on a narrow line by their size", async () => {
    const sim = await simulated(v);
    const player = await joined(sim, { link: { up: { rateKbit: 80 } } });
    const startMs = sim.nowMs;
    for (const size of [1000, 2000, 100]) player.room.send("note", "x".repeat(size));
    sim.advance(1000);
    // Ten bytes a millisecond, with 15 of envelope and frame on each message, and 52 of headers on each packet.
    expect(sim.room.received.map(({ atMs }) => Math.round(atMs - startMs))).toEqual([107, 319, 330]);
  });

  it.each(["mobile", "poor"])("delivers together what is sent together on %s", async (link) => {
    const sim = await simulated(v);
    const player = await joined(sim, { link });
    for (let pair = 0; pair < 200; pair++) {
      for (const _ of [0, 1]) player.room.send("note", pair);
      sim.advance(50);
    }
    sim.advance(5000);
    const times = (side) => sim.room.received.filter((_, index) => index % 2 === side).map(({ atMs }) => atMs);
    expect(times(0)).toHaveLength(200);
    expect(times(1)).toEqual(times(0));
  });

  it("holds one direction during a stall, then lets it go at once", async () => {
    const sim = await simulated(v);
    const player = await joined(sim, { link: { up: { delayMs: 10 } } });
    player.stall(120, "up");
    const { up, down } = measure(sim, player, 200);
    expect(took(up)).toEqual([130, 80, 30, 10]);
    expect(took(down)).toEqual([0, 0, 0, 0]);
  });

  it.each([
    ["dialup", 'There is no link named "dialup"; the links are clean, broadband, mobile, lossy, lopsided, wifi,'],
    ["toString", 'no link named "toString"'],
    [{ delayMs: 40 }, 'A link has no "delayMs"; it takes up, down.'],
    [{ up: 40 }, "up is 40; give figures"],
    [{ up: { delay: 40 } }, 'up has no "delay"'],
    [{ down: { jitterMs: Number.NaN } }, "down.jitterMs is NaN"],
    [{ down: { delayMs: "40" } }, 'down.delayMs is "40"'],
    [{ up: { stallMs: 200 } }, "would never end"],
    [{ up: { lossPercent: 101 } }, "up.lossPercent is 101; give a percentage from 0 to 100."],
    [{ up: { rateKbit: -1 } }, "up.rateKbit is -1; give a number of kilobits a second"],
    [{ up: { outageMs: 80 } }, "give lossPercent"],
    [{ down: { queueMs: 200 } }, "make queueEveryMs at least twice it"],
  ])("refuses %j", async (link, reason) => {
    const sim = await simulated(v);
    await expect(sim.join({ link })).rejects.toThrow(reason);
    expect(sim.room.log).toEqual([]);
  });
});
