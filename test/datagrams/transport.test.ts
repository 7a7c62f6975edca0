import { expect, test } from "vitest";
import { dialDatagrams } from "../../client-sdk/connection/webrtc.js";
import { MAX_DATAGRAM_BYTES } from "../../src/wire/lane-socket.js";
import { connect, expectAlive } from "./clients.js";
import { freePort } from "./free-port.js";
import { OFFER, recorder, startServer, udpSocket, until } from "./support.js";

/** A server behind a relay at its public address, as behind NAT. The relay drops packets while `cut` is set. */
async function behindRelay() {
  const port = await freePort();
  const { server } = await startServer({ port, host: "127.0.0.1", publicAddress: "127.0.0.2" });
  const [front, back] = [await udpSocket(port, "127.0.0.2"), await udpSocket()];
  const relay = { server, cut: false, up: front.received, down: back.received };
  let client;
  front.socket.on("message", (bytes, from) => {
    client = from;
    if (!relay.cut) back.socket.send(bytes, port, "127.0.0.1");
  });
  back.socket.on("message", (bytes) => relay.cut || front.socket.send(bytes, client.port, client.address));
  return relay;
}
// Other systems have no 127.0.0.2.
const onLinux = test.runIf(process.platform === "linux");

test("clients share one port, and each gets only its own datagrams", async () => {
  const { server } = await startServer();
  const links = await Promise.all(Array.from({ length: 8 }, () => connect(server)));
  for (const [i, { client, socket }] of links.entries()) {
    client.send(Uint8Array.of(i));
    socket.send(Uint8Array.of(100 + i));
  }
  await until(() => links.every(({ atClient, atServer }) => atClient.messages.length && atServer.messages.length));
  for (const [i, { atClient, atServer }] of links.entries()) {
    expect(atServer).toMatchObject({ opens: 1, closes: 0, messages: [[i]] });
    expect(atClient).toMatchObject({ opens: 1, closes: 0, messages: [[100 + i]] });
  }
});

test("an offer is short, and names no address", async () => {
  const { offer } = await connect((await startServer()).server);
  expect(offer.length).toBeLessThan(256);
  expect(offer).not.toMatch(/candidate|127\.0/);
});

test("send copies just the bytes of a view, and drops a message over the limit", async () => {
  const { client, socket, atClient, atServer } = await connect((await startServer()).server);
  for (const end of [client, socket]) {
    const bytes = new Uint8Array(2000).fill(7, 10, 10 + MAX_DATAGRAM_BYTES);
    end.send(bytes.subarray(0, MAX_DATAGRAM_BYTES + 1));
    end.send(bytes.subarray(10, 10 + MAX_DATAGRAM_BYTES));
    bytes.fill(0);
  }
  await until(() => atClient.messages.length && atServer.messages.length);
  for (const { messages } of [atClient, atServer]) expect(messages).toEqual([Array(MAX_DATAGRAM_BYTES).fill(7)]);
});

test.each([
  ["client", "atClient", "atServer"],
  ["socket", "atServer", "atClient"],
])("closing the %s tells only the other end, once", async (end, own, other) => {
  const link = await connect((await startServer()).server);
  link[end].close();
  link[end].close();
  await until(() => link[other].closes);
  for (const socket of [link.client, link.socket]) socket.send(Uint8Array.of(1));
  expect([link[own].closes, link[other].closes, link.socket.unsentBytes]).toEqual([0, 1, 0]);
});

test("closing the server closes its sockets, refuses offers, and lets another take its port", async () => {
  const { server, port } = await startServer();
  const { atClient, atServer } = await connect(server);
  server.close();
  expect(atServer.closes).toBe(1);
  expect(() => server.accept(OFFER, () => {}, recorder())).toThrow("closed");
  await until(() => atClient.closes);
  await expectAlive(await connect((await startServer({ port })).server));
});

onLinux("the largest datagram is one packet, and goes by the public address", async () => {
  const relay = await behindRelay();
  const { socket, atClient } = await connect(relay.server);
  socket.send(new Uint8Array(MAX_DATAGRAM_BYTES));
  await until(() => atClient.messages.length);
  const largest = Math.max(...relay.down.map((packet) => packet.length));
  expect(largest).toBeGreaterThan(MAX_DATAGRAM_BYTES);
  // What IPv6 guarantees, less its own header and UDP's.
  expect(largest).toBeLessThanOrEqual(1280 - 48);
});

onLinux("a lost datagram is not sent again, and holds up no other", async () => {
  const relay = await behindRelay();
  const link = await connect(relay.server);
  relay.cut = true;
  link.socket.send(new Uint8Array(1000).fill(9));
  await until(() => relay.down.some((packet) => packet.length > 1000 && packet.length < 1150));
  relay.cut = false;
  for (let i = 1; i <= 20; i++) {
    link.socket.send(Uint8Array.of(i));
    await until(() => link.atClient.messages.length >= i);
  }
  expect(link.atClient.messages).toEqual(Array.from({ length: 20 }, (_, i) => [i + 1]));
});

onLinux("an outage holds 16 KiB and one datagram, and the socket works after it", async () => {
  const relay = await behindRelay();
  const link = await connect(relay.server);
  relay.cut = true;
  const unsentAfter = (datagrams) => {
    for (let i = 0; i < datagrams; i++) link.socket.send(new Uint8Array(1000));
    return link.socket.unsentBytes;
  };
  expect([16, 1, 5000].map(unsentAfter)).toEqual([0, 1000, 1000]);
  relay.cut = false;
  await expectAlive(link);
  expect(link.atClient.messages.filter((bytes) => bytes.length === 1000).length).toBeLessThan(20);
});

test("there is no socket where there is no WebRTC", () => {
  expect(dialDatagrams(() => {}, recorder())).toBeUndefined();
});
