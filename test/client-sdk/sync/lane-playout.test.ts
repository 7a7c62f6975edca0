import { expect, test } from "vitest";
import { Playout } from "../../../client-sdk/sync/playout.js";

test("while a lane saves stalls, the picture waits for the latest frame and little more, and soon catches up", () => {
  const history = { newest: { number: 0, timeMs: 0 } };
  const playout = new Playout(history, {});
  playout.waitsForStalls = true;
  let nowMs = 0;
  /** Plays on at 500 render frames a second, with one frame in 30 late. */
  function play(ms, lateMs) {
    let starved = 0;
    for (const endMs = nowMs + ms; nowMs < endMs; nowMs += 2) {
      const number = history.newest.number + 1;
      if (nowMs >= 50 * number + (number % 30 ? 0 : lateMs)) history.newest = { number, timeMs: 50 * number };
      playout.advance(nowMs, 2, 2, Infinity, Infinity);
      if (playout.starved) starved++;
    }
    return { starved, behindMs: Math.round(nowMs - 2 - playout.timeMs) };
  }
  play(6000, 20);
  expect(play(6000, 20)).toEqual({ starved: 0, behindMs: 72 });
  expect(play(4000, 0)).toEqual({ starved: 0, behindMs: 60 });
});
