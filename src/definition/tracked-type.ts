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
import { loopOf, periodOf } from "./field-kinds.js";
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

export const lifeFieldOf = ({ life }: LooseSpec): string | undefined => (typeof life === "object" ? life?.not : life);

/** A held value as both sides agree on it. */
export const toHeld = ((value: unknown) => (typeof value === "number" ? value || 0 : (value ?? undefined))) as Rounder;

/**
 * One tracked type. Its blended fields form a row of numbers: the position, then the rotation
 * (a yaw, or x, y, z, w), then the other fields. Held fields form a second row. `checkTrack` checks its spec.
 */
export class TrackedType implements Columns {
  readonly numbers: Keys[];
  readonly held: Keys[];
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
    const { position, rotation, fields = {}, scale = 1, predict, stream } = spec;
    const life = lifeFieldOf(spec);
    const parent = spec.parent?.field;
    const [numbers, held]: string[][] = [[], []];
    const add = (field: string | undefined, kind: FieldKind) => {
      const period = periodOf(kind);
      (period === undefined ? held : numbers).push(field as string);
      if (period === undefined) return;
      this.periods.push(period);
      this.loops.push(loopOf(kind));
    };
    for (const field of position) add(field, "linear");
    if (rotation && "yaw" in rotation) add(rotation.yaw, rotation.degrees ? "degrees" : "angle");
    else if (rotation) for (const field of rotation.quaternion) add(field, "linear");
    for (const [field, kind] of Object.entries(fields)) add(field, kind);
    for (const field of [life, parent]) if (field && ![...numbers, ...held].includes(field)) add(field, "hold");

    this.numbers = numbers.map(split);
    this.held = held.map(split);
    this.dimensions = position.length;
    this.rotation = !rotation ? "none" : "yaw" in rotation ? "yaw" : "quaternion";
    this.stride = numbers.length;
    this.life = held.indexOf(life as string);
    this.lifeIsNegated = life !== spec.life;
    this.parent = held.indexOf(parent as string);
    this.isComputed = !!(parent || spec.simulate);
    this.scales = numbers.map((field, k) =>
      typeof scale === "number" ? (k < this.dimensions ? scale : 1) : (scale[field] ?? 1),
    );
    this.isShared = !!predict?.shared;
    const { tolerance, fields: predicted = [] } = predict ?? {};
    this.tolerances = predicted.map((field) => (typeof tolerance === "object" ? tolerance?.[field] : tolerance) ?? 0);
    this.stream = stream;
    this.stepsPerUnit = (stream ? numbers : []).map((field, k) => {
      const step =
        k < this.dimensions ? stream?.resolution : (stream?.fields?.[field] ?? this.periods[k] / STEPS_PER_TURN);
      return Math.abs(this.scales[k]) * (step ? 1 / step : STEPS_PER_UNIT);
    });
    this.predicted = predicted.map(split);
    this.hitboxes = spec.hitboxes;
    const rounders = [...this.numbers.map(() => orZero), ...this.held.map(() => toHeld)];
    const unscaled = this.numbers.map(() => 1);
    this.write = rowWriter(this);
    this.readDecoded = rowReader(this, rounders, this.scales);
    this.readDrawn = rowReader(this, rounders, unscaled);
  }

  check(holds: boolean, problem: string): void {
    if (!holds) throw new Error(`track("${this.name}"): ${problem}.`);
  }
}

/** Joins each type that rides to the types that it rides on. */
export function linkParents(layouts: readonly TrackedType[], up: string): void {
  for (const layout of layouts) layout.riding = layout.spec.parent?.link(layout as never, layouts as never, up);
}
