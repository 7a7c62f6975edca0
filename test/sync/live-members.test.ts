import { describe, expect, test } from "vitest";
import { LiveMembers } from "../../src/sync/state/live-members.js";
import { versions } from "../support/versions.js";

const plain = (id) => ({ id });
const inSchema = (v, type) => {
  const Item = v.defineSchema({ id: "string" });
  const State = v.defineSchema({ items: type(Item) });
  return () => [new State().items, (id) => new Item({ id })];
};

describe.each([
  ["an array", () => [[], plain]],
  ["a set", () => [new Set(), plain]],
  ["a map", () => [new Map(), plain]],
  ...versions.flatMap((v) => [
    [`an ArraySchema of ${v.name}`, inSchema(v, (Item) => [Item])],
    [`a MapSchema of ${v.name}`, inSchema(v, (Item) => ({ map: Item }))],
  ]),
])("in %s", (_, make) => {
  /** Two types of that kind. `searches` counts the times that either is gone through from its start. */
  function open() {
    const types = ["ships", "crates"].map((name, index) => {
      const [source, itemOf] = make();
      const layout = { name, index };
      const add = (id, item = itemOf(id)) => {
        if (source.set) source.set(id, item);
        else (source.push ?? source.add).call(source, item);
        return item;
      };
      const remove = (item) =>
        source.splice ? source.splice(source.indexOf(item), 1) : source.delete(source.set ? item.id : item);
      const counted = new Proxy(source, {
        get(_, key) {
          const value = source[key];
          if (typeof value !== "function") return value;
          return (...values) => {
            if (key === "forEach" || key === "entries") scene.searches++;
            return value.apply(source, values);
          };
        },
      });
      return { layout, counted, add, remove, itemOf };
    });
    const live = { sourceOf: ({ index }) => types[index].counted, idOf: ({ id }) => id };
    const members = new LiveMembers(
      types.map(({ layout }) => layout),
      live,
    );
    const scene = { types, members, searches: 0 };
    return scene;
  }

  test("each entity is found as it is added, and only a type's first in a frame takes a search", () => {
    const scene = open();
    const { types, members } = scene;
    for (let i = 0; i < 100; i++) {
      if (i % 50 === 0) members.dropIterators();
      scene.searches = 0;
      const { layout, add } = types[i % 2];
      const entity = add(`${i}`);
      expect(members.of(entity)).toEqual({ layout, id: `${i}`, entity });
      expect(members.find(layout, `${i}`)).toBe(entity);
      expect(scene.searches > 0).toBe(i % 50 < 2);
    }
  });

  test("an entity is found through removals and moves, and not once it has gone", () => {
    const { types, members } = open();
    const [ships, crates] = types;
    const items = Array.from({ length: 10 }, (_, i) => ships.add(`${i}`));
    expect(members.of(items[9]).id).toBe("9");
    ships.remove(items[3]);
    expect(members.find(ships.layout, "4")).toBe(items[4]);
    expect(members.find(ships.layout, "3")).toBeUndefined();
    expect(members.of(items[3])).toBeUndefined();

    ships.remove(items[0]);
    expect(members.of(ships.add("new")).id).toBe("new");
    ships.remove(items[5]);
    items[5].id = "moved";
    crates.add("moved", items[5]);
    expect(members.of(items[5])).toMatchObject({ layout: crates.layout, id: "moved" });
    expect(members.of(items[5], [ships.layout])).toBeUndefined();
    expect(members.find(ships.layout, "5")).toBeUndefined();
    expect(members.of(ships.itemOf("4"))).toBeUndefined();
  });
});
