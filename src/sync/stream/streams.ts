import { type ClientLike, isJoined } from "../../colyseus/room.js";
import type { History, Table } from "../../history/history.js";
import type { AreaOfInterest } from "../interest/interest.js";
import type { ClientStream } from "./client-stream.js";
import type { StreamedSight } from "./sight.js";

/** A type whose every entity is new in this many frames in a row is being given new objects. */
const TURNOVER_FRAMES = 20;

/** What streaming needs of a session. */
export interface StreamedSession {
  readonly client: ClientLike;
  readonly stamper: { readonly stream: ClientStream | undefined } | undefined;
  readonly streamed: StreamedSight | undefined;
}

/** Codes each frame of a room's streamed types, for every client. */
export class Streams {
  /** By session id, for clients that do not have the room's. One may be set before its session begins. */
  readonly budgets = new Map<string, number>();
  private readonly turnovers = new Map<Table, number>();

  constructor(
    private readonly history: History,
    private readonly interest: AreaOfInterest,
    private readonly budget: number,
  ) {
    for (const table of history.tables) if (table.layout.stream) this.turnovers.set(table, 0);
  }

  /** Call once for each frame, before any of its stamps. */
  write(
    sessions: ReadonlyMap<string, StreamedSession>,
    clients: readonly ClientLike[],
    frame: number,
    gapMs: number,
  ): void {
    const { budgets } = this;
    for (const id of budgets.keys()) {
      if (!sessions.has(id) && !clients.some(({ sessionId }) => sessionId === id)) budgets.delete(id);
    }
    for (const { client, stamper, streamed } of sessions.values()) {
      if (!stamper?.stream || !isJoined(client)) continue;
      const budget = budgets.get(client.sessionId) ?? this.budget;
      streamed?.add(
        frame,
        stamper.stream.write((table) => this.interest.select(client, table), budget, gapMs),
      );
    }
    for (const [{ layout, current, newborn }, before] of this.turnovers) {
      const isReplaced = current.length > 0 && newborn.length === current.length;
      const count = isReplaced || before >= TURNOVER_FRAMES ? before + 1 : 0;
      this.turnovers.set(this.history.tables[layout.index], count);
      if (count !== TURNOVER_FRAMES) continue;
      console.warn(
        `colyseus-netcode: track("${layout.name}"): every entity is a new object in every frame, so none is blended. ` +
          "Keep the objects and change their fields, or have the selector make a new Map of them by id.",
      );
    }
  }
}
