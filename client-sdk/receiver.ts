import type { NetcodeDefinition } from "../src/shared/definition.js";
import { type Frame, forEachEntity, History, type Life, Table } from "../src/shared/history.js";
import type { EntityKey, Stamp } from "../src/shared/stamp.js";
import { type ClientRoom, referenceId } from "./colyseus.js";

/** Enough to replay every pending input against the view that it was given with. */
const HISTORY_MS = 1500;

const idsOf = (keys: EntityKey[] | undefined, type: number) =>
  new Set(keys?.flatMap(([other, id]) => (other === type ? [id] : [])));

/** Makes a frame of the decoded state at each stamp. Frames are numbered from this connection's first. */
export class Receiver {
  readonly history: History;
  /** Entities in the state that the server no longer keeps up to date. */
  private stale: WeakSet<object> | undefined;

  constructor(
    private readonly room: ClientRoom,
    game: NetcodeDefinition,
  ) {
    const tables = game.layouts.map((layout) => new Table(layout));
    this.history = new History(tables, HISTORY_MS + (game.interpolationDelayMs ?? 0));
  }

  record({ elapsedMs, extras = {} }: Stamp): Frame {
    const { history, room } = this;
    const { only, hide, show, cuts } = extras;
    if (only || hide) this.stale ??= new WeakSet();
    const { stale } = this;

    const frame = history.record((history.newest?.timeMs ?? 0) + elapsedMs, ({ layout, put }) => {
      let visit = put;
      if (stale) {
        const roster = only && new Set(only[layout.index]);
        const hidden = idsOf(hide, layout.index);
        const shown = idsOf(show, layout.index);
        visit = (entity, id) => {
          if (hidden.has(id) || roster?.has(id) === false) stale.add(entity);
          if (shown.has(id)) stale.delete(entity);
          if (!stale.has(entity)) put(entity, id);
        };
      }
      forEachEntity(layout.select(room.state), layout.name, (entity) => referenceId(room, entity), visit);
    });
    for (const table of cuts ? history.tables : []) {
      const ids = [...idsOf(cuts, table.layout.index)];
      if (ids.length > 0) table.cut(new Set(ids.map((id) => table.lifeAt(id, frame.number) as Life)));
    }
    return frame;
  }
}
