import { plainRowWriter } from "../../definition/access.js";
import type { FieldKind } from "../../definition/track-spec.js";
import { MAX_EXTRAPOLATE_MS, TrackedType } from "../../definition/tracked-type.js";
import { poseLength } from "../../history/place.js";
import { ridesOn } from "../../history/riding.js";
import { expect } from "./error.js";
import { isInputField, type StoredInputField } from "./inputs.js";

/** A tracked type, as a file describes it. */
export interface StoredType {
  readonly name: string;
  readonly dimensions: number;
  readonly rotation: TrackedType["rotation"];
  /** The position, then the rotation, then the other blended fields. */
  readonly numbers: readonly { readonly name: string; readonly kind: FieldKind; readonly scale: number }[];
  readonly held: readonly string[];
  readonly extrapolateMs: number;
  /** For a streamed type: for each number, the steps in one unit of its field. */
  readonly stepsPerUnit?: readonly number[];
  /** For a type that rides: the types that it rides on, and the held field that has the id. */
  readonly parent?: { readonly types: readonly string[]; readonly field: string };
}

interface CommonHeader {
  readonly roomId: string;
  readonly roomName: string;
  /** As an ISO date. */
  readonly recordedAt: string;
  readonly tickRate: number;
}

/** What the file of a `withNetcode` room says of itself. */
export interface StateHeader extends CommonHeader {
  readonly kind: "state";
  readonly up: "x" | "y" | "z";
  readonly maxRewindMs: number;
  readonly types: readonly StoredType[];
  /** Absent if the game has no input, or the file has none. */
  readonly input?: readonly StoredInputField[];
  /** The room's `nowMs` at the replay's time 0. Above 0 if the recording started in mid-match. */
  readonly startMs?: number;
}

/** What the file of a `withRollback` room says of itself. */
export interface RollbackHeader extends CommonHeader {
  readonly kind: "rollback";
  readonly version: string;
  readonly seed: number;
  readonly settings: unknown;
  /** The input's fields, and how many words they fill. */
  readonly input: string;
  readonly inputWords: number;
}

export type ReplayHeader = StateHeader | RollbackHeader;

const MAX_TYPES = 256;
const MAX_FIELDS = 256;
const BLENDS = ["linear", "angle", "degrees"];

export function describeType(layout: TrackedType): StoredType {
  const { name, dimensions, rotation, periods, loops, scales, spec } = layout;
  const kindOf = (k: number): FieldKind =>
    loops[k] ? { loop: loops[k] } : periods[k] === 0 ? "linear" : periods[k] === 360 ? "degrees" : "angle";
  return {
    name,
    dimensions,
    rotation,
    numbers: layout.numbers.map((keys, k) => ({ name: keys.join("."), kind: kindOf(k), scale: scales[k] })),
    held: layout.held.map((keys) => keys.join(".")),
    extrapolateMs: spec.extrapolateMs ?? 0,
    stepsPerUnit: layout.stream && layout.stepsPerUnit,
    parent: spec.parent && { types: spec.parent.types, field: spec.parent.field },
  };
}

export const isText = (value: unknown): value is string => typeof value === "string";
export const isWithin = (value: unknown, least: number, most: number): value is number =>
  typeof value === "number" && value >= least && value <= most;
const isOwnKey = (key: unknown) => isText(key) && key.length <= 256 && !(key in Object.prototype);
const areDistinct = (names: readonly string[]) => new Set(names).size === names.length;

/** Throws unless every part that a player relies on is sound. */
export function checkHeader(value: unknown): ReplayHeader {
  const header = value as ReplayHeader;
  expect([header.roomId, header.roomName, header.recordedAt].every(isText) && isWithin(header.tickRate, 1, 240));
  if (header.kind === "rollback") {
    const { version, seed, input, inputWords } = header;
    expect(isText(version) && isText(input) && seed === seed >>> 0 && inputWords === (inputWords & 31));
    return header;
  }
  const { kind, up, maxRewindMs, types, input = [], startMs = 0 } = header;
  expect(input.length <= MAX_FIELDS && input.every(isInputField) && Number.isFinite(startMs));
  expect(kind === "state" && ["x", "y", "z"].includes(up) && isWithin(maxRewindMs, 0, 60_000));
  expect(types.length <= MAX_TYPES && areDistinct(types.map(({ name }) => name)));
  types.forEach(checkType);
  for (const { parent, held, dimensions } of types) {
    const isRidden = (name: string) => types.some((type) => type.name === name && type.dimensions === dimensions);
    expect(
      parent === undefined ||
        (held.includes(parent.field) && parent.types.length <= MAX_TYPES && parent.types.every(isRidden)),
    );
  }
  return header;
}

function checkType({ name, dimensions, rotation, numbers, held, extrapolateMs, stepsPerUnit }: StoredType): void {
  expect(stepsPerUnit === undefined || (stepsPerUnit.length === numbers.length && stepsPerUnit.every(Number.isFinite)));
  expect(isOwnKey(name) && (dimensions === 2 || dimensions === 3) && isWithin(extrapolateMs, 0, MAX_EXTRAPOLATE_MS));
  expect(["none", "yaw", "quaternion"].includes(rotation) && Array.isArray(held));
  expect(isWithin(numbers.length, poseLength({ dimensions, rotation }), MAX_FIELDS - held.length));
  const isBlend = (kind: FieldKind, k: number) =>
    typeof kind === "string"
      ? BLENDS.includes(kind)
      : k >= poseLength({ dimensions, rotation }) && isWithin(kind?.loop, Number.MIN_VALUE, Number.MAX_VALUE);
  expect(numbers.every(({ kind, scale }, k) => isBlend(kind, k) && Number.isFinite(scale)));
  const names = [...numbers.map((field) => field.name), ...held];
  expect(areDistinct(names));
  for (const field of names) {
    // A path through another field's value, or through an inherited key, would reach outside the entity.
    const keys = field.split(".");
    expect(keys.length <= 16 && keys.every(isOwnKey) && !names.some((other) => other.startsWith(`${field}.`)));
  }
}

/** A `TrackedType` generates code from its names and scales. This one is given stand-ins, and is written by a loop. */
export function layoutOf(type: StoredType, index: number): TrackedType {
  const { name, dimensions, rotation, numbers, held, extrapolateMs, parent } = type;
  const kinds = [...numbers.map(({ kind }) => kind), ...held.map(() => "hold" as const)];
  const fields = kinds.map((kind, k) => [`f${k}`, kind] as const);
  const [a, b, c, d] = fields.slice(dimensions).map(([field]) => field);
  const layout = new TrackedType(name, index, () => undefined, {
    position: dimensions === 2 ? ["f0", "f1"] : ["f0", "f1", "f2"],
    rotation: {
      none: undefined,
      yaw: { yaw: a, degrees: kinds[dimensions] === "degrees" },
      quaternion: { quaternion: [a, b, c, d] as const },
    }[rotation],
    fields: Object.fromEntries(fields.slice(poseLength({ dimensions, rotation }))),
    extrapolateMs,
    parent: parent && ridesOn(parent.types, `f${numbers.length + held.indexOf(parent.field)}`),
  });
  const write = plainRowWriter({
    numbers: numbers.map((field) => field.name.split(".")),
    held: held.map((field) => field.split(".")),
    loops: layout.loops,
  });
  return asStored(Object.assign(layout, { write, scales: numbers.map(({ scale }) => scale) }), type);
}

/** A type as streamed or not when it was recorded, whatever it is now. Only the steps matter to a reader. */
export const asStored = (layout: TrackedType, { stepsPerUnit }: StoredType): TrackedType =>
  Object.assign(Object.create(layout), { stream: stepsPerUnit && { resolution: 0 }, stepsPerUnit: stepsPerUnit ?? [] });
