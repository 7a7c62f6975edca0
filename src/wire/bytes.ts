import { atLeast } from "../base/columns.js";

/** Appends to a buffer that grows as needed. Reuse one with `reset`. */
export class ByteWriter {
  length = 0;
  private buffer = new Uint8Array(64);

  reset(): this {
    this.length = 0;
    return this;
  }

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.length++] = value;
  }

  /** Low byte first. */
  uint16(value: number): void {
    this.byte(value);
    this.byte(value >> 8);
  }

  /** A whole number from 0 to 2^53, seven bits a byte, so no counter ever wraps. */
  varint(value: number): void {
    for (; value > 127; value = Math.floor(value / 128)) this.byte((value % 128) + 128);
    this.byte(value);
  }

  signed(value: number): void {
    this.varint(value < 0 ? -2 * value - 1 : 2 * value);
  }

  /** Bytes, preceded by their count. */
  block(bytes: Uint8Array): void {
    this.varint(bytes.length);
    this.reserve(bytes.length);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  json(value: unknown): void {
    this.block(new TextEncoder().encode(JSON.stringify(value)));
  }

  /** What was written. It shares memory with the writer, so copy it to keep it. */
  bytes(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }

  private reserve(count: number): void {
    if (this.length + count > this.buffer.length) this.buffer = atLeast(this.buffer, this.length + count);
  }
}

/** Reads what `ByteWriter` wrote, and throws on anything else. */
export class ByteReader {
  constructor(
    private readonly buffer: Uint8Array,
    public offset = 0,
  ) {}

  get remaining(): number {
    return this.buffer.length - this.offset;
  }

  byte(): number {
    this.need(1);
    return this.buffer[this.offset++];
  }

  uint16(): number {
    return this.byte() + 256 * this.byte();
  }

  varint(): number {
    for (let value = 0, scale = 1; scale < 2 ** 53; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128 && value <= Number.MAX_SAFE_INTEGER) return value;
    }
    throw new RangeError("A number is too large.");
  }

  signed(): number {
    const value = this.varint();
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }

  /** Shares memory with the message. */
  block(): Uint8Array {
    const length = this.varint();
    this.need(length);
    this.offset += length;
    return this.buffer.subarray(this.offset - length, this.offset);
  }

  json(): unknown {
    return JSON.parse(new TextDecoder().decode(this.block()));
  }

  private need(count: number): void {
    if (count > this.remaining) throw new RangeError("The data is cut short.");
  }
}
