export type { ClientRoom } from "./colyseus.js";
export { connectKillCam, type KillCam, type KillCamClip, type KillCamEvents } from "./kill-cam.js";
export { connectNetcode, type Net } from "./net.js";
export type { NetEvents, NetOptions, NetStats, NetStatus } from "./net-types.js";
export type { SentAction } from "./outbox.js";
export type { Correction } from "./predictor.js";
export { type DrawnQueries, drawnQueries } from "./queries.js";
export * from "./rollback/index.js";
export { type PredictedSpawn, predictSpawn } from "./spawns.js";
