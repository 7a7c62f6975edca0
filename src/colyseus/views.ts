import type { Keys } from "../definition/access.js";
import { DELETE, isCollection, isMap, pointAtPlace } from "./collections.js";
import type { Private } from "./private.js";
import { type ClientLike, type RoomLike, serializerOf } from "./room.js";
import { changesOf, DEFAULT_TAG, metadataOf, referenceId } from "./schema.js";
import { streamedToAll } from "./streams.js";

/** Whether `StateView` or `@filter` is in use. */
export function hasFilters(room: RoomLike): boolean {
  const serializer = serializerOf(room);
  return !!(serializer.hasFilters || serializer.useFilters);
}

/** With 0.15's filters, a hidden entity stays in the client's state and misses its changes. */
export const keepsHiddenEntities = (room: RoomLike): boolean => !!serializerOf(room).useFilters;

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
      const { indexes } = parent._definition;
      const name = Object.keys(indexes).find((field) => indexes[field] === parentIndex) as string;
      if (!seesField(room, client, parent, [name])) return false;
    } else {
      const collection = changesOf(parent);
      const filter = collection.getChildrenFilter();
      if (filter && !filter.call(collection.parent, client, parent.getIndex(parentIndex), ref, room.state))
        return false;
    }
  }
  return true;
}

/**
 * Gives a test of whether a client is sent an entity as a member of this collection, or as this single entity.
 * Schema's own record of an entity may be that of another place, which it had before or has as well.
 */
export function memberFilter(
  room: RoomLike,
  client: ClientLike,
  source: unknown,
): (entity: object, id: string) => boolean {
  if (isCollection(source) && keepsHiddenEntities(room)) {
    const collection = changesOf(source);
    const filter = collection.parent && collection.getChildrenFilter();
    if (!seesEntity(room, client, source)) return () => false;
    return (entity, id) =>
      !filter ||
      !!filter.call(collection.parent, client, isMap(source) ? id : changesOf(entity).parentIndex, entity, room.state);
  }
  if (!isCollection(source)) return (entity) => seesEntity(room, client, entity);
  if (!isViewed(source)) return () => true;
  const streamed = streamedToAll(room, source);
  if (streamed) return (entity) => streamed.has(entity);
  const { view } = client as Private;
  return (entity) => !!view?.isChangeTreeVisible(changesOf(entity));
}

/** Whether a collection is, or last was, the one that holds an entity. */
export function isParent(source: object | undefined, entity: object): boolean {
  const { parent } = changesOf(entity);
  return isCollection(source) && !!parent && changesOf(parent) === changesOf(source);
}

/** Whether an entity is in the state, has left it, or has never been in it. */
export function homeOf(room: RoomLike, entity: Private): "state" | "left" | "none" {
  const tree = changesOf(entity);
  if (supportsViews(room)) return tree.root ? "state" : referenceId(entity) === "undefined" ? "none" : "left";
  return tree.root !== changesOf(room.state).root ? "none" : tree.parent ? "state" : "left";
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

export const viewOf = (client: ClientLike): StateViewLike | undefined => (client as Private).view;

export const supportsViews = (room: RoomLike): boolean => !(room.state as Private).constructor._definition;

/** Takes an entity that has left the state out of a view. `remove` would delete whatever now has its place. */
export function forgetInView(publicView: StateViewLike, entity: object): void {
  const view: Private = publicView;
  const forget = (tree: Private) => {
    if (view.unmarkVisible) view.unmarkVisible(tree);
    else view.visible.delete(tree);
    tree.forEachChild(forget);
  };
  forget(changesOf(entity));
  const place = view.items?.indexOf(entity);
  if (place >= 0) view.items.splice(place, 1);
}

/** Empties a place in a map for one view. Schema sends nothing when a hidden entity takes a visible one's key. */
export function deleteInView(publicView: StateViewLike, map: object, place: number): void {
  const view: Private = publicView;
  const id = Number(referenceId(map));
  const changes = view.changes.get(id) ?? (view.unmarkVisible ? new Map() : {});
  view.changes.set(id, changes);
  if (changes instanceof Map) changes.set(place, DELETE);
  else changes[place] = DELETE;
}

/** Whether a view's next patch has anything of its own about an entity. */
export const isChangingInView = (view: StateViewLike, entity: object): boolean =>
  (view as Private).changes.has(Number(referenceId(entity)));

/** Forgets what a view was going to be sent of a collection's members. */
export function dropChangesInView(view: StateViewLike | undefined, collection: object): void {
  const all = (view as Private)?.changes;
  const id = Number(referenceId(collection));
  // Emptied and not deleted, so that it stays ahead of its members.
  if (all?.has(id)) all.set(id, all.get(id) instanceof Map ? new Map() : {});
}

/** Sends a view an entity that it has already, as a member of this collection. `key` is its key in a map. */
export function addAgain(publicView: StateViewLike, collection: object, entity: object, key: unknown): void {
  const view: Private = publicView;
  const listed = view.items?.length;
  pointAtPlace(collection, entity, key);
  let isWhole = true;
  const visit = (tree: Private) => {
    isWhole &&= view.isChangeTreeVisible(tree);
    // Schema 3 and 4 would send the fields of every tag.
    view.invisible?.delete(tree);
    if (isWhole) tree.forEachChild(visit);
  };
  visit(changesOf(entity));
  // `add` would reveal the parts that the view lacks. The view's own may be wrapped, to learn what the game wants.
  if (isWhole) view.constructor.prototype.add.call(view, entity);
  else view.addParentOf(changesOf(entity), DEFAULT_TAG);
  if (view.items) view.items.length = listed;
}

/** Makes a view's next `add` send the way to a collection too. Schema 3 and 4 send it only to the view's first client. */
export function forgetPath(view: StateViewLike, collection: object): void {
  for (let part = changesOf(collection); part.parent; part = changesOf(part.parent))
    (view as Private).visible?.delete(part);
}

/** Takes from a client an entity that its view does not have, as after the view has been replaced. */
export function removeAgain(view: StateViewLike, collection: object, entity: object, key: unknown): void {
  pointAtPlace(collection, entity, key);
  view.constructor.prototype.remove.call(view, entity, undefined, true);
}
