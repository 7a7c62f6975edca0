import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { ByteWriter } from "../../src/wire/bytes.js";
import { HELLO_OPCODE } from "../../src/wire/handshake.js";
import { drainsSlowly } from "../../src/wire/lane-drain.js";
import { LaneEnd } from "../../src/wire/lane-end.js";
import { LaneGauge } from "../../src/wire/lane-gauge.js";
import {
  CONGESTED,
  DOWN_LIMIT_BYTES,
  PIECE_BYTES,
  SILENT,
  UP_LIMIT_BYTES,
  writeLanePacket,
} from "../../src/wire/lane-packet.js";
import { MAX_EARLY_PIECES } from "../../src/wire/lane-receiver.js";
import { MAX_DATAGRAM_BYTES } from "../../src/wire/lane-socket.js";

const MARKER = Uint8Array.of(HELLO_OPCODE);
const HEADER = { number: 0, sentMs: 0, wish: 1, saved: 0 };
const packet = (first, pieces, rest = {}) => writeLanePacket(new ByteWriter(), { ...HEADER, first, pieces, ...rest });
const text = (bytes) => Buffer.from(bytes).toString("latin1");

/** One direction of a connection, with both lanes in the test's hands. */
function connection(limitBytes = DOWN_LIMIT_BYTES) {
  const delivered = [];
  const sender = new LaneEnd(limitBytes, limitBytes, () => {});
  const receiver = new LaneEnd(limitBytes, limitBytes, (bytes) => delivered.push(text(bytes)));
  const [first, second] = [[], []];
  let sentMs = 0;
  const socket = { send: (bytes) => second.push(bytes.slice()), close() {}, unsentBytes: 0 };
  return {
    delivered,
    sender,
    receiver,
    first,
    second,
    socket,
    send(bytes, flushes = true, afterMs = 50) {
      first.push(bytes);
      sender.sent(bytes, (sentMs += afterMs));
      if (flushes) sender.flush(sentMs);
    },
    arrive(count = 1, nowMs = 0) {
      for (const bytes of first.splice(0, count)) receiver.first(bytes, nowMs, () => delivered.push(text(bytes)));
    },
  };
}

function opened(lane = "datagrams", limitBytes = DOWN_LIMIT_BYTES) {
  const link = connection(limitBytes);
  link.send(MARKER);
  link.arrive();
  link.sender.use(lane, link.socket);
  return link;
}

test("every message is delivered once and in order, whatever the second lane does", () => {
  const EDGES = [0, 1023, 1024, 1025, 2048, 5000, DOWN_LIMIT_BYTES - 1, DOWN_LIMIT_BYTES, 40_000];
  const share = fc.constantFrom(0, 0.05, 0.3, 0.9);
  let early = 0;
  const run = (seed, limitBytes, drops, repeats, reorders, kills, firstStalls) => {
    const random = seededRandom(seed);
    const pick = (length) => Math.floor(random() * length);
    const link = connection(limitBytes);
    const { sender, receiver, first, second, delivered } = link;
    const sent = [];
    const markerAt = pick(10);
    let checked = 0;
    for (let step = 0; step < 400; step++) {
      if (step === markerAt) link.send(MARKER);
      const bytes = new Uint8Array(random() < 0.04 ? EDGES[pick(EDGES.length)] : 2 + pick(60));
      for (let i = 0; i < bytes.length; i += 1 + (i >> 4)) bytes[i] = pick(256);
      sent.push(text(bytes));
      link.send(bytes, random() < 0.7);
      if (random() < kills / 5) sender.use("none");
      else if (random() < 0.05) sender.use(random() < 0.8 ? "datagrams" : "websocket", link.socket);
      sender.gauge.last = { ...HEADER, wish: pick(17) };

      while (second.length > 0 && random() < 0.7) {
        const at = random() < reorders ? pick(second.length) : 0;
        const [copy] = random() < repeats / 2 ? [second[at]] : second.splice(at, 1);
        expect(copy.length).toBeLessThanOrEqual(MAX_DATAGRAM_BYTES);
        const before = delivered.length;
        if (random() >= drops) expect(receiver.second(copy, step)).toBe(true);
        early += delivered.length - before;
      }
      if (random() >= firstStalls) link.arrive(pick(first.length + 2));
      for (; checked < delivered.length; checked++) if (delivered[checked] !== sent[checked]) return false;
      // Nothing that the first lane has brought may wait.
      if (delivered.length < sent.length - first.length) return false;
    }
    link.arrive(Infinity);
    for (const copy of second) receiver.second(copy, 400);
    expect(receiver.receiver.early.size).toBe(0);
    return delivered.length === sent.length && delivered.every((message, i) => message === sent[i]);
  };
  const limits = fc.constantFrom(UP_LIMIT_BYTES, DOWN_LIMIT_BYTES);
  fc.assert(fc.property(fc.integer(), limits, share, share, share, share, share, run), { seed: 14, numRuns: 200 });
  expect(early).toBeGreaterThan(2000);
});

describe("a second lane", () => {
  test("carries a long message in pieces, and leaves one over the limit to the first", () => {
    const link = opened();
    for (const length of [5000, DOWN_LIMIT_BYTES, 3]) link.send(new Uint8Array(length));
    for (const copy of link.second) link.receiver.second(copy, 0);
    expect(link.delivered.map(({ length }) => length)).toEqual([5000]);
    link.arrive(2);
    expect(link.delivered.map(({ length }) => length)).toEqual([5000, DOWN_LIMIT_BYTES, 3]);
  });

  test("repeats on datagrams as many packets as the receiver has lately lost in a row", () => {
    const { sender, receiver, second, send, delivered } = opened("datagrams");
    receiver.sent(MARKER, 0);
    receiver.use("datagrams", { send: (bytes) => sender.second(bytes, 0), close() {}, unsentBytes: 0 });
    const loseRun = (count) => {
      for (let i = 0; i <= count; i++) send(Uint8Array.of(1, i));
      receiver.second(second.pop(), 0);
      receiver.flush(0);
    };
    loseRun(0);
    loseRun(6);
    expect(delivered).toHaveLength(1);
    for (const copy of second.splice(0)) receiver.second(copy, 0);
    loseRun(6);
    expect(delivered).toHaveLength(15);

    for (let i = 0; i < 3000; i++) loseRun(0);
    expect(receiver.gauge.wish).toBe(1);
  });

  test.each([
    [50, [1, 25, 10]],
    [10, [6, 124, 50]],
  ])("starts gently on a WebSocket with a message each %d ms, and carries all after 2.5 s", (gapMs, packets) => {
    const { send, second } = opened("websocket");
    const packetsFor = (ms) => {
      for (let i = 0; i < ms / gapMs; i++) send(Uint8Array.of(1, i), true, gapMs);
      return second.splice(0).length;
    };
    expect([packetsFor(500), packetsFor(2000), packetsFor(500)]).toEqual(packets);
  });

  test("sends nothing into a socket that is backed up", () => {
    const link = opened();
    link.socket.unsentBytes = 100_000;
    link.send(Uint8Array.of(1, 2));
    expect(link.second).toEqual([]);
  });

  test("keeps a bounded number of early pieces, and makes no message over the limit of them", () => {
    const { receiver, delivered } = opened("websocket", UP_LIMIT_BYTES);
    for (let first = 0; first < 2000; first++) receiver.second(packet(first, [new Uint8Array(PIECE_BYTES)]), 0);
    receiver.second(packet(1, [Uint8Array.of(1)]), 0);
    expect(receiver.receiver.early.size).toBe(MAX_EARLY_PIECES);
    expect(delivered).toEqual([]);
  });

  test("counts a stall once, and believes in no more saved stalls than it has sent messages", () => {
    const link = opened();
    for (let i = 0; i < 5; i++) link.send(Uint8Array.of(1, i));
    for (const copy of link.second) link.receiver.second(copy, 0);
    link.arrive(5, 100);
    expect(link.receiver.savedStalls).toBe(1);
    link.sender.second(packet(0, [], { saved: 1e9 }), 0);
    expect(link.sender.savedStalls).toBe(5);
  });
});

test("a copy that had stalled itself has saved nothing, though it comes first", () => {
  const link = opened();
  const saved = [0, 200, 0].map((lateMs, number) => {
    const [bytes, sentMs] = [Uint8Array.of(1, number), 1000 * number];
    link.send(bytes);
    link.receiver.second(packet(number, [bytes], { number, sentMs }), sentMs + lateMs);
    link.arrive(1, sentMs + 400);
    return link.receiver.savedStalls;
  });
  expect(saved).toEqual([1, 1, 2]);
});

describe("a slow drain", () => {
  const repeat = (count, gapMs) => Array(count).fill(gapMs);
  const afterStall = (...gapsMs) => [...repeat(60, 50), 240, 0, 0, 0, ...gapsMs, ...repeat(60, 50)];

  test.each([
    ["a line that is nine tenths full", true, afterStall(...repeat(8, 45))],
    ["a line that is two thirds full", true, afterStall(...repeat(5, 33))],
    ["a line with room for all twice over", false, afterStall(...repeat(5, 20))],
    [
      "inputs that fill two thirds of a line",
      true,
      [...repeat(99, 17), 160, 0, 0, ...repeat(4, 11), ...repeat(99, 17)],
    ],
    ["BBR's pacing after a loss", false, afterStall(49.6, 30.4, 39.7, 49.6, 49.5)],
    ["a sender's pause", false, [...repeat(60, 50), 3000, ...repeat(60, 50)]],
    ["a new connection", false, []],
  ])("is seen in %s: %s", (_, isSeen, gapsMs) => expect(drainsSlowly(gapsMs, Infinity)).toBe(isSeen));

  test("is not seen in a page whose frame rate recovers", () => {
    expect(drainsSlowly([...repeat(100, 25), ...repeat(30, 1000 / 60)], 1000 / 60)).toBe(false);
  });
});

describe("the gauge", () => {
  /** Whether a minute of packets, 50 ms apart and each with this delay, ever shows a queue. */
  function seesQueue(delayMs) {
    const gauge = new LaneGauge();
    let arrivalMs = 0;
    for (let i = 0; i < 1200; i++) {
      arrivalMs = Math.max(arrivalMs, 50 * i + delayMs(i));
      gauge.second({ ...HEADER, number: i & 255, sentMs: (50 * i + 60_000) & 0xffff }, arrivalMs);
      if (gauge.wish === CONGESTED) return true;
    }
    return false;
  }
  const random = seededRandom(1);

  test.each([
    ["a queue that grows fast", true, (i) => 40 * i],
    ["a queue that grows slowly, under jitter and loss", true, (i) => i / 2 + 20 * random() + (i % 40 ? 0 : 150)],
    ["jitter and loss", false, (i) => 40 * random() + (i % 7 ? 0 : 250)],
    ["clocks that drift by 200 ppm", false, (i) => i / 100],
  ])("%s is congestion: %s", (_, isQueue, delayMs) => expect(seesQueue(delayMs)).toBe(isQueue));

  test("takes a lane for dead when the first goes on without it, and not when both pause", () => {
    const gauge = new LaneGauge();
    gauge.first(0);
    gauge.first(9000);
    expect(gauge.wish).not.toBe(SILENT);
    for (let nowMs = 9000; nowMs < 11_000; nowMs += 50) gauge.first(nowMs);
    expect(gauge.wish).toBe(SILENT);
  });
});
