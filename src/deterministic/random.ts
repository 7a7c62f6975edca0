import { hashText, mix } from "../base/hash.js";

/** Random numbers that every peer draws alike. */
export class RandomStream {
  private count = 0;
  private readonly first: number;
  private readonly second: number;

  /** A stream starts afresh from the seed, its name and the tick, so it has no state to save or to roll back. */
  constructor(seed: number, name: string, tick: number) {
    // Two keys, because among 32-bit ones a long match would meet the same stream twice.
    this.first = mix(hashText(name, mix(seed, 1)), tick);
    this.second = mix(hashText(name, mix(seed, 2)), tick);
  }

  /** From 0 up to but not including 1, in steps of 2^-32. */
  next(): number {
    return mix(this.second, mix(this.first, this.count++)) / 4294967296;
  }

  /** From `min` up to `max`. */
  between(min: number, max: number): number {
    return min + this.next() * (max - min);
  }

  /** A whole number from `min` to `max`, both included. */
  int(min: number, max: number): number {
    if (!(Number.isInteger(min) && Number.isInteger(max) && min <= max)) {
      throw new RangeError(`random.int(${min}, ${max}): give two whole numbers, lower first.`);
    }
    return min + Math.floor(this.next() * (max - min + 1));
  }

  /** True with this probability. */
  chance(probability: number): boolean {
    return this.next() < probability;
  }

  /** One of the items. Throws if there are none. */
  pick<Item>(items: ArrayLike<Item>): Item {
    if (items.length === 0) throw new RangeError("random.pick: the list is empty. Test for that before picking.");
    return items[this.int(0, items.length - 1)];
  }

  /** Shuffles in place, and returns the same array. */
  shuffle<Item>(items: Item[]): Item[] {
    for (let last = items.length - 1; last > 0; last--) {
      const other = this.int(0, last);
      [items[last], items[other]] = [items[other], items[last]];
    }
    return items;
  }
}
