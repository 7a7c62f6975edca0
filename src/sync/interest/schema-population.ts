import { referenceId } from "../../colyseus/schema.js";
import type { RowReader } from "../../definition/access.js";
import { TrackedType } from "../../definition/tracked-type.js";
import { History, Table } from "../../history/history.js";
import { Population } from "./population.js";

/**
 * A schema type's entities. It keeps a short history of their positions for itself, because the room's leaves out
 * those that are dead or have no position, and they are still part of the state.
 */
export class SchemaPopulation extends Population {
  source: unknown;

  constructor(layout: TrackedType, up: number, report: (error: unknown) => void) {
    const { position, scale } = layout.spec;
    const positions = new TrackedType(layout.name, 0, layout.select, { position, scale });
    const readers = new WeakMap<object, RowReader>();
    const table = new Table(positions, (entity) => {
      const read = readers.get(entity.constructor) ?? readerOf(positions, entity);
      readers.set(entity.constructor, read);
      return read;
    });
    super(layout, new History([table], 0), table, up, report);
  }

  /** Reads the live collection. */
  record(source: unknown, timeMs: number): void {
    this.source = source;
    this.history.record(timeMs, (table) => table.putAll(source, referenceId));
  }
}

/** An entity with no position is infinitely far away. */
function readerOf({ readDecoded, stride }: TrackedType, sample: object): RowReader {
  const read = readDecoded.forClassOf?.(sample) ?? readDecoded;
  return (entity, row, at, held, heldAt) => {
    if (!read(entity, row, at, held, heldAt)) row.fill(Infinity, at, at + stride);
    return true;
  };
}
