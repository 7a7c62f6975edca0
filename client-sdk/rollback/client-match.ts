import { Emitter } from "../../src/base/emitter.js";
import type { SimulationDefinition } from "../../src/rollback/simulation.js";
import { type EntityCollection, Smoother, type SmoothFields, type SmoothOptions } from "../../src/rollback/smoother.js";
import type { Desync, MatchWelcome } from "../../src/rollback/wire.js";
import type { ByteReader } from "../../src/wire/bytes.js";
import { checkSecondLane, type SecondLane } from "../../src/wire/lane-control.js";
import type { ChannelStatus } from "../connection/channel.js";
import type { ClientRoom } from "../connection/colyseus.js";
import { RenderClock } from "../connection/render-clock.js";
import type { MatchEvents, MatchOptions, MatchStats, MatchStatus, RollbackMatch, SentCommand } from "./api.js";
import { type FollowerHooks, MatchFollower, type MatchLink } from "./match-follower.js";
import { addRollback, noStats } from "./stats.js";

/** What the game holds of a room's matches: the world, what to draw, events and errors. */
export class ClientMatch<World, Input, Settings> implements RollbackMatch<World, Input> {
  error: Error | undefined;
  readonly playerId: string;
  readonly stats: MatchStats = noStats();
  private readonly link: MatchLink;
  private readonly follower: MatchFollower<World, Input, Settings>;
  private readonly smoothers: Smoother<World, object>[] = [];
  /** Exceptions wait for the end of an update, so that none can leave a rollback half done. */
  private readonly thrown: unknown[] = [];
  private readonly events = new Emitter<MatchEvents>((run) => this.defer(run));
  private readonly clock = new RenderClock();
  private disposed = false;
  private updating = false;
  private failure: Error | undefined;
  /** The match whose end has been told. */
  private toldOver: number | false = false;
  private toldStatus: MatchStatus = "connecting";
  private toldConnection: ChannelStatus = "connecting";

  constructor(
    simulation: SimulationDefinition<World, Input, Settings>,
    options: Required<MatchOptions>,
    readonly room: ClientRoom,
    open: (match: ClientMatch<World, Input, Settings>) => MatchLink,
    linkMs: () => number,
  ) {
    this.playerId = room?.sessionId;
    const hooks: FollowerHooks<World> = {
      playerId: this.playerId,
      roomId: room?.roomId,
      stats: this.stats,
      link: () => this.link,
      effect: (event, effect) => this.events.emit(event, effect),
      pressLost: (press) => {
        this.stats.lostPresses++;
        this.events.emit("pressLost", press);
      },
      beforeLastStep: (world) => this.eachSmoother((smoother) => smoother.remember(world)),
      rolledBack: (ticks, wasWrong) => this.rolledBack(ticks, wasWrong),
      jumped: () => this.eachSmoother((smoother) => smoother.reset()),
      repaired: (report) => this.repaired(report),
      stepThrew: (error) => this.raise(error),
    };
    this.follower = new MatchFollower(simulation, options, hooks, linkMs);
    this.link = open(this);
  }

  get world(): World {
    return this.follower.predictor.stepper.world;
  }

  get tick(): number {
    return this.follower.predictor.tick;
  }

  get confirmedTick(): number {
    return this.follower.confirmedTick;
  }

  get confirmedWorld(): World {
    return this.follower.predictor.confirmedWorld;
  }

  get connection(): ChannelStatus {
    return this.link.status;
  }

  get connected(): boolean {
    return this.connection === "connected";
  }

  get players(): readonly string[] {
    return this.follower.predictor.players;
  }

  get matchNumber(): number {
    return this.follower.matchNumber;
  }

  get isOver(): boolean {
    return this.follower.isOver;
  }

  get status(): MatchStatus {
    return this.follower.status;
  }

  get secondLane(): SecondLane {
    return this.link.lanes.wanted;
  }

  set secondLane(wanted: SecondLane) {
    this.link.lanes.wanted = checkSecondLane(wanted);
  }

  get startsInMs(): number | undefined {
    const { startsInMs } = this.follower.pacer;
    return this.tick > 0 ? 0 : startsInMs && Math.max(0, startsInMs);
  }

  readonly on: RollbackMatch<World, Input>["on"] = (name, listener) => this.events.on(name, listener);

  update(nowMs: number, input: Partial<Input> = {}): void {
    if (!Number.isFinite(nowMs))
      throw new Error(`match.update: nowMs is ${nowMs}. Pass the render frame's time first.`);
    if (this.disposed || this.updating) return;
    const elapsedMs = this.clock.advance(nowMs);
    this.link.elapse(elapsedMs);
    this.updating = true;
    try {
      if (!this.failure) this.follower.update(nowMs, elapsedMs, input);
    } catch (error) {
      this.fail(error as Error);
    }
    if (this.failure && !this.error) this.stop(this.failure);
    const { stopped, pacer } = this.follower;
    const alpha = stopped ? 1 : Math.min(1, Math.max(0, pacer.clock - this.tick));
    this.eachSmoother((smoother) => smoother.draw(this.world, alpha, elapsedMs));
    this.tell();
    this.updating = false;
    if (this.disposed) this.follower.predictor.dispose();
    if (this.thrown.length > 0) throw this.thrown.splice(0)[0];
  }

  command(name: string, data?: unknown): SentCommand {
    return this.follower.command(name, data);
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
    this.disposed = true;
    this.follower.end();
    this.link.close();
    // A listener may call this in the middle of a step.
    if (!this.updating) this.follower.predictor.dispose();
  }

  welcome(data: MatchWelcome): void {
    this.follower.welcome(data);
  }

  receive(reader: ByteReader): void {
    this.follower.receive(reader);
  }

  /** The match cannot go on. The game hears of it in the next update. */
  fail(error: Error): void {
    this.failure ??= error;
  }

  /** Brings the statistics up to date, and fires the events that end an update. */
  private tell(): void {
    const { follower, events, status, connection, toldStatus, toldConnection } = this;
    follower.count();
    const refused = follower.controls.commands.settle(this.matchNumber, this.confirmedTick);
    for (const command of refused) events.emit("refused", command);
    if (connection !== toldConnection) events.emit("connection", (this.toldConnection = connection), toldConnection);
    if (status !== toldStatus) events.emit("status", (this.toldStatus = status), toldStatus);
    if (follower.isOver && this.toldOver !== this.matchNumber && follower.predictor.confirmedTick >= 0)
      events.emit("stop");
    this.toldOver = follower.isOver && this.matchNumber;
    events.emit("update");
  }

  private rolledBack(ticks: number, wasWrong: boolean): void {
    if (wasWrong) addRollback(this.stats, ticks);
    this.eachSmoother((smoother) => smoother.correct(this.world, ticks));
  }

  private repaired(report: Desync): void {
    const { tick, path, expected, actual } = report;
    if (this.stats.desyncs++ === 0 && !this.events.has("desync")) {
      const field = path ? `: ${path} is ${actual} here and ${expected} on the server` : "";
      console.warn(`colyseus-netcode: desync at tick ${tick}${field}. Run syncTest on the simulation.`);
    }
    this.events.emit("desync", report);
  }

  private stop(error: Error): void {
    this.error = error;
    this.follower.end();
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
