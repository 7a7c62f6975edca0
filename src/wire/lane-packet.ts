import { ByteReader, type ByteWriter } from "./bytes.js";
import { HELLO_OPCODE } from "./handshake.js";
import { MAX_DATAGRAM_BYTES } from "./lane-socket.js";

/** A message is cut into pieces of this size. Its last piece is the first that is shorter, and may be empty. */
export const PIECE_BYTES = 1024;
/** The most pieces in a packet, and their most bytes, with two for each length. The rest is for the header. */
export const MAX_PIECES = 64;
export const MAX_PAYLOAD_BYTES = MAX_DATAGRAM_BYTES - 24;

/** Longer messages are left to the first lane. A client's is one piece, so it cannot pass the transport's `maxPayload`. */
export const UP_LIMIT_BYTES = PIECE_BYTES;
export const DOWN_LIMIT_BYTES = 16 * PIECE_BYTES;

/** How many numbers a message takes. Both ends work it out from the length, so the first lane needs no numbers. */
export const pieceCount = (length: number, limitBytes: number): number =>
  length < limitBytes ? Math.floor(length / PIECE_BYTES) + 1 : 1;

/** An empty hello. Each direction of the first lane is counted from behind its first one. */
export const isMarker = (bytes: ArrayLike<number>): boolean => bytes.length === 1 && bytes[0] === HELLO_OPCODE;

/** Values of `LanePacket.wish`. */
export const CONGESTED = 0;
export const SILENT = 255;

/** What travels on a second lane. */
export interface LanePacket {
  /** The sender's count of packets and its clock. Only the low 8 and 16 bits travel. */
  readonly number: number;
  readonly sentMs: number;
  /** How many earlier packets the sender wants repeated in each that it gets, or what is wrong with those. */
  readonly wish: number;
  /** The stalls that the lane has saved the sender. */
  readonly saved: number;
  /** The number of the first piece. The others follow it. */
  readonly first: number;
  readonly pieces: readonly Uint8Array[];
}

export function writeLanePacket(writer: ByteWriter, packet: LanePacket): Uint8Array {
  // Colyseus answers a wrong secret with an error message, which must not pass for a packet.
  writer.reset().byte(HELLO_OPCODE);
  writer.byte(packet.number);
  writer.uint16(packet.sentMs);
  writer.byte(packet.wish);
  writer.varint(packet.saved);
  writer.varint(packet.first);
  for (const piece of packet.pieces) writer.block(piece);
  return writer.bytes();
}

/** Undefined if it is malformed. The pieces share memory with `bytes`. */
export function readLanePacket(bytes: Uint8Array): LanePacket | undefined {
  const reader = new ByteReader(bytes, 1);
  const pieces: Uint8Array[] = [];
  if (bytes[0] !== HELLO_OPCODE || bytes.length > MAX_DATAGRAM_BYTES) return undefined;
  try {
    const packet = {
      number: reader.byte(),
      sentMs: reader.uint16(),
      wish: reader.byte(),
      saved: reader.varint(),
      first: reader.varint(),
      pieces,
    };
    while (reader.remaining > 0) if (pieces.push(reader.block()) > MAX_PIECES) return undefined;
    return packet;
  } catch {
    return undefined;
  }
}
