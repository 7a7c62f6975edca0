// Runs tests against the four generations of Colyseus that are installed under COLYSEUS_SET, in place of the usual four.
import { availableParallelism } from "node:os";
import { pathToFileURL } from "node:url";
import { defineConfig } from "vitest/config";
import { project } from "../support/project.js";

const generations = ["v15", "v16", "v17", "v18"].map((name) => [
  `./test/compat/${name}/index.ts`,
  pathToFileURL(`${process.env.COLYSEUS_SET}/${name}/index.ts`).href,
]);

// Isolated, because plugins change Colyseus for good.
export default defineConfig(
  project(
    { include: ["test/**/*.test.ts"], isolate: true, maxWorkers: availableParallelism() },
    Object.fromEntries(generations),
  ),
);
