import type { InputWords } from "../../wire/input-codec.js";

/** A client earns one input a tick, and may save up this much for after a stall. */
const BANK_MS = 250;
/** The most inputs and actions that wait. Past it, the oldest inputs are skipped and the oldest actions run. */
export const MAX_QUEUED = 1024;

/** Inputs for this long may also wait in an overloaded room, since they were sent before the client heard of that. */
const OVERLOAD_MS = 1000;
/** What is left of a backlog that the bank could not clear. */
const TRIMMED_INPUTS = 2;
/** Credit that goes unused for this long, while inputs flow, is a route change or a hitch. It lapses. */
const LAPSE_MS = 500;
const FLOWING = 0.9;
/** After this long without an input, the next starts a new stream. */
const IDLE_MS = 1000;

export interface QueueSink<Input, Action> {
  /** `number` counts the session's inputs from 1. */
  apply(input: Input, number: number): void;
  /** A tick that has no input of its own takes the last one's held controls. */
  repeat(last: Input, words: InputWords, number: number): void;
  applyNeutral(): void;
  skipped(): void;
  run(action: Action): void;
}

/** One client's inputs and actions, between their arrival and their tick. */
export interface PlayerQueue<Input, Action> {
  /** Inputs applied or skipped, and inputs waiting. */
  readonly dealtWith: number;
  readonly length: number;
  /** The number of the input that the last step stood for. */
  readonly slot: number;
  /** How far the step that is being taken trails the room's tick, as it does while a backlog clears. */
  readonly trailingTicks: number;
  pushInput(input: Input, nowMs: number): void;
  pushAction(action: Action): void;
  /** `owedTicks` is how many more ticks the room is about to run, as it catches up. `rate` is the pace of its time. */
  tick(nowMs: number, owedTicks: number, rate: number): void;
  /** Runs the actions that no input is ahead of. */
  runActions(): void;
  /** Ends the stream. Its inputs are dropped, and the actions among them run. */
  flush(): void;
  /** The least time that an input has waited since the last call, or by how much one missed its tick. */
  takeSlackMs(): number | undefined;
}

type Entry<Input, Action> = { input: Input; arrivedMs: number } | { action: Action };

/** Applies one client's inputs once and in order, never faster than time passes, with its actions in between. */
export class InputQueue<Input, Action> implements PlayerQueue<Input, Action> {
  dealtWith = 0;
  length = 0;
  private readonly entries: Entry<Input, Action>[] = [];
  private readonly bank: number;
  private credit = 0;
  private idleTicks = Number.POSITIVE_INFINITY;
  private isNewStream = false;
  private slackMs: number | undefined;
  private readonly window = { ticks: 0, applied: 0, leastCredit: Number.POSITIVE_INFINITY };

  constructor(
    private readonly tickMs: number,
    private readonly sink: QueueSink<Input, Action>,
  ) {
    this.bank = Math.max(2, Math.round(BANK_MS / tickMs));
  }

  get slot(): number {
    return this.dealtWith;
  }

  get trailingTicks(): number {
    return this.credit;
  }

  pushInput(input: Input, nowMs: number): void {
    this.isNewStream ||= this.idleTicks * this.tickMs > IDLE_MS;
    this.idleTicks = 0;
    this.length++;
    this.push({ input, arrivedMs: nowMs });
  }

  pushAction(action: Action): void {
    if (this.length === 0) this.sink.run(action);
    else this.push({ action });
  }

  tick(nowMs: number, owedTicks: number, rate: number): void {
    const { window, sink } = this;
    // A new stream keeps only the credit that it needs now, and leaves one input waiting as a cushion against jitter.
    if (this.isNewStream) this.credit = Math.min(this.credit, this.length - 2);
    this.isNewStream = false;
    this.credit++;
    this.idleTicks++;
    while (this.credit > 0 && this.length > 0) {
      this.credit--;
      window.applied++;
      const { input, arrivedMs } = this.take();
      const slackMs = (nowMs - arrivedMs) * rate - this.credit * this.tickMs;
      // While the room catches up, a wait says nothing of the client's pace.
      if (owedTicks === 0) this.slackMs = Math.min(slackMs, this.slackMs ?? slackMs);
      sink.apply(input, this.dealtWith);
      this.runActions();
    }
    if (this.credit > this.bank) {
      this.credit--;
      sink.applyNeutral();
    }
    if (this.length > this.bank + (rate < 1 ? OVERLOAD_MS / this.tickMs : owedTicks)) this.skipTo(TRIMMED_INPUTS);

    window.leastCredit = Math.min(window.leastCredit, this.credit);
    if (++window.ticks * this.tickMs < LAPSE_MS) return;
    if (window.applied >= FLOWING * window.ticks) this.credit -= Math.max(0, window.leastCredit);
    window.ticks = window.applied = 0;
    window.leastCredit = Number.POSITIVE_INFINITY;
  }

  flush(): void {
    while (this.length > 0) {
      this.take();
      this.runActions();
    }
  }

  takeSlackMs(): number | undefined {
    const { slackMs } = this;
    this.slackMs = undefined;
    return slackMs;
  }

  private skipTo(length: number): void {
    while (this.length > length) {
      this.take();
      this.sink.skipped();
      this.runActions();
    }
  }

  private push(entry: Entry<Input, Action>): void {
    if (this.entries.push(entry) > MAX_QUEUED) this.skipTo(this.length - 1);
  }

  /** The first entry is always an input, because actions at the front have run. */
  private take(): { input: Input; arrivedMs: number } {
    this.length--;
    this.dealtWith++;
    return this.entries.shift() as { input: Input; arrivedMs: number };
  }

  runActions(): void {
    const { entries } = this;
    while (entries.length > 0 && "action" in entries[0]) this.sink.run((entries.shift() as { action: Action }).action);
  }
}
