import { countDue, MAX_LATE_MS } from "../../prediction/timed-inputs.js";
import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import type { InputField } from "../../wire/input-field.js";

function fits(field: InputField, value: unknown): boolean {
  try {
    return !Number.isNaN(field.encode(value));
  } catch {
    // A client can send an object that cannot be turned into a number.
    return false;
  }
}

interface Change<Note> {
  /** All are due at once. */
  readonly tick: 0;
  readonly words: InputWords;
  readonly note: Note;
}

/**
 * The controls of a client that says when they change, at any rate. It gives one input a tick, and each press and
 * release gets a tick of its own.
 */
export class HeldInput<Note> {
  private readonly waiting: Change<Note>[] = [];
  private readonly maxWaiting: number;
  private readonly holdTicks: number;
  private ticks = 0;
  /** By field, the last tick of what was set. Empty where controls are held until they change. */
  private readonly lastTicks = new Map<string, number>();

  constructor(
    private readonly codec: InputCodec<unknown>,
    tickMs: number,
    holdMs: number,
    private held: InputWords,
  ) {
    this.maxWaiting = Math.max(2, Math.round(MAX_LATE_MS / tickMs));
    this.holdTicks = Math.ceil(holdMs / tickMs);
  }

  /** A field that is left out or invalid stays as it was. `note` comes back with the input that this makes. */
  set(values: object, note: Note, onInvalid: () => void): void {
    const { codec, waiting } = this;
    const last = waiting.at(-1);
    const before = last ? codec.repeat(last.words) : this.held;
    const merged = codec.decode(before) as Record<string, unknown>;
    const names = Object.keys(values);
    if (names.length > 0 && !names.some((name) => Object.hasOwn(merged, name))) onInvalid();
    for (const { name, field } of codec.places) {
      const value = (values as Record<string, unknown>)[name];
      if (value === undefined) continue;
      if (!fits(field, value)) {
        onInvalid();
        continue;
      }
      merged[name] = value;
      if (!field.holds && this.holdTicks < Infinity) this.lastTicks.set(name, this.ticks + this.holdTicks);
    }
    const words = codec.quantise(merged, before);
    // Only the newest of a run of sticks and aims counts, so a flood of them cannot push a press out.
    if (last && !this.isPress(waiting.length - 1)) waiting.pop();
    if (waiting.push({ tick: 0, words, note }) > this.maxWaiting) waiting.shift();
  }

  /** The note is absent if nothing has changed since the last tick. */
  take(): { words: InputWords; note?: Note } {
    this.ticks++;
    if (this.waiting.length === 0) this.expire();
    const { codec, waiting, held } = this;
    const change = waiting.splice(0, countDue(waiting, 0, held, codec.buttons)).at(-1);
    if (change) this.held = codec.repeat(change.words);
    return change ?? { words: held };
  }

  private expire(): void {
    const { codec, lastTicks } = this;
    for (const [name, lastTick] of lastTicks) {
      if (lastTick >= this.ticks) continue;
      lastTicks.delete(name);
      // A field that is left out is neutral.
      this.held = codec.quantise({ ...(codec.decode(this.held) as object), [name]: undefined }, this.held);
    }
  }

  private isPress(index: number): boolean {
    const { codec, waiting } = this;
    const before = index > 0 ? codec.repeat(waiting[index - 1].words) : this.held;
    return waiting[index].words.some((code, word) => (code ^ before[word]) & codec.buttons[word]);
  }
}
