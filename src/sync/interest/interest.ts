import type { Subscribable } from "../../base/emitter.js";
import { isCollection } from "../../colyseus/collections.js";
import type { ClientLike, RoomLike } from "../../colyseus/room.js";
import { isViewed } from "../../colyseus/views.js";
import type { NetcodeDefinition } from "../../definition/definition.js";
import { ownerOf } from "../../definition/owner.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Vector } from "../../geometry/vector.js";
import type { Frame, Table } from "../../history/history.js";
import type { Visible } from "../../history/picture.js";
import { readVector } from "../../hits/read.js";
import type { Latency } from "../../rewind/latency.js";
import { idOf, type Viewer } from "../../server/viewer.js";
import { Area } from "./area.js";
import { type Choice, Chooser, type Selection } from "./chooser.js";
import {
  type ByType,
  type Eligible,
  type InterestOptions,
  type ManagedTypes,
  managedTypes,
  readByType,
  streamedTypes,
} from "./interest-options.js";
import { LineOfSight, type SightRoom } from "./line-of-sight.js";
import { Population } from "./population.js";
import { Ridden } from "./ridden.js";
import { SchemaGate } from "./schema-gate.js";
import { SchemaPopulation } from "./schema-population.js";
import { checkManaged, checkPublic, SchemaViews } from "./schema-views.js";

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
export interface InterestRoom extends SightRoom {
  readonly game: NetcodeDefinition;
  readonly riders: { locate(layout: TrackedType, entity: object, row: Float64Array): void };
  readonly port: { readonly room: RoomLike; report(error: unknown): void };
  readonly state: { sourceOf(layout: TrackedType): unknown };
  readonly sessions: ReadonlyMap<string, { readonly client: ClientLike; readonly latency: Latency }>;
  readonly events: Subscribable<{ frame: [frame: unknown] }>;
}

const HYSTERESIS = 0.1;

/** Chooses what each client has of each type. For schema types it applies that to the client's `StateView`. */
export class AreaOfInterest implements Interest {
  private readonly managed: ManagedTypes;
  /** By the type's index. */
  private readonly populations: Population[] = [];
  private readonly choosers: Chooser[] = [];
  /** For the streamed types. */
  private readonly gates = new Map<TrackedType, SchemaGate>();
  private readonly ridden: Ridden;
  private readonly views: SchemaViews;
  private readonly sight: LineOfSight | undefined;
  private readonly checked = new Set<TrackedType>();
  private readonly areas = new Map<string, Area>();
  /** The frame that centres and populations are of. */
  private frame = -1;

  constructor(
    private readonly host: InterestRoom,
    private readonly options: InterestOptions = {},
  ) {
    const { game, past, port } = host;
    const { StateView, hysteresis = HYSTERESIS, lineOfSight } = options;
    this.managed = managedTypes(game, options);
    this.views = new SchemaViews(StateView, this.choose);
    for (const table of past.history.tables) {
      const { layout } = table;
      this.populate(layout, !layout.stream);
      if (layout.stream) this.gates.set(layout, new SchemaGate(port.room, table));
    }
    this.ridden = new Ridden(this.populations, hysteresis);
    this.sight =
      lineOfSight &&
      new LineOfSight(host, lineOfSight, this.populations, (client, { entity }, layout) =>
        this.ask(lineOfSight.exempt, client, entity, layout),
      );
    host.events.on("frame", () => this.views.patched());
  }

  /** Throws if the room's state cannot be filtered. */
  start(): void {
    for (const { layout } of this.views.all) this.sourceOf(layout);
  }

  /** Whether a client would be given an entity of this type, were it in the state at a patch. */
  reaches(client: ClientLike, layout: TrackedType, entity: object): boolean {
    const area = this.areaOf(client);
    const radius = area.choices.get(layout)?.radius;
    if (radius === undefined) return false;
    const population = this.populations[layout.index];
    const isSent = this.gates.get(layout)?.admits(client, entity, this.host.state.sourceOf(layout));
    // In a view that the area keeps, the game's additions count as well. Elsewhere, Schema can only hide.
    if (population instanceof SchemaPopulation ? isSent : !isSent) return !!isSent;
    if (ownerOf(layout, entity, "") === client.sessionId) return true;
    const isNear = area.centres.length > 0 && area.distanceTo(population.livePositionOf(entity), layout) <= radius;
    const { filter } = this.options;
    return (radius === Infinity || isNear) && (!filter || this.ask(filter, client, entity, layout));
  }

  follow(viewer: Viewer, leader?: object | string): void {
    const area = this.areaOf(viewer);
    area.leader = leader ?? idOf(viewer);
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
    const population = this.populations[layout.index];
    if (!(population instanceof SchemaPopulation)) return this.choose(client, layout);
    return (this.gates.get(layout) as SchemaGate).select(client, this.areaOf(client), population);
  }

  /** Brings each client's `StateView` up to date. Call after a frame is recorded, and before its patch is encoded. */
  update(): void {
    if (!this.options.StateView) return;
    this.locate();
    this.views.update(this.host.port.room, this.host.sessions.values());
  }

  /** For each type, what a client lacked in a frame only because of walls. Undefined if that is nothing. */
  hiddenFrom(sessionId: string, frame: number): Visible | undefined {
    return this.sight && this.areas.get(sessionId)?.hidden.get(frame);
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
    const id = viewer && idOf(viewer);
    if (typeof id !== "string") throw new Error("interest: the first argument is a client or its session id.");
    const area = this.areas.get(id) ?? new Area(id, this.managed);
    this.areas.set(id, area);
    return area;
  }

  /** Sets the type up, from the state or else from the room's history. */
  private populate(layout: TrackedType, isReadFromState: boolean): void {
    const { game, past, port, riders } = this.host;
    const up = "xyz".indexOf(game.up);
    const report = (error: unknown) => port.report(error);
    const population = isReadFromState
      ? new SchemaPopulation(layout, up, report)
      : new Population(layout, past.history, past.history.tables[layout.index], up, report);
    if (layout.riding) population.locate = (entity, row) => riders.locate(layout, entity, row);
    this.populations[layout.index] = population;
    this.choosers[layout.index] = new Chooser(population, this.options.hysteresis ?? HYSTERESIS);
    if (!(population instanceof SchemaPopulation)) return;
    this.views.all.push(population);
    if (this.managed.has(layout)) this.views.managed.push(population);
  }

  /** A streamed collection with `@view()` is managed as a schema type is, and the stream then follows the views. */
  private takeIfViewed(layout: TrackedType): void {
    if (this.checked.has(layout)) return;
    const source = this.host.state.sourceOf(layout);
    if (!source) return;
    this.checked.add(layout);
    if (isCollection(source) && isViewed(source)) this.populate(layout, true);
  }

  private sourceOf(layout: TrackedType): unknown {
    const { state, port } = this.host;
    const source = state.sourceOf(layout) as object | undefined;
    if (!source || this.checked.has(layout)) return source;
    if (this.managed.has(layout)) checkManaged(port.room, layout, source);
    else if (typeof this.options.radius === "number") checkPublic(layout, source);
    this.checked.add(layout);
    return source;
  }

  /** Once for each frame, finds where everything is, and what each client owns and follows. */
  private locate(): void {
    const { port, sessions, past } = this.host;
    const { number, timeMs } = past.history.newest as Frame;
    if (this.frame === number) return;
    this.frame = number;
    const ids = new Set([...sessions.keys(), ...port.room.clients.map(({ sessionId }) => sessionId)]);
    for (const id of this.areas.keys()) if (!ids.has(id)) this.areas.delete(id);
    if (ids.size === 0) return;
    const areas = [...ids].map((id) => this.areaOf(id));
    for (const { leader } of areas) if (typeof leader === "string") ids.add(leader);
    for (const [layout, gate] of this.gates) {
      gate.refresh(number, () => this.host.state.sourceOf(layout));
      if (this.options.StateView && this.managed.get(layout)?.hasRadius) this.takeIfViewed(layout);
    }
    for (const population of this.views.all) population.record(this.sourceOf(population.layout), timeMs);
    for (const population of this.populations) population.refresh(ids);
    for (const area of areas) area.move(this.populations);
    this.ridden.refresh();
    this.sight?.refresh();
  }

  private readonly choose = (client: ClientLike, layout: TrackedType): Selection => {
    const { filter } = this.options;
    const area = this.areaOf(client);
    const choice = area.choices.get(layout) as Choice;
    const chooser = this.choosers[layout.index];
    let always = chooser.population.ownedBy(client.sessionId);
    if (layout.isParent) {
      const needed = this.ridden.neededBy(client.sessionId, area, layout);
      const allowed = needed.filter(({ entity }) => !filter || this.ask(filter, client, entity, layout));
      always = [...new Set([...always, ...allowed])];
    }
    const isSent = chooser.population instanceof SchemaPopulation ? undefined : this.gates.get(layout)?.testFor(client);
    chooser.gather(choice, isSent ? always.filter(isSent) : always, area.centres);
    if (isSent) chooser.keep(isSent);
    if (filter) chooser.keep(({ entity }) => this.ask(filter, client, entity, layout));
    return chooser.finish(choice, this.sight?.judge(client, area, chooser, choice));
  };

  /** A test that throws says no, so it reveals nothing, and costs only that entity. */
  private ask(test: InterestOptions["filter"], client: ClientLike, entity: object, { name }: TrackedType): boolean {
    try {
      return !!test?.(client, entity, name);
    } catch (error) {
      this.host.port.report(error);
      return false;
    }
  }
}
