import fc from "fast-check";
import { expect, test } from "vitest";
import { select } from "../../src/geometry/select.js";

test("it finds what a sort would, among ties and endless numbers too", () => {
  const number = fc.oneof(fc.nat(3), fc.constant(Infinity), fc.double({ min: 1, noNaN: true }));
  const property = fc.property(fc.array(number, { minLength: 1, maxLength: 200, size: "max" }), (numbers) => {
    const found = numbers.map((_, n) => select(Float64Array.of(...numbers, -1), 0, numbers.length - 1, n));
    expect(found).toEqual([...Float64Array.from(numbers).sort()]);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("keys that rise and then fall are read a few dozen times each at most, and keep their items", () => {
  const count = 20_000;
  const keyOf = (item) => Math.min(item, count - item);
  const items = Int32Array.from({ length: count }, (_, item) => item);
  let reads = 0;
  const keys = new Proxy([...items].map(keyOf), { get: (target, at) => ++reads && target[at] });
  expect(select(keys, 0, count - 1, count / 2, items)).toBe(count / 4);
  expect(reads).toBeLessThan(60 * count);
  expect([...items].map(keyOf)).toEqual([...keys]);
});
