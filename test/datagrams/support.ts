import { createSocket } from "node:dgram";
import { once } from "node:events";
import { datagrams } from "colyseus-netcode/datagrams";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./free-port.js";

export const until = (condition) => expect.poll(condition, { timeout: 60_000, interval: 5 }).toBeTruthy();

/** A UDP socket on loopback that keeps what it receives, and closes with the test. */
export async function udpSocket(port = 0, host = "127.0.0.1") {
  const socket = createSocket("udp4").bind(port, host);
  await once(socket, "listening");
  const received = [];
  socket.on("message", (bytes) => received.push(bytes));
  onTestFinished(() => void socket.close());
  return { socket, received, port: socket.address().port };
}

export async function startServer(options = {}) {
  const port = options.port ?? (await freePort());
  const server = datagrams({ port, ...options });
  onTestFinished(() => server.close());
  return { server, port };
}

/** Lane events that keep what they are told. */
export function recorder() {
  const events = {
    opens: 0,
    closes: 0,
    messages: [],
    open: () => events.opens++,
    close: () => events.closes++,
    message: (bytes) => events.messages.push([...bytes]),
  };
  return events;
}

export const OFFER = [
  "a=ice-ufrag:abcd",
  "a=ice-pwd:abcdefghijklmnopqrstuvwx",
  `a=fingerprint:sha-256 ${Array(32).fill("AB").join(":")}`,
  "a=mid:0",
].join("\n");
