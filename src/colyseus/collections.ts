// Mends Schema's own records after the edits that it would otherwise send wrongly. Call these just before a patch.

import type { Private } from "./private.js";
import { changesOf, hasTaggedFields, referenceId } from "./schema.js";

const REPLACE = 0;
const CLEAR = 10;
export const DELETE = 64;
const ADD = 128;

const isSchema2 = (tree: Private): boolean => tree.allChanges instanceof Set;
const isSchema5 = (tree: Private): boolean => !tree.allChanges;

export const isCollection = (source: Private): source is Map<unknown, object> =>
  !!source?.forEach && !!changesOf(source);
export const isMap = (source: object): boolean => "set" in source;
const isArray = (source: object): boolean => "splice" in source;

/** Whether a collection's members have changed since the last patch. */
export const wasEdited = (collection: object): boolean => {
  const tree = changesOf(collection);
  // Schema 3 and 4 do not count a `clear` or a `reverse`.
  return tree.changed || (tree.filteredChanges ?? tree.changes)?.operations?.length > 0;
};

/** Whether an edit of a collection can go wrong even in a room that hides nothing. */
export function isFragile(collection: object): boolean {
  const tree = changesOf(collection);
  return isSchema2(tree) || isArray(collection);
}

/** The number by which Schema knows a member's place. `key` is its key in a map. */
export function placeOf(collection: Private, entity: object, key: unknown): number {
  if (isMap(collection)) return collection.journal?.indexOf(key) ?? changesOf(collection).indexes[key as string];
  if (collection.tmpItems) return collection.tmpItems.lastIndexOf(entity);
  for (const [place, member] of collection.$items ?? []) if (member === entity) return place;
  return changesOf(entity).parentIndex;
}

/** Schema works out what a view is sent from an entity's first parent, which it does not keep up to date. */
export function pointAtPlace(collection: object, entity: object, key: unknown): void {
  const tree = changesOf(entity);
  const isParent = tree.parent && changesOf(tree.parent) === changesOf(collection);
  if (isParent && (collection as Private).tmpItems?.[tree.parentIndex] === entity) return;
  const place = placeOf(collection, entity, key);
  if (isParent && tree.parentIndex === place) return;
  if (isSchema2(tree)) {
    tree.setParent(collection, changesOf(collection).root, place);
    tree.touchParents();
  } else {
    tree.removeParent(collection);
    tree.addParent(collection, place);
  }
}

/** Schema 2 records some edits in a way that makes a client drop a member, or makes its own filters throw. */
export function mendSchema2(collection: Private, stays: (entity: object) => boolean): void {
  const tree = changesOf(collection);
  if (!isSchema2(tree)) return;
  for (const [place, change] of tree.changes) {
    if (change.op === DELETE || change.op === CLEAR) continue;
    const entity = tree.getValue(place);
    if (!entity) {
      tree.changes.delete(place);
      tree.allChanges.delete(place);
    } else if (change.op === DELETE + ADD && stays(entity)) change.op = ADD;
  }
}

/** Schema 2 would go on reporting a replaced entity's changes to the place that it had. */
export function disown(collection: object, entity: object): void {
  const tree = changesOf(entity);
  if (isSchema2(tree) && tree.parent && changesOf(tree.parent) === changesOf(collection)) tree.parent = undefined;
}

/**
 * When a collection is replaced, a client on schema 3 drops the members that are in both. So the new one takes the old
 * one's id, and clients see that one emptied and filled again.
 */
export function mendReplacement(old: object, collection: object): void {
  const [was, tree] = [old, collection].map(changesOf);
  const isSchema3 = !isSchema2(tree) && tree.refId !== undefined;
  if (!isSchema3 || was.root || !tree.isNew || tree.isFiltered) return;
  if (was.parent !== tree.parent || was.parentIndex !== tree.parentIndex) return;
  const { changeTrees, refCount } = tree.root;
  [was.refId, tree.refId] = [tree.refId, was.refId];
  [refCount[was.refId], refCount[tree.refId]] = [0, refCount[was.refId]];
  delete changeTrees[was.refId];
  changeTrees[tree.refId] = tree;
  tree.changes.operations.unshift(-CLEAR);
  changesOf(tree.parent).indexedOperations[tree.parentIndex] = ADD;
}

/** Call after the patch. Schema 3 would take another member for the one that the game next gives a view. */
export function renumber(array: Private): void {
  if (!changesOf(array).isFiltered) return;
  array.tmpItems?.forEach((entity: object, place: number) => {
    const link = changesOf(entity).parentChain;
    if (link && changesOf(link.ref) === changesOf(array)) link.index = place;
  });
}

/** Whether an entity has been in a patch before, or has had another place since the last. */
export function isUsed(entity: object): boolean {
  const tree = changesOf(entity);
  if (isSchema2(tree)) return tree.refId !== undefined || !tree.parent;
  return !tree.isNew || !!(tree.parentChain?.next ?? tree.extraParents);
}

const CHANGE_SETS = ["changes", "allChanges", "filteredChanges", "allFilteredChanges"];

/**
 * Sends all of a used entity again, as a member of its first parent. A client may have dropped it, and before
 * schema 5 it would stay as public or as hidden as it was in its last place.
 */
export function sendAnew(entity: object): void {
  const tree = changesOf(entity);
  if (isSchema5(tree)) {
    // To the back of the queue, behind its parent.
    tree.root?.removeFromQueue(tree);
    tree.forEachLive((index: number) => tree.change(index));
    tree.forEachChild((child: Private) => sendAnew(child.ref));
    return;
  }
  if (isSchema2(tree)) {
    for (const index of [...tree.allChanges]) {
      const value = tree.getValue(index);
      if (value != null) tree.change(index);
      if (value?.$changes) sendAnew(value);
    }
    return;
  }
  if (!tree.root) tree.setParent(tree.parent, changesOf(tree.parent).root, tree.parentIndex);
  const refile = (part: Private) => {
    const indexes = new Set<number>([...part.allChanges.operations, ...(part.allFilteredChanges?.operations ?? [])]);
    for (const name of CHANGE_SETS) {
      if (!part[name]) continue;
      part.root.removeChangeFromChangeSet(name, part);
      part[name] = { indexes: {}, operations: [] };
    }
    if (!hasTaggedFields(part.ref.constructor)) part.filteredChanges = part.allFilteredChanges = undefined;
    part.isFiltered = part.isVisibilitySharedWithParent = false;
    part.checkIsFiltered(part.parent, part.parentIndex, true);
    for (const index of indexes) if (index !== undefined && part.getValue(index) !== undefined) part.change(index);
    part.forEachChild(refile);
  };
  refile(tree);
}

/** Whether schema 3 or 4 has recorded an array's edits in a way that a client will replay correctly. */
function isRecordedRightly(array: Private, before: readonly object[], hasNewcomer: boolean): boolean {
  const tree = changesOf(array);
  const { items, tmpItems, deletedIndexes } = array;
  const { operations } = tree.filteredChanges ?? tree.changes;
  if (!items.every((item: object) => changesOf(item).root)) return false;
  const isSorted = tmpItems.length === before.length && before.every((_, i) => tree.getChange(i) === REPLACE);
  if (isSorted && !tree.isFiltered) return operations.every((index: number) => index >= 0) && !hasNewcomer;
  const listed = new Set(operations);
  let kept = 0;
  const isPlain = (item: object, i: number) => {
    const isOld = i < before.length;
    if (isOld && item !== before[i]) return false;
    if (deletedIndexes[i]) return isOld && !hasNewcomer && listed.has(i) && tree.getChange(i) === DELETE;
    return items[kept++] === item && (isOld ? !listed.has(i) : listed.has(i) && tree.getChange(i) === ADD);
  };
  // A negative index stands for a `clear` or a `reverse`.
  const isOnlyCleared = before.length === 0 || items.length === 0;
  return (
    (tmpItems.length >= before.length || items.length === 0) &&
    (isOnlyCleared || operations.every((index: number) => index >= 0)) &&
    tmpItems.every(isPlain) &&
    kept === items.length
  );
}

/**
 * Schema 3 and 4 garble most edits of an array but removals, pushes and sorts. After any other, the array is emptied
 * and filled again, and true is returned. `hasNewcomer` if a client's full state already had some of the edits.
 */
export function mendArray(array: Private, before: readonly object[], hasNewcomer: boolean): boolean {
  const tree = changesOf(array);
  if (!array.tmpItems || tree.isNew) return false;
  const items: object[] = [...array.items];
  if (isSchema5(tree)) {
    // It garbles only a sort that shares its patch with another edit.
    const changes = array.tmpItems.map((_: object, i: number) => tree.getChange(i));
    const isSame = items.length === before.length && array.tmpItems.length === before.length;
    if (
      !changes.includes(REPLACE) ||
      (isSame && !tree.isFiltered && changes.every((change: number) => change === REPLACE))
    )
      return false;
    array.clear();
    for (const item of items) array.push(item);
    return true;
  }
  const isRight = isRecordedRightly(array, before, hasNewcomer);
  if (!isRight) {
    const { root } = tree;
    tree.discard(true);
    tree.operation(CLEAR);
    array.items.length = array.tmpItems.length = 0;
    // Counted first, so that no member leaves the state on the way.
    const counts = items.map((item) => root.refCount[referenceId(item)] ?? 0);
    for (const item of items) array.push(item);
    items.forEach((item, i) => {
      if (counts[i] > 0) root.refCount[referenceId(item)] = counts[i];
    });
  }
  // What a joiner is sent is a second list, which even plain removals leave wrong.
  const all = tree.allFilteredChanges ?? tree.allChanges;
  all.operations = items.map((_, i) => i);
  all.indexes = all.operations.slice();
  return !isRight;
}
