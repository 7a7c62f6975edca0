import { Emitter } from "../../src/base/emitter.js";
import { EffectLog } from "../../src/prediction/effects.js";
import type { SimulationDefinition } from "../../src/rollback/simulation.js";
import { type EntityCollection, Smoother, type SmoothFields, type SmoothOptions } from "../../src/rollback/smoother.js";
import { type Desync, MAX_AHEAD_MS, type MatchSchedule } from "../../src/rollback/wire.js";
import type { ByteReader } from "../../src/wire/bytes.js";
import { checkSecondLane, type LaneStats, laneStats, type SecondLane } from "../../src/wire/lane-control.js";
import type { ChannelStatus } from "../connection/channel.js";
import { InputSampler } from "../connection/input-sampler.js";
import type { MatchEvents, MatchOptions, MatchStats, MatchStatus, RollbackMatch } from "./api.js";
import { Downlink } from "./downlink.js";
import { Pacer } from "./pacer.js";
import { Predictor } from "./predictor.js";
import { Uplink } from "./uplink.js";

/** What a match needs of its connection. */
export interface MatchLink {
  readonly ready: boolean;
  readonly status: ChannelStatus;
  readonly bytes: { readonly sent: number; readonly received: number };
  readonly lanes: LaneStats & { wanted: SecondLane };
  send(bytes: Uint8Array): void;
  elapse(elapsedMs: number): void;
  close(): void;
}

/** A client's side of a match. It runs on the game's time; `linkMs` only places pongs between two updates. */
export class ClientMatch<World, Input, Settings> implements RollbackMatch<World, Input> {
  error: Error | undefined;
  readonly stats: MatchStats = {
    pingMs: 0,
    inputDelayTicks: 0,
    predictedTicks: 0,
    rollbacks: 0,
    rollbackTicks: 0,
    maxRollbackTicks: 0,
    desyncs: 0,
    bytesSent: 0,
    bytesReceived: 0,
    ...laneStats(),
  };
  private readonly link: MatchLink;
  private readonly pacer: Pacer;
  private readonly sampler: InputSampler<Input>;
  private readonly predictor: Predictor<World, Input, Settings>;
  private readonly smoothers: Smoother<World, object>[] = [];
  /** Exceptions wait for the end of an update, so that none can leave a rollback half done. */
  private readonly thrown: unknown[] = [];
  private readonly events = new Emitter<MatchEvents>((run) => this.defer(run));
  private wire: { up: Uplink; down: Downlink<Settings> } | undefined;
  private lastMs: number | undefined;
  private stopped = false;
  private disposed = false;
  private updating = false;
  private failure: Error | undefined;
  private toldStatus: MatchStatus = "connecting";

  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    private readonly options: Required<MatchOptions>,
    readonly playerId: string,
    open: (match: ClientMatch<World, Input, Settings>) => MatchLink,
    private readonly linkMs: () => number,
  ) {
    this.pacer = new Pacer(simulation.tickMs, options);
    this.sampler = new InputSampler(simulation.codec);
    this.predictor = new Predictor(simulation, options.maxPredictionTicks, {
      playerId,
      effects: new EffectLog((event, effect) => this.events.emit(event, effect)),
      ownInput: (tick) => this.wire?.up.inputs.get(tick),
      beforeLastStep: (world) => this.eachSmoother((smoother) => smoother.remember(world)),
      rolledBack: (ticks) => this.rolledBack(ticks),
      jumped: () => this.eachSmoother((smoother) => smoother.reset()),
      mismatched: (tick) => this.wire?.up.resync(tick),
      repaired: (report) => this.repaired(report),
      stepThrew: (error) => this.raise(error),
    });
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

  get players(): readonly string[] {
    return this.predictor.players;
  }

  get status(): MatchStatus {
    if (this.stopped) return "stopped";
    if (this.link.status === "silent") return "silent";
    const down = this.wire?.down;
    if (!down || !this.link.ready) return "connecting";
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
    this.sampler.observe(input);
    // A press made in a lobby or a countdown must not fire when play begins.
    if (this.tick === 0 && this.pacer.lastInputTick === 0) this.sampler.take();
    this.link.elapse(elapsedMs);
    this.updating = true;
    try {
      if (this.wire && !this.stopped && !this.failure) this.run(this.wire, nowMs, elapsedMs);
      if (this.link.status === "closed" && !this.stopped && !this.failure) {
        this.predictor.finish();
        this.stopped = true;
      }
    } catch (error) {
      this.fail(error as Error);
    }
    if (this.failure && !this.error) this.stop(this.failure);
    const alpha = this.stopped ? 1 : Math.min(1, Math.max(0, this.pacer.clock - this.tick));
    this.eachSmoother((smoother) => smoother.draw(this.world, alpha, elapsedMs));
    this.stats.inputDelayTicks = this.pacer.delayTicks;
    this.stats.predictedTicks = this.tick - this.confirmedTick;
    this.stats.bytesSent = this.link.bytes.sent;
    this.stats.bytesReceived = this.link.bytes.received;
    Object.assign(this.stats, laneStats(this.link.lanes));
    const [status, previous] = [this.status, this.toldStatus];
    if (status !== previous) this.events.emit("status", (this.toldStatus = status), previous);
    this.events.emit("update");
    this.updating = false;
    if (this.disposed) this.predictor.dispose();
    if (this.thrown.length > 0) throw this.thrown.splice(0)[0];
  }

  smooth<Entity extends object>(
    select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<Entity>,
    options?: SmoothOptions,
  ): ReadonlyMap<string, Entity> {
    const smoother = new Smoother(select, fields, options);
    this.smoothers.push(smoother as unknown as Smoother<World, object>);
    return smoother.entities;
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = this.stopped = true;
    this.link.close();
    // A listener may call this in the middle of a step.
    if (!this.updating) this.predictor.dispose();
  }

  /** A connection begins: the first, or one after a drop. */
  welcome(timeline: MatchSchedule): void {
    const { codec, tickMs } = this.simulation;
    const up = new Uplink(codec, (bytes) => this.link.send(bytes));
    this.wire = { up, down: new Downlink(codec, tickMs, { ...timeline }) };
  }

  receive(reader: ByteReader): void {
    if (!this.stopped) this.wire?.down.receive(reader, this.linkMs);
  }

  /** The match cannot go on. The game hears of it in the next update. */
  fail(error: Error): void {
    this.failure ??= error;
  }

  private run({ up, down }: { up: Uplink; down: Downlink<Settings> }, nowMs: number, elapsedMs: number): void {
    const predictor = this.predictor;
    const { snapshot, timeline, pong } = down;
    const ping = pong && up.pings[pong.id];
    if (timeline.error) throw new Error(timeline.error);
    if (ping) {
      // The game's clock may differ from the link's, but the pong surely came between its last two readings.
      const heardMs = Math.min(nowMs, Math.max(nowMs - elapsedMs, ping.sentMs + pong.linkMs - ping.linkMs));
      this.pacer.measure(ping.sentMs, pong.serverMs, heardMs);
      this.stats.pingMs += (heardMs - ping.sentMs - this.stats.pingMs) / (this.stats.pingMs ? 8 : 1);
    }
    if (down.overflowed) up.resync(0);
    down.overflowed = false;
    down.snapshot = down.pong = undefined;
    if (snapshot) predictor.load(snapshot);
    predictor.accept(down.ticks);
    down.ticks.length = 0;

    if (timeline.stopped) {
      predictor.finish();
      this.stopped = timeline.startMs === undefined || (down.unbroken && !predictor.awaitsRepair);
    } else if (timeline.startMs !== undefined && down.unbroken) this.play(up, down, timeline.startMs, nowMs, elapsedMs);
    else up.ping(nowMs, this.linkMs);
    up.flush();
  }

  private play(up: Uplink, down: Downlink<Settings>, startMs: number, nowMs: number, elapsedMs: number): void {
    const pacer = this.pacer;
    const { tick, players } = down.latest;
    // Before the first tick nobody has joined, and the server ignores the inputs of a spectator.
    const playing = players.includes(this.playerId) || (tick === 0 && !this.options.spectate);
    pacer.update(nowMs, elapsedMs, startMs, tick, playing);
    if (playing && this.link.ready) {
      const last = Math.min(pacer.lastInputTick, tick + MAX_AHEAD_MS / this.simulation.tickMs);
      const first = Math.max(up.lastTick, this.tick, tick, pacer.firstInputTick - 1) + 1;
      for (let next = first; next <= last; next++) up.input(next, this.sampler.take());
    } else this.sampler.take();
    // Sent before simulating, which can take a good part of a tick.
    up.ping(nowMs, this.linkMs);
    up.flush();
    this.predictor.advance(Math.floor(pacer.clock));
    up.forget(this.confirmedTick);
  }

  private rolledBack(ticks: number): void {
    this.stats.rollbacks++;
    this.stats.rollbackTicks = ticks;
    this.stats.maxRollbackTicks = Math.max(this.stats.maxRollbackTicks, ticks);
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
    this.stopped = true;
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
