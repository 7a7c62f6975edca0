export { ReplayError, type ReplayFault } from "./error.js";
export type { RollbackHeader, StateHeader, StoredType } from "./header.js";
export type { ReplayAction, ReplayLoss, ReplayMarker, ReplayShot, Viewpoint } from "./moments.js";
export { openReplay, type StateReplayPlayer } from "./open.js";
export type { PlaybackControls, PlaybackEvents } from "./playback.js";
export { type Replay, type ReplayBytes, type ReplayInfo, readReplay } from "./replay.js";
export type { RollbackPlayer, RollbackPlayerEvents } from "./rollback-player.js";
export type { StatePlayer, StatePlayerEvents } from "./state-player.js";
export { type ReplayMismatch, type Verification, verifyReplay } from "./verify.js";
