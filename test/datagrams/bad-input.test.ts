import { expect, onTestFinished, test, vi } from "vitest";
import { connect, connectUnruly, expectAlive } from "./clients.js";
import { OFFER, recorder, startServer, udpSocket, until } from "./support.js";

const ignore = () => {};
const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

test("the server sends nothing to an address that an offer names", async () => {
  const { server } = await startServer();
  const named = await udpSocket();
  const lines = `\r\nc=IN IP4 127.0.0.1\r\na=candidate:1 1 UDP 2147483647 127.0.0.1 ${named.port} typ host\r\n`;
  server.accept(OFFER + lines, ignore, recorder());
  await expectAlive(await connect(server, (offer) => offer + lines));
  expect(named.received).toEqual([]);
});

test.each([
  ["no string", { length: 1 }, "must be a string"],
  ["a huge one", OFFER + "\n".repeat(1e6), "at most 1024"],
  ["an empty one", "", "a=mid"],
  ["a short password", OFFER.replace("abcdefgh", ""), "a=ice-pwd"],
  ["a weak hash", OFFER.replace("sha-256", "sha-1"), "a=fingerprint"],
  ["a null in a field", OFFER.replace("abcd\n", "abcd\0\n"), "a=ice-ufrag"],
])("a malformed offer is refused: %s", async (_, offer, message) => {
  const { server } = await startServer();
  expect(() => server.accept(offer, ignore, recorder())).toThrow(message);
});

test("the server holds 1,024 sockets, and offers that are never completed expire", async () => {
  const { server } = await startServer();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const events = recorder();
  for (let i = 0; i < 1024; i++) server.accept(OFFER, ignore, events);
  expect(() => server.accept(OFFER, ignore, events)).toThrow("full");
  vi.advanceTimersByTime(10_000);
  vi.useRealTimers();
  expect(events).toMatchObject({ opens: 0, closes: 1024 });
  await expectAlive(await connect(server));
});

test("a socket that is closed at once gets no answer", async () => {
  const { server } = await startServer();
  const reply = vi.fn();
  server.accept(OFFER, reply, recorder()).close();
  await nextTurn();
  expect(reply).not.toHaveBeenCalled();
});

test.each([
  ["text", "hello"],
  ["a byte too many", new Uint8Array(1101)],
  ["a huge message", new Uint8Array(200_000)],
])("a client that sends %s loses its socket, and no other does", async (_, message) => {
  const { server } = await startServer();
  const bystander = await connect(server);
  const { channel, atServer } = await connectUnruly(server);
  channel.send(message);
  await until(() => atServer.closes);
  expect(atServer.messages).toEqual([]);
  await expectAlive(bystander);
});

test.each(["stays", "is closed just then"])(
  "a client floods a channel of its own while the server is busy, and its socket %s: nothing hangs",
  async (fate) => {
    const { server } = await startServer();
    const bystander = await connect(server);
    const { native, socket, atServer } = await connectUnruly(server);
    const extra = native.createDataChannel("extra");
    extra.onClosed(() => extra);
    const stayBusy = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    while (!extra.isOpen()) stayBusy(1);
    for (let i = 0; i < 3000; i++) extra.sendMessageBinary(Uint8Array.of(1));
    stayBusy(200);
    if (fate !== "stays") socket.close();
    await until(() => !extra.isOpen());
    expect(atServer).toMatchObject({ messages: [], closes: fate === "stays" ? 1 : 0 });
    await expectAlive(bystander);
  },
);
