import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { packChunk, preamble, scanChunks } from "../../src/replay/format/container.js";
import { inflateChunk } from "../../src/replay/format/inflate.js";
import { defineRange, simulateRange, strafe } from "../support/range.js";

export const fixturePath = (name) => join(import.meta.dirname, "fixtures", name);
export const fixture = (name) => readFileSync(fixturePath(name));

export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "replay-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Ends a room's recording, and gives its file. */
export async function finish({ netcode: { recording } }) {
  await recording.stop();
  return readFileSync(recording.path);
}

/** A recorded shooting range with one strafing target. */
export function recordedRange({ game = defineRange(), options = {}, setup = (_room) => {}, ...rest } = {}) {
  return simulateRange({
    game,
    options: { maxRewindMs: 500, record: { directory: scratchDirectory() }, ...options },
    setup(room) {
      strafe(room, room.addTarget("target"));
      setup(room);
    },
    ...rest,
  });
}

/** A file's chunks with their content, which `repack` makes into a file with right checksums. */
export const unpack = (file) => scanChunks(file).chunks.map((chunk) => ({ ...chunk, raw: inflateChunk(chunk) }));

export function repack(chunks) {
  const pack = (chunk) =>
    chunk.raw
      ? packChunk(chunk, chunk.claims ?? chunk.raw.length, deflateRawSync(chunk.raw, { level: 1 }))
      : packChunk(chunk, chunk.rawBytes, chunk.deflated);
  return Buffer.concat([preamble(), ...chunks.map(pack)]);
}

/** The file with the JSON of its first chunk of a kind changed in place. */
export function withJson(file, kind, change) {
  const chunks = unpack(file);
  const chunk = chunks.find((candidate) => candidate.kind === kind);
  const json = JSON.parse(Buffer.from(chunk.raw).toString());
  change(json);
  chunk.raw = Buffer.from(JSON.stringify(json));
  return repack(chunks);
}
