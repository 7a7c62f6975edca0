import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import tsconfig from "./tsconfig.json" with { type: "json" };

const aliasTo = (name: string, path: string) => ({
  find: new RegExp(`^${name}$`),
  replacement: fileURLToPath(new URL(path, import.meta.url)),
});

// Tests import the package by its public names, which resolve to the source.
const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [path]]) => aliasTo(name, path));

// The example names the packages of Colyseus 0.16. Its tests run again with those of 0.18 in their place.
const v18 = Object.entries({ colyseus: "core", "colyseus.js": "sdk", "@colyseus/schema": "schema" }).map(
  ([name, folder]) => aliasTo(name, `./test/compat/v18/node_modules/@colyseus/${folder}/build/index.mjs`),
);

const shared = {
  exclude: ["**/node_modules/**", "test/system/{browser,package,longevity,scale}/**", "test/versions/**"],
  // Colyseus 0.17 and 0.18 need a global WebSocket to reconnect.
  execArgv: "WebSocket" in globalThis ? [] : ["--experimental-websocket"],
  // The default leaves a core idle, which is half of a small machine.
  maxWorkers: availableParallelism(),
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

// These run a second time, with every tracked type streamed.
const SCENARIOS = [
  "test/client-sdk/{sync,react}/*.test.ts",
  "test/client-sdk/debug/shots.test.ts",
  "test/{history,weapons,prediction}/*.test.ts",
  "test/hits/clients.test.ts",
  "test/replay/{state,kill-cam}.test.ts",
  "test/rewind/teleports.test.ts",
  "test/sync/{actions,exactness,hidden-entities,interest,messages,owners}.test.ts",
  "test/system/games/*.test.ts",
  "test/example-room/arena.test.ts",
];

// Not these, which rest on Schema's own list of changes, on its encoding, on the size of its fields, or on
// what it cannot hide.
const SCHEMA_ONLY = [
  "flips and flips back",
  "marked by a life field",
  "a number that is -?Infinity",
  "no stamp is over",
  "with interpolation off",
  "more secret than the position",
  "with no view tag is refused",
  "0.15 is refused, with or without",
];

export default defineConfig({
  resolve: { alias },
  test: {
    ...shared,
    projects: [
      { extends: true, test: { name: "main", include: ["test/**/*.test.ts", "example-room/**/*.test.ts"] } },
      {
        resolve: { alias: [aliasTo("colyseus-netcode", "./test/support/all-streamed.ts"), ...alias] },
        test: {
          ...shared,
          name: "streamed",
          include: SCENARIOS,
          testNamePattern: new RegExp(`^(?!.*(${SCHEMA_ONLY.join("|")}))`),
          setupFiles: "test/support/all-streamed-setup.ts",
        },
      },
      {
        extends: true,
        resolve: { alias: v18 },
        test: {
          name: "example on 0.18",
          include: ["test/example-room/{arena,duel,generation}.test.ts", "example-room/**/*.test.ts"],
        },
      },
    ],
  },
});
