import { join } from "node:path";

/** A path in the folder that scripts/test-versions.js has filled. */
export const installed = (...path) => join(process.env.COLYSEUS_SET, "..", ...path);
