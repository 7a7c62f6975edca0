/** A copy that later changes cannot reach. It throws now, in the game's call, if JSON cannot hold the value. */
export const snapshotJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value) ?? "null");
