import { orZero, type Rounder } from "../wire/precision.js";
import {
  type Columns,
  type Fields,
  type Keys,
  type RowReader,
  type RowWriter,
  rowReader,
  rowWriter,
} from "./access.js";
import { FIELD_KINDS, loopOf, periodOf } from "./field-kinds.js";
import type { Hitboxes } from "./hitboxes.js";
import type { ParentSpec } from "./parent.js";
import { STEPS_PER_TURN, STEPS_PER_UNIT, type StreamSpec } from "./quantisation.js";
import type { FieldKind, StepContext, TrackSpec } from "./track-spec.js";

/** A `TrackSpec` with the game's types forgotten. */
export type LooseSpec = Omit<
  TrackSpec<Fields, string, string, string, string, Fields, unknown, Fields>,
  "predict" | "life" | "owner" | "parent"
> & {
  stream?: StreamSpec;
  parent?: ParentSpec;
  life?: string | { not: string };
  owner?: string | ((entity: object, id: string) => string | undefined);
  predict?: {
    fields: readonly string[];
    shared?: boolean;
    tolerance?: number | Record<string, number | undefined>;
    step?(body: object, input: unknown, context: StepContext): void;
    actions?: Record<string, ((body: object, payload: unknown, context: StepContext) => void) | undefined>;
  };
};

export const MAX_EXTRAPOLATE_MS = 1000;

const split = (name: string): Keys => name.split(".");

/** A held value as both sides agree on it. */
export const toHeld = ((value: unknown) => (typeof value === "number" ? value || 0 : (value ?? undefined))) as Rounder;

/**
 * One tracked type. Its blended fields form a row of numbers: the position, then the rotation
 * (a yaw, or x, y, z, w), then the other fields. Held fields form a second row.
 */
export class TrackedType implements Columns {
  readonly numbers: Keys[] = [];
  readonly held: Keys[] = [];
  readonly dimensions: number;
  readonly life: number;
  readonly lifeIsNegated: boolean;
  /** Which held value is the id of a parent, or -1. */
  readonly parent: number;
  /** Whether `simulate` or a parent may put an entity anywhere, whatever its rows say. */
  readonly isComputed: boolean;
  /** Set by `linkParents`: what places this type's riders, and whether others ride on it. */
  riding: object | undefined;
  isParent = false;
  /** Numbers in a row. */
  readonly stride: number;
  /** The rotation starts at index `dimensions`. */
  readonly rotation: "none" | "yaw" | "quaternion";
  /** For each number, a full turn or loop in its unit, or 0 if it has neither. */
  readonly periods: number[] = [];
  readonly loops: number[] = [];
  readonly scales: number[];
  readonly predicted: Keys[];
  /** For each predicted field. */
  readonly tolerances: number[];
  readonly isShared: boolean;
  /** Present if the package carries this type, and not Schema. */
  readonly stream: StreamSpec | undefined;
  /** For each number of a streamed type, the steps in one unit of its field. */
  readonly stepsPerUnit: number[];
  readonly hitboxes: Hitboxes<Fields, string> | undefined;
  /** Fills a plain object from a row. */
  readonly write: RowWriter;
  /** Reads an entity that a client decoded, and so needs scaling but no rounding. */
  readonly readDecoded: RowReader;
  /** Reads a plain object that `write` filled. */
  readonly readDrawn: RowReader;

  constructor(
    readonly name: string,
    readonly index: number,
    readonly select: (state: unknown) => unknown,
    readonly spec: LooseSpec,
  ) {
    const { position, rotation, fields = {}, scale = 1, predict, extrapolateMs = 0, teleportDistance = 1 } = spec;
    const life = typeof spec.life === "object" ? spec.life?.not : spec.life;
    this.lifeIsNegated = life !== spec.life;
    this.check(!spec.life || typeof life === "string", 'life is a field such as "alive", or { not: "dead" }');
    const names = new Set<string | undefined>();
    const add = (field: string | undefined, kind: FieldKind) => {
      const period = periodOf(kind);
      this.check(typeof field === "string", "position and rotation take field names");
      this.check(!names.has(field), `"${field}" is listed twice`);
      this.check(kind === "hold" || period !== undefined, `"${field}" ${FIELD_KINDS}`);
      names.add(field);
      (period === undefined ? this.held : this.numbers).push(split(field as string));
      if (period === undefined) return;
      this.periods.push(period);
      this.loops.push(loopOf(kind));
    };

    this.check(typeof select === "function", "the first argument must be a function such as (state) => state.players");
    this.dimensions = Array.isArray(position) ? position.length : 0;
    this.check(this.dimensions === 2 || this.dimensions === 3, 'position needs two or three fields, as in ["x", "y"]');
    for (const field of position) add(field, "linear");

    this.rotation = !rotation ? "none" : "yaw" in rotation ? "yaw" : "quaternion";
    if (rotation && "yaw" in rotation) add(rotation.yaw, rotation.degrees ? "degrees" : "angle");
    else if (rotation) {
      this.check(rotation.quaternion?.length === 4, "rotation needs a yaw field or four quaternion fields");
      for (const field of rotation.quaternion) add(field, "linear");
    }
    this.check(
      typeof fields === "object" && !!fields && !(Symbol.iterator in fields),
      'fields takes an object that says how each is drawn, such as { hp: "hold" }',
    );
    for (const [field, kind] of Object.entries(fields)) add(field, kind);
    const parent = spec.parent?.field;
    for (const field of [life, parent]) if (field && !names.has(field)) add(field, "hold");

    this.stride = this.numbers.length;
    this.life = this.held.findIndex((keys) => keys.join(".") === life);
    this.parent = this.held.findIndex((keys) => keys.join(".") === parent);
    this.isComputed = !!(parent || spec.simulate);
    this.check(!spec.parent || !!parent, "parent must be made by ridesOn(type, field)");
    this.scales = this.numbers.map((keys, k) =>
      typeof scale === "number" ? (k < this.dimensions ? scale : 1) : (scale[keys.join(".")] ?? 1),
    );
    this.check(!life || this.life >= 0, `the life field "${life}" can only be "hold"`);
    this.check(this.scales.every(Number.isFinite), "scale must be a number");
    this.check(teleportDistance > 0, "teleportDistance must be above 0");
    this.check(extrapolateMs >= 0 && extrapolateMs <= MAX_EXTRAPOLATE_MS, "extrapolateMs must be from 0 to 1000");
    const { updateMs = 0, simulate } = spec;
    this.check(updateMs >= 0 && updateMs <= 1000, "updateMs must be from 0 to 1000");
    this.check(!updateMs || !(predict || simulate), "updateMs is for types that have neither predict nor simulate");
    this.check(
      !predict || (Array.isArray(predict.fields) && !!(predict.step || predict.shared)),
      "predict needs fields and a step",
    );
    this.isShared = !!predict?.shared;
    this.check(!this.isShared || !(simulate || spec.parent), "a shared type cannot have simulate or a parent");
    const { tolerance = 0, fields: predicted = [] } = predict ?? {};
    const byField = typeof tolerance === "object" ? tolerance : undefined;
    this.tolerances = predicted.map((field) => (byField ? (byField[field] ?? 0) : (tolerance as number)));
    this.check(
      this.tolerances.every((most) => most >= 0) &&
        Object.keys(byField ?? {}).every((field) => predicted.includes(field)),
      "tolerance takes numbers from 0 up, for fields in predict.fields",
    );

    this.stream = spec.stream;
    this.stepsPerUnit = spec.stream === undefined ? [] : this.quantise(spec.stream);
    for (const field of spec.ownerOnly ?? []) {
      const isFree = !names.has(field) && !predict?.fields.includes(field);
      this.check(isFree, `"${field}" cannot be ownerOnly, since it is tracked or predicted`);
    }

    this.predicted = predict?.fields.map(split) ?? [];
    this.hitboxes = spec.hitboxes;
    const rounders = [...this.numbers.map(() => orZero), ...this.held.map(() => toHeld)];
    const unscaled = this.numbers.map(() => 1);
    this.write = rowWriter(this);
    this.readDecoded = rowReader(this, rounders, this.scales);
    this.readDrawn = rowReader(this, rounders, unscaled);
  }

  private quantise(stream: StreamSpec): number[] {
    const { resolution, tolerance = 0, fields = {} } = stream ?? {};
    const names = this.numbers.map((keys) => keys.join("."));
    const isStep = (step = 0) => step >= 1e-12 && step <= 1e12;
    this.check(isStep(resolution), "stream needs a resolution above 0, in world units, as in { resolution: 0.002 }");
    this.check(tolerance >= 0 && tolerance <= 1, "stream.tolerance must be from 0 to 1");
    for (const name in fields) {
      this.check(
        names.indexOf(name) >= this.dimensions && isStep(fields[name]),
        `stream.fields.${name} must be a step above 0, for a tracked number that is not the position or "hold"`,
      );
    }
    return names.map((name, k) => {
      const step = k < this.dimensions ? resolution : (fields[name] ?? this.periods[k] / STEPS_PER_TURN);
      return Math.abs(this.scales[k]) * (step ? 1 / step : STEPS_PER_UNIT);
    });
  }

  check(holds: boolean, problem: string): void {
    if (!holds) throw new Error(`track("${this.name}"): ${problem}.`);
  }
}

/** Joins each type that rides to the types that it rides on. */
export function linkParents(layouts: readonly TrackedType[], up: string): void {
  for (const layout of layouts) layout.riding = layout.spec.parent?.link(layout as never, layouts as never, up);
}
