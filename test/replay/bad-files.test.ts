import { openReplay, ReplayError, readReplay, verifyReplay } from "colyseus-netcode/replay";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ByteWriter } from "../../src/wire/bytes.js";
import { duel } from "./fixtures/duel.js";
import { orders } from "./fixtures/orders.js";
import { fixture, repack, unpack, withJson } from "./support.js";

const RUNS = Number(process.env.FUZZ_RUNS ?? 3000);
const state = fixture("state-1.cnreplay");
const rollback = fixture("rollback-1.cnreplay");

/** Reads all that a file has. Gives the fault, if it has one; any other kind of error is thrown. */
function exercise(file) {
  try {
    const replay = readReplay(file);
    const isState = replay.info.kind === "state";
    const game = replay.info.version === orders.version ? orders : duel;
    const player = openReplay(replay, isState ? undefined : game);
    for (const name of ["marker", "shot", "action", "effect"]) player.on(name, () => {});
    if (isState) player.watch(replay.info.players[0]);
    player.play();
    for (let i = 0; i <= 4; i++) player.update((player.durationMs * i) / 4);
    player.seek(player.durationMs / 3);
    if (isState) for (const shot of replay.shots()) player.inspect(shot);
    else verifyReplay(replay, game);
    return undefined;
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    expect(error.message).toMatch(/^[^\p{Cc}]+\.$/u);
    return error.fault;
  }
}

test("a wrong file, and a newer format, are told apart", () => {
  expect(exercise(new Uint8Array(0))).toBe("not-a-replay");
  expect(exercise(Buffer.from("<!doctype html><title>Not found</title>"))).toBe("not-a-replay");
  expect(exercise(Buffer.from(state.toString("utf8")))).toBe("not-a-replay");
  expect(exercise(Buffer.from(state).fill(3, 8, 9))).toBe("newer-format");
  expect(exercise(Buffer.concat([state, state]))).toBe("damaged");
  expect(() => readReplay("match.cnreplay")).toThrow("opened from its bytes");
});

test("an ArrayBuffer opens, and a chunk of an unknown kind is skipped", () => {
  const chunks = unpack(state);
  chunks.splice(2, 0, { kind: "X", count: 0, from: 0, to: 0, raw: Buffer.from("from a later release") });
  expect(readReplay(Uint8Array.from(repack(chunks)).buffer).info.counts).toEqual(readReplay(state).info.counts);
});

describe.each([
  ["state-sync", state],
  ["rollback", rollback],
  ["command", fixture("commands-2.cnreplay")],
  ["streamed", fixture("streamed-2.cnreplay")],
])("a %s file", (_, file) => {
  test("opens wherever it is cut after its start, even with zeros after the cut", () => {
    const start = unpack(file)[2].offset;
    let durationMs = 0;
    for (let length = start; length < file.length - 2; length += 13) {
      const cut = file.subarray(0, length);
      const { info } = readReplay(cut);
      expect([info.complete, info.durationMs >= durationMs, exercise(cut)]).toEqual([false, true, undefined]);
      expect(readReplay(Buffer.concat([cut, Buffer.alloc(4096)])).info.durationMs).toBeGreaterThanOrEqual(durationMs);
      durationMs = info.durationMs;
    }
    expect(durationMs).toBe(readReplay(file).info.durationMs);
  });

  test("has any one changed byte noticed", () => {
    for (let at = 0; at < file.length; at++) {
      const copy = Buffer.from(file);
      copy[at] ^= 1 << (at % 8);
      expect(() => readReplay(copy)).toThrow(ReplayError);
    }
  });

  test(
    "never hangs or crashes the reader when mutated behind right checksums",
    () => {
      const chunks = unpack(file);
      const odd = fc.constantFrom(0, 1, -1, 0.5, 1024, 2 ** 31, 2 ** 53, 1e308, Number.NaN);
      const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 127, 128, 255));
      const mutation = fc.record({
        how: fc.constantFrom("raw", "raw", "raw", "json", "json", "deflated", "head", "order"),
        chunk: fc.nat(1000),
        at: fc.noBias(fc.nat(100_000)),
        bytes: fc.array(byte, { maxLength: 8 }),
        removed: fc.nat(4),
        number: odd,
        value: fc.oneof(odd, fc.jsonValue({ maxDepth: 1 }), fc.constantFrom("__proto__", "a.b", "", undefined)),
      });
      const splice = (source, { at, bytes, removed }) => {
        const place = at % (source.length + 1);
        return Buffer.concat([source.subarray(0, place), Buffer.from(bytes), source.subarray(place + removed)]);
      };
      const places = (value) =>
        Object.keys(value).flatMap((key) => [
          [value, key],
          ...(value[key] instanceof Object ? places(value[key]) : []),
        ]);
      const outcomes = new Set();
      const property = fc.property(fc.array(mutation, { minLength: 1, maxLength: 2 }), (mutations) => {
        const copy = chunks.map((chunk) => ({ ...chunk, raw: undefined }));
        for (const change of mutations) {
          const { how, at } = change;
          const index = change.chunk % chunks.length;
          const [chunk, { raw, kind }] = [copy[index], chunks[index]];
          if (how === "json" && "HPMAS".includes(kind)) {
            const json = JSON.parse(Buffer.from(raw).toString());
            const [parent, key] = places(json)[at % places(json).length];
            parent[key] = change.value;
            chunk.raw = Buffer.from(JSON.stringify(json));
          } else if (how === "deflated") chunk.deflated = splice(chunk.deflated, change);
          else if (how === "head") chunk[["count", "from", "to", "rawBytes"][at % 4]] = change.number;
          else if (how === "order") copy.splice(at % copy.length, 0, { ...chunk });
          else chunk.raw = splice(raw, change);
        }
        outcomes.add(exercise(repack(copy)));
      });
      fc.assert(property, { seed: 6, numRuns: Math.ceil(RUNS / 2) });
      expect([...outcomes]).toEqual(expect.arrayContaining([undefined, "damaged"]));
    },
    120_000 + RUNS * 20,
  );
});

test("a chunk that claims or inflates to a huge size is refused", () => {
  const withFrames = (change) =>
    repack(unpack(state).map((chunk) => (chunk.kind === "F" ? { ...chunk, ...change } : chunk)));
  expect(() => readReplay(withFrames({ claims: 2 ** 32 - 1 }))).toThrow("claims more than the limit of 64 MiB");
  expect(() => openReplay(withFrames({ raw: Buffer.alloc(100 * 2 ** 20), claims: 1000 }))).toThrow("inflates to more");
  const crowd = new ByteWriter();
  crowd.varint(0);
  crowd.varint(2 ** 40);
  expect(exercise(withFrames({ raw: crowd.bytes() }))).toBe("too-large");
});

test("nothing from a file becomes code", () => {
  const sources = [];
  vi.stubGlobal(
    "Function",
    new Proxy(Function, { construct: (real, values) => sources.push(values) && new real(...values) }),
  );
  onTestFinished(() => void vi.unstubAllGlobals());
  const name = '"]=globalThis["pwned"]=1;//';
  const player = openReplay(
    withJson(state, "H", ({ types }) => Object.assign(types[0].numbers[0], { name, scale: 0.123456 })),
  );
  expect(player.entities.players.get("dummy")[name]).toBe(8 * 0.123456);
  expect(sources.length).toBeGreaterThan(0);
  expect(sources.join()).not.toMatch(/pwned|123456|yaw|drones/);
  expect(exercise(withJson(state, "H", ({ types }) => (types[0].numbers[0].scale = "1;evil()")))).toBe("damaged");
});

test.each(["__proto__", "__proto__.x", "constructor.prototype.x", "toString.x", "name.at.x"])(
  "a field named %s is refused",
  (name) => expect(exercise(withJson(state, "H", ({ types }) => (types[1].numbers[0].name = name)))).toBe("damaged"),
);

test("a marker's data cannot carry a prototype", () => {
  const data = JSON.parse('{ "by": "me", "__proto__": { "admin": true } }');
  const [marker] = readReplay(withJson(state, "M", (markers) => (markers[0].data = data))).markers;
  expect(Object.keys(marker.data)).toEqual(["by"]);
  expect(Object.assign({}, marker.data).admin).toBeUndefined();
});
