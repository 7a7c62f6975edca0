import { once } from "node:events";
import { createRequire } from "node:module";
import { connectNetcode } from "colyseus-netcode/client";
import { startProxy } from "colyseus-netcode/testing";
import { expect, onTestFinished, test } from "vitest";
import { live, until } from "../compat/live.js";
import { defineRange, fireAtTarget, ping, rangeRoom, withTarget as setup } from "../support/range.js";
import { version, versions } from "../support/versions.js";

const require = createRequire(import.meta.url);
const { WebSocket, WebSocketServer } = createRequire(require.resolve("@colyseus/ws-transport"))("ws");
const game = defineRange();

test.each(versions)("on $name, a real socket's pongs expose a page that delays what arrives", async (v) => {
  const served = await live(v, rangeRoom(v, game, { setup }), game);
  const cheat = await served.join({ link: ping(60) });
  const { ws } = cheat.room.connection.transport;
  const { onmessage } = ws;
  ws.onmessage = (event) => setTimeout(() => ws.readyState === 1 && onmessage(event), 300);
  cheat.onFrame = () => fireAtTarget({ ...cheat, fired: [] });
  await until(() => served.room.shots.at(-1)?.verdict.adjusted === "latency");
  const { askedMs, grantedMs } = served.room.shots.at(-1).verdict;
  expect(grantedMs).toBeLessThan(askedMs);
});

/** Ends WebSockets, as some gateways do: it answers each side's pings itself, and passes on only messages. */
async function startGateway(port) {
  const gateway = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  gateway.on("connection", (client, { url }) => {
    const server = new WebSocket(`ws://127.0.0.1:${port}${url}`);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.on("message", (data) => to.send(data));
      from.on("close", () => to.terminate());
    }
  });
  await once(gateway, "listening");
  onTestFinished(() => gateway.close());
  return gateway.address().port;
}

test("behind a gateway that answers pings itself, the ping is the player's own", async () => {
  const v = version("0.16");
  const { server } = await live(v, rangeRoom(v, game, { setup }), game);
  const proxy = await startProxy({ target: await startGateway(server.port), link: ping(200) });
  onTestFinished(() => proxy.close());
  const urlBuilder = ({ href }) => (href.startsWith("ws") ? href.replace(`:${server.port}`, `:${proxy.port}`) : href);
  const room = await new v.sdk.Client(`ws://127.0.0.1:${server.port}`, { urlBuilder }).joinOrCreate("game");
  const net = connectNetcode(room, game);
  const loop = setInterval(() => net.update(performance.now()), 16);
  onTestFinished(() => clearInterval(loop));
  await until(() => net.stats.tier !== "full");
  expect(net.stats.pingMs).toBeGreaterThan(150);
});
