import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { packChunk, preamble } from "../../src/replay/format/container.js";
import { exercise } from "../replay/exercise.js";
import { fixture, fixturePath, unpack } from "../replay/support.js";
import { mutateBytes, mutateJson, pickFrom } from "../support/mutate.js";
import { fuzz, RUNS } from "./harness.js";

const ODD_NUMBERS = [0, 1, -1, 0.5, 1024, 2 ** 31, 2 ** 53, 1e308, Number.NaN];
const JSON_KINDS = "HPMNASERL";

/** Deflate's block for bytes as they are. Compressing would take longer than all the reading. */
function stored(raw) {
  const { length } = raw;
  return Buffer.concat([Uint8Array.of(1, length, length >> 8, ~length, ~length >> 8), raw]);
}

const pack = (chunk, raw) => packChunk(chunk, raw.length, stored(raw));

function prepare(name) {
  const file = fixture(name);
  const chunks = unpack(file);
  const jsonOf = ({ kind, raw }) => (JSON_KINDS.includes(kind) ? JSON.parse(Buffer.from(raw).toString()) : undefined);
  const parts = chunks.map((chunk) => pack(chunk, chunk.raw));
  return { start: file.subarray(0, preamble().length), chunks, parts, json: chunks.map(jsonOf) };
}

/** A file with one or two of its chunks damaged, behind right checksums. */
function mutateFile({ start, chunks, parts, json }, random) {
  const copy = [...parts];
  for (let edits = random() < 0.7 ? 1 : 2; edits > 0; edits--) {
    const index = Math.floor(random() * chunks.length);
    const chunk = chunks[index];
    const how = pickFrom(["raw", "raw", "raw", "json", "json", "deflated", "head", "order"], random);
    if (how === "json" && json[index]) {
      copy[index] = pack(chunk, Buffer.from(JSON.stringify(mutateJson(json[index], random))));
    } else if (how === "deflated") copy[index] = packChunk(chunk, chunk.rawBytes, mutateBytes(chunk.deflated, random));
    else if (how === "head") {
      const head = { ...chunk, [pickFrom(["count", "from", "to", "rawBytes"], random)]: pickFrom(ODD_NUMBERS, random) };
      copy[index] = packChunk(head, head.rawBytes, chunk.deflated);
    } else if (how === "order") copy.splice(Math.floor(random() * copy.length), 0, parts[index]);
    else copy[index] = pack(chunk, mutateBytes(chunk.raw, random));
  }
  return Buffer.concat([start, ...copy]);
}

for (const format of [1, 2]) {
  fuzz(`a replay of format ${format} plays, or gives a ReplayError`, (random) => {
    const names = readdirSync(fixturePath(".")).filter((name) => name.endsWith(`-${format}.cnreplay`));
    const files = names.sort().map(prepare);
    const outcomes = { played: 0, damaged: 0 };
    for (let run = 0; run < RUNS; run++) outcomes[exercise(mutateFile(pickFrom(files, random), random)) ?? "played"]++;
    expect(Math.min(outcomes.played, outcomes.damaged)).toBeGreaterThan(RUNS / 20);
  });
}
