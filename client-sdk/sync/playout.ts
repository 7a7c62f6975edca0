import type { NetcodeDefinition } from "../../src/definition/definition.js";
import { MAX_EXTRAPOLATE_MS } from "../../src/definition/tracked-type.js";
import type { Frame, History } from "../../src/history/history.js";
import { viewAt } from "../../src/history/picture.js";
import { FRACTIONS } from "../../src/wire/packet.js";
import { quantiseTime } from "../../src/wire/stamp.js";
import type { View } from "../../src/wire/view.js";

/** Short enough to follow a route change within three seconds. */
const WINDOW_MS = 2000;
const MIN_SAMPLES = 8;
/** The latest few frames are taken for stalls. Waiting for those would cost more than they do. */
const STALL_SHARE = 0.02;
/** A lull in the jitter is believed slowly. A large drop is a new route, and is believed at once. */
const FORGET_RATE = 0.001;
/** Most of a render frame, which is how well an arrival can be dated. */
const MARGIN_MS = 12;
/** When the very latest frame is waited for, it is a margin in itself. It gets less on top, and is forgotten sooner. */
const WORST_MARGIN_MS = 4;
const WORST_FORGET_RATE = 0.01;
/** Until a second frame shows how far apart they come. */
const FIRST_DELAY_MS = 70;
/** A change of speed that nobody sees, and the most that is used, for errors from SMALL_MS up. */
const GENTLE_RATE = 0.02;
const FAST_RATE = 0.2;
const SMALL_MS = 25;
const JUMP_MS = 400;
/**
 * The server's limit on the delay holds for the frames of this long. It forgives a moment over it, so the picture has
 * this long to catch up smoothly, and this share of the time. Past that it skips.
 */
const LIMIT_MS = 400;
const OVER_LIMIT_SHARE = 0.1;

interface Arrival {
  atMs: number;
  frameMs: number;
  /** The local clock minus the frame's time. */
  lateMs: number;
  /** The same for the frame before, at the last moment that it was the newest. The picture must lag this much. */
  neededMs: number;
}

/** Moves a value towards a target by at most `step`. */
export const approach = (value: number, target: number, step: number): number =>
  Math.max(value - step, Math.min(value + step, target));

const nthLargest = (values: number[], share: number) =>
  values.sort((a, b) => b - a)[Math.min(values.length - 1, Math.ceil(values.length * share))];

/** Chooses the moment to draw: as late as the link's jitter demands, at a steady speed, and never backwards. */
export class Playout {
  /** How far behind arriving frames the picture runs. */
  delayMs = 0;
  jitterMs = 0;
  /** True if the picture should have moved past the newest frame. */
  starved = false;
  /** Set while a second lane saves stalls. Those that remain are short, and are worth waiting for. */
  waitsForStalls = false;
  /** The moment that is due, on the server's timeline. It runs on while starved. */
  timeMs = 0;
  private readonly arrivals: Arrival[] = [];
  private newest = { number: -1, timeMs: 0 };
  private lateMs = 0;
  private safeMs = -Infinity;
  /** The local clock minus `timeMs`, and what that should become. */
  private offsetMs = 0;
  private targetMs = 0;
  private drawnMs = 0;
  /** The least by which a recent frame was behind the local clock, and how long the delay has been too long for it. */
  private earliestMs = Infinity;
  private overLimitMs = 0;

  constructor(
    private readonly history: History,
    private readonly game: NetcodeDefinition,
  ) {}

  /**
   * History must hold a frame. `elapsedMs` is `realMs` at the room's pace. `fitDelayMs` leaves a shot within the server's rewind cap, and `maxDelayMs` is
   * the most that the server lets a view trail the newest frame.
   */
  advance(clockMs: number, elapsedMs: number, realMs: number, fitDelayMs: number, maxDelayMs: number): void {
    const newest = this.history.newest as Frame;
    if (newest.number !== this.newest.number) this.measure(newest, clockMs, elapsedMs, fitDelayMs);
    const limitMs = this.earliestMs + maxDelayMs;
    const targetMs = Math.min(this.targetMs, limitMs);
    const sizeMs = Math.abs(targetMs - this.offsetMs);
    const isOver = this.offsetMs > limitMs;
    const overMs = this.overLimitMs + (isOver ? realMs : -realMs * OVER_LIMIT_SHARE);
    this.overLimitMs = Math.max(0, Math.min(2 * LIMIT_MS, overMs));
    const jumps = this.arrivals.length < 3 || sizeMs > JUMP_MS;
    const rate = sizeMs > SMALL_MS || isOver ? FAST_RATE : GENTLE_RATE;
    this.offsetMs = approach(this.offsetMs, targetMs, jumps ? sizeMs : elapsedMs * rate);
    if (this.overLimitMs > LIMIT_MS) this.offsetMs = Math.min(this.offsetMs, limitMs);
    this.timeMs = clockMs - this.offsetMs;
    this.delayMs = this.offsetMs - this.lateMs;
    this.starved = this.timeMs > newest.timeMs;
  }

  /** Forgets the link's past, and settles at once on what the next frames show. */
  restart(): void {
    this.arrivals.length = 0;
    this.newest.number = -1;
    this.safeMs = -Infinity;
    this.earliestMs = Infinity;
  }

  /** What to draw, quantised as it will be reported. Without `interpolate`, the newest frame. */
  view(interpolate: boolean): Omit<View, "aheadMs"> {
    const newest = this.history.newest as Frame;
    const mayExtrapolate = this.game.extrapolates && newest.number > 0;
    const dueMs = interpolate
      ? Math.min(this.timeMs, newest.timeMs + (mayExtrapolate ? MAX_EXTRAPOLATE_MS : 0))
      : newest.timeMs;
    this.drawnMs = Math.max(this.drawnMs, dueMs);
    const { frame, fraction } = viewAt(this.history, this.drawnMs);
    const overMs = quantiseTime(Math.max(0, this.drawnMs - newest.timeMs));
    return { frame, fraction: Math.min(FRACTIONS - 1, Math.round(fraction * FRACTIONS)) / FRACTIONS, overMs };
  }

  private measure(newest: Frame, clockMs: number, elapsedMs: number, fitDelayMs: number): void {
    const { arrivals, waitsForStalls } = this;
    const lateMs = clockMs - Math.min(elapsedMs / 2, MARGIN_MS) - newest.timeMs;
    const before = this.newest;
    this.newest = { number: newest.number, timeMs: newest.timeMs };
    if (before.number < 0) {
      this.lateMs = lateMs;
      this.targetMs = lateMs + (this.game.interpolationDelayMs ?? FIRST_DELAY_MS);
      return;
    }
    arrivals.push({ atMs: clockMs, frameMs: newest.timeMs, lateMs, neededMs: clockMs - elapsedMs - before.timeMs });
    while (arrivals.length > MIN_SAMPLES && arrivals[0].atMs < clockMs - WINDOW_MS) arrivals.shift();

    this.earliestMs = Math.min(
      ...arrivals.map(({ atMs, frameMs }) => (atMs < clockMs - LIMIT_MS ? Infinity : atMs - frameMs)),
    );
    const needed = arrivals.map((arrival) => arrival.neededMs);
    const usualMs = nthLargest(needed, 0.5);
    const recentMs = nthLargest(needed, waitsForStalls ? 0 : STALL_SHARE);
    const forgetRate = waitsForStalls ? WORST_FORGET_RATE : FORGET_RATE;
    const rememberedMs = this.safeMs - (newest.timeMs - before.timeMs) * forgetRate;
    const safeMs = rememberedMs > recentMs && rememberedMs < recentMs + SMALL_MS ? rememberedMs : recentMs;
    this.safeMs = safeMs;
    this.lateMs = nthLargest(
      arrivals.map((arrival) => arrival.lateMs),
      0.5,
    );
    this.jitterMs = safeMs - usualMs;
    const fixedMs = this.game.interpolationDelayMs;
    const wantedMs = safeMs + (waitsForStalls ? WORST_MARGIN_MS : MARGIN_MS);
    this.targetMs =
      fixedMs === undefined
        ? Math.max(usualMs + MARGIN_MS, Math.min(wantedMs, this.lateMs + fitDelayMs))
        : this.lateMs + fixedMs;
  }
}
