// How TCP mends loss, as Linux does it: selective acknowledgements, RACK and tail-loss probes (RFC 8985), and a
// timeout that backs off (RFC 6298). The sender holds back only while it recovers, as with BBR.

import { type Line, PACKET_BYTES } from "./line.js";

const MIN_TIMEOUT_MS = 200;
const MAX_TIMEOUT_MS = 120_000;
/** With this many packets known to have passed a gap, the sender stops allowing for reordering. */
const PASSED_FOR_LOSS = 3;

/** Runs `run` at a time that is not in the past. */
export type RunAt = (atMs: number, run: () => void) => void;

/** Told when a message arrives, at that time or before it, and in the order of sending. */
export type OnArrival = (arrivalMs: number) => void;

interface Segment {
  bytes: number;
  /** The messages that end in it. */
  readonly messages: OnArrival[];
  /** When its latest copy left, and that packet's number. */
  sentMs: number;
  packet: number;
  isResent: boolean;
  isAcknowledged: boolean;
  /** Infinite while every copy has been lost. */
  arrivalMs: number;
}

/** One end of a connection. It sends over `line`, and acknowledges what its peer sends. */
export class TcpEnd {
  peer!: TcpEnd;
  /** What has been written at each instant that is still to come. */
  private readonly unsent = new Map<number, Segment[]>();
  /** What has been written, and waits for `credit`. */
  private readonly held: Segment[] = [];
  /** How many new packets may leave. In recovery, each must take the place of one that is acknowledged. */
  private credit = Infinity;
  private packets = 0;
  private packetsAtLoss = 0;
  /** From the oldest segment that is not acknowledged. */
  private readonly sent: Segment[] = [];
  /** How many at the start of `sent` have been handed over, and when the last one was. */
  private delivered = 0;
  private deliveredMs = 0;
  /** How many of `sent` are acknowledged, and so have passed a gap. */
  private passed = 0;
  /** The newest packet that is acknowledged, and its round trip. */
  private readonly newest = { packet: 0, tripMs: 0 };
  private meanTripMs: number;
  private tripSpreadMs = 0;
  private leastTripMs: number;
  /** Recovery lasts until this segment, and all before it, are acknowledged. */
  private recoverUntil: Segment | undefined;
  private hasProbed = false;
  private timeouts = 0;
  private timeoutFromMs = 0;
  private timer = 0;
  private isClosed = false;

  constructor(
    private readonly line: Line,
    private readonly runAt: RunAt,
    tripMs: number,
  ) {
    this.meanTripMs = this.leastTripMs = tripMs;
  }

  /** Whether every message has been told when it arrives. */
  get isIdle(): boolean {
    return this.unsent.size === 0 && this.held.length === 0 && this.delivered === this.sent.length;
  }

  send(nowMs: number, bytes: number, onArrival: OnArrival): void {
    const unsent = this.unsent.get(nowMs) ?? [];
    if (unsent.length === 0) {
      unsent.push(emptySegment());
      this.unsent.set(nowMs, unsent);
      this.at(nowMs, () => this.sendNew(nowMs, unsent));
    }
    let last = unsent[unsent.length - 1];
    last.bytes += bytes;
    while (last.bytes > PACKET_BYTES) {
      const rest = { ...emptySegment(), bytes: last.bytes - PACKET_BYTES };
      last.bytes = PACKET_BYTES;
      unsent.push((last = rest));
    }
    last.messages.push(onArrival);
  }

  close(): void {
    this.isClosed = true;
  }

  private at(atMs: number, run: () => void): void {
    this.runAt(atMs, () => this.isClosed || run());
  }

  private sendNew(nowMs: number, segments: Segment[]): void {
    this.unsent.delete(nowMs);
    this.held.push(...segments);
    this.proceed(nowMs);
  }

  /** Sends one packet. Each tells the peer what has arrived here, and with no segments that is all it does. */
  private transmit(nowMs: number, segments: Segment[]): void {
    this.packets++;
    const bytes = segments.reduce((sum, segment) => sum + segment.bytes, 0);
    const arrivalMs = this.line.loses(nowMs) ? Infinity : this.line.arrivalMs(nowMs, bytes, this);
    for (const segment of segments) {
      segment.sentMs = nowMs;
      segment.packet = this.packets;
      segment.arrivalMs = Math.min(segment.arrivalMs, arrivalMs);
    }
    if (arrivalMs === Infinity) return;
    this.at(arrivalMs, () => {
      if (segments.length > 0) this.peer.transmit(arrivalMs, []);
      this.peer.acknowledge(arrivalMs, nowMs);
    });
    while (this.sent[this.delivered]?.arrivalMs < Infinity) {
      const segment = this.sent[this.delivered++];
      this.deliveredMs = Math.max(this.deliveredMs, segment.arrivalMs);
      for (const onArrival of segment.messages) onArrival(this.deliveredMs);
    }
  }

  /** Learns what had reached the peer by `asOfMs`. */
  private acknowledge(nowMs: number, asOfMs: number): void {
    const sent = this.sent;
    const news = sent.filter((segment) => !segment.isAcknowledged && segment.arrivalMs <= asOfMs);
    if (news.length === 0) return;
    for (const segment of news) {
      segment.isAcknowledged = true;
      this.passed++;
      // An answer that comes this soon after a second copy is to the first.
      if (segment.arrivalMs < segment.sentMs || segment.packet < this.newest.packet) continue;
      this.newest.packet = segment.packet;
      this.newest.tripMs = nowMs - segment.sentMs;
    }
    // After the first round trip of a recovery, the sender speeds up again.
    const growth = this.newest.packet > this.packetsAtLoss ? 2 : 1;
    this.credit += growth * new Set(news.map(({ packet }) => packet)).size;
    if (!news[0].isResent) this.measure(nowMs - news[0].sentMs);
    while (sent[0]?.isAcknowledged) {
      if (sent.shift() === this.recoverUntil) {
        this.recoverUntil = undefined;
        this.credit = Infinity;
      }
      this.delivered--;
      this.passed--;
      this.timeouts = 0;
      this.timeoutFromMs = nowMs;
      this.hasProbed = false;
    }
    this.proceed(nowMs);
  }

  private measure(tripMs: number): void {
    this.tripSpreadMs += (Math.abs(tripMs - this.meanTripMs) - this.tripSpreadMs) / 4;
    this.meanTripMs += (tripMs - this.meanTripMs) / 8;
    this.leastTripMs = Math.min(this.leastTripMs, tripMs);
  }

  /** Sends again what later packets have overtaken, then what is new, and sets the timer. */
  private proceed(nowMs: number): void {
    const lost = this.waiting().filter((segment) => this.lostAtMs(segment) <= nowMs);
    while (lost.length > 0) this.resend(nowMs, lost);
    if (this.sent.length === 0) this.timeoutFromMs = nowMs;
    for (; this.credit > 0 && this.held.length > 0; this.credit--) {
      const segments = takePacket(this.held);
      this.sent.push(...segments);
      this.transmit(nowMs, segments);
    }
    this.setTimer(nowMs);
  }

  private waiting(): Segment[] {
    return this.sent.filter((segment) => !segment.isAcknowledged);
  }

  /** When a segment counts as lost: never, unless a later packet has been acknowledged. */
  private lostAtMs(segment: Segment): number {
    if (segment.packet >= this.newest.packet) return Infinity;
    const isSure = this.recoverUntil || this.passed >= PASSED_FOR_LOSS;
    return segment.sentMs + this.newest.tripMs + (isSure ? 0 : this.leastTripMs / 4);
  }

  /** There is one timer: for a packet that has been overtaken, or else for a probe, or else for the timeout. */
  private setTimer(nowMs: number): void {
    const timer = ++this.timer;
    const set = (atMs: number, run?: (nowMs: number) => void) => {
      const dueMs = Math.max(atMs, nowMs);
      this.at(dueMs, () => {
        if (timer !== this.timer) return;
        run?.(dueMs);
        this.proceed(dueMs);
      });
    };
    const waiting = this.waiting();
    if (waiting.length === 0) return;
    const suspect = waiting.find((segment) => this.lostAtMs(segment) < Infinity);
    const timeoutMs = this.meanTripMs + Math.max(MIN_TIMEOUT_MS, 4 * this.tripSpreadMs);
    const timeoutAtMs = this.timeoutFromMs + Math.min(timeoutMs * 2 ** this.timeouts, MAX_TIMEOUT_MS);
    if (suspect) set(this.lostAtMs(suspect));
    else if (this.passed === 0 && !this.recoverUntil && !this.hasProbed) {
      const last = waiting[waiting.length - 1];
      // A lone packet's acknowledgement may be held back, so its probe waits longer.
      const probeAtMs = last.sentMs + 2 * this.meanTripMs + (waiting.length === 1 ? MIN_TIMEOUT_MS : 2);
      set(Math.min(probeAtMs, timeoutAtMs), (dueMs) => {
        this.hasProbed = last.isResent = true;
        this.timeoutFromMs = dueMs;
        this.transmit(dueMs, [last]);
      });
    } else {
      set(timeoutAtMs, (dueMs) => {
        this.timeouts++;
        this.credit = 0;
        this.resend(dueMs, waiting);
      });
    }
  }

  /** Takes one packet from the start of `lost`, and sends it again. */
  private resend(nowMs: number, lost: Segment[]): void {
    const start = this.sent.indexOf(lost[0]);
    const segments = takePacket(lost, (index) => lost[index] === this.sent[start + index]);
    for (const segment of segments) segment.isResent = true;
    if (this.recoverUntil) this.credit = Math.max(0, this.credit - 1);
    else {
      this.recoverUntil = this.sent[this.sent.length - 1];
      this.packetsAtLoss = this.packets;
      this.credit = 0;
    }
    if (start === 0) this.timeoutFromMs = nowMs;
    this.transmit(nowMs, segments);
  }
}

/** Removes from the start of `segments` as many neighbours as fit in one packet. */
function takePacket(segments: Segment[], isNeighbour = (_index: number) => true): Segment[] {
  let count = 0;
  for (let bytes = 0; count < segments.length && isNeighbour(count); count++) {
    bytes += segments[count].bytes;
    if (bytes > PACKET_BYTES) break;
  }
  return segments.splice(0, count);
}

function emptySegment(): Segment {
  return { bytes: 0, messages: [], sentMs: 0, packet: 0, isResent: false, isAcknowledged: false, arrivalMs: Infinity };
}
