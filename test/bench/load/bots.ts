import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../../src/base/hash.js";
import { clientOf } from "../../support/internals.js";
import { directionOf, muzzleOf, type Pilot } from "../arena.js";
import { sdk } from "../colyseus.js";
import { hands } from "../hands.js";
import { answer, games, HOST, SHOTS_A_SECOND } from "./process.js";

const FRAME_MS = 1000 / 60;
/** Bots draw in this many groups, out of step, as real players do. */
const GROUPS = 8;
const SHOT_EVERY_FRAMES = 60 / SHOTS_A_SECOND;

/** Makes a bot that decodes nothing answer the server as an honest client does, with the hashes of one that decodes. */
function borrowHashes(net, lender): void {
  const stop = clientOf(net).hooks.on("stamp", () => {
    stop();
    const { stream } = clientOf(net);
    const { history, digests } = clientOf(lender).stream.receiver;
    stream.receiver.digests.of = ({ timeMs }) => digests.of(history.frameAt(timeMs));
    // The lender may not have the newest frame yet. An honest client answers a check with silence.
    stream.check = () => {};
  });
}

/** `state` is what the bot aims by. */
function bot(pilot: Pilot, room, state, seed: number): (nowMs: number) => void {
  const nextControls = hands(seed);
  const random = seededRandom(~seed);
  let frames = seed;
  let victim: { x: number; y: number; z: number } | undefined;
  return (nowMs) => {
    const controls = { ...nextControls() };
    const own = state?.players?.get(room.sessionId);
    if (own && (!victim || victim === own || random() < 1 / 120)) {
      const victims = state.mobs ?? state.players;
      victim = [...victims.values()][Math.floor(random() * victims.size)];
    }
    if (own && victim && victim !== own) {
      const [x, y, z] = [victim.x - own.x, victim.y - own.y, victim.z - own.z];
      controls.yaw = Math.atan2(x, z) * 0.999;
      controls.pitch = Math.max(-1, Math.min(1, Math.atan2(y, Math.hypot(x, z)))) + controls.pitch / 10;
      if (++frames % SHOT_EVERY_FRAMES === 0) pilot.fire({ origin: muzzleOf(own), direction: directionOf(controls) });
    }
    pilot.frame(nowMs, controls);
  };
}

answer({
  async play({ side, port, rooms, players, drones }) {
    const client = new sdk.Client(`ws://${HOST}:${port}`);
    const seats = [];
    const { isStreamed } = games[side];
    const sharesEyes = drones > 0 && !isStreamed;
    for (let i = 0; i < rooms; i++) {
      const first = await client.create("game", { drones });
      seats.push({ room: first, eyes: first });
      for (let k = 1; k < players; k++) {
        const room = await client.joinById(first.roomId);
        // One process cannot decode a huge world a hundred times. The server sends it to each all the same.
        if (sharesEyes) room.serializer.setState = room.serializer.patch = () => {};
        seats.push({ room, eyes: sharesEyes ? first : room });
      }
    }
    await sleep(500);
    const pilots = new Map<object, Pilot>();
    for (const { room, eyes } of seats) {
      pilots.set(room, games[side].connect(room));
      if (side !== "ours" || room === eyes) continue;
      while (!clientOf(pilots.get(eyes).net).stream) await sleep(10);
      borrowHashes(pilots.get(room).net, pilots.get(eyes).net);
    }
    const bots = seats.map(({ room, eyes }, i) => {
      const pilot = pilots.get(room);
      return bot(pilot, room, isStreamed ? pilot.net.entities : eyes.state, i + 1);
    });
    for (let group = 0; group < GROUPS; group++) {
      let dueMs = performance.now() + (group * FRAME_MS) / GROUPS;
      const frame = () => {
        for (let i = group; i < bots.length; i += GROUPS) bots[i](performance.now());
        dueMs = Math.max(dueMs + FRAME_MS, performance.now());
        setTimeout(frame, dueMs - performance.now());
      };
      setTimeout(frame, dueMs - performance.now());
    }
  },
});
