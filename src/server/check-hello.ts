import { type Fingerprint, type Hello, PROTOCOL, type SyncModel } from "../wire/handshake.js";

/** Throws an error for the client if it does not match the room. */
export function checkHello(hello: Hello, model: SyncModel, fingerprint: Fingerprint): void {
  if (hello.protocol !== PROTOCOL) {
    throw new Error(
      "The client and the server have incompatible versions of colyseus-netcode. Install the same on both.",
    );
  }
  if (hello.model !== model) throw new Error(`The room uses with${model}. Join it with connect${model}.`);
  const differences = Object.entries(fingerprint).flatMap(([part, ours]) => {
    const theirs = hello.fingerprint?.[part];
    if (theirs === ours) return [];
    // Hashes would mean nothing to the reader.
    const readable = typeof ours === "string" || part === "tickRate";
    return readable ? `${part} (${JSON.stringify(theirs)} here, ${JSON.stringify(ours)} on the server)` : part;
  });
  if (differences.length > 0) {
    throw new Error(
      `The definition differs from the server's in ${differences.join(", ")}. Import the same one on both sides, and reload.`,
    );
  }
}
