import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { freePort } from "../../datagrams/free-port.js";
import { attempt, fixture, folderWith, root, run } from "./shell.js";

const { devDependencies, exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const LIBRARIES = [
  "@colyseus/core",
  "@colyseus/schema",
  "@colyseus/ws-transport",
  "colyseus.js",
  "node-datachannel",
  "react",
  "@types/node",
];

const entries = Object.keys(exports)
  .filter((entry) => exports[entry].import)
  .map((entry) => `colyseus-netcode${entry.slice(1)}`);

const loadsEveryEntry = `${entries.map((entry, i) => `import * as entry${i} from "${entry}";`).join("\n")}
console.log([${entries.map((_, i) => `entry${i}`)}].filter((entry) => Object.keys(entry).length > 0).length);`;

const opensUdpPort = `import { datagrams } from "colyseus-netcode/datagrams";
console.log(datagrams({ port: Number(process.argv[2]) }).iceServers);`;

export const ESM = {
  type: "module",
  typescript: devDependencies.typescript,
  compilerOptions: { module: "NodeNext", target: "ES2022" },
};

export const OLDER_COMMONJS = {
  type: "commonjs",
  typescript: "5.4",
  compilerOptions: { module: "CommonJS", moduleResolution: "node", target: "ES2020", esModuleInterop: true },
};

/** A user's project, with the package installed from `spec`. */
export async function installConsumer(folder, spec, { type, typescript, compilerOptions }) {
  const libraries = Object.fromEntries(LIBRARIES.map((name) => [name, devDependencies[name]]));
  const options = { strict: true, experimentalDecorators: true, useDefineForClassFields: false, outDir: "out" };
  folderWith(folder, {
    "package.json": { type, dependencies: { ...libraries, typescript, "colyseus-netcode": spec } },
    "tsconfig.json": { compilerOptions: { ...compilerOptions, ...options, skipLibCheck: false, declaration: true } },
    "match.ts": readFileSync(fixture("match.ts"), "utf8"),
    "entries.ts": loadsEveryEntry,
    "udp.ts": opensUdpPort,
  });
  await run(folder, "npm", "install");
  return folder;
}

/** Libraries' types are checked too. Only faults that lie in other packages are passed over. */
export async function typeErrors(folder, ...args) {
  const { stdout, stderr } = await attempt(folder, "node_modules/.bin/tsc", ...args);
  return (stdout + stderr).split("\n").filter((line) => /^(?!node_modules\/(?!colyseus-netcode\/))\S/.test(line));
}

export async function expectToCompileAndPlay(folder) {
  expect(await typeErrors(folder)).toEqual([]);
  expect(await run(folder, "node", "out/entries.js")).toBe(`${entries.length}\n`);
  expect(await run(folder, "node", "out/udp.js", `${await freePort()}`)).toBe("[]\n");
  expect(await run(folder, "node", "out/match.js")).toContain("Hit the duck in the body.");
}
