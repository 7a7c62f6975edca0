import fc from "fast-check";
import { expect, test } from "vitest";
import { nthLeast } from "../../../src/sync/stream/nth-least.js";

test("it finds what a sort would, among ties and endless numbers too", () => {
  const number = fc.oneof(fc.nat(3), fc.constant(Infinity), fc.double({ min: 1, noNaN: true }));
  const property = fc.property(fc.array(number, { minLength: 1, maxLength: 200, size: "max" }), (numbers) => {
    const found = numbers.map((_, n) => nthLeast(Float64Array.of(...numbers, -1), numbers.length, n));
    expect(found).toEqual([...Float64Array.from(numbers).sort()]);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
