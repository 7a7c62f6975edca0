import type { StampExtras } from "../wire/stamp.js";
import { PartPacer } from "./part-pacer.js";

/** Whatever the line, events go with their frame if none wait before them and the large ones total at most this. */
const PROMPT_BYTES = 4096;
const SMALL_DATA_BYTES = 256;
/** What exceeds this goes at once. The limit on what a client leaves unread then applies. */
const MAX_WAITING_BYTES = 1024 * 1024;
/** Events do not wait for frames that are further apart than this. */
const MAX_FRAME_GAP_MS = 250;
/** An event's framing, roughly. */
const EVENT_BYTES = 5;

type GameEvent = NonNullable<StampExtras["events"]>[number];

interface WaitingEvent {
  readonly event: GameEvent;
  /** Its data as JSON, and how much of that has gone. */
  readonly text: string;
  sent: number;
  /** About how many bytes are still to go. */
  bytes: number;
}

/** As much of a text, from `start`, as a stamp holds in about `maxBytes`. */
function pieceOf(text: string, start: number, maxBytes: number): { piece: string; size: number } {
  let end = start;
  let size = 0;
  while (end < text.length && size < maxBytes) {
    const code = text.charCodeAt(end++);
    size += code < 2 ** 7 ? 1 : code < 2 ** 14 ? 2 : 3;
  }
  return { piece: text.slice(start, end), size };
}

/**
 * What one connection is sent that no frame depends on: events, in their order, and then a kill cam.
 * Each stamp takes as much as the line carries without making the frame late.
 */
export class BulkQueue {
  readonly pacer = new PartPacer();
  private readonly events: WaitingEvent[] = [];
  private eventBytes = 0;
  /** Of large events, since the queue last had none. */
  private largeBytes = 0;
  private clip: { readonly bytes: Uint8Array; sent: number } | undefined;

  get isEmpty(): boolean {
    return this.events.length === 0 && !this.clip;
  }

  addEvent(event: GameEvent): void {
    const text = JSON.stringify(event[1] ?? null);
    const dataBytes = Buffer.byteLength(text);
    const bytes = EVENT_BYTES + event[0].length + dataBytes;
    this.events.push({ event, text, sent: 0, bytes });
    this.eventBytes += bytes;
    if (dataBytes > SMALL_DATA_BYTES) this.largeBytes += dataBytes;
  }

  /** It replaces one that is still on its way. */
  setClip(bytes: Uint8Array): void {
    this.clip = { bytes, sent: 0 };
  }

  /** Moves this frame's share to `extras`. Returns its size if the pacer is to time it, and otherwise 0. */
  take(extras: StampExtras, nowMs: number, frameGapMs: number): number {
    const isPrompt = this.largeBytes <= PROMPT_BYTES || frameGapMs > MAX_FRAME_GAP_MS;
    const allowance = this.pacer.allowance(nowMs, frameGapMs);
    const eventBytes = this.takeEvents(
      extras,
      isPrompt ? Infinity : Math.max(allowance, this.eventBytes - MAX_WAITING_BYTES),
    );
    const clipBytes = this.takeClip(extras, allowance - eventBytes);
    if (this.events.length === 0) this.largeBytes = 0;
    return allowance > 0 && (!isPrompt || clipBytes > 0) ? eventBytes + clipBytes : 0;
  }

  private takeEvents(extras: StampExtras, maxBytes: number): number {
    let bytes = 0;
    let count = 0;
    const went = (waiting: WaitingEvent, size: number) => {
      bytes += size;
      this.eventBytes -= Math.min(size, waiting.bytes);
      waiting.bytes -= Math.min(size, waiting.bytes);
    };
    for (const waiting of maxBytes > 0 ? this.events : []) {
      const { event, text, sent } = waiting;
      if (sent > 0 || bytes + waiting.bytes > maxBytes) {
        // Only a stamp's first event can come in pieces.
        if (count > 0) break;
        const { piece, size } = pieceOf(text, sent, maxBytes);
        extras.eventData = piece;
        went(waiting, size);
        if ((waiting.sent += piece.length) < text.length) break;
      }
      (extras.events ??= []).push(waiting.sent > 0 ? [event[0], null] : event);
      went(waiting, waiting.bytes);
      count++;
    }
    this.events.splice(0, count);
    return bytes;
  }

  private takeClip(extras: StampExtras, maxBytes: number): number {
    const { clip } = this;
    if (!clip || maxBytes <= 0) return 0;
    const part = clip.bytes.subarray(clip.sent, clip.sent + maxBytes);
    extras.killCam = [clip.sent, clip.bytes.length, part];
    clip.sent += part.length;
    if (clip.sent === clip.bytes.length) this.clip = undefined;
    return part.length;
  }
}
