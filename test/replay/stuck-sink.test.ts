import { Writable } from "node:stream";
import { expect, test } from "vitest";
import { recordedRange } from "./support.js";

// In a file of its own, because it waits for 10 s of real time.
test("a sink that never answers does not keep the room from closing", async () => {
  const stream = new Writable({ write() {} });
  const { sim, room } = await recordedRange({ options: { record: { stream } } });
  const problems = [];
  room.netcode.recording.on("problem", (problem) => problems.push(problem));
  sim.advance(1000);
  await sim.dispose();
  expect([problems, stream.destroyed]).toMatchObject([[{ fault: "failed" }], true]);
});
