import { openReplay, ReplayError, readReplay } from "colyseus-netcode/replay";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ByteWriter } from "../../src/wire/bytes.js";
import { exercise } from "./exercise.js";
import { fixture, repack, unpack, withJson } from "./support.js";

const state = fixture("state-1.cnreplay");
const rollback = fixture("rollback-1.cnreplay");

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
