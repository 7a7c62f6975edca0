import { Snapshot } from "../../deterministic/snapshot.js";
import { ByteWriter } from "../../wire/bytes.js";
import type { InputCodec } from "../../wire/input-codec.js";
import { type TickInputs, writeKeyTick } from "../tick.js";
import { ENDING, EVIDENCE, SNAPSHOT } from "../wire.js";
import type { MatchSetup, WorldStepper } from "../world-stepper.js";
import type { Seat } from "./roster.js";

/** Covers a round trip and the wait between two repairs. */
export const KEEP_WORLDS_MS = 2000;
const KEEP_WORLDS_BYTES = 32 * 1024 * 1024;
// A client may ask for snapshots at will, and each costs the server time and bandwidth.
const SNAPSHOT_EVERY_MS = 1000;
const SNAPSHOT_BYTES_PER_MS = 500;
/** Unused time is saved up to this, so that a join, a reconnection and a repair need not wait for each other. */
const SNAPSHOT_BURST_MS = 2000;

/** The world after a tick, ready to send. */
export interface WorldMessage {
  readonly tick: number;
  readonly message: Uint8Array;
}

/** How the match before this one ended, for a client that missed that. */
export interface Ending {
  readonly match: number;
  readonly world: WorldMessage;
}

/** The worlds of one match. */
export interface WorldSource {
  /** A snapshot to go on from. It is encoded once a tick, however many clients want it. */
  latest(last: TickInputs): WorldMessage;
  /** The world at a tick whose hash differed, if it is still kept. */
  evidence(tick: number): WorldMessage | undefined;
}

/** Keeps the worlds of recent ticks: what clients need to start, or to explain and mend a desync. */
export class Repairs<World, Input, Settings> implements WorldSource {
  private readonly kept: { tick: number; snapshot: Snapshot }[] = [];
  private encoded: WorldMessage | undefined;

  constructor(
    private readonly stepper: WorldStepper<World, Input, Settings>,
    private readonly codec: InputCodec<unknown>,
    private readonly setup: MatchSetup<Settings>,
    private readonly keepTicks: number,
  ) {}

  /** Returns the hash of the tick just simulated. A world that is saved for it is kept. */
  keep(): number {
    if (this.stepper.hasOwnHash) return this.stepper.hash();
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

  evidence(badTick: number): WorldMessage | undefined {
    const kept = this.kept.find(({ tick }) => tick === badTick);
    if (!kept) return undefined;
    const writer = new ByteWriter();
    writer.byte(EVIDENCE);
    writer.varint(badTick);
    writer.block(this.stepper.encode(kept.snapshot));
    return { tick: badTick, message: writer.bytes() };
  }

  latest(last: TickInputs): WorldMessage {
    if (this.encoded?.tick !== last.tick) {
      const writer = new ByteWriter();
      writer.byte(SNAPSHOT);
      writer.json(this.setup);
      writeKeyTick(writer, this.codec, last);
      writer.block(this.stepper.encode());
      this.encoded = { tick: last.tick, message: writer.bytes().slice() };
    }
    return this.encoded;
  }
}

/** Sends the snapshot that a client needs, and notes when it may have another. */
export function sendWorld(seat: Seat, world: WorldMessage, evidence: WorldMessage | undefined, nowMs: number): void {
  const { connection } = seat;
  const badTick = connection.resyncFor;
  if (evidence) connection.socket.send(evidence.message);
  connection.socket.send(world.message);
  connection.started = true;
  connection.resyncFor = undefined;
  connection.awaitedReport = badTick ? { tick: badTick, comparedTick: (evidence ?? world).tick } : undefined;
  charge(seat, world.message.length + (evidence?.message.length ?? 0), nowMs);
}

/** Answers a request for a match's last world, with nothing if that is no longer kept. */
export function sendEnding(seat: Seat, ending: Ending | undefined, nowMs: number): void {
  const { connection } = seat;
  const writer = new ByteWriter();
  writer.byte(ENDING);
  if (ending && ending.match === connection.endingFor) writer.block(ending.world.message);
  connection.endingFor = undefined;
  connection.socket.send(writer.bytes());
  charge(seat, writer.length, nowMs);
}

function charge(seat: Seat, bytes: number, nowMs: number): void {
  const costMs = Math.max(SNAPSHOT_EVERY_MS, bytes / SNAPSHOT_BYTES_PER_MS);
  seat.snapshotAllowedMs = Math.max(seat.snapshotAllowedMs, nowMs - SNAPSHOT_BURST_MS) + costMs;
  seat.counters.snapshots++;
}
