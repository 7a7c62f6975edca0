const SLAB_BYTES = 1 << 15;

let slab = new ArrayBuffer(0);
let used = 0;

/**
 * A list of zeros, for one frame of one client, which goes when history drops that frame. Lists are cut from a larger
 * buffer, because one of their own is slow to make and collect. Memory is never used twice.
 */
export function newList<List>(
  Kind: { readonly BYTES_PER_ELEMENT: number; new (buffer: ArrayBuffer, offset: number, length: number): List },
  length: number,
): List {
  const bytes = (length * Kind.BYTES_PER_ELEMENT + 7) & ~7;
  if (used + bytes > slab.byteLength) {
    slab = new ArrayBuffer(Math.max(bytes, SLAB_BYTES));
    used = 0;
  }
  used += bytes;
  return new Kind(slab, used - bytes, length);
}

/** The first `count` of some slots. */
export function copyOf(slots: Int32Array, count: number): Int32Array {
  const copy = newList<Int32Array>(Int32Array, count);
  for (let i = 0; i < count; i++) copy[i] = slots[i];
  return copy;
}
