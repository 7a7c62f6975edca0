import { getHeapStatistics } from "node:v8";

/** A reading that only grows. The cost of a call is the difference between two. */
export type Meter = () => number;

const startNs = process.hrtime.bigint();

/** Real time, which `performance.now` is not while a simulation is open. */
export const microseconds: Meter = () => Number(process.hrtime.bigint() - startNs) / 1000;

/** A collection makes it fall, which spoils that one sample. Take a median. */
export const heapBytes: Meter = () => getHeapStatistics().used_heap_size;

export function cost(meter: Meter, run: () => void): number {
  const before = meter();
  run();
  return meter() - before;
}

export function quantile(values: readonly number[], share: number): number {
  if (values.length === 0) throw new Error("Nothing was measured.");
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);

export const mean = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0) / values.length;

/** What is still in use after a full collection, with typed arrays. */
export function retainedBytes(): number {
  for (let i = 0; i < 3; i++) (gc as NodeJS.GCFunction)();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

export const mapValues = <From, To>(object: Record<string, From>, map: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

/**
 * Samples the sides in turn, so that a noisy moment hurts them alike, and drops the first third as warm-up.
 * Returns each side's samples.
 */
export function interleave<Side, Sample>(
  sides: Record<string, Side>,
  sample: (side: Side) => Sample,
  { seconds = 1, leastRounds = 24 } = {},
): Record<string, Sample[]> {
  const samples = mapValues(sides, (): Sample[] => []);
  const endUs = microseconds() + seconds * 1e6;
  for (let round = 0; round < leastRounds || microseconds() < endUs; round++) {
    for (const name in sides) samples[name].push(sample(sides[name]));
  }
  return mapValues(samples, (all) => all.slice(Math.floor(all.length / 3)));
}
