import { dmath, fixed, fixedVec2, fixedVec3 } from "colyseus-netcode";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { RandomStream } from "../../src/deterministic/random.js";

const runs = { seed: 1, numRuns: 3000 };

/** The worst error against V8's own function, which is within one unit in the last place. */
function worstError(name, pick, scale) {
  const random = new RandomStream(1, name, 0);
  let worst = 0;
  for (let i = 0; i < 100_000; i++) {
    const values = pick(random);
    const expected = Math[name](...values);
    worst = Math.max(worst, Math.abs(dmath[name](...values) - expected) / scale(expected));
  }
  return worst;
}

const absolute = () => 1;
const scattered = (random, low, high) => 10 ** random.between(low, high) * random.pick([-1, 1]);
const anAngle = (random) => [random.chance(0.2) ? (random.int(1, 6e6) * Math.PI) / 2 : scattered(random, -3, 7)];

describe("dmath", () => {
  it.each([
    ["sin", 4e-16, absolute, anAngle],
    ["cos", 4e-16, absolute, anAngle],
    ["tan", 1e-15, (tan) => 1 + tan * tan, anAngle],
    ["asin", 1e-15, absolute, (random) => [random.between(-1, 1)]],
    ["acos", 1e-15, absolute, (random) => [random.pick([-1, 1]) * (1 - 10 ** random.between(-16, 0))]],
    ["atan", 1e-15, absolute, (random) => [scattered(random, -4, 4)]],
    ["atan2", 1e-15, absolute, (random) => [scattered(random, -3, 3), scattered(random, -3, 3)]],
    ["exp", 1e-15, Math.abs, (random) => [scattered(random, -3, 2.84)]],
    [
      "log",
      1e-15,
      Math.abs,
      (random) => [random.chance(0.5) ? 10 ** random.between(-320, 308) : random.between(0.5, 2)],
    ],
    ["pow", 1e-13, Math.abs, (random) => [10 ** random.between(-3, 3), random.between(-10, 10)]],
    ["pow", 1e-13, Math.abs, (random) => [scattered(random, -0.3, 0.3), random.int(-100, 100)]],
    ["hypot", 1e-15, Math.abs, (random) => [1, 2, 3].map(() => scattered(random, -149, 149))],
  ])("%s stays within its stated error of %d", (name, bound, scale, pick) => {
    expect(worstError(name, pick, scale)).toBeLessThan(bound);
  });

  it("loses only the stated error on huge angles", () => {
    for (const angle of [1.1e7, 1e9, 1e12])
      expect(Math.abs(dmath.sin(angle) - Math.sin(angle))).toBeLessThan(angle * 4e-17);
  });

  it("agrees with Math on zeros, infinities and NaN", () => {
    const special = [0, -0, Infinity, -Infinity, Number.NaN];
    for (const name of ["sin", "cos", "tan", "asin", "acos", "atan", "exp", "log"]) {
      expect(
        special.map((x) => dmath[name](x)),
        name,
      ).toEqual(special.map((x) => Math[name](x)));
    }
    for (const y of [...special, 1, -1]) {
      for (const x of special)
        expect(dmath.atan2(y, x), `atan2(${y}, ${x})`).toBeOneOf([Math.atan2(y, x), near(Math.atan2(y, x))]);
    }
    for (const base of [0, 1, 2, -2, Infinity]) {
      for (const power of [0, 1, 3, -1, 101, 2000])
        expect(dmath.pow(base, power)).toBeOneOf([base ** power, near(base ** power)]);
    }
    expect([dmath.log(-1), dmath.asin(2), dmath.pow(-2, 0.5)]).toEqual([Number.NaN, Number.NaN, Number.NaN]);
    expect([dmath.pow(3, 33), dmath.log(1), dmath.pow(0, 0.5)]).toEqual([5559060566555523, 0, 0]);
  });

  const near = (value) =>
    value && Number.isFinite(value) ? expect.closeTo(value, 12 - Math.log10(Math.abs(value))) : value;
});

describe("fixed", () => {
  const LIMIT = 2n ** 47n;
  const count = fc
    .tuple(fc.bigInt(1n - LIMIT, LIMIT - 1n), fc.integer({ min: 0, max: 46 }))
    .map(([value, shift]) => value / 2n ** BigInt(shift));
  const exactly = (run, expected) => {
    if (expected > -LIMIT && expected < LIMIT) expect(run()).toBe(Number(expected));
    else expect(run).toThrow(/not a number within ±2,147,483,648/);
  };

  it("adds, multiplies and divides as whole-number arithmetic does, or throws", () => {
    fc.assert(
      fc.property(count, count, (a, b) => {
        exactly(() => fixed.add(Number(a), Number(b)), a + b);
        exactly(() => fixed.sub(Number(a), Number(b)), a - b);
        exactly(() => fixed.mul(Number(a), Number(b)), (a * b) / 65536n);
        if (b !== 0n) exactly(() => fixed.div(Number(a), Number(b)), (a * 65536n) / b);
      }),
      runs,
    );
  });

  it("takes exact square roots, also just under a perfect square", () => {
    const nearSquare = fc.bigInt(1n, 3_000_000_000n).map((root) => (root * root) / 65536n);
    fc.assert(
      fc.property(fc.oneof(count, nearSquare), (signed) => {
        const a = signed < 0n ? -signed : signed;
        const root = BigInt(fixed.sqrt(Number(a)));
        return root * root <= a * 65536n && (root + 1n) ** 2n > a * 65536n;
      }),
      runs,
    );
  });

  it("refuses what has no answer, by name", () => {
    expect(() => fixed.div(fixed.ONE, fixed.ZERO)).toThrow(/fixed.div: the divisor is zero/);
    expect(() => fixed.sqrt(fixed.from(-1))).toThrow(/fixed.sqrt/);
    expect(() => fixed.from(Number.NaN)).toThrow(/fixed.from/);
    expect(() => fixed.mul(fixed.ONE, 0.5)).toThrow(/fixed.mul: 0.5 is not a fixed-point number/);
  });

  it("rounds, clamps and blends, and never gives -0", () => {
    const [low, high] = [fixed.from(-1.25), fixed.from(2.75)];
    const results = [
      fixed.floor(low),
      fixed.abs(low),
      fixed.clamp(fixed.PI, low, high),
      fixed.lerp(low, high, fixed.from(0.25)),
    ];
    expect(results.map(fixed.toNumber)).toEqual([-2, 1.25, 2.75, -0.25]);
    expect([fixed.neg(fixed.ZERO), fixed.from(-1e-9), fixed.mul(-1, 1)]).toEqual([0, 0, 0]);
  });

  it("gives trigonometry to the nearest step", () => {
    for (let angle = -500_000; angle < 500_000; angle += 997) {
      expect(Math.abs(fixed.sin(angle) - Math.sin(angle / 65536) * 65536)).toBeLessThan(0.5001);
      expect(Math.abs(fixed.cos(angle) - Math.cos(angle / 65536) * 65536)).toBeLessThan(0.5001);
      expect(Math.abs(fixed.atan2(angle, 70_000) - Math.atan2(angle, 70_000) * 65536)).toBeLessThan(0.5001);
    }
  });

  it("does vector algebra in 2D and 3D", () => {
    const [a, b] = [fixedVec2.from(3, 4), fixedVec2.from(-1, 2)];
    const scalars = [fixedVec2.length(a), fixedVec2.dot(a, b), fixedVec2.cross(a, b), fixedVec2.distance(a, a)];
    expect(scalars.map(fixed.toNumber)).toEqual([5, 5, 10, 0]);
    expect(fixedVec2.toNumbers(fixedVec2.lerp(a, b, fixed.from(0.5)))).toEqual({ x: 1, y: 3 });
    const turned = fixedVec2.toNumbers(fixedVec2.rotate(a, fixed.from(Math.PI / 2)));
    expect(turned).toEqual({ x: expect.closeTo(-4, 3), y: expect.closeTo(3, 3) });
    expect(fixedVec2.normalize({ x: 1, y: 1 })).toEqual(fixedVec2.from(Math.SQRT1_2, Math.SQRT1_2));
    expect(fixedVec2.length(fixedVec2.from(3e8, 4e8))).toBe(fixed.from(5e8));

    const [c, d] = [fixedVec3.from(2, 3, 6), fixedVec3.from(1, 0, -1)];
    expect(fixedVec3.toNumbers(fixedVec3.cross(c, d))).toEqual({ x: -3, y: 8, z: -3 });
    expect([fixedVec3.length(c), fixedVec3.dot(c, d)].map(fixed.toNumber)).toEqual([7, -4]);
    expect(fixedVec3.lerp(c, d, fixed.ONE)).toEqual(d);
    expect(fixedVec3.normalize(fixedVec3.sub(c, c))).toEqual({ x: 0, y: 0, z: 0 });
  });
});

describe("random streams", () => {
  const draws = (stream, count) => Array.from({ length: count }, () => stream.next());

  it("depend on the seed, the name and the tick, and on nothing else", () => {
    const first = draws(new RandomStream(1, "loot", 5), 4);
    expect(draws(new RandomStream(1, "loot", 5), 4)).toEqual(first);
    for (const other of [
      new RandomStream(2, "loot", 5),
      new RandomStream(1, "look", 5),
      new RandomStream(1, "loot", 6),
    ]) {
      expect(draws(other, 100).filter((value) => first.includes(value))).toEqual([]);
    }
  });

  it.each([
    [
      "within a tick",
      (
        (stream) => () =>
          stream
      )(new RandomStream(7, "", 1)),
    ],
    ["from tick to tick", (tick) => new RandomStream(7, "", tick)],
  ])("spread pairs of draws evenly %s", (_, streamAt) => {
    const cells = new Array(256).fill(0);
    for (let i = 0; i < 51_200; i++) cells[streamAt(2 * i).int(0, 15) * 16 + streamAt(2 * i + 1).int(0, 15)]++;
    const chiSquare = cells.reduce((sum, count) => sum + (count - 200) ** 2 / 200, 0);
    // 255 degrees of freedom: a mean of 255 and a deviation of 23.
    expect(Math.abs(chiSquare - 255)).toBeLessThan(90);
  });

  it("shuffle into every order, and refuse an empty choice", () => {
    const random = new RandomStream(3, "", 0);
    expect(new Set(Array.from({ length: 500 }, () => random.shuffle([1, 2, 3, 4]).join())).size).toBe(24);
    expect(() => random.pick([])).toThrow(/empty/);
    expect(() => random.int(2, 1)).toThrow(/lower first/);
  });
});
