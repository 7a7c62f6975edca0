import type { Rounder } from "../wire/precision.js";

/** The keys that lead to a field: `["pos", "x"]` for "pos.x". */
export type Keys = readonly string[];

export type Fields = Record<string, unknown>;

/** A row of blended numbers, and one of held values, each in a larger array. */
type RowAccess<Result> = (entity: object, numbers: Float64Array, at: number, held: unknown[], heldAt: number) => Result;

/** Copies an entity's fields to a row. False if it has no position, or its `life` field says that it is dead. */
export type RowReader = RowAccess<boolean> & {
  /** A faster reader that gives the same values, for entities of one class only. */
  forClassOf?(entity: object): RowReader;
};
export type RowWriter = RowAccess<void>;

export interface Columns {
  readonly numbers: readonly Keys[];
  readonly held: readonly Keys[];
  /** How many of the first numbers are the position. */
  readonly dimensions: number;
  /** Which held value is the `life` field, or -1. */
  readonly life: number;
  /** Whether that field is a flag such as `dead`, which hides the entity while it is set. */
  readonly lifeIsNegated?: boolean;
  /** For each number, the length of its loop, or 0 if it does not loop. */
  readonly loops: readonly number[];
}

/** Whether this value of a type's `life` field means that the entity is neither drawn, hit nor stepped. */
export const isDead = ({ lifeIsNegated }: Pick<Columns, "lifeIsNegated">, value: unknown): boolean =>
  lifeIsNegated ? !!value : value === false;

/** Brings a value into its loop: from 0 up to but not including `length`. A length of 0 means no loop. */
export function wrap(value: number, length: number): number {
  if (length === 0 || (value >= 0 && value < length)) return value;
  return ((value % length) + length) % length || 0;
}

export function getField(entity: object, keys: Keys): unknown {
  let value: unknown = entity;
  for (const key of keys) value = (value as Fields | undefined)?.[key];
  return value;
}

/** Makes the objects on the way, where they are missing. */
export function setField(entity: object, keys: Keys, value: unknown): void {
  let parent = entity as Fields;
  for (let i = 0; i < keys.length - 1; i++) parent = (parent[keys[i]] ??= {}) as Fields;
  parent[keys[keys.length - 1]] = value;
}

let generated = 0;

/**
 * A line of code that sees one field name reads it ten times as fast as `entity[name]` in a loop,
 * and without boxing it. So rows are copied by generated code, wherever the page's policy allows that.
 */
function generate<Access>(body: string, loop: Access, helpers: readonly unknown[] = []): Access {
  try {
    // Engines share what they learn between functions of the same text, so the number keeps classes apart.
    const source = `return (e, n, i, h, j) => { ${body} } // ${generated++}`;
    return new Function(...helpers.map((_, i) => `f${i}`), source)(...helpers);
  } catch {
    return loop;
  }
}

const member = (keys: Keys, link: string) => `e${keys.map((key) => `${link}[${JSON.stringify(key)}]`).join("")}`;

/**
 * The keys that a field's getter follows, or just the field's own if it does anything else. Schema's getters all
 * share one line of code, so reading where they store the value is several times as fast.
 */
function storageOf(entity: unknown, key: string): PropertyKey[] {
  const followed: PropertyKey[] = [];
  const spy: object = new Proxy({}, { get: (_, next) => followed.push(next) && spy });
  const getOn = (receiver: unknown) => Reflect.get(entity as object, key, receiver);
  const passesOn = (value: unknown) =>
    getOn(followed.reduceRight((inner, next) => ({ [next]: inner }), value)) === value;
  try {
    return getOn(spy) === spy && followed.length > 0 && passesOn(0.5) && passesOn(undefined) ? followed : [key];
  } catch {
    return [key];
  }
}

/** `rounders` has one function for each number and then each held value. Each number is then scaled. */
export function rowReader(
  columns: Omit<Columns, "loops">,
  rounders: readonly Rounder[],
  scales: readonly number[],
): RowReader {
  const { numbers, held, life } = columns;
  const position = numbers.slice(0, columns.dimensions);
  const loop: RowReader = (entity, row, at, heldRow, heldAt) => {
    if (position.every((keys) => getField(entity, keys) == null)) return false;
    if (life >= 0 && isDead(columns, getField(entity, held[life]))) return false;
    const read = (keys: Keys, k: number) => rounders[k](getField(entity, keys) as number);
    for (let k = 0; k < numbers.length; k++) row[at + k] = read(numbers[k], k) * scales[k];
    for (let k = 0; k < held.length; k++) heldRow[heldAt + k] = read(held[k], numbers.length + k);
    return true;
  };

  function compile(sample?: object): RowReader {
    const helpers: unknown[] = [...rounders];
    const literal = (key: PropertyKey) =>
      typeof key === "string" ? (`${+key}` === key ? key : JSON.stringify(key)) : `f${helpers.push(key) - 1}`;
    const values = [...numbers, ...held].map((keys, k) => {
      const steps = keys.map((key, depth) => storageOf(sample && getField(sample, keys.slice(0, depth)), key));
      return `const v${k} = e${steps.map((step) => `[${step.map(literal).join("][")}]`).join("?.")}`;
    });
    const body = [
      ...values,
      `if (${position.map((_, k) => `v${k} == null`).join("&&")}) return false`,
      life < 0 ? "" : `if (v${numbers.length + life}${columns.lifeIsNegated ? "" : " === false"}) return false`,
      ...numbers.map((_, k) => `n[i+${k}] = f${k}(v${k}) * ${scales[k]}`),
      ...held.map((_, k) => `h[j+${k}] = f${numbers.length + k}(v${numbers.length + k})`),
      "return true",
    ];
    return generate(body.join(";"), loop, helpers);
  }

  const byClass = new WeakMap<object, RowReader>();
  const forClassOf = (entity: object) =>
    byClass.get(entity.constructor) ??
    (byClass.set(entity.constructor, compile(entity)).get(entity.constructor) as RowReader);
  return Object.assign(compile(), { forClassOf });
}

/** Returns a function that rounds an entity's numeric fields in place. It writes only those that change. */
export function fieldRounder(fields: readonly Keys[], rounders: readonly Rounder[]): (entity: object) => void {
  const body = fields.map(
    (keys, k) => `if (typeof (n = ${member(keys, "?.")}) === "number" && (i = f${k}(n)) !== n) ${member(keys, "")} = i`,
  );
  const loop = (entity: object) => {
    for (const [k, keys] of fields.entries()) {
      const value = getField(entity, keys);
      if (typeof value === "number" && rounders[k](value) !== value) setField(entity, keys, rounders[k](value));
    }
  };
  return generate(body.join(";"), loop, rounders);
}

/** Returns a function that writes an entity's fields, each through `convert`, over those in an array. */
export function fieldCopier(fields: readonly Keys[], convert: Rounder): (entity: object, values: unknown[]) => void {
  const loop = (entity: object, values: unknown[]) => {
    for (const [k, keys] of fields.entries()) values[k] = convert(getField(entity, keys) as number);
  };
  return generate(fields.map((keys, k) => `n[${k}] = f0(${member(keys, "?.")})`).join(";"), loop, [convert]);
}

/** Looping numbers are wrapped here, so no blend, extrapolation or fading correction is drawn outside its loop. */
export function rowWriter({ numbers, held, loops }: Columns): RowWriter {
  const assign = (keys: Keys, value: string) =>
    keys.map((_, depth) => member(keys.slice(0, depth + 1), "") + (depth + 1 < keys.length ? "??={}" : `=${value}`));
  const body = [
    ...numbers.flatMap((keys, k) => assign(keys, loops[k] ? `f0(n[i+${k}], ${loops[k]})` : `n[i+${k}]`)),
    ...held.flatMap((keys, k) => assign(keys, `h[j+${k}]`)),
  ];
  return generate(body.join(";"), plainRowWriter({ numbers, held, loops }), [wrap]);
}

/** The same as `rowWriter`, with no generated code. */
export function plainRowWriter({ numbers, held, loops }: Pick<Columns, "numbers" | "held" | "loops">): RowWriter {
  return (entity, row, at, heldRow, heldAt) => {
    for (let k = 0; k < numbers.length; k++) setField(entity, numbers[k], wrap(row[at + k], loops[k]));
    for (let k = 0; k < held.length; k++) setField(entity, held[k], heldRow[heldAt + k]);
  };
}

/**
 * Returns a maker of empty plain objects with a hidden class of their own. Those made by `{}` share theirs with the
 * whole program, and if any of it puts a string in an `x`, every write of a number there allocates.
 */
export function blanks(): () => Fields {
  function blank() {}
  blank.prototype = Object.prototype;
  return () => new (blank as unknown as new () => Fields)();
}
