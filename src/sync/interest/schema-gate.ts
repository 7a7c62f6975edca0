import { isCollection } from "../../colyseus/collections.js";
import type { ClientLike, RoomLike } from "../../colyseus/room.js";
import { changesOf, type SchemaClass } from "../../colyseus/schema.js";
import { hasFilters, memberFilter, seesField } from "../../colyseus/views.js";
import type { Keys } from "../../definition/access.js";
import type { Life, Table } from "../../history/history.js";
import { hideableFields } from "../state/schema-state.js";
import { Members } from "../state/view-candidates.js";
import type { Area } from "./area.js";
import { type Choice, remotenessOf, type Selection } from "./chooser.js";
import type { Population } from "./population.js";

/** For a streamed type whose entities are Schema's too: what views and filters hide of them is not streamed either. */
export class SchemaGate {
  private source: unknown;
  private holdsSchema = false;
  private frame = -2;
  /** For each class, the tracked fields that Schema may keep from a client that has the entity. */
  private readonly hideable = new WeakMap<SchemaClass, Keys[]>();
  private readonly members = new WeakMap<Area, Members>();

  constructor(
    private readonly room: RoomLike,
    private readonly table: Table,
  ) {}

  /** Call for each frame. */
  refresh(frame: number, sourceOf: () => unknown): void {
    if (!hasFilters(this.room)) return;
    const { newborn, current } = this.table;
    this.holdsSchema ||= (this.frame === frame - 1 ? newborn : current).some(({ entity }) => changesOf(entity));
    this.frame = frame;
    if (this.holdsSchema) this.source = sourceOf();
  }

  /** Gives a test of whether Schema sends a client a life, or undefined if it can hide none. */
  testFor(client: ClientLike): ((life: Life) => boolean) | undefined {
    if (!this.holdsSchema) return undefined;
    const isMember = this.memberTest(client, this.source);
    return ({ entity, id }) => isMember(entity, id) && this.seesFields(client, entity);
  }

  /** Whether Schema would send a client an entity that is in no frame. */
  admits(client: ClientLike, entity: object, source: unknown): boolean {
    return !hasFilters(this.room) || this.memberTest(client, source)(entity, "");
  }

  /** All that a client's view has, where the area of interest keeps that view. `population` has their positions. */
  select(client: ClientLike, area: Area, population: Population): Selection {
    const { room, table, source, frame } = this;
    const members = this.members.get(area) ?? new Members(room, table);
    this.members.set(area, members);
    const lives = members.list(client, source, frame).filter(({ entity }) => this.seesFields(client, entity));
    const owned = new Set(population.ownedBy(client.sessionId).map(({ entity }) => entity));
    const { importance } = area.choices.get(table.layout) as Choice;
    const remoteness = Float64Array.from(lives, ({ entity, id }) => {
      const placed = population.table.lifeAt(id, population.frame);
      const at = placed && population.positionOf(placed);
      return owned.has(entity) ? 0 : remotenessOf(area.distanceTo(at, table.layout) / importance);
    });
    return { count: lives.length, slots: Int32Array.from(lives, ({ slot }) => slot), remoteness };
  }

  /** The source may also be a plain list that the selector has made of the state's entities. */
  private memberTest(client: ClientLike, source: unknown): (entity: object, id: string) => boolean {
    const isMember = memberFilter(this.room, client, source);
    return isCollection(source) ? isMember : (entity, id) => !changesOf(entity)?.parent || isMember(entity, id);
  }

  private seesFields(client: ClientLike, entity: object): boolean {
    if (!changesOf(entity)?.parent) return true;
    const Class = entity.constructor;
    let fields = this.hideable.get(Class);
    if (!fields) {
      fields = hideableFields(this.table.layout, Class);
      this.hideable.set(Class, fields);
    }
    return fields.every((keys) => seesField(this.room, client, entity, keys));
  }
}
