import type { Private } from "./private.js";
import { isJoined, type RoomLike, serializerOf } from "./room.js";
import { needMembers } from "./supported.js";

const doNothing = () => {};

/** For each encoder, what `streamedToAll` has found for the patch that is being made. */
const found = new WeakMap<object, Map<object, Set<object>>>();

/** Schema 5 adds a stream's next entities to a view while encoding it. This does so now, so that a frame can count them. */
export function admitStreams(room: RoomLike): void {
  const { encoder } = serializerOf(room);
  if (!encoder?.root.streamTrees?.size) return;
  const { prototype } = encoder.constructor;
  needMembers("Encoder", prototype, ["_emitStreamPriority"]);
  encoder._emitStreamPriority = doNothing;
  found.set(encoder, new Map());
  const views = new Set([...room.clients].filter(isJoined).map((client: Private) => client.view));
  for (const view of views) if (view) prototype._emitStreamPriority.call(encoder, view);
}

/**
 * The entities of a stream that all clients will have after this patch. Undefined unless it is sent without views.
 * Call it after `admitStreams`.
 */
export function streamedToAll(room: RoomLike, source: Private): Set<object> | undefined {
  const { encoder } = serializerOf(room);
  if (!source._stream || !encoder._isStreamBroadcastMode) return undefined;
  const known = found.get(encoder)?.get(source);
  if (known) return known;
  const { sentBroadcast, broadcastPending, maxPerTick } = source._stream;
  const entityAt = (place: number) => source["~getByIndex"](place);
  const next = [...broadcastPending].map(entityAt).filter(Boolean).slice(0, maxPerTick);
  const entities = new Set([...sentBroadcast].map(entityAt).concat(next));
  found.get(encoder)?.set(source, entities);
  return entities;
}
