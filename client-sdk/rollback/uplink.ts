import type { Difference } from "../../src/deterministic/difference.js";
import { ASK_ENDING, COMMAND, LATENCY, MATCH, PING, REPORT, RESYNC, SKIP_TO } from "../../src/rollback/wire.js";
import { ByteWriter } from "../../src/wire/bytes.js";
import type { InputCodec, InputWords } from "../../src/wire/input-codec.js";

const PING_EVERY_MS = 100;
/** A spectator times no inputs, so once it has this many pings it sends just enough to be heard from. */
const FIRST_PINGS = 10;
const WATCHING_PING_EVERY_MS = 700;
const LATENCY_EVERY_PINGS = 10;
/** With 256 ids, an answer up to 25 s late still finds its own ping. */
const PING_IDS = 256;
/** Keeps a message well below Colyseus's limit of 4 KB. */
const FLUSH_BYTES = 1024;

/** When a ping left, by the game's clock and by the link's. */
export interface Ping {
  readonly sentMs: number;
  readonly linkMs: number;
}

/** Writes what a client sends on one connection, and remembers its inputs until their ticks are confirmed. */
export class Uplink {
  /** The last tick that has an input. */
  lastTick = -1;
  readonly inputs = new Map<number, InputWords>();
  readonly pings: Ping[] = [];
  private readonly writer = new ByteWriter();
  private previous: InputWords;
  private pingCount = 0;

  constructor(
    private readonly codec: InputCodec<unknown>,
    private readonly send: (bytes: Uint8Array) => void,
  ) {
    this.previous = codec.initial;
  }

  input(tick: number, words: InputWords): void {
    if (tick !== this.lastTick + 1) this.entry(SKIP_TO).varint(tick);
    const changes = this.codec.changes(words, this.previous);
    this.codec.write(this.entry(changes * 2), words, changes);
    if (changes) this.previous = words;
    this.inputs.set(tick, this.previous);
    this.lastTick = tick;
  }

  /** Sends a ping if one is due, and now and then what pings have shown. */
  ping(nowMs: number, linkMs: () => number, watches: boolean, measured: { pingMs: number; jitterMs: number }): void {
    const everyMs = watches && this.pingCount >= FIRST_PINGS ? WATCHING_PING_EVERY_MS : PING_EVERY_MS;
    if (Math.abs(nowMs - (this.pings[this.pingCount % PING_IDS]?.sentMs ?? -Infinity)) < everyMs) return;
    const id = ++this.pingCount % PING_IDS;
    this.pings[id] = { sentMs: nowMs, linkMs: linkMs() };
    this.entry(PING).byte(id);
    if (this.pingCount % LATENCY_EVERY_PINGS > 0) return;
    this.entry(LATENCY).varint(Math.round(Math.max(0, measured.pingMs)));
    this.writer.varint(Math.round(measured.jitterMs));
  }

  /** Asks for a snapshot. `badTick` is the tick whose hash differed, or 0. */
  resync(badTick: number): void {
    this.entry(RESYNC).varint(badTick);
  }

  /** Asks for the last world of a match that another has followed. */
  askEnding(match: number): void {
    this.entry(ASK_ENDING).varint(match);
  }

  report(difference: Partial<Difference>): void {
    this.flush();
    this.entry(REPORT).json(difference);
    this.flush();
  }

  command(match: number, tick: number, bytes: Uint8Array): void {
    this.flush();
    const writer = this.entry(COMMAND);
    writer.varint(match);
    writer.varint(tick);
    writer.block(bytes);
    this.flush();
  }

  /** Inputs are for this match from now on. */
  begin(match: number): void {
    this.entry(MATCH).varint(match);
    this.inputs.clear();
    this.lastTick = -1;
  }

  forget(confirmedTick: number): void {
    for (const tick of this.inputs.keys()) {
      if (tick > confirmedTick) break;
      this.inputs.delete(tick);
    }
  }

  flush(): void {
    if (this.writer.length > 0) this.send(this.writer.bytes());
    this.writer.reset();
  }

  private entry(kind: number): ByteWriter {
    if (this.writer.length > FLUSH_BYTES) this.flush();
    this.writer.varint(kind);
    return this.writer;
  }
}
