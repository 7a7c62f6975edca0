import { type Fields, getField, setField } from "../definition/access.js";
import { ownerOf } from "../definition/owner.js";
import type { TrackedType } from "../definition/tracked-type.js";
import type { History } from "../history/history.js";
import { Picture, viewAt } from "../history/picture.js";
import { type Place, placeIn, positionToWorld, toLocal, toWorld, WORLD } from "../history/place.js";
import { MAX_PARENTS, type RidingType, ridingTypeOf } from "../history/riding.js";
import type { Steppable } from "../prediction/pose.js";
import type { LiveMembers, Member } from "./state/live-members.js";

/** Puts the live state's entities on their parents, and takes them off. */
export class Riders {
  private readonly warned = new Set<TrackedType>();

  constructor(
    private readonly history: History,
    private readonly members: LiveMembers,
    private readonly ownedBy: (owner: string) => readonly Steppable[],
  ) {}

  /** A copy of an entity's tracked fields, in the world. Undefined if it has no place there. */
  inWorld(entity: object): Fields | undefined {
    const { layout } = this.memberFor(entity, "inWorld");
    const held: unknown[] = [];
    const row = this.worldRow(layout, entity, 0, held);
    if (!row) return undefined;
    const fields = {};
    layout.write(fields, row, 0, held, 0);
    return fields;
  }

  /** Takes a row that starts with a rider's position to the world. It is infinitely far away if its parent is nowhere. */
  locate(layout: TrackedType, entity: object, row: Float64Array): void {
    const place = this.placeOf(layout, this.parentIdOf({ layout, entity, id: "" }), 0);
    if (place) positionToWorld(place, layout, row);
    else row.fill(Infinity, 0, layout.dimensions);
  }

  /** Changes an entity's parent, and leaves it where it is in the world. */
  ride(entity: object, parent: object | undefined): void {
    const rider = this.memberFor(entity, "ride");
    const { layout } = rider;
    const riding = ridingTypeOf(layout);
    if (!riding) throw new Error(`ride(): track("${layout.name}") needs parent: ridesOn(type, field).`);
    const next = parent && this.memberFor(parent, "ride");
    if (next && this.parentOf(layout, next.id)?.entity !== parent) {
      const types = riding.parents.map(({ name }) => name).join(", ");
      throw new Error(`ride(): ${layout.name} ride on ${types}, where "${next.id}" is not this entity's id.`);
    }
    for (let above = next, depth = 1; above; above = this.parentOf(above.layout, this.parentIdOf(above)), depth++) {
      if (above.entity === entity || depth > MAX_PARENTS) {
        throw new Error(`ride(): that would make a circle of parents, or a chain of more than ${MAX_PARENTS}.`);
      }
    }
    const place = this.placeOf(layout, next?.id, 0);
    if (!place) throw new Error("ride(): the parent is dead, has no position, or has lost its own parent.");
    const row = riding.read(entity, true);
    const from = this.placeOf(layout, this.parentIdOf(rider), 0) ?? this.lastPlaceOf(rider) ?? WORLD;
    toWorld(from, layout, row);
    toLocal(place, layout, row);
    this.write(rider, next?.id ?? "", row);
  }

  /** Call before each frame. A rider whose parent has gone, or has come to ride on it, gets off where it last was. */
  dropStranded(): void {
    for (const { layout, current } of this.history.tables) {
      if (!layout.riding) continue;
      const places = new Map<unknown, Place | undefined>();
      for (const life of current) {
        const id = this.parentIdOf({ layout, id: life.id, entity: life.entity });
        if (!places.has(id)) places.set(id, this.placeOf(layout, id, 0));
        const entity = places.get(id) ? undefined : this.members.find(layout, life.id);
        const rider = entity && { layout, id: life.id, entity };
        if (rider && this.parentIdOf(rider) === id) this.drop(rider, id);
      }
    }
  }

  private drop(rider: Member, id: unknown): void {
    const { layout, entity } = rider;
    const parent = this.parentOf(layout, id);
    // A parent that is only stranded itself is about to get off. Of a circle, the first to be met does.
    if (parent && this.isStrandedAbove(parent, entity)) return;
    const place = this.lastPlaceOf(rider);
    if (!place) {
      if (!this.warned.has(layout)) {
        console.warn(
          `colyseus-netcode: track("${layout.name}"): "${rider.id}" is not drawn, because its parent "${id}" is nowhere. Use netcode.ride.`,
        );
      }
      this.warned.add(layout);
      return;
    }
    const riding = ridingTypeOf(layout) as RidingType;
    const row = riding.read(entity, true);
    toWorld(place, layout, row);
    this.write(rider, "", row);
  }

  private isStrandedAbove(parent: Member, entity: object): boolean {
    let above: Member | undefined = parent;
    for (let depth = 0; above && depth < MAX_PARENTS; depth++) {
      if (above.entity === entity) return false;
      above = this.parentOf(above.layout, this.parentIdOf(above));
    }
    return !above && !!this.parentIdOf(parent) && this.isAlive(parent);
  }

  private isAlive({ layout, entity }: Member): boolean {
    return layout.readDecoded(entity, new Float64Array(layout.stride), 0, [], 0);
  }

  /** Where the newest frame has the entity that a rider names. */
  private lastPlaceOf(rider: Member): Place | undefined {
    const picture = new Picture(this.history, viewAt(this.history, Infinity));
    return ridingTypeOf(rider.layout)?.placeOf(picture, this.parentIdOf(rider));
  }

  /** To the entity, and to the game's own body if `step` works on one. */
  private write({ layout, id, entity }: Member, parentId: string, row: Float64Array): void {
    const stepped = this.ownedBy(ownerOf(layout, entity, id) ?? "").find((it) => it.layout === layout && it.id === id);
    for (const target of new Set([entity, stepped?.body ?? entity])) {
      setField(target, layout.held[layout.parent], parentId);
      ridingTypeOf(layout)?.write(target, target === entity, row);
    }
  }

  private placeOf(layout: TrackedType, id: unknown, depth: number): Place | undefined {
    if (!id) return WORLD;
    const parent = depth < MAX_PARENTS ? this.parentOf(layout, id) : undefined;
    const row = parent && this.worldRow(parent.layout, parent.entity, depth + 1, []);
    return row && placeIn(parent.layout, row, (ridingTypeOf(layout) as RidingType).up);
  }

  private worldRow(layout: TrackedType, entity: object, depth: number, held: unknown[]): Float64Array | undefined {
    const row = new Float64Array(layout.stride);
    if (!layout.readDecoded(entity, row, 0, held, 0)) return undefined;
    if (!layout.riding) return row;
    const place = this.placeOf(layout, held[layout.parent], depth);
    if (place) toWorld(place, layout, row);
    return place && row;
  }

  private parentIdOf({ layout, entity }: Member): unknown {
    return layout.riding && getField(entity, layout.held[layout.parent]);
  }

  private parentOf(rider: TrackedType, id: unknown): Member | undefined {
    for (const layout of id ? (ridingTypeOf(rider)?.parents ?? []) : []) {
      const entity = this.members.find(layout, `${id}`);
      if (entity) return { layout, id: `${id}`, entity };
    }
    return undefined;
  }

  private memberFor(entity: object, caller: string): Member {
    const member = this.members.of(entity);
    if (member) return member;
    throw new Error(`${caller}(): pass a tracked entity that is in the state, not its id.`);
  }
}
