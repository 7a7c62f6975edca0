// Makes each test vector with the package's own code, and compares them with the published file.

import { readFileSync, writeFileSync } from "node:fs";
import { angle, axis, button, choice, defineNetcode, hashWorld, range, sphere, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { expect, test } from "vitest";
import { Downlink } from "../../client-sdk/rollback/downlink.js";
import { Uplink } from "../../client-sdk/rollback/uplink.js";
import { Receiver } from "../../client-sdk/sync/receiver.js";
import { hashText, mix, seededRandom } from "../../src/base/hash.js";
import { groupHashes, shortSum } from "../../src/history/digest.js";
import { History, Table } from "../../src/history/history.js";
import { Picture } from "../../src/history/picture.js";
import { actionSeed, sessionSeed, sourceOf } from "../../src/prediction/step.js";
import { streamReader } from "../../src/sync/state/streamed-entities.js";
import { ClientStream } from "../../src/sync/stream/client-stream.js";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { encodeAction, PacketReader, PacketWriter, PLAYS_KILL_CAMS } from "../../src/wire/packet.js";
import { readStamp, writeStamp } from "../../src/wire/stamp.js";
import { patchHash, StreamCheck } from "../../src/wire/stream-check.js";
import { simulateRange } from "../support/range.js";

const FILE = new URL("../../docs/wire-vectors.json", import.meta.url);

const hex = (bytes) => Buffer.from(bytes).toString("hex");

function written(write) {
  const writer = new ByteWriter();
  write(writer);
  return writer.bytes();
}

function plain(value) {
  if (value === undefined) return { undefined: true };
  if (typeof value === "bigint") return { bigint: `${value}` };
  if (Object.is(value, -0)) return { number: "-0" };
  if (typeof value === "number" && !Number.isFinite(value)) return { number: `${value}` };
  if (value instanceof Uint8Array) return { bytes: hex(value) };
  if (Array.isArray(value)) return value.map(plain);
  if (!(value instanceof Object)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

const FIELDS = { axis, angle, button, range, choice };
const definition = {
  input: {
    move: ["axis"],
    jump: ["button"],
    yaw: ["angle"],
    fire: ["button", { once: true }],
    pitch: ["range", -1, 2],
    tool: ["choice", ["axe", "bow"]],
  },
  entities: {
    players: {
      position: ["x", "z"],
      rotation: { yaw: "yaw" },
      fields: { hp: "hold" },
      extrapolateMs: 100,
      hitboxes: { body: sphere({ radius: 0.5 }) },
    },
    targets: { position: ["x", "y"], scale: 0.5, updateMs: 100 },
  },
};
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
const game = defineNetcode({
  input: mapValues(definition.input, ([kind, ...options]) => FIELDS[kind](...options)),
  entities: mapValues(definition.entities, (spec, name) => track((state) => state[name], spec)),
});

async function handshake() {
  const { sim } = await simulateRange({ game });
  const { room } = await sim.join();
  const { connection } = room;
  const { send } = connection;
  const { events } = connection.transport;
  const { onmessage } = events;
  const [up, down] = [[], []];
  connection.send = (data) => {
    up.push(Uint8Array.from(data));
    send.call(connection, data);
  };
  events.onmessage = (event) => {
    down.push(new Uint8Array(event.data).slice());
    onmessage(event);
  };
  connectNetcode(room, game);
  sim.advance(200);
  const hello = up.find((bytes) => bytes[0] === 30);
  const reply = down.find((bytes) => bytes[0] === 17);
  return {
    hello: { hex: hex(hello), meaning: new ByteReader(hello, 1).json() },
    reply: { hex: hex(reply), meaning: new ByteReader(reply, 6).json() },
  };
}

function streamCheck() {
  const check = new StreamCheck();
  const long = Uint8Array.from({ length: 100 }, (_, i) => i * 7);
  return [undefined, Uint8Array.of(255, 1, 128, 5), undefined, long, undefined, undefined].map((patch) => {
    if (!patch) return { type: hex(Buffer.from(check.next(), "latin1")) };
    check.patch(patchHash(patch, 0));
    return { patch: hex(patch) };
  });
}

const EXTRAS = [
  { cuts: [[0, "ann"]], hide: [[1, "7"]], show: [[1, "8"]], unset: [] },
  { only: [["ann", "bé"], []] },
  { sums: [9876] },
  { repairs: [[0, "ann", 0, 1.5, 1, -Infinity, 2, Number.NaN, 3, "\ud83d"]], repairsEnd: true },
  { buffered: [[1, "7", 1, 50, 1.1, -0, 2 ** 40]] },
  { owned: [[0, "ann", ["number", "stamp", { min: 0, range: 1, span: 255, wrap: false }]]] },
  { exact: [[0, 1, -0.1]] },
  {
    exact: [
      [1, 0, 0.1],
      [0, 2, undefined],
      [0, 3, false],
      [0, 4, -(2n ** 70n)],
      [0, 15, 1234.5],
    ],
  },
  { effects: [[41, "players/ann", "step", null]], events: [["goal", { by: "ann", at: [1, 2] }]] },
  { eventData: '{"rows":[1,' },
  { refused: [[2, "too-soon"]], spawned: [[3, 1, "9"]], seeds: [["fire", 2]] },
  { killCam: [512, 515, Uint8Array.of(0, 127, 255)] },
  { shots: [{ askedMs: 80, grantedMs: 80, action: 3, flown: false, count: 0, hits: 0, verdicts: [], entities: [] }] },
];

function stamps() {
  const usual = { elapsedMs: 50, inputs: 3, actions: 0, slackMs: 4 };
  const ping = { pingMs: 81, tier: "reduced" };
  return [
    usual,
    { elapsedMs: 86_400_000.0625, inputs: 9, actions: 2, slackMs: -6, ping, nonce: 0xbeef },
    { elapsedMs: 0, inputs: 0, actions: 0, maxDelayMs: 130, wantsViews: true, rate: 0.75 },
    ...EXTRAS.map((extras) => ({ ...usual, extras })),
  ].map((meaning) => {
    const bytes = written((writer) => writeStamp(writer, meaning));
    expect(readStamp(new ByteReader(bytes))).toStrictEqual(meaning);
    return { hex: hex(bytes), meaning };
  });
}

const view = (frame, fraction = 0, overMs = 0) => ({ frame, fraction, overMs, aheadMs: 0 });

const inputs = [{}, { move: 0.3, yaw: -2, fire: true }, { move: 5, jump: true, yaw: -2, pitch: 1.25, tool: "bow" }].map(
  (given) => {
    const words = game.codec.quantise(given);
    return { given, words, values: game.codec.decode(words) };
  },
);

function packets() {
  const bytes = new ByteWriter();
  const [writer, reader] = [new PacketWriter(game, bytes), new PacketReader(game)];
  return [
    () => writer.action(encodeAction("ready", undefined), 0, undefined),
    () => writer.input(inputs[0].words, view(0, 0.25)),
    () => {
      writer.input(inputs[1].words, view(1));
      writer.input(inputs[2].words, view(1, 0, 12.5));
    },
    () => writer.action(encodeAction("fire", { at: [1, 2] }), 250, { view: view(2, 0.5), digest: 0xfedcba98 }),
    () => {
      const aim = { view: view(2, 0.5), digest: 0xfedcba98, behindTicks: 0.75 };
      writer.input(inputs[0].words, view(2, 0.75), aim);
      writer.action(encodeAction("flash", undefined), 0, aim, true);
    },
    () =>
      writer.action(encodeAction("honk", undefined), 0, {
        view: view(2, 0.75),
        digest: 1,
        parents: [[0, "ann", 1.5, -2, 3]],
      }),
    () => writer.pong(0xbeef, 12.5),
    () => writer.report(view(3)),
    () => writer.mismatch(),
    () => writer.listing([[1], [[0, "ann", 12345]]]),
    () => bytes.byte(PLAYS_KILL_CAMS),
  ].map((write) => {
    bytes.reset();
    write();
    return { hex: hex(bytes.bytes()), meaning: reader.read(new ByteReader(bytes.bytes()), 0, 9) };
  });
}

function framesAndViews() {
  const room = { state: { players: new Map(), targets: new Map() } };
  const receiver = new Receiver(room, game, (error) => expect.unreachable(error));
  const { history, digests } = receiver;
  const frames = [0, 1, 2, 3, 4].map((n) => {
    const state = {
      players: {
        ann: { x: n / 10, z: -2, yaw: n < 1 ? 3 : -3, hp: 100 },
        bob: { x: n < 2 ? n : 50 + n, z: 0, yaw: 0, hp: n < 2 ? 0.5 : "full" },
      },
      targets: { crate: { x: 4 * Math.ceil(n / 2), y: 1 } },
    };
    for (const [type, entities] of Object.entries(state)) {
      const map = room.state[type];
      for (const [id, values] of Object.entries(entities)) map.set(id, Object.assign(map.get(id) ?? {}, values));
    }
    const given = { elapsedMs: 50.5, cuts: n === 2 ? [[0, "bob"]] : [] };
    const frame = receiver.record({ elapsedMs: given.elapsedMs, extras: { cuts: given.cuts } });
    const { sum, begun } = digests.of(frame);
    const groups = groupHashes(history, frame, undefined, 2);
    return {
      ...given,
      state,
      hashes: Object.fromEntries(groups.flatMap(({ members }) => members.map(([{ id }, hash]) => [id, hash]))),
      sum: sum >>> 0,
      begun: begun >>> 0,
      short: shortSum(sum, frame),
      shortOfTwoGroups: groups.map((group) => shortSum(group.sum, frame)),
    };
  });
  const views = [view(0, 0.75), view(1, 0.5), view(3), view(4, 0, 30)].map((view) => ({
    view,
    hash: digests.ofView(view),
    entities: mapValues(new Picture(history, view).entities, (entities) => Object.fromEntries(entities)),
  }));
  return { frames, views };
}

function streams() {
  const spec = { position: ["x", "y"], rotation: { yaw: "yaw" }, fields: { hp: "hold" }, stream: { resolution: 0.01 } };
  const streamed = defineNetcode({ entities: { mobs: track(() => undefined, spec) } });
  const [layout] = streamed.layouts;
  const table = new Table(layout, () => streamReader(layout));
  const history = new History([table], 1000);
  const encoder = new ClientStream(history);
  const receiver = new Receiver({}, streamed, (error) => expect.unreachable(error));
  const mobs = { ann: {}, bob: {}, cy: {} };
  const frames = [0, 1, 2, 3, 4, 5].map((n) => {
    Object.assign(mobs.ann, { x: n / 4, y: -2, yaw: [3, 3.1, -3.08][Math.min(n, 2)], hp: 100 });
    Object.assign(mobs.bob, { x: 70, y: Math.min(n, 1), yaw: 0, hp: n < 2 ? 0.5 : "full" });
    Object.assign(mobs.cy, { x: 1e10, y: 0, yaw: 0 });
    const ids = n < 2 ? ["ann", "bob"] : n < 3 ? ["ann", "bob", "cy"] : ["bob", "cy"];
    history.record(50 * (n + 1), ({ put }) => ids.map((id) => put(mobs[id], id)));
    const slots = Int32Array.from(table.current, ({ slot }) => slot);
    encoder.write(() => ({ count: slots.length, slots, remoteness: new Float64Array(3) }), Infinity, 50);
    receiver.record({ elapsedMs: 50, extras: { stream: encoder.bytes } });
    const entities = Object.fromEntries(new Picture(receiver.history, view(n)).entities.mobs);
    return { elapsedMs: 50, hex: encoder.bytes && hex(encoder.bytes), entities };
  });
  return { spec, frames };
}

function seeds() {
  const given = { roomId: "room1", sessionId: "ann", type: "players", id: "ann", input: 41, name: "fire", count: 2 };
  const session = sessionSeed(given.roomId, given.sessionId);
  const step = hashText(sourceOf(given.type, given.id), mix(session, given.input));
  const random = seededRandom(step);
  return { given, session, step, action: actionSeed(session, given.name, given.count), random: [random(), random()] };
}

function rollback() {
  let sent;
  const uplink = new Uplink(game.codec, (bytes) => (sent = hex(bytes)));
  const up = [
    [{ tick: 5, words: inputs[1].words }, ({ tick, words }) => uplink.input(tick, words)],
    [{ tick: 6, words: inputs[1].words }, ({ tick, words }) => uplink.input(tick, words)],
    [{ ping: 1 }, () => uplink.ping(0, () => 0, false, {})],
    [{ resync: 300 }, ({ resync }) => uplink.resync(resync)],
    [{ report: { path: "x", expected: 1, actual: 2 } }, ({ report }) => uplink.report(report)],
    [
      { match: 1, tick: 7, command: ["buy", 3] },
      ({ match, tick, command }) => uplink.command(match, tick, Buffer.from(JSON.stringify(command))),
    ],
    [{ match: 2 }, ({ match }) => uplink.begin(match)],
  ].map(([meaning, write]) => {
    write(meaning);
    uplink.flush();
    return { hex: sent, meaning };
  });

  const answers = [];
  const downlink = new Downlink(game.codec, 50, { match: 1 }, { answer: (answer) => answers.push(answer) });
  const json = (value) => hex(written((writer) => writer.json(value)));
  const readSnapshot = () => {
    const { setup, last, world, evidence } = downlink.snapshot;
    return { setup, last, world, evidence };
  };
  const down = [
    [`05${json({ match: 1, startMs: 1000 })}`, () => downlink.timeline],
    ["0201c13e", () => ({ id: downlink.pong.id, serverMs: downlink.pong.serverMs })],
    [`03${json({ seed: 7, settings: {} })}09010103616e6e00020502`, readSnapshot],
    ["010a0100efbeadde", () => downlink.latest],
    ["0100", () => downlink.latest],
    [`06${json([[1, 12]])}`, () => answers],
    ["01040101036275790133", () => downlink.latest],
    ["040a020504", () => "The world at tick 10 was the number 2. A snapshot follows."],
    [`03${json({ seed: 7, settings: {} })}0c010000020506`, readSnapshot],
  ].map(([text, read]) => {
    const reader = new ByteReader(Uint8Array.from(Buffer.from(text, "hex")));
    downlink.receive(reader, () => 0);
    expect(reader.remaining).toBe(0);
    return { hex: text, meaning: read() };
  });
  const world = { ball: { x: 1.5, held: true }, names: ["ann"] };
  return { up, down, worldHash: { world, hash: hashWorld(world) } };
}

test("the published test vectors are what the code writes and reads", async () => {
  const vectors = plain({
    varints: [0, 127, 128, 300, 2 ** 53 - 1].map((value) => ({ hex: hex(written((w) => w.varint(value))), value })),
    mix: [0, 1, 0xffffffff].map((hash) => ({ hash, value: 12345, result: mix(hash, 12345) })),
    hashText: ["", "ann", "é😀"].map((text) => ({ text, result: hashText(text) })),
    definition,
    ...(await handshake()),
    streamCheck: streamCheck(),
    stamps: stamps(),
    inputs,
    packets: packets(),
    ...framesAndViews(),
    streams: streams(),
    seeds: seeds(),
    rollback: rollback(),
  });
  if (process.env.WRITE_VECTORS) writeFileSync(FILE, JSON.stringify(vectors));
  expect(vectors).toEqual(JSON.parse(readFileSync(FILE, "utf8")));
});
