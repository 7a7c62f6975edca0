import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { simulate } from "../support/range.js";
import { version, versions } from "../support/versions.js";

// Schema logs each NaN that it is given.
vi.spyOn(console, "log").mockImplementation(() => {});

const INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"];
const QUANTISED = {
  clamped: { min: -3, max: 10 },
  symmetric: { min: -1.5, max: 1.5, bits: 8 },
  wrapped: { min: 0, max: 2 * Math.PI, mode: "wrap" },
  fine: { min: -180, max: 180, mode: "wrap", bits: 32 },
};

const numbers = fc.oneof(
  fc.double(),
  fc.integer({ min: -1e9, max: 1e9 }).map((value) => value / 1e8),
  fc.integer({ min: -1e9, max: 1e9 }).map((value) => value / 1e5),
  fc.integer({ min: -70_000, max: 70_000 }),
  fc.maxSafeInteger(),
  fc.constantFrom(-0, NaN, Infinity, -Infinity, 2 ** 31, -(2 ** 31) - 1, 2 ** 32, 2 ** 32 + 1, 1234.5678, 3.5e38),
);

/** Checks that a value comes out of the real encoder and decoder as history holds it, blended and held. */
async function expectRecordedAsDecoded(v, Thing, values, kinds = ["linear", "hold"]) {
  const tracked = (kind) => track((state) => state.thing, { position: ["x", "y"], fields: { value: kind } });
  const game = defineNetcode({ entities: Object.fromEntries(kinds.map((kind) => [kind, tracked(kind)])) });
  const State = v.defineSchema({ thing: Thing });
  class Still extends withNetcode(v.Room, game) {
    onCreate() {
      this.setState(new State());
    }
  }
  const { sim, room, join } = await simulate(v, Still, game);
  const { net } = await join();
  net.interpolation = false;
  sim.advance(200);
  const check = (value) => {
    room.state.thing.value = value;
    sim.advance(70);
    const { entities } = room.netcode.seenAt(room.netcode.nowMs);
    for (const kind of kinds) expect(entities[kind].get(kind)).toEqual(net.entities[kind].get(kind));
    expect(net.entities.hold.get("hold").value ?? 0).toBe(toZero(net.room.state.thing.value));
  };
  fc.assert(fc.property(values, check), { seed: 1, numRuns: 300 });
}

const toZero = (value) => (typeof value === "number" ? value || 0 : (value ?? 0));
const thingOf = (v, type) => v.defineSchema({ x: "number", y: "number", value: type }, { value: undefined });

describe.each(versions)("history holds what a client decodes on $name", (v) => {
  test.each(["number", "float32", "float64", ...INTEGERS])("for %s", (type) =>
    expectRecordedAsDecoded(v, thingOf(v, type), numbers),
  );

  test("for string", () =>
    expectRecordedAsDecoded(v, thingOf(v, "string"), fc.option(fc.string({ unit: "grapheme" }), { nil: undefined }), [
      "hold",
    ]));

  test("for boolean", () =>
    expectRecordedAsDecoded(v, thingOf(v, "boolean"), fc.constantFrom(true, false, 1, 0, undefined), ["hold"]));

  test.runIf(v.name !== "0.15").each(["bigint64", "biguint64"])("for %s", (type) =>
    expectRecordedAsDecoded(v, thingOf(v, type), fc.bigInt(-(2n ** 65n), 2n ** 65n), ["hold"]),
  );
});

describe("on schema 5", () => {
  const v = version("0.18");
  const { schema, t } = v.schema;
  const thingWith = (value) => schema({ x: t.number().default(0), y: t.number().default(0), value });

  test.each(Object.keys(QUANTISED))("history holds what a client decodes for a %s quantised field", (name) =>
    expectRecordedAsDecoded(v, thingWith(t.quantized(QUANTISED[name])), numbers),
  );

  test.each(["unreliable", "patchOnly", "fullStateOnly"])("a tracked field that is %s is refused", (way) =>
    expect(expectRecordedAsDecoded(v, thingWith(t.number()[way]()), numbers)).rejects.toThrow(`"value" is ${way}`),
  );
});
