import { MAX_DATAGRAM_BYTES } from "../wire/lane-socket.js";

const MAX_OFFER_LENGTH = 1024;

/** All that one side needs to know of the other. Each pattern admits only what the standard does. */
const FIELDS = {
  mid: /^a=mid:[\w-]{1,32}$/m,
  "ice-ufrag": /^a=ice-ufrag:[A-Za-z\d+/]{4,256}$/m,
  "ice-pwd": /^a=ice-pwd:[A-Za-z\d+/]{22,256}$/m,
  fingerprint: /^a=fingerprint:sha-256 [\dA-Fa-f]{2}(?::[\dA-Fa-f]{2}){31}$/m,
};

/**
 * Writes a client's offer afresh from its four fields. So native code parses no text of a client's choosing, and
 * learns no address to send to: it finds the client by the packets that arrive with the answer's password.
 */
export function cleanOffer(offer: string): string {
  if (typeof offer !== "string" || offer.length > MAX_OFFER_LENGTH) {
    throw new Error(`A datagram offer must be a string of at most ${MAX_OFFER_LENGTH} characters.`);
  }
  return describe(offer, ["a=setup:actpass"]);
}

/** Writes the server's answer with these addresses, and none of those that it found on its own interfaces. */
export function publicAnswer(answer: string, addresses: readonly string[], port: number): string {
  const candidates = addresses.map((address, i) => `a=candidate:${i} 1 UDP ${2 ** 30 - i} ${address} ${port} typ host`);
  return describe(answer, ["a=setup:active", ...candidates, "a=end-of-candidates"]);
}

function describe(source: string, more: string[]): string {
  const fields = Object.entries(FIELDS).map(([name, pattern]) => {
    const line = pattern.exec(source)?.[0];
    if (!line) throw new Error(`A datagram offer needs a valid "a=${name}" line.`);
    return line;
  });
  return [
    "v=0",
    "o=- 0 0 IN IP4 0.0.0.0",
    "s=-",
    "t=0 0",
    fields[0].replace("mid:", "group:BUNDLE "),
    "m=application 9 UDP/DTLS/SCTP webrtc-datachannel",
    "c=IN IP4 0.0.0.0",
    ...fields,
    "a=sctp-port:5000",
    `a=max-message-size:${MAX_DATAGRAM_BYTES}`,
    ...more,
    "",
  ].join("\r\n");
}
