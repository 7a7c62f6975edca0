/**
 * - `protocol`: the two sides have incompatible releases of the package.
 * - `model`: state sync on one side, and rollback on the other.
 * - `version`, `definition`: the definitions differ in `version`, or in something else.
 * - `server-error`: the room failed while it took the client in.
 * - `no-answer`: the room never replied.
 */
export type ConnectErrorCode = "protocol" | "model" | "version" | "definition" | "server-error" | "no-answer";

/** Why a client could not connect. */
export class ConnectError extends Error {
  override readonly name = "ConnectError";

  constructor(
    readonly code: ConnectErrorCode,
    message: string,
  ) {
    super(message);
  }
}
