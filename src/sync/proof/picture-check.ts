import type { ClientLike } from "../../colyseus/room.js";
import { type Digests, shortSum } from "../../history/digest.js";
import type { Frame } from "../../history/history.js";
import type { Listing } from "../../wire/packet.js";
import type { StampExtras } from "../../wire/stamp.js";
import type { View } from "../../wire/view.js";
import type { Sight } from "../stream/sight.js";
import type { Mismatch, MismatchLog } from "./mismatches.js";
import { Repairs } from "./repairs.js";
import { type Search, searchOf } from "./search.js";

/** By the room's time, so that all clients are checked on the same frames and those are hashed once. */
const CHECK_EVERY_MS = 500;

/** What searches and repairs may add to one client's stamps. It is all that a client gains by feigning mismatches. */
const BYTES_PER_MS = 8;
const MAX_SAVED_BYTES = 32_000;
/** A search and its listing count as at least this. */
const SEARCH_BYTES = 2000;
/** A search hashes all that a client sees, so the larger the world, the longer the wait for the next. */
const SEARCHED_PER_MS = 4;
const MAX_SAVED_SEARCHED = 40_000;

/** What checking pictures needs from the room. */
export interface CheckingRoom {
  /** Shared by the clients from whom nothing is hidden. */
  readonly digests: Digests;
  readonly mismatches: MismatchLog;
}

interface Viewer {
  readonly client: ClientLike;
  readonly sight: Sight | undefined;
}

/**
 * Checks that one connection holds the frames that it should. If it does not, a search finds the entities that
 * differ: the server sends the hashes of groups of them, and the client lists what it has in those that differ.
 */
export class PictureCheck {
  private readonly repairs: Repairs;
  private isSuspect = false;
  /** The groups of the search that awaits its listing. */
  private groups: Search["groups"] | undefined;
  private searchedFrame = -1;
  private period = -1;
  private savedBytes = MAX_SAVED_BYTES;
  /** Entities that may yet be hashed. One search may run it into debt. */
  private savedSearched = MAX_SAVED_SEARCHED;
  private savedAtMs = 0;

  constructor(
    private readonly room: CheckingRoom,
    private readonly viewer: Viewer,
  ) {
    this.repairs = new Repairs(room.digests.history);
  }

  /** Whether the client's hash of a view's frames is the server's. */
  matches(view: View, digest: number): boolean {
    if (this.digests.ofView(view) === digest) return true;
    if (view.frame > this.searchedFrame) this.suspect();
    return false;
  }

  suspect(): void {
    if (!this.groups) this.isSuspect = true;
  }

  /** A listing that was not asked for is ignored. */
  compare([indexes, entities]: Listing): void {
    const { groups, repairs } = this;
    if (!groups) return;
    this.groups = undefined;
    // The listing may have had no room for all, so the search goes on until it finds nothing.
    this.isSuspect = indexes.length > 0;
    const { tables } = this.room.digests.history;
    const listed = tables.map(() => new Map<string, number>());
    for (const [type, id, hash] of entities) listed[type].set(id, hash);
    const found = (type: number, id: string, kind: Mismatch["kind"]) => {
      if (repairs.add(type, id, kind === "extra"))
        this.room.mismatches.add(this.viewer.client, tables[type].layout, id, kind);
    };
    for (const index of new Set(indexes)) {
      for (const [{ table, id }, hash] of groups[index]?.members ?? []) {
        // What is left of the listing was not compared, so it is not known to be extra.
        if (repairs.isFull) return;
        const type = table.layout.index;
        const theirs = listed[type].get(id);
        listed[type].delete(id);
        if (theirs !== hash) found(type, id, theirs === undefined ? "missing" : "different");
      }
    }
    for (const [type, rest] of listed.entries()) for (const id of rest.keys()) found(type, id, "extra");
  }

  /** Gives a stamp's extras with what checks and repairs add to them. */
  addTo(given: StampExtras | undefined, frame: Frame, clockMs: number): StampExtras | undefined {
    const { repairs } = this;
    const period = Math.floor(frame.timeMs / CHECK_EVERY_MS);
    const isDue = this.period >= 0 && period !== this.period && !this.groups;
    this.period = period;
    if (!isDue && !this.isSuspect && repairs.isIdle) return given;

    const extras = given ?? {};
    const sinceMs = clockMs - this.savedAtMs;
    this.savedBytes = Math.min(MAX_SAVED_BYTES, this.savedBytes + sinceMs * BYTES_PER_MS);
    this.savedSearched = Math.min(MAX_SAVED_SEARCHED, this.savedSearched + sinceMs * SEARCHED_PER_MS);
    this.savedAtMs = clockMs;
    this.savedBytes -= repairs.write(extras, frame, this.viewer.sight, this.savedBytes);
    // Half is kept for the repairs that a search leads to.
    const maySearch = this.savedBytes >= MAX_SAVED_BYTES / 2 && this.savedSearched > 0 && !repairs.isBehind;
    if (this.isSuspect && maySearch) extras.sums = this.search(frame);
    else if (isDue) extras.sums = [shortSum(this.digests.of(frame).sum, frame)];
    return given ?? (Object.keys(extras).length > 0 ? extras : undefined);
  }

  private get digests(): Digests {
    return this.viewer.sight?.digests ?? this.room.digests;
  }

  private search(frame: Frame): number[] {
    const { groups, sums, entities, bytes } = searchOf(this.digests, frame);
    this.groups = groups;
    this.isSuspect = false;
    this.searchedFrame = frame.number;
    this.savedBytes -= Math.max(SEARCH_BYTES, bytes);
    this.savedSearched -= entities;
    return sums;
  }
}
