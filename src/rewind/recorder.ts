import type { Keys, RowReader } from "../definition/access.js";
import type { TrackedType } from "../definition/tracked-type.js";
import { type Frame, forEachEntity, History, type Life, Table } from "../history/history.js";
import { bufferOf } from "../history/update-buffer.js";
import type { Fate } from "../weapons/rewind.js";
import { CadenceWatch } from "./cadence.js";
import { JumpDetector } from "./jumps.js";

/** The room's state as it is now. */
export interface LiveState {
  /** What a type's selector gives. */
  sourceOf(layout: TrackedType): unknown;
  idOf(entity: object): string;
  /** Whether a field has changed since the last frame, even if it has changed back. */
  hasChanged(entity: object, keys: Keys): boolean;
  /** Reads an entity as a client will decode it. */
  readerFor(layout: TrackedType, entity: object): RowReader;
}

/** The server's history. It records the live state, and decides what is a cut. */
export class Recorder {
  readonly history: History;
  /** Whether anything moved into the newest frame, cuts aside. */
  sawMovement = false;
  private readonly cadences: CadenceWatch[];
  /** Lives whose fields were marked only to be sent again in the next patch. That is no change of theirs. */
  readonly resent = new Set<Life>();
  private readonly detectors: JumpDetector[];
  private readonly marked = new Set<object>();
  private readonly cuts = new Set<Life>();
  private readonly scratch: Float64Array;
  private readonly held: unknown[] = [];
  /** What each streamed type's selector last gave. */
  private readonly sources: unknown[] = [];

  constructor(
    layouts: readonly TrackedType[],
    lengthMs: number,
    private readonly live: LiveState,
    steppedMs: (life: Life) => number,
  ) {
    const tables = layouts.map((layout) => new Table(layout, (entity) => live.readerFor(layout, entity)));
    this.history = new History(tables, lengthMs);
    this.detectors = tables.map((table) => new JumpDetector(this.history, table, steppedMs));
    this.cadences = tables.map((table) => new CadenceWatch(table));
    this.scratch = new Float64Array(Math.max(0, ...layouts.map((layout) => layout.stride)));
  }

  /** Ends an entity's life at once. Its next one starts with the next frame. */
  markCut(entity: object): void {
    this.marked.add(entity);
  }

  /** Call before the patch is encoded, which forgets what has changed. */
  record(timeMs: number): Frame {
    const { history, cuts, marked } = this;
    for (const { layout, current } of history.tables) {
      if (!isPooled(layout)) continue;
      for (const life of current) if (this.isReused(life)) marked.add(life.entity);
    }
    if (this.resent.size > 0) this.resent.clear();
    const before = history.newest;
    const beforeMs = before?.timeMs ?? timeMs;
    this.sawMovement = false;
    const frame = history.record(timeMs, this.fill);
    for (const table of before ? history.tables : []) {
      if (marked.size > 0 || table.layout.life >= 0) {
        for (const life of table.current) {
          if (marked.has(life.entity) || lifeField(life, before as Frame) !== lifeField(life, frame)) cuts.add(life);
        }
      }
      if (this.detectors[table.layout.index].scan(before as Frame, frame, cuts)) this.sawMovement = true;
      this.cadences[table.layout.index].watch(before as Frame, frame);
      if (cuts.size === 0) continue;
      table.cut(cuts);
      cuts.clear();
    }
    if (marked.size > 0) marked.clear();
    for (const table of history.tables) bufferOf(table)?.play(frame, timeMs - beforeMs);
    return frame;
  }

  /** Looks at the live entity too, because two shots can land between two frames. */
  fate(seen: Life, nowMs: number): Fate {
    const { layout } = seen.table;
    const detector = this.detectors[layout.index];
    const life = detector.heirOf(seen);
    const newest = this.history.newest as Frame;
    const entity = this.liveEntity(life);
    const { held } = this;
    const read = entity === life.entity ? life.read : entity && this.live.readerFor(layout, entity);
    if (!read?.(entity as object, this.scratch, 0, held, 0)) return "gone";
    const isReplaced = entity !== life.entity && !life.table.followsIds;
    const isCut = life.last < newest.number || isReplaced || this.marked.has(entity as object);
    if (isCut || (isPooled(layout) && this.isReused(life))) return "cut";
    if (!detector.hasTeleported(life, this.scratch, nowMs)) return "current";
    // Under `teleportDistance` it may yet come back before the next frame.
    if (layout.spec.teleportDistance === undefined) this.markCut(life.entity);
    return "cut";
  }

  /** Only for a type that `isPooled`. */
  private isReused(life: Life): boolean {
    const { layout } = life.table;
    return this.live.hasChanged(life.entity, layout.held[layout.life]) && !this.resent.has(life);
  }

  private liveEntity({ table: { layout }, id, key, entity: recorded }: Life): object | undefined {
    const source = this.live.sourceOf(layout);
    const map = source as Map<string, object> | undefined;
    if (map?.set) return map.get(key as string);
    // An array's own search is far quicker than working out each member's id.
    if ((source as Partial<object[]> | undefined)?.includes?.(recorded)) return recorded;
    let found: object | undefined;
    forEachEntity(source, layout.name, this.live.idOf, (entity, other) => {
      if (other === id) found = entity;
    });
    return found;
  }

  private readonly fill = (table: Table): void => {
    const { layout } = table;
    const source = this.live.sourceOf(layout);
    // A selector that builds its answer each time may build the entities too, so only their ids tell them apart.
    if (layout.stream) {
      const isNew = source !== this.sources[layout.index];
      table.followsIds = isNew && (table.followsIds || source !== this.live.sourceOf(layout));
      this.sources[layout.index] = source;
    }
    table.putAll(source, this.live.idOf);
  };
}

/** A pooled entity can end and start again between two frames. Only Schema's list of changes shows it, and a stream has none. */
const isPooled = ({ life, stream }: TrackedType): boolean => life >= 0 && !stream;

function lifeField({ table: { layout }, slot }: Life, frame: Frame): unknown {
  return layout.life < 0 ? undefined : frame.held[layout.index][slot * layout.held.length + layout.life];
}
