import { runInNewContext } from "node:vm";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { fixture } from "./support.js";

function bundle(contents) {
  const stdin = { contents, resolveDir: import.meta.dirname };
  const { outputFiles, metafile } = buildSync({ stdin, bundle: true, write: false, metafile: true, globalName: "api" });
  const inputs = Object.entries(Object.values(metafile.outputs)[0].inputs);
  return {
    code: outputFiles[0].text,
    files: inputs.filter(([, input]) => input.bytesInOutput > 0).map(([path]) => path),
  };
}

test("the player runs with nothing of Node's, where code may not be generated", () => {
  const { code } = bundle('export * from "colyseus-netcode/replay";');
  const globals = { TextDecoder, bytes: fixture("state-1.cnreplay") };
  const script = `${code}; api.openReplay(bytes).entities.players.get("dummy").x`;
  expect(runInNewContext(script, globals, { contextCodeGeneration: { strings: false } })).toBe(8);
});

test("a client pays for the kill cam only if it imports it, and never for the file reader", () => {
  const filesOf = (name) => bundle(`export { ${name} } from "colyseus-netcode/client";`).files.join();
  expect(filesOf("connectNetcode")).not.toMatch(/replay|kill-cam/);
  expect(filesOf("connectKillCam")).toMatch(/state-player/);
  expect(filesOf("connectKillCam")).not.toMatch(/fflate|container|server/);
});
