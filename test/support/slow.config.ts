import { defineConfig } from "vitest/config";
import base from "../../vitest.config.js";

// The tests that `npm test` leaves out, because they take minutes or need redis-server.
export default defineConfig({
  resolve: base.resolve,
  test: { include: ["test/system/{longevity,scale}/*.test.ts"], execArgv: base.test?.execArgv, fileParallelism: false },
});
