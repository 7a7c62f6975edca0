import { OTHER } from "./copier.js";
import type { Shape } from "./shape.js";

/** In `others`: the next cell is the array's length. */
export const ARRAY = {};
/** In `others`: the next cells are the kind, the size in bytes, and the bytes. */
export const TYPED = {};
export const NO_ALIASES: ReadonlyMap<number, number> = /* @__PURE__ */ new Map();

/** A world laid flat: numbers in `cells`, all else in `others`. Saving into one again reuses its memory. */
export class Snapshot {
  cells = new Float64Array(32);
  words = new Int32Array(this.cells.buffer);
  cellCount = 0;
  others: unknown[] = [];
  otherCount = 0;
  /** For each array of floats: the size of one, its first cell, and the cell after its last. */
  floats: number[] = [];
  /** For each object that the walk met again, the place in the walk where it was first met. */
  aliases = NO_ALIASES;

  /** A 32-bit hash of the values and the order of keys. It is the same on every engine. */
  hash(): number {
    this.settleNaNs();
    return mixOthers(hashWords(this.words, this.cellCount * 2), this.others, this.otherCount) >>> 0;
  }

  /** Gives every NaN in a typed array the same bits. It waits until now because most snapshots are never hashed. */
  settleNaNs(): void {
    const { floats, words } = this;
    for (let i = 0; i < floats.length; i += 3) {
      (floats[i] === 8 ? settleNaNs64 : settleNaNs32)(words, floats[i + 1] * 2, floats[i + 2] * 2);
    }
  }
}

function hashWords(words: Int32Array, count: number): number {
  // Two lanes, so that each multiplication need not wait for the one before.
  let low = 1;
  let high = 2;
  for (let i = 0; i < count; i += 2) {
    low = mixWord(low, words[i]);
    high = mixWord(high, words[i + 1]);
  }
  return mixWord(mixWord(count, low), high);
}

function mixOthers(hash: number, others: unknown[], count: number): number {
  let result = hash | 0;
  for (let i = 0; i < count; i++) result = mixOther(result, others[i]) | 0;
  return result;
}

/** A third of the work of `mix`, for the loop over every value. A change to one word always changes the result. */
function mixWord(hash: number, word: number): number {
  const sum = (hash + Math.imul(word, 0x85ebca77)) | 0;
  return Math.imul((sum << 13) | (sum >>> 19), 0x9e3779b1);
}

function mixText(hash: number, text: string): number {
  let result = mixWord(hash, text.length);
  for (let i = 0; i < text.length; i++) result = mixWord(result, text.charCodeAt(i));
  return result;
}

function mixOther(hash: number, value: unknown): number {
  if (typeof value === "object") {
    return mixWord(hash, value === ARRAY ? -1 : value === TYPED ? -2 : value === null ? -3 : (value as Shape).hash);
  }
  if (typeof value === "string") return mixText(hash, value);
  if (typeof value === "boolean") return mixWord(hash, value ? -4 : -5);
  if (typeof value === "bigint") return mixText(mixWord(hash, -6), value.toString());
  return mixWord(hash, value === undefined ? -7 : value === OTHER ? -8 : -9);
}

function settleNaNs64(words: Int32Array, start: number, end: number): void {
  for (let i = start; i < end; i += 2) {
    const high = words[i + 1] & 0x7fffffff;
    if (high >= 0x7ff00000 && (high > 0x7ff00000 || words[i] !== 0)) {
      words[i] = 0;
      words[i + 1] = 0x7ff80000;
    }
  }
}

function settleNaNs32(words: Int32Array, start: number, end: number): void {
  for (let i = start; i < end; i++) if ((words[i] & 0x7fffffff) > 0x7f800000) words[i] = 0x7fc00000;
}
