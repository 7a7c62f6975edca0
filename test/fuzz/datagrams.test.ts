import { setImmediate } from "node:timers/promises";
import { expect } from "vitest";
import { connect, expectAlive } from "../datagrams/clients.js";
import { OFFER, recorder, startServer, udpSocket } from "../datagrams/support.js";
import { mutateBytes, pickFrom } from "../support/mutate.js";
import { fuzz, RUNS } from "./harness.js";

fuzz("offers are refused before native code or taken, and harm no other client", async (random) => {
  const { server } = await startServer();
  const bystander = await connect(server);
  const longest = OFFER.replace("abcd\n", `${"u".repeat(256)}\n`).replace(/pwd:.*/, `pwd:${"p".repeat(256)}`);
  let taken = 0;
  for (let run = 0; run < RUNS; run++) {
    const offer = Buffer.from(mutateBytes(Buffer.from(pickFrom([OFFER, longest], random)), random)).toString("latin1");
    try {
      server.accept(offer, () => {}, recorder()).close();
      taken++;
    } catch (error) {
      if (!error.message.startsWith("A datagram offer")) throw error;
    }
    if (run % 100 === 0) await setImmediate();
  }
  expect(taken).toBeGreaterThan(RUNS / 50);
  expect(taken).toBeLessThan(RUNS / 2);
  await expectAlive(bystander);
});

fuzz("datagrams from a stranger get no reply, and harm no client", async (random) => {
  const { server, port } = await startServer();
  const bystander = await connect(server);
  const stranger = await udpSocket();
  const stun = `000100242112a442${"01".repeat(12)}00060008616263643a78797a00080014${"02".repeat(20)}`;
  const packets = [stun, `16fefd${"00".repeat(60)}`, ""].map((hex) => Buffer.from(hex, "hex"));
  const send = (bytes) => new Promise((resolve) => stranger.socket.send(bytes, port, "127.0.0.1", resolve));
  for (let run = 0; run < RUNS; run++) await send(mutateBytes(pickFrom(packets, random), random));
  await send(Buffer.alloc(9000, 1));
  await expectAlive(bystander);
  expect(stranger.received).toEqual([]);
});
