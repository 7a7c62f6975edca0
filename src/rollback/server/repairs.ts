import { Snapshot } from "../../deterministic/snapshot.js";
import { ByteWriter } from "../../wire/bytes.js";
import type { InputCodec } from "../../wire/input-codec.js";
import { type TickInputs, writeKeyTick } from "../tick.js";
import { EVIDENCE, SNAPSHOT } from "../wire.js";
import type { MatchSetup, WorldStepper } from "../world-stepper.js";
import type { Connection } from "./connection.js";

/** Covers a round trip and the wait between two repairs. */
export const KEEP_WORLDS_MS = 2000;
const KEEP_WORLDS_BYTES = 32 * 1024 * 1024;
// A client may ask for snapshots at will, and each costs the server time and bandwidth.
const SNAPSHOT_EVERY_MS = 1000;
const SNAPSHOT_BYTES_PER_MS = 500;
/** Unused time is saved up to this, so that a join, a reconnection and a repair need not wait for each other. */
const SNAPSHOT_BURST_MS = 2000;

/** Keeps the worlds of recent ticks, and sends clients what they need to start, or to explain and mend a desync. */
export class Repairs<World, Input, Settings> {
  private readonly kept: { tick: number; snapshot: Snapshot }[] = [];
  private latest: { tick: number; message: Uint8Array } | undefined;

  constructor(
    private readonly stepper: WorldStepper<World, Input, Settings>,
    private readonly codec: InputCodec<unknown>,
    private readonly setup: MatchSetup<Settings>,
    private readonly keepTicks: number,
  ) {}

  /** Saves the world of the tick just simulated, and returns its hash. */
  keep(): number {
    const { tick } = this.stepper;
    const kept = this.kept;
    const room = KEEP_WORLDS_BYTES / (kept.at(-1)?.snapshot.cells.byteLength ?? 1);
    let snapshot: Snapshot | undefined;
    while (kept.length > 0 && (kept.length >= room || kept[0].tick <= tick - this.keepTicks)) {
      snapshot = kept.shift()?.snapshot;
    }
    snapshot = this.stepper.save(snapshot ?? new Snapshot());
    kept.push({ tick, snapshot });
    return snapshot.hash();
  }

  /** Sends the snapshot that a client asked for. `allowedMs` is when it may have one; returns the next such time. */
  serve(connection: Connection, last: TickInputs, nowMs: number, allowedMs: number): number {
    const badTick = connection.resyncFor;
    const evidence = this.kept.find(({ tick }) => tick === badTick);
    const messages = [this.snapshotMessage(last)];
    if (evidence) {
      const writer = new ByteWriter();
      writer.byte(EVIDENCE);
      writer.varint(evidence.tick);
      writer.block(this.stepper.encode(evidence.snapshot));
      messages.unshift(writer.bytes());
    }
    for (const message of messages) connection.socket.send(message);
    connection.started = true;
    connection.resyncFor = undefined;
    connection.awaitedReport = badTick ? { tick: badTick, comparedTick: (evidence ?? last).tick } : undefined;
    const bytes = messages.reduce((sum, message) => sum + message.length, 0);
    return Math.max(allowedMs, nowMs - SNAPSHOT_BURST_MS) + Math.max(SNAPSHOT_EVERY_MS, bytes / SNAPSHOT_BYTES_PER_MS);
  }

  /** Encoded once a tick, however many clients want it. */
  private snapshotMessage(last: TickInputs): Uint8Array {
    if (this.latest?.tick !== last.tick) {
      const writer = new ByteWriter();
      writer.byte(SNAPSHOT);
      writer.json(this.setup);
      writeKeyTick(writer, this.codec, last);
      writer.block(this.stepper.encode());
      this.latest = { tick: last.tick, message: writer.bytes() };
    }
    return this.latest.message;
  }
}
