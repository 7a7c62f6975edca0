import { mix } from "../base/hash.js";
import type { ClientLike } from "../colyseus/room.js";
import type { PredictedAction } from "../prediction/step.js";
import { Latency } from "../rewind/latency.js";
import { type Claim, NO_CLAIM } from "../rewind/rewinder.js";
import type { Peer } from "../server/sync-host.js";
import type { Rewind } from "../weapons/rewind.js";
import type { ByteReader } from "../wire/bytes.js";
import type { InputWords } from "../wire/input-codec.js";
import { FUTURE, PacketReader } from "../wire/packet.js";
import { type ActionRefusal, MAX_PENDING_MS, type RaisedEffect, type Tier, type Welcome } from "../wire/stamp.js";
import { type ClaimedInput, ClientTurn } from "./client-turn.js";
import { ActionGate, type ActionOptions, type ActionTime } from "./input/action-gate.js";
import { ActionSeeds } from "./input/action-seeds.js";
import type { EntityStepper, Predicted } from "./input/entity-stepper.js";
import { InputQueue, type PlayerQueue, type QueueSink } from "./input/input-queue.js";
import type { InputRunner } from "./input/input-runner.js";
import { OwnerFields } from "./input/owner-fields.js";
import type { SharedWorld } from "./input/shared-world.js";
import { StepClock } from "./input/step-clock.js";
import { TickQueue } from "./input/tick-queue.js";
import { type Aim, PlayerRewinds } from "./player-rewinds.js";
import { type CheckingRoom, PictureCheck } from "./proof/picture-check.js";
import { type PublishedFrame, Stamper } from "./stamper.js";
import type { Visibility } from "./state/visibility.js";
import { ClientStream } from "./stream/client-stream.js";
import { type Sight, StreamedSight } from "./stream/sight.js";
import { type JudgingRoom, ViewJudge } from "./view-judge.js";

export interface ActionHandler extends ActionOptions {
  run(client: ClientLike, payload: unknown, rewind: Rewind): unknown;
}

/** What a session needs from its room. */
export interface SessionRoom extends JudgingRoom, CheckingRoom {
  readonly actions: ReadonlyMap<string, ActionHandler>;
  readonly addOns: { logViews(): unknown };
  readonly inputs: InputRunner;
  readonly stepper: EntityStepper;
  readonly shared: SharedWorld | undefined;
  readonly streams: object | undefined;
  gave(session: Session, turn: ClientTurn): void;
  guard(run: () => unknown, action?: { client: ClientLike; type: string; payload: unknown }): void;
  tierChanged(session: Session, previous: Tier): void;
}

interface Action extends Aim {
  name: string;
  payload: unknown;
  time: ActionTime;
  claim: Claim | typeof FUTURE;
}

const NO_ACTIONS: readonly PredictedAction[] = [];
/** The name under which the seeds of `seenBy` are counted. */
const ESTIMATE_SEEDS = "seen by";

/** One player, from joining until leaving for good. Reconnecting resets nothing that a cheat could use. */
export class Session implements QueueSink<ClaimedInput, Action> {
  readonly id: string;
  readonly latency = new Latency();
  readonly views: ViewJudge;
  readonly queue: PlayerQueue<ClaimedInput, Action>;
  readonly refusals: Record<string, number> = {};
  /** Present while the client is connected and has said hello. */
  stamper: Stamper | undefined;
  /** Present in a room where Schema hides entities. */
  visibility: Visibility | undefined;
  /** Present in a room with streamed types. */
  readonly streamed: StreamedSight | undefined;
  /** One that never has does not run the package. */
  hasSaidHello = false;
  /** Whether it has sent inputs through 0.18's own netcode. */
  usesPredict = false;
  /** Actions run or refused. */
  actions = 0;
  /** Steps taken since the last frame. */
  steps = 0;
  /** Weak, since Colyseus links each client object to the one that reconnects in its place. */
  private readonly firstClient: WeakRef<ClientLike>;
  private readonly seeds: ActionSeeds;
  readonly rewinds: PlayerRewinds;
  private readonly gate = new ActionGate();
  check: PictureCheck;
  private packets: PacketReader;
  lastWords: InputWords;
  /** That of the input which is being stepped. */
  stepping: Claim | undefined;
  private readonly clock: StepClock;
  private ownerFields: OwnerFields | undefined;
  /** For the next step. */
  private dueActions = NO_ACTIONS;
  /** All that the client can still be waiting to hear of. */
  private readonly recentEffects: RaisedEffect[] = [];

  constructor(
    public client: ClientLike,
    readonly seed: number,
    private readonly room: SessionRoom,
  ) {
    const { game } = room.past;
    this.id = client.sessionId;
    this.firstClient = new WeakRef(client);
    this.streamed = room.streams && new StreamedSight(room.past.history, () => this.visibility);
    this.views = new ViewJudge(room, this.latency, (previous) => room.tierChanged(this, previous));
    this.seeds = new ActionSeeds(seed, (name, count) => this.stamper?.add("seeds", [name, count]));
    this.rewinds = new PlayerRewinds(room, this, this.seeds);
    this.queue =
      game.steersShared && game.codec
        ? new TickQueue(game.codec, game.tickMs, this)
        : new InputQueue(game.tickMs, this);
    this.check = new PictureCheck(room, this);
    this.packets = new PacketReader(game);
    this.lastWords = game.codec?.initial ?? [];
    this.clock = new StepClock(game.tickMs);
  }

  get isConnected(): boolean {
    return this.stamper !== undefined;
  }

  /** Undefined if the client holds every frame as history has it. */
  get sight(): Sight | undefined {
    return this.streamed ?? this.visibility;
  }

  connect(peer: Peer): void {
    const { past, settings } = this.room;
    this.queue.flush();
    this.client = peer.client;
    this.hasSaidHello = true;
    this.views.connect(peer.line);
    this.check = new PictureCheck(this.room, this);
    this.packets = new PacketReader(past.game);
    const { layouts } = past.game;
    if (layouts.some(({ spec }) => spec.ownerOnly)) this.ownerFields = new OwnerFields(layouts, this.id, this.room);
    const inputs = this.queue.dealtWith;
    const stream = this.streamed && new ClientStream(past.history);
    this.stamper = new Stamper(peer, inputs, this.actions, peer.client !== this.firstClient.deref(), stream);
    const welcome: Welcome = {
      maxRewindMs: settings.maxRewindMs,
      inputs,
      actions: this.actions,
      seeds: [...this.seeds.used],
      effects: this.recentEffects.length > 0 ? this.recentEffects : undefined,
    };
    peer.welcome(welcome);
  }

  /** Returns the number of records. Throws if the packet is malformed. */
  receive(reader: ByteReader, clockMs: number): number {
    const { views } = this;
    const stamper = this.stamper as Stamper;
    const { first, last } = stamper;
    // Before the first stamp, every view is of the future.
    const records = this.packets.read(reader, Math.max(first, 0), last);
    this.gate.hear(clockMs);
    for (let index = 0; index < records.length; index++) {
      const record = records[index];
      if (record.kind === "parents") continue;
      if (record.kind === "pong") {
        views.pong(record.nonce, record.heldMs);
        stamper.pong(record.nonce, clockMs - record.heldMs);
        continue;
      }
      if (record.kind === "kill-cams") {
        stamper.playsKillCams = true;
        this.room.addOns.logViews();
        continue;
      }
      if (record.kind === "mismatch") {
        this.check.suspect();
        continue;
      }
      if (record.kind === "listing") {
        this.check.compare(record.listing);
        continue;
      }
      const before = index > 0 ? records[index - 1] : undefined;
      const parents = before?.kind === "parents" ? before.parents : undefined;
      const kind = record.kind !== "action" ? "fresh" : record.isEarlier ? "earlier" : "action";
      const claim = views.claim(record.view, kind, clockMs);
      if (record.kind === "action") {
        const { name, payload, sinceMs, digest, behindTicks } = record;
        const time = this.gate.date(sinceMs, clockMs, claim === FUTURE ? 0 : claim.ageMs);
        this.queue.pushAction({ name, payload, claim, time, digest, behindTicks, parents });
        continue;
      }
      if (claim === FUTURE) this.refuse("future-view");
      if (record.kind === "input") {
        const aimed = record.aim && views.claim(record.aim.view, "earlier", clockMs);
        const aim = record.aim && aimed && aimed !== FUTURE ? { ...record.aim, claim: aimed, parents } : undefined;
        this.queue.pushInput({ words: record.words, claim: claim === FUTURE ? NO_CLAIM : claim, aim }, clockMs);
      }
    }
    views.endPacket();
    return records.length;
  }

  stamp(news: PublishedFrame, owned: readonly Predicted[]): void {
    const { queue, actions, visibility, sight, latency, check } = this;
    const slackMs = queue.takeSlackMs();
    const { shared } = this.room;
    this.ownerFields?.tell((change) => this.stamper?.add("ownerOnly", change));
    this.rewinds.handovers.note(owned, news.frame);
    this.views.stamp(news.frame, news.clockMs, news.batchMs, (link) =>
      this.stamper?.send(news, {
        inputs: queue.dealtWith,
        actions,
        slackMs,
        stepTimeMs: this.room.past.game.steersShared ? Number.NaN : this.clock.baseMs,
        shared: shared && [
          shared.tick,
          Math.max(0, queue.slot + queue.trailingTicks - queue.dealtWith),
          shared.clock.baseMs,
        ],
        link,
        owned,
        visibility,
        sight,
        latency,
        check,
      }),
    );
  }

  apply(input: ClaimedInput, number: number): void {
    this.lastWords = input.words;
    const turn = this.turn(input, number, mix(this.seed, number), true);
    this.room.gave(this, turn);
    this.step(turn);
  }

  repeat({ claim }: ClaimedInput, words: InputWords, number: number): void {
    this.step(this.turn({ words, claim }, number, mix(this.seed, number), true));
  }

  applyNeutral(): void {
    const { past, timeline } = this.room;
    const words = past.game.codec?.neutral(this.lastWords) ?? [];
    this.clock.skip();
    // It has no number, so its seed is the tick's.
    const seed = mix(this.seed, -timeline.ticks);
    this.step(this.turn({ words, claim: NO_CLAIM }, this.queue.slot, seed, past.game.steersShared));
  }

  raised(effect: RaisedEffect): void {
    const { recentEffects } = this;
    recentEffects.push(effect);
    while ((effect[0] - recentEffects[0][0]) * this.room.past.game.tickMs > MAX_PENDING_MS) recentEffects.shift();
    this.stamper?.add("effects", effect);
  }

  skipped(): void {
    this.refuse("skipped-input");
  }

  run({ name, payload, time, claim, ...aim }: Action): void {
    const number = ++this.actions;
    const refuse = (reason: ActionRefusal) => {
      this.refuse(reason);
      this.stamper?.add("refused", [number, reason]);
    };
    const guard = (run: () => unknown) => this.room.guard(run, { client: this.client, type: name, payload });
    guard(() => {
      const handler = this.room.actions.get(name);
      const { predictedActions, messages } = this.room.past.game;
      const isPredicted = predictedActions.has(name);
      if (!handler && !isPredicted) return refuse("unknown-action");
      if (claim === FUTURE) return refuse("future-view");
      const admitted = this.gate.admit(name, payload, time, handler ?? { schema: messages.actions?.[name] });
      if (typeof admitted === "string") return refuse(admitted);
      if (isPredicted) this.dueActions = [...this.dueActions, [name, admitted.payload]];
      return handler?.run(this.client, admitted.payload, this.rewinds.rewind(claim, aim, name, { name, number }));
    });
  }

  /** The world as the server works out that this player saw it. */
  estimate(claim: Claim): Rewind {
    return this.rewinds.rewind(claim, undefined, ESTIMATE_SEEDS, undefined);
  }

  private turn(input: ClaimedInput, number: number, seed: number, isTold: boolean): ClientTurn {
    const { past } = this.room;
    const timeMs = this.clock.timeOf(number, past.nowMs - this.queue.trailingTicks * past.game.tickMs);
    const actions = this.dueActions;
    this.dueActions = NO_ACTIONS;
    return new ClientTurn(this, input, number, seed, timeMs, actions, isTold);
  }

  private step(turn: ClientTurn): void {
    this.steps++;
    this.stepping = turn.input.claim;
    this.room.inputs.run(this.client, turn);
    this.stepping = undefined;
  }

  private refuse(reason: string): void {
    this.room.past.refuse(this.id, reason);
  }
}
