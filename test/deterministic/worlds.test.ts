import { execFileSync } from "node:child_process";
import { runInNewContext } from "node:vm";
import { hashWorld } from "colyseus-netcode";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { firstDifference } from "../../src/deterministic/difference.js";
import { Snapshot } from "../../src/deterministic/snapshot.js";
import { Snapshotter } from "../../src/deterministic/snapshotter.js";
import { decodeWorld, encodeWorld } from "../../src/deterministic/world-bytes.js";
import { ByteReader } from "../../src/wire/bytes.js";

const key = fc.oneof(fc.constantFrom("x", "y", "7", "constructor", "length", '"};', ""), fc.string({ unit: "binary" }));
const { value: worlds } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      fc.double(),
      fc.integer(),
      fc.string(),
      fc.bigInt(),
      fc.constantFrom(null, undefined, true, false, -0, "\ud800"),
    ),
    fc.oneof(fc.uint8Array(), fc.int16Array(), fc.float32Array(), fc.float64Array(), fc.bigInt64Array()),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map(Object.fromEntries),
  ),
}));

const viaSnapshot = (world, store = new Snapshotter()) => store.restore(store.save(world));
const viaBytes = (world) => decodeWorld(new ByteReader(encodeWorld(world)));

describe.each([
  ["a snapshot", viaSnapshot],
  ["bytes", viaBytes],
])("a world that goes through %s", (_, copy) => {
  it("comes back equal, with the same hash", () => {
    fc.assert(
      fc.property(worlds, (world) => {
        const back = copy(world);
        expect(structuredClone(back)).toEqual(structuredClone(world));
        expect(firstDifference(world, back)).toBeUndefined();
        expect(hashWorld(back)).toBe(hashWorld(world));
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  it("keeps the order of its keys, in small objects and in dictionaries", () => {
    for (const size of [3, 64, 65, 30_000]) {
      const world = Object.fromEntries(Array.from({ length: size }, (_, i) => [`id${(i * 7919) % size}`, i]));
      expect(JSON.stringify(copy(world))).toBe(JSON.stringify(world));
    }
  });

  it("still shares what it shared, and nothing with the original", () => {
    const hero = { at: { x: 1 }, path: new Int16Array(3) };
    const back = copy({ units: [{ at: { x: 1 } }, hero], target: hero, goal: hero.at, path: hero.path });
    expect(back.target).toBe(back.units[1]);
    expect(back.goal).toBe(back.target.at);
    expect(back.path).toBe(back.target.path);
    expect(back.units[0].at).not.toBe(back.goal);
    expect(back.path.buffer).not.toBe(hero.path.buffer);
  });

  it("may hold a Buffer, part of a larger buffer, or objects from another realm", () => {
    const world = {
      bytes: Buffer.from("abc"),
      part: Int32Array.of(1, 2, 3).subarray(1),
      far: runInNewContext("({ a: [1] })"),
    };
    expect(copy(world)).toEqual({ bytes: Uint8Array.of(97, 98, 99), part: Int32Array.of(2, 3), far: { a: [1] } });
  });
});

describe("snapshots", () => {
  it("follow sharing as it comes and goes between saves", () => {
    const store = new Snapshotter();
    let world = { a: { n: 1 }, b: { n: 1 } };
    for (const share of [false, true, true, false, true]) {
      world.b = share ? world.a : { n: 1 };
      store.save(world);
      world = viaSnapshot(world, store);
      expect(world.a === world.b).toBe(share);
    }
  });

  it("can be reused for a smaller world, leaving nothing of the larger", () => {
    const [store, snapshot] = [new Snapshotter(), new Snapshot()];
    store.save({ bytes: new Uint8Array(99).fill(255), name: "large" }, snapshot);
    const small = { bytes: Uint8Array.of(1) };
    expect(store.save(small, snapshot).hash()).toBe(hashWorld(small));
    expect(store.restore(snapshot)).toEqual(small);
  });

  it("restore typed arrays that were swapped, shared or replaced by a constant, and leave that constant alone", () => {
    const store = new Snapshotter();
    const constant = Uint8Array.of(9);
    const snapshot = store.save({ front: Uint8Array.of(1), back: Uint8Array.of(2) });
    for (const change of [
      (w) => ({ front: w.back, back: w.front }),
      (w) => ({ ...w, back: w.front }),
      (w) => ({ ...w, front: constant }),
    ]) {
      store.save(change(store.restore(snapshot)));
      expect(store.restore(snapshot)).toEqual({ front: Uint8Array.of(1), back: Uint8Array.of(2) });
    }
    expect(constant[0]).toBe(9);
  });

  it("follow a dictionary as its keys change", () => {
    const store = new Snapshotter();
    let world = Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`id${i}`, i]));
    for (let i = 0; i < 450; i++) {
      if (i % 150 === 149) {
        delete world[Object.keys(world)[80]];
        world[`new${i}`] = i;
      }
      const expected = JSON.stringify(world);
      world = viaSnapshot(world, store);
      expect(JSON.stringify(world)).toBe(expected);
    }
  });

  it("keep odd numbers in a shape that has been compiled, with the same hash as before it was", () => {
    const odd = [Number.NaN, -0, -Infinity, Infinity, -1.234567890123456e300, -1.7e308, "7", 7n, null, [7]];
    const world = odd.map((oddOne) => ({ ordinaryOne: 1.5, oddOne }));
    const hash = hashWorld(world);
    for (let i = 0; i < 50; i++) expect([viaSnapshot(world), hashWorld(world)]).toEqual([world, hash]);
  });

  it("treat keys as text when they compile a shape", () => {
    const world = Array.from({ length: 300 }, (_, i) => ({ '":0}; throw 1; //': i, "\u2028\\": -0, 3: "three" }));
    expect(viaSnapshot(world)).toEqual(world);
  });

  it("work where generating code is forbidden", () => {
    const contents = `import { Snapshotter } from "./snapshotter.ts";
      const store = new Snapshotter();
      const world = Array.from({ length: 500 }, (_, x) => ({ x, y: x / 3 }));
      console.log(JSON.stringify(store.restore(store.save(world))) === JSON.stringify(world));`;
    const stdin = { contents, resolveDir: `${import.meta.dirname}/../../src/deterministic` };
    const input = buildSync({ stdin, bundle: true, write: false }).outputFiles[0].text;
    expect(String(execFileSync(process.execPath, ["--disallow-code-generation-from-strings"], { input }))).toMatch(
      "true",
    );
  });
});

describe("hashes", () => {
  it("differ exactly when a difference is found", () => {
    const lookalikes = [
      0,
      -0,
      1,
      -1,
      "0",
      0n,
      "",
      null,
      undefined,
      false,
      true,
      Number.NaN,
      [],
      {},
      [[]],
      [[], []],
      [[[]]],
    ];
    lookalikes.push(
      { a: 1, b: 2 },
      { b: 2, a: 1 },
      { b: 1, a: 2 },
      { ab: 1 },
      { a: undefined },
      ["a", "b"],
      ["ab", ""],
    );
    lookalikes.push(
      [1, 1],
      [-1, -1],
      Uint8Array.of(0),
      Uint8Array.of(0, 0),
      Int8Array.of(0),
      Float32Array.of(-0),
      Float32Array.of(0),
    );
    expect(new Set(lookalikes.map(hashWorld)).size).toBe(lookalikes.length);
    for (const a of lookalikes) expect(lookalikes.filter((b) => !firstDifference(a, b))).toEqual([a]);
  });

  it("notice any two flipped signs", () => {
    const flipped = (i, j) => Array.from({ length: 60 }, (_, k) => (k === i || k === j ? -1.5 : 1.5));
    const hashes = [];
    for (let i = 0; i < 60; i++) for (let j = 0; j <= i; j++) hashes.push(hashWorld(flipped(i, j)));
    expect(new Set(hashes).size).toBe(hashes.length);
  });

  it("are the same for every NaN, whatever its bits", () => {
    const nans = (high, low) => {
      const doubles = new Float64Array(Uint32Array.of(low, high).buffer);
      return { plain: doubles[0], doubles, floats: new Float32Array(Uint32Array.of(high | low).buffer) };
    };
    expect(hashWorld(nans(0xfff80000, 5))).toBe(hashWorld(nans(0x7ff80000, 0)));
    expect(hashWorld(nans(0x7ff00000, 1))).toBe(hashWorld(nans(0x7ff80000, 0)));
    expect(hashWorld(Float64Array.of(Infinity))).not.toBe(hashWorld(Float64Array.of(Number.NaN)));
  });
});

describe("a world that cannot be saved", () => {
  class Sword {}
  const floats = new Float32Array(2);
  const loop = { units: [{ name: "a" }] };
  loop.units[0].owner = loop;
  const nested = (depth) => (depth ? [nested(depth - 1)] : 0);

  it.each([
    [{ units: [{}, { think() {} }] }, "Cannot save world.units[1].think: it is a function."],
    [{ "left hand": new Sword() }, 'Cannot save world["left hand"]: it is an instance of Sword.'],
    [{ byId: new Map() }, "Cannot save world.byId: it is an instance of Map."],
    [{ list: new (class Path extends Array {})() }, "Cannot save world.list: it is an instance of Path."],
    [{ bare: Object.create(null) }, "Cannot save world.bare: it has no plain prototype."],
    [{ view: new DataView(new ArrayBuffer(1)) }, "Cannot save world.view: it is an instance of DataView."],
    [{ slots: Object.assign([undefined], { 2: 1 }) }, "Cannot save world.slots: it has a hole at index 1."],
    [{ floats, as: [new Uint8Array(floats.buffer, 4)] }, "Cannot save world.as[0]: it overlaps another typed array."],
    [{ kind: Symbol("x") }, "Cannot save world.kind: it is a symbol."],
    [{ big: 10n ** 10_000n }, "Cannot save world.big: it has more than"],
    [JSON.parse('{ "a": { "__proto__": 1 } }'), 'has the key "__proto__"'],
    [loop, "Cannot save world.units[0].owner: it is a cycle back to world."],
  ])("gives an error with its path: %#", (world, message) => {
    expect(() => hashWorld(world)).toThrow(message);
  });

  it("is not one whose typed arrays lie side by side in a buffer", () => {
    const world = { right: floats.subarray(1), none: floats.subarray(1, 1), left: floats.subarray(0, 1) };
    expect(viaSnapshot(world)).toEqual(world);
  });

  it("is refused just past the limits of depth and size, and not just under", () => {
    expect(viaBytes(viaSnapshot(nested(128)))).toEqual(nested(128));
    expect(() => hashWorld(nested(129))).toThrow("nested more than 128 deep");
    expect(viaSnapshot({ map: new Uint8Array(2 ** 25 - 64) }).map.length).toBe(2 ** 25 - 64);
    expect(() => hashWorld({ map: new Uint8Array(2 ** 25) })).toThrow("world.map: it takes the world past 32 MiB");
  });
});

it("names the first field that differs", () => {
  const base = () => ({ units: [{ hp: 5 }, { hp: 7 }], grid: new Uint8Array(4) });
  const after = (change) => {
    const world = base();
    change(world);
    return Object.values(firstDifference(base(), world));
  };
  expect(after((world) => world.units[1].hp--)).toEqual(["world.units[1].hp", "7", "6"]);
  expect(after((world) => world.units.pop())).toEqual(["world.units.length", "2", "1"]);
  expect(after((world) => world.grid[2]++)).toEqual(["world.grid[2]", "0", "1"]);
  expect(after((world) => delete world.units[0].hp)).toEqual(["world.units[0].hp", "5", "no such key"]);
});
