import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteWriter } from "../../src/wire/bytes.js";
import { evenOdds, RangeDecoder, RangeEncoder } from "../../src/wire/range-coder.js";

const encoder = new RangeEncoder();

function code(coder, items) {
  const odds = evenOdds(3);
  return items.flatMap(({ kind, value, at, count }) => {
    if (kind === "choices") return Array.from({ length: count }, () => coder.choice(odds, at, value));
    return kind === "bits" ? coder.bits(count, value % 2 ** count) : coder.value(value);
  });
}

function encode(items) {
  const writer = new ByteWriter();
  const written = code(encoder, items);
  encoder.finish(writer);
  return { written, bytes: writer.bytes() };
}

test("a message decodes to what was coded, one after another", () => {
  const item = fc.oneof(
    fc.record({ kind: fc.constant("choices"), value: fc.boolean(), at: fc.nat(2), count: fc.nat(400) }),
    fc.record({ kind: fc.constant("bits"), value: fc.oneof(fc.nat(), fc.constant(1023)), count: fc.nat(10) }),
    fc.record({ kind: fc.constant("value"), value: fc.oneof(fc.string(), fc.double(), fc.boolean()) }),
  );
  const property = fc.property(fc.array(item, { maxLength: 60 }), (items) => {
    const { written, bytes } = encode(items);
    const unknown = items.map((given) => ({ ...given, value: undefined }));
    expect(code(new RangeDecoder(bytes), unknown)).toEqual(written);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a choice that never varies costs under a fiftieth of a bit", () => {
  const { bytes } = encode([{ kind: "choices", value: false, at: 0, count: 40_000 }]);
  expect(bytes.length).toBeLessThan(100);
});
