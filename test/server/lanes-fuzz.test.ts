import { describe, expect, test, vi } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { HELLO_OPCODE } from "../../src/wire/handshake.js";
import { LaneEnd } from "../../src/wire/lane-end.js";
import { DOWN_LIMIT_BYTES, UP_LIMIT_BYTES } from "../../src/wire/lane-packet.js";
import { MAX_EARLY_PIECES } from "../../src/wire/lane-receiver.js";
import { DATAGRAMS, watchDials } from "../support/lanes.js";
import { mutateBytes, mutateJson, pickFrom } from "../support/mutate.js";
import { simulateRange } from "../support/range.js";

const FUZZ_RUNS = Number(process.env.FUZZ_RUNS ?? 2000);

test.each([UP_LIMIT_BYTES, DOWN_LIMIT_BYTES])(
  "mutated packets never throw, fill memory or make a message of %i bytes",
  (limitBytes) => {
    const random = seededRandom(limitBytes);
    const seen = { longest: 0, waiting: 0, delivered: 0, malformed: 0 };
    const sender = new LaneEnd(DOWN_LIMIT_BYTES, limitBytes, () => {});
    const receiver = new LaneEnd(limitBytes, limitBytes, ({ length }) => {
      seen.delivered++;
      seen.longest = Math.max(seen.longest, length);
    });
    const send = (bytes) => receiver.second(mutateBytes(bytes, random), 0) || seen.malformed++;
    sender.use("datagrams", { send, close() {}, unsentBytes: 0 });
    sender.sent([HELLO_OPCODE], 0);
    receiver.first([HELLO_OPCODE], 0, () => {});
    for (let run = 0; run < FUZZ_RUNS; run++) {
      const bytes = new Uint8Array(run % 50 ? run % 7 : 1020 + (run % 9));
      sender.sent(bytes, run);
      sender.flush(run);
      seen.waiting = Math.max(seen.waiting, receiver.receiver.early.size);
      while (receiver.receiver.count < sender.sender.count - 3) receiver.first([], run, () => {});
    }
    expect(seen.longest).toBeLessThan(limitBytes);
    expect(seen.waiting).toBeLessThanOrEqual(MAX_EARLY_PIECES);
    expect(Math.min(seen.delivered, seen.malformed)).toBeGreaterThan(FUZZ_RUNS / 50);
  },
);

test("mutated requests for a lane harm nobody else", async () => {
  const { sim, room, join } = await simulateRange({ options: { datagrams: DATAGRAMS } });
  const honest = await join({ link: "weak" });
  const vandals = [await join(), await join(), await join()];
  const random = seededRandom(7);
  const requests = [{ id: 1e9, forced: true }, { id: 1e9, offer: "1" }, { id: 0 }];
  sim.advance(10_000);
  // Just under the limit on hellos.
  for (let run = 0; run < FUZZ_RUNS / 4; run += vandals.length, sim.advance(70)) {
    for (const { connection } of vandals) {
      const json = Buffer.from(JSON.stringify({ lane: mutateJson(pickFrom(requests, random), random) }));
      connection.room.connection.send(Uint8Array.of(HELLO_OPCODE, json.length, ...json));
    }
  }
  expect(room.netcode.stats().refusals.malformed).toBeGreaterThan(FUZZ_RUNS / 50);
  expect([room.clients.length, honest.net.stats.lane, honest.net.stats.corrections]).toEqual([4, "datagrams", 0]);
});

describe("a client that misuses its lane", () => {
  /** The vandal's own netcode keeps the first lane going. The test has its second. */
  async function vandalise() {
    const { sim, room, join } = await simulateRange();
    room.onUncaughtException = () => {};
    room.onMessage("*", () => {});
    const honest = await join({ link: "weak" });
    const packets = [];
    async function seat() {
      const vandal = await join();
      let send;
      watchDials(vandal.connection.room, (url, dial) => {
        const socket = dial(url);
        send = socket.send;
        return Object.assign(socket, { send: (bytes) => packets.length < 50 && packets.push(bytes) });
      });
      vandal.net.secondLane = true;
      sim.advance(700);
      return { ...vandal, send };
    }
    return { sim, room, honest, packets, seat };
  }

  test("is held to the one limit of its connection", async () => {
    const { sim, room, packets, seat } = await vandalise();
    const { send, connection } = await seat();
    const left = vi.fn();
    connection.room.onLeave(left);
    for (let i = 0; i < 3000; i++) connection.room.sendBytes("__n", new Uint8Array());
    await sim.advanceAsync(1);
    expect(room.clients.length).toBe(2);
    for (let i = 0; i < 3000; i++) send(packets[0]);
    await sim.advanceAsync(100);
    expect(left).toHaveBeenCalledWith(4002, "More than 5000 netcode messages in a second.");
  });

  test(
    "with mutated packets harms nobody else",
    async () => {
      vi.spyOn(console, "error").mockImplementation(() => {});
      vi.spyOn(console, "warn").mockImplementation(() => {});
      const { sim, room, honest, packets, seat } = await vandalise();
      const random = seededRandom(6);
      let vandal;
      for (let run = 0; run < FUZZ_RUNS; ) {
        if (vandal?.net.stats.lane !== "websocket") {
          vandal?.stopLoop();
          await vandal?.connection.leave();
          packets.length = 0;
          vandal = await seat();
        }
        for (let i = 0; i < 100; i++, run++) vandal.send(mutateBytes(packets[run % packets.length], random));
        await sim.advanceAsync(50);
      }
      vi.restoreAllMocks();
      expect(room.netcode.stats().refusals.malformed).toBeGreaterThan(FUZZ_RUNS / 10);
      expect([honest.net.status, honest.net.stats.corrections]).toEqual(["connected", 0]);
    },
    120_000 + FUZZ_RUNS * 20,
  );
});
