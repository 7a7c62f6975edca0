export { defineNetcode, track } from "./definition/checked.js";
export type {
  Entities,
  EventData,
  GameInput,
  NetcodeDefinition,
  NetcodeSpec,
  UpAxis,
} from "./definition/definition.js";
export type { Hitbox } from "./definition/hitboxes.js";
export { box, capsule, posed, sphere, stances } from "./definition/hitboxes.js";
export type { InputOf } from "./definition/input.js";
export { angle, axis, button, choice, integer, range } from "./definition/input.js";
export { typed } from "./definition/messages.js";
export type { Track } from "./definition/track.js";
export type { FieldKind, PredictSpec, StepContext, TrackSpec, WorldContext } from "./definition/track-spec.js";
export * from "./deterministic/index.js";
export type { Shape } from "./geometry/shapes.js";
export type { Quaternion, Vec3, Vector } from "./geometry/vector.js";
export { ridesOn } from "./history/riding.js";
export { type Ballistics, projectileAt } from "./hits/ballistics.js";
export type { SpreadOptions } from "./hits/spread.js";
export type {
  Aim,
  ConeOptions,
  Hit,
  HitType,
  Impact,
  Line,
  Penetration,
  Pierced,
  PosedHitbox,
  QueryOptions,
  RayOptions,
  Target,
  WallHit,
  WallShape,
  Walls,
} from "./hits/types.js";
export type { Effect } from "./prediction/effects.js";
export * from "./rollback/index.js";
export type { InputField } from "./wire/input-field.js";
export type { Tier } from "./wire/stamp.js";
