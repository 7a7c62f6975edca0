// Schema writes every client's view into one buffer, of 8 KB by default, and loses what does not fit.

import type { Private } from "./private.js";
import { type RoomLike, serializerOf } from "./room.js";

/** Pages that are never written cost no memory. */
const BYTES_PER_ENTITY = 512;

/** For each encoder, the views' patches that have been made since `prepareViewBuffers`. */
const patches = new WeakMap<object, Map<object, Uint8Array>>();

function grown(old: Uint8Array, bytes: number, kept: number): Uint8Array {
  const buffer = Buffer.alloc(2 * Math.max(bytes, old.length));
  buffer.set(old.subarray(0, kept));
  return buffer;
}

/** Makes each view start at the same place in the buffer, and encodes again whatever overflows it. */
function wrap(serializer: Private): Map<object, Uint8Array> {
  const { encoder } = serializer;
  const { encodeView, encodeAllView } = encoder;
  const made = new Map<object, Uint8Array>();
  /** `owner[name]` is the buffer. It starts with an opcode and the part for all clients, which `encodeShared` writes. */
  const encodeWhole = (
    owner: Private,
    name: string,
    shared: number,
    encodeShared: Private,
    encode: Private,
  ): Uint8Array => {
    for (;;) {
      const buffer = owner[name];
      const it = { offset: shared };
      const bytes = shared <= buffer.length && encode(it, buffer);
      // Even if Schema has grown the buffer, it may have done so too late.
      if (it.offset <= buffer.length) return bytes;
      owner[name] = grown(buffer, it.offset, shared);
      if (shared > buffer.length) encodeShared.call(encoder, { offset: 1 }, owner[name]);
    }
  };
  const encodePatch = (it: object, buffer: Uint8Array) => encoder.encode(it, undefined, buffer);
  encoder.encodeView = (view: Private, shared: number) => {
    // When only views have changed, Colyseus encodes a shared one for each client, and all but the first get nothing.
    const known = made.get(view);
    if (known) return known;
    const changes = [...view.changes];
    const bytes = encodeWhole(encoder, "sharedBuffer", shared, encodePatch, (it: object, buffer: Uint8Array) => {
      if (view.changes.size === 0) for (const [id, change] of changes) view.changes.set(id, change);
      return encodeView.call(encoder, view, shared, it, buffer);
    });
    made.set(view, bytes);
    return bytes;
  };
  encoder.encodeAllView = (view: object, shared: number) =>
    encodeWhole(serializer, "fullEncodeBuffer", shared, encoder.encodeAll, (it: object, buffer: Uint8Array) =>
      encodeAllView.call(encoder, view, shared, it, buffer),
    );
  return made;
}

/** Call at the start and before each patch, with the number of tracked entities. That spares Schema's warning. */
export function prepareViewBuffers(room: RoomLike, entities: number): void {
  const serializer = serializerOf(room);
  const { encoder } = serializer;
  if (!serializer.hasFilters) return;
  const made = patches.get(encoder) ?? wrap(serializer);
  patches.set(encoder, made);
  made.clear();
  const bytes = 8192 + entities * BYTES_PER_ENTITY;
  if (encoder.sharedBuffer.length >= bytes) return;
  encoder.sharedBuffer = grown(encoder.sharedBuffer, bytes, 1);
  serializer.fullEncodeBuffer = grown(serializer.fullEncodeBuffer, bytes, 1);
  serializer.needFullEncode = true;
}
