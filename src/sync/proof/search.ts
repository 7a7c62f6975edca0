import { type Digests, groupHashes, shortSum } from "../../history/digest.js";
import type { Frame } from "../../history/history.js";

/** Small groups let a listing cover many of them. Past this many, they grow as far as a listing can hold. */
const USUAL_GROUP = 4;
const USUAL_MAX_GROUPS = 1024;
const LARGEST_GROUP = 48;

/** One viewer's frame, dealt into groups whose hashes a client can compare with its own. */
export class Search {
  readonly frame: number;
  readonly entities: number;
  readonly groups: ReturnType<typeof groupHashes>;
  readonly sums: number[];
  /** About what the sums add to a stamp. */
  readonly bytes: number;

  constructor(digests: Digests, frame: Frame) {
    this.frame = frame.number;
    // Only what the client sees is counted, or the number of groups would tell how much is hidden.
    this.entities = digests.of(frame).count;
    this.groups = this.deal(digests, frame);
    this.sums = this.groups.map(({ sum }) => shortSum(sum, frame));
    this.bytes = JSON.stringify(this.sums).length;
  }

  /** Hashes every entity, which is what a search costs. */
  private deal(digests: Digests, frame: Frame) {
    const { entities } = this;
    const count = Math.ceil(Math.max(2, Math.min(entities / USUAL_GROUP, USUAL_MAX_GROUPS), entities / LARGEST_GROUP));
    return groupHashes(digests.history, frame, digests.visibleAt?.(frame.number), count);
  }
}

const latest = new WeakMap<Digests, Search>();

/** Clients that share their digests share this too, so any number of them cost a room one search a frame. */
export function searchOf(digests: Digests, frame: Frame): Search {
  const known = latest.get(digests);
  if (known?.frame === frame.number) return known;
  const search = new Search(digests, frame);
  latest.set(digests, search);
  return search;
}
