// What the writer and the reader of frames share.

import { readDouble, readText, writeDouble, writeText } from "../../wire/byte-values.js";
import type { ByteReader, ByteWriter } from "../../wire/bytes.js";
import { expect } from "./error.js";

/** The file's own units, which stay whatever the wire's become. */
export const UNITS_PER_MS = 16;
export const UNITS_PER_FRAME = 4096;

export const MAX_FRAMES_PER_CHUNK = 1024;

/** Above the clients of any room. */
export const MAX_VIEWERS = 16_384;

/** The flags of a viewer in a frame. The count of its own entities follows in the higher bits. */
export const HAS_HIDDEN = 1;
export const HAS_OVER = 2;
export const HAS_AHEAD = 4;
export const OWN_UNIT = 8;

/** Two views of one number. */
export const single = /* @__PURE__ */ new Float32Array(1);
export const singleBits = /* @__PURE__ */ (() => new Int32Array(single.buffer))();

// A held value starts with a tag: undefined, false, true, or one of these.
const INTEGER = 3;
const DOUBLE = 4;
const TEXT = 5;
const BIGINT = 6;

export function writeHeld(writer: ByteWriter, value: unknown): void {
  if (typeof value === "number") {
    const isInteger = value === (value | 0);
    writer.byte(isInteger ? INTEGER : DOUBLE);
    if (isInteger) writer.signed(value);
    else writeDouble(writer, value);
  } else if (typeof value === "string" || typeof value === "bigint") {
    writer.byte(typeof value === "string" ? TEXT : BIGINT);
    writeText(writer, String(value));
  } else writer.byte(typeof value === "boolean" ? 1 + Number(value) : 0);
}

export function readHeld(reader: ByteReader): unknown {
  const tag = reader.byte();
  if (tag < INTEGER) return tag === 0 ? undefined : tag === 2;
  if (tag === INTEGER) return reader.signed();
  if (tag === DOUBLE) return readDouble(reader);
  const text = readText(reader);
  if (tag === TEXT) return text;
  expect(tag === BIGINT && text.length <= 40);
  return BigInt(text);
}
