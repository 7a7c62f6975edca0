import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { replay } from "../../../src/cli/replay.js";
import { scratchDirectory } from "../../replay/support.js";

/** What `replay info` says of a file of this many zeros. */
export async function complaintAbout(bytes) {
  const path = join(scratchDirectory(), "sparse.cnreplay");
  writeFileSync(path, "");
  truncateSync(path, bytes);
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => {
    log.mockRestore();
    process.exitCode = undefined;
  });
  await replay.run(["info", path]);
  return log.mock.calls.join();
}
