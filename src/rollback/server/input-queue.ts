import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import { MAX_AHEAD_MS, MAX_LATE_MS } from "../wire.js";

/** A player who has given nothing for this long has a hidden tab or a dead link, and must not run on. */
const MAX_REPEAT_MS = 1000;

/** Why an input was not queued. */
export type InputRefusal = "late-input" | "repeated-input" | "future-input";

/** One client's inputs, in order of tick. A late one cannot change its own tick, so it acts in the next that is free. */
export class InputQueue {
  private readonly waiting: { tick: number; words: InputWords }[] = [];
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

  /**
   * The input to use in a tick, after `held`. Call it for every tick, so that the queue drains.
   * Of a backlog, each press and release gets a tick, in order and with its own sticks. The rest is passed over.
   */
  take(tick: number, held: InputWords): InputWords | undefined {
    const { buttons } = this.codec;
    let taken: InputWords | undefined;
    while (this.waiting[0]?.tick <= tick) {
      taken = this.waiting.shift()?.words;
      this.takenAtTick = tick;
      if (taken?.some((code, word) => (code ^ held[word]) & buttons[word])) break;
    }
    return taken;
  }

  /** Whether the held input has been repeated for long enough. */
  isSilent(tick: number): boolean {
    return tick - this.takenAtTick > this.repeatTicks;
  }
}
