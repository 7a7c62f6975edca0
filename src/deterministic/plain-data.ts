/** The deepest nesting that a world may have. A cycle is found by passing it. */
export const MAX_WORLD_DEPTH = 128;
/** The most memory that one snapshot may take, at 8 bytes a value. It also bounds a world's size on the wire. */
export const MAX_WORLD_BYTES = 32 * 1024 * 1024;

/** Parsing a bigint takes more than linear time, so a damaged one must not be long. */
export const MAX_BIGINT_DIGITS = 10_000;

/** The typed arrays that a world may hold. Their order is part of the wire format and of hashes. */
export const TYPED_ARRAYS = [
  Uint8Array,
  Int8Array,
  Uint8ClampedArray,
  Uint16Array,
  Int16Array,
  Uint32Array,
  Int32Array,
  Float32Array,
  Float64Array,
  BigUint64Array,
  BigInt64Array,
] as const;

/** Any typed array that a world may hold. */
export type TypedArray = InstanceType<(typeof TYPED_ARRAYS)[number]>;

/** The index of a value's class in `TYPED_ARRAYS`, or -1. */
export function typedArrayKind(value: object): number {
  const kind = (TYPED_ARRAYS as readonly unknown[]).indexOf(value.constructor);
  if (kind >= 0) return kind;
  // A Buffer, or an array from another realm.
  const name = (value as TypedArray)[Symbol.toStringTag];
  return TYPED_ARRAYS.findIndex((type) => type.name === name);
}

/** Whether this is an object literal, from this realm or another. */
export function isPlainObject(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype !== null && Object.getPrototypeOf(prototype) === null && prototype.constructor?.name === "Object";
}

/** The path of a member, as it would be written in code. */
export function memberPath(path: string, key: string | number): string {
  if (typeof key === "number") return `${path}[${key}]`;
  return /^[A-Za-z_$][\w$]*$/.test(key) ? `${path}.${key}` : `${path}[${JSON.stringify(key)}]`;
}

/** Raised inside a walk, which keeps no path while all is well. The path is gathered as the walk unwinds. */
export class Unsaveable {
  /** The values from the root to the one at fault. */
  readonly values: unknown[] = [];

  constructor(readonly problem: string) {}

  static of(value: unknown): Unsaveable {
    if (typeof value !== "object") return new Unsaveable(`is a ${typeof value}. Store a name for it instead`);
    const name = value?.constructor?.name;
    if (!name) return new Unsaveable("has no plain prototype. Make it with {}");
    // A physics engine's classes have minified names, and mends of their own.
    const { takeSnapshot, handle, x, y } = value as Record<string, unknown>;
    if (takeSnapshot)
      return new Unsaveable(
        "is a Rapier World. Make it a member of the world, and give physics: rapierPhysics(RAPIER)",
      );
    if (typeof handle === "number") return new Unsaveable("is a physics engine's object. Store its handle instead");
    if (typeof x === "number" && typeof y === "number") {
      return new Unsaveable(
        `is an instance of ${name}, such as an engine's vector. Store a plain copy, as in { ...vector }`,
      );
    }
    return new Unsaveable(
      `is an instance of ${name}. Use plain objects, arrays and typed arrays, or give the simulation save and load`,
    );
  }

  toError(root: string): Error {
    const paths = new Map<unknown, string>();
    let path = root;
    for (const [depth, value] of this.values.entries()) {
      if (depth > 0) path = memberPath(path, keyOf(this.values[depth - 1] as object, value));
      const earlier = paths.get(value);
      if (earlier) return new Error(`Cannot save ${path}: it is a cycle back to ${earlier}. Store an id instead.`);
      paths.set(value, path);
    }
    return new Error(`Cannot save ${path}: it ${this.problem}.`);
  }
}

/** Throws if two of a world's `objects` are views of the same bytes, which a restore would part. */
export function refuseOverlaps(world: unknown, objects: readonly unknown[]): void {
  const views = new Set(objects.filter(ArrayBuffer.isView));
  const ends = new Map<ArrayBufferLike, number>();
  for (const view of [...views].sort((a, b) => a.byteOffset - b.byteOffset)) {
    if (view.byteLength === 0) continue;
    if (view.byteOffset < (ends.get(view.buffer) ?? 0)) {
      const error = new Unsaveable("overlaps another typed array. Keep one, and make the other view inside step");
      error.values.push(...trail(world, view));
      throw error;
    }
    ends.set(view.buffer, view.byteOffset + view.byteLength);
  }
}

/** The values from `value` down to `target`, or none. */
function trail(value: unknown, target: object): unknown[] {
  if (value === target) return [value];
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return [];
  for (const member of Object.values(value)) {
    const rest = trail(member, target);
    if (rest.length > 0) return [value, ...rest];
  }
  return [];
}

function keyOf(parent: object, value: unknown): string | number {
  if (Array.isArray(parent)) return parent.indexOf(value);
  return Object.entries(parent).find(([, member]) => member === value)?.[0] ?? "?";
}
