import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, inject, test } from "vitest";
import { ESM, expectToCompileAndPlay, installConsumer } from "./consumer.js";
import { root, run } from "./shell.js";

const { scratch } = inject("packed");

test("from a git URL, the last commit builds itself, plays, and writes a project", async () => {
  // A repository of its own, because the checkout may be shallow or on no branch.
  const repository = join(scratch, "repository.git");
  await run(scratch, "git", "init", "--bare", "--initial-branch=main", repository);
  await run(repository, "git", "fetch", "--depth=1", pathToFileURL(root).href, "HEAD:main");

  const folder = await installConsumer(join(scratch, "from-git"), `git+${pathToFileURL(repository)}`, ESM);
  await expectToCompileAndPlay(folder);

  await run(folder, "npx", "--no", "colyseus-netcode", "init", "game");
  expect(existsSync(join(folder, "game/room.ts"))).toBe(true);
});
