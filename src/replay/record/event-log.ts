import { quantiseTime } from "../../wire/stamp.js";
import type { ReplayEvent } from "../format/moments.js";
import { UNITS_PER_MS } from "../format/values.js";

/** An emitted event. One such array goes to all who hear it. */
export type Emitted = readonly [name: string, data: unknown];

interface Pending {
  readonly timeMs: number;
  readonly by: string | undefined;
  readonly addressed: boolean;
  readonly heardBy: string[];
}

/** Bounds memory when a game emits without end. */
const MAX_KEPT = 8192;

/** Keeps the room's events, and who was sent each, for as long as history keeps their frames. */
export class EventLog {
  /** Oldest first. */
  readonly kept: ReplayEvent[] = [];
  private readonly pending = new Map<Emitted, Pending>();
  /** An event rides on the next frame, so its time lies after the last one's. */
  private earliestMs = 0;

  emitted(event: Emitted, nowMs: number, by: string | undefined, addressed: boolean): Pending {
    const entry = { timeMs: Math.max(nowMs, this.earliestMs), by, addressed, heardBy: [] };
    this.pending.set(event, entry);
    return entry;
  }

  /** One that had to wait for its entity is logged again, for those alone who hear it now. */
  heard(event: Emitted, id: string): void {
    (this.pending.get(event) ?? this.emitted(event, 0, undefined, true)).heardBy.push(id);
  }

  /** Gives the events that the frame carried. */
  framed(frameMs: number, oldestMs: number, clients: number): readonly ReplayEvent[] {
    const { kept, pending } = this;
    this.earliestMs = quantiseTime(frameMs + 1 / UNITS_PER_MS);
    if (kept.length === 0 && pending.size === 0) return kept;
    const events = Array.from(pending, ([[name, data], { timeMs, by, addressed, heardBy }]) => ({
      timeMs: Math.min(timeMs, frameMs),
      name,
      data: data ?? undefined,
      by,
      heardBy: addressed || heardBy.length < clients ? heardBy : undefined,
      addressed: addressed || undefined,
    })).sort((a, b) => a.timeMs - b.timeMs);
    pending.clear();
    for (const event of events) kept.push(event);
    let old = Math.max(0, kept.length - MAX_KEPT);
    while (old < kept.length && kept[old].timeMs < oldestMs) old++;
    kept.splice(0, old);
    return events;
  }
}
