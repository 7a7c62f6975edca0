/** Takes and gives an object's values, in the order of its keys. */
export interface ValueStream {
  put(value: unknown): void;
  next(): unknown;
}

/** Code for one list of keys. A line that sees one key is several times quicker than one that all keys share. */
export interface Copier {
  readonly save: (object: object, stream: ValueStream) => void;
  /** Not a literal: V8 would learn to put its objects in the old generation, where a rollback's garbage is dear. */
  readonly Plain: new (
    stream: ValueStream,
  ) => object;
}

const MAX_KEYS = 16_384;
/** Bounds the cache, in characters of keys. */
const MAX_CACHED_TEXT = 200_000;

/** Each `Plain` is a hidden class of its own, so a game that met many for the same keys would slow down. */
const cache = /* @__PURE__ */ new Map<string, Copier>();
let cachedText = 0;
let mayCompile = true;

/** Undefined if there are too many keys, or the page's content security policy forbids generating code. */
export function copierFor(keys: readonly string[]): Copier | undefined {
  if (!mayCompile || keys.length > MAX_KEYS) return undefined;
  const quoted = keys.map((key) => JSON.stringify(key));
  const name = quoted.join();
  const copier = cache.get(name) ?? compile(quoted);
  if (!copier || name.length > MAX_CACHED_TEXT / 100) return copier;
  if (!cache.delete(name)) cachedText += name.length;
  cache.set(name, copier);
  for (const oldest of cache.keys()) {
    if (cachedText <= MAX_CACHED_TEXT) break;
    cache.delete(oldest);
    cachedText -= oldest.length;
  }
  return copier;
}

function compile(quoted: string[]): Copier | undefined {
  try {
    const save = new Function("o", "s", quoted.map((key) => `s.put(o[${key}]);`).join(""));
    const Plain = new Function("s", quoted.map((key) => `this[${key}]=s.next();`).join(""));
    Plain.prototype = Object.prototype;
    return { save, Plain } as Copier;
  } catch {
    mayCompile = false;
    return undefined;
  }
}
