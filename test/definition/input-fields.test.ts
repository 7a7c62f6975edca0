import { axis, button, defineNetcode } from "colyseus-netcode";
import { expect, test } from "vitest";

const define = (field) => () => defineNetcode({ input: { own: field }, entities: {} });

test.each([
  { ...axis(), maxCode: 65536 },
  { ...axis(), maxCode: 2 ** 32 + 255 },
  { ...axis(), maxCode: 254.5 },
  { ...axis(), maxCode: undefined },
  { ...axis(), initial: 255 },
  { ...button(), maxCode: 2 },
])("a game's own field with codes up to $maxCode, from $initial, is refused", (field) => {
  expect(define(field)).toThrow('input "own": maxCode must be');
});

test("a game's own field may use all 16 bits", () => {
  expect(define({ ...axis(), maxCode: 65535 })).not.toThrow();
});
