import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { ESM, expectToCompileAndPlay, installConsumer, OLDER_COMMONJS, typeErrors } from "./consumer.js";
import { folderWith } from "./shell.js";

const { scratch, tarball } = inject("packed");

test("from the tarball, an ESM project compiles and plays", async () => {
  await expectToCompileAndPlay(await installConsumer(join(scratch, "esm"), `file:${tarball}`, ESM));
});

test("from the tarball, an older CommonJS project compiles and plays, and its server needs no DOM types", async () => {
  const folder = await installConsumer(join(scratch, "commonjs"), `file:${tarball}`, OLDER_COMMONJS);
  await expectToCompileAndPlay(folder);

  folderWith(folder, {
    "server.ts": ["", "/server", "/replay", "/testing"].map((entry) => `import "colyseus-netcode${entry}";`).join("\n"),
    "server.json": { extends: "./tsconfig.json", compilerOptions: { lib: ["ES2020"] }, files: ["server.ts"] },
  });
  expect(await typeErrors(folder, "--project", "server.json")).toEqual([]);
});
