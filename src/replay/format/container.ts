// The chunks of a replay file. docs/replays.md describes the format, and stored files depend on every byte of it.

import { damaged, ReplayError } from "./error.js";

/** Raised only for a change that an older reader would misread. */
const FORMAT = 2;

/** Like PNG's, it shows when a transfer has treated the file as text. */
const MAGIC = [0x89, 0x43, 0x4e, 0x52, 0x0d, 0x0a, 0x1a, 0x0a];
const PREAMBLE_BYTES = 10;
const HEAD_BYTES = 37;
const MIB = 1024 * 1024;

/** Header, players, markers, names, actions, shots, events, refusals, losses, frames, inputs, keyframe, ticks, end. */
export type ChunkKind = "H" | "P" | "M" | "N" | "A" | "S" | "E" | "R" | "L" | "F" | "I" | "K" | "T" | "Z";

/** The most that a chunk may inflate to. */
export const maxChunkBytes = (kind: string): number => (kind === "F" || kind === "K" ? 64 * MIB : 4 * MIB);

/** Markers and players are held in memory, so their JSON has a limit. */
export const MAX_INDEX_BYTES = 32 * 1024 * 1024;

export interface ChunkLabel {
  readonly kind: ChunkKind;
  /** Of frames, ticks or entries. */
  readonly count: number;
  /** The times of the first and the last, or their tick numbers in "K" and "T". */
  readonly from: number;
  readonly to: number;
}

export interface StoredChunk extends ChunkLabel {
  readonly offset: number;
  readonly rawBytes: number;
  readonly deflated: Uint8Array;
}

let crcTable: Int32Array | undefined;

function crc32(bytes: Uint8Array): number {
  const table = (crcTable ??= Int32Array.from({ length: 256 }, (_, byte) => {
    let bits = byte;
    for (let i = 0; i < 8; i++) bits = (bits >>> 1) ^ (bits & 1 ? 0xedb88320 : 0);
    return bits;
  }));
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = table[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

export const preamble = (): Uint8Array => Uint8Array.of(...MAGIC, FORMAT & 255, FORMAT >> 8);

/** A whole chunk. The head has its own checksum, so that a damaged length is not taken for a file cut short. */
export function packChunk({ kind, count, from, to }: ChunkLabel, rawBytes: number, deflated: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(HEAD_BYTES + deflated.length);
  const head = new DataView(bytes.buffer);
  head.setUint8(0, kind.charCodeAt(0));
  head.setUint32(1, deflated.length, true);
  head.setUint32(5, rawBytes, true);
  head.setUint32(9, count, true);
  head.setFloat64(13, from, true);
  head.setFloat64(21, to, true);
  head.setUint32(29, crc32(deflated), true);
  head.setUint32(33, crc32(bytes.subarray(0, 33)), true);
  bytes.set(deflated, HEAD_BYTES);
  return bytes;
}

/** Lists the whole chunks of a file and checks their checksums. It inflates nothing. */
export function scanChunks(file: Uint8Array): { format: number; chunks: StoredChunk[] } {
  if (file.length < PREAMBLE_BYTES || MAGIC.some((byte, i) => file[i] !== byte)) {
    const what = file.length === 0 ? "is empty" : "is not a colyseus-netcode replay";
    throw new ReplayError("not-a-replay", `The file ${what}.`);
  }
  const view = new DataView(file.buffer, file.byteOffset, file.length);
  const format = view.getUint16(MAGIC.length, true);
  if (format === 0) throw damaged(0);
  if (format > FORMAT) {
    throw new ReplayError(
      "newer-format",
      `The replay has format ${format} and this release reads up to ${FORMAT}; update colyseus-netcode.`,
    );
  }
  // After a power cut, a file system may give zeros for what it had not yet written.
  let written = file.length;
  while (file[written - 1] === 0) written--;

  const chunks: StoredChunk[] = [];
  for (let offset = PREAMBLE_BYTES; offset + HEAD_BYTES <= file.length; ) {
    const word = (at: number) => view.getUint32(offset + at, true);
    const start = offset + HEAD_BYTES;
    if (crc32(file.subarray(offset, start - 4)) !== word(33)) {
      if (written < start && start < file.length) break;
      throw damaged(offset);
    }
    const kind = String.fromCharCode(file[offset]) as ChunkKind;
    const limit = maxChunkBytes(kind);
    if (word(5) > limit || word(1) > limit + MIB) {
      throw new ReplayError(
        "too-large",
        `The chunk at byte ${offset} claims more than the limit of ${limit / MIB} MiB.`,
      );
    }
    const end = start + word(1);
    if (end > file.length) break;
    const deflated = file.subarray(start, end);
    if (crc32(deflated) !== word(29)) {
      if (written < end && end < file.length) break;
      throw damaged(offset);
    }
    if (chunks.at(-1)?.kind === "Z") throw damaged(offset);
    const [from, to] = [view.getFloat64(offset + 13, true), view.getFloat64(offset + 21, true)];
    chunks.push({ kind, count: word(9), from, to, offset, rawBytes: word(5), deflated });
    offset = end;
  }
  return { format, chunks };
}
