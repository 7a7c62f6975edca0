import type { CommandAnswer } from "../../src/rollback/commands.js";
import { readKeyTick, readTick, TICK_ZERO, type TickInputs } from "../../src/rollback/tick.js";
import {
  ANSWERS,
  ENDING,
  EVIDENCE,
  type MatchSchedule,
  PONG,
  PONG_UNITS_PER_MS,
  SNAPSHOT,
  TICK,
  TIMELINE,
} from "../../src/rollback/wire.js";
import type { MatchSetup } from "../../src/rollback/world-stepper.js";
import { ByteReader } from "../../src/wire/bytes.js";
import type { InputCodec } from "../../src/wire/input-codec.js";

/** A page that has not simulated for this long, such as a hidden tab, takes a snapshot instead of catching up. */
const MAX_BACKLOG_MS = 4000;
const FORGET_BATCH_MS = 1000;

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

/** Hears of what belongs to a connection, and not to one feed. */
export interface DownlinkListener<Settings> {
  answer(answer: CommandAnswer): void;
  /** The last world of an earlier match, if the server still had it. */
  ending(snapshot: ServerSnapshot<Settings> | undefined): void;
}

/** Ticks follow on from each other only within one match, at one delay. */
export const feedOf = ({ match, delayMs = 0 }: Pick<MatchSchedule, "match" | "delayMs">): string =>
  `${match} ${delayMs}`;

/** Reads what the server sends of one feed on one connection, and holds it until the next update. */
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
  /** The newest feed since this one. It takes all that comes, while this one is played out. */
  next: Downlink<Settings> | undefined;
  /** The most ticks that have lately come in one message. A crowd of spectators gets several. */
  batchTicks = 1;
  private batchedAtTick = 0;
  private evidence: Evidence | undefined;

  constructor(
    private readonly codec: InputCodec<unknown>,
    private readonly tickMs: number,
    public timeline: MatchSchedule,
    private readonly listener: DownlinkListener<Settings>,
  ) {}

  /** Throws if the message is malformed. */
  receive(reader: ByteReader, linkMs: () => number): void {
    const kind = reader.byte();
    const newest = this.next ?? this;
    if (kind === ANSWERS) for (const answer of reader.json() as CommandAnswer[]) this.listener.answer(answer);
    else if (kind === ENDING)
      this.listener.ending(reader.remaining > 0 ? this.readWorld(new ByteReader(reader.block(), 1)) : undefined);
    else if (kind === TIMELINE) {
      const timeline = { ...(reader.json() as MatchSchedule) };
      if (feedOf(timeline) === feedOf(newest.timeline)) newest.timeline = timeline;
      else this.next = new Downlink(this.codec, this.tickMs, timeline, this.listener);
    } else newest.read(kind, reader, linkMs);
  }

  private read(kind: number, reader: ByteReader, linkMs: () => number): void {
    if (kind === TICK) this.readTicks(reader);
    else if (kind === PONG)
      this.pong = { id: reader.byte(), serverMs: reader.varint() / PONG_UNITS_PER_MS, linkMs: linkMs() };
    else if (kind === SNAPSHOT) this.readSnapshot(reader);
    else if (kind === EVIDENCE) this.evidence = { tick: reader.varint(), world: new Uint8Array(reader.block()) };
    else throw new RangeError("The server sent a message of no known kind.");
  }

  private readTicks(reader: ByteReader): void {
    const before = this.latest.tick;
    do this.addTick(readTick(reader, this.codec, this.latest));
    while (reader.remaining > 0);
    const { tick } = this.latest;
    if (tick - before < this.batchTicks && (tick - this.batchedAtTick) * this.tickMs < FORGET_BATCH_MS) return;
    this.batchTicks = tick - before;
    this.batchedAtTick = tick;
  }

  private addTick(tick: TickInputs): void {
    this.latest = tick;
    if (!this.unbroken || this.ticks.push(tick) * this.tickMs <= MAX_BACKLOG_MS) return;
    this.ticks.length = 0;
    this.unbroken = false;
    this.overflowed = true;
  }

  private readWorld(reader: ByteReader): ServerSnapshot<Settings> {
    const setup = reader.json() as MatchSetup<Settings>;
    const last = readKeyTick(reader, this.codec);
    const world = new Uint8Array(reader.block());
    return { setup, last, world, evidence: undefined, ticksBefore: [] };
  }

  private readSnapshot(reader: ByteReader): void {
    this.snapshot = { ...this.readWorld(reader), evidence: this.evidence, ticksBefore: this.ticks.splice(0) };
    this.latest = this.snapshot.last;
    this.evidence = undefined;
    this.unbroken = true;
    this.overflowed = false;
  }
}
