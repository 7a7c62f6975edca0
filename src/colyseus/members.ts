// The private members that this folder needs. A Colyseus that lacks one is refused by name, as early as that can be known.

import type { Private } from "./private.js";
import { type ClientLike, type RoomClass, type RoomLike, serializerOf } from "./room.js";
import { changesOf, metadataOf, referenceId } from "./schema.js";
import { needMembers, unsupported } from "./supported.js";

const BEFORE_SCHEMA_5 = [
  "changed",
  "changes.operations",
  "allChanges.operations",
  "checkIsFiltered",
  "discard",
  "operation",
  "root.refCount",
  "root.removeChangeFromChangeSet",
];

/** When a mixin is applied. */
export function checkRoomClass({ prototype }: RoomClass): void {
  for (const member of ["_onMessage", "_onJoin", "_onLeave", "hasReservedSeat", "setSerializer", "roomName"]) {
    if (!(member in prototype)) throw unsupported(`Room.${member}`);
  }
  // This one exists only while a simulation runs, so only the source shows it.
  let base = prototype;
  while (Object.getPrototypeOf(base)?.broadcastPatch) base = Object.getPrototypeOf(base);
  const source = String(base.constructor);
  if (source.includes("broadcastPatch") && !source.includes("_simulationInterval")) {
    throw unsupported("Room._simulationInterval");
  }
}

/** Before the game's `onCreate`. A constructor that threw would leave 0.15's timers running. */
export function checkRoom(room: RoomLike): void {
  needMembers("Room", room, ["_events.on", "clock.now", "clock.currentTime", "clock.elapsedTime"]);
  // Only 0.15.0 lacks it, which the test kit cannot drive.
  needMembers("Room", room, ["clients.getById"]);
}

/** When a client says hello. */
export function checkClient(client: ClientLike): void {
  needMembers("Client", client, ["raw", "ref", "state", "sendBytes"]);
}

/** Once a state-sync room has its state. A state that is no Schema gets its own error elsewhere. */
export function checkState(publicRoom: RoomLike): void {
  const room: Private = publicRoom;
  const { state } = room;
  const serializer = serializerOf(room);
  if (typeof state?.assign !== "function") return;
  const tree = changesOf(state);
  if (!tree) throw unsupported("Schema.~changes");
  needMembers("Schema", state, ["setDirty"]);
  if (state.constructor._definition) {
    needMembers("Schema", state.constructor, ["_definition.indexes", "_context.types"]);
    needMembers("ChangeTree", tree, [
      "changes",
      "allChanges",
      "getType",
      "getChildrenFilter",
      "touchParents",
      "ensureRefId",
    ]);
    needMembers("SchemaSerializer", serializer, ["applyPatches", "useFilters"]);
    return;
  }
  if (referenceId(state) === "undefined") throw unsupported("Schema.~refId");
  if (!metadataOf(state.constructor)) throw unsupported("Schema[Symbol.metadata]");
  if (!(Symbol.for("$values") in state) && !hasBackingFields(state)) throw unsupported("Schema[$values]");
  needMembers("ChangeTree", tree, ["getChange", "getValue", "isNew", "forEachChild", "addParent", "removeParent"]);
  needMembers("ChangeTree", tree, tree.allChanges ? BEFORE_SCHEMA_5 : ["forEachLive", "changed"]);
  needMembers("SchemaSerializer", serializer, ["applyPatches", "hasFilters", "encoder.context.schemas"]);
  if (!serializer.hasFilters) return;
  needMembers("Schema", state.constructor, ["~filter"]);
  needMembers("ChangeTree", tree, ["isFiltered"]);
  if (!("parentIndex" in tree)) throw unsupported("ChangeTree.parentIndex");
  needMembers("SchemaSerializer", serializer, ["encoder.sharedBuffer", "fullEncodeBuffer"]);
  needMembers("Encoder", serializer.encoder, ["encodeView", "encodeAllView"]);
  // Up to 0.16.16, a change of view waits for a change of state. Only the source shows it. 0.17 brought `onMessageBytes`.
  const source = String(serializer.constructor);
  if (!room.onMessageBytes && source.includes("applyPatches") && !source.includes(".changes.size")) {
    throw unsupported("patch for a StateView alone, which came with @colyseus/core 0.16.17");
  }
}

/** Before Schema 5, the value of `x` is kept in `_x`. */
function hasBackingFields(state: Private): boolean {
  const metadata = metadataOf(state.constructor);
  for (let index = 0; metadata[index]; index++) {
    const { name } = metadata[index];
    if (state[name] !== undefined) return `_${name}` in state;
  }
  return true;
}

/** For the `interest` option's class when the mixin is applied, and for a game's own view when its client says hello. */
export function checkView(view: Private): void {
  needMembers("StateView", view, ["changes", "addParentOf", "isChangeTreeVisible"]);
  if (!view.unmarkVisible) needMembers("StateView", view, ["visible"]);
}

/** All that a state-sync room needs for one client. The game may have set its state or a view since it was created. */
export function checkClientState(room: RoomLike, client: ClientLike): void {
  checkState(room);
  if ((client as Private).view) checkView((client as Private).view);
}
