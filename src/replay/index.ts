export { ReplayError, type ReplayFault } from "./format/error.js";
export type { RollbackHeader, StateHeader, StoredType } from "./format/header.js";
export type {
  ReplayAction,
  ReplayEvent,
  ReplayInput,
  ReplayLoss,
  ReplayMarker,
  ReplayRefusal,
  ReplayShot,
  Viewpoint,
} from "./format/moments.js";
export { openReplay, type StateReplayPlayer } from "./play/open.js";
export type { PlaybackControls, PlaybackEvents } from "./play/playback.js";
export { type Replay, type ReplayBytes, type ReplayInfo, readReplay } from "./play/replay.js";
export type { RollbackPlayer, RollbackPlayerEvents } from "./play/rollback-player.js";
export type { StatePlayer, StatePlayerEvents } from "./play/state-player.js";
export { type ReplayMismatch, type Verification, verifyReplay } from "./play/verify.js";
