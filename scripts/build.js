// Builds dist, unless it is as the last build of these sources left it: an install from git runs `prepare` twice.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const FILES = ["package.json", "tsconfig.json", "tsconfig.build.json", "node_modules/typescript/package.json"];
const FOLDERS = ["src", "client-sdk", "scripts", "dist"];
const LAST_BUILD = "node_modules/.cache/colyseus-netcode/last-build";

function fingerprint() {
  const inside = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  const hash = createHash("sha256");
  for (const path of [...FILES, ...FOLDERS.filter(existsSync).flatMap(inside)].sort()) {
    if (existsSync(path) && statSync(path).isFile()) hash.update(path).update(readFileSync(path));
  }
  return hash.digest("hex");
}

if (!existsSync(LAST_BUILD) || readFileSync(LAST_BUILD, "utf8") !== fingerprint()) {
  const { compile } = await import("./compile.js");
  compile();
  mkdirSync(dirname(LAST_BUILD), { recursive: true });
  writeFileSync(LAST_BUILD, fingerprint());
}
