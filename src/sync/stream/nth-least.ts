/** After this many passes the pivots have been unlucky, and a sort bounds the cost. */
const MAX_PASSES = 40;

/** The number that would be at index `n` if the first `count` were sorted. It shuffles them, and none may be NaN. */
export function nthLeast(numbers: Float64Array, count: number, n: number): number {
  let low = 0;
  let high = count - 1;
  for (let pass = 0; low < high; pass++) {
    if (pass === MAX_PASSES) return numbers.subarray(low, high + 1).sort()[n - low];
    const pivot = numbers[n];
    let i = low;
    let j = high;
    while (i <= j) {
      while (numbers[i] < pivot) i++;
      while (numbers[j] > pivot) j--;
      if (i > j) break;
      const swapped = numbers[i];
      numbers[i++] = numbers[j];
      numbers[j--] = swapped;
    }
    if (j < n) low = i;
    if (n < i) high = j;
  }
  return numbers[n];
}
