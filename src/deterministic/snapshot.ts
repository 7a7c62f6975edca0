import {
  isPlainObject,
  MAX_BIGINT_DIGITS,
  MAX_WORLD_BYTES,
  MAX_WORLD_DEPTH,
  TYPED_ARRAYS,
  type TypedArray,
  typedArrayKind,
  Unsaveable,
} from "./plain-data.js";
import { MAX_SHARED_KEYS, Shape } from "./shape.js";

/** A cell that stands for the next entry of `others`. It is not NaN, because NaN's bits differ between engines. */
const OTHER = -1.234567890123456e300;
/** In `others`: the next cell is the array's length. */
const ARRAY = {};
/** In `others`: the next cells are the kind, the size in bytes, and the bytes. */
const TYPED = {};
const NO_ALIASES: ReadonlyMap<number, number> = /* @__PURE__ */ new Map();

/** A world laid flat: numbers in `cells`, all else in `others`. Saving into one again reuses its memory. */
export class Snapshot {
  cells = new Float64Array(32);
  words = new Int32Array(this.cells.buffer);
  cellCount = 0;
  others: unknown[] = [];
  otherCount = 0;
  /** For each object that the walk met again, the place in the walk where it was first met. */
  aliases = NO_ALIASES;

  /** A 32-bit hash of the values and the order of keys. It is the same on every engine. */
  hash(): number {
    const { words, others } = this;
    // Two lanes, so that each multiplication need not wait for the one before.
    let low = 1;
    let high = 2;
    for (let i = 0, end = this.cellCount * 2; i < end; i += 2) {
      low = mixWord(low, words[i]);
      high = mixWord(high, words[i + 1]);
    }
    let hash = mixWord(mixWord(this.cellCount, low), high);
    for (let i = 0; i < this.otherCount; i++) hash = mixOther(hash, others[i]);
    return hash >>> 0;
  }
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

/** Saves and restores one world. An object that two places share is shared again after a restore. */
export class Snapshotter {
  #snapshot = new Snapshot();
  #cells = this.#snapshot.cells;
  #others = this.#snapshot.others;
  #cell = 0;
  #other = 0;
  #emptyShape = Shape.empty();
  /** The objects of the last walk. While a walk meets the same ones, the search for aliases can be skipped. */
  readonly #objects: (object | undefined)[] = [];
  #object = 0;
  #sameObjects = false;
  #aliases = NO_ALIASES;

  /** Copies `world` into `snapshot`. Throws, with the path from `root`, if it is not plain data. */
  save(world: unknown, snapshot = new Snapshot(), root = "world"): Snapshot {
    this.#begin(snapshot);
    this.#emptyShape = Shape.empty();
    this.#sameObjects = true;
    try {
      this.#write(world, 0);
    } catch (error) {
      this.#objects.length = 0;
      throw error instanceof Unsaveable ? error.toError(root) : error;
    }
    if (this.#objects.length !== this.#object) {
      this.#objects.length = this.#object;
      this.#sameObjects = false;
    }
    if (!this.#sameObjects) this.#aliases = findAliases(this.#objects);
    snapshot.aliases = this.#aliases;
    snapshot.cellCount = this.#cell;
    snapshot.otherCount = this.#other;
    return snapshot;
  }

  /** Makes a new world, equal to the one that was saved. */
  restore(snapshot: Snapshot): unknown {
    this.#begin(snapshot);
    this.#aliases = snapshot.aliases;
    const world = this.next();
    if (this.#objects.length !== this.#object) this.#objects.length = this.#object;
    return world;
  }

  /** The next value of the snapshot being restored. Shapes call it. */
  next(): unknown {
    const cell = this.#cells[this.#cell++];
    if (cell === OTHER) return this.#readOther();
    // A whole number read from a Float64Array would turn the game's integer fields into boxed doubles.
    const whole = cell | 0;
    return Object.is(whole, cell) ? whole : cell;
  }

  #begin(snapshot: Snapshot): void {
    this.#snapshot = snapshot;
    this.#cells = snapshot.cells;
    this.#others = snapshot.others;
    this.#cell = this.#other = this.#object = 0;
  }

  #write(value: unknown, depth: number): void {
    if (this.#cell === this.#cells.length) this.#reserve(1);
    // biome-ignore lint/suspicious/noSelfCompare: the quickest test for NaN
    if (typeof value === "number" && value === value && value !== OTHER) this.#cells[this.#cell++] = value;
    else this.#writeOther(value, depth);
  }

  #writeOther(value: unknown, depth: number): void {
    this.#cells[this.#cell++] = OTHER;
    if (typeof value !== "object" || value === null) {
      if (typeof value === "function" || typeof value === "symbol") throw Unsaveable.of(value);
      if (typeof value === "bigint" && String(value).length > MAX_BIGINT_DIGITS) {
        throw new Unsaveable(`has more than ${MAX_BIGINT_DIGITS} digits. Use a typed array`);
      }
      this.#others[this.#other++] = value;
      return;
    }
    if (depth >= MAX_WORLD_DEPTH) throw new Unsaveable(`is nested more than ${MAX_WORLD_DEPTH} deep. Flatten it`);
    if (this.#objects[this.#object] !== value) {
      this.#objects[this.#object] = value;
      this.#sameObjects = false;
    }
    this.#object++;
    const type = value.constructor;
    if (type === Object) this.#writeObject(value, depth + 1);
    else if (Array.isArray(value) && (type === Array || type.name === "Array")) this.#writeArray(value, depth + 1);
    else if (isPlainObject(value)) this.#writeObject(value, depth + 1);
    else this.#writeTyped(value as TypedArray);
  }

  #writeObject(object: object, depth: number): void {
    const slot = this.#other++;
    this.#others[slot] = null;
    let shape = this.#emptyShape;
    let count = 0;
    let current = "";
    try {
      // Inside for-in, engines read `object[key]` by its offset, whatever shapes this line has seen.
      for (const key in object) {
        current = key;
        if (++count <= MAX_SHARED_KEYS) shape = shape.with(key);
        this.#write((object as Record<string, unknown>)[key], depth);
      }
    } catch (error) {
      throw Unsaveable.within(error, object, current);
    }
    this.#others[slot] = count <= MAX_SHARED_KEYS ? shape : Shape.ofDictionary(Object.keys(object));
  }

  #writeArray(array: unknown[], depth: number): void {
    this.#others[this.#other++] = ARRAY;
    this.#write(array.length, depth);
    let index = 0;
    try {
      for (; index < array.length; index++) this.#write(array[index], depth);
    } catch (error) {
      throw Unsaveable.within(error, array, index);
    }
  }

  #writeTyped(array: TypedArray): void {
    const kind = typedArrayKind(array);
    if (kind < 0) throw Unsaveable.of(array);
    const count = Math.ceil(array.byteLength / 8);
    this.#reserve(2 + count);
    this.#others[this.#other++] = TYPED;
    this.#cells[this.#cell++] = kind;
    this.#cells[this.#cell++] = array.byteLength;
    if (count === 0) return;
    const start = this.#cell;
    this.#cell += count;
    this.#cells[this.#cell - 1] = 0;
    const type = TYPED_ARRAYS[kind];
    (new type(this.#cells.buffer, start * 8, array.length) as Uint8Array).set(array as Uint8Array);
    if (type === Float64Array) settleNaNs64(this.#snapshot.words, start * 2, this.#cell * 2);
    if (type === Float32Array) settleNaNs32(this.#snapshot.words, start * 2, this.#cell * 2);
  }

  #reserve(count: number): void {
    const needed = this.#cell + count;
    if (needed <= this.#cells.length) return;
    if (needed * 8 > MAX_WORLD_BYTES) {
      throw new Unsaveable(`takes the world past ${MAX_WORLD_BYTES >> 20} MiB. Keep what never changes outside it`);
    }
    const cells = new Float64Array(Math.min(Math.ceil(needed * 1.5), MAX_WORLD_BYTES / 8));
    cells.set(this.#cells);
    this.#cells = this.#snapshot.cells = cells;
    this.#snapshot.words = new Int32Array(cells.buffer);
  }

  #readOther(): unknown {
    const other = this.#others[this.#other++];
    if (typeof other !== "object" || other === null) return other;
    const place = this.#object++;
    this.#objects[place] = undefined;
    let object: object | undefined =
      other === ARRAY ? this.#readArray() : other === TYPED ? this.#readTyped() : (other as Shape).build(this);
    if (this.#aliases !== NO_ALIASES) object = this.#objects[this.#aliases.get(place) ?? place] ?? object;
    this.#objects[place] = object;
    return object;
  }

  #readArray(): unknown[] {
    const array = [];
    for (let left = this.#cells[this.#cell++]; left > 0; left--) array.push(this.next());
    return array;
  }

  #readTyped(): TypedArray {
    const type = TYPED_ARRAYS[this.#cells[this.#cell++]];
    const size = this.#cells[this.#cell++];
    const start = this.#cell * 8;
    this.#cell += Math.ceil(size / 8);
    return new type(this.#cells.buffer, start, size / type.BYTES_PER_ELEMENT).slice();
  }
}

/** The 32-bit hash that peers compare. Throws, with the path, if the world is not plain data. */
export function hashWorld(world: unknown): number {
  return new Snapshotter().save(world).hash();
}

function findAliases(objects: unknown[]): ReadonlyMap<number, number> {
  if (new Set(objects).size === objects.length) return NO_ALIASES;
  const firstPlaces = new Map<unknown, number>();
  const aliases = new Map<number, number>();
  objects.forEach((object, place) => {
    const first = firstPlaces.get(object);
    if (first === undefined) firstPlaces.set(object, place);
    else aliases.set(place, first);
  });
  return aliases;
}

/** Gives every NaN the same bits. */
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
