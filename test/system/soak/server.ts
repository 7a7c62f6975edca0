// A game server in a process of its own, which takes orders from its parent and ends with it.

import { version } from "../../support/versions.js";
import { defineGames } from "./games.js";
import { reachableBytes } from "./memory.js";
import { defineRooms } from "./rooms.js";

const HOST = "127.0.0.1";
const { name, tickRate, directory, port = 0, redisPort } = JSON.parse(process.argv[2]);
process.on("disconnect", () => process.exit(1));

const v = version(name);
const fault = (text) => process.send({ fault: text });
const { rooms, counts } = defineRooms(v, defineGames(tickRate), { fault, record: directory && { directory } });

async function throughRedis() {
  const [{ RedisPresence }, { RedisDriver }] = [
    await import("@colyseus/redis-presence"),
    await import("@colyseus/redis-driver"),
  ];
  const address = { host: HOST, port: redisPort };
  return {
    presence: new RedisPresence(address),
    driver: new RedisDriver(address),
    publicAddress: `${HOST}:${port}`,
    selectProcessIdToCreateRoom: async () => v.core.matchMaker.processId,
  };
}

// With no pings, only the package's own limit ends a client that never reads.
const transport = new v.WebSocketTransport({ pingInterval: 0 });
const server = new v.core.Server({
  transport,
  greet: false,
  gracefullyShutdown: false,
  ...(redisPort && (await throughRedis())),
});
const live = new Set();
for (const [kind, Room] of Object.entries(rooms)) {
  server
    .define(kind, Room)
    .on("create", (room) => live.add(room))
    .on("dispose", (room) => live.delete(room));
}
await server.listen(port, HOST);

const roomOf = (id) => [...live].find(({ roomId }) => roomId === id);
const clientOf = (id) => [...live].flatMap(({ clients }) => [...clients]).find(({ sessionId }) => sessionId === id);
const orders = {
  port: () => transport.server.address().port,
  counts: () => counts,
  memory: reachableBytes,
  rooms: () => [...live].map(({ roomId }) => roomId),
  isConnected: (sessionId) => !!clientOf(sessionId),
  drop: (sessionId) => clientOf(sessionId)?.ref.terminate(),
  stall: (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
  forces: ({ roomId, sessionId }) => roomOf(roomId).forcesOn(sessionId),
  finish: () => server.gracefullyShutdown(false),
};
process.on("message", async ({ id, order, value }) => process.send({ id, answer: await orders[order](value) }));
process.send({ id: 0 });
