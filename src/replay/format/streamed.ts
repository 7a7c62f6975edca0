// What one viewer held of a streamed type in one frame: which entities, and how many steps off each number was.

import type { Subset } from "../../history/subset.js";
import { ByteReader, ByteWriter } from "../../wire/bytes.js";
import { expect } from "./error.js";

// It starts with a varint: these flags, plus MEMBER for each entity.
const HAS_LIST = 1;
const HAS_OFFSETS = 2;
const MEMBER = 4;

const scratch = /* @__PURE__ */ new ByteWriter();

/**
 * `placeOf` gives a slot's place in the file's roster, or -1 if that leaves it out. `before` is what this returned for
 * the viewer in the frame before: a list that need not be written again.
 */
export function writeHeldSubset(
  writer: ByteWriter,
  { slots, offsets }: Subset,
  stride: number,
  placeOf: (slot: number) => number,
  before: Int32Array | undefined,
): Int32Array | undefined {
  let count = 0;
  for (let i = 0; i < slots.length; i++) if (placeOf(slots[i]) >= 0) count++;
  const whole = count === slots.length ? slots : undefined;
  const hasList = !whole || whole !== before;
  scratch.reset().varint(count * MEMBER + (hasList ? HAS_LIST : 0) + (offsets ? HAS_OFFSETS : 0));
  for (let i = 0; hasList && i < slots.length; i++) if (placeOf(slots[i]) >= 0) scratch.varint(placeOf(slots[i]));
  // Number by number, because one that is seldom off then compresses to nothing.
  for (let k = 0; offsets && k < stride; k++) {
    for (let i = 0; i < slots.length; i++) if (whole || placeOf(slots[i]) >= 0) scratch.signed(offsets[i * stride + k]);
  }
  writer.block(scratch.bytes());
  return whole;
}

/** Gives the members of `roster` that the viewer held, each with its `offsets`. `before` is the last such list. */
export function readHeldSubset<Entry extends { offsets: number[] }>(
  block: Uint8Array,
  stride: number,
  roster: readonly Entry[],
  before: Entry[] | undefined,
): Entry[] {
  const reader = new ByteReader(block);
  const head = reader.varint();
  const length = Math.floor(head / MEMBER);
  expect(length <= roster.length);
  const members = head & HAS_LIST ? Array.from({ length }, () => roster[reader.varint()]) : before;
  expect(members?.length === length && !members.includes(undefined as never));
  for (let k = 0; k < stride; k++) {
    for (const { offsets } of members as Entry[]) offsets[k] = head & HAS_OFFSETS ? reader.signed() : 0;
  }
  return members as Entry[];
}
