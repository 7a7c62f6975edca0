// biome-ignore-all lint/suspicious/noExplicitAny: the four generations of schema share no types

const COLLECTIONS = { map: "MapSchema", array: "ArraySchema", set: "SetSchema", collection: "CollectionSchema" };

/**
 * Declares a Schema class with no decorators, on schema 2 to 5.
 * A field is a primitive's name, a Schema class, `[Item]`, `{ map: Item }` and the like, or `{ type: "number" }`.
 * The last two take `view: true` from schema 3 on.
 * Each field starts at its entry in `defaults`, or else as 0, "", false, an empty collection or a new child.
 * `new Class({ x: 1 })` assigns on top of that.
 */
export function defineSchema(schema, fields: Record<string, any>, defaults: Record<string, any> = {}) {
  const types = Object.entries(fields).map(([name, field]) => {
    if (field.constructor !== Object) return { name, type: field, view: undefined };
    const { view, type, ...collection } = field;
    return { name, type: type ?? collection, view };
  });

  class Defined extends schema.Schema {
    constructor(values = {}) {
      super();
      for (const { name, type } of types) {
        const value = name in defaults ? defaults[name] : emptyValue(schema, type);
        if (value !== undefined) this[name] = value;
      }
      Object.assign(this, values);
    }
  }
  for (const { name, type, view } of types) {
    // Schema rewrites the object that it is given.
    schema.type(type.constructor === Object ? { ...type } : type)(Defined.prototype, name);
    if (view) schema.view(view === true ? undefined : view)(Defined.prototype, name);
  }
  return Defined as new (
    values?: Record<string, any>,
  ) => any;
}

function emptyValue(schema, type) {
  if (typeof type === "function") return new type();
  if (typeof type === "string") return { string: "", boolean: false }[type] ?? 0;
  const kind = Array.isArray(type) ? "array" : Object.keys(type)[0];
  return new schema[COLLECTIONS[kind]]();
}
