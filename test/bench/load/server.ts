import { setTimeout as sleep } from "node:timers/promises";
import { core, WebSocketTransport } from "../colyseus.js";
import { mean, quantile, retainedBytes } from "../measure.js";
import { answer, games, HOST } from "./process.js";

const TICK_MS = 1000 / 60;
/** A loop may give up ticks after a hitch. Judging each stretch alone keeps that from counting for ever after. */
const STRETCH_TICKS = 120;

const rooms = [];
const sockets = [];
let idleBytes = 0;

/** How far each tick was behind the even schedule that the promptest one near it sets. */
function lateness(times: number[]): number[] {
  const offsets = times.map((time, tick) => time - tick * TICK_MS);
  return offsets.map((offset, tick) => {
    const first = tick - (tick % STRETCH_TICKS);
    return offset - Math.min(...offsets.slice(first, first + STRETCH_TICKS));
  });
}

function totals() {
  const sum = (items, read) => items.reduce((total, item) => total + read(item), 0);
  const { user, system } = process.cpuUsage();
  return {
    seconds: performance.now() / 1000,
    cpuUs: user + system,
    busyMs: performance.eventLoopUtilization().active,
    up: sum(sockets, (socket) => socket.bytesRead),
    down: sum(sockets, (socket) => socket.bytesWritten),
    shots: sum(rooms, (room) => room.tally.shots),
    hits: sum(rooms, (room) => room.tally.hits),
    mismatches: sum(rooms, (room) => room.tally.mismatches ?? 0),
  };
}

answer({
  async listen(side: string) {
    const transport = new WebSocketTransport();
    const server = new core.Server({ transport, greet: false, gracefullyShutdown: false });
    server.define("game", games[side].Room).on("create", (room) => rooms.push(room));
    await server.listen(0, HOST);
    transport.server.on("connection", (socket) => sockets.push(socket));
    idleBytes = retainedBytes();
    return transport.server.address().port;
  },

  async measure(seconds: number) {
    for (const { tally } of rooms) tally.tickTimes = [];
    const before = totals();
    await sleep(1000 * seconds);
    const after = totals();
    const tickTimes = rooms.map(({ tally }) => tally.tickTimes.splice(0));
    const players = rooms.reduce((count, room) => count + room.clients.length, 0);
    const elapsed = after.seconds - before.seconds;
    const perPlayer = (name: string) => (after[name] - before[name]) / elapsed / players;
    return {
      players,
      cpuUs: perPlayer("cpuUs"),
      busyShare: (after.busyMs - before.busyMs) / elapsed / 1000,
      up: perPlayer("up"),
      down: perPlayer("down"),
      shots: perPlayer("shots"),
      hits: perPlayer("hits"),
      mismatches: perPlayer("mismatches"),
      inputsPerPacket: mean(
        rooms.flatMap((room) => room.clients.map((client) => room.netcode?.clientStats(client).inputsPerPacket ?? 1)),
      ),
      tickRate: mean(tickTimes.map((times) => times.length)) / elapsed,
      lateMs: quantile(tickTimes.flatMap(lateness), 0.99),
    };
  },

  memory: (players: number) => ({
    retainedKb: (retainedBytes() - idleBytes) / players / 1000,
    residentMb: process.memoryUsage.rss() / 1e6,
  }),
});
