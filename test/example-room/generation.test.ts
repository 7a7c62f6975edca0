import * as schema from "@colyseus/schema";
import { Room } from "colyseus";
import * as sdk from "colyseus.js";
import { expect, test } from "vitest";

test("the example's imports are Colyseus 0.18's in the project that is named for it, and only there", ({ task }) => {
  const is18 = task.file.projectName === "example on 0.18";
  expect(["onMessageBytes" in Room.prototype, "Predict" in sdk, "t" in schema]).toEqual([is18, is18, is18]);
});
