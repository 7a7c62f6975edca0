// The values in a stamp. Each says what it is, so that one small reader serves every extra.

import { readText, writeText } from "./byte-values.js";
import { type ByteReader, ByteWriter } from "./bytes.js";

// A value starts with a varint: its kind, plus KINDS times a count.
const WHOLE = 0;
const LIST = 1;
const OTHER = 2;
const KINDS = 3;

// The counts of OTHER, after those of the constants.
const CONSTANTS = [undefined, null, false, true];
const FLOAT = 4;
const TEXT = 5;
const BIGINT = 6;
const BYTES = 7;
const JSON_DATA = 8;

/** An extra is a list of lists. What lies deeper is the game's data, where JSON is as short and has no limit of depth. */
const MAX_DEPTH = 2;

/** The bytes of `float[0]`, lowest first. */
export const floatBytes = /* @__PURE__ */ new Uint8Array(8);
export const float = /* @__PURE__ */ (() => new Float64Array(floatBytes.buffer))();

/** Numbers, text, bigints and `undefined` arrive bit for bit. Objects go as JSON. */
export function writeValue(writer: ByteWriter, value: unknown, depth = 0): void {
  const other = (count: number) => writer.varint(count * KINDS + OTHER);
  if (typeof value === "number") {
    if (Object.is(value, value >>> 0)) writer.varint(value * KINDS + WHOLE);
    else {
      other(FLOAT);
      float[0] = value;
      // Round numbers and float32s end in zeros, which need not be sent.
      writer.block(floatBytes.subarray(floatBytes.findIndex(Boolean)));
    }
  } else if (typeof value === "string" || typeof value === "bigint") {
    other(typeof value === "string" ? TEXT : BIGINT);
    writeText(writer, `${value}`);
  } else if (value instanceof Uint8Array) {
    other(BYTES);
    writer.block(value);
  } else if (Array.isArray(value) && depth < MAX_DEPTH) {
    writer.varint(value.length * KINDS + LIST);
    for (const item of value) writeValue(writer, item, depth + 1);
  } else if (typeof value === "object" && value) {
    other(JSON_DATA);
    writer.json(value);
  } else other(Math.max(0, CONSTANTS.indexOf(value as boolean)));
}

export function readValue(reader: ByteReader): unknown {
  const head = reader.varint();
  let count = Math.floor(head / KINDS);
  if (head % KINDS === WHOLE) return count;
  if (head % KINDS === LIST) {
    const list = [];
    while (count--) list.push(readValue(reader));
    return list;
  }
  if (count === FLOAT) {
    const bytes = reader.block();
    floatBytes.fill(0).set(bytes, 8 - bytes.length);
    return float[0];
  }
  if (count === TEXT) return readText(reader);
  if (count === BIGINT) return BigInt(readText(reader));
  if (count === BYTES) return reader.block();
  return count === JSON_DATA ? reader.json() : CONSTANTS[count];
}

const scratch = /* @__PURE__ */ new ByteWriter();

/** How many bytes an item adds to an extra. */
export function sizeOfItem(item: unknown): number {
  writeValue(scratch.reset(), item, 1);
  return scratch.length;
}
