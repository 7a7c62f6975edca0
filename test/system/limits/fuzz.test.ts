// The decoders that have no fuzzer beside their own tests. `npm run fuzz` runs all of them, a million times each.

import { connectKillCam, connectNetcode, connectRollback } from "colyseus-netcode/client";
import { inspectShots } from "colyseus-netcode/debug";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../../src/base/hash.js";
import { ByteReader, ByteWriter } from "../../../src/wire/bytes.js";
import { HELLO_OPCODE, REPLY } from "../../../src/wire/handshake.js";
import { readStamp, writeEntry, writeStamp } from "../../../src/wire/stamp.js";
import { arena, duel, restless } from "../../rollback/fixtures.js";
import { overhear as overhearRoom } from "../../support/forge.js";
import { mutateBytes, mutateJson, pickFrom } from "../../support/mutate.js";
import { defineRange, fireAtTarget, silenceWarnings, simulateRange, strafe, walk } from "../../support/range.js";

const RUNS = Number(process.env.FUZZ_RUNS ?? 2000);
const TIMEOUT_MS = 120_000 + RUNS * 20;

function framed(first, value) {
  const writer = new ByteWriter();
  writer.byte(first);
  writer.json(value ?? null);
  return writer.bytes();
}

/** Damages the bytes or the JSON of a hello or a reply. */
function mutateGreeting(bytes, random) {
  if (random() < 0.3) return Uint8Array.of(bytes[0], ...mutateBytes(bytes.subarray(1), random));
  return framed(bytes[0], mutateJson(new ByteReader(bytes, 1).json(), random));
}

/** A joined room with no server behind it. It keeps what it is given, and `deliver` plays the server. */
function deadRoom({ roomId, sessionId, state }) {
  const room = { roomId, sessionId, state, sendBytes() {}, onLeave() {}, hello: undefined, deliver: undefined };
  Object.assign(room, { dispatchMessage() {}, serializer: { patch() {} } });
  room.deliver = (bytes) => room.dispatchMessage("__n", bytes);
  room.connection = { isOpen: true, send: (bytes) => (room.hello = Uint8Array.from(bytes)) };
  room.reply = (welcome) => framed(REPLY, { id: new ByteReader(room.hello, 1).json().id, welcome });
  return room;
}

/** Joins a plain client, and keeps all that the room sends it once `connect` has said hello. */
async function overhear(sim, connect) {
  const { room } = await sim.join();
  const heard = [];
  const client = connect(room);
  overhearRoom(room, (bytes) => heard.push(bytes));
  const stop = sim.everyFrame((nowMs) => client.update(nowMs, { jump: true }));
  const welcome = () => new ByteReader(heard[0], 1).json().welcome;
  return { room, client, heard, welcome, stop };
}

function jumpy(player, input, context) {
  context.effect("step");
  walk(player, input, context);
}
const range = defineRange({ tickRate: 20, step: jumpy });
const fight = duel({ tickRate: 20 });
const KINDS = {
  "state-sync": { open: () => simulateRange({ game: range }), connect: (room) => connectNetcode(room, range) },
  rollback: { open: () => arena(fight), connect: (room) => connectRollback(room, fight) },
};

describe.each(Object.keys(KINDS))("the handshake of a %s room", (kind) => {
  const { open, connect } = KINDS[kind];

  test(
    "answers or counts each mutated hello, and harms nobody",
    async () => {
      const { sim, join } = await open();
      const thrown = [];
      sim.room.onUncaughtException = (error) => thrown.push(error);
      const honest = await join({ fps: 20, input: restless(1) });
      const decoy = deadRoom({});
      connect(decoy);
      const outcomes = new Set();
      const vandals = [];
      for (let i = 0; i < 10; i++) {
        const { room } = await sim.join();
        room.onMessage("*", (_type, bytes) => {
          if (bytes[0] === REPLY && bytes.length > 1)
            outcomes.add(new ByteReader(bytes, 1).json().error?.slice(0, 10) ?? "welcome");
        });
        vandals.push(room);
      }
      const random = seededRandom(1);
      expect(decoy.hello[0]).toBe(HELLO_OPCODE);
      // Just under the limit on hellos.
      for (let run = 0; run < RUNS; sim.advance(70)) {
        for (const room of vandals) room.connection.send(mutateGreeting(decoy.hello, random));
        run += vandals.length;
      }
      expect([...outcomes].sort()).toEqual(["The client", "The defini", "The room u", "welcome"]);
      // In a match, each join is a rollback, and so a correction.
      const harm = honest.net?.stats.corrections ?? honest.match.stats.desyncs;
      expect([thrown, sim.room.clients.length, harm]).toEqual([[], 11, 0]);
    },
    TIMEOUT_MS,
  );

  test(
    "ends in an error or in play after a mutated reply, never in a hang or a throw",
    async () => {
      const { sim } = await open();
      const { room, heard, welcome } = await overhear(sim, connect);
      sim.advance(200);
      const random = seededRandom(2);
      let failed = 0;
      for (let run = 0; run < RUNS; run++) {
        const dead = deadRoom(room);
        const client = connect(dead);
        let hasFailed = false;
        client.on("error", () => (hasFailed = true));
        dead.deliver(mutateGreeting(dead.reply(welcome()), random));
        for (let i = 1; i < 4; i++) {
          dead.deliver(heard[i]);
          client.update(i * 50);
        }
        if (hasFailed) failed++;
      }
      expect(failed).toBeGreaterThan(RUNS / 20);
      expect(failed).toBeLessThan(RUNS);
    },
    TIMEOUT_MS,
  );
});

describe("a client that is sent mutated", () => {
  /** The stamps of a short game with a shot, its report, a kill cam, effects, an event and a cut. */
  async function film() {
    const options = { inspectShots: true };
    const { sim, room: server } = await simulateRange({ game: range, options });
    const target = server.addTarget("target");
    strafe(server, target);
    const { room, client, heard, welcome } = await overhear(sim, KINDS["state-sync"].connect);
    connectKillCam(client);
    sim.advance(300);
    fireAtTarget({ net: client, id: room.sessionId, fired: [] });
    sim.advance(50);
    server.netcode.killCam(room.sessionId, room.sessionId, { durationMs: 200, data: { with: "rifle" } });
    server.netcode.cut(target);
    server.netcode.emit("bang", [1]);
    sim.advance(400);
    const stamps = heard.slice(1).map((bytes) => readStamp(new ByteReader(bytes)));
    const extras = Object.assign({}, ...stamps.map((stamp) => stamp.extras));
    extras.killCam &&= Buffer.concat(stamps.flatMap((stamp) => stamp.extras?.killCam?.[2] ?? []));
    return { room, welcome: welcome(), first: stamps[0], extras };
  }

  /** `exact` is written plainly, as `writeStamp` would look into its items. */
  function stampBytes({ extras, ...stamp }) {
    const writer = new ByteWriter();
    const { exact, ...others } = extras instanceof Object ? extras : {};
    writeStamp(writer, { ...stamp, extras: others });
    if (exact !== undefined) writeEntry(writer, "exact", exact);
    return writer.bytes();
  }

  async function fuzz(seed, mutate, damage = (bytes, _random) => bytes) {
    silenceWarnings();
    const { room, welcome, first, extras } = await film();
    expect(Object.keys(extras)).toEqual(expect.arrayContaining(["killCam", "shots", "cuts", "events", "effects"]));
    const random = seededRandom(seed);
    const seen = { errors: 0, clips: 0, reports: 0 };
    for (let run = 0; run < RUNS; run++) {
      const dead = deadRoom(room);
      const net = connectNetcode(dead, range);
      const log = inspectShots(net);
      net.on("error", () => seen.errors++);
      connectKillCam(net).on("start", () => seen.clips++);
      dead.deliver(dead.reply(welcome));
      dead.deliver(stampBytes(first));
      net.update(0);
      net.send("fire", { origin: [0, 1, 0], direction: [0, 0, -1] });
      dead.deliver(
        damage(stampBytes({ elapsedMs: 50, inputs: 0, actions: 1, extras: mutate(extras, random) }), random),
      );
      for (const nowMs of [50, 150, 300]) net.update(nowMs);
      if (log.shots[0]?.report) seen.reports++;
    }
    expect(seen.errors).toBeGreaterThan(RUNS / 50);
    expect(Object.keys(Object.prototype)).toEqual([]);
    return seen;
  }

  test(
    "extras in a stamp reports errors, and never throws or hangs",
    async () => {
      const rest = { only: [[], ["target"]], hide: [[1, "a"]], show: [[1, "a"]], refused: [[1, "too-soon"]] };
      await fuzz(3, ({ killCam, shots, ...extras }, random) =>
        mutateJson({ ...extras, ...rest, exact: [[0, 0, Number.NaN]], spawned: [[1, 1, "target"]] }, random),
      );
    },
    TIMEOUT_MS,
  );

  test(
    "bytes of a stamp does the same",
    async () => {
      await fuzz(6, ({ killCam, shots, ...extras }) => ({ ...extras, exact: [[0, 0, 0.1]] }), mutateBytes);
    },
    TIMEOUT_MS,
  );

  test(
    "shot reports does the same",
    async () => {
      const { reports } = await fuzz(4, ({ shots }, random) => ({ shots: [mutateJson(shots[0], random)] }));
      expect(reports).toBeGreaterThan(RUNS / 10);
    },
    TIMEOUT_MS,
  );

  test(
    "kill cams does the same",
    async () => {
      const { clips } = await fuzz(5, ({ killCam }, random) => {
        const part = pickFrom(["parts", "header", "header", "frames", "frames", "frames"], random);
        if (part === "parts")
          return {
            killCam: [0, killCam.length, killCam].map((item) => (random() < 0.5 ? mutateJson(0, random) : item)),
          };
        const reader = new ByteReader(killCam);
        const [header, frames] = [reader.json(), reader.block()];
        const writer = new ByteWriter();
        writer.json(part === "header" ? mutateJson(header, random) : header);
        writer.block(part === "frames" ? mutateBytes(frames, random) : frames);
        return { killCam: [0, writer.length, writer.bytes()] };
      });
      expect(clips).toBeGreaterThan(RUNS / 20);
    },
    TIMEOUT_MS,
  );
});
