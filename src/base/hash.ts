/** Folds a 32-bit value into a hash, so that each bit of either affects the whole result. */
export function mix(hash: number, value: number): number {
  let bits = (Math.imul(hash, 0x9e3779b1) + value + 0x7f4a7c15) | 0;
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

/** A 32-bit hash of text. Not for secrets. */
export function hashText(text: string, seed = 0): number {
  let hash = seed;
  for (let i = 0; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return hash;
}

/** Numbers from 0 up to but not including 1. A seed gives the same ones on every engine. */
export function seededRandom(seed: number): () => number {
  let count = 0;
  return () => mix(seed, count++) / 2 ** 32;
}
