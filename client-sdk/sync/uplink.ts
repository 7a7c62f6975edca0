import { ByteWriter } from "../../src/wire/bytes.js";
import { MAX_HELD_MS, type PacketFormat, PacketWriter } from "../../src/wire/packet.js";
import type { Channel } from "../connection/channel.js";
import type { Pacer } from "./pacer.js";

/** A page that has drawn nothing for this long may never fill its batch. */
const STOPPED_MS = 60;

/** Gathers a client's records into packets, since a server pays for each message and hardly for its length. */
export class Uplink {
  readonly packets: PacketWriter;
  unsentInputs = 0;
  /** What a busy server has asked for. */
  askedInputs = 1;
  inputsPerPacket: number;
  private readonly writer = new ByteWriter();
  private isUrgent = false;
  private isGaining = false;
  /** Whether render frames are coming often enough for a pong to wait for the next. */
  private isLively = false;
  private drewMs = 0;
  private pong: { nonce: number; sinceMs: number } | undefined;

  constructor(
    game: PacketFormat,
    private readonly channel: Channel,
    private readonly leastInputs: number,
  ) {
    this.packets = new PacketWriter(game, this.writer);
    this.inputsPerPacket = leastInputs;
  }

  /** Call with each stamp, before anything slow. */
  stamped(nonce: number | undefined): void {
    const sinceMs = this.channel.nowMs();
    // The last pong is still here if the page has stopped drawing.
    this.addPong();
    if (this.unsentInputs > 0 && sinceMs - this.drewMs > STOPPED_MS) this.isUrgent = true;
    if (nonce !== undefined) this.pong = { nonce, sinceMs };
    if (!this.isLively) this.addPong();
    this.isLively = false;
    this.flushIfDue();
  }

  /** Call at each render frame, before its inputs. */
  advance(realMs: number, hasInput: boolean, pacer: Pacer): void {
    this.isLively = realMs <= MAX_HELD_MS;
    this.drewMs = this.channel.nowMs();
    if (hasInput || (this.pong && this.drewMs + realMs - this.pong.sinceMs > MAX_HELD_MS)) this.addPong();
    const wanted = Math.max(this.leastInputs, this.askedInputs);
    if (wanted <= this.inputsPerPacket) {
      pacer.gain(wanted - this.inputsPerPacket - +this.isGaining);
      this.inputsPerPacket = wanted;
      this.isGaining = false;
    } else if (pacer.isSettled) {
      // A tick is gained before it is spent, so that no input comes late.
      if (this.isGaining) this.inputsPerPacket++;
      else pacer.gain(1);
      this.isGaining = !this.isGaining;
    }
  }

  /** Adds the pong that waits, if any. The packet is then due. */
  addPong(): void {
    if (!this.pong) return;
    this.packets.pong(this.pong.nonce, this.channel.nowMs() - this.pong.sinceMs);
    this.pong = undefined;
    this.isUrgent = true;
  }

  flushIfDue(): void {
    if (this.isUrgent || this.unsentInputs >= this.inputsPerPacket) this.flush();
  }

  flush(): void {
    this.channel.send(this.writer.bytes());
    this.writer.reset();
    this.unsentInputs = 0;
    this.isUrgent = false;
  }
}
