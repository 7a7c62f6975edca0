import { isMarker, type LanePacket, PIECE_BYTES, pieceCount } from "./lane-packet.js";

/** A piece that is further ahead than this is dropped, which bounds what waits to 256 KiB. */
export const MAX_EARLY_PIECES = 256;
/** A lead of less than this is jitter, or one TCP catching up a little faster than the other. */
const SAVED_MS = 50;

/** Delivers each message once and in order, from whichever lane brings it first. */
export class LaneReceiver {
  /** How often the second lane has been on time, and led the first by a stall. */
  saved = 0;
  /** Pieces that wait for an earlier one, by number. */
  readonly early = new Map<number, Uint8Array>();
  /** The number of the next piece that the first lane will bring, or -1 before the marker, and of the next that is due. */
  private count = -1;
  private due = 0;
  /** When the second lane first delivered, since the first last brought anything. */
  private ledMs = Infinity;
  /** Whether that delivery had stalled too, as in an outage. Its lead is then luck, and the picture froze anyway. */
  private hadStalled = false;

  /** `deliver` gets a message of the second lane, with a buffer of its own. */
  constructor(
    private readonly limitBytes: number,
    private readonly deliver: (bytes: Uint8Array) => void,
  ) {}

  /** Call with each message of the first lane. `pass` hands it on, and is not called for one that has been delivered. */
  first(bytes: ArrayLike<number>, nowMs: number, pass: () => void): void {
    if (nowMs - this.ledMs > SAVED_MS && !this.hadStalled) this.saved++;
    this.ledMs = Infinity;
    if (this.count >= 0) {
      const isNew = this.count >= this.due;
      this.advance((this.count += pieceCount(bytes.length, this.limitBytes)));
      if (isNew) pass();
    } else if (isMarker(bytes)) this.count = 0;
    else pass();
    this.drain(nowMs);
  }

  second({ first, pieces }: LanePacket, nowMs: number, isStalled: boolean): void {
    if (this.ledMs === Infinity) this.hadStalled = isStalled;
    for (const piece of pieces) {
      const ahead = first++ - this.due;
      const isUseful = ahead >= 0 && ahead < MAX_EARLY_PIECES && piece.length <= PIECE_BYTES;
      if (isUseful) this.early.set(first - 1, new Uint8Array(piece));
    }
    this.drain(nowMs);
  }

  private advance(to: number): void {
    while (this.due < to) this.early.delete(this.due++);
  }

  private drain(nowMs: number): void {
    while (this.count >= 0) {
      const { early, due } = this;
      let end = due;
      while (early.get(end)?.length === PIECE_BYTES) end++;
      const last = early.get(end);
      const wholeBytes = (end++ - due) * PIECE_BYTES;
      if (!last || wholeBytes >= this.limitBytes) return;
      const bytes = new Uint8Array(wholeBytes + last.length);
      for (let at = due; at < end; at++) bytes.set(early.get(at) as Uint8Array, (at - due) * PIECE_BYTES);
      this.advance(end);
      this.ledMs = Math.min(this.ledMs, nowMs);
      this.deliver(bytes);
    }
  }
}
