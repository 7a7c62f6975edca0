import { getField, setField } from "../../src/definition/access.js";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { TrackedType } from "../../src/definition/tracked-type.js";
import { Digests } from "../../src/history/digest.js";
import { type Frame, forEachEntity, History, type Life, Table } from "../../src/history/history.js";
import { bufferOf } from "../../src/history/update-buffer.js";
import { BitDecoder } from "../../src/wire/bit-coder.js";
import type { EntityKey, Stamp, StampExtras } from "../../src/wire/stamp.js";
import { type ClientRoom, referenceId } from "../connection/colyseus.js";
import { StreamReader } from "./stream-reader.js";

/** Enough to replay every pending input against the view that it was given with. */
const HISTORY_MS = 1500;

const idsOf = (keys: EntityKey[] | undefined, type: number) =>
  new Set(keys?.flatMap(([other, id]) => (other === type ? [id] : [])));

/** Where the server has overruled the decoded state of one type. */
interface Overrides {
  /** Objects that linger under an id, and are not drawn. */
  stale: Map<string, object>;
  /** The tracked values of entities that the server sends itself. */
  readonly repairs: Map<string, unknown[]>;
  /** Whether the selector threw in the last frame. */
  isFailing: boolean;
}

/** Objects that stand in for entities which the state lacks. They have only the tracked fields. */
export const standIns = new WeakSet<object>();

/** Writes a repair's values to a decoded entity. Gives a stand-in instead if there is none, or a part is missing. */
function repaired({ numbers, held }: TrackedType, values: unknown[], decoded?: object): object {
  const fields = [...numbers, ...held];
  const entity = decoded && fields.every((keys) => getField(decoded, keys.slice(0, -1))) ? decoded : {};
  fields.forEach((keys, k) => {
    if (getField(entity, keys) !== values[k]) setField(entity, keys, values[k]);
  });
  if (entity !== decoded) standIns.add(entity);
  return entity;
}

/** Makes a frame of the decoded state at each stamp. Frames are numbered from this connection's first. */
export class Receiver {
  readonly history: History;
  readonly digests: Digests;
  private readonly overrides: Overrides[];
  private readonly streams: (StreamReader | undefined)[];
  private unset: number[] = [];

  /** `report` is told when a selector starts to throw. */
  constructor(
    private readonly room: ClientRoom,
    game: NetcodeDefinition,
    private readonly report: (error: unknown) => void,
  ) {
    const tables = game.layouts.map((layout) => new Table(layout, layout.stream && (() => layout.readDecoded)));
    this.streams = game.layouts.map((layout) => layout.stream && new StreamReader(layout));
    this.history = new History(tables, HISTORY_MS + (game.interpolationDelayMs ?? 0));
    this.digests = new Digests(this.history);
    this.overrides = tables.map(() => ({ stale: new Map(), repairs: new Map(), isFailing: false }));
  }

  record({ elapsedMs, extras = {} }: Stamp): Frame {
    const { history, overrides } = this;
    const { cuts, hide = [], repairs = [], repairsEnd } = extras;
    this.unset = extras.unset ?? this.unset;
    for (const [type, id] of hide) overrides[type].repairs.delete(id);
    for (const [type, id, ...fields] of repairs) {
      const values = overrides[type].repairs.get(id) ?? [];
      overrides[type].repairs.set(id, values);
      for (let i = 0; i < fields.length; i += 2) values[fields[i] as number] = fields[i + 1];
    }
    const decoder = extras.stream && new BitDecoder(extras.stream);
    for (const stream of this.streams) stream?.read(decoder, elapsedMs);
    const frame = history.record((history.newest?.timeMs ?? 0) + elapsedMs, (table) => this.fill(table, extras));
    if (repairsEnd) for (const type of overrides) type.repairs.clear();
    for (const table of history.tables) {
      const ids = cuts ? [...idsOf(cuts, table.layout.index)] : [];
      if (ids.length > 0) table.cut(new Set(ids.map((id) => table.lifeAt(id, frame.number) as Life)));
      const buffer = bufferOf(table);
      if (!buffer) continue;
      const told = extras.buffered?.filter(([type]) => type === table.layout.index);
      const states = new Map(told?.map(([, id, ...state]) => [id, state as number[]]));
      buffer.play(frame, elapsedMs, ({ id }) => states.get(id));
    }
    return frame;
  }

  private fill(table: Table, { only, hide, show }: StampExtras): void {
    const { layout, put } = table;
    const overrides = this.overrides[layout.index];
    const { stale, repairs } = overrides;
    const visitAll = (visit: (entity: object, id: string) => void) =>
      forEachEntity(this.sourceOf(layout), layout.name, this.idOf, visit);
    const stream = this.streams[layout.index];
    if (stream) {
      // Only `step` and `owner` read an entity's Schema fields, if it has any.
      const decoded = new Map<string, object>();
      if (layout.spec.predict || layout.spec.owner) visitAll((entity, id) => decoded.set(id, entity));
      stream.fill(put, decoded);
      return;
    }
    if (!only && !hide && stale.size + repairs.size === 0) {
      table.putAll(this.sourceOf(layout), this.idOf);
      return;
    }

    const roster = only && new Set(only[layout.index]);
    const hidden = idsOf(hide, layout.index);
    const shown = idsOf(show, layout.index);
    const decoded = new Map<string, object>();
    overrides.stale = new Map();
    visitAll((entity, id) => {
      const isStale = hidden.has(id) || roster?.has(id) === false || (stale.get(id) === entity && !shown.has(id));
      if (repairs.has(id)) decoded.set(id, entity);
      else if (isStale) overrides.stale.set(id, entity);
      else put(entity, id);
    });
    for (const [id, values] of repairs) put(repaired(layout, values, decoded.get(id)), id);
  }

  /** A garbled patch can put anything in an array. */
  private readonly idOf = (entity: object): string => {
    try {
      return referenceId(this.room, entity);
    } catch {
      return "";
    }
  };

  /** As on the server, a selector that throws gives no entities. So does one that gives nothing there. */
  private sourceOf(layout: TrackedType): unknown {
    const overrides = this.overrides[layout.index];
    const wasFailing = overrides.isFailing;
    try {
      overrides.isFailing = false;
      const source = layout.select(this.room.state);
      return this.unset.includes(layout.index) ? undefined : source;
    } catch (error) {
      overrides.isFailing = true;
      // A streamed type's source need not be in the state at all.
      if (!wasFailing && !layout.stream) this.report(error);
      return undefined;
    }
  }
}
