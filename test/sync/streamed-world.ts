import { forEachEntity, History, Table } from "../../src/history/history.js";
import { AreaOfInterest } from "../../src/sync/interest/interest.js";

/** An area of interest on a history of plain objects, with no room or network round it. */
export function streamedWorld(game, options?) {
  const state = Object.fromEntries(game.layouts.map(({ name }) => [name, new Map()]));
  const tables = game.layouts.map((layout) => new Table(layout, () => layout.readDecoded));
  const history = new History(tables, 1000);
  const sessions = new Map();
  const room = { clients: [], _serializer: {} };
  const report = (error) => {
    throw error;
  };
  const sourceOf = (layout) => layout.select(state);
  const interest = new AreaOfInterest(
    { game, port: { room, report }, state: { sourceOf }, past: { history }, sessions, events: { on() {} } },
    options,
  );
  let timeMs = 0;
  return {
    state,
    tables,
    interest,
    join(id) {
      const client = { sessionId: id };
      room.clients.push(client);
      sessions.set(id, { id, client });
      return client;
    },
    record() {
      timeMs += 50;
      return history.record(timeMs, ({ layout, put }) => forEachEntity(sourceOf(layout), layout.name, String, put));
    },
    /** The remoteness of each chosen entity, by id. */
    select(id, table = tables[0]) {
      const { count, slots, remoteness } = interest.select(sessions.get(id).client, table);
      const chosen = new Map(Array.from({ length: count }, (_, i) => [table.lives[slots[i]].id, remoteness[i]]));
      if (chosen.size < count) throw new Error("A life is listed twice.");
      return chosen;
    },
  };
}
