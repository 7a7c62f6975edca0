import type { Keys } from "../shared/access.js";
import type { Private } from "./private.js";
import type { ClientLike, RoomLike } from "./room.js";
import { changesOf, metadataOf, referenceId } from "./schema.js";

/** Whether `StateView` or `@filter` is in use. */
export function hasFilters(room: RoomLike): boolean {
  const serializer = (room as Private)._serializer;
  return !!(serializer.hasFilters || serializer.useFilters);
}

/** With 0.15's filters, a hidden entity stays in the client's state and misses its changes. */
export const keepsHiddenEntities = (room: RoomLike): boolean => !!(room as Private)._serializer.useFilters;

/** Whether a client gets a collection's entities only by having them in its `StateView`. */
export const isViewed = (source: object): boolean => !!changesOf(source).isFiltered;

/** Whether a client is sent an entity at all. */
export function seesEntity(room: RoomLike, client: ClientLike, entity: object): boolean {
  const { view } = client as Private;
  const tree = changesOf(entity);
  if (!keepsHiddenEntities(room)) return !tree.isFiltered || !!view?.isChangeTreeVisible(tree);
  for (let child = tree; child.parent; child = changesOf(child.parent)) {
    const { parent, parentIndex, ref } = child;
    if (parent._definition) {
      if (!seesField(room, client, parent, [parent._definition.fieldsByIndex[parentIndex]])) return false;
    } else {
      const collection = changesOf(parent);
      const filter = collection.getChildrenFilter();
      if (filter && !filter.call(collection.parent, client, parent.getIndex(parentIndex), ref, room.state))
        return false;
    }
  }
  return true;
}

/** Whether a client that is sent an entity is also sent one of its fields. */
export function seesField(room: RoomLike, client: ClientLike, entity: object, keys: Keys): boolean {
  let parent: Private = entity;
  for (const key of keys) {
    if (!parent) break;
    const Class = parent.constructor;
    if (Class._definition) {
      const filter = Class._definition.filters?.[Class._definition.indexes[key]];
      if (filter && !filter.call(parent, client, parent[key], room.state)) return false;
    } else {
      const index = metadataOf(Class)?.[key];
      if (parent !== entity && index !== undefined && !seesEntity(room, client, parent)) return false;
      if (index !== undefined && !Class["~filter"](parent, index, (client as Private).view)) return false;
    }
    parent = parent[key];
  }
  return true;
}

/** The part of schema's `StateView` that is the same from Colyseus 0.16 on. */
export interface StateViewLike {
  add(entity: object, tag?: number): unknown;
  remove(entity: object, tag?: number): unknown;
  has(entity: object): boolean;
}

export const supportsViews = (room: RoomLike): boolean => !(room.state as Private).constructor._definition;

/** Takes an entity that has left the state out of a view. `remove` would delete whatever now has its place. */
export function forgetInView(publicView: StateViewLike, entity: object): void {
  const view: Private = publicView;
  const tree = changesOf(entity);
  if (view.unmarkVisible) view.unmarkVisible(tree);
  else view.visible.delete(tree);
  view._recursiveDeleteVisibleChangeTree(tree);
  const place = view.items?.indexOf(entity);
  if (place >= 0) view.items.splice(place, 1);
}

/** Where its collection holds an entity, for `deleteInView`. */
export const placeInParent = (entity: object): number => changesOf(entity).parentIndex;

const DELETE = 64;

/** Empties a place in a map for one view. Schema sends nothing when a hidden entity takes a visible one's key. */
export function deleteInView(publicView: StateViewLike, map: object, place: number): void {
  const view: Private = publicView;
  const id = Number(referenceId(map));
  const changes = view.changes.get(id) ?? (view.unmarkVisible ? new Map() : {});
  view.changes.set(id, changes);
  if (changes instanceof Map) changes.set(place, DELETE);
  else changes[place] = DELETE;
}

/** Call before a view's `add` or `remove`. After a splice, schema 3 would take another member for this one. */
export function refreshPlace(view: StateViewLike, entity: object): void {
  const link = changesOf(entity).parentChain;
  const members = link?.ref.tmpItems;
  if ((view as Private).unmarkVisible || !members || members[link.index] === entity) return;
  link.index = members.lastIndexOf(entity);
}

const BYTES_PER_VIEWED_ENTITY = 512;

/** Schema writes every client's view into one buffer, of 8 KB by default, and 3 and 4 lose what does not fit. */
export function reserveForViews(room: RoomLike, entities: number): void {
  const serializer = (room as Private)._serializer;
  const { encoder } = serializer;
  const bytes = 8192 + entities * BYTES_PER_VIEWED_ENTITY;
  if (encoder.sharedBuffer.length >= bytes) return;
  // Only an opcode and the cached full state are copied. Pages that are never written cost no memory.
  const kept = Math.max(1, serializer.sharedOffsetCache.offset);
  const grown = (old: Buffer) => Buffer.alloc(Math.max(old.length, 2 * bytes)).fill(old, 0, Math.min(kept, old.length));
  encoder.sharedBuffer = grown(encoder.sharedBuffer);
  serializer.fullEncodeBuffer = grown(serializer.fullEncodeBuffer);
}
