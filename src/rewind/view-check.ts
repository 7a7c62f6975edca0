import type { Latency } from "./latency.js";

/** What a client's delay needs beyond the gap between frames and the jitter. */
const DELAY_MARGIN_MS = 20;
/** Stands in for the jitter until that has been measured. */
const UNKNOWN_JITTER_MS = 100;
/** The limit is told in steps, so that it is seldom told. */
const DELAY_STEP_MS = 10;
/** A client has until this many pings later to meet a limit that has fallen. */
const TOLD_LIMITS = 3;
/**
 * A page has this long to read what its socket has, and this many render frames after its next packet. Chromium hands
 * a message to a page that is always busy two render frames late, and now and then three.
 */
const TIME_TO_READ_MS = 25;
const FRAMES_TO_READ = 2;
const BUSY_FRAMES_TO_READ = 3;
const BUSY_MS = 60;

/** A busy page is late for a moment. One is held back if it was late for this many of the last few receipts. */
const CHECKS = 5;
const LATE_TO_HOLD = 4;
const LATE_TO_RELEASE = 1;

/** How long a client with no inputs reports its views: at first, and after an old one. */
const REPORT_MS = 2000;

/** The longest interpolation delay that a link calls for, where a steady one would call for `baseMs`. */
export const longestDelayMs = ({ isKnown, spreadMs }: Latency, baseMs: number): number =>
  baseMs + DELAY_MARGIN_MS + (isKnown ? spreadMs : UNKNOWN_JITTER_MS);

/** The client had a frame by `atMs`, when it was allowed `maxDelayMs`. */
interface Receipt {
  readonly atMs: number;
  readonly frameMs: number;
  readonly maxDelayMs: number;
  renderFrames: number;
}

/**
 * Tells a page that holds back what arrives from a slow link, a slow display or a slow server, by the order of the
 * stream and not by a view's age. Whatever an honest client draws after it has had a frame trails that frame by at
 * most `maxDelayMs`, which it has been told. No stall in either direction can change that order.
 */
export class ViewCheck {
  /** The longest interpolation delay that this client may choose. */
  maxDelayMs = 0;
  private isHeld = false;
  /** Whether each of the last checks found the page late. */
  private readonly checks: boolean[] = [];
  /** The newest receipt, and the one that the next render frame must honour. */
  private latest: Receipt | undefined;
  private due: Receipt | undefined;
  private readonly toldMs: number[] = [];
  private reportUntilMs: number | undefined;

  constructor(private readonly latency: Latency) {}

  get inDoubt(): boolean {
    return this.checks.includes(true);
  }

  /** Call for each stamp. `baseMs` is the delay that the room's frames call for on a steady link. */
  allow(baseMs: number): void {
    const delayMs = longestDelayMs(this.latency, baseMs);
    // It is kept until it is a whole step too long, so that it does not waver between two.
    if (delayMs > this.maxDelayMs || delayMs < this.maxDelayMs - 1.5 * DELAY_STEP_MS) {
      this.maxDelayMs = Math.ceil(delayMs / DELAY_STEP_MS) * DELAY_STEP_MS;
    }
  }

  /** Whether a client that sends no inputs should report its views, since its actions may be too few to judge by. */
  wantsViews(nowMs: number): boolean {
    return this.inDoubt || nowMs < (this.reportUntilMs ??= nowMs + REPORT_MS);
  }

  /** A new connection has none of the old one's frames. What is known of the client stays. */
  restart(): void {
    this.latest = this.due = this.reportUntilMs = undefined;
  }

  /** Call as each ping goes out. */
  asked(): void {
    if (this.toldMs.push(this.maxDelayMs) > TOLD_LIMITS) this.toldMs.shift();
  }

  received(frameMs: number, nowMs: number): void {
    this.latest = { atMs: nowMs, frameMs, maxDelayMs: Math.max(this.maxDelayMs, ...this.toldMs), renderFrames: 0 };
  }

  /** Call for each render frame that a packet shows to have been drawn after the packet before was sent. */
  drawn(shownMs: number, nowMs: number): void {
    const { due, checks } = this;
    if (!due) return;
    const sinceMs = nowMs - due.atMs;
    if (++due.renderFrames < (sinceMs > BUSY_MS ? BUSY_FRAMES_TO_READ : FRAMES_TO_READ) || sinceMs < TIME_TO_READ_MS)
      return;
    this.due = undefined;
    if (checks.push(shownMs < due.frameMs - Math.max(due.maxDelayMs, this.maxDelayMs)) > CHECKS) checks.shift();
    this.isHeld = checks.filter(Boolean).length >= (this.isHeld ? LATE_TO_RELEASE + 1 : LATE_TO_HOLD);
  }

  /** Call after each packet that held a view. The first after a receipt may hold render frames from before it. */
  endPacket(): void {
    if (this.due) return;
    this.due = this.latest;
    this.latest = undefined;
  }

  /** How old a view may be when it is used. Call it as the view arrives, `ageMs` old. */
  maxAgeMs(ageMs: number, nowMs: number): number {
    const explainedMs = this.latency.pingMs + this.maxDelayMs + TIME_TO_READ_MS;
    if (ageMs > explainedMs) this.reportUntilMs = nowMs + REPORT_MS;
    return this.isHeld ? explainedMs : Number.POSITIVE_INFINITY;
  }
}
