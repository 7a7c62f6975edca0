import { networkInterfaces } from "node:os";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { recorder, startServer } from "../../datagrams/support.js";
import { launchChromium } from "./harness.js";

// Chromium needs no flag or permission, but it starts no WebRTC on a machine that has nothing but loopback.
const online = Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal));

let [browser, script] = [];
beforeAll(async () => {
  const contents = `export { dialDatagrams } from "../../../client-sdk/connection/webrtc.js";`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  script = (await build({ stdin, bundle: true, write: false, globalName: "lane" })).outputFiles[0].text;
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** A page that has dialled. It keeps its socket in `window.socket`, and what that tells it in `window.heard`. */
async function dial(changeAnswer = (answer) => answer) {
  const { server } = await startServer();
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  const link = { page, atServer: recorder(), heard: () => page.evaluate(() => window.heard) };
  await page.exposeFunction("signal", (offer) => {
    link.offer = offer;
    return new Promise((reply) => (link.socket = server.accept(offer, reply, link.atServer))).then(changeAnswer);
  });
  await page.addScriptTag({ content: script });
  await page.evaluate(() => {
    window.heard = [];
    window.socket = lane.dialDatagrams(async (offer) => socket.answer(await signal(offer)), {
      open: () => heard.push("open"),
      message: (bytes) => heard.push([...bytes]),
      close: () => heard.push("close"),
    });
    socket.send(Uint8Array.of(0));
  });
  return link;
}

async function connect() {
  const link = await dial();
  await expect.poll(link.heard).toEqual(["open"]);
  await expect.poll(() => link.atServer.opens).toBe(1);
  return link;
}

test.runIf(online)("datagrams cross both ways, and the page hears the server close", async () => {
  const { page, offer, socket, atServer, heard } = await connect();
  expect(offer.length).toBeLessThan(256);
  const largest = Array(1100).fill(7);
  await page.evaluate(() => [1101, 1100].map((length) => socket.send(new Uint8Array(length).fill(7))));
  await expect.poll(() => atServer.messages).toEqual([largest]);
  socket.send(Uint8Array.from(largest));
  await expect.poll(heard).toEqual(["open", largest]);
  socket.close();
  await expect.poll(heard).toEqual(["open", largest, "close"]);
});

test.runIf(online)("a burst does not pile up in the page, and the server hears the page close", async () => {
  const { page, atServer, heard } = await connect();
  const unsentBytes = await page.evaluate(() => {
    for (let i = 0; i < 5000; i++) socket.send(new Uint8Array(1000));
    return socket.unsentBytes;
  });
  expect(unsentBytes).toBe(5000);
  await page.evaluate(() => socket.close());
  await expect.poll(() => atServer.closes).toBe(1);
  expect(await heard()).toEqual(["open"]);
});

test("a malformed answer closes the socket", async () => {
  const { heard } = await dial(() => "nonsense");
  await expect.poll(heard).toEqual(["close"]);
});
