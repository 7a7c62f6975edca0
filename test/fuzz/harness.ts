// `npm run fuzz` runs this folder with a million inputs for each fuzzer.

import { expect, onTestFinished, test } from "vitest";
import { hashText, seededRandom } from "../../src/base/hash.js";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { REPLY } from "../../src/wire/handshake.js";
import { overhear } from "../support/forge.js";
import { mutateBytes, mutateJson } from "../support/mutate.js";

const { FUZZ_RUNS, FUZZ_SEED = "0" } = process.env;
export const RUNS = Number(FUZZ_RUNS ?? 1000);

/** Each new client compiles its row copiers afresh, and would never get them optimised. Here equal sources share one. */
function sharingCompiledCode(Real) {
  const compiled = new Map();
  function construct(_, parts) {
    const source = parts.join().replace(/\d+$/, "");
    if (compiled.size > 1000) compiled.clear();
    return compiled.get(source) ?? compiled.set(source, new Real(...parts)).get(source);
  }
  return new Proxy(Real, { construct });
}

/** A test that gives a decoder `RUNS` inputs. Its `random` is seeded by its title and `FUZZ_SEED`. */
export function fuzz(title, run) {
  test(title, { timeout: 120_000 + RUNS * 20 }, async () => {
    // Most inputs end in an error, and a deep stack costs more than the decoding does. A spy would keep every warning.
    const [{ stackTraceLimit }, { warn, error }, Compiler] = [Error, console, Function];
    globalThis.Function = sharingCompiledCode(Compiler);
    Error.stackTraceLimit = 2;
    console.warn = console.error = () => {};
    onTestFinished(() => {
      globalThis.Function = Compiler;
      Error.stackTraceLimit = stackTraceLimit;
      Object.assign(console, { warn, error });
    });
    const before = process.cpuUsage();
    await run(seededRandom(hashText(title, Number(FUZZ_SEED))));
    expect(Object.keys(Object.prototype)).toEqual([]);
    const { user, system } = process.cpuUsage(before);
    if (FUZZ_RUNS) process.stdout.write(`${Math.round((user + system) / RUNS)} µs of CPU an input: ${title}\n`);
  });
}

/** A byte, and then a value as JSON: a hello, or a reply. */
export function framed(first, value) {
  const writer = new ByteWriter();
  writer.byte(first);
  writer.json(value ?? null);
  return writer.bytes();
}

export const unframed = (bytes) => new ByteReader(bytes, 1).json();

/** Damages the bytes or the JSON. */
export const mutateFramed = (first, value, random) =>
  random() < 0.3 ? mutateBytes(framed(first, value), random, 1) : framed(first, mutateJson(value, random));

/** A joined room with no server behind it. It keeps the last hello, and `deliver` plays the server. */
export function deadRoom({ roomId, sessionId, state }) {
  const room = { roomId, sessionId, state, sendBytes() {}, onLeave() {}, hello: undefined, deliver: undefined };
  Object.assign(room, { dispatchMessage() {}, serializer: { patch() {} } });
  room.deliver = (bytes) => room.dispatchMessage("__n", bytes);
  room.connection = { isOpen: true, send: (bytes) => (room.hello = Uint8Array.from(bytes)) };
  room.reply = (welcome) => ({ id: unframed(room.hello).id, welcome });
  room.welcome = (welcome) => room.deliver(framed(REPLY, room.reply(welcome)));
  return room;
}

/** Joins a client, and keeps its welcome and all that the room sends it after that. */
export async function film(sim, connect, input = { jump: true }) {
  const { room } = await sim.join();
  const client = connect(room);
  const take = { room, client, welcome: undefined, heard: [] };
  overhear(room, (bytes) => {
    if (bytes[0] === REPLY) take.welcome ??= unframed(bytes).welcome;
    else take.heard.push(bytes);
  });
  sim.everyFrame((nowMs) => client.update(nowMs, input));
  return take;
}
