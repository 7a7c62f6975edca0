import { Inflate } from "fflate";
import type { StoredChunk } from "./container.js";
import { decoding, expect, ReplayError } from "./error.js";

/** Deflate expands at most a thousandfold, so a lying chunk is stopped within about 16 MB. */
const SLICE_BYTES = 16 * 1024;
const MAX_RATIO = 1032;

/** The content of a chunk, which must be as long as its head says. */
export function inflateChunk(chunk: StoredChunk): Uint8Array {
  const { deflated, rawBytes, offset } = chunk;
  return decoding(chunk, () => {
    expect(rawBytes <= deflated.length * MAX_RATIO);
    const raw = new Uint8Array(rawBytes);
    let length = 0;
    const inflate = new Inflate((part) => {
      if (length + part.length > rawBytes) {
        throw new ReplayError("too-large", `The chunk at byte ${offset} inflates to more than it claims.`);
      }
      raw.set(part, length);
      length += part.length;
    });
    for (let at = 0; at < deflated.length; at += SLICE_BYTES) {
      // Bytes after the end of the stream would be copied again at each push.
      expect(at === 0 || length < rawBytes || deflated.length - at < SLICE_BYTES);
      inflate.push(deflated.subarray(at, at + SLICE_BYTES), at + SLICE_BYTES >= deflated.length);
    }
    expect(length === rawBytes);
    return raw;
  });
}

/** Far deeper than a game's data, and far too shallow to overflow a stack. */
const MAX_JSON_DEPTH = 64;

/** The content of a JSON chunk, without keys that `Object.assign` would turn into a prototype. */
export function inflateJson(chunk: StoredChunk): unknown {
  return decoding(chunk, () => tame(JSON.parse(new TextDecoder().decode(inflateChunk(chunk))), 0));
}

function tame(value: unknown, depth: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_JSON_DEPTH) return null;
  const members = value as Record<string, unknown>;
  if (Array.isArray(value)) for (let i = 0; i < value.length; i++) value[i] = tame(value[i], depth + 1);
  else {
    for (const key of Object.keys(members)) {
      if (key === "__proto__") delete members[key];
      else members[key] = tame(members[key], depth + 1);
    }
  }
  return value;
}
