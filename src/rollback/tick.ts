import { readIds, writeIds } from "../wire/byte-values.js";
import type { ByteReader, ByteWriter } from "../wire/bytes.js";
import type { InputCodec, InputWords } from "../wire/input-codec.js";
import { areSameCommands, readCommands, type TickCommand, writeCommands } from "./commands.js";

/** All that one tick takes from outside the world. Never changed once announced, so ticks share their arrays. */
export interface TickInputs {
  readonly tick: number;
  /** In order of joining. */
  readonly players: readonly string[];
  /** One for each player. */
  readonly inputs: readonly InputWords[];
  readonly joined: readonly string[];
  readonly left: readonly string[];
  /** In the order in which they run. Absent if there are none. */
  readonly commands?: readonly TickCommand[];
  /** The hash of the server's world after this tick, if it took one. */
  readonly hash?: number;
}

/** The most players, bots included, that a match can have. */
export const MAX_PLAYERS = 1024;

const NOBODY: readonly string[] = /* @__PURE__ */ Object.freeze([]);

/** What comes before the first tick. */
export const TICK_ZERO: TickInputs = { tick: 0, players: NOBODY, inputs: [], joined: NOBODY, left: NOBODY };

/** Who plays, and with which inputs. */
export type Lineup = Pick<TickInputs, "players" | "inputs">;

/** Those who stay keep their inputs, and those who join go to the end with `fresh`. Stored replays depend on it. */
export function carryOver(
  before: Lineup,
  joined: readonly string[],
  left: readonly string[],
  fresh: InputWords,
): Lineup {
  if (joined.length + left.length === 0) return before;
  const leaving = new Set(left);
  const stays = (_: unknown, index: number) => !leaving.has(before.players[index]);
  return {
    players: before.players.filter(stays).concat(joined),
    inputs: [...before.inputs.filter(stays), ...joined.map(() => fresh)],
  };
}

/** A tick that is still being decided. */
export interface OpenTick extends TickInputs {
  readonly inputs: InputWords[];
  commands?: readonly TickCommand[];
  hash?: number;
}

/** The tick after `previous` if no input comes: held controls repeat, and one-off presses do not. */
export function followingTick(
  codec: InputCodec<unknown>,
  previous: TickInputs,
  joined = NOBODY,
  left = NOBODY,
): OpenTick {
  const { players, inputs: held } = carryOver(previous, joined, left, codec.initial);
  const inputs = held.map((words) => (hasPress(codec, words) ? codec.repeat(words) : words));
  return { tick: previous.tick + 1, players, inputs, joined, left, hash: undefined };
}

function hasPress({ once }: InputCodec<unknown>, words: InputWords): boolean {
  for (let word = 0; word < words.length; word++) if (words[word] & once[word]) return true;
  return false;
}

/** Whether a guess, which never has joins or leaves, was right. */
export function guessedRight(codec: InputCodec<unknown>, guess: TickInputs, actual: TickInputs): boolean {
  if (actual.joined.length + actual.left.length > 0 || !areSameCommands(guess.commands, actual.commands)) return false;
  return actual.inputs.every((words, i) => words === guess.inputs[i] || codec.changes(words, guess.inputs[i]) === 0);
}

const HAS_ROSTER = 1;
const HAS_HASH = 2;
const HAS_COMMANDS = 4;
const CHANGE_UNIT = 8;

/** Writes a tick as its difference from the one before: one byte if nothing changed, and four for a hash. */
export function writeTick(writer: ByteWriter, codec: InputCodec<unknown>, tick: TickInputs, previous: TickInputs) {
  const { joined, left, inputs, commands, hash } = tick;
  const expected = followingTick(codec, previous, joined, left).inputs;
  const changes = inputs.map((words, i) => codec.changes(words, expected[i]));
  const changed = changes.reduce((count, mask) => count + (mask ? 1 : 0), 0);
  const hasRoster = joined.length + left.length > 0;
  const flags = (hasRoster ? HAS_ROSTER : 0) + (hash === undefined ? 0 : HAS_HASH) + (commands ? HAS_COMMANDS : 0);
  writer.varint(changed * CHANGE_UNIT + flags);
  if (hasRoster) for (const ids of [joined, left]) writeIds(writer, ids);
  changes.forEach((mask, i) => {
    if (mask === 0) return;
    writer.varint(mask * inputs.length + i);
    codec.write(writer, inputs[i], mask);
  });
  if (commands) writeCommands(writer, commands, tick.players);
  if (hash !== undefined) for (let shift = 0; shift < 32; shift += 8) writer.byte((hash >>> shift) & 255);
}

/** Reads what `writeTick` wrote, and throws on anything else. */
export function readTick(reader: ByteReader, codec: InputCodec<unknown>, previous: TickInputs): TickInputs {
  const header = reader.varint();
  const tick =
    header & HAS_ROSTER
      ? followingTick(codec, previous, readIds(reader, MAX_PLAYERS), readIds(reader, MAX_PLAYERS))
      : followingTick(codec, previous);
  const { inputs } = tick;
  const changed = Math.floor(header / CHANGE_UNIT);
  if (changed > inputs.length || inputs.length > MAX_PLAYERS) throw new RangeError("A tick has too many inputs.");
  for (let left = changed; left > 0; left--) {
    const entry = reader.varint();
    const i = entry % inputs.length;
    inputs[i] = codec.read(reader, inputs[i], Math.floor(entry / inputs.length));
  }
  if (header & HAS_COMMANDS) tick.commands = readCommands(reader, tick.players);
  if (header & HAS_HASH) {
    tick.hash = (reader.byte() | (reader.byte() << 8) | (reader.byte() << 16) | (reader.byte() << 24)) >>> 0;
  }
  return tick;
}

/** Writes a tick's number, players and inputs whole, so that `readTick` can go on from it. */
export function writeKeyTick(writer: ByteWriter, codec: InputCodec<unknown>, tick: TickInputs): void {
  writer.varint(tick.tick);
  writeTick(writer, codec, { ...tick, joined: tick.players, left: NOBODY, commands: undefined }, TICK_ZERO);
}

/** Reads what `writeKeyTick` wrote. The result is a starting point, and is not to be stepped. */
export function readKeyTick(reader: ByteReader, codec: InputCodec<unknown>): TickInputs {
  const tick = reader.varint();
  return { ...readTick(reader, codec, TICK_ZERO), tick, joined: NOBODY };
}
