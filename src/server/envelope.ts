import { MESSAGE_TYPE } from "../wire/handshake.js";
import { isCheck } from "../wire/stream-check.js";

/** Colyseus puts an opcode before a message, and its type as a msgpack string. Ours have three letters. */
export const ENVELOPE_BYTES = 5;
const THREE_LETTERS = 0xa3;
const DATA_OPCODE = 13;
export const BYTES_OPCODE = 17;

export const typeOf = (data: Uint8Array): string => String.fromCharCode(data[2], data[3], data[4]);

/** Whether a client's message has one of our types. */
export const hasEnvelope = (data: Uint8Array): boolean =>
  (data[0] === BYTES_OPCODE || data[0] === DATA_OPCODE) &&
  data[1] === THREE_LETTERS &&
  (isCheck(data[2], data[3]) || typeOf(data) === MESSAGE_TYPE);
