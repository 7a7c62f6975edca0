import { INTERNALS } from "../../src/base/internals.js";

// For the few tests that measure what no game can see.

export const clientOf = (net) => net[INTERNALS];
export const hostOf = (room) => room.netcode[INTERNALS].parts.host;
export const rewindOf = (seen) => seen[INTERNALS];
