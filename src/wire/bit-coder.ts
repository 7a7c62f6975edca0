// Exponential Golomb codes, in which small numbers take few bits. docs/wire-streams.md has the format.

import { atLeast } from "../base/columns.js";
import { ByteReader, ByteWriter } from "./bytes.js";
import { readValue, writeValue } from "./values.js";

/**
 * Either end. An encoder writes what it is given, a decoder ignores that, and both return what the stream holds.
 * So one function both writes and reads a format.
 */
export interface Coder {
  /** A whole number under 2^30. One under 2^`order` takes `order` + 1 bits, and each doubling two more. */
  whole(order: number, value: number): number;
  /** Some of the numbers under `total`, in rising order, as the first `length` of `items`. Returns how many. */
  list(total: number, items: Int32Array, length: number): number;
  /** Text and the like, which follows the bits as it would stand in a stamp. */
  value<Value>(value: Value): Value;
}

export const bitLength = (value: number): number => 32 - Math.clz32(value);

/** The order that suits the gaps between `count` of `total` numbers. */
const gapOrder = (total: number, count: number) => bitLength((total - count) / (2 * count));

/** Writes one message after another. */
export class BitEncoder implements Coder {
  /** Highest bit first, and 0 from `position` on. */
  private words = new Int32Array(4096);
  private position = 0;
  private readonly values = new ByteWriter();

  whole(order: number, value: number): number {
    const code = (value + (1 << order)) | 0;
    const spare = Math.clz32(code);
    const bits = code << spare;
    const start = (this.position + 31 - spare - order) | 0;
    const at = start >> 5;
    if (at + 2 > this.words.length) this.words = atLeast(this.words, at + 2);
    const { words } = this;
    // A shift takes its count modulo 32.
    words[at] |= bits >>> start;
    words[at + 1] = (bits << 1) << ~start;
    this.position = (start + 32 - spare) | 0;
    return value;
  }

  list(total: number, items: Int32Array, length: number): number {
    if (total === 0) return 0;
    const isInverted = 2 * length > total;
    const count = isInverted ? total - length : length;
    const order = gapOrder(total, count);
    this.whole(0, 2 * count + +isInverted);
    for (let k = 0, i = 0, next = 0; k < count; k++) {
      // With `k` left out before them, items stand that far past their indexes.
      while (isInverted && i < length && items[i] === i + k) i++;
      const item = isInverted ? i + k : items[k];
      this.whole(order, item - next);
      next = item + 1;
    }
    return length;
  }

  value<Value>(value: Value): Value {
    writeValue(this.values, value);
    return value;
  }

  /** Appends the message to a writer, and starts the next. */
  finish(writer: ByteWriter): void {
    const { words } = this;
    const length = (this.position + 7) >> 3;
    writer.varint(length);
    for (let i = 0; i < length; i++) writer.byte(words[i >> 2] >> (24 - 8 * i));
    words.fill(0, 0, (length >> 2) + 1);
    this.position = 0;
    if (this.values.length === 0) return;
    for (const byte of this.values.bytes()) writer.byte(byte);
    this.values.reset();
  }
}

function refuse(): never {
  throw new RangeError("A stream is garbled.");
}

/** Reads one message, and throws on one that no encoder wrote. */
export class BitDecoder implements Coder {
  private readonly values: ByteReader;
  /** Two more than the bits need, so that a code which starts among them can be read to its end. */
  private readonly words: Int32Array;
  private position = 0;

  constructor(message: Uint8Array) {
    this.values = new ByteReader(message);
    const bytes = this.values.block();
    this.words = new Int32Array((bytes.length >> 2) + 3);
    for (let i = 0; i < bytes.length; i++) this.words[i >> 2] |= bytes[i] << (24 - 8 * i);
  }

  whole(order: number): number {
    const zeros = Math.clz32(this.peek(this.position));
    const length = zeros + order + 1;
    if (length > 31) refuse();
    const start = (this.position + zeros) | 0;
    this.position = (start + length) | 0;
    return ((this.peek(start) >>> (32 - length)) - (1 << order)) | 0;
  }

  list(total: number, items: Int32Array): number {
    const head = total && this.whole(0);
    const order = gapOrder(total, head >> 1);
    let length = 0;
    let next = 0;
    for (let left = head >> 1; left > 0; left--) {
      const item = next + this.whole(order);
      if (item >= total) refuse();
      if (head & 1) while (next < item) items[length++] = next++;
      else items[length++] = item;
      next = item + 1;
    }
    while (head & 1 && next < total) items[length++] = next++;
    return length;
  }

  value<Value>(): Value {
    return readValue(this.values) as Value;
  }

  /** The 32 bits from a position on. */
  private peek(position: number): number {
    return (this.words[position >> 5] << position) | ((this.words[(position >> 5) + 1] >>> 1) >>> ~position);
  }
}
