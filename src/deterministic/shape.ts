import { hashText, mix } from "../base/hash.js";
import { type Copier, compiles, copierFor, MAX_COPIERS, type ValueStream } from "./copier.js";
import { Unsaveable } from "./plain-data.js";

type Members = Record<string, unknown>;

/** An object with more keys is a dictionary, whose keys keep changing and are not worth a node each. */
const MAX_SHARED_KEYS = 64;
const MAX_SHARED_SHAPES = 20_000;
/** Compiling costs about as much as copying this many objects key by key. */
const USES_BEFORE_COMPILING = 200;

let empty: Shape | undefined;
let sharedShapes = 0;
let compilesBefore = 0;

/** An ordered list of keys. Objects with the same keys share one, so a snapshot stores only their values. */
export class Shape {
  private keys: string[] | undefined;
  private children: Map<string, Shape> | undefined;
  private lastChild: Shape | undefined;
  /** The last dictionary whose keys began with these. */
  private dictionary: Shape | undefined;
  private uses = 0;
  private copier: Copier | undefined;

  private constructor(
    private readonly parent: Shape | undefined,
    private readonly key: string,
    /** The hash of the keys. */
    readonly hash: number,
  ) {}

  /** The shape with no keys, from which the others grow. The tree is dropped when keys such as ids have filled it. */
  static empty(): Shape {
    // At half of the copiers' cache, so that those still in use are asked for again before it lets them go.
    if (!empty || sharedShapes > MAX_SHARED_SHAPES || compiles - compilesBefore > MAX_COPIERS / 2) {
      empty = new Shape(undefined, "", 1);
      sharedShapes = 0;
      compilesBefore = compiles;
    }
    return empty;
  }

  /** The shape of an object. Call it on the empty shape. */
  of(object: object): Shape {
    let shape: Shape = this;
    let count = 0;
    let rest: string[] | undefined;
    for (const key in object) {
      if (++count > MAX_SHARED_KEYS) {
        rest ??= [...shape.allKeys()];
        rest.push(key);
      } else {
        const last: Shape | undefined = shape.lastChild;
        shape = last !== undefined && last.key === key ? last : shape.child(key);
      }
    }
    return rest ? shape.dictionaryOf(rest) : shape;
  }

  /** Puts the values of an object of this shape. */
  save(object: object, stream: ValueStream): void {
    if (this.copier !== undefined) this.copier.save(object, stream);
    else for (const key of this.use()) stream.put((object as Members)[key]);
  }

  /** Makes an object of this shape. */
  build(stream: ValueStream): object {
    if (this.copier !== undefined) return new this.copier.Plain(stream);
    const object: Members = {};
    for (const key of this.use()) object[key] = stream.next();
    return object;
  }

  private child(key: string): Shape {
    // Keys that are ids make long chains of only children, and a map for each would double their memory.
    if (this.lastChild) this.children ??= new Map([[this.lastChild.key, this.lastChild]]);
    let child = this.children?.get(key);
    if (!child) {
      child = new Shape(this, key, hashKey(this.hash, key));
      this.children?.set(key, child);
      sharedShapes++;
    }
    this.lastChild = child;
    return child;
  }

  private dictionaryOf(keys: string[]): Shape {
    const known = this.dictionary ? this.dictionary.allKeys() : [];
    if (!this.dictionary || known.length !== keys.length || keys.some((key, i) => key !== known[i])) {
      this.dictionary = new Shape(undefined, "", keys.reduce(hashKey, 1));
      this.dictionary.keys = keys;
      // A key in a list takes a small part of what a node does.
      sharedShapes += (keys.length - known.length) / 16;
    }
    return this.dictionary;
  }

  private allKeys(): string[] {
    if (!this.keys) {
      this.keys = [];
      for (let shape: Shape = this; shape.parent; shape = shape.parent) this.keys.unshift(shape.key);
    }
    return this.keys;
  }

  private use(): string[] {
    const keys = this.allKeys();
    if (++this.uses === USES_BEFORE_COMPILING) this.copier = copierFor(keys);
    return keys;
  }
}

function hashKey(hash: number, key: string): number {
  if (key === "__proto__") throw new Unsaveable('has the key "__proto__". Rename it');
  return hashText(key, mix(hash, key.length)) | 0;
}
