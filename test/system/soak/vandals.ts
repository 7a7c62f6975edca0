import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { MESSAGE_TYPE } from "../../../src/wire/handshake.js";
import { contentOf, ENVELOPE, isOurs, unchecked } from "../../support/forge.js";
import { watchDials } from "../../support/lanes.js";
import { mutateBytes } from "../../support/mutate.js";
import { clientAt, until } from "./crowd.js";
import { PLAYERS } from "./players.js";

/** Joins like an honest client, and plays until the server has answered. It takes a second lane's secret, and never spends it. */
async function sneakIn({ v, games, kind, roomId }, port) {
  const room = await clientAt(v, port).joinById(roomId, { vandal: true });
  if (room.reconnection) room.reconnection.enabled = false;
  room.onMessage("bulk", () => {});
  const player = new PLAYERS[kind](games[kind], () => {});
  const sent = [];
  const send = room.connection.send.bind(room.connection);
  room.connection.send = (bytes) => {
    sent.push(Uint8Array.from(bytes));
    send(bytes);
  };
  const { urls } = watchDials(room, () => ({ close() {} }));
  player.attach(room);
  player.netcode.secondLane = true;
  await until("a vandal is let in", () => {
    player.update(performance.now());
    return player.progress > 0 && urls.length > 0;
  });
  room.connection.send = send;
  return { room, player, hello: sent.find(([opcode]) => opcode === 30), packets: sent.filter(isOurs) };
}

const isGone = async ({ server }, room) => !(await server.ask("isConnected", room.sessionId));

/** Sends damaged copies of its own packets and hellos, and payloads that no game expects. */
async function garble(target) {
  const { room, player, hello, packets } = await sneakIn(target, target.server.port);
  // Otherwise its own client's next message is out of order after a repeated hello, and ends the visit early.
  const { send } = room.connection;
  room.connection.send = (bytes) => send(unchecked(bytes));
  for (const payload of [null, "text", { origin: [1e308, 0, 0] }, JSON.parse("[".repeat(900) + "]".repeat(900))]) {
    player.net?.send("fire", payload);
  }
  for (let burst = 0; burst < 4 && room.connection.isOpen; burst++) {
    for (let i = 0; i < 100; i++) {
      room.sendBytes(MESSAGE_TYPE, mutateBytes(contentOf(packets[i % packets.length]), target.random));
    }
    room.connection.send(Uint8Array.of(30, ...mutateBytes(hello.subarray(1), target.random)));
    room.connection.send(hello);
    await sleep(100);
  }
  void room.leave();
  await until("a vandal has left", () => isGone(target, room));
}

/** Repeats a long packet, or its hello, until it is thrown out. */
async function flood(target) {
  const { room, hello, packets } = await sneakIn(target, target.server.port);
  const packet = contentOf(packets.at(-1));
  const long = Buffer.concat([Uint8Array.from(ENVELOPE), ...Array(Math.floor(4000 / packet.length)).fill(packet)]);
  const message = target.random() < 0.5 ? hello : long;
  await until("a flooding client is thrown out", () => {
    for (let i = 0; i < 200 && room.connection.isOpen; i++) room.connection.send(message);
    return isGone(target, room);
  });
}

/** One for each server, for the whole run, like the guests' proxies. */
const relays = new Map();

async function relayTo(port) {
  if (relays.has(port)) return relays.get(port);
  const sockets = [];
  const relay = createServer((client) => {
    const server = connect(port, "127.0.0.1");
    for (const socket of [client, server]) sockets.push(socket.on("error", () => {}));
    client.pipe(server).pipe(client);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return relays.set(port, { port: relay.address().port, sockets }).get(port);
}

/** Stops reading its socket, and stays until it is cut off. */
async function goDeaf(target) {
  const { port, sockets } = await relayTo(target.server.port);
  const { room } = await sneakIn(target, port);
  for (const socket of sockets) if (socket.remotePort === target.server.port) socket.unpipe().pause();
  room.send("deaf");
  await until("a client that never reads is cut off", () => isGone(target, room));
  for (const socket of sockets.splice(0)) socket.destroy();
}

/** Each takes the soak's own server and a room in it, and resolves once the room is rid of it. */
export const VANDALS = [garble, flood, goDeaf];
