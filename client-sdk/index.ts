export type { ClientRoom } from "./connection/colyseus.js";
export * from "./rollback/index.js";
export { connectKillCam, type KillCam, type KillCamClip, type KillCamEvents } from "./sync/kill-cam.js";
export { connectNetcode, type Net } from "./sync/net.js";
export type { NetEvents, NetOptions, NetStats, NetStatus } from "./sync/net-types.js";
export type { SentAction } from "./sync/outbox.js";
export type { Correction } from "./sync/predictor.js";
export { type DrawnQueries, drawnQueries } from "./sync/queries.js";
export { type PredictedSpawn, predictSpawn } from "./sync/spawns.js";
