import type { ValueStream } from "./copier.js";
import { OTHER } from "./copier.js";
import {
  isPlainObject,
  MAX_BIGINT_DIGITS,
  MAX_WORLD_BYTES,
  MAX_WORLD_DEPTH,
  refuseOverlaps,
  TYPED_ARRAYS,
  type TypedArray,
  typedArrayKind,
  Unsaveable,
} from "./plain-data.js";
import { Shape } from "./shape.js";
import { ARRAY, NO_ALIASES, Snapshot, TYPED } from "./snapshot.js";

const NO_ITEMS: unknown[] = [];

/** Saves and restores one world. An object that two places share is shared again after a restore. */
export class Snapshotter implements ValueStream {
  private snapshot = new Snapshot();
  private ownCells = this.snapshot.cells;
  private others = this.snapshot.others;
  private cell = 0;
  private other = 0;
  private emptyShape = Shape.empty();
  /** The objects of the last walk. While a walk meets the same ones, the search for aliases can be skipped. */
  private readonly objects: (object | undefined)[] = [];
  private object = 0;
  private sameObjects = false;
  private aliases = NO_ALIASES;
  private depth = 0;
  /** The typed arrays that the last restore made. Filling them again is much quicker than making more. */
  private readonly arrays: TypedArray[] = [];
  private array = 0;

  /** Copies `world` into `snapshot`. Throws, with the path from `root`, if it is not plain data. */
  save(world: unknown, snapshot = new Snapshot(), root = "world"): Snapshot {
    this.begin(snapshot);
    this.emptyShape = Shape.empty();
    this.sameObjects = true;
    if (snapshot.floats.length > 0) snapshot.floats = [];
    try {
      this.put(world);
      if (!this.sameObjects || this.objects.length !== this.object) {
        this.objects.length = this.object;
        this.aliases = findAliases(this.objects);
        refuseOverlaps(world, this.objects);
      }
    } catch (error) {
      this.objects.length = 0;
      throw error instanceof Unsaveable ? error.toError(root) : error;
    }
    snapshot.aliases = this.aliases;
    snapshot.cellCount = this.cell;
    snapshot.otherCount = this.other;
    return snapshot;
  }

  /** Makes a world equal to the one that was saved. It may take over typed arrays from the last one restored. */
  restore(snapshot: Snapshot): unknown {
    this.begin(snapshot);
    this.aliases = snapshot.aliases;
    const world = this.next();
    if (this.objects.length !== this.object) this.objects.length = this.object;
    return world;
  }

  /** Adds a value to the snapshot being saved. Shapes call it. */
  put(value: unknown): void {
    // biome-ignore lint/suspicious/noSelfCompare: the quickest test for NaN
    if (typeof value === "number" && value === value && value !== OTHER) {
      if (this.cell === this.ownCells.length) this.grow(1);
      this.ownCells[this.cell++] = value;
    } else this.writeOther(value);
  }

  claim(count: number): number {
    this.grow(count);
    return (this.cell += count) - count;
  }

  get cells(): Float64Array {
    return this.ownCells;
  }

  /** The next value of the snapshot being restored. Shapes call it. */
  next(): unknown {
    const cell = this.ownCells[this.cell++];
    if (cell === OTHER) return this.readOther();
    // A whole number read from a Float64Array would turn the game's integer fields into boxed doubles.
    const whole = cell | 0;
    return Object.is(whole, cell) ? whole : cell;
  }

  private begin(snapshot: Snapshot): void {
    this.snapshot = snapshot;
    this.ownCells = snapshot.cells;
    this.others = snapshot.others;
    this.cell = this.other = this.object = this.depth = this.array = 0;
  }

  private writeOther(value: unknown): void {
    if (this.cell === this.ownCells.length) this.grow(1);
    this.ownCells[this.cell++] = OTHER;
    try {
      if (typeof value === "object" && value !== null) this.writeObject(value);
      else this.others[this.other++] = checkPrimitive(value);
    } catch (error) {
      if (error instanceof Unsaveable) error.values.unshift(value);
      throw error;
    }
  }

  private writeObject(value: object): void {
    if (++this.depth > MAX_WORLD_DEPTH) throw new Unsaveable(`is nested more than ${MAX_WORLD_DEPTH} deep. Flatten it`);
    if (this.objects[this.object] !== value) {
      this.objects[this.object] = value;
      this.sameObjects = false;
    }
    this.object++;
    const type = value.constructor;
    if (Array.isArray(value) && (type === Array || type.name === "Array")) {
      this.others[this.other++] = ARRAY;
      this.put(value.length);
      for (let i = 0; i < value.length; i++) {
        const item = value[i];
        // `forEach` and `map` skip a hole, but would visit it once it had been restored.
        if (item === undefined && !(i in value)) throw new Unsaveable(`has a hole at index ${i}. Fill it with null`);
        this.put(item);
      }
    } else if (type === Object || (!ArrayBuffer.isView(value) && isPlainObject(value))) {
      const shape = this.emptyShape.of(value);
      this.others[this.other++] = shape;
      shape.save(value, this);
    } else this.writeTyped(value as TypedArray);
    this.depth--;
  }

  private writeTyped(array: TypedArray): void {
    const kind = typedArrayKind(array);
    if (kind < 0) throw Unsaveable.of(array);
    const count = Math.ceil(array.byteLength / 8);
    this.grow(2 + count);
    this.others[this.other++] = TYPED;
    this.ownCells[this.cell++] = kind;
    this.ownCells[this.cell++] = array.byteLength;
    if (count === 0) return;
    const start = this.cell;
    this.cell += count;
    this.ownCells[this.cell - 1] = 0;
    const type = TYPED_ARRAYS[kind];
    (new type(this.ownCells.buffer, start * 8, array.length) as Uint8Array).set(array as Uint8Array);
    if (type === Float64Array || type === Float32Array)
      this.snapshot.floats.push(type.BYTES_PER_ELEMENT, start, this.cell);
  }

  private grow(count: number): void {
    const needed = this.cell + count;
    if (needed <= this.ownCells.length) return;
    if (needed * 8 > MAX_WORLD_BYTES) {
      throw new Unsaveable(`takes the world past ${MAX_WORLD_BYTES >> 20} MiB. Keep what never changes outside it`);
    }
    const cells = new Float64Array(Math.min(Math.ceil(needed * 1.5), MAX_WORLD_BYTES / 8));
    cells.set(this.ownCells);
    this.ownCells = this.snapshot.cells = cells;
    this.snapshot.words = new Int32Array(cells.buffer);
  }

  private readOther(): unknown {
    const other = this.others[this.other++];
    if (typeof other !== "object" || other === null) return other;
    const place = this.object++;
    this.objects[place] = undefined;
    let object: object | undefined =
      other === ARRAY ? this.readArray() : other === TYPED ? this.readTyped() : (other as Shape).build(this);
    if (this.aliases !== NO_ALIASES) object = this.objects[this.aliases.get(place) ?? place] ?? object;
    this.objects[place] = object;
    return object;
  }

  private readArray(): unknown[] {
    // Not a literal, which would come to box the numbers of every array once one had held an object.
    const array = NO_ITEMS.slice();
    for (let left = this.ownCells[this.cell++]; left > 0; left--) array.push(this.next());
    return array;
  }

  private readTyped(): TypedArray {
    const type = TYPED_ARRAYS[this.ownCells[this.cell++]];
    const size = this.ownCells[this.cell++];
    const start = this.cell * 8;
    this.cell += Math.ceil(size / 8);
    const saved = new type(this.ownCells.buffer, start, size / type.BYTES_PER_ELEMENT);
    const old = this.arrays[this.array];
    if (old?.constructor === type && old.length === saved.length) old.set(saved as never);
    else this.arrays[this.array] = saved.slice();
    return this.arrays[this.array++];
  }
}

/** The 32-bit hash that peers compare. Throws, with the path, if the world is not plain data. */
export function hashWorld(world: unknown): number {
  return new Snapshotter().save(world).hash();
}

function checkPrimitive(value: unknown): unknown {
  if (typeof value === "function" || typeof value === "symbol") throw Unsaveable.of(value);
  if (typeof value === "bigint" && String(value).length > MAX_BIGINT_DIGITS) {
    throw new Unsaveable(`has more than ${MAX_BIGINT_DIGITS} digits. Use a typed array`);
  }
  return value;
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
