import { existsSync, mkdtempSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { attempt, folderWith, run } from "./shell.js";

const { scratch, checkout, bin } = inject("packed");

const place = (files?) => folderWith(mkdtempSync(join(scratch, "place-")), files);
const listing = (folder) => readdirSync(folder, { recursive: true }).sort();
const read = (...path) => readFileSync(join(...path), "utf8");

async function expectRefusal(cwd, args, sentence) {
  const before = listing(cwd);
  const { code, stdout, stderr } = await attempt(cwd, bin, "init", ...args);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain(sentence);
  expect(stderr.trim().split("\n")).toHaveLength(1);
  expect(listing(cwd)).toEqual(before);
}

test.each([
  ["deep/er/Émile's $Game", "emile-s-game"],
  ["遊戯/", "game"],
])("%s gets a name that npm takes, and a cd that leads there", async (path, name) => {
  const cwd = place();
  const [cd] = /cd .*/.exec(await run(cwd, bin, "init", path));
  expect(JSON.parse(await run(cwd, "sh", "-c", `${cd} && cat package.json`)).name).toBe(name);
});

test("in a folder with other files, it leaves them alone, and a second run is refused", async () => {
  const cwd = place({ "notes.txt": "mine" });
  folderWith(join(cwd, "web"), { "logo.svg": "mine" });
  expect(await run(cwd, bin, "init", ".")).not.toContain("cd ");
  expect([read(cwd, "notes.txt"), read(cwd, "web/logo.svg")]).toEqual(["mine", "mine"]);
  expect(listing(cwd)).toEqual(expect.arrayContaining([".gitignore", "tsconfig.json", "room.ts"]));
  await expectRefusal(cwd, ["."], "Nothing was written");
});

test("by default it writes one game of under 200 lines, on the newest Colyseus", async () => {
  const cwd = place();
  await run(cwd, bin, "init", ".");
  const code = listing(cwd).filter((path) => /\.(ts|html|css)$/.test(path));
  expect(
    code
      .map((path) => read(cwd, path))
      .join("")
      .split("\n").length,
  ).toBeLessThan(200);
  expect(read(cwd, "client.ts")).toContain('from "@colyseus/sdk"');
  expect(read(cwd, "package.json")).not.toMatch(/three|zod/);
});

test("run from a checkout, it copies none of the leftovers there, and the README names files that exist", async () => {
  const cwd = place();
  await run(cwd, join(checkout, "dist/esm/src/cli/index.js"), "init", ".", "--template", "examples");
  expect(listing(cwd).filter((path) => /node_modules|replays|starter|\.env/.test(path))).toEqual([]);

  const readme = read(cwd, "README.md");
  expect(readme).toContain("## Controls");
  expect(readme).not.toMatch(/example-room|\]\(\.\./);
  expect(existsSync(join(cwd, /vendor\/.*tgz/.exec(readme)[0]))).toBe(true);
});

test("it names what is in its way, be it a file, a file where a folder goes or a broken link", async () => {
  const cwd = place({ "package.json": "mine", arena: "mine" });
  symlinkSync("nowhere", join(cwd, "start.ts"));
  await expectRefusal(cwd, [".", "--template", "examples"], "already has arena, start.ts, package.json;");
  expect(read(cwd, "package.json")).toBe("mine");
});

test.each([
  [[], "Name a folder"],
  [[""], "Name a folder"],
  [["My", "Game"], "in quotes"],
  [["file"], 'file" is not a folder'],
  [["file/game"], 'file" is not a folder'],
  [["C#/game"], "choose a path without #"],
  [["100%"], "choose a path without %"],
  [["x".repeat(300)], "name too long"],
  [["game", "--colyseus", "0.17"], "takes 0.18 or 0.16"],
  [["game", "--template", "pong"], "takes starter or examples"],
  [["game", "--force"], "Unknown option '--force'"],
])("arguments %# are refused in one sentence", (args, sentence) => expectRefusal(place({ file: "" }), args, sentence));
