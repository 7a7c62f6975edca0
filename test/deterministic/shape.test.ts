import { expect, test } from "vitest";
import { Shape } from "../../src/deterministic/shape.js";
import { reachableBytes } from "../system/soak/memory.js";

const stream = { put() {}, claim: () => 0, cells: new Float64Array(2), next: () => 1 };

/** Saves an object often enough for its code to be generated, and gives that code's class. */
function warm(object) {
  const shape = Shape.empty().of(object);
  for (let use = 0; use < 201; use++) shape.save(object, stream);
  return shape.copier.Plain;
}

test("players' ids as keys stop taking memory, and cost no other object its generated code", async () => {
  const classes = new Set();
  const visit = (from, count) => {
    for (let id = from; id < from + count; id++) {
      warm({ [`visitor${id}`]: 1 });
      classes.add(warm({ left: 1, right: 2 }));
    }
    return reachableBytes();
  };
  const before = await visit(0, 1000);
  expect((await visit(1000, 4000)) - before).toBeLessThan(2 * 1024 * 1024);
  expect(classes.size).toBe(1);
});
