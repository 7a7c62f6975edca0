// Installs exact versions of Colyseus, its tools and Bun into a temporary folder, and tests against them.
import { execFile, execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { INSTALLS } from "../test/versions/installs.js";

/** The tests that depend on the version. */
const SUITE = [
  ...["broken-stream", "members", "room-behaviour", "sockets", "tools", "wire-precision"].map(
    (name) => `compat/${name}`,
  ),
  ...[
    "system/games/flat-games",
    "sync/hidden-entities",
    "sync/random-edits",
    "rollback/versions",
    "sync/interest",
    "client-sdk/sync/game-code",
  ],
].map((name) => `test/${name}.test.ts`);

/** What the oldest fail without this package too. */
const THEIR_OWN_FAULTS = [
  // Before 2.0.37, Schema does not send that a field which was "" or false has been unset.
  "'0.15' for (string|boolean)",
  // `disconnect()` of a disposed room never settles, so the test cannot clean up.
  "'0.15' runs its hooks",
];

const root = realpathSync(mkdtempSync(join(tmpdir(), "netcode-versions-")));

async function install([name, dependencies]) {
  const cwd = join(root, name);
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ private: true, type: "module", dependencies }));
  // The ES module builds of 0.15 and early 0.16 do not load in Node, so those are required.
  copyFileSync(`test/compat/${dependencies["colyseus.js"] ? "v15" : "v17"}/index.ts`, join(cwd, "index.ts"));
  // Optional peers would pull a transport from GitHub. Only Bun needs its install script.
  const flags = ["--legacy-peer-deps", "--install-strategy=hoisted", `--ignore-scripts=${name !== "bun"}`];
  const values = [process.env.npm_execpath, "install", "--prefix", cwd, "--no-audit", "--no-fund", ...flags];
  await promisify(execFile)(process.execPath, values, { cwd });
}

function test(set, ...values) {
  console.log(`\nThe ${set} versions`);
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "test/versions/vitest.config.ts"];
  const env = { ...process.env, COLYSEUS_SET: join(root, set) };
  execFileSync(process.execPath, [...vitest, ...values], { stdio: "inherit", env });
}

try {
  const waiting = Object.entries(INSTALLS);
  const installAll = async () => {
    while (waiting.length > 0) await install(waiting.pop());
  };
  await Promise.all([installAll(), installAll(), installAll()]);
  test("newest", "test/versions", ...SUITE);
  test("oldest", ...SUITE, "--testNamePattern", `^(?!.*(${THEIR_OWN_FAULTS.join("|")}))`);
} finally {
  rmSync(root, { recursive: true, force: true, maxRetries: 3 });
}
