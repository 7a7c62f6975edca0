export type { Entities, GameInput, NetcodeDefinition, NetcodeSpec, Track, UpAxis } from "./shared/definition.js";
export { defineNetcode, track } from "./shared/definition.js";
export type { Effect } from "./shared/effects.js";
export { box, capsule, posed, sphere, stances } from "./shared/hitboxes.js";
export type { InputField, InputOf } from "./shared/input.js";
export { angle, axis, button, choice, range } from "./shared/input.js";
export type { Tier } from "./shared/stamp.js";
export type { FieldKind, PredictSpec, StepContext, TrackSpec } from "./shared/track-spec.js";
