// A `StateView` cannot list what it has. But all that it gains passes through one method, which this listens to.

import type { Private } from "./private.js";
import { changesOf } from "./schema.js";
import type { StateViewLike } from "./views.js";

/** A view that gains more between two frames, as one that nobody asks about may, is no longer followed in detail. */
const MAX_GAINS = 1 << 14;

interface Log {
  frame: number;
  /** What it gained up to that frame, and since. Undefined where that is not known. */
  gained: object[] | undefined;
  since: object[] | undefined;
}

const logs = new WeakMap<StateViewLike, Log>();

/**
 * The objects that a view has gained since the frame before, or more. Undefined if that is not known, as at the first
 * call. An entity that `followsCollection` can come into a view unlisted.
 */
export function gainsOf(view: StateViewLike, frame: number): readonly object[] | undefined {
  const log = logs.get(view) ?? listen(view);
  if (log.frame === frame) return log.gained;
  log.gained = log.frame === frame - 1 ? log.since : undefined;
  log.since = [];
  log.frame = frame;
  return log.gained;
}

/** Whether an entity is in every view that has its collection. */
export const followsCollection = (entity: object): boolean => !!changesOf(entity).isVisibilitySharedWithParent;

function listen(view: Private): Log {
  const log: Log = { frame: -2, gained: undefined, since: undefined };
  const [owner, name] = view.markVisible ? [view, "markVisible"] : [view.visible, "add"];
  const mark = owner[name];
  owner[name] = (tree: Private) => {
    if (log.since && log.since.push(tree.ref) > MAX_GAINS) log.since = undefined;
    return mark.call(owner, tree);
  };
  logs.set(view, log);
  return log;
}
