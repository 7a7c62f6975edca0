// A rollback match's inputs, as a file holds them. The wire has its own coding, which is free to change.

import { readCommands, writeCommands } from "../../rollback/commands.js";
import { carryOver, type Lineup, MAX_PLAYERS, TICK_ZERO, type TickInputs } from "../../rollback/tick.js";
import { readIds, writeIds } from "../../wire/byte-values.js";
import { ByteReader, ByteWriter } from "../../wire/bytes.js";
import type { InputWords } from "../../wire/input-codec.js";
import { expect } from "./error.js";

export const MAX_TICKS_PER_CHUNK = 1024;

const HAS_ROSTER = 1;
const HAS_CHECKSUM = 2;
const CHANGE_UNIT = 4;

/** Half of a world's hash. It misses one difference in 65,536 for a tick, and halves the size of a typical file. */
export const checksumOf = (hash: number): number => (hash ^ (hash >>> 16)) & 0xffff;

/** Writes ticks in runs that can each be read alone. */
export class TickWriter {
  private readonly writer = new ByteWriter();
  /** Of the open run. */
  count = 0;
  last = TICK_ZERO;
  /** Kept apart from the inputs, which compress better without them. */
  private readonly checksums = new ByteWriter();
  /** Last in a run, and left out of one that has none. */
  private readonly commands = new ByteWriter();
  private readonly changes: number[] = [];
  private readonly zeros: InputWords;

  constructor(words: number) {
    this.zeros = new Array(words).fill(0);
  }

  /** The size of the open run, checksums aside. */
  get length(): number {
    return this.writer.length + this.commands.length;
  }

  write(tick: TickInputs): void {
    const { writer, changes, zeros } = this;
    const { joined, left, inputs, hash } = tick;
    let before: Lineup = this.last;
    if (this.count++ === 0) {
      writeIds(writer, before.players);
      before = carryOver(TICK_ZERO, before.players, [], zeros);
    }
    const expected = carryOver(before, joined, left, zeros).inputs;
    let changed = 0;
    for (let i = 0; i < inputs.length; i++) {
      for (let word = 0; inputs[i] !== expected[i] && word < zeros.length; word++) {
        if (inputs[i][word] === expected[i][word]) continue;
        changes[changed++] = i * zeros.length + word;
        changes[changed++] = inputs[i][word];
      }
    }
    const hasRoster = joined.length + left.length > 0;
    writer.varint((changed / 2) * CHANGE_UNIT + (hasRoster ? HAS_ROSTER : 0) + (hash === undefined ? 0 : HAS_CHECKSUM));
    if (hasRoster) for (const ids of [joined, left]) writeIds(writer, ids);
    for (let i = 0; i < changed; i++) writer.varint(changes[i]);
    if (hash !== undefined) {
      this.checksums.byte(checksumOf(hash) & 255);
      this.checksums.byte(checksumOf(hash) >> 8);
    }
    if (tick.commands) {
      this.commands.varint(this.count - 1);
      writeCommands(this.commands, tick.commands, tick.players);
    }
    this.last = tick;
  }

  /** The open run. The next tick starts another. */
  take(): Uint8Array {
    const run = new ByteWriter();
    run.block(this.checksums.bytes());
    run.block(this.writer.bytes());
    if (this.commands.length > 0) run.block(this.commands.bytes());
    this.commands.reset();
    this.checksums.reset();
    this.writer.reset();
    this.count = 0;
    return run.bytes();
  }
}

/** Reads a run. In what it gives, `hash` is the checksum. */
export function readTicks(bytes: Uint8Array, first: number, count: number, words: number): TickInputs[] {
  const run = new ByteReader(bytes);
  const checksums = new ByteReader(run.block());
  const reader = new ByteReader(run.block());
  const zeros = new Array(words).fill(0);
  let before = carryOver(TICK_ZERO, readIds(reader, MAX_PLAYERS), [], zeros);
  const ticks = Array.from({ length: count }, (_, i) => {
    const header = reader.varint();
    const joined = header & HAS_ROSTER ? readIds(reader, MAX_PLAYERS) : TICK_ZERO.joined;
    const left = header & HAS_ROSTER ? readIds(reader, MAX_PLAYERS) : TICK_ZERO.left;
    const { players, inputs: carried } = carryOver(before, joined, left, zeros);
    expect(players.length <= MAX_PLAYERS);
    const inputs = carried.slice();
    for (let changes = Math.floor(header / CHANGE_UNIT); changes > 0; changes--) {
      const place = reader.varint();
      const player = Math.floor(place / words);
      const value = reader.varint();
      expect(player < inputs.length && value <= 0xffff);
      if (inputs[player] === carried[player]) inputs[player] = carried[player].slice();
      (inputs[player] as number[])[place % words] = value;
    }
    const hash = header & HAS_CHECKSUM ? checksums.byte() | (checksums.byte() << 8) : undefined;
    return (before = { tick: first + i, players, inputs, joined, left, hash } as TickInputs) as TickInputs;
  });
  const commands = new ByteReader(run.remaining > 0 ? run.block() : new Uint8Array());
  while (commands.remaining > 0) {
    const tick = ticks[commands.varint()];
    expect(tick !== undefined && !tick.commands);
    Object.assign(tick, { commands: readCommands(commands, tick.players) });
  }
  return ticks;
}
