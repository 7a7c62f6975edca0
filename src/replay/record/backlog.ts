import type { ChunkLabel } from "../format/container.js";
import type { ListKind } from "./recording.js";

/** A run of frames or of inputs. */
export interface Run extends ChunkLabel {
  readonly raw: Uint8Array;
}

/** What happened during one run of frames. */
export interface Stretch {
  /** The number and the time of its first frame. */
  readonly frame: number;
  readonly fromMs: number;
  readonly runs: Run[];
  /** As JSON, since the game may go on to change a payload. */
  readonly entries: [kind: ListKind, text: string][];
  readonly players: Set<string>;
  bytes: number;
}

/** Half of what may wait for a sink, which gets all of this at once. */
const MAX_BYTES = 32 * 1024 * 1024;

/** The last seconds of a match, kept in memory for a recording that has yet to start. */
export class Backlog {
  /** Oldest first. The last is still growing. */
  readonly stretches: Stretch[] = [];

  constructor(private readonly lengthMs: number) {
    // For what comes before the first frame, such as a marker in `onCreate`.
    this.open(0, 0);
  }

  /** Call at the first frame of each run. */
  open(frame: number, fromMs: number): void {
    const { stretches } = this;
    stretches.push({ frame, fromMs, runs: [], entries: [], players: new Set(), bytes: 0 });
    let bytes = stretches.reduce((sum, stretch) => sum + stretch.bytes, 0);
    while (stretches.length > 1 && (stretches[1].fromMs <= fromMs - this.lengthMs || bytes > MAX_BYTES)) {
      bytes -= (stretches.shift() as Stretch).bytes;
    }
  }

  addRun(run: Run): void {
    this.grow(run.raw.length)?.runs.push(run);
  }

  addEntry(kind: ListKind, text: string): void {
    this.grow(text.length)?.entries.push([kind, text]);
  }

  addPlayer(id: string): void {
    this.stretches.at(-1)?.players.add(id);
  }

  private grow(bytes: number): Stretch | undefined {
    const stretch = this.stretches.at(-1);
    if (stretch) stretch.bytes += bytes;
    return stretch;
  }
}
