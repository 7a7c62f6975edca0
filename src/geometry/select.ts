/** After this many passes the pivots have been unlucky, and are taken from scattered places instead. */
const USUAL_PASSES = 24;
const GOLDEN = 0.6180339887;

/**
 * Quickselect on the keys from `first` to `last`, of which none may be NaN. Afterwards none before `nth` is greater than
 * any from it on. `items` are moved with their keys. Returns the key at `nth`.
 */
export function select(keys: Float64Array, first: number, last: number, nth: number, items?: Int32Array): number {
  for (let pass = 0; first < last; pass++) {
    const pivot = keys[pass < USUAL_PASSES ? nth : first + Math.floor(((pass * GOLDEN) % 1) * (last - first))];
    let i = first;
    let j = last;
    while (i <= j) {
      while (keys[i] < pivot) i++;
      while (keys[j] > pivot) j--;
      if (i > j) break;
      if (items) {
        const item = items[i];
        items[i] = items[j];
        items[j] = item;
      }
      const key = keys[i];
      keys[i++] = keys[j];
      keys[j--] = key;
    }
    if (j < nth) first = i;
    if (nth < i) last = j;
  }
  return keys[nth];
}
