import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { project } from "./test/support/project.js";

// The example names the packages of Colyseus 0.16. Its tests run again with those of 0.18 in their place.
const V18 = Object.fromEntries(
  Object.entries({ colyseus: "core", "colyseus.js": "sdk", "@colyseus/schema": "schema" }).map(([name, folder]) => [
    name,
    `./test/compat/v18/node_modules/@colyseus/${folder}/build/index.mjs`,
  ]),
);

const STREAMED = {
  "colyseus-netcode": "./test/support/all-streamed.ts",
  "./src/sync/state/sent-twice.ts": "./test/support/all-streamed-quiet.ts",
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

// `--mode once` runs each test in one configuration, `--mode repeats` runs all the rest, and with neither all run.
export default defineConfig(({ mode }) => {
  const main = project({
    name: "main",
    include: ["test/**/*.test.ts", "example-room/**/*.test.ts"],
    exclude: ["**/node_modules/**", "test/system/{browser,package,longevity,scale}/**", "test/versions/**"],
    provide: { mode },
  });
  main.test.setupFiles.push("test/support/repeats.ts");
  const streamed = project(
    { name: "streamed", include: SCENARIOS, testNamePattern: new RegExp(`^(?!.*(${SCHEMA_ONLY.join("|")}))`) },
    STREAMED,
  );
  const include = ["test/example-room/{arena,duel,generation}.test.ts", "example-room/**/*.test.ts"];
  const projects = mode === "once" ? [main] : [main, streamed, project({ name: "example on 0.18", include }, V18)];
  // One more than there are cores, because tests over real sockets mostly wait.
  return { test: { projects, maxWorkers: availableParallelism() + 1 } };
});
