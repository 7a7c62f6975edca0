import { once } from "node:events";
import { createRequire } from "node:module";
import { networkInterfaces } from "node:os";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../datagrams/support.js";
import { launchChromium } from "./harness.js";

const require = createRequire(import.meta.url);
const { WebSocketServer } = createRequire(require.resolve("@colyseus/ws-transport"))("ws");

// A busy machine only ever makes the times in this file longer.

const online = Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal));

let [browser, script, server] = [];
beforeAll(async () => {
  const contents = `export { simulateLink } from "colyseus-netcode/debug";
    export { dialDatagrams } from "../../../client-sdk/connection/webrtc.js";`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  script = (await build({ stdin, bundle: true, write: false, globalName: "kit" })).outputFiles[0].text;
  server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  server.on("connection", (socket) => {
    socket.send("welcome");
    socket.on("message", (bytes) => (`${bytes}` === "bye" ? socket.close(4321) : socket.send(bytes)));
  });
  await once(server, "listening");
  browser = await launchChromium();
});
afterAll(async () => {
  await browser?.close();
  server?.close();
});

/** A page on a link. Its `dial()` gives a WebSocket once that has been welcomed. */
async function open(link) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.addScriptTag({ content: script });
  await page.evaluate(
    ([figures, url]) => {
      window.link = kit.simulateLink(figures);
      window.next = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
      window.dial = async () => {
        const socket = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
        await next(socket, "open");
        await next(socket, "message");
        return socket;
      };
    },
    [link, `ws://127.0.0.1:${server.address().port}`],
  );
  return page;
}

test("a WebSocket takes a round trip to open, and brings every message in order before its close", async () => {
  const page = await open({ up: { delayMs: 50, lossPercent: 10 }, down: { delayMs: 50, lossPercent: 10 } });
  const { openMs, heard, code } = await page.evaluate(async () => {
    const startMs = performance.now();
    const socket = await dial();
    const result = { openMs: performance.now() - startMs, heard: [] };
    socket.onmessage = ({ data }) => result.heard.push(...new Uint8Array(data));
    const reused = new Uint8Array(1);
    for (; reused[0] < 50; reused[0]++) {
      socket.send(reused);
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
    socket.send("bye");
    return { code: (await next(socket, "close")).code, ...result };
  });
  expect(openMs).toBeGreaterThan(95);
  expect([heard, code]).toEqual([[...Array(50).keys()], 4321]);
});

test("two WebSockets share the line's speed", async () => {
  const page = await open({ up: { rateKbit: 160 } });
  const tookMs = await page.evaluate(async () => {
    const sockets = [await dial(), await dial()];
    const startMs = performance.now();
    for (const socket of sockets) socket.send(new Uint8Array(10_000));
    await Promise.all(sockets.map((socket) => next(socket, "message")));
    return performance.now() - startMs;
  });
  // Each alone would take half as long.
  expect(tookMs).toBeGreaterThan(1000);
});

test.runIf(online)("datagrams take five round trips to open, are delayed, and are lost for good", async () => {
  const { server: udp } = await startServer();
  const page = await open({ up: { delayMs: 50 }, down: { delayMs: 50 } });
  await page.exposeFunction("signal", (offer) => {
    return new Promise((reply) => {
      const socket = udp.accept(offer, reply, { open() {}, close() {}, message: (bytes) => socket.send(bytes) });
    });
  });
  const { openMs, tripMs, heard } = await page.evaluate(async () => {
    const events = new EventTarget();
    const result = { heard: [] };
    const timed = async (name) => {
      const startMs = performance.now();
      await next(events, name);
      return performance.now() - startMs;
    };
    const socket = kit.dialDatagrams(async (offer) => socket.answer(await signal(offer)), {
      open: () => events.dispatchEvent(new Event("open")),
      message: ([byte]) => result.heard.push(byte) && events.dispatchEvent(new Event("message")),
      close() {},
    });
    result.openMs = await timed("open");
    link.setLink({ up: { lossPercent: 100 } });
    socket.send(Uint8Array.of(1));
    link.setLink({ up: { delayMs: 50 }, down: { delayMs: 50 } });
    socket.send(Uint8Array.of(2));
    result.tripMs = await timed("message");
    return result;
  });
  expect(openMs).toBeGreaterThan(480);
  expect(tripMs).toBeGreaterThan(45);
  expect(heard).toEqual([2]);
});
