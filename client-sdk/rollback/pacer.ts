import type { MatchOptions } from "./api.js";
import type { Downlink } from "./downlink.js";

/** Three seconds of pings. */
const SAMPLES = 30;
/** For what no sample shows: a late server timer, or jitter a little beyond the worst so far. */
const SAFETY_MS = 4;
/** A longer render frame is a hitch, and not a frame rate to plan for. */
const LONGEST_FRAME_MS = 100;
/** The most that a tick is stretched or squeezed to follow small errors. */
const MAX_SLEW = 0.03;
/** Beyond this many ticks from its place the clock hurries, and beyond a second it jumps. */
const SLEW_TICKS = 2;

/** The worst of a link's recent delays, leaving out stalls: covering those would cost input delay all the time. */
class WorstDelay {
  private readonly samples: number[] = [];
  valueMs = Number.NaN;

  add(sampleMs: number): void {
    if (this.samples.push(sampleMs) > SAMPLES) this.samples.shift();
    const sorted = Float64Array.from(this.samples).sort();
    const low = sorted[sorted.length >> 2];
    const high = sorted[(sorted.length * 3) >> 2];
    const fenceMs = high + 1.5 * (high - low) + SAFETY_MS;
    const usualMs = sorted.findLast((value) => value <= fenceMs) as number;
    // Three slow samples in a row are a slower link, and not a stall.
    this.valueMs = Math.max(usualMs, Math.min(...this.samples.slice(-3))) + SAFETY_MS;
  }
}

/**
 * Decides which tick to show and which inputs to send. Each delay is measured from one side's clock to the other's,
 * so the clocks need not agree, and the two directions need not be alike.
 */
export class Pacer {
  /** The tick to simulate up to, and in its fraction how far to blend. It never runs backwards. */
  clock = 0;
  /** Inputs are due up to this tick. */
  lastInputTick = 0;
  /** An input sent now would be too late for any earlier tick. */
  firstInputTick = 0;
  delayTicks: number;
  /** Undefined until the start is known. Negative after it. */
  startsInMs: number | undefined;
  /** The clock is held back, because the next confirmed tick is overdue. */
  isStarved = false;
  private readonly up = new WorstDelay();
  private readonly down = new WorstDelay();
  private frameMs = 1000 / 60;
  private wasPlaying: boolean | undefined;

  constructor(
    private readonly tickMs: number,
    private readonly limits: Required<MatchOptions>,
  ) {
    this.delayTicks = limits.inputDelayTicks;
  }

  /** A ping left at `sentMs`, was answered at `serverMs` on the server's clock, and was back at `heardMs`. */
  measure(sentMs: number, serverMs: number, heardMs: number): void {
    this.up.add(serverMs - sentMs);
    this.down.add(heardMs - serverMs);
  }

  /** Another match begins. What is known of the link still holds. */
  restart(): void {
    this.clock = this.lastInputTick = this.firstInputTick = 0;
    this.startsInMs = this.wasPlaying = undefined;
  }

  update(
    nowMs: number,
    elapsedMs: number,
    { timeline, latest, batchTicks }: Pick<Downlink<unknown>, "timeline" | "latest" | "batchTicks">,
    playing: boolean,
  ): void {
    const { startMs = Number.NaN, tickMs = this.tickMs } = timeline;
    const latestTick = latest.tick;
    const { maxPredictionTicks, inputDelayTicks } = this.limits;
    if (elapsedMs > 0) this.frameMs += (Math.min(elapsedMs, LONGEST_FRAME_MS) - this.frameMs) / 8;
    // The server's tick when an input sent now arrives, and the last tick that has surely reached us.
    const arrival = (nowMs + this.up.valueMs - startMs) / tickMs;
    const heard = (nowMs - this.down.valueMs - startMs) / tickMs;
    if (Number.isNaN(arrival)) {
      this.clock = Math.max(this.clock, latestTick);
      return;
    }
    this.startsInMs = (-(arrival + heard) / 2) * tickMs;

    // Whatever could not wait for the next render frame, even a slow one, must go in this one.
    const due = arrival + (1.25 * this.frameMs) / tickMs;
    const uncovered = due - heard - maxPredictionTicks;
    // It shrinks reluctantly, so that it does not flap.
    if (uncovered > this.delayTicks || uncovered < this.delayTicks - 1.5) {
      this.delayTicks = Math.max(inputDelayTicks, Math.ceil(uncovered));
    }
    // A spectator's tick waits for the rest of its batch.
    const target = playing ? due - this.delayTicks : heard - batchTicks + 1;
    const next = this.follow(target, elapsedMs / tickMs, playing);
    const limit = latestTick + (playing ? maxPredictionTicks : 0) + 0.9999;
    this.isStarved = next > limit;
    this.clock = Math.max(this.clock, Math.min(next, limit));
    this.firstInputTick = Math.floor(arrival) + 1;
    this.lastInputTick = Math.floor(Math.max(due, this.clock > 0 ? this.clock + this.delayTicks : 0));
  }

  private follow(target: number, elapsedTicks: number, playing: boolean): number {
    const error = target - this.clock - elapsedTicks;
    const jumps = this.wasPlaying !== playing || this.clock === 0 || error * this.tickMs > 1000;
    this.wasPlaying = playing;
    if (jumps) return target;
    const size = Math.abs(error);
    const rate = Math.min(MAX_SLEW, size * 0.05) + Math.max(0, size - SLEW_TICKS) * 0.25;
    const correction = Math.min(size, elapsedTicks * (error > 0 ? rate : Math.min(rate, 0.5)));
    return this.clock + elapsedTicks + Math.sign(error) * correction;
  }
}
