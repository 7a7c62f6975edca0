import * as server from "colyseus";
import * as sdk from "colyseus.js";
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { simulateRoom } from "colyseus-netcode/testing";
import { game } from "../../example-room/arena/game.js";
import { ArenaRoom } from "../../example-room/arena/room.js";
import { duel } from "../../example-room/duel/game.js";
import { DuelRoom } from "../../example-room/duel/room.js";

const GAMES = {
  arena: {
    Room: ArenaRoom,
    connect: (room) => connectNetcode(room, game),
    input: (nowMs) => ({ forward: 1, yaw: nowMs / 1500 }),
  },
  duel: { Room: DuelRoom, connect: (room) => connectRollback(room, duel), input: () => ({ y: -1 }) },
};

/** Records one client against the bots, in virtual time and with the same luck each time, and gives the file's path. */
export async function recordMatch(kind, directory, { durationMs = 40_000, name = "Nova" } = {}) {
  const { Room, connect, input } = GAMES[kind];
  class Recorded extends Room {
    static netcodeOptions = { record: { directory } };
  }
  const { random } = Math;
  let seed = 1;
  Math.random = () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;
  const sim = await simulateRoom(Recorded, { server, sdk });
  const client = connect((await sim.join({ link: "broadband", options: { name } })).room);
  sim.everyFrame((nowMs) => client.update(nowMs, input(nowMs)));
  sim.advance(durationMs);
  await sim.dispose();
  Math.random = random;
  return sim.room.netcode.recording.path;
}
