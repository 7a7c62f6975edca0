import {
  disown,
  isCollection,
  isFragile,
  isMap,
  isUsed,
  mendArray,
  mendReplacement,
  mendSchema2,
  placeOf,
  pointAtPlace,
  renumber,
  sendAnew,
  wasEdited,
} from "../../colyseus/collections.js";
import { type ClientLike, isJoined, type RoomLike } from "../../colyseus/room.js";
import {
  addAgain,
  deleteInView,
  dropChangesInView,
  forgetPath,
  hasFilters,
  isChangingInView,
  isViewed,
  removeAgain,
  type StateViewLike,
  viewOf,
} from "../../colyseus/views.js";
import type { History, Table } from "../../history/history.js";
import type { Sight } from "../stream/sight.js";
import type { SchemaState } from "./schema-state.js";

/** An entity in one place. `key` is its key in a map, and otherwise the entity itself. */
interface Member {
  readonly source: object;
  readonly entity: object;
  readonly key: unknown;
  /** Schema's number for a map's key. */
  readonly place: number;
  /** It came with a collection that replaced another. */
  readonly isCarriedOver: boolean;
  round: number;
}

/** One tracked collection as of the last patch, and what has become of it since. */
interface Watched {
  readonly table: Table;
  /** Undefined unless it is a collection whose members need watching. */
  source: Map<unknown, object> | undefined;
  readonly members: Map<unknown, Member>;
  order: object[];
  arrived: Member[];
  left: Member[];
}

/**
 * Schema sends a view only what the game has just added to it or removed from it, and assumes that each entity has one
 * place for life. This compares each tracked collection with the last patch, and makes up for what that would lose.
 */
export class CollectionWatch {
  /** What each type's selector gave for this patch. Undefined for a streamed type, unless it is a Schema collection. */
  readonly sources: unknown[] = [];
  private readonly watched: Watched[];
  private readonly views = new WeakMap<ClientLike, StateViewLike | undefined>();
  /** Members whose entity has another place too. */
  private shared: Member[] = [];
  private round = 0;

  constructor(
    private readonly room: RoomLike,
    private readonly state: SchemaState,
    private readonly history: History,
  ) {
    this.watched = history.tables.map((table) => {
      return { table, source: undefined, members: new Map(), order: [], arrived: [], left: [] };
    });
  }

  /** How many entities are watched. In a room that hides any, those of every collection are. */
  get size(): number {
    let count = 0;
    for (const { members } of this.watched) count += members.size;
    return count;
  }

  /** Call before each patch. */
  mendCollections(): void {
    const { room, watched, sources } = this;
    const hides = hasFilters(room);
    let isEdited = false;
    this.round++;
    for (let index = 0; index < watched.length; index++) {
      const each = watched[index];
      const old = sources[index];
      const { layout } = each.table;
      const selected = this.state.sourceOf(layout);
      // A streamed entity in a Schema collection may have Schema fields as well.
      const given = (sources[index] = layout.stream && !isCollection(selected) ? undefined : selected);
      if (given !== old && isCollection(given) && isCollection(old)) mendReplacement(old, given);
      // Most rooms hide nothing and keep their entities in maps, which need no watching.
      if (given === old && !hides && !each.source && each.left.length === 0) continue;
      const source = isCollection(given) && (hides || isFragile(given)) ? given : undefined;
      each.arrived.length = each.left.length = 0;
      if (source !== each.source || (source && wasEdited(source))) {
        this.compare(each, source);
        isEdited = true;
      }
      if (source) mendSchema2(source, (entity) => !each.arrived.some((member) => member.entity === entity));
    }
    if (isEdited) this.relink();
  }

  /** Call before each patch, after its frame is recorded and the last change to any view. */
  mendViews(sightOf: (client: ClientLike) => Sight | undefined): void {
    for (const client of this.room.clients) {
      if (!isJoined(client)) continue;
      const view = viewOf(client);
      const isReplaced = this.views.has(client) && this.views.get(client) !== view;
      this.views.set(client, view);
      if (!view) continue;
      for (const each of this.watched) this.mendView(each, view, isReplaced, sightOf(client));
      for (const { source, entity, key } of this.shared) {
        if (view.has(entity) && isChangingInView(view, entity)) addAgain(view, source, entity, key);
      }
    }
  }

  /** Call after each patch. */
  patched(): void {
    for (const { source, arrived, left } of this.watched)
      if (source && arrived.length + left.length > 0) renumber(source);
  }

  private compare(watched: Watched, source: Watched["source"]): void {
    const { members, arrived, left } = watched;
    const { round } = this;
    const hasNewcomer = this.room.clients.some((client) => isJoined(client) && !this.views.has(client));
    const isRefilled = source && source === watched.source && mendArray(source, watched.order, hasNewcomer);
    if (isRefilled) for (const client of this.room.clients) dropChangesInView(viewOf(client), source);
    const isCarriedOver = !!watched.source && source !== watched.source;
    const hasKeys = source && isMap(source);
    watched.source = source;
    watched.order = [];
    source?.forEach((entity, index) => {
      if (!entity) return;
      const key = hasKeys ? index : entity;
      const place = hasKeys ? placeOf(source, entity, key) : -1;
      let member = members.get(key);
      if (member?.entity !== entity || member.source !== source || member.place !== place || isRefilled) {
        if (member) left.push(member);
        member = { source, entity, key, place, isCarriedOver, round };
        members.set(key, member);
        arrived.push(member);
      }
      member.round = round;
      if (!hasKeys) watched.order.push(entity);
    });
    for (const member of members.values()) {
      if (member.round === round) continue;
      members.delete(member.key);
      left.push(member);
    }
  }

  /** Makes each entity that has come or gone anywhere know the place that it now has. */
  private relink(): void {
    const moved = new Map<object, Member[]>();
    for (const { arrived, left } of this.watched) {
      for (const { source, entity } of left) {
        disown(source, entity);
        moved.set(entity, []);
      }
      for (const { entity } of arrived) moved.set(entity, []);
    }
    for (const { members } of moved.size > 0 ? this.watched : []) {
      for (const member of members.values()) moved.get(member.entity)?.push(member);
    }
    this.shared = this.shared.filter(({ entity }) => !moved.has(entity));
    for (const [entity, places] of moved) {
      if (places.length === 0) continue;
      // An entity that is anywhere public is public.
      const { source, key, isCarriedOver } = places.find((member) => !isViewed(member.source)) ?? places[0];
      if (places.length > 1) this.shared.push(...places.filter((member) => isViewed(member.source)));
      if (!isUsed(entity) && !isCarriedOver && places.length === 1) continue;
      pointAtPlace(source, entity, key);
      sendAnew(entity);
    }
  }

  private mendView(watched: Watched, view: StateViewLike, isReplaced: boolean, sight?: Sight): void {
    const { table, source, members, arrived, left } = watched;
    if (!source) return;
    const frame = (this.history.newest?.number ?? 0) - 1;
    const wasSent = (key: unknown, entity: object) => {
      const life = table.lifeAt(key === entity ? this.state.idOf(entity) : (key as string), frame);
      return life?.entity === entity && !!sight?.has(life, frame);
    };
    // Schema tells of a key's change or deletion only the views that have the last entity that it held.
    for (const { source: from, entity, key, place } of isViewed(source) ? left : []) {
      const successor = members.get(key);
      if (from !== source || place < 0 || (successor && view.has(successor.entity))) continue;
      if (wasSent(key, entity)) deleteInView(view, source, place);
    }
    for (const { entity, key, isCarriedOver } of isReplaced ? members.values() : arrived) {
      if (!isReplaced && !isCarriedOver && !isUsed(entity)) continue;
      if (view.has(entity)) {
        if (isReplaced) forgetPath(view, source);
        addAgain(view, source, entity, key);
      } else if (isReplaced && wasSent(key, entity)) removeAgain(view, source, entity, key);
    }
  }
}
