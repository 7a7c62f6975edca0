import { memberPath, typedArrayKind } from "./plain-data.js";

/** The first place where two worlds differ. */
export interface Difference {
  /** As it would be written in code: `world.players[2].x`. */
  path: string;
  /** The right value there, described in at most 200 characters. */
  expected: string;
  /** The value that was found instead. */
  actual: string;
}

/** The longest text in a `Difference`. */
export const MAX_DIFFERENCE_TEXT = 200;

const MISSING = /* @__PURE__ */ Symbol();

/** Compares two saveable worlds as their hashes do: -0 is not 0, all NaNs are equal, and the order of keys counts. */
export function firstDifference(expected: unknown, actual: unknown, root = "world"): Difference | undefined {
  const found = search(expected, actual);
  if (!found) return undefined;
  const clip = (text: string) => text.slice(0, MAX_DIFFERENCE_TEXT);
  const path = found.keys.reduceRight(memberPath, root);
  return { path: clip(path), expected: clip(found.expected), actual: clip(found.actual) };
}

type Members = Record<string | number, unknown>;
/** `keys` runs from the leaf to the root. */
type Found = { keys: (string | number)[]; expected: string; actual: string };

function search(expected: unknown, actual: unknown): Found | undefined {
  if (Object.is(expected, actual)) return undefined;
  if (typeof expected !== "object" || expected === null || describe(expected) !== describe(actual)) {
    return { keys: [], expected: describe(expected), actual: describe(actual) };
  }
  const [a, b] = [expected as Members, actual as Members];
  if (Array.isArray(expected) || ArrayBuffer.isView(expected)) {
    const shared = Math.min(a.length as number, b.length as number);
    for (let i = 0; i < shared; i++) {
      const found = search(a[i], b[i]);
      if (found) return under(i, found);
    }
    return under("length", search(a.length, b.length));
  }
  const [keysOfA, keysOfB] = [Object.keys(a), Object.keys(b)];
  for (const key of new Set([...keysOfA, ...keysOfB])) {
    const found = search(Object.hasOwn(a, key) ? a[key] : MISSING, Object.hasOwn(b, key) ? b[key] : MISSING);
    if (found) return under(key, found);
  }
  const moved = keysOfA.findIndex((key, i) => key !== keysOfB[i]);
  if (moved < 0) return undefined;
  const order = (keys: string[]) => `keys in the order ${keys.slice(moved, moved + 8).join(", ")}`;
  return { keys: [], expected: order(keysOfA), actual: order(keysOfB) };
}

function under(key: string | number, found: Found | undefined): Found | undefined {
  found?.keys.push(key);
  return found;
}

function describe(value: unknown): string {
  if (value === MISSING) return "no such key";
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (Array.isArray(value)) return "an array";
  return typedArrayKind(value) < 0 ? "an object" : `a typed array (${(value as Uint8Array)[Symbol.toStringTag]})`;
}
