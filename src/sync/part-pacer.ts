import { takeAnswered } from "../server/ping-line.js";

/** The time that a part may add to its frame's journey, as a share of the gap between frames. */
const TARGET_DELAY = 0.4;
/** The first part is small, so that its round trip stands for that of an idle line. */
const FIRST_BYTES = 512;
const UNMEASURED_BYTES = 1024;
const MAX_UNMEASURED_PARTS = 4;
const MIN_BYTES = 256;
const MAX_BYTES = 48 * 1024;
/** Jitter only adds to a round trip, so the best of a few is believed. */
const SAMPLES = 4;
/** A receipt that is this late means that the line is full or has stalled. */
const LATE_MS = 60;
/** After this long with no receipt, the line is measured afresh. */
const FORGET_MS = 10_000;

/** Sizes the parts of large payloads to one connection's line, by how much each part delays its own receipt. */
export class PartPacer {
  private unanswered: { nonce: number; bytes: number; sentMs: number }[] = [];
  private samples: { bytes: number; roundTripMs: number }[] = [];
  private idleTripMs = Infinity;
  private heardMs = 0;

  /** How many bytes may go with this frame. */
  allowance(nowMs: number, frameGapMs: number): number {
    const [oldest] = this.unanswered;
    if (!oldest && nowMs - this.heardMs > FORGET_MS) {
      this.samples = [];
      this.idleTripMs = Infinity;
    }
    if (this.samples.length === 0) {
      if (!oldest) return FIRST_BYTES;
      return this.unanswered.length < MAX_UNMEASURED_PARTS ? UNMEASURED_BYTES : 0;
    }
    if (oldest && nowMs - oldest.sentMs > this.idleTripMs + LATE_MS) return 0;
    const targetMs = TARGET_DELAY * frameGapMs;
    const fitting = this.samples.map(
      ({ bytes, roundTripMs }) => bytes * Math.min(2, targetMs / Math.max(1, roundTripMs - this.idleTripMs)),
    );
    return Math.floor(Math.min(MAX_BYTES, Math.max(MIN_BYTES, ...fitting)));
  }

  /** Notes a part, whose stamp asks for a pong with this nonce. */
  sent(nonce: number, bytes: number, nowMs: number): void {
    this.unanswered.push({ nonce, bytes, sentMs: nowMs });
  }

  /** A pong that answers no part is ignored. */
  pong(nonce: number, nowMs: number): void {
    const part = takeAnswered(this.unanswered, nonce);
    if (!part) return;
    const roundTripMs = nowMs - part.sentMs;
    this.heardMs = nowMs;
    this.idleTripMs = Math.min(this.idleTripMs, roundTripMs);
    if (this.samples.push({ bytes: part.bytes, roundTripMs }) > SAMPLES) this.samples.shift();
  }
}
