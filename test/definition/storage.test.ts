import { expect, test } from "vitest";
import { rowReader } from "../../src/definition/access.js";
import { orZero } from "../../src/wire/precision.js";

const VALUES = Symbol("values");
const columns = { numbers: [["x"], ["pos", "y"]], held: [], dimensions: 2, life: -1 };

const getters = {
  "a stored field": (self) => self._x,
  "an array under a symbol": (self) => self[VALUES][1],
  "a sum": (self) => self._x + 1,
  "a default": (self) => self._x || 5,
  "a choice": (self) => (self.flag ? self._x : self.other),
  "a constant": () => 9,
};

test.each(Object.keys(getters))("a class's own reader gives what the getter does, for %s", (name) => {
  class Entity {
    [VALUES]: number[];
    other = -1;
    constructor(
      readonly _x: number,
      readonly flag: boolean,
      readonly pos?: { y: number },
    ) {
      this[VALUES] = [-2, _x];
    }
    get x() {
      return getters[name](this);
    }
  }
  const entities = [new Entity(3, true), new Entity(0, false, { y: 7 }), new Entity(4, false, { y: 8 })];
  for (const sample of entities) {
    const read = rowReader(columns, [orZero, orZero], [1, 1]).forClassOf(sample);
    for (const entity of entities) {
      const row = new Float64Array(2);
      expect(read(entity, row, 0, [], 0)).toBe(true);
      expect([...row]).toEqual([entity.x, entity.pos?.y ?? 0]);
    }
  }
});
