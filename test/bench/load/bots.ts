import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../../src/base/hash.js";
import { clientOf } from "../../support/internals.js";
import { directionOf, muzzleOf, type Pilot } from "../arena.js";
import { sdk } from "../colyseus.js";
import { hands } from "../hands.js";
import { follow } from "./follower.js";
import { answer, games, HOST, SHOTS_A_SECOND } from "./process.js";

const FRAME_MS = 1000 / 60;
/** Bots draw in this many groups, out of step, as real players do. */
const GROUPS = 8;
const SHOT_EVERY_FRAMES = 60 / SHOTS_A_SECOND;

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

const bots: ((nowMs: number) => void)[] = [];
let frames = 0;

for (let group = 0; group < GROUPS; group++) {
  let dueMs = performance.now() + (group * FRAME_MS) / GROUPS;
  const frame = () => {
    for (let i = group; i < bots.length; i += GROUPS) bots[i](performance.now());
    frames++;
    dueMs = Math.max(dueMs + FRAME_MS, performance.now() - FRAME_MS);
    setTimeout(frame, dueMs - performance.now());
  };
  setTimeout(frame, dueMs - performance.now());
}

answer({
  /** Adds rooms. With `sharesEyes`, one bot in each decodes the state for all. The server sends it to each all the same. */
  async play({ side, port, rooms, players, drones, sharesEyes }) {
    const client = new sdk.Client(`ws://${HOST}:${port}`);
    const seats = [];
    for (let i = 0; i < rooms; i++) {
      const first = await client.create("game", { drones });
      seats.push({ room: first, eyes: first });
      for (let k = 1; k < players; k++) {
        const room = await client.joinById(first.roomId);
        if (sharesEyes) room.serializer.setState = room.serializer.patch = () => {};
        seats.push({ room, eyes: sharesEyes ? first : room });
      }
    }
    await sleep(500);
    const pilots = new Map<object, Pilot>();
    for (const { room, eyes } of seats) {
      const leader = side === "ours" && room !== eyes && pilots.get(eyes).net;
      while (leader && !clientOf(leader).stream?.receiver.history.newest) await sleep(10);
      pilots.set(room, leader ? follow(room, leader) : games[side].connect(room));
      const pilot = pilots.get(room);
      bots.push(bot(pilot, room, games[side].isStreamed ? pilot.net.entities : eyes.state, bots.length + 1));
    }
  },

  /** The bots' render frames a second. */
  async measure(seconds: number) {
    const [before, startMs] = [frames, performance.now()];
    await sleep(1000 * seconds);
    return (1000 * (frames - before)) / GROUPS / (performance.now() - startMs);
  },
});
