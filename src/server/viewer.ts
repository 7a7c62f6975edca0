import type { ClientLike } from "../colyseus/room.js";

/** A client, or the session id or bot name that owns entities. */
export type Viewer = ClientLike | string;

export const idOf = (viewer: Viewer): string => (typeof viewer === "string" ? viewer : viewer.sessionId);
