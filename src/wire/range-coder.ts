// A binary range coder whose odds adapt. A choice that is nearly always the same costs about a hundredth of a bit.

import { atLeast } from "../base/columns.js";
import { ByteReader, ByteWriter } from "./bytes.js";
import { readValue, writeValue } from "./values.js";

/** Odds are the chance of `false`, in 4,096ths. Each choice moves them a 32nd of the way towards what it was. */
const ODDS_BITS = 12;
const CERTAIN = 1 << ODDS_BITS;
const LEARN_SHIFT = 5;
/** The range is kept from here up to 2^30, so that all sums are small integers. */
const LEAST_RANGE = 1 << 22;

export const evenOdds = (count: number): Uint16Array => new Uint16Array(count).fill(CERTAIN / 2);

/**
 * Either end. An encoder writes the last argument, a decoder ignores it, and both return what the stream holds.
 * So one function both writes and reads a format.
 */
export interface Coder {
  choice(odds: Uint16Array, at: number, value: boolean): boolean;
  /** Up to 10 bits with no pattern. */
  bits(count: number, value: number): number;
  /** Text and the like, which follows the coded bytes as it would stand in a stamp. */
  value<Value>(value: Value): Value;
}

/** Writes one message after another. */
export class RangeEncoder implements Coder {
  private digits = new Uint8Array(256);
  private length = 0;
  private range = 1;
  /** What is still to be added to the number that `digits` spell. */
  private owed = 0;
  private readonly values = new ByteWriter();

  choice(odds: Uint16Array, at: number, value: boolean): boolean {
    if (this.range < LEAST_RANGE) this.widen();
    const chance = odds[at];
    const split = Math.imul(this.range >> ODDS_BITS, chance);
    if (value) {
      this.owed += split;
      this.range -= split;
      odds[at] = chance - (chance >> LEARN_SHIFT);
    } else {
      this.range = split;
      odds[at] = chance + ((CERTAIN - chance) >> LEARN_SHIFT);
    }
    return value;
  }

  bits(count: number, value: number): number {
    if (this.range < LEAST_RANGE) this.widen();
    this.range >>= count;
    this.owed += value * this.range;
    return value;
  }

  value<Value>(value: Value): Value {
    writeValue(this.values, value);
    return value;
  }

  /** Appends the message to a writer, and starts the next. */
  finish(writer: ByteWriter): void {
    // Any number in the range will do, and a decoder reads zeros past the end.
    this.owed += this.range - 1;
    this.carry();
    for (let spare = this.range; spare >= 256; spare >>= 8) this.length--;
    writer.block(this.digits.subarray(0, this.length));
    const values = this.values.bytes();
    for (let i = 0; i < values.length; i++) writer.byte(values[i]);
    this.values.reset();
    this.length = 0;
    this.range = 1;
  }

  private widen(): void {
    this.carry();
    this.digits = atLeast(this.digits, this.length + 3);
    for (; this.range < LEAST_RANGE; this.range <<= 8) this.digits[this.length++] = 0;
  }

  private carry(): void {
    const { digits } = this;
    for (let at = this.length - 1, rest = this.owed; rest > 0; at--, rest >>= 8) {
      rest += digits[at];
      digits[at] = rest;
    }
    this.owed = 0;
  }
}

/** Reads one message. Any bytes spell some choices, so only `value` can throw. */
export class RangeDecoder implements Coder {
  private readonly values: ByteReader;
  private readonly digits: Uint8Array;
  private at = 0;
  private range = 1;
  private rest = 0;

  constructor(message: Uint8Array) {
    this.values = new ByteReader(message);
    this.digits = this.values.block();
  }

  choice(odds: Uint16Array, at: number): boolean {
    this.widen();
    const split = (this.range >> ODDS_BITS) * odds[at];
    if (this.rest < split) {
      this.range = split;
      odds[at] += (CERTAIN - odds[at]) >> LEARN_SHIFT;
      return false;
    }
    this.rest -= split;
    this.range -= split;
    odds[at] -= odds[at] >> LEARN_SHIFT;
    return true;
  }

  bits(count: number): number {
    this.widen();
    this.range >>= count;
    const value = (this.rest / this.range) | 0;
    this.rest -= value * this.range;
    return value;
  }

  value<Value>(): Value {
    return readValue(this.values) as Value;
  }

  private widen(): void {
    for (; this.range < LEAST_RANGE; this.range <<= 8) this.rest = (this.rest << 8) | this.digits[this.at++];
  }
}
