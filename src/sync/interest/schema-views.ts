import type { ClientLike, RoomLike } from "../../colyseus/room.js";
import { isJoined } from "../../colyseus/room.js";
import { isViewed, type StateViewLike, supportsViews } from "../../colyseus/views.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Life } from "../../history/history.js";
import type { Selection } from "./chooser.js";
import { InterestView } from "./interest-view.js";
import type { SchemaPopulation } from "./schema-population.js";

const LEAVE_OUT = "give interest.radius by type and leave this one out";

/** Throws if a schema type's source cannot be kept from some clients. */
export function checkManaged(room: RoomLike, layout: TrackedType, source: object): void {
  layout.check(
    supportsViews(room),
    "interest needs StateView, which came with Colyseus 0.16. Upgrade, stream this type, or use @filter",
  );
  layout.check("forEach" in source, `interest manages collections, and this is a single entity. So ${LEAVE_OUT}`);
  layout.check(isViewed(source), `interest cannot hide this collection. Put @view() on its field, or ${LEAVE_OUT}`);
}

/** Throws if a schema type that one radius for all does not reach, for want of `StateView`, seems to expect it. */
export function checkPublic(layout: TrackedType, source: object): void {
  layout.check(!isViewed(source), `interest needs StateView for a collection with @view(). Give it, or ${LEAVE_OUT}`);
}

/** Keeps each client's `StateView` to what has been chosen for it. */
export class SchemaViews {
  private readonly views = new WeakMap<StateViewLike, InterestView>();
  private readonly updated = new Set<InterestView>();
  private round = 0;
  /** Every type that is read from the state, and those of them to choose from. */
  readonly all: SchemaPopulation[] = [];
  readonly managed: SchemaPopulation[] = [];

  constructor(
    private readonly StateView: (new () => StateViewLike) | undefined,
    private readonly choose: (client: ClientLike, layout: TrackedType) => Selection,
  ) {}

  update(room: RoomLike, sessions: Iterable<{ readonly client: ClientLike }>): void {
    if (this.managed.length === 0) return;
    this.round++;
    // A joining client has its view filled by its first patch, so nothing reaches it twice.
    const joined = room.clients.filter(isJoined);
    const present = new Set(joined.map(({ sessionId }) => sessionId));
    for (const client of joined) this.fill(client, true);
    // One who is away must go on losing entities, or the full state on their return would show where those are now.
    for (const { client } of sessions) if (!present.has(client.sessionId)) this.fill(client, false);
    const isInState = (entity: object) => this.all.some((population) => population.has(entity));
    for (const view of this.updated) view.sweep(this.round, isInState);
  }

  /** Call after each patch. */
  patched(): void {
    for (const view of this.updated) view.patched();
    this.updated.clear();
  }

  private fill(client: ClientLike & { view?: StateViewLike }, isPresent: boolean): void {
    if (!this.StateView || (!isPresent && !client.view)) return;
    client.view ??= new this.StateView();
    const view = this.views.get(client.view) ?? new InterestView(client.view);
    this.views.set(client.view, view);
    this.updated.add(view);
    view.isWatched ||= isPresent;
    for (const population of this.managed) {
      const { count, slots } = this.choose(client, population.layout);
      const { lives } = population.table;
      for (let i = 0; i < count; i++) view.want(population, lives[slots[i]] as Life, this.round);
    }
  }
}
