import { defineConfig } from "vitest/config";
import { resolveToSource } from "../../support/project.js";

export default defineConfig({
  resolve: resolveToSource(),
  test: {
    include: ["test/system/browser/**/*.test.ts"],
    // WebGL may be drawn in software, and two browsers at once would starve each other.
    fileParallelism: false,
    // Tests wait for conditions, never for times. These only end a wait that would never end.
    testTimeout: 240_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 120_000, interval: 100 } },
  },
});
