import type { InputCodec, InputWords } from "../wire/input-codec.js";

/** How far ahead of the server an input may be. It bounds a player's queue, and so the playable round trip. */
export const MAX_AHEAD_MS = 2000;
/** Covers one TCP retransmission. A blow that lands later than this is no longer the one that was meant. */
export const MAX_LATE_MS = 250;
/** A player who has given nothing for this long has a hidden tab or a dead link, and must not run on. */
const MAX_REPEAT_MS = 1000;

/** Why an input was not queued. */
export type InputRefusal = "late-input" | "repeated-input" | "future-input";

interface Timed {
  readonly tick: number;
  readonly words: InputWords;
}

/**
 * How many waiting inputs a tick deals with, after `held`. It uses the last of them.
 * Of a backlog, each press and release gets a tick, in order and with its own sticks. The rest is passed over.
 */
export function countDue(
  waiting: readonly Timed[],
  tick: number,
  held: InputWords,
  buttons: readonly number[],
): number {
  let count = 0;
  while (waiting[count]?.tick <= tick) {
    if (waiting[count++].words.some((code, word) => (code ^ held[word]) & buttons[word])) break;
  }
  return count;
}

/** One client's inputs, in order of tick. A late one cannot change its own tick, so it acts in the next that is free. */
export class TimedInputs {
  private readonly waiting: Timed[] = [];
  private readonly lateTicks: number;
  private readonly aheadTicks: number;
  private readonly repeatTicks: number;
  private newestTick = 0;
  private takenAtTick = -Infinity;

  constructor(
    private readonly codec: InputCodec<unknown>,
    tickMs: number,
  ) {
    const ticksIn = (ms: number) => Math.ceil(ms / tickMs - 1e-6);
    this.lateTicks = ticksIn(MAX_LATE_MS);
    this.aheadTicks = ticksIn(MAX_AHEAD_MS);
    this.repeatTicks = ticksIn(MAX_REPEAT_MS);
  }

  get length(): number {
    return this.waiting.length;
  }

  offer(tick: number, words: InputWords, simulatedTick: number): InputRefusal | undefined {
    if (tick <= simulatedTick - this.lateTicks) return "late-input";
    if (tick <= this.newestTick) return "repeated-input";
    if (tick > simulatedTick + this.aheadTicks) return "future-input";
    this.waiting.push({ tick, words });
    this.newestTick = tick;
    return undefined;
  }

  /** The input to use in a tick, after `held`. Call it for every tick, so that the queue drains. */
  take(tick: number, held: InputWords): InputWords | undefined {
    const count = countDue(this.waiting, tick, held, this.codec.buttons);
    if (count === 0) return undefined;
    this.takenAtTick = tick;
    return this.waiting.splice(0, count)[count - 1].words;
  }

  /** Whether the held input has been repeated for long enough. */
  isSilent(tick: number): boolean {
    return tick - this.takenAtTick > this.repeatTicks;
  }
}
