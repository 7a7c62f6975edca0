import { Digests } from "../../history/digest.js";
import { forgetOldFrames, type History, type Life } from "../../history/history.js";
import type { Visible } from "../../history/picture.js";
import { NOBODY } from "../../history/subset.js";

/** What one client held in each frame of history. */
export interface Sight {
  readonly at: (frame: number) => Visible;
  has(life: Life, frame: number): boolean;
  readonly digests: Digests;
}

/** That of a client in a room with streamed types. For the other types it asks `schema`, which may hide nothing. */
export class StreamedSight implements Sight {
  readonly digests: Digests;
  private readonly frames = new Map<number, Visible>();
  private readonly nothing: Visible;

  constructor(
    private readonly history: History,
    private readonly schema: () => Sight | undefined,
  ) {
    this.nothing = history.tables.map(({ layout }) => layout.stream && NOBODY);
    this.digests = new Digests(history, this.at);
  }

  readonly at = (frame: number): Visible => {
    const streamed = this.frames.get(frame) ?? this.nothing;
    const others = this.schema()?.at(frame);
    return others ? streamed.map((subset, index) => subset ?? others[index]) : streamed;
  };

  has(life: Life, frame: number): boolean {
    return this.at(frame)[life.table.layout.index]?.has(life.slot) ?? true;
  }

  add(frame: number, streamed: Visible): void {
    forgetOldFrames(this.frames, this.history);
    this.frames.set(frame, streamed);
  }
}
