import { MESSAGE_TYPE } from "../wire/handshake.js";
import { isPacketOpcode } from "../wire/stream-check.js";

/** Colyseus's `sendBytes` puts an opcode before a message, and its type as a msgpack string. */
const UNCHECKED = [17, 0xa3, ...Array.from(MESSAGE_TYPE, (letter) => letter.charCodeAt(0))];

/** Where the content of a client's message starts, or 0 if the message is not ours. */
export function envelopeBytes(data: Uint8Array): number {
  if (isPacketOpcode(data[0])) return 1;
  for (let at = 0; at < UNCHECKED.length; at++) if (data[at] !== UNCHECKED[at]) return 0;
  return UNCHECKED.length;
}
