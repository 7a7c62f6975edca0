import { readDouble, readText, writeDouble, writeText } from "../wire/byte-values.js";
import { type ByteReader, ByteWriter } from "../wire/bytes.js";
import {
  MAX_BIGINT_DIGITS,
  MAX_WORLD_BYTES,
  MAX_WORLD_DEPTH,
  TYPED_ARRAYS,
  type TypedArray,
  typedArrayKind,
} from "./plain-data.js";

// Each value starts with a tag. The first five tags are the constants themselves.
const CONSTANTS = [undefined, null, false, true, Number.NaN];
const INTEGER = 5;
const FLOAT = 6;
const TEXT = 7;
const BIGINT = 8;
const ARRAY = 9;
const OBJECT = 10;
const TYPED = 11;
const SHARED = 12;

/** Writes a world that has been saved without error, exactly: -0, the order of keys and shared objects are kept. */
export function encodeWorld(world: unknown): Uint8Array {
  const writer = new ByteWriter();
  const texts = new Map<string, number>();
  const objects = new Map<object, number>();

  const text = (value: string) => {
    const index = texts.get(value);
    writer.varint(index ?? texts.size);
    if (index !== undefined) return;
    texts.set(value, texts.size);
    writeText(writer, value);
  };

  const object = (value: object) => {
    const index = objects.get(value);
    if (index !== undefined) {
      writer.byte(SHARED);
      return writer.varint(index);
    }
    if (Array.isArray(value)) {
      writer.byte(ARRAY);
      writer.varint(value.length);
      for (const item of value) write(item);
    } else if (ArrayBuffer.isView(value)) {
      writer.byte(TYPED);
      writer.byte(typedArrayKind(value));
      writer.block(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    } else {
      const keys = Object.keys(value);
      writer.byte(OBJECT);
      writer.varint(keys.length);
      for (const key of keys) {
        text(key);
        write((value as Record<string, unknown>)[key]);
      }
    }
    objects.set(value, objects.size);
  };

  const write = (value: unknown): void => {
    if (typeof value === "number" && Object.is(value, value | 0)) {
      writer.byte(INTEGER);
      writer.signed(value);
    } else if (typeof value === "number" && !Number.isNaN(value)) {
      writer.byte(FLOAT);
      writeDouble(writer, value);
    } else if (typeof value === "string" || typeof value === "bigint") {
      writer.byte(typeof value === "string" ? TEXT : BIGINT);
      text(String(value));
    } else if (typeof value === "object" && value !== null) object(value);
    else writer.byte(CONSTANTS.findIndex((constant) => Object.is(constant, value)));
  };

  write(world);
  return writer.bytes();
}

/** Reads what `encodeWorld` wrote, and throws on anything else. No claimed length is allocated up front. */
export function decodeWorld(reader: ByteReader): unknown {
  const texts: string[] = [];
  // A shared object counts each time, as in a snapshot. A few bytes could otherwise stand for 2^60 values.
  const objects: { made: object; values: number }[] = [];
  let valuesLeft = MAX_WORLD_BYTES / 8;

  const text = () => {
    const index = reader.varint();
    if (index === texts.length) texts.push(readText(reader));
    return texts[index] ?? damaged();
  };

  const object = (tag: number, depth: number): object => {
    if (depth >= MAX_WORLD_DEPTH) damaged();
    if (tag === TYPED) return readTyped(reader);
    let left = reader.varint();
    if (tag === ARRAY) {
      const array = [];
      for (; left > 0; left--) array.push(read(depth + 1));
      return array;
    }
    const members: Record<string, unknown> = {};
    for (; left > 0; left--) {
      const key = text();
      if (key === "__proto__") damaged();
      members[key] = read(depth + 1);
    }
    return members;
  };

  const read = (depth: number): unknown => {
    const tag = reader.byte();
    if (--valuesLeft < 0 || tag > SHARED) damaged();
    if (tag < INTEGER) return CONSTANTS[tag];
    if (tag === INTEGER) return reader.signed() | 0;
    if (tag === TEXT) return text();
    if (tag === SHARED) {
      const { made, values } = objects[reader.varint()] ?? damaged();
      valuesLeft -= values;
      return valuesLeft < 0 ? damaged() : made;
    }
    if (tag === BIGINT) {
      const digits = text();
      return digits.length <= MAX_BIGINT_DIGITS && /^-?\d+$/.test(digits) ? BigInt(digits) : damaged();
    }
    if (tag === FLOAT) return readDouble(reader);
    const before = valuesLeft;
    const made = object(tag, depth);
    objects.push({ made, values: before - valuesLeft });
    return made;
  };

  return read(0);
}

function readTyped(reader: ByteReader): TypedArray {
  const type = TYPED_ARRAYS[reader.byte()] ?? damaged();
  const bytes = reader.block();
  return bytes.length % type.BYTES_PER_ELEMENT ? damaged() : new type(new Uint8Array(bytes).buffer);
}

function damaged(): never {
  throw new RangeError("The bytes of a world are damaged.");
}
