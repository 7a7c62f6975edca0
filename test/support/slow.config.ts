import { defineConfig } from "vitest/config";
import { project } from "./project.js";

// The tests that `npm test` leaves out, because they take minutes or need redis-server.
export default defineConfig(
  project({ include: ["test/system/{longevity,scale}/*.test.ts"], isolate: true, fileParallelism: false }),
);
