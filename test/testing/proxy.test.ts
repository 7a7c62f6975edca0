import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { startProxy } from "colyseus-netcode/testing";
import { describe, expect, it, onTestFinished } from "vitest";

async function proxied(onConnection, link, options = {}) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    onConnection(socket.on("error", () => {})),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = await startProxy({ target: server.address().port, link, ...options });
  onTestFinished(async () => {
    await proxy.close();
    server.close();
  });
  const dial = () => connect({ host: "127.0.0.1", port: proxy.port, noDelay: true }).on("error", () => {});
  return { server, proxy, dial };
}

const echo = (socket) => socket.pipe(socket);
const closed = (socket) => new Promise((resolve) => socket.resume().once("close", resolve));

async function roundTripMs(socket) {
  const startMs = performance.now();
  socket.write("x");
  await once(socket, "data");
  return performance.now() - startMs;
}

describe("the proxy", () => {
  it.each([
    ["mobile", 12_000_000],
    ["weak", 1_000_000],
  ])("keeps every byte in order over %s, and ends the stream after the last", async (link, bytes) => {
    const { dial } = await proxied(echo, link);
    const sent = randomBytes(bytes);
    const socket = dial();
    socket.end(sent);
    expect((await buffer(socket)).equals(sent)).toBe(true);
  });

  // A busy machine only ever makes these longer.
  it("never delivers early, and changes the link of an open connection", async () => {
    const { dial, proxy } = await proxied(echo, "broadband");
    const socket = dial();
    expect(await roundTripMs(socket)).toBeGreaterThanOrEqual(70);
    proxy.setLink("lopsided");
    expect(await roundTripMs(socket)).toBeGreaterThanOrEqual(150);
  });

  it("stops reading from a sender whose data it cannot pass on", async () => {
    const { dial } = await proxied(echo, { up: { delayMs: 60_000 } });
    const socket = dial();
    const megabyte = Buffer.alloc(2 ** 20);
    let taken = 0;
    for (; taken < 200; taken++) {
      const written = new Promise((resolve) => socket.write(megabyte, () => resolve(true)));
      if (!(await Promise.race([written, sleep(300)]))) break;
    }
    expect(taken).toBeLessThan(100);
  });

  it("passes on a connection that breaks at either end", async () => {
    const { dial, server } = await proxied((socket) => socket.on("end", () => socket.end()), "broadband");
    for (const broken of [0, 1]) {
      const client = dial();
      const [[far]] = await Promise.all([once(server, "connection"), once(client, "connect")]);
      const ends = [client, far];
      ends[broken].resetAndDestroy();
      await closed(ends[1 - broken]);
      expect(ends[1 - broken].destroyed).toBe(true);
    }
  });

  it("closes a client whose target is down, and says so", async () => {
    const errors = [];
    const { dial, server } = await proxied(echo, "clean", { onUnreachable: (error) => errors.push(error.code) });
    await once(server.close(), "close");
    await closed(dial());
    expect(errors).toEqual(["ECONNREFUSED"]);
  });

  it("breaks open connections when it closes", async () => {
    const { dial, proxy } = await proxied(echo, "clean");
    const socket = dial();
    await roundTripMs(socket);
    await Promise.all([proxy.close(), closed(socket)]);
    expect(socket.destroyed).toBe(true);
  });

  it("names a port that is taken or impossible", async () => {
    const { proxy, server } = await proxied(echo, "clean");
    const target = server.address().port;
    await expect(startProxy({ target, port: proxy.port, link: "clean" })).rejects.toThrow("is in use");
    await expect(startProxy({ target: 1.5, link: "clean" })).rejects.toThrow("target port is 1.5");
    expect(() => proxy.setLink("dialup")).toThrow('no link named "dialup"');
  });
});
