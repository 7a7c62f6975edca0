import { Emitter } from "../base/emitter.js";
import type { ActionMessage } from "../colyseus/exceptions.js";
import type { ClientLike } from "../colyseus/room.js";
import { hasFilters } from "../colyseus/views.js";
import type { NetcodeDefinition } from "../definition/definition.js";
import type { EffectOf } from "../definition/messages.js";
import { parseOwn } from "../definition/validate.js";
import { Digests } from "../history/digest.js";
import type { Life } from "../history/history.js";
import { sessionSeed } from "../prediction/step.js";
import type { PlayEvents } from "../replay/record/view-log.js";
import { Recorder } from "../rewind/recorder.js";
import { Rewinder } from "../rewind/rewinder.js";
import { countReason } from "../server/counts.js";
import type { RoomAdapter } from "../server/room-adapter.js";
import type { Peer, SyncHost } from "../server/sync-host.js";
import type { ByteReader } from "../wire/bytes.js";
import type { ConnectError } from "../wire/connect-error.js";
import type { Fingerprint, LinkStatus } from "../wire/handshake.js";
import type { Tier } from "../wire/stamp.js";
import { AddOns } from "./add-ons.js";
import { OtherClients } from "./foreign/other-clients.js";
import { EntityStepper } from "./input/entity-stepper.js";
import { InputRunner } from "./input/input-runner.js";
import type { ServerEffect, Turn } from "./input/server-step.js";
import { SharedWorld } from "./input/shared-world.js";
import { AreaOfInterest } from "./interest/interest.js";
import { type Mismatch, MismatchLog } from "./proof/mismatches.js";
import { Publisher } from "./publisher.js";
import { Riders } from "./riders.js";
import { type ActionHandler, Session, type SessionRoom } from "./session.js";
import type { Settings } from "./settings.js";
import { LiveMembers } from "./state/live-members.js";
import { SchemaState } from "./state/schema-state.js";
import { Visibility } from "./state/visibility.js";
import { Counters } from "./stats.js";
import { Streams } from "./stream/streams.js";
import { RoomClock } from "./ticks/room-clock.js";
import { TickLoop } from "./ticks/tick-loop.js";

/** What `onTick` is given. */
export interface TickContext {
  /** The length of a tick, in seconds. */
  readonly dt: number;
  /** Counted from 1. */
  readonly tick: number;
}

/** The events of `this.netcode.on`. */
export interface RoomEvents<Client = ClientLike, Effects = unknown> {
  tier: [client: Client, tier: Tier, previous: Tier];
  /** A client's connection has gone silent without closing, or has come back. */
  status: [client: Client, status: LinkStatus];
  /** Something that a client sent was not accepted. */
  refusal: [client: Client, reason: string];
  /** A client could not connect, and has been given this error. It is still in the room. */
  clientRefused: [client: Client, error: ConnectError];
  effect: [effect: EffectOf<Effects, ServerEffect>];
  /** A client says that it held an entity otherwise than the server did. It is being repaired. */
  mismatch: [client: Client, mismatch: Mismatch];
}

interface HostEvents extends RoomEvents, PlayEvents {
  tick: [context: TickContext];
  input: [client: ClientLike, input: unknown];
}

/** Joins the parts of a state-sync room. */
export class StateSyncHost implements SyncHost, SessionRoom {
  readonly model = "Netcode";
  readonly fingerprint: Fingerprint;
  readonly events: Emitter<HostEvents>;
  readonly sessions = new Map<string, Session>();
  readonly actions = new Map<string, ActionHandler>();
  readonly counters = new Counters();
  readonly timeline: RoomClock;
  readonly state: SchemaState;
  readonly recorder: Recorder;
  readonly stepper: EntityStepper;
  readonly inputs: InputRunner;
  readonly shared: SharedWorld | undefined;
  readonly past: Rewinder;
  readonly members: LiveMembers;
  readonly riders: Riders;
  readonly digests: Digests;
  readonly mismatches: MismatchLog;
  readonly publisher: Publisher;
  readonly interest: AreaOfInterest | undefined;
  readonly streams: Streams | undefined;
  readonly addOns: AddOns;
  readonly others: OtherClients;
  private readonly loop: TickLoop;
  private started = false;
  private gameDrivesTicks = false;
  private ticking = false;

  /** How long a life's owner has been stepped for since the last frame. */
  readonly steppedMs = (life: Life): number =>
    (this.sessions.get(this.stepper.ownerOf(life) ?? "")?.steps ?? 0) * this.game.tickMs;

  constructor(
    readonly port: RoomAdapter,
    readonly game: NetcodeDefinition,
    readonly settings: Settings,
  ) {
    this.fingerprint = game.fingerprint;
    this.events = new Emitter((run) => port.guard(run));
    // As a listener it reports a misfit and stops nothing, because the client's step has gone on.
    if (game.messages.effects)
      this.events.on("effect", ({ name, data }) => parseOwn(game.messages, "effects", name, data));
    this.timeline = new RoomClock(game.tickMs, !!game.codec);
    this.loop = new TickLoop(port, this.timeline, game.tickMs, (owedTicks) => this.tick(owedTicks));
    this.state = new SchemaState(port.room, (error) => port.report(error));
    this.stepper = new EntityStepper(game, this.state, (error) => port.report(error));
    this.inputs = new InputRunner(this);
    // A view within the cap may have been extrapolated from frames that lie beyond it.
    const historyMs = settings.historyMs + game.leastExtrapolateMs;
    this.recorder = new Recorder(game.layouts, historyMs, this.state, this.steppedMs);
    this.past = new Rewinder(game, settings.maxRewindMs, this.recorder, {
      nowMs: () => this.timeline.tickedMs ?? port.nowMs(),
      ownerOf: (life) => this.stepper.ownerOf(life),
      refuse: (sessionId, reason) => this.refuse(sessionId, reason),
      clients: this.sessions,
      guard: (run) => port.guard(run),
      verdicts: this.counters.verdicts,
      visibleTo: (viewer) => {
        const session = this.sessions.get(viewer);
        if (session && hasFilters(port.room)) session.visibility ??= new Visibility(port.room, this.recorder.history);
        return session?.sight?.at;
      },
      hiddenFrom: (viewer, frame) => this.interest?.hiddenFrom(viewer, frame),
    });
    this.members = new LiveMembers(game.layouts, this.state);
    this.riders = new Riders(this.recorder.history, this.members, (owner) => this.stepper.ownedBy(owner));
    this.shared = game.shares ? new SharedWorld(this, () => port.room.roomId, settings.sharedPrediction) : undefined;
    this.digests = new Digests(this.recorder.history);
    this.mismatches = new MismatchLog(port.room, this.state, this.events);
    this.publisher = new Publisher(this);
    this.others = new OtherClients(this, settings.otherClients);
    const isStreamed = game.layouts.some(({ stream }) => stream);
    this.interest = settings.interest || isStreamed ? new AreaOfInterest(this, settings.interest) : undefined;
    this.streams = isStreamed
      ? new Streams(this.recorder.history, this.interest as AreaOfInterest, settings.streamBudget)
      : undefined;
    this.addOns = new AddOns(
      {
        rewinder: this.past,
        events: this.events,
        clients: this.sessions,
        frameGapMs: () => this.timeline.frameGapMs,
        ownedBy: (owner) => this.stepper.ownedBy(owner),
        onVerdict: (listener) => this.past.hits.onVerdict(listener),
        onRefusal: (listener) => this.events.on("refusal", ({ sessionId }, reason) => listener(sessionId, reason)),
        guard: (run) => port.guard(run),
      },
      port,
      settings,
    );
  }

  start(): void {
    for (const layout of this.game.layouts) this.state.check(layout);
    this.interest?.start();
    this.publisher.start();
    this.others.start();
    this.started = true;
    this.addOns.recording?.begin();
    this.runLoopIfNeeded();
  }

  /** A game with no inputs and no `onTick` keeps its own timers, and pays for no loop. */
  runLoopIfNeeded(): void {
    if (this.started && !this.gameDrivesTicks && (this.game.codec || this.events.has("tick"))) this.loop.start();
  }

  tickForGame(): void {
    if (this.ticking) throw new Error("netcode.tick() was called during a tick. Call it from the game's own loop.");
    this.gameDrivesTicks = true;
    this.loop.tickForGame();
  }

  join(client: ClientLike): Session {
    let session = this.sessions.get(client.sessionId);
    if (!session) {
      session = new Session(client, sessionSeed(this.port.room.roomId, client.sessionId), this);
      this.sessions.set(session.id, session);
    }
    return session;
  }

  leave(sessionId: string): void {
    this.sessions.delete(sessionId);
  }

  /** Waiting actions run now, while their player is still in the game. */
  leaving(client: ClientLike): void {
    const session = this.sessions.get(client.sessionId);
    // One without the package may have come back and gone again before its first patch.
    if (!session || (session.hasSaidHello && session.client !== client)) return;
    this.others.of(session).disconnect();
    session.stamper = undefined;
    session.queue.flush();
  }

  hello(peer: Peer): void {
    const session = this.join(peer.client);
    session.connect(peer);
    this.publisher.watch(session);
  }

  refused(client: ClientLike, error: ConnectError): void {
    this.events.emit("clientRefused", client, error);
  }

  goodbye(peer: Peer): void {
    const session = this.sessions.get(peer.client.sessionId);
    if (session?.stamper?.peer === peer) session.stamper = undefined;
  }

  message(peer: Peer, reader: ByteReader): number {
    const session = this.sessions.get(peer.client.sessionId);
    return session?.stamper?.peer === peer ? session.receive(reader, this.port.nowMs()) : 1;
  }

  malformed(sessionId: string): void {
    this.refuse(sessionId, "malformed");
  }

  patch(broadcast: () => boolean): boolean {
    if (!this.started) return broadcast();
    const { changed, frame } = this.publisher.publish(broadcast);
    this.others.ping(frame);
    this.past.hits.recorded(frame);
    this.events.emit("frame", frame);
    return changed;
  }

  async dispose(): Promise<void> {
    this.sessions.clear();
    await this.addOns.recording?.end();
  }

  guard(run: () => unknown, action?: ActionMessage): void {
    if (action) this.port.runAction(run, action);
    else this.port.guard(run);
    this.stepper.forgetOwners();
  }

  clockMs(): number {
    return this.port.nowMs();
  }

  tierChanged({ client, views }: Session, previous: Tier): void {
    this.events.emit("tier", client, views.tier, previous);
  }

  statusChanged({ client, line }: Peer): void {
    this.events.emit("status", client, line.status);
  }

  /** A client's own input is about to run. */
  gave(session: Session, turn: Turn): void {
    this.port.noteInput(session.client, this.game.codec, turn.words);
    if (this.events.has("stepped")) this.events.emit("stepped", session, turn);
  }

  applyInput(owner: string, values: object): void {
    this.inputs.runBot(owner, this.sessions.get(owner)?.client, values, this.timeline.ticks);
  }

  private tick(owedTicks: number): void {
    const { port, timeline, game } = this;
    const clockMs = port.nowMs();
    this.ticking = true;
    timeline.tick(clockMs);
    this.stepper.forgetOwners();
    this.shared?.begin(timeline.ticks);
    for (const session of game.codec ? this.sessions.values() : []) {
      if (!session.hasSaidHello) {
        if (!this.others.areStepped) continue;
        this.others.of(session).feed(clockMs);
      }
      session.queue.tick(clockMs, owedTicks, timeline.rate);
    }
    this.shared?.step();
    this.events.emit("tick", { dt: game.tickMs / 1000, tick: timeline.ticks });
    this.ticking = false;
    this.counters.tickMs.add(port.nowMs() - clockMs);
  }

  private refuse(sessionId: string, reason: string): void {
    const session = this.sessions.get(sessionId);
    if (!session) return;
    countReason(reason, session.refusals, this.counters.refusals);
    this.events.emit("refusal", session.client, reason);
  }
}
