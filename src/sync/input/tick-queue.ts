import { MAX_LATE_MS, TimedInputs } from "../../prediction/timed-inputs.js";
import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import { MAX_QUEUED, type PlayerQueue, type QueueSink } from "./input-queue.js";

/** Inputs that keep coming off their ticks for this long show a new route or a hitch, and not a stall. */
const SHIFT_MS = 100;
const LEAST_SHIFT_TICKS = 3;
/** A client's pacer shortens a wait of up to this by itself. */
const MAX_EARLY_MS = 250;
/** An input that is given its tick anew waits for this many, against jitter. */
const CUSHION_TICKS = 1;

type Entry<Input, Action> = Waiting<Input> | { action: Action };

interface Waiting<Input> {
  readonly input: Input;
  readonly number: number;
  readonly arrivedMs: number;
  isRefused: boolean;
}

/**
 * One client's inputs in a room where inputs move shared entities. Each has its own tick, and every tick has one input, by the
 * rules of rollback for late and missing ones. Actions run in between, once and in order.
 */
export class TickQueue<Input extends { words: InputWords }, Action> implements PlayerQueue<Input, Action> {
  dealtWith = 0;
  length = 0;
  /** The number of the input that the last tick was meant for. */
  slot = 0;
  readonly trailingTicks = 0;
  private timed: TimedInputs;
  private readonly entries: Entry<Input, Action>[] = [];
  /** Since the last tick. */
  private arrived: Waiting<Input>[] = [];
  /** The last input that was used. Undefined until a stream has begun. */
  private last: Input | undefined;
  private isNewStream = true;
  /** For each recent tick before which inputs came, how many ticks early the first of them was. */
  private leads: number[] = [];
  private slackMs: number | undefined;

  constructor(
    private readonly codec: InputCodec<unknown>,
    private readonly tickMs: number,
    private readonly sink: QueueSink<Input, Action>,
  ) {
    this.timed = new TimedInputs(codec, tickMs);
  }

  pushInput(input: Input, nowMs: number): void {
    const waiting = { input, number: this.dealtWith + ++this.length, arrivedMs: nowMs, isRefused: false };
    this.arrived.push(waiting);
    if (this.entries.push(waiting) > MAX_QUEUED) this.flush();
  }

  pushAction(action: Action): void {
    if (this.entries.length === 0) this.sink.run(action);
    else if (this.entries.push({ action }) > MAX_QUEUED) this.flush();
  }

  tick(nowMs: number, owedTicks: number, rate: number): void {
    const { timed, codec, sink, last } = this;
    this.slot++;
    if (this.arrived.length > 0) this.admit(nowMs, owedTicks, rate);
    const held = last ? codec.repeat(last.words) : codec.initial;
    const queued = timed.length;
    timed.take(this.slot, held);
    const input = this.takeInputs(queued - timed.length);
    if (input) sink.apply((this.last = input), this.slot);
    else if (last && !timed.isSilent(this.slot)) sink.repeat(last, held, this.slot);
    else {
      this.last = undefined;
      sink.applyNeutral();
    }
  }

  /** Call at the end of a tick, so that an action finds the world as its player last predicted it. */
  runActions(): void {
    const { entries } = this;
    while (entries.length > 0 && "action" in entries[0]) this.sink.run((entries.shift() as { action: Action }).action);
  }

  flush(): void {
    this.dealtWith += this.length;
    this.length = 0;
    this.timed = new TimedInputs(this.codec, this.tickMs);
    this.arrived = [];
    this.last = undefined;
    this.isNewStream = true;
    for (const entry of this.entries.splice(0)) if ("action" in entry) this.sink.run(entry.action);
  }

  takeSlackMs(): number | undefined {
    const { slackMs } = this;
    this.slackMs = undefined;
    return slackMs;
  }

  private admit(nowMs: number, owedTicks: number, rate: number): void {
    const { arrived, tickMs } = this;
    this.arrived = [];
    this.shift(arrived[0].number - this.slot, arrived[arrived.length - 1].number - this.slot);
    for (const waiting of arrived) {
      const { number, input, arrivedMs } = waiting;
      waiting.isRefused = this.timed.offer(number, input.words, this.slot - 1) !== undefined;
      const slackMs = (nowMs - arrivedMs) * rate + (number - this.slot) * tickMs;
      // While the room catches up, a wait says nothing of the client's pace.
      if (owedTicks === 0) this.slackMs = Math.min(slackMs, this.slackMs ?? slackMs);
    }
  }

  /** Gives the inputs other ticks if they no longer fit theirs. That never buys a step, since each tick has one. */
  private shift(firstLead: number, lastLead: number): void {
    const { tickMs } = this;
    const count = Math.max(LEAST_SHIFT_TICKS, Math.round(SHIFT_MS / tickMs));
    const leads = (this.leads = [...this.leads.slice(1 - count), firstLead]);
    let lead: number | undefined;
    if (this.isNewStream || lastLead * tickMs <= -MAX_LATE_MS) lead = lastLead;
    else if (leads.length < count) return;
    else if (Math.max(...leads) < 0) lead = Math.max(...leads);
    else if (Math.min(...leads) * tickMs > MAX_EARLY_MS) lead = Math.min(...leads);
    if (lead === undefined) return;
    this.slot += lead - CUSHION_TICKS;
    this.isNewStream = false;
    this.leads = [];
  }

  /** Deals with that many inputs, and with those among and after them that were refused. Returns the last. */
  private takeInputs(count: number): Input | undefined {
    const { entries, sink } = this;
    let taken: Input | undefined;
    for (let left = count; entries.length > 0; ) {
      const entry = entries[0];
      if (left === 0 && (taken || "action" in entry || !entry.isRefused)) break;
      entries.shift();
      if ("action" in entry) {
        sink.run(entry.action);
        continue;
      }
      this.length--;
      this.dealtWith++;
      if (entry.isRefused) sink.skipped();
      else if (--left === 0) taken = entry.input;
      if (!taken) this.runActions();
    }
    return taken;
  }
}
