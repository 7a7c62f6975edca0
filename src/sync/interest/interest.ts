import type { Subscribable } from "../../base/emitter.js";
import type { RoomLike } from "../../colyseus/room.js";
import { type ClientLike, isJoined } from "../../colyseus/room.js";
import { isViewed, type StateViewLike, supportsViews } from "../../colyseus/views.js";
import type { NetcodeDefinition } from "../../definition/definition.js";
import { ownerOf } from "../../definition/owner.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Vec3, Vector } from "../../geometry/vector.js";
import { readVector } from "../../hits/read.js";
import type { Viewer } from "../../server/viewer.js";
import { InterestIndex } from "./interest-index.js";
import { type InterestOptions, radiiOf } from "./interest-options.js";
import { InterestView } from "./interest-view.js";

/** `this.netcode.interest`. By default a client sees around each entity that it owns. */
export interface Interest {
  /** Centres a client's area on a tracked entity, or on all that a session id owns. With neither, on its own again. */
  follow(viewer: Viewer, leader?: object | string): void;
  /** Centres a client's area on a point, such as that of a free camera. */
  centreOn(viewer: Viewer, point: Vector): void;
}

/** What an area of interest needs of its room. */
export interface InterestRoom {
  readonly game: NetcodeDefinition;
  readonly port: { readonly room: RoomLike; guard(run: () => unknown): void };
  readonly state: { sourceOf(layout: TrackedType): unknown };
  readonly sessions: ReadonlyMap<string, { readonly id: string; readonly client: ClientLike }>;
  readonly events: Subscribable<{ frame: [frame: unknown] }>;
}

interface Area {
  leader: object | string | undefined;
  /** These outlast what they came from, so the world does not vanish for a player who is waiting to respawn. */
  centres: Vec3[];
}

type Found = [index: InterestIndex, place: number][];

/** Keeps each client's `StateView` to what is near it, just before each patch is encoded. */
export class AreaOfInterest implements Interest {
  private readonly radii: Map<TrackedType, number>;
  private readonly indexes: InterestIndex[];
  private readonly checked = new Set<TrackedType>();
  private readonly areas = new Map<string, Area>();
  private readonly views = new WeakMap<StateViewLike, InterestView>();
  private readonly updated = new Set<InterestView>();
  private round = 0;

  constructor(
    private readonly host: InterestRoom,
    private readonly options: InterestOptions,
  ) {
    this.radii = radiiOf(host.game, options);
    this.indexes = host.game.layouts.map((layout) => new InterestIndex(layout));
    host.events.on("frame", () => {
      for (const view of this.updated) view.patched();
      this.updated.clear();
    });
  }

  /** Throws if the room's state cannot be filtered. */
  start(): void {
    for (const layout of this.radii.keys()) this.sourceOf(layout);
  }

  /** Whether a client would be given an entity of this type, were it in the state at a patch. */
  reaches(client: ClientLike, layout: TrackedType, entity: object): boolean {
    const radius = this.radii.get(layout);
    if (radius === undefined) return false;
    if (ownerOf(layout, entity, "") === client.sessionId) return true;
    const isNear = (centre: Vec3) => this.indexes[layout.index].squaredTo(centre, entity) <= radius * radius;
    return this.areaOf(client).centres.some(isNear) && (this.options.filter?.(client, entity, layout.name) ?? true);
  }

  follow(viewer: Viewer, leader?: object | string): void {
    const area = this.areaOf(viewer);
    area.leader = leader ?? (typeof viewer === "string" ? viewer : viewer.sessionId);
  }

  centreOn(viewer: Viewer, point: Vector): void {
    const centre = readVector(point, false);
    if (!centre) throw new Error("interest.centreOn: the point must be [x, y, z] or { x, y, z }, of finite numbers.");
    Object.assign(this.areaOf(viewer), { leader: undefined, centres: [centre] });
  }

  private areaOf(viewer: Viewer): Area {
    const id = typeof viewer === "string" ? viewer : viewer?.sessionId;
    if (typeof id !== "string") throw new Error("interest: the first argument is a client or its session id.");
    const area = this.areas.get(id) ?? { leader: id, centres: [] };
    this.areas.set(id, area);
    return area;
  }

  private sourceOf(layout: TrackedType): unknown {
    const { state, port } = this.host;
    const source = state.sourceOf(layout) as object | undefined;
    if (!source || !this.radii.has(layout) || this.checked.has(layout)) return source;
    const others = "give interest.radius by type and leave this one out";
    layout.check(
      supportsViews(port.room),
      "interest needs StateView, which came with Colyseus 0.16. Upgrade, or use @filter",
    );
    layout.check("forEach" in source, `interest manages collections, and this is a single entity. So ${others}`);
    layout.check(isViewed(source), `interest cannot hide this collection. Put @view() on its field, or ${others}`);
    this.checked.add(layout);
    return source;
  }

  /** Call just before each patch is encoded. */
  update(): void {
    const { port, sessions } = this.host;
    const { clients } = port.room;
    for (const id of this.areas.keys()) {
      if (!sessions.has(id) && !clients.some((client) => client.sessionId === id)) this.areas.delete(id);
    }
    // A joining client has its view filled by its first patch, so nothing reaches it twice.
    const joined = clients.filter(isJoined);
    const present = new Set(joined.map(({ sessionId }) => sessionId));
    // One who is away must go on losing entities, or the full state on their return would show where those are now.
    const away = [...sessions.values()].flatMap(({ id, client }) => (present.has(id) ? [] : client));
    const all = [...joined, ...away];
    if (all.length === 0) return;
    const found = this.scan(all);
    this.round++;
    for (const client of all) {
      const area = this.areaOf(client);
      const positions = found.get(area.leader)?.map(([index, place]) => index.positionOf(place));
      const centres = positions?.filter((centre): centre is Vec3 => centre !== undefined);
      if (centres?.length) area.centres = centres;
      this.fill(client, area.centres, found.get(client.sessionId) as Found, present.has(client.sessionId));
    }
    const isInState = (entity: object) => this.indexes.some((index) => index.has(entity));
    for (const view of this.updated) view.sweep(this.round, isInState);
  }

  /** Reads every position, and finds what each client owns and follows. */
  private scan(clients: ClientLike[]): Map<unknown, Found> {
    const found = new Map<unknown, Found>();
    let followsEntities = false;
    for (const client of clients) {
      const { leader } = this.areaOf(client);
      found.set(client.sessionId, []);
      if (leader !== undefined) found.set(leader, []);
      followsEntities ||= typeof leader === "object";
    }
    for (const index of this.indexes) {
      index.fill(this.sourceOf(index.layout), (entity, id, place) => {
        found.get(ownerOf(index.layout, entity, id))?.push([index, place]);
        if (followsEntities) found.get(entity)?.push([index, place]);
      });
    }
    return found;
  }

  private fill(client: ClientLike & { view?: StateViewLike }, centres: Vec3[], owned: Found, isPresent: boolean): void {
    const { radii, round, options, host } = this;
    const { StateView, hysteresis = 0.1, filter } = options;
    if (!isPresent && !client.view) return;
    client.view ??= new StateView();
    const view = this.views.get(client.view) ?? new InterestView(client.view);
    this.views.set(client.view, view);
    this.updated.add(view);
    view.isWatched ||= isPresent;
    for (const [index, place] of owned) if (radii.has(index.layout)) view.want(index, place, round);
    for (const [layout, radius] of radii) {
      const index = this.indexes[layout.index];
      const visit = (place: number, squared: number) => {
        const entity = index.entities[place];
        if (squared > radius * radius && !view.holds(entity)) return;
        // A filter that throws hides that one entity.
        if (filter) host.port.guard(() => filter(client, entity, layout.name) && view.want(index, place, round));
        else view.want(index, place, round);
      };
      for (const centre of centres) index.around(centre, radius * (1 + hysteresis), visit);
    }
  }
}
