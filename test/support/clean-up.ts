// Test files share a process. This undoes what one may leave behind, and fails a file that leaves time virtual.
import { setTimeout as realSetTimeout } from "node:timers";
import { afterAll, expect, vi } from "vitest";
import { versions } from "./versions.js";

const encoders = versions.flatMap(({ schema }) => schema.Encoder ?? []);
const bufferSizes = encoders.map((Encoder) => Encoder.BUFFER_SIZE);

afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
  for (const [index, Encoder] of encoders.entries()) Encoder.BUFFER_SIZE = bufferSizes[index];
  expect(setTimeout, "A simulation was not disposed").toBe(realSetTimeout);
});
