import { describe, expect, it, vi } from "vitest";
import { Line } from "../../src/testing/line.js";
import { LinkModel, links, namedRandom, resolveLink } from "../../src/testing/link.js";
import { Scheduler } from "../../src/testing/scheduler.js";
import { TcpEnd } from "../../src/testing/tcp.js";

function line(figures) {
  const made = new Line(0, namedRandom(1, "line"));
  made.setFigures(resolveLink({ up: figures }).up);
  return made;
}

/** Sends at these times over 40 ms each way, loses the packets that leave at `lostAtMs`, and returns the arrivals. */
function arrivals(sentAtMs, lostAtMs, bytes = 100) {
  const scheduler = new Scheduler();
  const lines = [line({ delayMs: 40 }), line({ delayMs: 40 })];
  const toLose = [...lostAtMs];
  vi.spyOn(lines[0], "loses").mockImplementation((nowMs) => toLose[0] === nowMs && toLose.shift() !== undefined);
  const [near, far] = lines.map((each) => new TcpEnd(each, (atMs, run) => scheduler.schedule(atMs, "client", run), 80));
  near.peer = far;
  far.peer = near;
  const arrived = [];
  for (const atMs of sentAtMs) near.send(atMs, bytes, (arrivalMs) => arrived.push(arrivalMs));
  scheduler.advance(60_000);
  expect(toLose).toEqual([]);
  return arrived;
}

describe("a lost packet", () => {
  it("is sent again once a later one is acknowledged, and holds up those behind it", () => {
    // The second is acknowledged at 130, which is more than a round trip and a quarter after the first left.
    // The fourth cannot leave until the third is acknowledged, at 180.
    expect(arrivals([0, 50, 100, 150], [0])).toEqual([170, 170, 170, 220]);
  });

  it("is given a quarter of a round trip to turn up, unless three have passed it", () => {
    expect(arrivals([0, 5], [0])).toEqual([140, 140]);
    expect(arrivals([0, 5, 6, 7], [0])).toEqual([127, 127, 127, 127]);
  });

  it("is noticed among the packets of one large message", () => {
    expect(arrivals([0], [0], 10_000)).toEqual([120]);
  });

  it("is sent a third time if the second is lost too", () => {
    expect(arrivals([0, 50, 100, 150], [0, 130])).toEqual([300, 300, 300, 300]);
  });

  it("is found by a probe when nothing follows it", () => {
    // The probe repeats the last packet two round trips after it, and its answer shows that the first is missing.
    expect(arrivals([0, 10], [0, 10])).toEqual([292, 292]);
  });

  it("waits twice as long after each timeout", () => {
    expect(arrivals([0], [0, 280, 560, 1120, 2240])).toEqual([4520]);
  });
});

describe("a lossy line", () => {
  it.each([0, 80])("loses its share of packets, with outages of %i ms", (outageMs) => {
    const lossy = line({ lossPercent: 3, outageMs });
    const fates = Array.from({ length: 400_000 }, (_, index) => (lossy.loses(index * 10) ? "x" : " ")).join("");
    const runs = fates.match(/x+/g).map((run) => run.length);
    expect(runs.reduce((sum, run) => sum + run) / fates.length).toBeCloseTo(0.03, 2);
    expect(Math.min(...runs)).toBe(outageMs / 10 || 1);
  });

  // The figures are Linux's, from docs/testing.md.
  it.each([
    ["weak", 8.0, 131],
    ["poor", 20.7, 251],
    ["patchy", 7.9, 180],
  ])("makes patches over %s about as late as real TCP does", (link, latePercent, p99Ms) => {
    const scheduler = new Scheduler();
    const model = new LinkModel(link, 1, (atMs, run) => scheduler.schedule(atMs, "client", run));
    const lateMs = [];
    for (let tick = 0; tick < 45_000; tick++) {
      const { nowMs } = scheduler;
      model.send("up", nowMs, 24, () => {});
      if (tick % 3 === 0)
        model.send("down", nowMs, 200, (atMs) => lateMs.push(atMs - nowMs - links[link].down.delayMs));
      scheduler.advance(1000 / 60);
    }
    lateMs.sort((a, b) => a - b);
    const ratios = [
      (100 * lateMs.filter((ms) => ms > 20).length) / lateMs.length / latePercent,
      lateMs[Math.floor(0.99 * lateMs.length)] / p99Ms,
    ];
    for (const ratio of ratios) expect(Math.abs(ratio - 1)).toBeLessThan(0.2);
  });

  it("carries nothing at 100%, and all that waited once it is mended", () => {
    const scheduler = new Scheduler();
    const model = new LinkModel({ up: { lossPercent: 100 } }, 1, (atMs, run) =>
      scheduler.schedule(atMs, "client", run),
    );
    const arrived = [];
    model.send("up", 0, 10, () => arrived.push("first"));
    scheduler.advance(5000);
    model.setLink("clean");
    model.send("up", 5000, 10, () => arrived.push("second"));
    expect(arrived).toEqual([]);
    scheduler.advance(5000);
    expect(arrived).toEqual(["first", "second"]);
  });
});
