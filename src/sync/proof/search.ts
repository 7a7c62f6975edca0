import { type Digests, groupHashes, shortSum } from "../../history/digest.js";
import type { Frame } from "../../history/history.js";

/** Small groups let a listing cover many of them. Past this many, they grow as far as a listing can hold. */
const USUAL_GROUP = 4;
const USUAL_MAX_GROUPS = 1024;
const LARGEST_GROUP = 48;

/** One viewer's frame, dealt into groups whose hashes a client can compare with its own. */
export interface Search {
  readonly frame: number;
  readonly entities: number;
  readonly groups: ReturnType<typeof groupHashes>;
  readonly sums: number[];
  /** About what the sums add to a stamp. */
  readonly bytes: number;
}

const latest = new WeakMap<Digests, Search>();

/** Clients that share their digests share this too, so any number of them cost a room one search a frame. */
export function searchOf(digests: Digests, frame: Frame): Search {
  const known = latest.get(digests);
  if (known?.frame === frame.number) return known;
  // Only what the client sees is counted, or the number of groups would tell how much is hidden.
  const entities = digests.of(frame).count;
  const count = Math.ceil(Math.max(2, Math.min(entities / USUAL_GROUP, USUAL_MAX_GROUPS), entities / LARGEST_GROUP));
  const groups = groupHashes(digests.history, frame, digests.visibleAt?.(frame.number), count);
  const sums = groups.map(({ sum }) => shortSum(sum, frame));
  const search = { frame: frame.number, entities, groups, sums, bytes: JSON.stringify(sums).length };
  latest.set(digests, search);
  return search;
}
