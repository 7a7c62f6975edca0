import { expect } from "vitest";
import { ByteWriter } from "../../src/wire/bytes.js";
import { MESSAGE_TYPE } from "../../src/wire/handshake.js";
import { arena, duel, restless } from "./fixtures.js";

/** Numbers become varints, and objects JSON. */
export function message(...parts) {
  const writer = new ByteWriter();
  for (const part of parts) typeof part === "number" ? writer.varint(part) : writer.json(part);
  return writer.bytes();
}

/** An honest player, and one whose messages the test writes. */
export async function withCheat(game = duel()) {
  const room = await arena(game);
  const honest = await room.join({ link: "broadband", input: restless(1) });
  const cheat = await room.join();
  room.sim.advance(1000);
  cheat.hidden = true;
  room.sim.advance(100);
  const send = (bytes) => cheat.player.room.sendBytes(MESSAGE_TYPE, bytes);
  const expectHonestUnharmed = (matches = 1) => {
    const { lateInputs, connected, silent, refusals, desyncs, snapshots } = room.server.clientStats(honest.id);
    expect([connected, silent, refusals, desyncs, snapshots]).toEqual([true, false, {}, 0, matches]);
    room.finish();
    expect([lateInputs < 3 * matches, honest.match.world, room.errors]).toEqual([true, room.server.world, []]);
  };
  return { ...room, cheat, send, stats: () => room.server.clientStats(cheat.id), expectHonestUnharmed };
}
