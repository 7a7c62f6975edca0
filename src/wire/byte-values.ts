// Values that stamps, worlds, rollback messages and replay files write alike. Stored replays depend on these bytes.
// They are not methods of ByteWriter and ByteReader, so that a client bundles only those that it uses.

import type { ByteReader, ByteWriter } from "./bytes.js";

const double = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

export function writeDouble(writer: ByteWriter, value: number): void {
  double.setFloat64(0, value, true);
  for (let i = 0; i < 8; i++) writer.byte(double.getUint8(i));
}

export function readDouble(reader: ByteReader): number {
  for (let i = 0; i < 8; i++) double.setUint8(i, reader.byte());
  return double.getFloat64(0, true);
}

/** Writes text as UTF-16 code units, because UTF-8 would change a string that was cut inside a character. */
export function writeText(writer: ByteWriter, text: string): void {
  writer.varint(text.length);
  for (let i = 0; i < text.length; i++) writer.varint(text.charCodeAt(i));
}

export function readText(reader: ByteReader): string {
  let text = "";
  for (let left = reader.varint(); left > 0; left--) text += String.fromCharCode(reader.varint());
  return text;
}

export function writeIds(writer: ByteWriter, ids: readonly string[]): void {
  writer.varint(ids.length);
  for (const id of ids) writeText(writer, id);
}

export function readIds(reader: ByteReader, maxCount: number): string[] {
  const length = reader.varint();
  if (length > maxCount) throw new RangeError("A list has too many ids.");
  return Array.from({ length }, () => readText(reader));
}
