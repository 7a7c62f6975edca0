import { checker, checkNames } from "../base/check.js";
import { FIELD_KINDS, periodOf } from "./field-kinds.js";
import { type LooseSpec, lifeFieldOf, MAX_EXTRAPOLATE_MS, type TrackedType } from "./tracked-type.js";

/** Throws unless a `TrackedType` can be made of the arguments of `track`. */
export function checkTrackSpec(name: string, select: unknown, spec: LooseSpec): void {
  const subject = `track("${name}")`;
  const check = checker(subject);
  const { position, rotation, fields = {}, predict } = spec;
  check(typeof select === "function", "the first argument must be a function such as (state) => state.players");
  check(
    Array.isArray(position) && (position.length === 2 || position.length === 3),
    'position needs two or three fields, as in ["x", "y"]',
  );
  const turning = !rotation ? [] : "yaw" in rotation ? [rotation.yaw] : rotation.quaternion;
  check(
    !rotation || "yaw" in rotation || turning?.length === 4,
    "rotation needs a yaw field or four quaternion fields",
  );
  check(
    [...position, ...turning].every((field) => typeof field === "string"),
    "position and rotation take field names",
  );
  check(
    typeof fields === "object" && !!fields && !(Symbol.iterator in fields),
    'fields takes an object that says how each is drawn, such as { hp: "hold" }',
  );
  for (const [field, kind] of Object.entries(fields)) {
    check(kind === "hold" || periodOf(kind) !== undefined, `"${field}" ${FIELD_KINDS}`);
  }
  check(!spec.life || typeof lifeFieldOf(spec) === "string", 'life is a field such as "alive", or { not: "dead" }');
  check(
    !spec.parent || (typeof spec.parent.field === "string" && spec.parent.field !== ""),
    "parent must be made by ridesOn(type, field)",
  );
  check(
    !predict || (Array.isArray(predict.fields) && !!(predict.step || predict.shared)),
    "predict needs fields and a step",
  );
  checkOptionNames(subject, spec);
}

function checkOptionNames(subject: string, spec: LooseSpec): void {
  checkNames(subject, spec, {
    position: 0,
    rotation: 0,
    fields: 0,
    scale: 0,
    owner: 0,
    parent: 0,
    life: 0,
    teleportDistance: 0,
    hitboxes: 0,
    stream: 0,
    updateMs: 0,
    extrapolateMs: 0,
    simulate: 0,
    predict: 0,
    ownerOnly: 0,
  });
  checkNames<{ yaw?: unknown; degrees?: unknown; quaternion?: unknown } | undefined>(
    `${subject}'s rotation`,
    spec.rotation,
    { yaw: 0, degrees: 0, quaternion: 0 },
  );
  checkNames(`${subject}'s stream`, spec.stream, { resolution: 0, tolerance: 0, fields: 0 });
  checkNames(`${subject}'s predict`, spec.predict, { fields: 0, step: 0, actions: 0, shared: 0, tolerance: 0 });
}

/** Throws on values that are out of range, and on options that do not go together. */
export function checkTrack(layout: TrackedType): void {
  const { spec } = layout;
  const { predict, simulate, extrapolateMs = 0, updateMs = 0, teleportDistance = 1 } = spec;
  const names = [...layout.numbers, ...layout.held].map((keys) => keys.join("."));
  for (const [k, field] of names.entries()) layout.check(names.indexOf(field) === k, `"${field}" is listed twice`);
  layout.check(!spec.life || layout.life >= 0, `the life field "${lifeFieldOf(spec)}" can only be "hold"`);
  layout.check(layout.scales.every(Number.isFinite), "scale must be a number");
  layout.check(teleportDistance > 0, "teleportDistance must be above 0");
  layout.check(extrapolateMs >= 0 && extrapolateMs <= MAX_EXTRAPOLATE_MS, "extrapolateMs must be from 0 to 1000");
  layout.check(updateMs >= 0 && updateMs <= 1000, "updateMs must be from 0 to 1000");
  layout.check(!updateMs || !(predict || simulate), "updateMs is for types that have neither predict nor simulate");
  layout.check(!layout.isShared || !(simulate || spec.parent), "a shared type cannot have simulate or a parent");
  const byField = typeof predict?.tolerance === "object" ? predict.tolerance : undefined;
  layout.check(
    layout.tolerances.every((most) => most >= 0) &&
      Object.keys(byField ?? {}).every((field) => predict?.fields.includes(field)),
    "tolerance takes numbers from 0 up, for fields in predict.fields",
  );
  if (spec.stream !== undefined) checkStream(layout, names.slice(layout.dimensions, layout.stride));
  for (const field of spec.ownerOnly ?? []) {
    const isFree = !names.includes(field) && !predict?.fields.includes(field);
    layout.check(isFree, `"${field}" cannot be ownerOnly, since it is tracked or predicted`);
  }
}

/** `numbers` are the blended fields beside the position. */
function checkStream(layout: TrackedType, numbers: readonly string[]): void {
  const { resolution, tolerance = 0, fields = {} } = layout.stream ?? {};
  const isStep = (step = 0) => step >= 1e-12 && step <= 1e12;
  layout.check(isStep(resolution), "stream needs a resolution above 0, in world units, as in { resolution: 0.002 }");
  layout.check(tolerance >= 0 && tolerance <= 1, "stream.tolerance must be from 0 to 1");
  for (const name in fields) {
    layout.check(
      numbers.includes(name) && isStep(fields[name]),
      `stream.fields.${name} must be a step above 0, for a tracked number that is not the position or "hold"`,
    );
  }
}
