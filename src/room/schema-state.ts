import type { LiveState } from "../rewind/recorder.js";
import { type Keys, type RowReader, rowReader } from "../shared/access.js";
import { type Layout, toHeld } from "../shared/layout.js";
import { type Rounder, rounderFor, toFinite } from "../shared/precision.js";
import type { Delivery } from "../shared/stamp.js";
import {
  classesIn,
  describeField,
  fieldNames,
  type RoomLike,
  referenceId,
  type SchemaClass,
  type SchemaField,
} from "./colyseus.js";

/** Integer types truncate, and wrap. */
const INTEGERS: Partial<Record<string, Rounder>> = {
  int8: (value) => (value << 24) >> 24,
  uint8: (value) => value & 255,
  int16: (value) => (value << 16) >> 16,
  uint16: (value) => value & 65535,
  int32: (value) => value | 0,
  uint32: (value) => value >>> 0,
  int64: (value) => Math.floor(value / 2 ** 32) * 2 ** 32 + (value >>> 0) || 0,
  uint64: (value) => Math.trunc(value / 2 ** 32) * 2 ** 32 + (value >>> 0) || 0,
};

const isNumeric = ({ type, precision }: SchemaField) =>
  typeof precision === "object" || /^(number|float|u?int)/.test(type ?? "");

function numberRounder(field: SchemaField | undefined): Rounder {
  // In a collection of mixed types, some classes lack some fields.
  if (!field) return () => 0;
  if (field.type === "number" && field.precision === "exact") return toFinite;
  return INTEGERS[field.type ?? ""] ?? rounderFor(field.precision);
}

function heldRounder(field: SchemaField | undefined): Rounder {
  const convert: (value: number) => unknown = !field
    ? () => undefined
    : field.type === "boolean"
      ? Boolean
      : isNumeric(field)
        ? numberRounder(field)
        : toHeld;
  return ((value) => (value == null ? undefined : convert(value))) as Rounder;
}

/** How one class's tracked and predicted fields reach a client. */
export interface ClassPlan {
  readonly read: RowReader;
  readonly deliveries: readonly Delivery[];
  /** The predicted fields that the class does not declare. */
  readonly undeclared: readonly Keys[];
}

/** Shared by all rooms, so that the generated readers are compiled and optimised once. */
const plans = new WeakMap<Layout, WeakMap<SchemaClass, ClassPlan>>();

export function planFor(layout: Layout, entity: object): ClassPlan {
  const Class = entity.constructor;
  const byClass = plans.get(layout) ?? new WeakMap<SchemaClass, ClassPlan>();
  let plan = byClass.get(Class);
  if (plan) return plan;
  const describe = (keys: Keys) => describeField(Class, keys);
  const rounders = [...layout.numbers.map(describe).map(numberRounder), ...layout.held.map(describe).map(heldRounder)];
  plan = {
    read: rowReader(layout, rounders, layout.scales),
    deliveries: layout.predicted
      .map(describe)
      .map((field) => (!field || field.filtered || INTEGERS[field.type ?? ""] ? "stamp" : field.precision)),
    undeclared: layout.predicted.filter((keys) => !describe(keys)),
  };
  plans.set(layout, byClass.set(Class, plan));
  return plan;
}

/** The room's state, read through its Schema classes. */
export class SchemaState implements LiveState {
  readonly idOf = referenceId;
  private readonly checked = new Set<Layout>();

  constructor(
    private readonly room: RoomLike,
    private readonly report: (error: unknown) => void,
  ) {}

  /** A selector may fail while a part of the state is missing. That is reported, and counts as no entities. */
  sourceOf(layout: Layout): unknown {
    try {
      return this.checked.has(layout) ? layout.select(this.room.state) : this.check(layout);
    } catch (error) {
      this.report(error);
      return undefined;
    }
  }

  readerFor(layout: Layout, entity: object): RowReader {
    return planFor(layout, entity).read;
  }

  /** Throws if the definition does not fit the Schema classes. Returns the source, which may not exist yet. */
  check(layout: Layout): unknown {
    const source = this.room.state ? layout.select(this.room.state) : undefined;
    if (source == null) return undefined;
    const classes = classesIn(this.room, source);
    layout.check(classes.length > 0, "the first argument must give a Schema, or a collection of them, from the state");
    const { name } = classes[0];
    const find = (keys: Keys) => {
      const field = classes.map((Class) => describeField(Class, keys)).find(Boolean);
      const known = [...new Set(classes.flatMap(fieldNames))].join(", ");
      layout.check(!!field, `${name} has no field "${keys.join(".")}". Its fields are ${known}`);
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
    const { predict } = layout.spec;
    const isMap = !!(source as Partial<Map<string, object>>).set;
    layout.check(!predict || isMap || !!predict.owner, "predict needs an owner, as these entities have no map key");
    this.checked.add(layout);
    return source;
  }
}
