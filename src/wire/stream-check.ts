import { mix } from "../base/hash.js";

/** Why a connection was closed. A WebSocket's reason has at most 123 bytes. */
export const BROKEN_STREAM =
  "colyseus-netcode: a message was lost or came out of order. The jitter slider of @colyseus/sdk/debug does that.";

const UNDERSCORE = 95;
const COUNTS = 32;

/** Whether three character codes, of which these are the first, are a type that `StreamCheck` gives. */
export const isCheck = (first: number, second: number): boolean => first === UNDERSCORE && second < COUNTS;

/** No version of Colyseus has this opcode, with any of the three high bits that 0.18 uses for modifiers. */
const PACKET_OPCODE = 29;

export const isPacketOpcode = (byte: number): boolean => (byte & 31) === PACKET_OPCODE;

/**
 * The whole envelope of a client's `count`th message. Its high bits sum the count's last three octal digits, so
 * neighbours differ, and a gap that they miss at first shows at a later carry.
 */
export const packetOpcode = (count: number): number => PACKET_OPCODE + 32 * ((count + (count >> 3) + (count >> 6)) & 7);

/**
 * Sums up what the server has sent on a connection. Both ends keep one, and each message carries the server's as its Colyseus type.
 * The count shows a gap or a swap at once. The hash covers the rest, and what it misses once it finds in the next message.
 */
export class StreamCheck {
  private count = 0;
  private hash = 0;

  /** Notes a message, and gives its type. */
  next(): string {
    this.hash = mix(this.hash, ++this.count);
    return String.fromCharCode(UNDERSCORE, this.count % COUNTS, this.hash & 127);
  }

  /** Notes a patch of Colyseus's, by its `patchHash`. */
  patch(hash: number): void {
    this.hash = mix(this.hash, hash);
    this.count++;
  }
}

/** Of the bytes from `start` on. About 64 of a long patch tell it from its neighbours. */
export function patchHash(bytes: ArrayLike<number>, start: number): number {
  const length = bytes.length - start;
  const longestStep = 1 + (length >> 5);
  let hash = mix(0, length);
  for (let i = start; i < bytes.length; i += 1 + (hash % longestStep)) hash = mix(hash, bytes[i]);
  return hash;
}
