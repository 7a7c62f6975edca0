import { mix } from "../base/hash.js";
import type { Frame } from "../history/history.js";
import type { PingLine } from "../server/ping-line.js";

/** Pings are this far apart, and up to the spread more, so that they cannot keep missing a regular stall. */
const PING_EVERY_MS = 135;
const PING_SPREAD_MS = 100;
/** After this many pings that did not cross a network, the socket is tried only now and then. */
const NEAR_PINGS = 5;
const RETRY_EVERY = 25;
/** After this many that did, that is checked only while the client is in doubt. */
const FAR_PINGS = 3;
/** A socket may answer only the last of two pings. With no page to answer instead, the first is given up after this. */
const GIVE_UP_MS = 5000;

/** A ping that follows a frame. Its answer is a receipt for that frame. */
export interface Ping {
  readonly frame: number;
  readonly frameMs: number;
  readonly askedMs: number;
  readonly nonce: number;
  /** Whether the stamp asks the page for a pong, and whether the socket is asked. */
  readonly byPage: boolean;
  readonly bySocket: boolean;
}

/**
 * Pings one connection. A browser answers its socket's pings below the page, where no script can delay them, so they
 * are preferred. The page is asked where the socket cannot be, or where something nearby answers for it.
 */
export class Pinger {
  /** One at a time, so a stall of any length spoils one sample. */
  private open: Ping | undefined;
  private dueMs = Number.NEGATIVE_INFINITY;
  private count = 0;
  /** How many of the socket's latest answers in a row came from afar or, if negative, did not. */
  private run = 0;

  constructor(
    private readonly line: PingLine,
    private readonly answered: (ping: Ping, heldMs: number) => void,
  ) {}

  /** The ping that goes with this frame's stamp, if one is due. Call `sent` once the stamp has gone. */
  next(frame: Frame, nowMs: number): Ping | undefined {
    const { line, run } = this;
    if (line.hasNoPage && this.open && nowMs - this.open.askedMs > GIVE_UP_MS) this.open = undefined;
    if (this.open || nowMs < this.dueMs) return undefined;
    this.dueMs = nowMs + PING_EVERY_MS + (mix(0, ++this.count) % PING_SPREAD_MS);
    const ping = {
      frame: frame.number,
      frameMs: frame.timeMs,
      askedMs: nowMs,
      nonce: line.newNonce(),
      byPage: !line.hasNoPage && (run <= 0 || !!line.hasSecondLane),
      bySocket: !!line.socket && (run > -NEAR_PINGS || this.count % RETRY_EVERY === 0),
    };
    this.open = ping.byPage || ping.bySocket ? ping : undefined;
    return this.open;
  }

  sent(ping: Ping, inDoubt: boolean): void {
    if (!ping.bySocket) return;
    const { run } = this;
    // Until it answers. The page may answer first, and its socket still counts.
    this.run = Math.min(0, run) - 1;
    this.line.socket?.ping(ping.nonce, inDoubt || run < FAR_PINGS, (far) => {
      if (far) this.run = Math.max(0, run) + 1;
      if (ping !== this.open) return;
      if (far) this.close(ping);
      else if (!ping.byPage) this.open = undefined;
    });
  }

  /** The page's answer. One that was not asked for is ignored. */
  pong(nonce: number, heldMs: number): void {
    if (this.open?.byPage && nonce === this.open.nonce) this.close(this.open, heldMs);
  }

  /** A view of the frame is a receipt too, so a client gains nothing by never answering. */
  drew(frame: number): void {
    if (this.open && frame >= this.open.frame) this.close(this.open);
  }

  private close(ping: Ping, heldMs = 0): void {
    this.open = undefined;
    this.answered(ping, heldMs);
  }
}
