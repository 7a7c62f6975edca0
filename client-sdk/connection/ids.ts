/** The last id of each kind of request. They count across connections, so that a stale answer never passes for a new one. */
export const lastIds = { hello: 0, lane: 0 };
