import { defineConfig } from "vitest/config";

// No aliases: these tests meet the package only as it is packed.
export default defineConfig({
  test: {
    include: ["test/system/package/*.test.ts"],
    globalSetup: "test/system/package/pack.ts",
    // Installs spend much of their time waiting.
    maxWorkers: 4,
    // These only end a wait that would never end.
    testTimeout: 900_000,
    hookTimeout: 900_000,
  },
});
