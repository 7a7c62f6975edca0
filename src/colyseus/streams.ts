import type { Private } from "./private.js";
import { isJoined, type RoomLike } from "./room.js";
import { needMembers } from "./supported.js";

const doNothing = () => {};

/** Schema 5 adds a stream's next entities to a view while encoding it. This does so now, so that a frame can count them. */
export function admitStreams(room: RoomLike): void {
  const { encoder } = (room as Private)._serializer;
  if (!encoder?.root.streamTrees?.size) return;
  const { prototype } = encoder.constructor;
  needMembers("Encoder", prototype, ["_emitStreamPriority"]);
  encoder._emitStreamPriority = doNothing;
  const views = new Set([...room.clients].filter(isJoined).map((client: Private) => client.view));
  for (const view of views) if (view) prototype._emitStreamPriority.call(encoder, view);
}

/** The entities of a stream that all clients will have after this patch. Undefined unless it is sent without views. */
export function streamedToAll(room: RoomLike, source: Private): Set<object> | undefined {
  if (!source._stream || !(room as Private)._serializer.encoder._isStreamBroadcastMode) return undefined;
  const { sentBroadcast, broadcastPending, maxPerTick } = source._stream;
  const entityAt = (place: number) => source["~getByIndex"](place);
  const next = [...broadcastPending].map(entityAt).filter(Boolean).slice(0, maxPerTick);
  return new Set([...sentBroadcast].map(entityAt).concat(next));
}
