import type { RoomLike } from "../../colyseus/room.js";
import {
  classesIn,
  DEFAULT_TAG,
  describeField,
  fieldNames,
  hasChanged,
  type SchemaClass,
  type SchemaField,
} from "../../colyseus/schema.js";
import { isViewed } from "../../colyseus/views.js";
import { type Keys, type RowReader, rowReader } from "../../definition/access.js";
import { type TrackedType, toHeld } from "../../definition/tracked-type.js";
import type { LiveState } from "../../rewind/recorder.js";
import { type Rounder, rounderFor, toFinite } from "../../wire/precision.js";
import type { FieldEncoding } from "../../wire/stamp.js";
import { guardReader, memberIds, streamReader } from "./streamed-entities.js";

/** Integer types truncate, and wrap. */
const INTEGERS: Partial<Record<string, Rounder>> = {
  int8: (value) => (value << 24) >> 24,
  uint8: (value) => value & 255,
  int16: (value) => (value << 16) >> 16,
  uint16: (value) => value & 65535,
  int32: (value) => value | 0,
  uint32: (value) => value >>> 0,
  int64: (value) => (Math.floor(value / 2 ** 32) | 0) * 2 ** 32 + (value >>> 0),
  uint64: (value) => ((value / 2 ** 32) >>> 0) * 2 ** 32 + (value >>> 0),
};

const OTHER_PRIMITIVES: Partial<Record<string, (value: never) => unknown>> = {
  boolean: Boolean,
  bigint64: (value) => BigInt.asIntN(64, value),
  biguint64: (value) => BigInt.asUintN(64, value),
};

export const isNumeric = ({ type, precision }: SchemaField) =>
  typeof precision === "object" || /^(number|float|u?int)/.test(type ?? "");

/** Such as `map.values()`, which can be read only once. */
const isIterator = (source: unknown): source is Iterable<object> =>
  typeof (source as Partial<Iterator<object>> | undefined)?.next === "function";

const isDecodedExactly = ({ type, tags, lossy }: SchemaField) => !tags.length && !lossy && !INTEGERS[type ?? ""];

/** The function that gives what a client decodes for a field's value. */
export function numberRounder(field: SchemaField | undefined): Rounder {
  // In a collection of mixed types, some classes lack some fields.
  if (!field) return () => 0;
  if (field.type === "number" && field.precision === "exact") return toFinite;
  return INTEGERS[field.type ?? ""] ?? rounderFor(field.precision);
}

function heldRounder(field: SchemaField | undefined): Rounder {
  if (!field) return (() => undefined) as unknown as Rounder;
  const convert = isNumeric(field) ? numberRounder(field) : (OTHER_PRIMITIVES[field.type ?? ""] ?? toHeld);
  return ((value) => (value == null ? undefined : convert(value as never))) as Rounder;
}

/** How one class's tracked and predicted fields reach a client. */
export interface ClassPlan {
  readonly read: RowReader;
  readonly deliveries: readonly FieldEncoding[];
  /** The predicted fields that the class does not declare. */
  readonly undeclared: readonly Keys[];
  /** The tracked fields that a client may lack although it has the entity. */
  readonly hideable: readonly Keys[];
}

/** Shared by all rooms, so that the generated readers are compiled and optimised once. */
const plans = new WeakMap<TrackedType, WeakMap<SchemaClass, ClassPlan>>();

export function planFor(layout: TrackedType, entity: object): ClassPlan {
  // One plan serves every object of a streamed type.
  const Class = layout.stream ? layout : entity.constructor;
  const byClass = plans.get(layout) ?? new WeakMap<SchemaClass, ClassPlan>();
  let plan = byClass.get(Class);
  if (plan) return plan;
  plan = layout.stream ? streamPlan(layout) : schemaPlan(layout, Class);
  plans.set(layout, byClass.set(Class, plan));
  return plan;
}

/** The stream rounds, so the stamp gives an owner all that it predicts. */
function streamPlan(layout: TrackedType): ClassPlan {
  const { predicted } = layout;
  return { read: streamReader(layout), deliveries: predicted.map(() => "stamp"), undeclared: predicted, hideable: [] };
}

/** The tracked fields of a class that a client may lack although it has the entity. */
export const hideableFields = ({ numbers, held }: TrackedType, Class: SchemaClass): Keys[] =>
  [...numbers, ...held].filter((keys) => keys.length > 1 || describeField(Class, keys)?.tags.length);

function schemaPlan(layout: TrackedType, Class: SchemaClass): ClassPlan {
  const describe = (keys: Keys) => describeField(Class, keys);
  const rounders = [...layout.numbers.map(describe).map(numberRounder), ...layout.held.map(describe).map(heldRounder)];
  return {
    read: rowReader(layout, rounders, layout.scales),
    deliveries: layout.predicted
      .map(describe)
      .map((field) => (field && isDecodedExactly(field) ? field.precision : "stamp")),
    undeclared: layout.predicted.filter((keys) => !describe(keys)),
    hideable: hideableFields(layout, Class),
  };
}

/** The room's state, read through its Schema classes, or as plain objects for streamed types. */
export class SchemaState implements LiveState {
  readonly idOf = memberIds();
  readonly hasChanged = hasChanged;
  /** The readers of streamed types. */
  private readonly guarded = new Map<TrackedType, RowReader>();
  private readonly checked = new Set<TrackedType>();
  private readonly failing = new Set<TrackedType>();

  constructor(
    private readonly room: RoomLike,
    private readonly report: (error: unknown) => void,
  ) {}

  /** A selector may fail while a part of the state is missing. That is reported once, and counts as no entities. */
  sourceOf(layout: TrackedType): unknown {
    try {
      const source = this.checked.has(layout) ? layout.select(this.room.state) : this.check(layout);
      if (this.failing.size > 0) this.failing.delete(layout);
      return layout.stream && isIterator(source) ? [...source] : source;
    } catch (error) {
      if (!this.failing.has(layout)) this.report(error);
      this.failing.add(layout);
      return undefined;
    }
  }

  readerFor(layout: TrackedType, entity: object): RowReader {
    const { read } = planFor(layout, entity);
    if (!layout.stream) return read;
    let guarded = this.guarded.get(layout);
    if (!guarded) this.guarded.set(layout, (guarded = guardReader(layout, entity, read, this.report)));
    return guarded;
  }

  /** Throws if the definition does not fit the Schema classes. Returns the source, which may not exist yet. */
  check(layout: TrackedType): unknown {
    const source = this.room.state || layout.stream ? layout.select(this.room.state) : undefined;
    if (source == null) return undefined;
    if (layout.stream)
      layout.check(typeof source === "object", "the first argument must give a Map, an array or an object");
    else this.checkClasses(layout, source);
    const { predict, owner } = layout.spec;
    const isMap = !!(source as Partial<Map<string, object>>).set;
    layout.check(!predict?.step || isMap || !!owner, "predict needs an owner, as these entities have no map key");
    this.checked.add(layout);
    return source;
  }

  private checkClasses(layout: TrackedType, source: object): void {
    const classes = classesIn(this.room, source);
    layout.check(
      classes.length > 0,
      "the first argument must give a Schema, or a collection of them, from the state. For plain objects, add stream",
    );
    const { name } = classes[0];
    const find = (keys: Keys) => {
      const field = classes.map((Class) => describeField(Class, keys)).find(Boolean);
      const known = [...new Set(classes.flatMap(fieldNames))].join(", ");
      layout.check(
        !!field,
        `${name} has no field "${keys.join(".")}". Its fields are ${known}. A field with no @type needs stream`,
      );
      return field as SchemaField;
    };
    for (const keys of layout.numbers) {
      layout.check(isNumeric(find(keys)), `${name}'s "${keys.join(".")}" is not a number, so it can only be "hold"`);
    }
    for (const keys of layout.held) {
      const field = find(keys);
      layout.check(
        !!field.type || isNumeric(field),
        `${name}'s "${keys.join(".")}" is not a number, string or boolean`,
      );
    }
    // Whoever draws an entity must have all of it, or the server would test what that client never saw.
    const allowedTags = [...find(layout.numbers[0]).tags, ...(isViewed(source) ? [DEFAULT_TAG] : [])];
    for (const keys of [...layout.numbers, ...layout.held]) {
      const { tags, lossy } = find(keys);
      const mend = "Leave it out of the track, and read it from room.state";
      layout.check(!lossy, `${name}'s "${keys.join(".")}" is ${lossy}, so a client may lack its value. ${mend}`);
      layout.check(
        tags.every((tag) => allowedTags.includes(tag)),
        `${name}'s "${keys.join(".")}" is hidden from some clients that see its position. ${mend}`,
      );
    }
  }
}
