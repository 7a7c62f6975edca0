import type { RoomLike } from "../colyseus/room.js";
import { hasFilters, seesEntity, seesField } from "../colyseus/views.js";
import type { History, Life } from "../shared/history.js";
import type { Session } from "./session.js";
import { canSee } from "./visibility.js";

interface Waiting {
  readonly session: Session;
  readonly event: [name: string, data: unknown];
  /** Present if the entity that it is about may be hidden. */
  readonly about: object | undefined;
  readonly wasSeen: boolean;
}

/** Holds the game's events until their frame, because only then is it known who sees what they are about. */
export class EventQueue {
  private readonly waiting: Waiting[] = [];
  private lives: { frame: number | undefined; byEntity: Map<object, Life> } | undefined;

  constructor(
    private readonly room: RoomLike,
    private readonly history: History,
  ) {}

  add(session: Session, event: Waiting["event"], subject: object | undefined): void {
    const about = hasFilters(this.room) ? subject : undefined;
    this.waiting.push({ session, event, about, wasSeen: !about || this.wasSeen(session, about) });
  }

  /** Call after a frame is recorded. An entity that it lacks counts as it did before, so its death can be told. */
  flush(): void {
    for (const { session, event, about, wasSeen } of this.waiting.splice(0)) {
      const life = about && this.lifeOf(about);
      if (life ? canSee(this.room, session.client, life.entity, life.table.layout) : wasSeen) {
        session.stamper?.add("events", event);
      }
    }
  }

  private wasSeen({ client, visibility }: Session, entity: object): boolean {
    const { room, history } = this;
    const life = this.lifeOf(entity);
    if (life) return !!visibility?.has(life, life.last);
    // Its type is not known, so it is hidden if any type's position would be.
    const seesPlace = history.tables.every(({ layout }) => seesField(room, client, entity, layout.numbers[0]));
    return seesPlace && seesEntity(room, client, entity);
  }

  private lifeOf(entity: object): Life | undefined {
    const { newest, tables } = this.history;
    if (!this.lives || this.lives.frame !== newest?.number) {
      const pairs = tables.flatMap(({ current }) => current.map((life) => [life.entity, life] as const));
      this.lives = { frame: newest?.number, byEntity: new Map(pairs) };
    }
    return this.lives.byEntity.get(entity);
  }
}
