import { setImmediate } from "node:timers/promises";
import { getHeapCodeStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

setFlagsFromString("--expose-gc");
// Otherwise dead buffers still count, for as long as a busy machine keeps the sweeper waiting.
setFlagsFromString("--no-concurrent-array-buffer-sweeping");
const gc = runInNewContext("gc");

/** Bytes of heap and external memory that are still reachable. Compiled code comes and goes, and is left out. */
export async function reachableBytes() {
  // Buffers and weak references are released a turn after the collection that finds them.
  for (let pass = 0; pass < 2; pass++) {
    await setImmediate();
    gc();
  }
  const { used_heap_size, external_memory } = getHeapStatistics();
  // Much of what the compiler keeps about code lies among ordinary objects, and not in the code space.
  const { code_and_metadata_size, bytecode_and_metadata_size } = getHeapCodeStatistics();
  return used_heap_size + external_memory - code_and_metadata_size - bytecode_and_metadata_size;
}

/** How far the lowest sample rose from the middle third to the last. The first third is warm-up, and no peak counts. */
export function growthBytes(samples) {
  const third = Math.floor(samples.length / 3);
  return Math.min(...samples.slice(-third)) - Math.min(...samples.slice(-2 * third, -third));
}
