// What the statistics of both kinds of room are made of.

/** A running total. Divide the growth of `sum` by that of `count` for a recent mean. */
export class Summary {
  count = 0;
  sum = 0;
  max = 0;

  add(value: number): void {
    this.count++;
    this.sum += value;
    if (value > this.max) this.max = value;
  }
}

/** Counts by reason. */
export type Reasons = Record<string, number>;

/** Adds one to a reason in each tally, such as a client's and its room's. */
export function countReason(reason: string, ...tallies: Reasons[]): void {
  for (const tally of tallies) tally[reason] = (tally[reason] ?? 0) + 1;
}

/** What `this.netcode.stats()` gives in both kinds of room: plain data, safe to keep or to send. */
export interface CommonStats<Client> {
  /** The time that ticks took, with the game's own code. */
  tickMs: Omit<Summary, "add">;
  /** What clients sent and the room did not accept. */
  refusals: Reasons;
  /** By session id. */
  clients: Record<string, Client>;
}
