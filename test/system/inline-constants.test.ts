import { expect, test } from "vitest";
import { inlineConstants } from "../../scripts/inline-constants.js";

/** How many uses were written out, after checking that `run` gives what it did before. */
function inlinedIn(code) {
  const built = `const SIZE = 3; const BIG = 1 << 4; let FREE = 2; ${code}`;
  const inlined = inlineConstants(built);
  const [before, after] = [built, inlined].map((text) => new Function(`${text}; return run()`)());
  expect(after).toEqual(before);
  return inlined.split("/*").length - 1;
}

test.each([
  ["const run = () => SIZE * BIG + FREE++", 2],
  ["const run = () => [SIZE.toFixed(1), -SIZE, 2 ** BIG]", 3],
  ["const run = (size = SIZE) => ({ [SIZE]: size })", 2],
  ["const run = () => [{ SIZE }, { SIZE: 1 }.SIZE]", 0],
  ["const run = () => { const { SIZE: size } = { SIZE }; return size + SIZE }", 1],
])("constants are written out only where they are values, in %s", (code, count) => expect(inlinedIn(code)).toBe(count));

test.each([
  "const run = (SIZE = 5) => SIZE",
  "const run = () => { const { SIZE } = { SIZE: 7 }; return SIZE }",
  "const run = () => { try { throw 1 } catch (SIZE) { return SIZE } }",
])("a constant that another hides is left alone in %s", (code) => expect(inlinedIn(code)).toBe(0));
