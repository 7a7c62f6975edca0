import { fileURLToPath } from "node:url";
import type { TestUserConfig } from "vitest/config";
import tsconfig from "../../tsconfig.json" with { type: "json" };

const root = new URL("../../", import.meta.url);

/** Tests import the package by its public names, which resolve to the source. `standIns` replace or add names. */
export function resolveToSource(standIns: Record<string, string> = {}) {
  const paths = Object.entries(tsconfig.compilerOptions.paths).map(([name, [path]]) => [name, path]);
  const alias = Object.entries({ ...Object.fromEntries(paths), ...standIns }).map(([name, path]) => ({
    find: new RegExp(`^${name}$`),
    replacement: fileURLToPath(new URL(path as string, root)),
  }));
  return { alias };
}

/**
 * A Vitest project in which Vitest runs only the test files. Node itself imports all else, once for each worker, so
 * hot code runs as it does for users and stays compiled from one file to the next. `vi.mock` cannot reach that code:
 * name the package or file in `standIns`, with the path of what takes its place.
 */
export function project(test: TestUserConfig, standIns: Record<string, string> = {}) {
  return {
    resolve: resolveToSource(standIns),
    test: {
      isolate: false,
      setupFiles: [fileURLToPath(new URL("test/support/clean-up.ts", root))],
      server: { deps: { external: [/(?<!\.test|\/support\/(clean-up|repeats))\.c?ts$/] } },
      execArgv: [
        `--import=${new URL(`test/support/loader.js?${new URLSearchParams(standIns)}`, root)}`,
        "--enable-source-maps",
        // Scenarios make much short-lived garbage.
        "--min-semi-space-size=32",
        "--max-semi-space-size=32",
        // The workers keep every core busy already.
        "--single-threaded-gc",
        // Colyseus 0.17 and 0.18 need a global WebSocket to reconnect.
        ...("WebSocket" in globalThis ? [] : ["--experimental-websocket"]),
      ],
      testTimeout: 120_000,
      hookTimeout: 120_000,
      ...test,
    },
  };
}
