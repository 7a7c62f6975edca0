import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import tsconfig from "./tsconfig.json" with { type: "json" };

// Tests import the package by its public names, which resolve to the source.
const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [path]]) => ({
  find: new RegExp(`^${name}$`),
  replacement: fileURLToPath(new URL(path, import.meta.url)),
}));

export default defineConfig({
  resolve: { alias },
  test: {
    include: ["test/**/*.test.ts", "example-room/**/*.test.ts"],
    exclude: ["**/node_modules/**", "test/browser/**", "test/package/**"],
    // Colyseus 0.17 and 0.18 need a global WebSocket to reconnect.
    execArgv: "WebSocket" in globalThis ? [] : ["--experimental-websocket"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
