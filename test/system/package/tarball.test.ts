import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, inject, test } from "vitest";
import { attempt, root, run } from "./shell.js";

const { tarball, bare, bin } = inject("packed");
const manifest = JSON.parse(readFileSync(join(bare, "node_modules/colyseus-netcode/package.json"), "utf8"));
const tool = (name, ...args) => run(bare, join(root, "node_modules/.bin", name), ...args);

const SUBPATHS = ["server", "datagrams", "client", "testing", "replay", "debug", "react"];

test("publint finds no error and no warning", async () => {
  expect(await tool("publint", "--strict", "--level", "warning", tarball)).toContain("All good");
});

test("every entry has the right types under every kind of module resolution", async () => {
  const report = await tool("attw", tarball, "--format", "ascii");
  expect(report).toContain("No problems found");
  for (const name of SUBPATHS) expect(report).toContain(`"colyseus-netcode/${name}"`);
});

test("the maps for older tools lead where exports does", () => {
  const { exports } = manifest;
  const typesOf = (entry) => exports[entry].require.slice(2).replace(/js$/, "d.ts");
  expect(Object.keys(exports).sort()).toEqual(
    [".", "./package.json", "./dist/*.js", ...SUBPATHS.map((name) => `./${name}`)].sort(),
  );
  expect(manifest).toMatchObject({
    main: exports["."].require.slice(2),
    module: exports["."].import.slice(2),
    types: typesOf("."),
  });
  expect(manifest.typesVersions["*"]).toEqual(
    Object.fromEntries(SUBPATHS.map((name) => [name, [typesOf(`./${name}`)]])),
  );
  // Parcel does not read exports unless it is told to.
  const inBrowsers = ["./client", "./replay", "./debug", "./react"];
  expect(manifest.browser).toEqual(Object.fromEntries(inBrowsers.map((entry) => [entry, exports[entry].import])));
});

test.each([
  [{ platform: "browser" }, false],
  [{ platform: "browser", conditions: ["development"] }, true],
  [{ platform: "node" }, true],
])("a definition's checks are left out of a browser's production bundle alone: %j", async (options, hasChecks) => {
  const stdin = { contents: 'export { defineNetcode, track } from "colyseus-netcode";', resolveDir: bare };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false, ...options });
  expect(/must be from/.test(outputFiles[0].text)).toBe(hasChecks);
});

test("the tarball holds the build, the manual and the template, and nothing else", async () => {
  const paths = (await run(bare, "tar", "-tzf", tarball))
    .trim()
    .replaceAll(/^package\//gm, "")
    .split("\n");
  const wanted = [
    /^(package\.json|README\.md|CHANGELOG\.md|LICENSE|dist\/cjs\/package\.json)$/,
    /^dist\/(esm|cjs)\/(src|client-sdk)\/[\w/-]+\.(c?js|d\.c?ts)$/,
    /^docs\/[\w/-]+\.(md|png|jpg|webp|svg)$/,
    /^docs\/wire-vectors\.json$/,
    /^example-room\/(?!node_modules)[\w/-]+\.(ts|test\.ts|html|css|md)$/,
  ];
  expect(paths.filter((path) => !wanted.some((pattern) => pattern.test(path)))).toEqual([]);
  expect(paths).toEqual(
    expect.arrayContaining(["LICENSE", "CHANGELOG.md", "docs/commands.md", "example-room/arena/room.test.ts"]),
  );
});

test("installing it brings one other package, and one of types alone", () => {
  const installed = readdirSync(join(bare, "node_modules")).filter((name) => !name.startsWith("."));
  expect(installed).toEqual(["@standard-schema", "colyseus-netcode", "fflate"]);
});

test.each([
  ["module", 'import { datagrams } from "colyseus-netcode/datagrams";'],
  ["commonjs", 'const { datagrams } = require("colyseus-netcode/datagrams");'],
])("without node-datachannel, datagrams() says what to install (%s)", async (type, load) => {
  const { stderr } = await attempt(bare, "node", `--input-type=${type}`, "-e", `${load} datagrams({ port: 2567 });`);
  expect(stderr).toContain('Run "npm install node-datachannel"');
});

test("the command runs, and the manual has a section for each thing that it lists", async () => {
  const names = [...(await run(bare, bin, "--help")).matchAll(/^ {2}(\w+)/gm)].map(([, name]) => name);
  expect(names).toEqual(expect.arrayContaining(["init", "proxy", "replay"]));
  for (const name of names) {
    expect(await run(bare, bin, name, "--help")).toContain(`Usage: colyseus-netcode ${name}`);
    expect(readFileSync(join(root, "docs/commands.md"), "utf8")).toContain(`## ${name}\n`);
  }
});
