import * as checked from "colyseus-netcode";
import { expect, test } from "vitest";
import * as browser from "../../src/browser.js";

const define = ({ defineNetcode, track, axis, box }, tickRate = 30) =>
  defineNetcode({
    tickRate,
    input: { run: axis() },
    entities: {
      players: track((state) => state.players, {
        position: ["x", "y"],
        life: { not: "dead" },
        hitboxes: { body: box({ size: [1, 2] }) },
        stream: { resolution: 0.01 },
        predict: { fields: ["x"], step() {} },
      }),
    },
  });

test("a browser's production entry has the same names, and makes a definition that the server accepts", () => {
  expect(Object.keys(browser).sort()).toEqual(Object.keys(checked).sort());
  expect(define(browser).fingerprint).toEqual(define(checked).fingerprint);
});

test("it leaves the checks of a definition to the server", () => {
  expect(() => define(checked, 1000)).toThrow("tickRate must be from 1 to 240");
  expect(define(browser, 1000).tickRate).toBe(1000);
});
