export type { Flight } from "./hits/ballistics.js";
export type * from "./replay/record/index.js";
export type { TierThresholds } from "./rewind/tiers.js";
export * from "./rollback/server/with-rollback.js";
export type { Viewer } from "./server/viewer.js";
export type { ClientKind } from "./sync/foreign/foreign-player.js";
export { inputSchema } from "./sync/foreign/input-schema.js";
export type { RoomEvents, TickContext } from "./sync/host.js";
export type { ActionOptions } from "./sync/input/action-gate.js";
export type { ServerEffect } from "./sync/input/server-step.js";
export type { Interest } from "./sync/interest/interest.js";
export type { InterestOptions } from "./sync/interest/interest-options.js";
export type { EventOptions, Netcode } from "./sync/netcode.js";
export type { Mismatch } from "./sync/proof/mismatches.js";
export type { NetcodeOptions } from "./sync/settings.js";
export type { ClientStats, RoomStats } from "./sync/stats.js";
export { type NetcodeRoom, withNetcode } from "./sync/with-netcode.js";
export type { PlaceHitbox } from "./weapons/animation.js";
export type { Hits } from "./weapons/hits.js";
export type { Projectile, Seen } from "./weapons/seen.js";
export type {
  Beam,
  GroupVerdict,
  HitVerdict,
  Judged,
  MissVerdict,
  PelletTotal,
  Rules,
  ShotgunVerdict,
  Verdict,
  VerdictRecord,
  WeaponOptions,
} from "./weapons/verdict.js";
export type { ConnectError, ConnectErrorCode } from "./wire/connect-error.js";
export type { Lane, SecondLane } from "./wire/lane-control.js";
export type { Adjustment, MissReason } from "./wire/shot-report.js";
