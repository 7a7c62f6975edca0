import { defineNetcode, track } from "colyseus-netcode";
import { expect, test } from "vitest";

const things = (spec) => () =>
  defineNetcode({ entities: { things: track((state) => state.things, { position: ["x", "y"], ...spec }) } });

test.each([[["hp"]], ["hp"], [new Set(["hp"])], [null]])("fields given as %o is shown the right form", (fields) => {
  expect(things({ fields })).toThrow(/fields takes an object .* such as \{ hp: "hold" \}/);
});
