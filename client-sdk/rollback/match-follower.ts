import { EffectLog } from "../../src/prediction/effects.js";
import type { SimulationDefinition } from "../../src/rollback/simulation.js";
import type { Desync, MatchWelcome } from "../../src/rollback/wire.js";
import type { ByteReader } from "../../src/wire/bytes.js";
import { type LaneStats, laneStats, type SecondLane } from "../../src/wire/lane-control.js";
import type { ChannelStatus } from "../connection/channel.js";
import type { LostPress, MatchOptions, MatchStats, MatchStatus, SentCommand } from "./api.js";
import { Controls } from "./controls.js";
import { Downlink, feedOf, type ServerSnapshot } from "./downlink.js";
import { Pacer } from "./pacer.js";
import { Predictor, type PredictorHooks } from "./predictor.js";
import { addPing } from "./stats.js";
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
  /** The last world of the match on show: asked for, here, or no longer to be had. */
  ending?: "asked" | ServerSnapshot<Settings> | "gone";
}

/** What a follower needs of its match, and tells it. */
export interface FollowerHooks<World>
  extends Pick<
    PredictorHooks<World>,
    "playerId" | "beforeLastStep" | "rolledBack" | "jumped" | "repaired" | "stepThrew"
  > {
  readonly roomId: string;
  readonly stats: MatchStats;
  readonly effect: ConstructorParameters<typeof EffectLog>[0];
  link(): MatchLink;
  pressLost(press: LostPress): void;
}

/** Keeps a world in step with a room, through its connections and its matches. `linkMs` places pongs between two updates. */
export class MatchFollower<World, Input, Settings> {
  matchNumber = 1;
  predictor: Predictor<World, Input, Settings>;
  /** The room has stopped the match, and the world is its last. Another match may follow. */
  isOver = false;
  /** Nothing more will be taken from the room. */
  ended = false;
  readonly pacer: Pacer;
  readonly controls: Controls<Input>;
  private wire: Wire<Settings> | undefined;
  /** Which feed the world is of. Undefined before the first. */
  private feed: string | undefined;
  private readonly latency = { pingMs: 0, jitterMs: 0 };

  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    private readonly options: Required<MatchOptions>,
    private readonly hooks: FollowerHooks<World>,
    private readonly linkMs: () => number,
  ) {
    const session = { roomId: hooks.roomId, sessionId: hooks.playerId };
    this.pacer = new Pacer(simulation.tickMs, options);
    this.controls = new Controls(
      simulation as SimulationDefinition<unknown, Input>,
      session,
      this.pacer,
      hooks.pressLost,
    );
    this.predictor = this.newPredictor();
  }

  get tick(): number {
    return this.predictor.tick;
  }

  get confirmedTick(): number {
    return Math.max(0, this.predictor.confirmedTick);
  }

  get stopped(): boolean {
    return this.isOver || this.ended;
  }

  get status(): MatchStatus {
    if (this.stopped) return "stopped";
    if (this.link.status === "silent") return "silent";
    const down = this.wire?.down;
    if (!down || !this.link.ready || (this.feed && this.feed !== feedOf(down.timeline))) return "connecting";
    const hasWorld = down.unbroken && this.predictor.confirmedTick >= 0;
    if (down.timeline.startMs !== undefined && !hasWorld) return "connecting";
    return this.tick > 0 ? "running" : "waiting";
  }

  /** A connection begins: the first, or one after a drop. */
  welcome({ commands: received, ...timeline }: MatchWelcome): void {
    const { codec, tickMs } = this.simulation;
    const { commands } = this.controls;
    const up = new Uplink(codec, (bytes) => this.link.send(bytes));
    const down = new Downlink<Settings>(codec, tickMs, timeline, {
      answer: (answer) => commands.answer(answer),
      ending: (snapshot) => {
        if (wire.ending === "asked") wire.ending = snapshot ?? "gone";
      },
    });
    const wire: Wire<Settings> = (this.wire = { up, down });
    commands.resume(received);
  }

  receive(reader: ByteReader): void {
    if (!this.ended) this.wire?.down.receive(reader, this.linkMs);
  }

  update(nowMs: number, elapsedMs: number, input: Partial<Input>): void {
    if (this.ended) return;
    this.controls.observe(input, this.isInPlay, this.tick);
    if (this.wire) this.run(this.wire, nowMs, elapsedMs);
    if (this.link.status !== "closed" || this.ended) return;
    this.finish();
    this.end();
  }

  command(name: string, data: unknown): SentCommand {
    const sent = this.controls.commands.add(name, data, this.feed ? this.matchNumber : undefined);
    this.sendCommands();
    return sent;
  }

  end(): void {
    this.ended = true;
  }

  /** Brings the statistics up to date. */
  count(): void {
    const { controls, link, latency } = this;
    const { stats } = this.hooks;
    stats.pingMs = link.status === "silent" ? link.unheardMs : latency.pingMs;
    stats.jitterMs = latency.jitterMs;
    stats.renderFrames++;
    stats.inputs = controls.inputs;
    stats.pendingInputs = this.stopped ? 0 : (this.wire?.up.inputs.size ?? 0);
    stats.invalidInputs = controls.sampler.invalid;
    stats.inputDelayTicks = this.pacer.delayTicks;
    stats.predictedTicks = this.tick - this.confirmedTick;
    stats.bytesSent = link.bytes.sent;
    stats.bytesReceived = link.bytes.received;
    Object.assign(stats, laneStats(link.lanes));
  }

  private get link(): MatchLink {
    return this.hooks.link();
  }

  private get isInPlay(): boolean {
    const hasBegun = this.tick > 0 || this.pacer.lastInputTick > 0;
    return hasBegun && !this.stopped && !!this.wire && !this.watches(this.wire.down);
  }

  private newPredictor(): Predictor<World, Input, Settings> {
    return new Predictor(this.simulation, this.options.maxPredictionTicks, {
      ...this.hooks,
      effects: new EffectLog(this.hooks.effect),
      ownInput: (tick) => this.wire?.up.inputs.get(tick),
      ownCommands: (tick, latestTick) => this.controls.commands.expectedIn(this.matchNumber, tick, latestTick),
      mismatched: (tick) => this.wire?.down.next || this.wire?.up.resync(tick),
      repaired: (report: Desync) => {
        const { path, expected, actual } = report;
        this.wire?.up.report({ path, expected, actual });
        this.hooks.repaired(report);
      },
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
    const canBegin = down.snapshot || !this.feed || timeline.startMs === undefined;
    if (this.lacksEnding(wire)) this.fetchEnding(wire);
    else if (this.feed !== feedOf(timeline) && canBegin) this.begin(wire);
    const isCurrent = this.feed === feedOf(timeline);
    if (isCurrent) this.take(wire);

    if (isCurrent && (timeline.stopped || down.next)) {
      this.finish();
      const isWhole = timeline.startMs === undefined || (down.unbroken && !this.predictor.awaitsRepair);
      this.isOver ||= !!timeline.stopped && isWhole;
    } else if (isCurrent && timeline.startMs !== undefined && down.unbroken) this.play(wire, nowMs, elapsedMs);
    // The next feed waits for the next update, so that the game sees how each match ended.
    wire.down = down.next ?? down;
    this.sendCommands();
    up.ping(nowMs, this.linkMs, this.stopped || this.watches(down), this.latency);
    up.flush();
  }

  /** Whether a later match has begun, and this client has yet to see how its own ended, as after a stall or in a hidden tab. */
  private lacksEnding({ down: { timeline }, ending }: Wire<Settings>): boolean {
    const { matchNumber: match } = this;
    const isFollowed = timeline.match > match && this.feed === feedOf({ ...timeline, match });
    return isFollowed && !this.isOver && this.predictor.confirmedTick >= 0 && ending !== "gone";
  }

  private fetchEnding(wire: Wire<Settings>): void {
    if (!wire.ending) wire.up.askEnding(this.matchNumber);
    wire.ending ??= "asked";
    if (typeof wire.ending !== "object") return;
    this.predictor.load(wire.ending);
    this.finish();
    this.isOver = true;
  }

  /** The ticks that come from now on are of another match, or of another moment of this one. */
  private begin(wire: Wire<Settings>): void {
    const { up, down } = wire;
    if (this.feed) {
      this.finish();
      this.predictor.dispose();
      this.predictor = this.newPredictor();
      this.pacer.restart();
    }
    up.begin(down.timeline.match);
    this.feed = feedOf(down.timeline);
    this.matchNumber = down.timeline.match;
    this.isOver = false;
    wire.ending = undefined;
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
    this.controls.dropInputs(this.tick);
    this.controls.presses.finish();
  }

  /** Before the first tick nobody has joined, and the server ignores the inputs of a spectator. */
  private watches({ latest: { tick, players }, timeline }: Downlink<Settings>): boolean {
    return !!timeline.delayMs || (tick === 0 ? this.options.spectate : !players.includes(this.hooks.playerId));
  }

  private play({ up, down }: Wire<Settings>, nowMs: number, elapsedMs: number): void {
    const { pacer, controls } = this;
    const watches = this.watches(down);
    pacer.update(nowMs, elapsedMs, down, !watches);
    if (pacer.isStarved) this.hooks.stats.starvedFrames++;
    this.sendCommands();
    if (!watches && this.link.ready) controls.sendInputs(up, this.tick, down.latest.tick);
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
}
