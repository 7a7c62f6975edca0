import { expect, test } from "vitest";
import { LineGauge } from "../../../src/sync/stream/line-gauge.js";

/** The limits of a gauge that probes every stamp for 3 s. `answeredAt` gives when the receipt of a stamp comes. */
function limitsWhen(answeredAt) {
  const gauge = new LineGauge();
  const limits = new Set();
  for (let ms = 0, answered = 0; ms < 3000; ms += 50) {
    for (; answered < ms && answeredAt(answered) <= ms; answered += 50) gauge.pong(answered, answeredAt(answered));
    if (gauge.wantsReceipt({ bestMs: 80, latestMs: 200 }, true, ms)) gauge.sent(ms, 2 * ms, ms);
    limits.add(gauge.bytesPerSecond);
  }
  return [...limits];
}

test("receipts that come in a burst behind a stall are no queue, wherever the stall falls", () => {
  for (let from = 500; from < 1000; from += 50) {
    expect(limitsWhen((ms) => (ms >= from && ms < from + 500 ? from + 580 : ms + 80))).toEqual([Infinity]);
  }
});

test("receipts that come ever later are one", () => {
  expect(Math.min(...limitsWhen((ms) => 80 + 1.2 * ms))).toBeLessThan(2000 / 1.2);
});
