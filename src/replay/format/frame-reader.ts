import type { RowReader } from "../../definition/access.js";
import { stepOf, valueAt } from "../../definition/quantisation.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { type Frame, History, Table } from "../../history/history.js";
import { readDouble, readIds, readText } from "../../wire/byte-values.js";
import { ByteReader } from "../../wire/bytes.js";
import type { EntityKey } from "../../wire/stamp.js";
import type { View } from "../../wire/view.js";
import { decoding, expect, ReplayError } from "./error.js";
import { readHeldSubset } from "./streamed.js";
import {
  HAS_AHEAD,
  HAS_HIDDEN,
  HAS_OVER,
  MAX_VIEWERS,
  OWN_UNIT,
  readHeld,
  single,
  singleBits,
  UNITS_PER_FRAME,
  UNITS_PER_MS,
} from "./values.js";

/** Frames that can be read without those before them. */
export interface Run {
  readonly offset: number;
  /** The number of its first frame. */
  readonly first: number;
  readonly count: number;
  readonly from: number;
  readonly to: number;
  read(): Uint8Array;
}

/** What the watched client drew at the time of a frame. */
export interface Sight {
  readonly view: View;
  /** The entities that it predicted. */
  readonly own: readonly EntityKey[];
}

/** An entity as last read. A new object is a new life. */
interface Entry {
  readonly id: string;
  numbers: number[];
  bits: number[];
  steps: number[];
  held: unknown[];
  /** By how many steps the watched client's copy of each number is off. */
  offsets: number[];
}

/** Of all the frames held at once: 256 MB. A few bytes of a hostile file could otherwise ask for any amount. */
export const MAX_VALUES = 2 ** 25;
export const MAX_ENTITIES = 200_000;

function tableOf(layout: TrackedType): Table {
  const copy: RowReader = (entity, row, at, heldRow, heldAt) => {
    const { numbers, held, offsets } = entity as Entry;
    for (let k = 0; k < numbers.length; k++) row[at + k] = numbers[k];
    for (let k = 0; k < offsets.length; k++) {
      if (offsets[k] !== 0) row[at + k] = valueAt(layout, k, stepOf(layout, k, numbers[k]) + offsets[k]);
    }
    for (let k = 0; k < held.length; k++) heldRow[heldAt + k] = held[k];
    return true;
  };
  return new Table(layout, () => copy);
}

/** Reads frames forwards into a history. With a viewer, the history holds only what that client's held. */
export class FrameReader {
  readonly history: History;
  readonly sights = new WeakMap<Frame, Sight | undefined>();
  /** The file's number for the history's frame 0. */
  readonly base: number;
  private readonly rosters: Entry[][];
  private hidden: (Uint8Array | undefined)[] = [];
  /** For each streamed type, what the watched client holds. */
  private members: (Entry[] | undefined)[] = [];
  private viewers: string[] = [];
  private lags: number[] = [];
  private reader: ByteReader | undefined;
  private framesLeft = 0;
  private timeMs = 0;

  /** `next` is the index of the first run to read. */
  constructor(
    private readonly layouts: readonly TrackedType[],
    private readonly runs: readonly Run[],
    public next: number,
    lengthMs: number,
    private readonly viewer: string | undefined,
  ) {
    this.history = new History(layouts.map(tableOf), lengthMs);
    this.base = runs[next]?.first ?? 0;
    this.rosters = layouts.map(() => []);
  }

  /** Reads until history has a frame after the time, or the frames end. */
  windTo(timeMs: number): void {
    while ((this.history.newest?.timeMs ?? -Infinity) <= timeMs) {
      const isKey = this.framesLeft === 0;
      if (isKey && this.next === this.runs.length) return;
      const run = this.runs[isKey ? this.next++ : this.next - 1];
      decoding(run, () => this.readFrame(run, isKey));
    }
  }

  private readFrame(run: Run, isKey: boolean): void {
    const { layouts, rosters, history } = this;
    if (isKey) {
      this.reader = new ByteReader(run.read());
      this.framesLeft = run.count;
      this.timeMs = run.from;
    }
    const reader = this.reader as ByteReader;
    this.framesLeft--;
    this.timeMs += reader.varint() / UNITS_PER_MS;
    expect(this.timeMs <= run.to);
    let values = 0;
    let entities = 0;
    for (const layout of layouts) {
      const { index, stride, held } = layout;
      const header = reader.varint();
      const added = Math.floor(header / 2);
      const slots = history.tables[index].lives.length + (isKey ? 0 : added);
      entities += added + (isKey ? 0 : rosters[index].length);
      values += Math.max(slots, added) * (stride + held.length) * Math.max(8, history.frames.length);
      if (entities > MAX_ENTITIES || slots > 5 * MAX_ENTITIES || values > MAX_VALUES) {
        throw new ReplayError("too-large", `The frames at byte ${run.offset} hold more entities than can be played.`);
      }
      if (isKey || header > 0) rosters[index] = readRoster(reader, layout, rosters[index], header, isKey);
      for (const entry of rosters[index]) readValues(reader, layout, entry);
    }
    const sight = this.readViewers(reader, (history.newest?.number ?? -1) + 1, isKey);
    this.sights.set(history.record(this.timeMs, this.fill), sight);
  }

  private readonly fill = ({ layout: { index }, put }: Table): void => {
    const roster = this.members[index] ?? this.rosters[index];
    const hidden = this.hidden[index];
    for (let i = 0; i < roster.length; i++) {
      if (!hidden || ((hidden[i >> 3] >> (i & 7)) & 1) === 0) put(roster[i], roster[i].id);
    }
  };

  private readViewers(reader: ByteReader, number: number, isKey: boolean): Sight | undefined {
    const { rosters } = this;
    if (reader.byte() !== 0) {
      this.viewers = readIds(reader, MAX_VIEWERS);
      this.lags = this.viewers.map(() => 0);
    } else expect(!isKey);
    let sight: Sight | undefined;
    const before = this.members;
    for (const members of before) for (const entry of members ?? []) entry.offsets.fill(0);
    this.hidden = [];
    this.members = [];
    this.viewers.forEach((id, place) => {
      const isWatched = id === this.viewer;
      const flags = reader.varint();
      const position = Math.max(0, number * UNITS_PER_FRAME - Math.max(0, (this.lags[place] += reader.signed())));
      const overMs = flags & HAS_OVER ? reader.varint() / UNITS_PER_MS : 0;
      const aheadMs = flags & HAS_AHEAD ? reader.varint() / UNITS_PER_MS : 0;
      const own: EntityKey[] = [];
      expect(flags <= MAX_ENTITIES * OWN_UNIT);
      for (let left = Math.floor(flags / OWN_UNIT); left > 0; left--) {
        const key = reader.varint();
        const type = key % rosters.length;
        own.push([type, rosters[type][Math.floor(key / rosters.length)].id]);
      }
      for (let type = 0; flags & HAS_HIDDEN && type < rosters.length; type++) {
        const { stream, stride } = this.layouts[type];
        if (stream) {
          const block = reader.block();
          if (isWatched) this.members[type] = readHeldSubset(block, stride, rosters[type], before[type]);
          continue;
        }
        const length = (rosters[type].length + 7) >> 3;
        expect(length <= reader.remaining);
        if (isWatched) this.hidden[type] = new Uint8Array(length).map(() => reader.byte());
        else reader.offset += length;
      }
      if (!isWatched) return;
      const fraction = (position % UNITS_PER_FRAME) / UNITS_PER_FRAME;
      sight = { view: { frame: Math.floor(position / UNITS_PER_FRAME), fraction, overMs, aheadMs }, own };
    });
    return sight;
  }
}

function readRoster(reader: ByteReader, layout: TrackedType, before: Entry[], header: number, isKey: boolean): Entry[] {
  const gone = new Set<number>();
  for (let left = header % 2 ? reader.varint() : 0, place = -1; left > 0; left--) {
    gone.add((place += reader.varint() + 1));
    expect(place < before.length);
  }
  const roster = isKey ? [] : before.filter((_, place) => !gone.has(place));
  const earlier = new Map(isKey ? before.map((entry) => [entry.id, entry]) : []);
  for (let left = Math.floor(header / 2); left > 0; left--) {
    const goesOn = reader.byte() === 1;
    const id = readText(reader);
    const zeros = () => layout.periods.map(() => 0);
    const fresh = {
      id,
      numbers: zeros(),
      bits: zeros(),
      steps: zeros(),
      held: layout.held.map(() => undefined),
      offsets: [],
    };
    const entry = goesOn ? earlier.get(id) : undefined;
    roster.push(entry ? Object.assign(entry, fresh) : fresh);
  }
  return roster;
}

function readValues(reader: ByteReader, layout: TrackedType, { numbers, bits, steps, held }: Entry): void {
  const { stride, scales, stream } = layout;
  let changes = 0;
  for (let k = 0; k < stride + held.length; k++, changes >>= 1) {
    if ((k & 7) === 0) changes = reader.byte();
    if (k >= stride) {
      if (changes & 1) held[k - stride] = readHeld(reader);
      continue;
    }
    const code = changes & 1 ? reader.varint() : -1;
    if (code <= 0) {
      if (code === 0) numbers[k] = readDouble(reader);
      steps[k] = 0;
      continue;
    }
    const step = (steps[k] + (((code - 1) >>> 1) ^ -((code - 1) & 1))) | 0;
    steps[k] = bits[k] === 0 ? 0 : step;
    singleBits[0] = bits[k] = (bits[k] + step) | 0;
    numbers[k] = stream ? valueAt(layout, k, bits[k]) : single[0] * scales[k];
  }
}
