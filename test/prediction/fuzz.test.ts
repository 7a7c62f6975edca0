// Aims, predicted actions, owner-only fields and all that shared prediction adds to packets and stamps.
import { connectNetcode } from "colyseus-netcode/client";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { seededRandom } from "../../src/base/hash.js";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { readStamp, writeEntry, writeStamp } from "../../src/wire/stamp.js";
import { contentOf, isOurs, wrap } from "../support/forge.js";
import { mutateBytes, mutateJson } from "../support/mutate.js";
import { silenceWarnings, simulate } from "../support/range.js";
import { version } from "../support/versions.js";
import { definePitch, drive, FIELDS, pitchRoom } from "./pitch.js";

const RUNS = Number(process.env.FUZZ_RUNS ?? 3000);
const TIMEOUT_MS = 120_000 + RUNS * 20;

function step(car, input, context) {
  drive(car, input, context);
  if (input.fire) context.effect("shot", { origin: context.drawnPosition(), direction: [1, 0] });
}

const actions = { nudge: (car, by) => (car.vy += by) };
const game = definePitch({
  actions: { nudge: z.number().min(-1).max(1) },
  cars: { ownerOnly: ["gold"], predict: { fields: FIELDS, shared: true, step, actions } },
});

async function match() {
  silenceWarnings();
  const v = version("0.16");
  const { sim, room, join } = await simulate(v, pitchRoom(v, game), game);
  room.onUncaughtException = vi.fn();
  room.add("balls", "ball", { x: 3 });
  room.netcode.onTick(({ tick }) => room.state.cars.forEach((car) => void (car.gold = [tick >> 3])));
  const [other, player] = [await join({ joinOptions: { y: 20 } }), await join()];
  const listen = () => {
    player.net.on("error", () => player.errors++);
    player.net.on("effect", ({ own }) => own && player.net.send("nudge", 0));
  };
  player.errors = 0;
  player.input = { driveX: 0.5, fire: true };
  return { sim, room, other, player, listen };
}

test(
  "mutated aims and actions throw nothing in a shared room, and cost nobody else a tick",
  async () => {
    const { sim, room, other, player, listen } = await match();
    const steps = new Map();
    let shots = 0;
    room.netcode.onInput(({ sessionId }) => steps.set(sessionId, (steps.get(sessionId) ?? 0) + 1));
    room.netcode.onEffect("shot", (_, shot, seen) => seen.confirmHitscan(shot) && shots++);
    const random = seededRandom(1);
    let sent = 0;
    player.connection.tamper((bytes) => {
      if (!isOurs(bytes)) return [bytes];
      sent += 4;
      return Array.from({ length: 4 }, () =>
        wrap(random() < 0.2 ? contentOf(bytes) : mutateBytes(contentOf(bytes), random)),
      );
    });
    while (sent < RUNS) {
      player.net.dispose();
      player.net = connectNetcode(player.connection.room, game);
      listen();
      sim.advance(1000);
    }
    expect(room.onUncaughtException).not.toHaveBeenCalled();
    expect(shots).toBeGreaterThan(10);
    expect(room.netcode.clientStats(player.id).refusals.malformed).toBeGreaterThan(RUNS / 10);
    expect(steps.get(player.id)).toBeLessThanOrEqual(steps.get(other.id));
    expect(room.netcode.clientStats(other.id).refusals).toEqual({});
    expect(FIELDS.every((field) => Number.isFinite(room.state.cars.get(player.id)[field]))).toBe(true);
  },
  TIMEOUT_MS,
);

test(
  "mutated stamps of a shared room end in an error or in play, never in a hang or a throw",
  async () => {
    const { sim, room, other, player, listen } = await match();
    const random = seededRandom(2);
    const keys = new Set();
    const client = room.clients.getById(player.id);
    const sendBytes = client.sendBytes.bind(client);
    let sent = 0;
    other.onFrame = (nowMs) => (other.input = { driveY: Math.sin(nowMs) });
    client.sendBytes = (type, bytes) => {
      sendBytes(type, bytes);
      if (bytes[0] % 2 === 0) return;
      const { extras = {}, elapsedMs } = readStamp(new ByteReader(Uint8Array.from(bytes)));
      for (let copy = 0; copy < 5; copy++, sent++) {
        const writer = new ByteWriter();
        writeStamp(writer, { elapsedMs, inputs: 0, actions: 0 });
        for (const [key, value] of Object.entries(extras)) {
          keys.add(key);
          writeEntry(writer, key, random() < 0.3 ? mutateJson(value, random) : value);
        }
        sendBytes("__n", random() < 0.1 ? Uint8Array.from(mutateBytes(writer.bytes(), random)) : writer.bytes());
      }
    };
    while (sent < RUNS) {
      player.net.dispose();
      player.net = connectNetcode(player.connection.room, game);
      listen();
      sim.advance(300);
    }
    expect([...keys]).toEqual(expect.arrayContaining(["shared", "held", "owned", "exact", "ownerOnly"]));
    expect(player.errors).toBeGreaterThan(RUNS / 300);
    expect(Object.keys(Object.prototype)).toEqual([]);
  },
  TIMEOUT_MS,
);
