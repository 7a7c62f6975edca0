import { getHeapStatistics } from "node:v8";

/** Runs a function, and gives what it cost. */
export type Meter = (run: () => void) => number;

/** Below this, a run is seldom interrupted, and the CPU clock is too coarse. */
const SHORT_US = 200;

/** Real time, which `performance.now` is not while a simulation is open. */
const realUs = () => Number(process.hrtime.bigint() / 1000n);

/** Elapsed time counts other programs' turns, and CPU time counts other threads. The lesser is nearer the truth. */
export const microseconds: Meter = (run) => {
  const cpu = process.cpuUsage();
  const start = process.hrtime.bigint();
  run();
  const elapsedUs = Number(process.hrtime.bigint() - start) / 1000;
  const { user, system } = process.cpuUsage(cpu);
  return elapsedUs > SHORT_US && user + system > 0 ? Math.min(elapsedUs, user + system) : elapsedUs;
};

/** The meter is good to about this, for each entity. The smallest allocation is 8 bytes. */
export const GARBAGE_NOISE_BYTES = 2;

/** A collection during the run spoils that one sample. Take a median. */
export const heapBytes: Meter = (run) => {
  const before = getHeapStatistics().used_heap_size;
  run();
  return getHeapStatistics().used_heap_size - before;
};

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
  const endUs = realUs() + seconds * 1e6;
  for (let round = 0; round < leastRounds || realUs() < endUs; round++) {
    for (const name in sides) samples[name].push(sample(sides[name]));
  }
  return mapValues(samples, (all) => all.slice(Math.floor(all.length / 3)));
}
