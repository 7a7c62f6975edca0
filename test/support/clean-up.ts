// Test files share a process. This undoes what one may leave behind, and fails a file that leaves time virtual.
import { afterAll, beforeEach, expect, vi } from "vitest";
import { lastIds } from "../../client-sdk/connection/ids.js";
import { version, versions } from "./versions.js";

const clocks = () => [setTimeout, Date.now, performance.now];
const realClocks = clocks();
const encoders = versions.flatMap(({ schema }) => schema.Encoder ?? []);
const bufferSizes = encoders.map((Encoder) => Encoder.BUFFER_SIZE);
// Schema 2 keeps all of a process's classes in one context, and one filter anywhere changes how it encodes them all.
const { _context: schema2 } = version("0.15").defineSchema({ field: "number" });

// A longer id takes longer on a slow line, which is enough to change a seeded match.
beforeEach(() => void Object.assign(lastIds, { hello: 0, lane: 0 }));

afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
  for (const [index, Encoder] of encoders.entries()) Encoder.BUFFER_SIZE = bufferSizes[index];
  schema2.useFilters = false;
  expect(clocks(), "A simulation was not disposed, or a clock was replaced").toEqual(realClocks);
});
