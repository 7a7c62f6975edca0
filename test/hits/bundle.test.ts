import { build } from "esbuild";
import { expect, test } from "vitest";

async function bundledFiles(clientNames) {
  const contents = `export { ${clientNames} } from "colyseus-netcode/client"; export { box, track } from "colyseus-netcode";`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  const { metafile } = await build({ stdin, bundle: true, format: "esm", write: false, metafile: true });
  const [{ inputs }] = Object.values(metafile.outputs);
  return Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
}

test("a browser pays for queries only if it imports them, and never for the server's code", async () => {
  // Drawing needs vectors and quaternions too.
  const isQueryCode = (file) => /src\/(hits|geometry)\/(?!shapes|vector|quaternion)/.test(file);
  expect((await bundledFiles("connectNetcode")).filter(isQueryCode)).toEqual([]);
  const withQueries = await bundledFiles("connectNetcode, drawnQueries");
  expect(withQueries.some(isQueryCode)).toBe(true);
  expect(withQueries.filter((file) => /src\/(rewind|server|sync)\//.test(file))).toEqual([]);
});
