import { angle, axis, button, choice, defineNetcode, range, track } from "colyseus-netcode";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { encodeAction, PacketReader, PacketWriter } from "../../src/wire/packet.js";
import { readStamp, TIERS, writeEntry, writeStamp } from "../../src/wire/stamp.js";

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 300 });
const between = (min, max) => fc.double({ min, max, noNaN: true });

const buttons = Object.fromEntries(Array.from({ length: 11 }, (_, index) => [`b${index}`, button()]));
const game = defineNetcode({
  input: {
    move: axis(),
    yaw: angle(),
    heading: angle({ degrees: true }),
    ...buttons,
    pitch: range(-2, 2),
    tool: choice(["a", "b", 3]),
  },
  entities: {},
});
const values = fc.record({
  move: between(-3, 3),
  yaw: between(-100, 100),
  heading: between(-1000, 1000),
  pitch: between(-3, 3),
  tool: fc.constantFrom("a", "b", 3),
  ...Object.fromEntries(Object.keys(buttons).map((name) => [name, fc.boolean()])),
});

test("numbers of any size survive the wire", () =>
  check(fc.maxSafeNat(), fc.integer(), (unsigned, signed) => {
    const writer = new ByteWriter();
    writer.varint(unsigned);
    writer.signed(signed);
    const reader = new ByteReader(writer.bytes());
    expect([reader.varint(), reader.signed(), reader.remaining]).toEqual([unsigned, signed, 0]);
  }));

test("an input is quantised to within half a step, and quantising it again changes nothing", () =>
  check(values, (given) => {
    const words = game.codec.quantise(given);
    const { move, yaw, heading, pitch, ...exact } = game.codec.decode(words);
    expect(Math.abs(move - Math.max(-1, Math.min(1, given.move)))).toBeLessThanOrEqual(0.5001 / 127);
    expect(Math.abs(pitch - Math.max(-2, Math.min(2, given.pitch)))).toBeLessThanOrEqual(2.001 / 65534);
    expect(Math.abs(Math.sin((yaw - given.yaw) / 2))).toBeLessThan(2.5e-5);
    expect(Math.abs(Math.sin(((heading - given.heading) * Math.PI) / 360))).toBeLessThan(2.5e-5);
    expect(given).toMatchObject(exact);
    expect(game.codec.quantise(game.codec.decode(words))).toEqual(words);
  }));

test("a stream of inputs and views survives the wire, however old the room", () =>
  check(fc.array(fc.tuple(values, fc.nat(20_000)), { minLength: 1 }), fc.nat(2 ** 31), (steps, age) => {
    const bytes = new ByteWriter();
    const writer = new PacketWriter(game, bytes);
    let position = age * 4096;
    const sent = steps.map(([given, step]) => {
      position += step;
      const view = { frame: Math.floor(position / 4096), fraction: (position % 4096) / 4096, overMs: 0, aheadMs: 0 };
      const words = game.codec.quantise(given);
      writer.input(words, view);
      return { kind: "input", words, view };
    });
    expect(new PacketReader(game).read(new ByteReader(bytes.bytes()), 0, 2 ** 33)).toEqual(sent);
  }));

test("an action's hash, a mismatch and a listing survive the wire, and a malformed listing is refused", () => {
  const typed = defineNetcode({ entities: { units: track((state) => state.units, { position: ["x", "y"] }) } });
  const view = { frame: 0, fraction: 0, overMs: 0, aheadMs: 0 };
  const roundTrip = (listing) => {
    const bytes = new ByteWriter();
    const writer = new PacketWriter(typed, bytes);
    writer.action(encodeAction("fire", undefined), 0, { view, digest: 0xfedcba98, behindTicks: 0 });
    writer.mismatch();
    writer.listing(listing);
    return new PacketReader(typed).read(new ByteReader(bytes.bytes()), 0, 0);
  };
  const listing = [[3], [[0, "id", 7]]];
  expect(roundTrip(listing)).toMatchObject([{ digest: 0xfedcba98 }, { kind: "mismatch" }, { listing }]);
  for (const entity of [[1, "id", 7], [0, {}, 7], [0, "x".repeat(3000), 7], null]) {
    expect(() => roundTrip([[3], [entity]])).toThrow();
  }
});

test("a usual stamp survives the wire in 8 bytes or fewer", () =>
  check(
    fc.record({
      elapsedMs: fc.nat(16_000).map((units) => units / 16),
      inputs: fc.nat(7),
      actions: fc.nat(42),
      slackMs: fc.integer({ min: -128, max: 127 }).map((units) => units * 2),
      ping: fc.record({ pingMs: fc.nat(3000), tier: fc.constantFrom(...TIERS) }),
    }),
    (stamp) => {
      const writer = new ByteWriter();
      writeStamp(writer, stamp);
      expect(writer.length).toBeLessThanOrEqual(stamp.actions ? 8 : 6);
      expect(readStamp(new ByteReader(writer.bytes()))).toEqual(stamp);
    },
  ));

function throughStamp(extras) {
  const writer = new ByteWriter();
  writeStamp(writer, { elapsedMs: 50, inputs: 3, actions: 0, slackMs: 4, extras });
  return { size: writer.length, extras: readStamp(new ByteReader(writer.bytes())).extras };
}

const ODD = [Number.NaN, -0, Infinity, -Infinity, 2 ** 32, 2 ** 33, 2 ** -31, -1, undefined, null, "😀".slice(1)];
const anyValue = fc.oneof(
  fc.constantFrom(...ODD),
  fc.double(),
  fc.float(),
  between(-1e10, 1e10),
  fc.integer(),
  fc.bigInt(),
  fc.boolean(),
  fc.string({ unit: fc.nat(65535).map((code) => String.fromCharCode(code)) }),
);

test("any field's value survives a stamp, bit for bit", () =>
  check(fc.nat(1), fc.nat(20), fc.array(anyValue, { minLength: 1 }), (owned, field, values) => {
    for (const value of values) {
      const extras = { exact: [[owned, field, value]], repairs: [[0, "id", field, value]] };
      expect(throughStamp(extras).extras).toStrictEqual(extras);
    }
  }));

test("any JSON survives as an event's data", () =>
  check(fc.json(), (text) => {
    const extras = { events: [["name", JSON.parse(JSON.stringify(JSON.parse(text)))]] };
    expect(throughStamp(extras).extras).toEqual(extras);
  }));

test("a stamp with one owner-only float takes at most 12 bytes", () =>
  check(fc.nat(15), between(1e-9, 8e9), fc.constantFrom(1, -1), (field, size, sign) => {
    const value = Number.isInteger(size) ? size + 0.5 : size;
    expect(throughStamp({ exact: [[0, field, sign * value]] }).size).toBeLessThanOrEqual(12);
  }));

test.each([-1e200, 1.5, Number.NaN])("a stamp whose rate is %d is refused, and no clock runs by it", (rate) => {
  const writer = new ByteWriter();
  writeStamp(writer, { elapsedMs: 50, inputs: 0, actions: 0 });
  writeEntry(writer, "rate", rate);
  expect(() => readStamp(new ByteReader(writer.bytes()))).toThrow("out of range");
});
