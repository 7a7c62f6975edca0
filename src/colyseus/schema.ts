import { getField, type Keys } from "../definition/access.js";
import type { Precision, Quantised } from "../wire/precision.js";
import type { Private } from "./private.js";
import { type RoomLike, serializerOf } from "./room.js";

const CHANGES = Symbol.for("$changes");
export const changesOf = (ref: Private): Private => ref["~changes"] ?? ref[CHANGES] ?? ref.$changes;
export const metadataOf = (Class: Private): Private => Class[(Symbol as Private).metadata];

/** The id of an entity in an array or set: its schema reference id, which clients know too. */
export const referenceId = (entity: Private): string =>
  String(entity["~refId"] ?? entity[Symbol.for("$refId")] ?? changesOf(entity).refId ?? firstReferenceId(entity));

/** Schema 2 gives an id only when it first encodes an entity, which is after its frame is recorded. */
function firstReferenceId(entity: Private): number | undefined {
  const tree = changesOf(entity);
  if (!tree.root || !tree.ensureRefId) return tree.refId;
  // The state must get the first id, which clients take to be 0.
  if (tree.parent) referenceId(tree.parent);
  tree.ensureRefId();
  return tree.refId;
}

/** A Schema class, for use as a key and with `describeField`. */
export type SchemaClass = { readonly name: string };

export interface SchemaField {
  /** A primitive's name, or undefined for a quantised number or a structure. */
  type: string | undefined;
  /** Meaningful for floats. */
  precision: Precision;
  /** The view tags on it and on the way to it. With any, some clients may not get it. */
  tags: number[];
  /** Schema 5's name for a way of sending it that can leave a client without its current value. */
  lossy: string | undefined;
}

/** That of a bare `@view()`. It also stands for 0.15's `@filter`. */
export const DEFAULT_TAG = -1;
const LOSSY = ["unreliable", "patchOnly", "fullStateOnly"];

function declaredFields(Class: Private): Map<string, { type: Private; tag?: number; lossy?: string }> {
  if (Class._definition) {
    const { schema, indexes, filters } = Class._definition;
    return new Map(
      Object.keys(schema ?? {}).map((name) => [
        name,
        { type: schema[name], tag: filters?.[indexes[name]] && DEFAULT_TAG },
      ]),
    );
  }
  const fields = new Map();
  const metadata = metadataOf(Class);
  for (let index = 0; metadata?.[index]; index++) {
    const { name, type, tag } = metadata[index];
    const lossy = LOSSY.find((way) => metadata[`~__${way}FieldIndexes`]?.includes(index));
    fields.set(name, { type, tag, lossy });
  }
  return fields;
}

export const fieldNames = (Class: SchemaClass): string[] => [...declaredFields(Class).keys()];

/** Whether a class has a `@view` field of its own or of a base class. */
export const hasTaggedFields = (Class: SchemaClass): boolean =>
  [...declaredFields(Class).values()].some(({ tag }) => tag !== undefined);

/** Undefined if the class does not send such a field. */
export function describeField(Class: SchemaClass, [key, ...rest]: Keys): SchemaField | undefined {
  const field = declaredFields(Class).get(key);
  if (!field) return undefined;
  const { type, tag, lossy } = field;
  const tags = tag === undefined ? [] : [tag];
  if (rest.length > 0) {
    const nested = typeof type === "function" ? describeField(type, rest) : undefined;
    return nested && { ...nested, tags: [...tags, ...nested.tags], lossy: lossy ?? nested.lossy };
  }
  let precision: Precision = "exact";
  if (type === "float32" || (type === "number" && !(Class as Private)._definition)) precision = type;
  if (type.quantized) {
    const { min, range, span, wrap }: Quantised = type.quantized;
    precision = { min, range, span, wrap };
  }
  return { type: typeof type === "string" ? type : undefined, precision, tags, lossy };
}

/** The classes that a collection may hold, its declared one first, or a single entity's class. */
export function classesIn(room: RoomLike, source: Private): SchemaClass[] {
  if (typeof source !== "object" || !source || !changesOf(source)) return [];
  const Declared = source.forEach
    ? (source["~childType"] ?? source[Symbol.for("$childType")] ?? changesOf(source).getType())
    : source.constructor;
  if (typeof Declared !== "function") return [];
  const known: Private[] = Declared._context
    ? Object.values(Declared._context.types)
    : [...(serializerOf(room).encoder?.context.schemas.keys() ?? [])];
  return [Declared, ...known.filter((Class) => Class.prototype instanceof Declared)];
}

/** Sends a field again in the next patch. */
export function resendField(entity: object, keys: Keys): void {
  const parent: Private = getField(entity, keys.slice(0, -1));
  const key = keys[keys.length - 1];
  if (parent?.[key] != null) parent.setDirty(key);
}

/** Whether a field has changed since the last patch, even if it has changed back. */
export function hasChanged(entity: object, keys: Keys): boolean {
  const parent: Private = keys.length > 1 ? getField(entity, keys.slice(0, -1)) : entity;
  if (!parent) return false;
  const key = keys[keys.length - 1];
  const Class = parent.constructor;
  if (Class._definition) return changesOf(parent).changes.has(Class._definition.indexes[key]);
  return !!changesOf(parent).getChange(metadataOf(Class)[key]);
}
