import fc from "fast-check";
import { expect, test } from "vitest";
import { BitDecoder, BitEncoder } from "../../src/wire/bit-coder.js";
import { ByteWriter } from "../../src/wire/bytes.js";

const encoder = new BitEncoder();

function code(coder, items) {
  return items.map(({ order, total, value }) => {
    if (order !== undefined) return coder.whole(order, value);
    if (total === undefined) return coder.value(value);
    const list = new Int32Array(total);
    list.set(value ?? []);
    return [...list.subarray(0, coder.list(total, list, value?.length))];
  });
}

function encode(items) {
  const writer = new ByteWriter();
  code(encoder, items);
  encoder.finish(writer);
  return writer.bytes();
}

function expectRoundTrip(items) {
  const unknown = items.map((given) => ({ ...given, value: undefined }));
  expect(code(new BitDecoder(encode(items)), unknown)).toEqual(items.map(({ value }) => value));
}

const upTo = (length) => Array.from({ length }, (_, i) => i);

test("a message decodes to what was coded, one after another", () => {
  const item = fc.oneof(
    fc.record({ order: fc.nat(30), value: fc.oneof(fc.nat(9), fc.nat(2 ** 30 - 1)) }),
    fc.nat(70).chain((total) => fc.record({ total: fc.constant(total), value: fc.subarray(upTo(total)) })),
    fc.record({ value: fc.oneof(fc.string(), fc.double(), fc.boolean()) }),
  );
  fc.assert(fc.property(fc.array(item, { maxLength: 60 }), expectRoundTrip), { seed: 1, numRuns: 500 });
});

test("a message of any length does, and leaves nothing in the next", () => {
  expectRoundTrip(upTo(20_000).map((i) => ({ order: i % 3, value: 50_000 * i })));
  expectRoundTrip(upTo(20_000).map(() => ({ order: 9, value: 0 })));
});

test("a list of none or all takes a byte, and one of a few or all but a few takes little more", () => {
  const bytesOf = (test) => encode([{ total: 40_000, value: upTo(40_000).filter(test) }]).length - 1;
  expect([bytesOf(() => false), bytesOf(() => true)]).toEqual([1, 1]);
  expect(bytesOf((i) => i % 1000 === 999)).toBeLessThan(70);
  expect(bytesOf((i) => i % 1000 !== 999)).toBeLessThan(70);
});

test("bits that run out, and a list that passes its end, are refused", () => {
  expect(() => code(new BitDecoder(encode([])), [{ order: 0 }])).toThrow("A stream is garbled.");
  expect(() => code(new BitDecoder(encode([{ total: 12, value: [11] }])), [{ total: 11 }])).toThrow("garbled");
});
