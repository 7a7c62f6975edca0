import { ByteWriter } from "./bytes.js";
import type { Lane } from "./lane-control.js";
import { LaneGauge } from "./lane-gauge.js";
import { readLanePacket, SILENT, writeLanePacket } from "./lane-packet.js";
import { LaneReceiver } from "./lane-receiver.js";
import { LaneSender } from "./lane-sender.js";
import type { LaneSocket } from "./lane-socket.js";

/** A copy that would wait behind this much is of no use. */
const MAX_UNSENT_BYTES = 32 * 1024;
/** A new WebSocket carries a share of the packets that grows to all in this time, so a full line shows before it floods. */
const RAMP_MS = 2500;
/** A pause counts as this much of that time at most. */
const RAMP_STEP_MS = 100;

/**
 * One end of a connection that has had a second lane. It counts for as long as the first lane lasts, so second lanes
 * can come and go with no more agreement.
 */
export class LaneEnd {
  lane: Lane = "none";
  /** A lane that the game has forced stays on a full line, so it has no need to start gently. */
  isForced = false;
  gauge = new LaneGauge();
  readonly sender: LaneSender;
  readonly receiver: LaneReceiver;
  private socket: LaneSocket | undefined;
  private packets = 0;
  private share = 0;
  private credit = 0;
  private flushedMs = 0;
  private savedThere = 0;
  private readonly writer = new ByteWriter();

  constructor(sendLimitBytes: number, receiveLimitBytes: number, deliver: (bytes: Uint8Array) => void) {
    this.sender = new LaneSender(sendLimitBytes);
    this.receiver = new LaneReceiver(receiveLimitBytes, deliver);
  }

  get savedStalls(): number {
    return this.receiver.saved + this.savedThere;
  }

  /** Copies go to `socket` from now on. The caller closes the one before. */
  use(lane: Lane, socket?: LaneSocket): void {
    this.lane = lane;
    this.socket = socket;
    this.gauge = new LaneGauge();
    this.share = lane === "datagrams" || this.isForced ? 1 : 0;
  }

  /** A message has been written to the first lane. Its copy waits for `flush`. */
  sent(bytes: ArrayLike<number>, nowMs: number): void {
    if (!this.sender.fits(bytes)) this.flush(nowMs);
    this.sender.add(bytes, !!this.socket);
  }

  /** Sends a packet even if it holds no piece, so that the lane is not taken for dead. */
  flush(nowMs: number): void {
    const { socket, gauge, sender } = this;
    if (!socket || sender.count < 0) return;
    const { wish } = gauge;
    const repeats = this.lane === "datagrams" ? (gauge.last?.wish ?? 1) % SILENT : 0;
    this.share = Math.min(1, this.share + Math.min(nowMs - this.flushedMs, RAMP_STEP_MS) / RAMP_MS);
    this.flushedMs = nowMs;
    const isDue = (this.credit += this.share) >= 1;
    if (isDue) this.credit--;
    sender.pack(repeats, (first, pieces) => {
      if (!isDue || socket.unsentBytes > MAX_UNSENT_BYTES) return;
      const packet = { number: this.packets++, sentMs: nowMs, wish, saved: this.receiver.saved, first, pieces };
      socket.send(writeLanePacket(this.writer, packet));
    });
  }

  /** A message has come on the first lane. `pass` hands it on. */
  first(bytes: ArrayLike<number>, nowMs: number, pass: () => void): void {
    this.gauge.first(nowMs);
    this.receiver.first(bytes, nowMs, pass);
  }

  /** A packet has come on a second lane. False if it is malformed. */
  second(bytes: Uint8Array, nowMs: number): boolean {
    const packet = readLanePacket(bytes);
    if (packet) {
      // No more can have been saved than was sent.
      this.savedThere = Math.max(this.savedThere, Math.min(packet.saved, this.sender.count));
      this.gauge.second(packet, nowMs);
      this.receiver.second(packet, nowMs, this.gauge.isStalled);
    }
    return !!packet;
  }
}
