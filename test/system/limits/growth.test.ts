import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";

/** Ten, with room for sorting and for numbers that take another byte. A quadratic cost gives up to a hundred. */
const MOST_TIMES = 13;
/** What the engine keeps for itself comes and goes by less than this. */
const MEMORY_NOISE_BYTES = 512 * 1024;

test("at ten times the usual size, work, bytes and memory grow in proportion", { timeout: 600_000 }, async () => {
  const flags = ["--experimental-websocket", "--import", join(import.meta.dirname, "../../support/loader.js")];
  const { stdout } = await promisify(execFile)(process.execPath, [
    ...flags,
    join(import.meta.dirname, "count-work.ts"),
  ]);
  const scenes = Object.entries(JSON.parse(stdout));
  expect(scenes.length).toBeGreaterThan(8);
  for (const [name, [none, usual, tenfold]] of scenes) {
    for (const cost of ["work", "bytes"]) {
      const times = (tenfold[cost] - none[cost]) / (usual[cost] - none[cost]);
      expect.soft(times, `the ${cost} of ${name}`).toSatisfy((it) => it > 5 && it < MOST_TIMES);
    }
    const mostBytes = MOST_TIMES * (Math.max(0, usual.memory) + MEMORY_NOISE_BYTES);
    expect.soft(tenfold.memory, `the memory of ${name}`).toBeLessThan(mostBytes);
  }
});
