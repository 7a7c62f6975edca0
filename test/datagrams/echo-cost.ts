// The server's CPU time, on all its threads, to echo a message over datagrams and over `ws`.
// npx tsx test/datagrams/echo-cost.ts
import { fork } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { datagrams } from "colyseus-netcode/datagrams";
import { dialDatagrams } from "../../client-sdk/connection/webrtc.js";
import { LoopbackConnection } from "./loopback-connection.js";

const [CLIENTS, RATE, BYTES, SECONDS, PORT] = [50, 30, 200, 5, 42567];
const WebSocket = createRequire(createRequire(import.meta.url).resolve("@colyseus/ws-transport"))("ws");
const quiet = { open() {}, message() {}, close() {} };

async function serve() {
  let echoes = 0;
  const echo = (socket, bytes) => {
    echoes++;
    socket.send(bytes);
  };
  const server = datagrams({ port: PORT });
  const ws = new WebSocket.Server({ port: PORT, host: "127.0.0.1" });
  ws.on("connection", (socket) => socket.on("message", (bytes) => echo(socket, bytes)));
  process.on("disconnect", () => process.exit());
  process.on("message", ({ offer }) => {
    if (!offer) return process.send({ echoes, ...process.cpuUsage(), rss: process.memoryUsage.rss() });
    const events = { ...quiet, message: (bytes) => echo(socket, bytes) };
    const socket = server.accept(offer, (answer) => process.send(answer), events);
  });
  await once(ws, "listening");
  process.send("ready");
}

async function measure() {
  globalThis.RTCPeerConnection = LoopbackConnection;
  const server = fork(process.argv[1], ["serve"]);
  await once(server, "message");
  const ask = async (message = {}) => server.send(message) && (await once(server, "message"))[0];
  const cpuUs = (from, to) => to.user + to.system - from.user - from.system;
  const dials = {
    ws: (open) => new WebSocket(`ws://127.0.0.1:${PORT}`).on("open", open),
    datagrams(open) {
      const socket = dialDatagrams(async (offer) => socket.answer(await ask({ offer })), { ...quiet, open });
      return socket;
    },
  };

  for (const [name, dial] of Object.entries(dials)) {
    const sockets = [];
    const empty = await ask();
    while (sockets.length < CLIENTS) await new Promise((open) => sockets.push(dial(open)));
    const full = await ask();
    const timers = [];
    for (const socket of sockets) {
      timers.push(setInterval(() => socket.send(new Uint8Array(BYTES)), 1000 / RATE));
      await sleep(1);
    }
    await sleep(2000);
    const before = await ask();
    await sleep(SECONDS * 1000);
    const after = await ask();
    timers.forEach(clearInterval);
    for (const socket of sockets) socket.close();
    const echoUs = (cpuUs(before, after) / (after.echoes - before.echoes)).toFixed(0);
    const openMs = (cpuUs(empty, full) / CLIENTS / 1000).toFixed(1);
    const kB = ((full.rss - empty.rss) / CLIENTS / 1000).toFixed(0);
    console.log(`${name}: ${echoUs} µs for an echo, ${openMs} ms to open, ${kB} kB for each client`);
  }
  server.disconnect();
  process.exit();
}

await (process.argv[2] === "serve" ? serve() : measure());
