import { changesOf, classesIn } from "../colyseus/schema.js";
import { hasFilters, homeOf, isParent, memberFilter, seesEntity, seesField } from "../colyseus/views.js";
import { getField } from "../definition/access.js";
import type { TrackedType } from "../definition/tracked-type.js";
import type { Life } from "../history/history.js";
import type { Emitted } from "../replay/record/event-log.js";
import type { Recorder } from "../rewind/recorder.js";
import type { RoomAdapter } from "../server/room-adapter.js";
import type { AreaOfInterest } from "./interest/interest.js";
import type { Session } from "./session.js";
import type { LiveMembers } from "./state/live-members.js";
import type { SchemaState } from "./state/schema-state.js";
import { seesTrackedFields } from "./state/visibility.js";

/** How long an event waits for its entity to join the state. */
const MAX_WAIT_MS = 1000;

/** What deciding who hears an event needs from the room. */
export interface EventRoom {
  readonly port: RoomAdapter;
  readonly recorder: Recorder;
  readonly state: SchemaState;
  readonly members: LiveMembers;
  readonly interest: AreaOfInterest | undefined;
  readonly events: { emit(name: "heard", event: Emitted, id: string): void };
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
  /** The latest life of each entity. */
  private readonly lives = new WeakMap<object, Life>();
  private readonly streamed: TrackedType[];
  /** For each plain object that an event was about and no frame has, the types that it may be of. */
  private readonly guesses = new WeakMap<object, TrackedType[]>();

  constructor(private readonly room: EventRoom) {
    const { tables } = room.recorder.history;
    this.streamed = tables.map(({ layout }) => layout).filter(({ stream }) => stream);
    for (const { current } of tables) for (const life of current) this.lives.set(life.entity, life);
  }

  add(session: Session, event: Waiting["event"], subject: object | undefined): void {
    const about = this.streamed.length > 0 || hasFilters(this.room.port.room) ? subject : undefined;
    const life = about && this.lifeOf(about);
    const wasSeen = life ? !!session.sight?.has(life, life.last) : !about || this.seesUnrecorded(session, about);
    this.waiting.push({ session, event, about, sinceMs: this.frameMs, life, wasSeen });
  }

  /** Call after a frame is recorded. A filter that throws withholds that one event. */
  flush(): void {
    const { port, recorder } = this.room;
    for (const { newborn } of recorder.history.tables) for (const life of newborn) this.lives.set(life.entity, life);
    for (const waiting of this.waiting.splice(0)) {
      const { about, sinceMs } = waiting;
      if (!about) this.send(waiting);
      else if (this.mayYetHide(about) && this.frameMs - sinceMs < MAX_WAIT_MS) this.waiting.push(waiting);
      else port.guard(() => this.hears(waiting, about) && this.send(waiting));
    }
  }

  private send({ session, event }: Waiting): void {
    if (!session.stamper) return;
    session.stamper.add("events", event);
    this.room.events.emit("heard", event, session.id);
  }

  private get frameMs(): number {
    return this.room.recorder.history.newest?.timeMs ?? 0;
  }

  /** Whether an entity is yet to be put in the state, where a view or a filter will decide who sees it. */
  private mayYetHide(entity: object): boolean {
    const { room } = this.room.port;
    return hasFilters(room) && !!changesOf(entity) && homeOf(room, entity) === "none" && !this.lifeOf(entity);
  }

  private hears({ session, life, wasSeen }: Waiting, about: object): boolean {
    const { port, state } = this.room;
    const now = this.lifeOf(about);
    // A pool may have put the object to use as another entity.
    if (now && (!life || (life.id === now.id && life.table === now.table))) {
      if (now.table.layout.stream || !hasFilters(port.room)) return !!session.sight?.has(now, now.last);
      const isMember = memberFilter(port.room, session.client, state.sourceOf(now.table.layout));
      return isMember(about, now.id) && seesTrackedFields(port.room, session.client, now);
    }
    // One that has gone counts as it did before, so that its death can be told.
    if (life) return wasSeen;
    return (
      (wasSeen && (!changesOf(about) || homeOf(port.room, about) !== "state")) || this.seesUnrecorded(session, about)
    );
  }

  /** For an entity that is in no frame: it is untracked, or was not in the state at a patch. */
  private seesUnrecorded({ client }: Session, entity: object): boolean {
    const { port, recorder, state, interest } = this.room;
    const { room } = port;
    const reaches = (layout: TrackedType) => !!interest?.reaches(client, layout, entity);
    if (!changesOf(entity)) return this.typesOf(entity).every(reaches);
    const all = recorder.history.tables.map(({ layout }) => ({ layout, source: state.sourceOf(layout) as object }));
    // Where its type is not known, it is hidden if it would be as any type that it may have.
    if (!all.every(({ layout }) => seesField(room, client, entity, layout.numbers[0]))) return false;
    const home = homeOf(room, entity);
    let types = all.filter(({ source }) => isParent(source, entity));
    if (types.length === 0 && home !== "state") {
      types = all.filter(({ source }) => classesIn(room, source).includes(entity.constructor));
    }
    if (types.length === 0) {
      if (home === "none" && this.streamed.length > 0 && !hasFilters(room)) return this.typesOf(entity).every(reaches);
      return home !== "none" && seesEntity(room, client, entity);
    }
    return types.every(
      ({ layout, source }) => (!layout.stream && memberFilter(room, client, source)(entity, "")) || reaches(layout),
    );
  }

  /** The streamed type that has an object now or, if none has, all whose position it has. */
  private typesOf(entity: object): TrackedType[] {
    const known = this.guesses.get(entity);
    if (known) return known;
    const fitting = this.streamed.filter(({ numbers }) => typeof getField(entity, numbers[0]) === "number");
    const member = fitting.length > 1 ? this.room.members.of(entity, fitting) : undefined;
    const types = member ? [member.layout] : fitting;
    this.guesses.set(entity, types);
    return types;
  }

  private lifeOf(entity: object): Life | undefined {
    const life = this.lives.get(entity);
    return life?.last === this.room.recorder.history.newest?.number ? life : undefined;
  }
}
