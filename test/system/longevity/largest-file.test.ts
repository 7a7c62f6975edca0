import { expect, test } from "vitest";
import { complaintAbout } from "../limits/empty-file.js";

test("the commands read a file of a byte under 2 GiB", async () => {
  expect(await complaintAbout(2 ** 31 - 1)).toBe("The file is not a colyseus-netcode replay.");
});
