import type { Subscribable } from "../../base/emitter.js";
import type { RoomLike } from "../../colyseus/room.js";
import { type ClientLike, isJoined } from "../../colyseus/room.js";
import { isViewed, type StateViewLike, supportsViews } from "../../colyseus/views.js";
import type { NetcodeDefinition } from "../../definition/definition.js";
import { ownerOf } from "../../definition/owner.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Vec3, Vector } from "../../geometry/vector.js";
import type { Frame, History, Life, Table } from "../../history/history.js";
import { readVector } from "../../hits/read.js";
import type { Viewer } from "../../server/viewer.js";
import { Choice, Chooser, type Selection } from "./chooser.js";
import {
  type ByType,
  type Eligible,
  type InterestOptions,
  type ManagedTypes,
  managedTypes,
  readByType,
  streamedTypes,
} from "./interest-options.js";
import { InterestView } from "./interest-view.js";
import { Population } from "./population.js";
import { SchemaPopulation } from "./schema-population.js";

/** `this.netcode.interest`. By default a client sees around each entity that it owns. */
export interface Interest<Game extends NetcodeDefinition = NetcodeDefinition> {
  /** Centres a client's area on a tracked entity, or on all that a session id owns. With neither, on its own again. */
  follow(viewer: Viewer, leader?: object | string): void;
  /** Centres a client's area on a point, such as that of a free camera. */
  centreOn(viewer: Viewer, point: Vector): void;
  /** Gives one client a radius of its own, as for a scope. With none, it has the room's again, for every type. */
  setRadius(viewer: Viewer, radius?: ByType<Game>): void;
  /** Gives streamed types another importance for one client. With none, they have the room's again. */
  setImportance(viewer: Viewer, importance?: ByType<Game>): void;
}

/** What an area of interest needs of its room. */
export interface InterestRoom {
  readonly game: NetcodeDefinition;
  readonly port: { readonly room: RoomLike; report(error: unknown): void };
  readonly state: { sourceOf(layout: TrackedType): unknown };
  readonly recorder: { readonly history: History };
  readonly sessions: ReadonlyMap<string, { readonly id: string; readonly client: ClientLike }>;
  readonly events: Subscribable<{ frame: [frame: unknown] }>;
}

interface Area {
  leader: object | string | undefined;
  /** These outlast what they came from, so the world does not vanish for a player who is waiting to respawn. */
  centres: Vec3[];
  /** For each managed type. */
  readonly choices: Map<TrackedType, Choice>;
}

/** Chooses what each client has of each type. For schema types it applies that to the client's `StateView`. */
export class AreaOfInterest implements Interest {
  private readonly managed: ManagedTypes;
  /** By the type's index. */
  private readonly choosers: Chooser[];
  private readonly schemaTypes: SchemaPopulation[];
  private readonly viewedTypes: SchemaPopulation[];
  private readonly checked = new Set<TrackedType>();
  private readonly areas = new Map<string, Area>();
  private readonly views = new WeakMap<StateViewLike, InterestView>();
  private readonly updated = new Set<InterestView>();
  /** The frame that centres and populations are of. */
  private frame = -1;

  constructor(
    private readonly host: InterestRoom,
    private readonly options: InterestOptions = {},
  ) {
    const { game, recorder, port } = host;
    const { history } = recorder;
    const up = "xyz".indexOf(game.up);
    const report = (error: unknown) => port.report(error);
    const populations = game.layouts.map((layout) =>
      layout.stream
        ? new Population(layout, history, history.tables[layout.index], up, report)
        : new SchemaPopulation(layout, up, report),
    );
    this.managed = managedTypes(game, options);
    this.choosers = populations.map((population) => new Chooser(population, options.hysteresis ?? 0.1));
    this.schemaTypes = populations.filter((population) => population instanceof SchemaPopulation);
    this.viewedTypes = this.schemaTypes.filter(({ layout }) => this.managed.has(layout));
    host.events.on("frame", () => {
      for (const view of this.updated) view.patched();
      this.updated.clear();
    });
  }

  /** Throws if the room's state cannot be filtered. */
  start(): void {
    for (const { layout } of this.schemaTypes) this.sourceOf(layout);
  }

  /** Whether a client would be given an entity of this type, were it in the state at a patch. */
  reaches(client: ClientLike, layout: TrackedType, entity: object): boolean {
    const { centres, choices } = this.areaOf(client);
    const radius = choices.get(layout)?.radius;
    if (radius === undefined) return false;
    if (ownerOf(layout, entity, "") === client.sessionId) return true;
    const at = this.choosers[layout.index].population.livePositionOf(entity);
    const isNear = ([x, y, z]: Vec3) =>
      !!at && Math.hypot(at[0] - x, at[1] - y, layout.dimensions === 3 ? at[2] - z : 0) <= radius;
    return (radius === Infinity || centres.some(isNear)) && this.allows(client, entity, layout);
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

  setRadius(viewer: Viewer, radius?: ByType<NetcodeDefinition>): void {
    const otherwise = "which every client has. Give it a radius in the room's interest option first";
    this.set(viewer, "radius", "interest.setRadius: the radius", radius, {
      types: [...this.managed.keys()],
      otherwise,
    });
  }

  setImportance(viewer: Viewer, importance?: ByType<NetcodeDefinition>): void {
    this.set(viewer, "importance", "interest.setImportance: the importance", importance, streamedTypes(this.host.game));
  }

  /** What a client should have of a streamed type. Call once for each frame. The next call overwrites the answer. */
  select(client: ClientLike, { layout }: Table): Selection {
    this.locate();
    return this.choose(client, layout);
  }

  /** Brings each client's `StateView` up to date. Call after a frame is recorded, and before its patch is encoded. */
  update(): void {
    if (this.viewedTypes.length === 0) return;
    this.locate();
    const { joined, away } = this.audience();
    for (const client of joined) this.fill(client, true);
    for (const client of away) this.fill(client, false);
    const isInState = (entity: object) => this.schemaTypes.some((population) => population.has(entity));
    for (const view of this.updated) view.sweep(this.frame, isInState);
  }

  private set(
    viewer: Viewer,
    key: "radius" | "importance",
    subject: string,
    given: ByType<NetcodeDefinition> | undefined,
    eligible: Eligible,
  ): void {
    const { choices } = this.areaOf(viewer);
    const values =
      given === undefined
        ? [...this.managed].map(([layout, usual]) => [layout, usual[key]] as const)
        : readByType(this.host.game, subject, given, eligible);
    for (const [layout, value] of values) (choices.get(layout) as Choice)[key] = value;
  }

  private areaOf(viewer: Viewer): Area {
    const id = typeof viewer === "string" ? viewer : viewer?.sessionId;
    if (typeof id !== "string") throw new Error("interest: the first argument is a client or its session id.");
    let area = this.areas.get(id);
    if (area) return area;
    area = { leader: id, centres: [], choices: new Map() };
    for (const [layout, { radius, importance }] of this.managed)
      area.choices.set(layout, new Choice(radius, importance));
    this.areas.set(id, area);
    return area;
  }

  private sourceOf(layout: TrackedType): unknown {
    const { state, port } = this.host;
    const source = state.sourceOf(layout) as object | undefined;
    if (!source || this.checked.has(layout)) return source;
    const others = "give interest.radius by type and leave this one out";
    if (this.managed.has(layout)) {
      layout.check(
        supportsViews(port.room),
        "interest needs StateView, which came with Colyseus 0.16. Upgrade, stream this type, or use @filter",
      );
      layout.check("forEach" in source, `interest manages collections, and this is a single entity. So ${others}`);
      layout.check(isViewed(source), `interest cannot hide this collection. Put @view() on its field, or ${others}`);
    } else if (typeof this.options.radius === "number") {
      layout.check(!isViewed(source), `interest needs StateView for a collection with @view(). Give it, or ${others}`);
    }
    this.checked.add(layout);
    return source;
  }

  /**
   * A joining client has its view filled by its first patch, so nothing reaches it twice. One who is away must go on
   * losing entities, or the full state on their return would show where those are now.
   */
  private audience(): { joined: ClientLike[]; away: ClientLike[] } {
    const { port, sessions } = this.host;
    const joined = port.room.clients.filter(isJoined);
    const present = new Set(joined.map(({ sessionId }) => sessionId));
    return { joined, away: [...sessions.values()].flatMap(({ id, client }) => (present.has(id) ? [] : client)) };
  }

  /** Once for each frame, finds where everything is, and what each client owns and follows. */
  private locate(): void {
    const { port, sessions, recorder } = this.host;
    const { number, timeMs } = recorder.history.newest as Frame;
    if (this.frame === number) return;
    this.frame = number;
    const ids = new Set([...sessions.keys(), ...port.room.clients.map(({ sessionId }) => sessionId)]);
    for (const id of this.areas.keys()) if (!ids.has(id)) this.areas.delete(id);
    if (ids.size === 0) return;
    const areas = [...ids].map((id) => this.areaOf(id));
    for (const { leader } of areas) if (typeof leader === "string") ids.add(leader);
    for (const population of this.schemaTypes) population.record(this.sourceOf(population.layout), timeMs);
    for (const { population } of this.choosers) population.refresh(ids);
    for (const area of areas) this.centre(area);
  }

  private centre(area: Area): void {
    const { leader } = area;
    if (leader === undefined) return;
    const centres: Vec3[] = [];
    for (const { population } of this.choosers) {
      for (const life of typeof leader === "string" ? population.ownedBy(leader) : [population.lifeOf(leader)]) {
        const centre = life && population.positionOf(life);
        if (centre) centres.push(centre);
      }
    }
    if (centres.length > 0) area.centres = centres;
  }

  private choose(client: ClientLike, layout: TrackedType): Selection {
    const { centres, choices } = this.areaOf(client);
    const choice = choices.get(layout) as Choice;
    const chooser = this.choosers[layout.index];
    chooser.gather(choice, chooser.population.ownedBy(client.sessionId), centres);
    if (this.options.filter) chooser.keep(({ entity }) => this.allows(client, entity, layout));
    return chooser.finish(choice);
  }

  /** A filter that throws hides that one entity. */
  private allows(client: ClientLike, entity: object, { name }: TrackedType): boolean {
    const { filter } = this.options;
    try {
      return !filter || !!filter(client, entity, name);
    } catch (error) {
      this.host.port.report(error);
      return false;
    }
  }

  private fill(client: ClientLike & { view?: StateViewLike }, isPresent: boolean): void {
    if (!isPresent && !client.view) return;
    client.view ??= new (this.options.StateView as new () => StateViewLike)();
    const view = this.views.get(client.view) ?? new InterestView(client.view);
    this.views.set(client.view, view);
    this.updated.add(view);
    view.isWatched ||= isPresent;
    for (const population of this.viewedTypes) {
      const { count, slots } = this.choose(client, population.layout);
      const { lives } = population.table;
      for (let i = 0; i < count; i++) view.want(population, lives[slots[i]] as Life, this.frame);
    }
  }
}
