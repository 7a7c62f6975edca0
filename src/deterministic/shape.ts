import { hashText, mix } from "../shared/hash.js";
import { Unsaveable } from "./plain-data.js";

/** Gives an object's values, in the order of its keys. */
export interface ValueSource {
  next(): unknown;
}

/** An object with more keys is a dictionary, whose keys keep changing and are not worth remembering. */
export const MAX_SHARED_KEYS = 64;
const MAX_SHARED_SHAPES = 20_000;
/** Compiling costs about as much as building a hundred objects key by key. */
const BUILDS_BEFORE_COMPILING = 100;

let empty: Shape | undefined;
let sharedShapes = 0;
let mayCompile = true;

/** An ordered list of keys. Objects with the same keys share one, so a snapshot stores only their values. */
export class Shape {
  #keys: string[] | undefined;
  #children: Map<string, Shape> | undefined;
  #lastChild: Shape | undefined;
  #builds = 0;
  #compiled: ((source: ValueSource) => object) | undefined;

  private constructor(
    private readonly parent: Shape | undefined,
    private readonly key: string,
    /** The hash of the keys. */
    readonly hash: number,
  ) {}

  /** The shape with no keys, from which the others grow. The tree is dropped when keys such as ids have filled it. */
  static empty(): Shape {
    if (!empty || sharedShapes > MAX_SHARED_SHAPES) {
      empty = new Shape(undefined, "", 1);
      sharedShapes = 0;
    }
    return empty;
  }

  /** A shape that is not shared. */
  static ofDictionary(keys: string[]): Shape {
    const shape = new Shape(undefined, "", keys.reduce(hashKey, 1));
    shape.#keys = keys;
    return shape;
  }

  /** This shape with one more key. */
  with(key: string): Shape {
    const last = this.#lastChild;
    return last !== undefined && last.key === key ? last : this.#child(key);
  }

  /** Makes an object of this shape. */
  build(source: ValueSource): object {
    if (this.#compiled) return this.#compiled(source);
    const keys = this.#allKeys();
    if (++this.#builds === BUILDS_BEFORE_COMPILING && mayCompile) this.#compile(keys);
    const object: Record<string, unknown> = {};
    for (const key of keys) object[key] = source.next();
    return object;
  }

  #child(key: string): Shape {
    this.#children ??= new Map();
    let child = this.#children.get(key);
    if (!child) {
      child = new Shape(this, key, hashKey(this.hash, key));
      this.#children.set(key, child);
      sharedShapes++;
    }
    this.#lastChild = child;
    return child;
  }

  #allKeys(): string[] {
    if (!this.#keys) {
      this.#keys = [];
      for (let shape: Shape = this; shape.parent; shape = shape.parent) this.#keys.unshift(shape.key);
    }
    return this.#keys;
  }

  /** A literal is several times quicker to make, and has the hidden class that the game's code is tuned for. */
  #compile(keys: string[]): void {
    const members = keys.map((key) => `${JSON.stringify(key)}:source.next()`);
    try {
      this.#compiled = new Function("source", `return{${members}}`) as (source: ValueSource) => object;
    } catch {
      // The page's content security policy forbids it.
      mayCompile = false;
    }
  }
}

function hashKey(hash: number, key: string): number {
  if (key === "__proto__") throw new Unsaveable('has the key "__proto__". Rename it');
  return hashText(key, mix(hash, key.length)) | 0;
}
