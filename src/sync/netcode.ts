import { checker, checkNames } from "../base/check.js";
import { mix } from "../base/hash.js";
import { INTERNALS, methodsOf } from "../base/internals.js";
import { snapshotJson } from "../base/snapshot-json.js";
import type { ClientLike } from "../colyseus/room.js";
import type { GameContext, GameInput, GameMessages, GameTracks, NetcodeDefinition } from "../definition/definition.js";
import {
  type DataThen,
  type DeclaredName,
  type FreeName,
  isSchema,
  type MessageName,
  type Received,
  type Sent,
  schemaOf,
} from "../definition/messages.js";
import { parseOwn } from "../definition/validate.js";
import type { KillCamOptions, StateRecording } from "../replay/record/index.js";
import type { RoomSetup } from "../server/room-options.js";
import { idOf, type Viewer } from "../server/viewer.js";
import type { Hits } from "../weapons/hits.js";
import type { Rewind } from "../weapons/rewind.js";
import { rewindOf, Seen, ShooterSeen } from "../weapons/seen.js";
import { laneStats } from "../wire/lane-control.js";
import { TIERS } from "../wire/stamp.js";
import type { ClientKind } from "./foreign/foreign-player.js";
import { warnOfUnreceived } from "./foreign/notice.js";
import { checkDelay } from "./foreign/options.js";
import { momentOf } from "./foreign/render-times.js";
import type { RoomEvents, StateSyncHost, TickContext } from "./host.js";
import type { ActionOptions } from "./input/action-gate.js";
import type { BodySource } from "./input/entity-stepper.js";
import type { EffectHandler } from "./input/input-runner.js";
import type { ServerEffect } from "./input/server-step.js";
import type { Interest } from "./interest/interest.js";
import { checkStreamBudget, type NetcodeOptions } from "./settings.js";
import type { ClientStats, RoomStats } from "./stats.js";

/** The tracked fields of the types whose entities are of exactly this class. */
type DrawnAs<Game extends NetcodeDefinition, Entity, Tracks extends GameTracks<Game> = GameTracks<Game>> = {
  [Type in keyof Tracks]: [Entity, Tracks[Type]["entity"]] extends [Tracks[Type]["entity"], Entity]
    ? Tracks[Type]["drawn"]
    : never;
}[keyof Tracks];

/** What `inWorld` gives. Of an entity whose type the compiler cannot tell, any field may be missing. */
type InWorld<Game extends NetcodeDefinition, Entity> = Partial<Entity> &
  ([DrawnAs<Game, Entity>] extends [never] ? unknown : DrawnAs<Game, Entity>);

export interface EventOptions {
  /** Only this client is sent the event. */
  to?: Viewer;
  /** Clients from whom this entity is hidden are not sent the event. */
  about?: object;
}

/** What stands behind `this.netcode`. */
interface Parts {
  readonly host: StateSyncHost;
  readonly hits: Hits;
  readonly interest: Interest | undefined;
  /** Counts the calls of `seenAt`, which each have a seed of their own. */
  looks: number;
}

export const partsOf = (host: StateSyncHost): Parts => ({
  host,
  hits: methodsOf(host.past.hits as Hits, ["setWalls", "animate", "onVerdict"]),
  interest: host.interest && methodsOf(host.interest, ["follow", "centreOn", "setRadius", "setImportance"]),
  looks: 0,
});

/** `this.netcode` in a room that extends `withNetcode`. */
export class Netcode<Game extends NetcodeDefinition = NetcodeDefinition, Client extends ClientLike = ClientLike> {
  private readonly [INTERNALS]: RoomSetup<NetcodeOptions, Parts>;

  constructor(setup: RoomSetup<NetcodeOptions, Parts>) {
    this[INTERNALS] = setup;
  }

  /** Replaces some of the mixin's options for this room. Call it in `onCreate`, before any other use of `this.netcode`. */
  configure(options: NetcodeOptions<Game, Client>): void {
    this[INTERNALS].configure(options as NetcodeOptions);
  }

  /** The room's time, which history is dated by. */
  get nowMs(): number {
    return this[INTERNALS].parts.host.past.nowMs;
  }

  /** Walls, server-animated hitboxes and a listener for verdicts. */
  get hits(): Hits<Game> {
    return this[INTERNALS].parts.hits as unknown as Hits<Game>;
  }

  /** Undefined without the `record` option. */
  get recording(): StateRecording | undefined {
    return this[INTERNALS].parts.host.addOns.recording;
  }

  /** Where each client's area of interest lies, and how large it is. It needs the `interest` option or a streamed type. */
  get interest(): Interest<Game> {
    const { interest } = this[INTERNALS].parts;
    if (interest) return interest;
    throw new Error("netcode.interest: give withNetcode { interest: { StateView, radius } } first.");
  }

  /** Runs each tick, after the players' inputs. Returns a function that removes the handler. */
  onTick(handler: (context: TickContext) => void): () => void {
    const { host } = this[INTERNALS].parts;
    const remove = host.events.on("tick", handler);
    host.runLoopIfNeeded();
    return remove;
  }

  /** Runs for each input as it is applied, after `step`. Neutral inputs are included. */
  onInput(handler: (client: Client, input: GameInput<Game>) => void): () => void {
    return this[INTERNALS].parts.host.events.on("input", handler as (client: ClientLike, input: unknown) => void);
  }

  /** Handles `net.send(name, payload)`, right after the input that came before it. `seen` is what the client drew. */
  onAction<Name extends DeclaredName<GameMessages<Game, "actions">>>(
    name: Name,
    handler: (client: Client, payload: Received<GameMessages<Game, "actions">, Name>, seen: Seen<Game>) => unknown,
    options?: ActionOptions<Received<GameMessages<Game, "actions">, Name>>,
  ): () => void;
  /** In a game that declares no actions, any name goes, and the payload has the type of `options.schema`. */
  onAction<Payload = unknown>(
    name: FreeName<GameMessages<Game, "actions">>,
    handler: (client: Client, payload: Payload, seen: Seen<Game>) => unknown,
    options?: ActionOptions<Payload>,
  ): () => void;
  onAction(
    name: string,
    handler: (client: Client, payload: never, seen: Seen<Game>) => unknown,
    options: ActionOptions = {},
  ): () => void {
    const { host } = this[INTERNALS].parts;
    const { actions, game } = host;
    const declared = schemaOf(game.messages, "actions", name);
    const { schema = declared, minIntervalMs = 0 } = options;
    const check = checker(`onAction("${name}")`);
    check(typeof handler === "function", "the handler comes second, and the options third");
    checkNames(`onAction("${name}")`, options, { schema: 0, minIntervalMs: 0 });
    check(!actions.has(name), "it already has a handler. Remove that one first");
    check(!schema || isSchema(schema), "the schema must be a Standard Schema, such as zod's or valibot's");
    check(minIntervalMs >= 0, "minIntervalMs must be 0 or more");
    actions.set(name, {
      ...options,
      schema,
      run: (client, payload, rewind) =>
        act<Game>(host, rewind, payload, (seen) => handler(client as Client, payload as never, seen)),
    });
    const added = actions.get(name);
    return () => actions.get(name) === added && actions.delete(name);
  }

  /**
   * Handles an effect that a player's or a bot's `step` raised on the server, such as a shot. `seen` is what was on
   * screen at the press. No message from a client can reach it.
   */
  onEffect<Name extends MessageName<GameMessages<Game, "effects">>>(
    name: Name,
    handler: (
      client: Client,
      data: Sent<GameMessages<Game, "effects">, Name>,
      seen: Seen<Game>,
      effect: ServerEffect,
    ) => unknown,
  ): () => void {
    const { host } = this[INTERNALS].parts;
    const { handlers } = host.inputs;
    schemaOf(host.game.messages, "effects", name);
    const check = checker(`onEffect("${name}")`);
    check(typeof handler === "function", "the handler comes second");
    check(!handlers.has(name), "it already has a handler. Remove that one first");
    const run: EffectHandler = (client, effect, rewind) =>
      act<Game>(host, rewind, effect.data, (seen) => handler(client as Client, effect.data as never, seen, effect));
    handlers.set(name, run);
    return () => handlers.get(name) === run && handlers.delete(name);
  }

  on<Name extends keyof RoomEvents>(
    name: Name,
    listener: (...values: RoomEvents<Client, GameMessages<Game, "effects">>[Name]) => void,
  ): () => void {
    return this[INTERNALS].parts.host.events.on(name, listener as () => void);
  }

  /** Runs one tick. Call it from a fixed loop that the game already has; the mixin's own loop then stops. */
  tick(): void {
    this[INTERNALS].parts.host.tickForGame();
  }

  /** Marks a teleport or respawn. Nothing blends across it, and no shot aimed before it hurts what lives after it. */
  cut(entity: object): void {
    if (typeof entity !== "object" || !entity) throw new Error("cut(): pass the entity itself, not its id.");
    this[INTERNALS].parts.host.recorder.markCut(entity);
  }

  /** Puts an entity on a parent, or with none takes it off, and leaves it where it is in the world. */
  ride(entity: object, parent?: object): void {
    this[INTERNALS].parts.host.riders.ride(entity, parent);
  }

  /** A copy of an entity's tracked fields, with a rider's pose in the world. Undefined if it is dead, or has no place. */
  inWorld<Entity extends object>(entity: Entity): InWorld<Game, Entity> | undefined {
    return this[INTERNALS].parts.host.riders.inWorld(entity) as never;
  }

  /** The world at any recorded time, as `viewer` was allowed to see it. Queries skip the viewer's own entities. */
  seenAt(timeMs: number, viewer?: Viewer): Seen<Game> {
    if (!Number.isFinite(timeMs)) throw new Error(`seenAt(${timeMs}): give a time such as this.netcode.nowMs - 200.`);
    return look(this[INTERNALS].parts, timeMs, Number.NEGATIVE_INFINITY, viewer);
  }

  /** For a client of Colyseus 0.18's own netcode: the world at its `renderTime`, within `maxRewindMs`. */
  seenAtRenderTime(renderTime: number, viewer: Viewer): Seen<Game> {
    const { publisher, past } = this[INTERNALS].parts.host;
    const timeMs = momentOf(past.history.frames, publisher.clockTimes, renderTime) ?? this.nowMs;
    return look(this[INTERNALS].parts, timeMs, this.nowMs - past.maxRewindMs, viewer);
  }

  /**
   * The world as a client without the package saw it, when it sent the message or input that is being handled.
   * `delayMs` is how far behind it draws, if not `otherClients.delayMs`. Its verdicts are never exact.
   */
  seenBy(client: Viewer, options: { delayMs?: number } = {}): Seen<Game> {
    const { parts } = this[INTERNALS];
    const { host } = parts;
    checker("seenBy()")(typeof options === "object" && !!options, "give the delay as { delayMs }");
    checkNames("seenBy()", options, { delayMs: 0 });
    const delayMs = options.delayMs === undefined ? undefined : checkDelay("seenBy()", options.delayMs);
    const session = host.sessions.get(idOf(client));
    // A bot, or a client that has left.
    if (!session) return look(parts, this.nowMs, Number.NEGATIVE_INFINITY, client);
    if (!session.hasSaidHello) warnOfUnreceived(host.game);
    return act<Game, Seen<Game>>(
      host,
      session.estimate(host.others.of(session).claim(delayMs)),
      undefined,
      (seen) => seen,
    );
  }

  /** Undefined for a client that is not in the room. Every client is `plain` until its hello or its first input. */
  kindOf(client: Viewer): ClientKind | undefined {
    const { sessions, others } = this[INTERNALS].parts.host;
    const session = sessions.get(idOf(client));
    return session && others.of(session).kind;
  }

  /**
   * Sets a plain client's controls, from a message of the game's own. `step` gets them once a tick until they change.
   * A field that is left out stays as it was. It does nothing for the other kinds, and never throws because of a value.
   */
  setInput(client: Viewer, values: Partial<GameInput<Game>>): void {
    this[INTERNALS].parts.host.others.setInput(idOf(client), values);
  }

  /** Steps the entities that `owner` owns with one input, as if a client had sent it. For bots: call it each tick. */
  applyInput(owner: string, values: Partial<GameInput<Game>>): void {
    this[INTERNALS].parts.host.applyInput(owner, values);
  }

  /** Stops stepping and predicting an entity, so that the room can move it. Returns a function that hands it back. */
  takeOver(entity: object): () => void {
    if (typeof entity !== "object" || !entity) throw new Error("takeOver(): pass the entity itself, not its id.");
    return this[INTERNALS].parts.host.stepper.takeOver(entity);
  }

  /** Sets what `step` is given as its `context` in this room, such as the level. Each client has its own copy. */
  setContext(context: GameContext<Game>): void {
    this[INTERNALS].parts.host.inputs.context = context;
  }

  /** Makes `step` work on another object than the schema entity, such as one that wraps a physics engine's body. */
  setBodies<Type extends keyof GameTracks<Game> & string>(
    type: Type,
    source: (entity: GameTracks<Game>[Type]["entity"], id: string) => GameTracks<Game>[Type]["body"] | undefined,
  ): void {
    const { game, stepper } = this[INTERNALS].parts.host;
    const layout = game.layouts.find(({ name, spec }) => name === type && spec.predict);
    if (!layout) throw new Error(`setBodies("${type}"): the definition predicts no such type.`);
    stepper.setBodies(layout, source as BodySource);
  }

  /** Sends an event that fires on each client when it draws this moment. `data` is JSON, and must fit its schema. */
  emit<Name extends MessageName<GameMessages<Game, "events">>>(
    name: Name,
    ...rest: DataThen<Sent<GameMessages<Game, "events">, Name>, [options?: EventOptions]>
  ): void;
  emit(name: string, data?: unknown, { to, about }: EventOptions = {}): void {
    const { sessions, publisher, game, events } = this[INTERNALS].parts.host;
    if (about && typeof about !== "object")
      throw new Error(`emit("${name}"): about takes the entity itself, not its id.`);
    const copy = snapshotJson(game.messages.events ? parseOwn(game.messages, "events", name, data) : data);
    const event: [string, unknown] = [name, copy];
    events.emit("emitted", event, to !== undefined);
    for (const session of to === undefined ? sessions.values() : [sessions.get(idOf(to))]) {
      if (session?.stamper) publisher.tell(session, event, about);
    }
  }

  /** Says that the action behind `seen` made this entity, so that the client's predicted one hands over to it. */
  spawned(seen: Seen<Game>, entity: object): void {
    const { shooter, action } = rewindOf(seen);
    const { sessions, publisher, shared } = this[INTERNALS].parts.host;
    const session = sessions.get(shooter ?? "");
    if (session && action) publisher.linkSpawn(session, action.number, entity);
    if (action) shared?.effects.spawned(shooter, action.number, entity);
  }

  /** Sends the victim the last seconds as the killer saw them. False if the victim is not a connected client. */
  killCam(victim: Viewer, killer: Viewer, options: KillCamOptions = {}): boolean {
    return this[INTERNALS].parts.host.addOns.killCams.send(victim && idOf(victim), killer && idOf(killer), options);
  }

  /** Gives one client's streamed types so many bytes a second. With no number, it has the room's `streamBudget` again. */
  setStreamBudget(client: Viewer, bytesPerSecond?: number): void {
    const { streams } = this[INTERNALS].parts.host;
    if (bytesPerSecond === undefined) streams?.budgets.delete(idOf(client));
    else streams?.budgets.set(idOf(client), checkStreamBudget("setStreamBudget", bytesPerSecond));
  }

  /** Undefined for a client that is not in the room. */
  clientStats(client: Viewer): ClientStats | undefined {
    const { sessions, others } = this[INTERNALS].parts.host;
    const session = sessions.get(idOf(client));
    if (!session) return undefined;
    const { stamper, latency, views, queue, actions, refusals } = session;
    const { pingMs, jitterMs } = latency;
    const budget = stamper?.stream?.bytesPerSecond ?? Infinity;
    const link = stamper ? { connected: true, silent: stamper.peer.line.status === "silent" } : others.linkOf(session);
    const counts = { queuedInputs: queue.length, inputs: queue.dealtWith, actions, refusals: { ...refusals } };
    return {
      kind: this.kindOf(client) as ClientKind,
      ...link,
      pingMs,
      jitterMs,
      tier: views.tier,
      ...laneStats(stamper?.peer.line.lanes),
      ...counts,
      inputsPerPacket: stamper?.batch ?? 1,
      streamBytes: stamper?.stream?.total ?? 0,
      streamBudget: budget === Infinity ? null : budget,
    };
  }

  stats(): RoomStats {
    const { sessions, counters, past } = this[INTERNALS].parts.host;
    const clients = [...sessions.keys()].map((id) => [id, this.clientStats(id) as ClientStats] as const);
    const onTier = (tier: string) => clients.filter(([, client]) => client.connected && client.tier === tier).length;
    return {
      ...structuredClone(counters),
      entities: past.history.tables.reduce((count, table) => count + table.current.length, 0),
      tiers: Object.fromEntries(TIERS.map((tier) => [tier, onTier(tier)])) as RoomStats["tiers"],
      clients: Object.fromEntries(clients),
    };
  }
}

function act<Game extends NetcodeDefinition, Result = unknown>(
  host: StateSyncHost,
  rewind: Rewind,
  payload: unknown,
  handle: (seen: Seen<Game>) => Result,
): Result {
  if (rewind.fromClient) host.counters.rewindMs.add(rewind.grantedMs);
  host.events.emit("acted", rewind, payload);
  try {
    return handle(new ShooterSeen(rewind));
  } finally {
    host.events.emit("handled");
  }
}

function look<Game extends NetcodeDefinition>(
  parts: Parts,
  timeMs: number,
  earliestMs: number,
  viewer: Viewer | undefined,
): Seen<Game> {
  return new Seen(parts.host.past.rewindTo(timeMs, earliestMs, viewer && idOf(viewer), mix(0, parts.looks++)));
}
