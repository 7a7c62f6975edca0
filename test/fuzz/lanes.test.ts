import { expect } from "vitest";
import { HELLO_OPCODE } from "../../src/wire/handshake.js";
import { LaneEnd } from "../../src/wire/lane-end.js";
import { DOWN_LIMIT_BYTES, UP_LIMIT_BYTES } from "../../src/wire/lane-packet.js";
import { MAX_EARLY_PIECES } from "../../src/wire/lane-receiver.js";
import { withLaneVandal } from "../server/lane-vandal.js";
import { mutateBytes } from "../support/mutate.js";
import { fuzz, RUNS } from "./harness.js";

for (const limitBytes of [UP_LIMIT_BYTES, DOWN_LIMIT_BYTES]) {
  fuzz(`a lane's packets never throw, fill memory or make a message of ${limitBytes} bytes`, (random) => {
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
    for (let run = 0; run < RUNS; run++) {
      const bytes = new Uint8Array(run % 50 ? run % 7 : 1020 + (run % 9));
      sender.sent(bytes, run);
      sender.flush(run);
      seen.waiting = Math.max(seen.waiting, receiver.receiver.early.size);
      while (receiver.receiver.count < sender.sender.count - 3) receiver.first([], run, () => {});
    }
    expect(seen.longest).toBeLessThan(limitBytes);
    expect(seen.waiting).toBeLessThanOrEqual(MAX_EARLY_PIECES);
    expect(Math.min(seen.delivered, seen.malformed)).toBeGreaterThan(RUNS / 50);
  });
}

fuzz("what a client sends on its lane harms nobody else", async (random) => {
  const { sim, room, honest, packets, seat } = await withLaneVandal();
  let vandal;
  for (let run = 0; run < RUNS; ) {
    if (vandal?.net.stats.lane !== "websocket") {
      vandal?.stopLoop();
      await vandal?.connection.leave();
      packets.length = 0;
      vandal = await seat();
    }
    for (let i = 0; i < 100; i++, run++) vandal.send(mutateBytes(packets[run % packets.length], random));
    await sim.advanceAsync(50);
  }
  expect(room.netcode.stats().refusals.malformed).toBeGreaterThan(RUNS / 10);
  expect([honest.net.status, honest.net.stats.corrections]).toEqual(["connected", 0]);
});
