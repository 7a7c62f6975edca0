import type { RowReader } from "../definition/access.js";
import type { TrackedType } from "../definition/tracked-type.js";

/** One entity from its arrival or a cut until it leaves or is cut again. Nothing blends between two lives. */
export interface Life {
  readonly table: Table;
  readonly id: string;
  /** The id as its collection has it. A plain map's keys may be numbers. */
  readonly key: unknown;
  /** Its row in every frame. No other life has the slot while any frame holds this one. */
  readonly slot: number;
  /** The game's object. */
  entity: object;
  read: RowReader;
  /** Its index in `table.current`, as of its last frame. */
  place: number;
  /** The first frame that has it. */
  readonly born: number;
  /** The last frame that has it, so far. */
  last: number;
  /** The life that had this id before, while history holds it. */
  earlier: Life | undefined;
}

/** The tracked fields at one patch. The object is reused, so check `number` before trusting an old reference. */
export interface Frame {
  number: number;
  timeMs: number;
  /** For each type, a row for each slot. An empty slot's first number is NaN, or lies past the end. */
  readonly rows: Float64Array[];
  readonly held: unknown[][];
  /** For a type with `updateMs`, the rows as they were in the state. */
  readonly decoded: (Float64Array | undefined)[];
}

/** A type's rows as they were in the state, which for most types is also how they are drawn. */
export const decodedRows = (frame: Frame, index: number): Float64Array => frame.decoded[index] ?? frame.rows[index];

/** Bounds memory when a game patches by hand, very often. */
const MAX_FRAMES = 2048;

/** The lives of one tracked type. */
export class Table {
  /** By slot. */
  readonly lives: (Life | undefined)[] = [];
  /** The lives in the newest frame, in the collection's order. */
  current: Life[] = [];
  /** Those of them that began in that frame. */
  readonly newborn: Life[] = [];
  /** The last frame in which a life began or ended. */
  changedAt = -1;
  /** Whether a new object under an old id goes on with that life, as when a selector makes its map anew each time. */
  followsIds: boolean;
  private readonly latest = new Map<string, Life>();
  /** Oldest first. */
  private readonly ended: Life[] = [];
  private readonly freeSlots: number[] = [];
  private readonly scratch: Float64Array;
  private frame!: Frame;
  private rows: Float64Array = new Float64Array(0);
  private held: unknown[] = [];
  private count = 0;
  /** `current` as it was in the frame before, and the place in it of the entity that is expected next. */
  private previous: Life[] = [];
  private cursor = 0;

  /**
   * With `readerFor`, as on the server, a new object under an old id is a new life.
   * Without, entities are read as decoded, and only `cut` ends a life early.
   */
  constructor(
    readonly layout: TrackedType,
    private readonly readerFor?: (entity: object) => RowReader,
  ) {
    this.scratch = new Float64Array(layout.stride);
    this.followsIds = !readerFor;
  }

  /** The life that has an id in a frame. */
  lifeAt(id: string, frame: number): Life | undefined {
    let life = this.latest.get(id);
    while (life && life.born > frame) life = life.earlier;
    return life && life.last >= frame ? life : undefined;
  }

  /** Adds an entity to the open frame. Usually it is the one that followed the last in the frame before. */
  readonly put = (entity: object, key: unknown): void => {
    const expected = this.cursor < this.previous.length ? this.previous[this.cursor] : undefined;
    const life =
      expected !== undefined && expected.entity === entity && expected.key === key ? expected : this.find(entity, key);
    if (life === undefined || life.last === this.frame.number) return;
    const { stride, held } = this.layout;
    if (!life.read(entity, this.rows, life.slot * stride, this.held, life.slot * held.length)) return;
    if (life.place >= 0) this.cursor = life.place + 1;
    life.last = this.frame.number;
    life.place = this.count;
    this.current[this.count++] = life;
  };

  /** Adds all that a selector gave. A map's keys are taken as they are, which saves making text of numbers. */
  putAll(source: unknown, idOf: (entity: object) => string): void {
    const map = source as Partial<Map<unknown, object>> | undefined;
    if (map?.set && map.forEach) map.forEach(this.put);
    else forEachEntity(source, this.layout.name, idOf, this.put);
  }

  /** Makes what the newest frame has for these lives the start of new ones. */
  cut(lives: ReadonlySet<Life>): void {
    const { stride, held } = this.layout;
    const { number } = this.frame;
    this.current.forEach((life, place) => {
      if (life.born === number || !lives.has(life)) return;
      const next = this.begin(life.entity, life.key, life.read);
      this.rows.copyWithin(next.slot * stride, life.slot * stride, (life.slot + 1) * stride);
      for (let k = 0; k < held.length; k++)
        this.held[next.slot * held.length + k] = this.held[life.slot * held.length + k];
      this.rows[life.slot * stride] = Number.NaN;
      next.last = number;
      next.place = place;
      life.last = number - 1;
      this.ended.push(life);
      this.current[place] = next;
    });
  }

  open(frame: Frame, oldest: number): void {
    const { ended } = this;
    let expired = 0;
    while (expired < ended.length && ended[expired].last < oldest) this.forget(ended[expired++]);
    // All at once, because each `shift` of a long array moves the whole of it.
    if (expired > 0) ended.copyWithin(0, expired).length -= expired;
    this.frame = frame;
    this.rows = frame.rows[this.layout.index] ??= new Float64Array(0);
    this.held = frame.held[this.layout.index] ??= [];
    [this.previous, this.current] = [this.current, this.previous];
    this.count = this.cursor = 0;
    // Setting a length is slow, even to what it is.
    if (this.newborn.length > 0) this.newborn.length = 0;
    this.fit(this.lives.length >> 4);
  }

  close(): void {
    const { previous, ended, rows, count } = this;
    const { number } = this.frame;
    if (this.current.length !== count) this.current.length = count;
    if (count - this.newborn.length < previous.length) {
      for (let i = 0; i < previous.length; i++) if (previous[i].last !== number) ended.push(previous[i]);
      this.changedAt = number;
    }
    const { stride } = this.layout;
    for (let i = 0; i < ended.length; i++) rows[ended[i].slot * stride] = Number.NaN;
    for (let i = 0; i < this.freeSlots.length; i++) rows[this.freeSlots[i] * stride] = Number.NaN;
  }

  private find(entity: object, key: unknown): Life | undefined {
    if (!entity) return undefined;
    const life = this.latest.get(`${key}`);
    const goesOn = life !== undefined && life.last >= this.frame.number - 1;
    if (goesOn && life.entity === entity) return life;
    const general = this.readerFor?.(entity) ?? this.layout.readDecoded;
    const read = general.forClassOf?.(entity) ?? general;
    if (goesOn && this.followsIds) return Object.assign(life, { entity, read });
    return read(entity, this.scratch, 0, this.held, this.lives.length * this.layout.held.length)
      ? this.begin(entity, key, read)
      : undefined;
  }

  private begin(entity: object, key: unknown, read: RowReader): Life {
    const id = `${key}`;
    const slot = this.freeSlots.pop() ?? this.lives.length;
    const born = this.frame.number;
    const life = { table: this, id, key, slot, entity, read, place: -1, born, last: -1, earlier: this.latest.get(id) };
    this.lives[slot] = life;
    this.latest.set(id, life);
    this.newborn.push(life);
    this.changedAt = born;
    this.fit(this.lives.length >> 1);
    return life;
  }

  private forget(life: Life): void {
    let later = this.latest.get(life.id);
    if (later === life) this.latest.delete(life.id);
    while (later && later.earlier !== life) later = later.earlier;
    if (later) later.earlier = undefined;
    this.lives[life.slot] = undefined;
    this.freeSlots.push(life.slot);
  }

  private fit(spareSlots: number): void {
    const { stride, index } = this.layout;
    if (this.rows.length >= this.lives.length * stride) return;
    const rows = new Float64Array((this.lives.length + spareSlots) * stride).fill(Number.NaN);
    rows.set(this.rows);
    this.rows = this.frame.rows[index] = rows;
  }
}

/** The recent frames. The server and each client keep one, with equal values. */
export class History {
  /** Oldest first, numbered without gaps. */
  readonly frames: Frame[] = [];
  private readonly spare: Frame[] = [];

  constructor(
    readonly tables: readonly Table[],
    readonly lengthMs: number,
  ) {}

  get newest(): Frame | undefined {
    return this.frames[this.frames.length - 1];
  }

  frame(number: number): Frame | undefined {
    return this.frames.length > 0 ? this.frames[number - this.frames[0].number] : undefined;
  }

  /** The last frame at or before a time, or the oldest. */
  frameAt(timeMs: number): Frame | undefined {
    let index = this.frames.length - 1;
    while (index > 0 && this.frames[index].timeMs > timeMs) index--;
    return this.frames[index];
  }

  /** Adds a frame. `fill` calls `table.put` for each entity. */
  record(timeMs: number, fill: (table: Table) => void): Frame {
    const { frames } = this;
    const number = (this.newest?.number ?? -1) + 1;
    while (frames.length > 2 && (frames[1].timeMs <= timeMs - this.lengthMs || frames.length >= MAX_FRAMES)) {
      const old = frames.shift() as Frame;
      old.number = -1;
      if (this.spare.length < 2) this.spare.push(old);
    }
    const frame = this.spare.pop() ?? { number, timeMs, rows: [], held: [], decoded: [] };
    if (frame.decoded.length > 0) frame.decoded.length = 0;
    frame.number = number;
    frame.timeMs = timeMs;
    frames.push(frame);
    for (const table of this.tables) {
      table.open(frame, frames[0].number);
      fill(table);
      table.close();
    }
    return frame;
  }
}

/** Takes from a map by frame number, which was filled in order, the frames that history has let go of. */
export function forgetOldFrames(byFrame: Map<number, unknown>, history: History): void {
  for (const number of byFrame.keys()) {
    if (history.frame(number)) break;
    byFrame.delete(number);
  }
}

/** Visits each entity of a map, array or set, or a single entity, whose id is then the type's name. */
export function forEachEntity(
  source: unknown,
  name: string,
  idOf: (entity: object) => string,
  visit: (entity: object, id: string) => void,
): void {
  const collection = source as Partial<Map<string, object>> | undefined;
  if (!collection) return;
  if (!collection.forEach) visit(collection, name);
  else if (collection.set) collection.forEach((entity, key) => void visit(entity, `${key}`));
  else {
    collection.forEach((entity) => {
      if (entity) visit(entity, idOf(entity));
    });
  }
}
