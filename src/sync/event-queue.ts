import { classesIn } from "../colyseus/schema.js";
import { hasFilters, homeOf, isParent, memberFilter, seesEntity, seesField } from "../colyseus/views.js";
import type { Life } from "../history/history.js";
import type { Recorder } from "../rewind/recorder.js";
import type { RoomAdapter } from "../server/room-adapter.js";
import type { AreaOfInterest } from "./interest/interest.js";
import type { Session } from "./session.js";
import type { SchemaState } from "./state/schema-state.js";
import { seesTrackedFields } from "./state/visibility.js";

/** How long an event waits for its entity to join the state. */
const MAX_WAIT_MS = 1000;

/** What deciding who hears an event needs from the room. */
export interface EventRoom {
  readonly port: RoomAdapter;
  readonly recorder: Recorder;
  readonly state: SchemaState;
  readonly interest: AreaOfInterest | undefined;
}

interface Waiting {
  readonly session: Session;
  readonly event: [name: string, data: unknown];
  /** Present if the entity that it is about may be hidden. */
  readonly about: object | undefined;
  /** The time of the last frame before it. */
  readonly sinceMs: number;
  /** The entity's life in that frame, and whether the client had the entity or was in range of it. */
  readonly life: Life | undefined;
  readonly wasSeen: boolean;
}

/** Holds the game's events until their frame, because only then is it known who sees what they are about. */
export class EventQueue {
  private readonly waiting: Waiting[] = [];
  private lives: { frame: number | undefined; byEntity: Map<object, Life> } | undefined;

  constructor(private readonly room: EventRoom) {}

  add(session: Session, event: Waiting["event"], subject: object | undefined): void {
    const about = hasFilters(this.room.port.room) ? subject : undefined;
    const life = about && this.lifeOf(about);
    const wasSeen = life ? !!session.visibility?.has(life, life.last) : !about || this.seesUnrecorded(session, about);
    this.waiting.push({ session, event, about, sinceMs: this.frameMs, life, wasSeen });
  }

  /** Call after a frame is recorded. A filter that throws withholds that one event. */
  flush(): void {
    const { port } = this.room;
    for (const waiting of this.waiting.splice(0)) {
      const { session, event, about, sinceMs } = waiting;
      if (!about) session.stamper?.add("events", event);
      else if (homeOf(port.room, about) === "none" && this.frameMs - sinceMs < MAX_WAIT_MS) this.waiting.push(waiting);
      else port.guard(() => this.hears(waiting, about) && session.stamper?.add("events", event));
    }
  }

  private get frameMs(): number {
    return this.room.recorder.history.newest?.timeMs ?? 0;
  }

  private hears({ session, life, wasSeen }: Waiting, about: object): boolean {
    const { port, state } = this.room;
    const now = this.lifeOf(about);
    // A pool may have put the object to use as another entity.
    if (now && (!life || (life.id === now.id && life.table === now.table))) {
      const isMember = memberFilter(port.room, session.client, state.sourceOf(now.table.layout));
      return isMember(about, now.id) && seesTrackedFields(port.room, session.client, now);
    }
    // One that has gone counts as it did before, so that its death can be told.
    if (life) return wasSeen;
    return (wasSeen && homeOf(port.room, about) !== "state") || this.seesUnrecorded(session, about);
  }

  /** For an entity that is in no frame: it is untracked, or was not in the state at a patch. */
  private seesUnrecorded({ client }: Session, entity: object): boolean {
    const { port, recorder, state, interest } = this.room;
    const { room } = port;
    const all = recorder.history.tables.map(({ layout }) => ({ layout, source: state.sourceOf(layout) as object }));
    // Where its type is not known, it is hidden if it would be as any type that it may have.
    if (!all.every(({ layout }) => seesField(room, client, entity, layout.numbers[0]))) return false;
    const home = homeOf(room, entity);
    let types = all.filter(({ source }) => isParent(source, entity));
    if (types.length === 0 && home !== "state") {
      types = all.filter(({ source }) => classesIn(room, source).includes(entity.constructor));
    }
    if (types.length === 0) return home !== "none" && seesEntity(room, client, entity);
    return types.every(
      ({ layout, source }) =>
        memberFilter(room, client, source)(entity, "") || interest?.reaches(client, layout, entity),
    );
  }

  private lifeOf(entity: object): Life | undefined {
    const { newest, tables } = this.room.recorder.history;
    if (!this.lives || this.lives.frame !== newest?.number) {
      const pairs = tables.flatMap(({ current }) => current.map((life) => [life.entity, life] as const));
      this.lives = { frame: newest?.number, byEntity: new Map(pairs) };
    }
    return this.lives.byEntity.get(entity);
  }
}
