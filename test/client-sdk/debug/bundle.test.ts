import { build } from "esbuild";
import { expect, test } from "vitest";

async function bundledFiles(contents) {
  const stdin = { contents, resolveDir: import.meta.dirname };
  const options = { bundle: true, write: false, metafile: true, external: ["react"] };
  const [{ inputs }] = Object.values((await build({ stdin, format: "esm", ...options })).metafile.outputs);
  return Object.keys(inputs)
    .filter((file) => inputs[file].bytesInOutput > 0)
    .join("\n");
}

test("a bundle has the overlay and the hooks only if it uses them, and never the server's code", async () => {
  const client = 'export * from "colyseus-netcode/client"; export * from "colyseus-netcode";';
  const unused = 'import { showOverlay } from "colyseus-netcode/debug"; if (false) showOverlay();';
  expect(await bundledFiles(client + unused)).not.toMatch(/client-sdk\/(debug|react)/);
  const overlay = await bundledFiles('export { showOverlay } from "colyseus-netcode/debug";');
  expect(overlay).toMatch(/debug\/overlay/);
  expect(overlay).not.toMatch(/src\/(server|sync|rewind|weapons|rollback)\/|client-sdk\/(sync\/net|react)/);
});

test("hitbox lines come without the overlay, and state-sync hooks without rollback", async () => {
  expect(await bundledFiles('export { hitboxLines } from "colyseus-netcode/debug";')).not.toMatch(/overlay|theme/);
  const hooks = await bundledFiles('export { useNetcode, useDraw } from "colyseus-netcode/react";');
  expect(hooks).toMatch(/client-sdk\/sync\/net-client\.ts/);
  expect(hooks).not.toMatch(/rollback|overlay/);
});
