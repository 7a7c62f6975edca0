// Where Schema keeps values, from 0.15 to 0.18. A write there is not noticed, and so is never sent.

import type { Private } from "./private.js";
import type { SchemaField } from "./schema.js";

/** Values by key. */
export type Store = Map<unknown, unknown> | Record<string | number, unknown>;

const VALUES = Symbol.for("$values");
const CHILD_TYPE = Symbol.for("$childType");

/** The store of a Schema's fields. */
export const fieldStore = (schema: object): Store => (schema as Private)[VALUES] ?? schema;

/** The key in that store of the field that was declared at `index`. */
export const fieldKey = (schema: object, name: string, index: number): string | number =>
  (schema as Private)[VALUES] ? index : `_${name}`;

/** The store of a collection's items. Undefined for anything else. */
export const itemStore = (collection: Private): Map<unknown, unknown> | unknown[] | undefined =>
  collection.forEach && (collection.items ?? collection.$items);

/** How a collection's items are sent, if they are primitives. */
export function describeItems(collection: Private): SchemaField | undefined {
  const declared = collection["~childType"] ?? collection[CHILD_TYPE];
  const type = declared ?? collection.$changes?.getType();
  if (typeof type !== "string") return undefined;
  const precision = type === "float32" || (type === "number" && declared) ? type : "exact";
  return { type, precision, tags: [], lossy: undefined };
}
