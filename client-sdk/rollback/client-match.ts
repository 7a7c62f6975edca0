import { Emitter } from "../../src/base/emitter.js";
import { EffectLog } from "../../src/prediction/effects.js";
import type { SimulationDefinition } from "../../src/rollback/simulation.js";
import { type EntityCollection, Smoother, type SmoothFields, type SmoothOptions } from "../../src/rollback/smoother.js";
import type { Desync, MatchWelcome } from "../../src/rollback/wire.js";
import type { ByteReader } from "../../src/wire/bytes.js";
import { checkSecondLane, type LaneStats, laneStats, type SecondLane } from "../../src/wire/lane-control.js";
import type { ChannelStatus } from "../connection/channel.js";
import type { ClientRoom } from "../connection/colyseus.js";
import type { MatchEvents, MatchOptions, MatchStats, MatchStatus, RollbackMatch, SentCommand } from "./api.js";
import { Controls } from "./controls.js";
import { Downlink, feedOf } from "./downlink.js";
import { Pacer } from "./pacer.js";
import { Predictor } from "./predictor.js";
import { addPing, addRollback, noStats } from "./stats.js";
import { Uplink } from "./uplink.js";

/** What a match needs of its connection. */
export interface MatchLink {
  readonly ready: boolean;
  readonly status: ChannelStatus;
  readonly unheardMs: number;
  readonly bytes: { readonly sent: number; readonly received: number };
  readonly lanes: LaneStats & { wanted: SecondLane };
  send(bytes: Uint8Array): void;
  elapse(elapsedMs: number): void;
  close(): void;
}

interface Wire<Settings> {
  readonly up: Uplink;
  down: Downlink<Settings>;
}

/** A client's side of a room's matches. It runs on the game's time; `linkMs` only places pongs between two updates. */
export class ClientMatch<World, Input, Settings> implements RollbackMatch<World, Input> {
  error: Error | undefined;
  matchNumber = 1;
  readonly playerId: string;
  readonly stats: MatchStats = noStats();
  private readonly link: MatchLink;
  private readonly pacer: Pacer;
  private readonly controls: Controls<Input>;
  private predictor: Predictor<World, Input, Settings>;
  private readonly smoothers: Smoother<World, object>[] = [];
  /** Exceptions wait for the end of an update, so that none can leave a rollback half done. */
  private readonly thrown: unknown[] = [];
  private readonly events = new Emitter<MatchEvents>((run) => this.defer(run));
  private wire: Wire<Settings> | undefined;
  /** Which feed the world is of. Undefined before the first. */
  private feed: string | undefined;
  private readonly latency = { pingMs: 0, jitterMs: 0 };
  private lastMs: number | undefined;
  /** The match is over, and another may follow; and no other will. */
  private stopped = false;
  private ended = false;
  private disposed = false;
  private updating = false;
  private failure: Error | undefined;
  private toldStatus: MatchStatus = "connecting";
  private toldConnection: ChannelStatus = "connecting";

  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    private readonly options: Required<MatchOptions>,
    readonly room: ClientRoom,
    open: (match: ClientMatch<World, Input, Settings>) => MatchLink,
    private readonly linkMs: () => number,
  ) {
    this.pacer = new Pacer(simulation.tickMs, options);
    this.playerId = room?.sessionId;
    this.controls = new Controls(
      simulation as SimulationDefinition<unknown, Input>,
      room ?? {},
      this.pacer,
      (press) => {
        this.stats.lostPresses++;
        this.events.emit("pressLost", press);
      },
    );
    this.predictor = this.newPredictor();
    this.link = open(this);
  }

  get world(): World {
    return this.predictor.stepper.world;
  }

  get tick(): number {
    return this.predictor.tick;
  }

  get confirmedTick(): number {
    return Math.max(0, this.predictor.confirmedTick);
  }

  get confirmedWorld(): World {
    return this.predictor.confirmedWorld;
  }

  get connection(): ChannelStatus {
    return this.link.status;
  }

  get connected(): boolean {
    return this.connection === "connected";
  }

  get players(): readonly string[] {
    return this.predictor.players;
  }

  get status(): MatchStatus {
    if (this.stopped) return "stopped";
    if (this.link.status === "silent") return "silent";
    const down = this.wire?.down;
    if (!down || !this.link.ready || (this.feed && this.feed !== feedOf(down.timeline))) return "connecting";
    if (down.timeline.startMs !== undefined && (!down.unbroken || this.predictor.confirmedTick < 0))
      return "connecting";
    return this.tick > 0 ? "running" : "waiting";
  }

  get secondLane(): SecondLane {
    return this.link.lanes.wanted;
  }

  set secondLane(wanted: SecondLane) {
    this.link.lanes.wanted = checkSecondLane(wanted);
  }

  get startsInMs(): number | undefined {
    return this.tick > 0 ? 0 : this.pacer.startsInMs && Math.max(0, this.pacer.startsInMs);
  }

  readonly on: RollbackMatch<World, Input>["on"] = (name, listener) => this.events.on(name, listener);

  update(nowMs: number, input: Partial<Input> = {}): void {
    if (!Number.isFinite(nowMs))
      throw new Error(`match.update: nowMs is ${nowMs}. Pass the render frame's time first.`);
    if (this.disposed || this.updating) return;
    const elapsedMs = Math.max(0, nowMs - (this.lastMs ?? nowMs));
    this.lastMs = nowMs;
    this.controls.observe(input);
    // A press made in a lobby or a countdown must not fire when play begins.
    if (this.stopped || (this.tick === 0 && this.pacer.lastInputTick === 0)) this.controls.discard();
    this.link.elapse(elapsedMs);
    this.updating = true;
    try {
      if (this.wire && !this.ended && !this.failure) this.run(this.wire, nowMs, elapsedMs);
      if (this.link.status === "closed" && !this.ended && !this.failure) {
        this.finish();
        this.ended = this.stopped = true;
      }
    } catch (error) {
      this.fail(error as Error);
    }
    if (this.failure && !this.error) this.stop(this.failure);
    const alpha = this.stopped ? 1 : Math.min(1, Math.max(0, this.pacer.clock - this.tick));
    this.eachSmoother((smoother) => smoother.draw(this.world, alpha, elapsedMs));
    this.tell();
    this.updating = false;
    if (this.disposed) this.predictor.dispose();
    if (this.thrown.length > 0) throw this.thrown.splice(0)[0];
  }

  command(name: string, data?: unknown): SentCommand {
    const sent = this.controls.commands.add(name, data, this.feed ? this.matchNumber : undefined);
    this.sendCommands();
    return sent;
  }

  smooth<Entity extends object>(
    select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<Entity>,
    options?: SmoothOptions<Entity>,
  ): ReadonlyMap<string, Entity> {
    const smoother = new Smoother(select, fields, options);
    this.smoothers.push(smoother as unknown as Smoother<World, object>);
    return smoother.entities;
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = this.ended = this.stopped = true;
    this.link.close();
    // A listener may call this in the middle of a step.
    if (!this.updating) this.predictor.dispose();
  }

  /** A connection begins: the first, or one after a drop. */
  welcome({ commands: received, ...timeline }: MatchWelcome): void {
    const { codec, tickMs } = this.simulation;
    const { commands } = this.controls;
    const up = new Uplink(codec, (bytes) => this.link.send(bytes));
    this.wire = { up, down: new Downlink(codec, tickMs, timeline, (answer) => commands.answer(answer)) };
    commands.resume(received);
  }

  receive(reader: ByteReader): void {
    if (!this.ended) this.wire?.down.receive(reader, this.linkMs);
  }

  /** The match cannot go on. The game hears of it in the next update. */
  fail(error: Error): void {
    this.failure ??= error;
  }

  private newPredictor(): Predictor<World, Input, Settings> {
    return new Predictor(this.simulation, this.options.maxPredictionTicks, {
      playerId: this.playerId,
      effects: new EffectLog((event, effect) => this.events.emit(event, effect)),
      ownInput: (tick) => this.wire?.up.inputs.get(tick),
      ownCommands: (tick, latestTick) => this.controls.commands.expectedIn(this.matchNumber, tick, latestTick),
      beforeLastStep: (world) => this.eachSmoother((smoother) => smoother.remember(world)),
      rolledBack: (ticks, wasWrong) => this.rolledBack(ticks, wasWrong),
      jumped: () => this.eachSmoother((smoother) => smoother.reset()),
      mismatched: (tick) => this.wire?.down.next || this.wire?.up.resync(tick),
      repaired: (report) => this.repaired(report),
      stepThrew: (error) => this.raise(error),
    });
  }

  private run(wire: Wire<Settings>, nowMs: number, elapsedMs: number): void {
    const { up, down } = wire;
    const { timeline, pong } = down;
    const ping = pong && up.pings[pong.id];
    if (timeline.error) throw new Error(timeline.error);
    if (ping) {
      // The game's clock may differ from the link's, but the pong surely came between its last two readings.
      const heardMs = Math.min(nowMs, Math.max(nowMs - elapsedMs, ping.sentMs + pong.linkMs - ping.linkMs));
      this.pacer.measure(ping.sentMs, pong.serverMs, heardMs);
      addPing(this.latency, heardMs - ping.sentMs);
    }
    down.pong = undefined;
    // The old world stays on show until there is a new one.
    if (this.feed !== feedOf(timeline) && (down.snapshot || !this.feed || timeline.startMs === undefined))
      this.begin(wire);
    const isCurrent = this.feed === feedOf(timeline);
    if (isCurrent) this.take(wire);

    if (isCurrent && (timeline.stopped || down.next)) {
      this.finish();
      const isWhole = timeline.startMs === undefined || (down.unbroken && !this.predictor.awaitsRepair);
      // Once the next match has begun, this one can no longer be repaired.
      this.stopped ||= !!timeline.stopped && (isWhole || (!!down.next && this.predictor.confirmedTick >= 0));
    } else if (isCurrent && timeline.startMs !== undefined && down.unbroken) this.play(wire, nowMs, elapsedMs);
    // The next feed waits for the next update, so that the game sees how each match ended.
    wire.down = down.next ?? down;
    this.sendCommands();
    up.ping(nowMs, this.linkMs, this.stopped || this.watches(down), this.latency);
    up.flush();
  }

  /** The ticks that come from now on are of another match, or of another moment of this one. */
  private begin({ up, down }: Wire<Settings>): void {
    if (this.feed) {
      this.finish();
      this.predictor.dispose();
      this.predictor = this.newPredictor();
      this.pacer.restart();
      this.controls.discard();
    }
    up.begin(down.timeline.match);
    this.feed = feedOf(down.timeline);
    this.matchNumber = down.timeline.match;
    this.stopped = false;
  }

  /** Takes the world and the confirmed ticks that have come. */
  private take({ up, down }: Wire<Settings>): void {
    const { snapshot, ticks } = down;
    if (down.overflowed && !down.next) up.resync(0);
    down.overflowed = false;
    down.snapshot = undefined;
    for (const tick of snapshot ? [...snapshot.ticksBefore, ...ticks] : ticks) this.controls.presses.confirm(tick);
    if (snapshot) this.predictor.load(snapshot);
    this.predictor.accept(ticks);
    ticks.length = 0;
  }

  /** Settles on the last confirmed tick. */
  private finish(): void {
    this.predictor.finish();
    this.controls.presses.finish();
  }

  /** Before the first tick nobody has joined, and the server ignores the inputs of a spectator. */
  private watches({ latest: { tick, players }, timeline }: Downlink<Settings>): boolean {
    return !!timeline.delayMs || (tick === 0 ? this.options.spectate : !players.includes(this.playerId));
  }

  private play({ up, down }: Wire<Settings>, nowMs: number, elapsedMs: number): void {
    const { pacer, controls } = this;
    const watches = this.watches(down);
    pacer.update(nowMs, elapsedMs, down, !watches);
    if (pacer.isStarved) this.stats.starvedFrames++;
    this.sendCommands();
    if (watches) controls.discard();
    else if (this.link.ready) controls.sendInputs(up, this.tick, down.latest.tick);
    else controls.dropInputs(this.tick);
    // Sent before simulating, which can take a good part of a tick.
    up.ping(nowMs, this.linkMs, watches, this.latency);
    up.flush();
    this.predictor.advance(Math.floor(pacer.clock));
    up.forget(this.confirmedTick);
  }

  private sendCommands(): void {
    const { wire } = this;
    if (!wire || !this.feed || !this.link.ready) return;
    this.controls.sendCommands(wire.up, this.matchNumber, Math.max(this.tick, this.predictor.latestTick));
  }

  /** Brings the statistics up to date, and fires the events that end an update. */
  private tell(): void {
    const { stats, controls, events, status, connection, toldStatus, toldConnection } = this;
    stats.pingMs = connection === "silent" ? this.link.unheardMs : this.latency.pingMs;
    stats.jitterMs = this.latency.jitterMs;
    stats.renderFrames++;
    stats.inputs = controls.inputs;
    stats.pendingInputs = this.stopped ? 0 : (this.wire?.up.inputs.size ?? 0);
    stats.invalidInputs = controls.sampler.invalid;
    stats.inputDelayTicks = this.pacer.delayTicks;
    stats.predictedTicks = this.tick - this.confirmedTick;
    stats.bytesSent = this.link.bytes.sent;
    stats.bytesReceived = this.link.bytes.received;
    Object.assign(stats, laneStats(this.link.lanes));
    for (const command of controls.commands.settle(this.matchNumber, this.confirmedTick))
      events.emit("refused", command);
    if (connection !== toldConnection) events.emit("connection", (this.toldConnection = connection), toldConnection);
    if (status !== toldStatus) events.emit("status", (this.toldStatus = status), toldStatus);
    events.emit("update");
  }

  private rolledBack(ticks: number, wasWrong: boolean): void {
    if (wasWrong) addRollback(this.stats, ticks);
    this.eachSmoother((smoother) => smoother.correct(this.world, ticks));
  }

  private repaired(report: Desync): void {
    const { tick, path, expected, actual } = report;
    this.wire?.up.report({ path, expected, actual });
    if (this.stats.desyncs++ === 0 && !this.events.has("desync")) {
      const field = path ? `: ${path} is ${actual} here and ${expected} on the server` : "";
      console.warn(`colyseus-netcode: desync at tick ${tick}${field}. Run syncTest on the simulation.`);
    }
    this.events.emit("desync", report);
  }

  private stop(error: Error): void {
    this.error = error;
    this.ended = this.stopped = true;
    this.link.close();
    this.raise(error);
  }

  private raise(error: unknown): void {
    if (this.events.has("error")) this.events.emit("error", error as Error);
    else this.thrown.push(error);
  }

  private eachSmoother(visit: (smoother: Smoother<World, object>) => void): void {
    for (const smoother of this.smoothers) this.defer(() => visit(smoother));
  }

  private defer(run: () => void): void {
    try {
      run();
    } catch (error) {
      this.thrown.push(error);
    }
  }
}
