/** A cell that stands for the next entry of a snapshot's `others`. It is not NaN, because NaN's bits differ between engines. */
export const OTHER = -1.234567890123456e300;

/** Takes and gives an object's values, in the order of its keys. */
export interface ValueStream {
  put(value: unknown): void;
  next(): unknown;
  /** Makes room for `count` ordinary numbers in `cells`, and returns the place of the first. */
  claim(count: number): number;
  readonly cells: Float64Array;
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
const MAX_FLAT_KEYS = 64;
/** Bounds the cache: in characters of keys, and in copiers, which take about 4 KB each. Ids as keys make new ones for ever. */
const MAX_CACHED_TEXT = 200_000;
export const MAX_COPIERS = 256;

/** Each `Plain` is a hidden class of its own, so a game that met many for the same keys would slow down. */
const cache = /* @__PURE__ */ new Map<string, Copier>();
let cachedText = 0;
let mayCompile = true;
/** How many copiers have been made. */
export let compiles = 0;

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
    if (cachedText <= MAX_CACHED_TEXT && cache.size <= MAX_COPIERS) break;
    cache.delete(oldest);
    cachedText -= oldest.length;
  }
  return copier;
}

/** An object of nothing but ordinary numbers, which most entities are, goes straight into the cells. */
function saveCode(quoted: string[]): string {
  const each = (code: (value: string, i: number) => string, separator = "") =>
    quoted.map((key, i) => code(`o[${key}]`, i)).join(separator);
  const oneByOne = each((value) => `s.put(${value});`);
  if (quoted.length === 0 || quoted.length > MAX_FLAT_KEYS) return oneByOne;
  // Neither NaN nor `OTHER` is above `OTHER`.
  const areOrdinary = each((value) => `typeof ${value}==="number"&&${value}>${OTHER}`, "&&");
  const flat = each((value, i) => `c[at+${i}]=${value};`);
  return `if(${areOrdinary}){const at=s.claim(${quoted.length}),c=s.cells;${flat}}else{${oneByOne}}`;
}

function compile(quoted: string[]): Copier | undefined {
  try {
    const save = new Function("o", "s", saveCode(quoted));
    const Plain = new Function("s", quoted.map((key) => `this[${key}]=s.next();`).join(""));
    Plain.prototype = Object.prototype;
    compiles++;
    return { save, Plain } as Copier;
  } catch {
    mayCompile = false;
    return undefined;
  }
}
