import { expect, test } from "vitest";
import { ListIndex } from "../../src/sync/list-index.js";
import { versions } from "../support/versions.js";

const kinds = [
  ["an array", () => [[], (id) => ({ id })]],
  ["a set", () => [new Set(), (id) => ({ id })]],
  ...versions.map((v) => [
    `an ArraySchema of ${v.name}`,
    () => {
      const Item = v.defineSchema({ id: "string" });
      const State = v.defineSchema({ items: [Item] });
      return [new State().items, (id) => new Item({ id })];
    },
  ]),
];

test.each(kinds)("%s is gone through once for any number of lookups, and again when it changes", (_, make) => {
  const [list, itemOf] = make();
  const items = Array.from({ length: 50 }, (_, i) => itemOf(`${i}`));
  for (const item of items) (list.push ?? list.add).call(list, item);
  let reads = 0;
  const index = new ListIndex(({ id }) => {
    reads++;
    return id;
  });
  for (const item of items) expect(index.find(list, item.id)).toBe(item);
  expect(reads).toBeLessThanOrEqual(2 * items.length);

  if (list.splice) list.splice(3, 1);
  else list.delete(items[3]);
  expect(index.find(list, "4")).toBe(items[4]);
  expect(index.find(list, "3")).toBeUndefined();
  items[5].id = "renamed";
  expect(index.find(list, "5")).toBeUndefined();
  expect(index.find(list, "renamed")).toBe(items[5]);
});
