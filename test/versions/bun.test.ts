import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { until, watchConsole } from "../compat/live.js";
import { version } from "../support/versions.js";
import { largeWorld, range } from "./bun-games.js";
import { installed } from "./installed.js";

const HOST = "127.0.0.1";
let bun;
let port;

beforeAll(async () => {
  const values = ["--no-install", "test/versions/bun-server.ts"];
  const env = { ...process.env, DO_NOT_TRACK: "1" };
  bun = spawn(installed("bun/node_modules/.bin/bun"), values, { env, stdio: ["pipe", "pipe", "inherit"] });
  let printed = "";
  bun.stdout.on("data", (text) => (printed += text));
  port = Number((await until(() => printed.match(/port (\d+)\n/)))[1]);
});

afterAll(() => bun.kill("SIGKILL"));

async function join(name, at = port) {
  const room = await new (version("0.17").sdk.Client)(`ws://${HOST}:${at}`).create(name);
  room.reconnection.enabled = false;
  return room;
}

function everyFrame(draw) {
  const timer = setInterval(() => draw(performance.now()), 16);
  onTestFinished(() => clearInterval(timer));
}

/** A relay in front of Bun. Each pair of `sockets` knows the text that its client has sent. */
async function startRelay() {
  const sockets = [];
  const relay = createServer((client) => {
    const pair = { client, server: connect(port, HOST), text: "" };
    sockets.push(pair);
    for (const socket of [client, pair.server]) socket.on("error", () => {});
    client.pipe(pair.server).pipe(client);
    client.on("data", (bytes) => (pair.text += bytes));
  }).listen(0, HOST);
  await once(relay, "listening");
  onTestFinished(() => {
    for (const { client } of sockets) client.destroy();
    relay.close();
  });
  return { sockets, relayPort: relay.address().port };
}

test("on Bun, a moving player's shots are tested against what it drew", async () => {
  const lines = watchConsole();
  const room = await join("range");
  const net = connectNetcode(room, range);
  const verdicts = [];
  room.onMessage("verdict", (verdict) => verdict.exact && verdicts.push(verdict));
  everyFrame((nowMs) => {
    net.update(nowMs, { run: 0.2 });
    const [own, target] = [net.entities.players.get(room.sessionId), net.entities.targets.get("target")];
    if (own && target) net.send("fire", { origin: [own.x, 0], direction: [target.x - own.x, 10], drawnX: target.x });
  });
  await until(() => verdicts.length >= 60);
  expect(verdicts.filter(({ hit, drawnX, testedX }) => !hit || drawnX !== testedX)).toEqual([]);
  expect([room.state.players.get(room.sessionId).x > 0, lines]).toEqual([true, []]);
});

test("on Bun, nothing is dropped behind a world that is over the backpressure limit", async () => {
  const lines = watchConsole();
  const { sockets, relayPort } = await startRelay();
  const room = await join("large", relayPort);
  const ticks = [];
  room.onMessage("tick", (tick) => ticks.push(tick));
  for (const { server } of sockets) server.unpipe().pause();
  const match = connectRollback(room, largeWorld, { maxPredictionTicks: 0 });
  await new Promise((resolve) => setTimeout(resolve, 1500));
  for (const { client, server } of sockets) server.pipe(client);
  everyFrame((nowMs) => match.update(nowMs, { run: 1 }));
  await until(() => match.status === "running" && match.world.sum > 0);

  expect(ticks.at(-1).mostBytes).toBeGreaterThan(1024 * 1024);
  expect(ticks.map(({ tick }) => tick)).toEqual(ticks.map((_, index) => index + 1));
  expect([match.players, lines]).toEqual([[room.sessionId], []]);
});

test("on Bun, a second lane carries play past a first that has stalled", async () => {
  const lines = watchConsole();
  const { sockets, relayPort } = await startRelay();
  const room = await join("range", relayPort);
  const { client, server } = sockets.find(({ text }) => text.includes(`sessionId=${room.sessionId}`));
  const net = connectNetcode(room, range);
  net.secondLane = true;
  everyFrame((nowMs) => net.update(nowMs, { run: 0.2 }));
  const play = async (inputs) => {
    const dealtWith = () => net.stats.inputs - net.stats.pendingInputs;
    const start = dealtWith();
    await until(() => dealtWith() > start + inputs);
  };
  await play(240);
  for (const socket of [client, server]) socket.unpipe().pause();
  await play(60);
  client.pipe(server).pipe(client);
  await play(30);
  expect([net.status, net.stats.lane, lines]).toEqual(["connected", "websocket", []]);
});
