import { ConnectError } from "../wire/connect-error.js";
import { type Fingerprint, type Hello, PROTOCOL, type SyncModel } from "../wire/handshake.js";

/** A room may log the error, so what the client claims is cut short. */
const MAX_QUOTED = 200;

const quote = (value: unknown) => JSON.stringify(value)?.slice(0, MAX_QUOTED) ?? "none";

/** Throws a `ConnectError` if the client does not match the room. */
export function checkHello(hello: Hello, model: SyncModel, fingerprint: Fingerprint): void {
  if (hello.protocol !== PROTOCOL) {
    throw new ConnectError(
      "protocol",
      "The client and the server have incompatible versions of colyseus-netcode. Install the same on both.",
    );
  }
  if (hello.model !== model)
    throw new ConnectError("model", `The room uses with${model}. Join it with connect${model}.`);
  // A version is optional, so the client may be alone in having one.
  const parts = Object.keys({ version: 0, ...fingerprint }).filter(
    (part) => hello.fingerprint?.[part] !== fingerprint[part],
  );
  if (parts.length === 0) return;
  const differences = parts.map((part) => {
    const ours = fingerprint[part];
    // Hashes would mean nothing to the reader.
    const readable = typeof ours !== "number" || part === "tickRate";
    return readable ? `${part} (${quote(hello.fingerprint?.[part])} here, ${quote(ours)} on the server)` : part;
  });
  throw new ConnectError(
    parts.includes("version") ? "version" : "definition",
    `The definition differs from the server's in ${differences.join(", ")}. Both sides must run the same one: after a change, restart the server and reload the page.`,
  );
}
