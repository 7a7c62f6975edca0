import { isCollection } from "../../colyseus/collections.js";
import type { ClientLike, RoomLike } from "../../colyseus/room.js";
import { followsCollection, gainsOf } from "../../colyseus/view-marks.js";
import { isViewed, memberFilter, type StateViewLike, viewOf } from "../../colyseus/views.js";
import type { Life, Table } from "../../history/history.js";

/** Narrows down which lives of one table a view may have, so that a client's cost follows what it sees. */
class ViewCandidates {
  private static readonly all = new WeakMap<Table, ViewCandidates>();
  /** An entity may be under several keys. */
  private readonly livesOf = new WeakMap<object, Life[]>();
  private followers: Life[] = [];
  private frame = -2;

  private constructor(private readonly table: Table) {}

  static of(table: Table): ViewCandidates {
    const candidates = ViewCandidates.all.get(table) ?? new ViewCandidates(table);
    ViewCandidates.all.set(table, candidates);
    return candidates;
  }

  /** The lives of the newest frame that a view may have, each once. `before` has those that it had in the last. */
  list(view: StateViewLike, frame: number, before: readonly Life[] | undefined): Iterable<Life> {
    const { table, livesOf } = this;
    const gained = gainsOf(view, frame);
    if (this.frame !== frame) this.refresh(frame);
    if (!gained || !before) return table.current;
    const lives = new Set<Life>();
    const add = (life: Life) => life.last === frame && lives.add(life);
    for (const some of [before, table.newborn, this.followers]) some.forEach(add);
    for (const entity of gained) livesOf.get(entity)?.forEach(add);
    return lives;
  }

  private refresh(frame: number): void {
    const { table, livesOf } = this;
    const goesOn = this.frame === frame - 1;
    this.followers = goesOn ? this.followers.filter((life) => life.last === frame) : [];
    for (const life of goesOn ? table.newborn : table.current) {
      if (followsCollection(life.entity)) this.followers.push(life);
      const others = livesOf.get(life.entity)?.filter((other) => other !== life && other.last === frame) ?? [];
      livesOf.set(life.entity, [...others, life]);
    }
    this.frame = frame;
  }
}

/** Lists, frame after frame, the lives of one table that Schema sends one client, with or without their tracked fields. */
export class Members {
  private view: StateViewLike | undefined;
  private source: unknown;
  private frame = -2;
  private lives: Life[] = [];

  constructor(
    private readonly room: RoomLike,
    private readonly table: Table,
  ) {}

  /** Call after the last change to any view. */
  list(client: ClientLike, source: unknown, frame: number): readonly Life[] {
    const { table } = this;
    const view = viewOf(client);
    const goesOn = this.view === view && this.source === source && this.frame === frame - 1;
    const candidates =
      view && isCollection(source) && isViewed(source)
        ? ViewCandidates.of(table).list(view, frame, goesOn ? this.lives : undefined)
        : table.current;
    const isMember = memberFilter(this.room, client, source);
    const lives: Life[] = [];
    for (const life of candidates) if (isMember(life.entity, life.id)) lives.push(life);
    Object.assign(this, { view, source, frame, lives });
    return lives;
  }
}
