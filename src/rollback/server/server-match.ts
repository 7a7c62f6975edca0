import { Emitter } from "../../base/emitter.js";
import type { Effect } from "../../prediction/effects.js";
import { TickScheduler, type Timer } from "../../server/tick-scheduler.js";
import { type ByteReader, ByteWriter } from "../../wire/bytes.js";
import type { ConnectError } from "../../wire/connect-error.js";
import type { LinkStatus } from "../../wire/handshake.js";
import { laneStats } from "../../wire/lane-control.js";
import { resolveSettings, type SimulationDefinition } from "../simulation.js";
import { MAX_PLAYERS, TICK_ZERO, writeTick } from "../tick.js";
import { type MatchSchedule, TICK, TIMELINE } from "../wire.js";
import { WorldStepper } from "../world-stepper.js";
import { Connection, type Socket } from "./connection.js";
import { KEEP_WORLDS_MS, Repairs } from "./repairs.js";
import { Roster } from "./roster.js";
import type { RollbackOptions, RollbackRoomApi, RollbackRoomEvents, StartOptions } from "./server-api.js";
import { ClientCounters, MatchCounters, type RollbackClientStats, type RollbackRoomStats } from "./stats.js";

/** What a match needs from its room. */
export interface MatchEnvironment extends Timer {
  /** Runs the game's code, and reports what it throws. */
  guard(run: () => unknown): void;
  report(error: unknown): void;
  newSeed(): number;
}

/** Further behind than this, the server moves the timeline and gives the lost time up. */
const MAX_BEHIND_MS = 1000;
/** With no tick due, waiting snapshots are still sent this often. */
const IDLE_WAKE_MS = 250;

/** The server's side of a match: it owns the timeline, and its world is the true one. */
export class ServerMatch<World, Input, Settings> implements RollbackRoomApi<World, Input, Settings> {
  private readonly events: Emitter<RollbackRoomEvents<World, Settings>>;
  private readonly roster: Roster;
  private readonly counters = new MatchCounters();
  private readonly timeline: MatchSchedule = {};
  private readonly writer = new ByteWriter();
  private readonly effects: Effect[] = [];
  /** Before the start, a stand-in made from the default settings. */
  private stepper: WorldStepper<World, Input, Settings> | undefined;
  private repairs: Repairs<World, Input, Settings> | undefined;
  private last = TICK_ZERO;
  private announcingTick = false;
  private stopEmitted = false;

  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    private readonly options: RollbackOptions,
    private readonly environment: MatchEnvironment,
  ) {
    this.events = new Emitter((run) => environment.guard(run));
    this.roster = new Roster(simulation.codec, (event, id) => this.events.emit(event, id));
  }

  get world(): World {
    return this.current().world;
  }

  get tick(): number {
    return this.last.tick;
  }

  get status(): "waiting" | "running" | "stopped" {
    return this.timeline.stopped ? "stopped" : this.repairs ? "running" : "waiting";
  }

  get players(): string[] {
    return [...this.roster.players];
  }

  readonly on: RollbackRoomApi<World, Input, Settings>["on"] = (name, listener) => this.events.on(name, listener);

  start({ settings, seed = this.environment.newSeed(), delayMs = 0 }: StartOptions<Settings> = {}): void {
    if (this.status !== "waiting") {
      const mend = this.status === "stopped" ? "A room has one match" : "Give withRollback { holdStart: true }";
      throw new Error(`netcode.start: the match is already ${this.status}. ${mend}.`);
    }
    if (seed !== seed >>> 0) throw new Error(`netcode.start: seed is ${seed}. Give a whole number below 2^32.`);
    if (!(Number.isFinite(delayMs) && delayMs >= 0)) {
      throw new Error(`netcode.start: delayMs is ${delayMs}. Give 0 or more milliseconds.`);
    }
    const { simulation } = this;
    const setup = { seed, settings: resolveSettings(simulation.settings, settings) };
    const stepper = new WorldStepper(simulation, setup);
    stepper.onEffect = (tick, name, data, source = "") => this.effects.push({ name, data, source, tick });
    this.stepper?.dispose();
    this.stepper = stepper;
    this.repairs = new Repairs(stepper, simulation.codec, setup, KEEP_WORLDS_MS / simulation.tickMs);
    this.announce({ startMs: this.environment.nowMs() + delayMs });
    this.events.emit("start", setup);
    // Never early, because clients time their inputs to arrive just before a tick.
    new TickScheduler(this.environment, simulation.tickMs, 0, {
      nextTickMs: () => this.nextTickMs(),
      tick: () => this.tickInTime(),
      rest: () => {
        this.serveSnapshots();
        return IDLE_WAKE_MS;
      },
    }).schedule();
  }

  stop(): void {
    if (this.timeline.stopped) return;
    this.announce({ stopped: true });
    // Every listener must hear of the last tick before any hears of the stop.
    if (!this.announcingTick) this.emitStop();
  }

  addBot(id: string, control: (world: World, tick: number) => Partial<Input>): void {
    const { bots, seats, isFull } = this.roster;
    if (typeof id !== "string" || typeof control !== "function") {
      throw new Error('netcode.addBot: give an id and a function, as in addBot("bot", (world) => ({ move: 1 })).');
    }
    if (bots.has(id) || seats.has(id)) throw new Error(`netcode.addBot: "${id}" is taken. Give another id.`);
    if (isFull) throw new Error(`netcode.addBot: the match has ${MAX_PLAYERS} players, which is the limit.`);
    bots.set(id, (held) => {
      let words = held;
      this.environment.guard(() => {
        words = this.simulation.codec.quantise(control(this.world, this.tick + 1) ?? {}, held);
      });
      return words;
    });
    this.roster.review(id);
  }

  removeBot(id: string): void {
    this.roster.bots.delete(id);
    this.roster.review(id);
  }

  spectate(sessionId: string, spectates = true): void {
    if (spectates) this.roster.benched.add(sessionId);
    else this.roster.benched.delete(sessionId);
    this.roster.review(sessionId);
  }

  stats(): RollbackRoomStats {
    const clients = [...this.roster.seats.keys()].map((id) => [id, this.clientStats(id)]);
    return { ...structuredClone(this.counters), clients: Object.fromEntries(clients) };
  }

  clientStats(client: { readonly sessionId: string } | string): RollbackClientStats | undefined {
    const seat = this.roster.seats.get(typeof client === "string" ? client : client.sessionId);
    if (!seat) return undefined;
    const { socket, queue } = seat.connection;
    const { open, silent } = socket;
    const { lateInputs, desyncs, snapshots, refusals } = seat.counters;
    const counts = { queuedInputs: queue.length, lateInputs, desyncs, snapshots, refusals: { ...refusals } };
    return { connected: open, silent: open && silent, ...laneStats(socket.lanes), ...counts };
  }

  /** For keyframes. */
  encodeWorld(): Uint8Array {
    return this.current().encode();
  }

  /** Seats a client, or gives it its seat back. `welcome` must be called before anything else is sent. */
  connect(id: string, socket: Socket, watches: boolean, welcome: (timeline: MatchSchedule) => void): void {
    const { seats } = this.roster;
    const { codec, tickMs } = this.simulation;
    const { counters = new ClientCounters(this.counters), snapshotAllowedMs = -Infinity } = seats.get(id) ?? {};
    const connection = new Connection(socket, codec, tickMs, counters);
    seats.set(id, { connection, watches, counters, snapshotAllowedMs });
    welcome(this.timeline);
    this.roster.review(id);
    if (this.status === "waiting" && !this.options.holdStart) this.orFail(() => this.start());
    this.serveSnapshots();
  }

  /** Throws if the message is malformed. */
  receive(id: string, socket: Socket | undefined, reader: ByteReader): void {
    const seat = this.roster.seats.get(id);
    if (!seat || seat.connection.socket !== socket) return;
    const report = seat.connection.receive(reader, this.tick, this.environment.nowMs());
    if (!report) return;
    seat.counters.desyncs++;
    this.counters.desyncs++;
    this.events.emit("desync", { sessionId: id, ...report });
  }

  statusChanged(id: string, status: LinkStatus): void {
    const seat = this.roster.seats.get(id);
    if (seat) seat.connection.socket.silent = status === "silent";
    this.events.emit("status", id, status);
  }

  clientRefused(id: string, error: ConnectError): void {
    this.events.emit("clientRefused", id, error);
  }

  refuse(id: string, reason: string): void {
    this.roster.seats.get(id)?.counters.refuse(reason);
  }

  /** The client stays in the room without us. Its seat is kept, so that a new hello buys no more snapshots. */
  disconnect(id: string, socket: Socket | undefined): void {
    const seat = this.roster.seats.get(id);
    if (!seat || seat.connection.socket !== socket) return;
    seat.watches = true;
    this.roster.review(id);
  }

  /** The client has left the room. */
  remove(id: string): void {
    this.roster.seats.delete(id);
    this.roster.benched.delete(id);
    this.roster.review(id);
  }

  dispose(): void {
    this.stop();
    this.environment.guard(() => this.stepper?.dispose());
  }

  private current(): WorldStepper<World, Input, Settings> {
    this.stepper ??= new WorldStepper(this.simulation, { seed: 0, settings: this.simulation.settings });
    return this.stepper;
  }

  private nextTickMs(): number {
    const { startMs, stopped } = this.timeline;
    return startMs === undefined || stopped ? Infinity : startMs + (this.tick + 1) * this.simulation.tickMs;
  }

  private tickInTime(): void {
    const behindMs = this.environment.nowMs() - this.nextTickMs();
    if (behindMs > MAX_BEHIND_MS) this.announce({ startMs: (this.timeline.startMs as number) + behindMs });
    this.orFail(this.step);
  }

  private readonly step = (): void => {
    const { hashEveryTicks = 1 } = this.options;
    const startMs = this.environment.nowMs();
    const stepper = this.current();
    const next = this.roster.gather(this.last);
    if (this.timeline.stopped) return;
    let thrown: { error: unknown } | undefined;
    try {
      stepper.step(next);
    } catch (error) {
      // Reported last, so that a handler that stops the match finds this tick complete.
      thrown = { error };
    }
    if (next.tick % hashEveryTicks === 0) next.hash = this.repairs?.keep();
    const writer = this.writer.reset();
    writer.byte(TICK);
    writeTick(writer, this.simulation.codec, next, this.last);
    this.last = next;
    const message = writer.bytes();
    for (const { connection } of this.roster.seats.values()) {
      if (connection.started) connection.socket.send(message);
    }
    this.announcingTick = true;
    this.events.emit("tick", next, stepper.world);
    this.announcingTick = false;
    for (const effect of this.effects.splice(0)) this.events.emit("effect", effect);
    this.counters.tickMs.add(this.environment.nowMs() - startMs);
    if (this.timeline.stopped) this.emitStop();
    if (thrown) this.environment.report(thrown.error);
  };

  private emitStop(): void {
    if (!this.repairs || this.stopEmitted) return;
    this.stopEmitted = true;
    this.events.emit("stop");
  }

  private serveSnapshots(): void {
    const repairs = this.repairs;
    if (!repairs) return;
    const nowMs = this.environment.nowMs();
    for (const seat of this.roster.seats.values()) {
      const { connection, snapshotAllowedMs } = seat;
      if (connection.resyncFor === undefined || nowMs < snapshotAllowedMs || this.timeline.error) continue;
      this.orFail(() => {
        seat.snapshotAllowedMs = repairs.serve(connection, this.last, nowMs, snapshotAllowedMs);
        seat.counters.snapshots++;
      });
    }
  }

  /** A world that cannot be made or saved cannot be shared, so the match ends, and everyone is told why. */
  private orFail(run: () => void): void {
    try {
      run();
    } catch (error) {
      this.timeline.error = `The match has stopped. ${(error as Error)?.message ?? error}`;
      if (this.timeline.stopped) this.announce({});
      this.stop();
      this.environment.report(error);
    }
  }

  private announce(change: MatchSchedule): void {
    const writer = new ByteWriter();
    writer.byte(TIMELINE);
    writer.json(Object.assign(this.timeline, change));
    for (const { connection } of this.roster.seats.values()) connection.socket.send(writer.bytes());
  }
}
