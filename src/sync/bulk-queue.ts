import type { StampExtras } from "../wire/stamp.js";
import { PartPacer } from "./part-pacer.js";

/** Whatever the line, events go with their frame if none wait before them and the large ones total at most this. */
const PROMPT_BYTES = 4096;
const SMALL_DATA = 256;
/** What exceeds this goes at once. The limit on what a client leaves unread then applies. */
const MAX_WAITING_BYTES = 1024 * 1024;
/** Frames that are further apart than this gain nothing from parts, and the next may be long in coming. */
const MAX_FRAME_GAP_MS = 250;
/** An event's framing, roughly. */
const EVENT_BYTES = 5;

type GameEvent = NonNullable<StampExtras["events"]>[number];

interface WaitingEvent {
  readonly event: GameEvent;
  /** Its data as JSON, and how much of that has gone. */
  readonly text: string;
  sent: number;
}

const sizeLeft = ({ event, text, sent }: WaitingEvent) => EVENT_BYTES + event[0].length + text.length - sent;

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
    const waiting = { event, text: JSON.stringify(event[1] ?? null), sent: 0 };
    this.events.push(waiting);
    this.eventBytes += sizeLeft(waiting);
    if (waiting.text.length > SMALL_DATA) this.largeBytes += waiting.text.length;
  }

  /** It replaces one that is still on its way. */
  setClip(bytes: Uint8Array): void {
    this.clip = { bytes, sent: 0 };
  }

  /** Moves this frame's share to `extras`. Returns its size if the pacer is to time it, and otherwise 0. */
  take(extras: StampExtras, nowMs: number, frameGapMs: number): number {
    const isPrompt = this.largeBytes <= PROMPT_BYTES;
    const isPaced = frameGapMs <= MAX_FRAME_GAP_MS;
    const allowance = isPaced ? this.pacer.allowance(nowMs, frameGapMs) : Infinity;
    const eventBytes = this.takeEvents(
      extras,
      isPrompt ? Infinity : Math.max(allowance, this.eventBytes - MAX_WAITING_BYTES),
    );
    const clipBytes = this.takeClip(extras, allowance - eventBytes);
    if (this.events.length === 0) this.largeBytes = 0;
    return isPaced && allowance > 0 && (!isPrompt || clipBytes > 0) ? eventBytes + clipBytes : 0;
  }

  private takeEvents(extras: StampExtras, maxBytes: number): number {
    let bytes = 0;
    let count = 0;
    for (const waiting of this.events) {
      const { event, text, sent } = waiting;
      const fits = bytes + sizeLeft(waiting) <= maxBytes;
      if (!fits && (count > 0 || maxBytes <= 0)) break;
      if (!fits || sent > 0) {
        extras.eventData = text.slice(sent, sent + maxBytes);
        waiting.sent += extras.eventData.length;
        bytes += extras.eventData.length;
        if (waiting.sent < text.length) break;
      }
      (extras.events ??= []).push(waiting.sent > 0 ? [event[0], null] : event);
      bytes += sizeLeft(waiting);
      count++;
    }
    this.events.splice(0, count);
    this.eventBytes -= bytes;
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
