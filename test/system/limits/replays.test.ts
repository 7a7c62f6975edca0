import { openReplay, readReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { ByteWriter } from "../../../src/wire/bytes.js";
import { fixture, repack, unpack, withJson } from "../../replay/support.js";
import { complaintAbout } from "./empty-file.js";

const MIB = 1024 * 1024;
const file = fixture("state-1.cnreplay");
const withChunks = (kind, change, source = file) =>
  repack(unpack(source).map((chunk) => (chunk.kind === kind ? { ...chunk, ...change } : chunk)));

function faultOf(read) {
  try {
    read();
  } catch (error) {
    return error.fault ?? error;
  }
}

function padded(list, length, make) {
  while (list.length < length) list.push(make(`extra${list.length}`));
}

/** Only claims the crowd. Within the limit, the reader goes on to find that it is not there. */
function claimCrowd(count, source = file) {
  const frames = new ByteWriter();
  frames.varint(0);
  frames.varint(2 * count);
  return openReplay(withChunks("F", { raw: frames.bytes() }, source));
}

const withTypes = (count) =>
  readReplay(withJson(file, "H", ({ types }) => padded(types, count, (name) => ({ ...types[0], name }))));
const widened = (count) =>
  withJson(file, "H", ({ types: [{ numbers, held }] }) => padded(held, count - numbers.length, String));
const withFields = (count) => readReplay(widened(count));

test.each([
  ["types", 256, withTypes, undefined, "damaged"],
  ["fields in a type", 256, withFields, undefined, "damaged"],
  ["bytes in a chunk of frames", 64 * MIB, (claims) => readReplay(withChunks("F", { claims })), undefined, "too-large"],
  ["bytes in a chunk of shots", 4 * MIB, (claims) => readReplay(withChunks("S", { claims })), undefined, "too-large"],
  ["entities in a frame", 200_000, claimCrowd, "damaged", "too-large"],
  ["entities of 256 fields", 2 ** 25 / 256 / 8, (count) => claimCrowd(count, widened(256)), "damaged", "too-large"],
])("a replay's %s stop at %i", (_, most, read, under, over) => {
  expect([faultOf(() => read(most)), faultOf(() => read(most + 1))]).toEqual([under, over]);
});

// A byte less takes that much memory, so it is tested in `test/system/longevity`.
test("the commands refuse a file of 2 GiB by its size", async () => {
  expect(await complaintAbout(2 ** 31)).toContain("over the limit of 2 GiB");
});

test("data is read 64 levels deep, and what lies deeper becomes null", () => {
  const depthOf = (value) => (Array.isArray(value) ? 1 + depthOf(value[0]) : 0);
  const read = (depth) => {
    const data = JSON.parse("[".repeat(depth) + "]".repeat(depth));
    return depthOf(readReplay(withJson(file, "M", (markers) => (markers[0].data = data))).markers[0].data);
  };
  // The marker itself is the first level.
  expect([read(63), read(64)]).toEqual([63, 63]);
});
