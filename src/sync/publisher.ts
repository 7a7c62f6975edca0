import { afterEachPatch } from "../colyseus/client.js";
import {
  beforeEncoding,
  type ClientLike,
  expireFullState,
  isJoined,
  roomClockMs,
  sinceGameStepMs,
} from "../colyseus/room.js";
import { admitStreams } from "../colyseus/streams.js";
import { prepareViewBuffers } from "../colyseus/view-buffers.js";
import { hasFilters } from "../colyseus/views.js";
import { type Frame, forEachEntity, type Life } from "../history/history.js";
import { EventQueue, type EventRoom } from "./event-queue.js";
import type { EntityStepper } from "./input/entity-stepper.js";
import type { SharedWorld } from "./input/shared-world.js";
import type { Session } from "./session.js";
import type { PublishedFrame } from "./stamper.js";
import { CollectionWatch } from "./state/collection-watch.js";
import { keyOf, resendTrackedFields, Visibility } from "./state/visibility.js";
import type { Streams } from "./stream/streams.js";
import type { RoomClock } from "./ticks/room-clock.js";

/** The parts of a room that publishing draws on. */
export interface Published extends EventRoom {
  readonly timeline: RoomClock;
  readonly stepper: EntityStepper;
  readonly riders: { dropStranded(): void };
  readonly shared: SharedWorld | undefined;
  readonly streams: Streams | undefined;
  readonly sessions: ReadonlyMap<string, Session>;
}

type Recorded = Pick<PublishedFrame, "frame" | "clockMs">;

/** Makes each patch a frame: records it, and sends every client its stamp. */
export class Publisher {
  /** The room's own clock at each frame in history, oldest first. */
  readonly clockTimes: number[] = [];
  private readonly watched = new WeakSet<ClientLike>();
  private readonly spawns = new Map<object, { session: Session; action: number }>();
  private readonly collections: CollectionWatch;
  private events: EventQueue | undefined;
  /** From when a frame is recorded until its patch has gone. */
  private news: PublishedFrame | undefined;

  constructor(private readonly room: Published) {
    this.collections = new CollectionWatch(room.port.room, room.state, room.recorder.history);
  }

  /** Call once the room has its state. A client may be sent all of it before the first patch. */
  start(): void {
    const { port, state, recorder } = this.room;
    let entities = 0;
    for (const { layout } of hasFilters(port.room) ? recorder.history.tables : []) {
      if (!layout.stream) forEachEntity(state.sourceOf(layout), layout.name, state.idOf, () => entities++);
    }
    prepareViewBuffers(port.room, entities);
  }

  /** Lets a session's stamps leave together with its patches. */
  watch(session: Session): void {
    const { client } = session;
    if (this.watched.has(client)) return;
    this.watched.add(client);
    afterEachPatch(client, () => {
      if (this.news) this.stamp(session, this.news);
    });
  }

  /** The next stamp tells the session that its action made this entity. */
  linkSpawn(session: Session, action: number, entity: object): void {
    this.spawns.set(entity, { session, action });
  }

  /** The next stamp carries the event, unless the entity that it is `about` is hidden from the session. */
  tell(session: Session, event: [name: string, data: unknown], about: object | undefined): void {
    (this.events ??= new EventQueue(this.room)).add(session, event, about);
  }

  /** `onBeforePatch` and the room's timers run inside `broadcast`, so `prepare` is called from there, after them. */
  publish(broadcast: () => boolean): { changed: boolean; frame: Frame } {
    beforeEncoding(this.room.port.room, this.prepare);
    try {
      const changed = broadcast();
      this.collections.patched();
      // A room with no state encodes nothing, and one whose state has not changed sends no patch for a stamp to follow.
      const news = this.news ?? this.announce(this.record());
      for (const session of this.room.sessions.values()) {
        this.stamp(session, news);
        session.steps = 0;
      }
      for (const life of this.room.recorder.resent) resendTrackedFields(life);
      expireFullState(this.room.port.room);
      return { changed, frame: news.frame };
    } finally {
      this.news = undefined;
    }
  }

  /** Runs after the game's last chance to change the state, and before any of it is encoded. */
  private readonly prepare = (): void => {
    const { port, interest, sessions } = this.room;
    port.guard(() => this.collections.mendCollections());
    prepareViewBuffers(port.room, this.collections.size);
    const recorded = this.record();
    if (interest) port.guard(() => interest.update());
    port.guard(() => this.collections.mendViews((client) => sessions.get(client.sessionId)?.sight));
    port.guard(() => admitStreams(port.room));
    this.news = this.announce(recorded);
  };

  private stamp(session: Session, news: PublishedFrame): void {
    const { stamper, client, id, sight } = session;
    if (!stamper || stamper.last === news.frame.number || !isJoined(client)) return;
    const { recorder, stepper, shared } = this.room;
    const { number } = news.frame;
    const sees = (life: Life) => sight?.has(life, number) ?? true;
    const owned = stepper.ownedBy(id).filter((entity) => {
      const life = recorder.history.tables[entity.layout.index].lifeAt(entity.id, number);
      return life && sees(life);
    });
    session.stamp(news, shared?.predictedBy(session, owned, number, sees) ?? owned);
  }

  private record(): Recorded {
    const { port, timeline, recorder, stepper, riders, members } = this.room;
    const { history } = recorder;
    port.guard(() => riders.dropStranded());
    members.dropIterators();
    const clockMs = port.nowMs();
    const frame = recorder.record(timeline.dateFrame(clockMs, sinceGameStepMs(port.room)));
    timeline.noteMovement(recorder.sawMovement);
    this.clockTimes.push(roomClockMs(port.room));
    while (this.clockTimes.length > history.frames.length) this.clockTimes.shift();
    stepper.forgetOwners();
    return { frame, clockMs };
  }

  /** Call after the last change to any view. */
  private announce({ frame, clockMs }: Recorded): PublishedFrame {
    const { port, timeline, recorder, sessions, streams } = this.room;
    const { history } = recorder;
    const { sources } = this.collections;
    for (const client of hasFilters(port.room) ? port.room.clients : []) {
      const session = sessions.get(client.sessionId);
      if (!session || !isJoined(client)) continue;
      const visibility = (session.visibility ??= new Visibility(port.room, history));
      port.guard(() => visibility.record(client, frame, sources, recorder.resent));
    }
    streams?.write(sessions, port.room.clients, frame.number, timeline.frameGapMs);
    this.events?.flush();

    const cuts: Life[] = [];
    const unset: number[] = [];
    for (const { newborn, layout } of history.tables) {
      if (!sources[layout.index] && !layout.stream) unset.push(layout.index);
      for (const life of newborn) {
        if (life.earlier?.last === frame.number - 1 && !layout.stream) cuts.push(life);
        const spawn = this.spawns.get(life.entity);
        if (spawn && (spawn.session.sight?.has(life, frame.number) ?? true)) {
          spawn.session.stamper?.add("spawned", [spawn.action, ...keyOf(life)]);
        }
      }
    }
    if (this.spawns.size > 0) this.spawns.clear();
    return {
      frame,
      clockMs,
      rate: timeline.rate,
      batchMs: port.load.batchMs(clockMs),
      tables: history.tables,
      cuts,
      unset,
      roster: this.roster,
    };
  }

  private readonly roster = (visibility: Visibility | undefined): string[][] =>
    this.room.recorder.history.tables.map(({ layout, current }) => {
      if (layout.stream) return [];
      if (visibility) return current.filter((life) => visibility.has(life, life.last)).map((life) => life.id);
      // From the state, because a frame leaves out pooled entities that are not in use.
      const ids: string[] = [];
      forEachEntity(this.room.state.sourceOf(layout), layout.name, this.room.state.idOf, (_, id) => ids.push(id));
      return ids;
    });
}
