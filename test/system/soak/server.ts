// A game server in a process of its own, which takes orders from its parent and ends with it.

import { Socket } from "node:net";
import { datagrams } from "colyseus-netcode/datagrams";
import { RoomLanes } from "../../../src/server/lane-room.js";
import { freePort } from "../../datagrams/free-port.js";
import { version } from "../../support/versions.js";
import { defineGames } from "./games.js";
import { reachableBytes } from "./memory.js";
import { defineRooms } from "./rooms.js";

const HOST = "127.0.0.1";
const { name, tickRate, directory, port = 0, redisPort, hasDatagrams } = JSON.parse(process.argv[2]);
process.on("disconnect", () => process.exit(1));

const v = version(name);
const fault = (text) => process.send({ fault: text });

/** The clients' channels that have not been closed. */
const channels = new Set();
async function countedDatagrams() {
  const udp = datagrams({ port: await freePort() });
  const accept = (...values) => {
    const channel = udp.accept(...values);
    channels.add(channel);
    return channel;
  };
  return { ...udp, accept };
}

const { rooms, counts } = defineRooms(v, defineGames(tickRate), {
  fault,
  record: directory && { directory },
  datagrams: hasDatagrams ? await countedDatagrams() : undefined,
});

/** Each room's secrets for second lanes. They are kept until they are empty, even if the room has gone. */
const secrets = new Set();
const { invite } = RoomLanes.prototype;
RoomLanes.prototype.invite = function (adopt) {
  secrets.add(this.secrets);
  return invite.call(this, adopt);
};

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
// Otherwise a matchmaking call on a slow link can meet the close of the idle connection that it reuses.
transport.server.keepAliveTimeout = 0;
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
const allClients = () => [...live].flatMap(({ clients }) => [...clients]);
const clientOf = (id) => allClients().find(({ sessionId }) => sessionId === id);

/** What second lanes hold: sockets that are no client's, channels, and secrets that are not yet spent. */
function heldByLanes() {
  for (const each of secrets) if (each.size === 0) secrets.delete(each);
  for (const channel of channels) if (channel.closed) channels.delete(channel);
  return {
    channels: channels.size,
    sockets: transport.wss.clients.size - allClients().length,
    secrets: [...secrets].reduce((sum, { size }) => sum + size, 0),
  };
}

/** Stops a client's first socket in both directions, or lets it flow again. */
function hold({ sessionId, isHeld }) {
  const socket = clientOf(sessionId).ref._socket;
  // Colyseus writes each patch over the last, so what waits here has to be a copy.
  socket.write = (bytes, ...rest) => Socket.prototype.write.call(socket, Buffer.from(bytes), ...rest);
  if (isHeld) socket.pause().cork();
  else socket.resume().uncork();
}

const orders = {
  port: () => transport.server.address().port,
  counts: () => counts,
  memory: reachableBytes,
  rooms: () => [...live].map(({ roomId }) => roomId),
  isConnected: (sessionId) => !!clientOf(sessionId),
  drop: (sessionId) => clientOf(sessionId)?.ref.terminate(),
  lane: ({ roomId, sessionId }) => roomOf(roomId).netcode.clientStats(sessionId).lane,
  heldByLanes,
  hold,
  stall: (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
  forces: ({ roomId, sessionId }) => roomOf(roomId).forcesOn(sessionId),
  rematch: (roomId) => roomOf(roomId).rematch(),
  finish: () => server.gracefullyShutdown(),
};
process.on("message", async ({ id, order, value }) => process.send({ id, answer: await orders[order](value) }));
process.send({ id: 0 });
