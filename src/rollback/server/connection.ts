import { MAX_DIFFERENCE_TEXT } from "../../deterministic/difference.js";
import { TimedInputs } from "../../prediction/timed-inputs.js";
import { type ByteReader, ByteWriter } from "../../wire/bytes.js";
import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import type { LaneStats } from "../../wire/lane-control.js";
import {
  ASK_ENDING,
  COMMAND,
  type Desync,
  LATENCY,
  MATCH,
  PING,
  PONG,
  PONG_UNITS_PER_MS,
  REPORT,
  RESYNC,
  SKIP_TO,
} from "../wire.js";
import type { ClientCounters } from "./stats.js";

/** The server's end of one client's socket. */
export interface Socket {
  /** False once the connection has dropped. */
  open: boolean;
  silent: boolean;
  readonly lanes?: LaneStats;
  /** Must copy the bytes. */
  send(bytes: Uint8Array): void;
  /** Hears each input that comes. */
  onInput?(words: InputWords): void;
}

/** A client's word on its own round trip is cut to this. */
const MAX_PING_MS = 60_000;

/** What one client has sent and asked for. Nothing in here can reach another client. */
export class Connection {
  /** The client needs a snapshot. Above 0, it is the tick at which the client's hash differed. */
  resyncFor: number | undefined = 0;
  /** The match whose last world it has asked for. */
  endingFor: number | undefined;
  /** It has had a snapshot, and so can read ticks. */
  started = false;
  /** The repair for which one report will be believed. */
  awaitedReport: Desync | undefined;
  /** It gets the spectators' feed, and not the players' ticks. */
  takesFeed = false;
  queue: TimedInputs;
  /** As the client has measured them. */
  pingMs = 0;
  jitterMs = 0;
  /** The match that its inputs are for. Those on their way when the next began are for the one before. */
  private inputsMatch: number;
  private readonly writer = new ByteWriter();
  private previous: InputWords;
  private nextTick = 0;

  constructor(
    readonly socket: Socket,
    private readonly codec: InputCodec<unknown>,
    private readonly tickMs: number,
    private readonly counters: ClientCounters,
    private match: number,
    private readonly onCommand: (match: number, tick: number, bytes: Uint8Array) => void,
  ) {
    this.previous = codec.initial;
    this.queue = new TimedInputs(codec, tickMs);
    this.inputsMatch = match;
  }

  /** A match begins, with its ticks counted from 1. */
  begin(match: number): void {
    this.match = match;
    this.queue = new TimedInputs(this.codec, this.tickMs);
  }

  /** The ticks that it has been getting do not lead to the next. */
  awaitWorld(): void {
    this.started = false;
    this.resyncFor = 0;
  }

  /** Reads one message, which came after `tick` was simulated. Throws if it is malformed. */
  receive(reader: ByteReader, tick: number, nowMs: number): Desync | undefined {
    let pingId: number | undefined;
    let report: Desync | undefined;
    while (reader.remaining > 0) {
      const entry = reader.varint();
      if (entry % 2 === 0) this.offer(this.codec.read(reader, this.previous, entry / 2), tick);
      else if (entry === SKIP_TO) this.nextTick = reader.varint();
      else if (entry === PING) pingId = reader.byte();
      else if (entry === RESYNC) this.resyncFor = Math.min(reader.varint(), tick);
      else if (entry === REPORT) report = this.readReport(reader) ?? report;
      else if (entry === COMMAND) this.onCommand(reader.varint(), reader.varint(), reader.block());
      else if (entry === MATCH) this.inputsMatch = reader.varint();
      else if (entry === ASK_ENDING) this.endingFor = reader.varint();
      else if (entry === LATENCY) this.readLatency(reader);
      else throw new RangeError("An entry is of no known kind.");
    }
    if (pingId !== undefined) this.pong(pingId, nowMs);
    return report;
  }

  /** This client's input in a tick, given the one that it holds. Call it for every tick. */
  inputFor(tick: number, held: InputWords): InputWords {
    const { queue, socket, codec } = this;
    return queue.take(tick, held) ?? (socket.open && !queue.isSilent(tick) ? held : codec.neutral(held));
  }

  private offer(words: InputWords, simulatedTick: number): void {
    const tick = this.nextTick++;
    this.previous = words;
    this.socket.onInput?.(words);
    if (this.inputsMatch !== this.match) return;
    this.counters.inputs++;
    const refusal = this.queue.offer(tick, words, simulatedTick);
    if (refusal) this.counters.refuse(refusal);
    else if (tick <= simulatedTick) this.counters.lateInputs++;
  }

  private readLatency(reader: ByteReader): void {
    this.pingMs = Math.min(MAX_PING_MS, reader.varint());
    this.jitterMs = Math.min(MAX_PING_MS, reader.varint());
  }

  private readReport(reader: ByteReader): Desync | undefined {
    const claimed = reader.json() as Record<string, unknown>;
    const report = this.awaitedReport;
    this.awaitedReport = undefined;
    for (const key of ["path", "expected", "actual"] as const) {
      const text = claimed[key];
      // Games log these, so control characters could forge a line.
      if (report && typeof text === "string") report[key] = text.slice(0, MAX_DIFFERENCE_TEXT).replace(/\p{Cc}/gu, " ");
    }
    return report;
  }

  private pong(id: number, nowMs: number): void {
    const writer = this.writer.reset();
    writer.byte(PONG);
    writer.byte(id);
    writer.varint(Math.round(nowMs * PONG_UNITS_PER_MS));
    this.socket.send(writer.bytes());
  }
}
