// This folder holds all that the server relies on inside Colyseus, and all that differs between 0.15 and 0.18.
// Each fact is pinned by a test in test/compat.

// biome-ignore lint/suspicious/noExplicitAny: private members, whose shapes differ by version.
export type Private = any;
