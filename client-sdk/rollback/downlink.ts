import { readKeyTick, readTick, TICK_ZERO, type TickInputs } from "../../src/rollback/tick.js";
import {
  EVIDENCE,
  type MatchSchedule,
  PONG,
  PONG_UNITS_PER_MS,
  SNAPSHOT,
  TICK,
  TIMELINE,
} from "../../src/rollback/wire.js";
import type { MatchSetup } from "../../src/rollback/world-stepper.js";
import type { ByteReader } from "../../src/wire/bytes.js";
import type { InputCodec } from "../../src/wire/input-codec.js";

/** A page that has not simulated for this long, such as a hidden tab, takes a snapshot instead of catching up. */
const MAX_BACKLOG_MS = 4000;

/** The server's world at a tick whose hash differed. */
export interface Evidence {
  readonly tick: number;
  readonly world: Uint8Array;
}

/** The server's world at one tick. */
export interface ServerSnapshot<Settings> {
  readonly setup: MatchSetup<Settings>;
  readonly last: TickInputs;
  readonly world: Uint8Array;
  readonly evidence: Evidence | undefined;
  /** The ticks that came just before it, and were not taken. */
  readonly ticksBefore: TickInputs[];
}

/** Reads what the server sends on one connection, and holds it until the next update. */
export class Downlink<Settings> {
  /** The last confirmed tick that was heard of. */
  latest = TICK_ZERO;
  snapshot: ServerSnapshot<Settings> | undefined;
  /** The ticks after `snapshot`, or after those last taken. */
  readonly ticks: TickInputs[] = [];
  /** Only the newest counts: the others in a burst measure a stall. */
  pong: { id: number; serverMs: number; linkMs: number } | undefined;
  /** Ticks were thrown away, and a snapshot has yet to be asked for. */
  overflowed = false;
  /** Every tick since the last snapshot is here or was taken. */
  unbroken = false;
  private evidence: Evidence | undefined;

  constructor(
    private readonly codec: InputCodec<unknown>,
    private readonly tickMs: number,
    public timeline: MatchSchedule,
  ) {}

  /** Throws if the message is malformed. */
  receive(reader: ByteReader, linkMs: () => number): void {
    const kind = reader.byte();
    if (kind === TICK) this.addTick(readTick(reader, this.codec, this.latest));
    else if (kind === PONG)
      this.pong = { id: reader.byte(), serverMs: reader.varint() / PONG_UNITS_PER_MS, linkMs: linkMs() };
    else if (kind === SNAPSHOT) this.readSnapshot(reader);
    else if (kind === EVIDENCE) this.evidence = { tick: reader.varint(), world: new Uint8Array(reader.block()) };
    else if (kind === TIMELINE) this.timeline = { ...(reader.json() as MatchSchedule) };
    else throw new RangeError("The server sent a message of no known kind.");
  }

  private addTick(tick: TickInputs): void {
    this.latest = tick;
    if (!this.unbroken || this.ticks.push(tick) * this.tickMs <= MAX_BACKLOG_MS) return;
    this.ticks.length = 0;
    this.unbroken = false;
    this.overflowed = true;
  }

  private readSnapshot(reader: ByteReader): void {
    const setup = reader.json() as MatchSetup<Settings>;
    const last = readKeyTick(reader, this.codec);
    const world = new Uint8Array(reader.block());
    this.snapshot = { setup, last, world, evidence: this.evidence, ticksBefore: this.ticks.splice(0) };
    this.latest = last;
    this.evidence = undefined;
    this.unbroken = true;
    this.overflowed = false;
  }
}
