import { checkNames } from "../../base/check.js";
import { Emitter } from "../../base/emitter.js";
import type { Effect } from "../../prediction/effects.js";
import { TickScheduler, type Timer } from "../../server/tick-scheduler.js";
import { idOf, type Viewer } from "../../server/viewer.js";
import { ownCommand } from "../commands.js";
import { resolveSettings, type SimulationDefinition } from "../simulation.js";
import { MAX_PLAYERS } from "../tick.js";
import type { MatchSchedule } from "../wire.js";
import { type MatchSetup, WorldStepper } from "../world-stepper.js";
import { MatchClients } from "./match-clients.js";
import { KEEP_WORLDS_MS, Repairs } from "./repairs.js";
import type {
  CommandOptions,
  RollbackOptions,
  RollbackRoomApi,
  RollbackRoomEvents,
  StartOptions,
} from "./server-api.js";
import type { RollbackClientStats, RollbackRoomStats } from "./stats.js";
import { Timeline } from "./timeline.js";

/** What a match needs from its room. */
export interface MatchEnvironment extends Timer {
  /** Runs the game's code, and reports what it throws. */
  guard(run: () => unknown): void;
  report(error: unknown): void;
  newSeed(matchNumber: number): number;
  /** Another match is about to take the place of one that was played. Its world can still be read. */
  retire(): void;
}

/** With no tick due, waiting snapshots are still sent this often. */
const IDLE_WAKE_MS = 250;

interface Start<World, Input, Settings> {
  readonly stepper: WorldStepper<World, Input, Settings>;
  readonly setup: MatchSetup<Settings>;
  readonly delayMs: number;
}

/** The server's side of a room's matches, one after another: it owns the timeline, and its world is the true one. */
export class ServerMatch<World, Input, Settings> implements RollbackRoomApi<World, Input, Settings> {
  readonly clients: MatchClients;
  private readonly events: Emitter<RollbackRoomEvents<World, Settings>>;
  private readonly scheduler: TickScheduler;
  private readonly effects: Effect[] = [];
  /** Before the start, a stand-in made from the default settings. */
  private stepper: WorldStepper<World, Input, Settings> | undefined;
  private played: { repairs: Repairs<World, Input, Settings>; timeline: Timeline; isOver: boolean } | undefined;
  /** Listeners are being told of a tick or a stop. All must hear of it before any hears of a stop or a start. */
  private isTelling = false;
  private nextStart: Start<World, Input, Settings> | undefined;
  private isClosed = false;

  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    private readonly options: RollbackOptions,
    private readonly environment: MatchEnvironment,
  ) {
    this.events = new Emitter((run) => environment.guard(run));
    this.clients = new MatchClients(simulation as SimulationDefinition, options, {
      nowMs: () => environment.nowMs(),
      guard: (run) => environment.guard(run),
      emit: (name, ...values) => this.events.emit(name, ...(values as never)),
      connected: () => this.status === "waiting" && !options.holdStart && this.orFail(() => this.start()),
      orFail: (run) => this.orFail(run),
    });
    // Never early, because clients time their inputs to arrive just before a tick.
    this.scheduler = new TickScheduler(environment, simulation.tickMs, 0, {
      nextTickMs: () =>
        this.played && this.status === "running" ? this.played.timeline.dueMs(this.tick + 1) : Infinity,
      tick: () => this.runTick(),
      rest: () => Math.min(IDLE_WAKE_MS, this.clients.serve()),
    });
  }

  get world(): World {
    return this.current().world;
  }

  get tick(): number {
    return this.clients.last.tick;
  }

  get matchNumber(): number {
    return this.clients.schedule.match;
  }

  get status(): "waiting" | "running" | "stopped" {
    return this.clients.schedule.stopped ? "stopped" : this.played ? "running" : "waiting";
  }

  get players(): string[] {
    return [...this.clients.roster.players];
  }

  readonly on: RollbackRoomApi<World, Input, Settings>["on"] = (name, listener) => {
    // A client that an earlier listener has made a spectator has not joined after all.
    const ifPlaying = (id: string) => this.clients.roster.players.has(id) && (listener as (id: string) => void)(id);
    return this.events.on(name, name === "join" ? (ifPlaying as typeof listener) : listener);
  };

  start(options: StartOptions<Settings> = {}): void {
    if (this.isClosed) return;
    if (this.status === "running" || this.nextStart) {
      throw new Error(
        "netcode.start: the match is already running. Call stop() first, or give withRollback { holdStart: true }.",
      );
    }
    checkNames("netcode.start", options, { settings: 0, seed: 0, delayMs: 0 });
    const { settings, seed = this.environment.newSeed(this.nextNumber), delayMs = 0 } = options;
    if (seed !== seed >>> 0) throw new Error(`netcode.start: seed is ${seed}. Give a whole number below 2^32.`);
    if (!(Number.isFinite(delayMs) && delayMs >= 0)) {
      throw new Error(`netcode.start: delayMs is ${delayMs}. Give 0 or more milliseconds.`);
    }
    const setup = { seed, settings: resolveSettings(this.simulation.settings, settings) };
    this.nextStart = { stepper: new WorldStepper(this.simulation, setup), setup, delayMs };
    this.settle();
  }

  stop(): void {
    if (this.nextStart) {
      this.nextStart.stepper.dispose();
      this.nextStart = undefined;
      this.clients.commands.refuseAll();
    }
    if (this.status !== "stopped") this.announce({ stopped: true });
    // Delayed spectators hear of it by the timer, which only a start has set.
    if (!this.played) this.scheduler.schedule();
    this.settle();
  }

  command(name: string, data?: unknown, options: CommandOptions = {}): void {
    checkNames("netcode.command", options, { player: 0 });
    const { player } = options;
    const command = ownCommand(this.clients.commands.schemas, { player, name, data });
    const refuse = (problem: string) => new Error(`netcode.command("${name}"): ${problem}.`);
    if (this.isClosed) return;
    if (this.status === "stopped" && !this.nextStart) throw refuse("the match has stopped. Call start() first");
    if (player !== undefined && !this.clients.roster.players.has(player)) {
      throw refuse(`"${player}" does not play. Wait for the "join" event, or leave player out`);
    }
    this.clients.commands.add(command);
  }

  addBot(id: string, control: (world: World, tick: number) => Partial<Input>): void {
    const { bots, seats, isFull } = this.clients.roster;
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
    this.clients.review(id);
  }

  removeBot(id: string): void {
    this.clients.roster.bots.delete(id);
    this.clients.review(id);
  }

  spectate(client: Viewer, spectates = true): void {
    const sessionId = client && idOf(client);
    if (typeof sessionId !== "string") throw new Error("netcode.spectate: give a client or its session id.");
    const { benched } = this.clients.roster;
    if (spectates) benched.add(sessionId);
    else benched.delete(sessionId);
    this.clients.review(sessionId);
  }

  stats(): RollbackRoomStats {
    const clients = [...this.clients.roster.seats.keys()].map((id) => [id, this.clients.stats(id)]);
    return { ...structuredClone(this.clients.counters), clients: Object.fromEntries(clients) };
  }

  clientStats(client: Viewer): RollbackClientStats | undefined {
    return this.clients.stats(idOf(client));
  }

  /** For keyframes. */
  encodeWorld(): Uint8Array {
    return this.current().encode();
  }

  /** The room is closing: the match stops, and no other starts. */
  close(): void {
    this.isClosed = true;
    this.stop();
  }

  dispose(): void {
    this.environment.guard(() => this.stepper?.dispose());
  }

  private get nextNumber(): number {
    return this.matchNumber + (this.status === "stopped" ? 1 : 0);
  }

  private current(): WorldStepper<World, Input, Settings> {
    this.stepper ??= new WorldStepper(this.simulation, { seed: 0, settings: this.simulation.settings });
    return this.stepper;
  }

  /** Tells listeners of a stop, and then makes a start, once nothing else is being told. */
  private settle(): void {
    const { played } = this;
    if (this.isTelling) return;
    if (played && !played.isOver && this.status === "stopped") {
      played.isOver = this.isTelling = true;
      this.events.emit("stop");
      this.isTelling = false;
    }
    const start = this.nextStart;
    this.nextStart = undefined;
    if (start) this.begin(start);
  }

  private begin({ stepper, setup, delayMs }: Start<World, Input, Settings>): void {
    const { codec, tickMs } = this.simulation;
    const startMs = this.environment.nowMs() + delayMs;
    const repairs = new Repairs(stepper, codec, setup, KEEP_WORLDS_MS / tickMs);
    if (this.played) this.environment.retire();
    this.clients.retire();
    stepper.onEffect = (tick, name, data, source = "") => this.effects.push({ name, data, source, tick });
    this.dispose();
    this.stepper = stepper;
    this.played = { repairs, timeline: new Timeline(startMs, tickMs), isOver: false };
    this.isTelling = true;
    this.clients.begin(repairs, { match: this.nextNumber, startMs });
    this.events.emit("start", setup);
    this.isTelling = false;
    this.scheduler.schedule();
    this.settle();
  }

  private runTick(): void {
    const pace = this.played?.timeline.begin(this.tick + 1, this.environment.nowMs());
    if (pace) this.announce(pace);
    let thrown: { error: unknown } | undefined;
    this.isTelling = true;
    this.orFail(() => (thrown = this.step()));
    this.isTelling = false;
    this.settle();
    // Reported last, so that a handler that stops the match finds this tick complete.
    if (thrown) this.environment.report(thrown.error);
  }

  /** Returns what the game's `step` threw. */
  private step(): { error: unknown } | undefined {
    const { clients } = this;
    const { hashEveryTicks = 1 } = this.options;
    const startMs = this.environment.nowMs();
    const stepper = this.current();
    const next = clients.roster.gather(clients.last);
    if (this.status === "stopped") return undefined;
    const commands = clients.commands.take(next.tick, next.players);
    if (commands) next.commands = commands;
    let thrown: { error: unknown } | undefined;
    try {
      stepper.step(next);
    } catch (error) {
      thrown = { error };
    }
    const effects = this.effects.splice(0);
    if (next.tick % hashEveryTicks === 0) next.hash = this.played?.repairs.keep();
    clients.sendTick(next);
    this.events.emit("tick", next, stepper.world);
    for (const effect of effects) this.events.emit("effect", effect);
    clients.counters.tickMs.add(this.environment.nowMs() - startMs);
    return thrown;
  }

  /** A world that cannot be made or saved cannot be shared, so the match ends, and everyone is told why. */
  private orFail(run: () => void): void {
    try {
      run();
    } catch (error) {
      this.announce({ stopped: true, error: `The match has stopped. ${(error as Error)?.message ?? error}` });
      this.settle();
      this.environment.report(error);
    }
  }

  private announce(change: Partial<MatchSchedule>): void {
    this.clients.announce({ ...this.clients.schedule, ...change });
  }
}
