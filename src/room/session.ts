import { Latency } from "../rewind/latency.js";
import { type Claim, NO_CLAIM, type Past } from "../rewind/past.js";
import type { Rewind } from "../rewind/rewind.js";
import { ViewCheck } from "../rewind/view-check.js";
import type { ByteReader } from "../shared/bytes.js";
import { mix } from "../shared/hash.js";
import type { InputWords } from "../shared/input-codec.js";
import { FUTURE, PacketReader } from "../shared/packet.js";
import type { Picture, View } from "../shared/picture.js";
import type { ActionRefusal, Tier, Welcome } from "../shared/stamp.js";
import { actionSeed, type Steppable } from "../shared/step.js";
import { ActionGate, type ActionOptions, type ActionTime } from "./action-gate.js";
import type { ClientLike } from "./colyseus.js";
import { InputQueue, type QueueSink } from "./input-queue.js";
import type { Peer } from "./port.js";
import type { Settings } from "./settings.js";
import { type FrameNews, Stamper } from "./stamper.js";
import type { Timeline } from "./timeline.js";
import type { Visibility } from "./visibility.js";

export interface ActionHandler extends ActionOptions {
  run(client: ClientLike, payload: unknown, rewind: Rewind): unknown;
}

/** What a session needs from its room. */
export interface SessionRoom {
  readonly settings: Settings;
  readonly past: Past;
  readonly timeline: Timeline;
  readonly actions: ReadonlyMap<string, ActionHandler>;
  /** `number` is undefined for a neutral input. */
  step(session: Session, words: InputWords, number: number | undefined, picture: () => Picture): void;
  guard(run: () => unknown): void;
  tierChanged(session: Session, previous: Tier): void;
}

/** The longest that the lowest send rate holds an input. */
const MAX_BATCH_MS = 100;

interface Input {
  words: InputWords;
  claim: Claim;
}

interface Action {
  name: string;
  payload: unknown;
  time: ActionTime;
  claim: Claim | typeof FUTURE;
}

/** One player, from joining until leaving for good. Reconnecting resets nothing that a cheat could use. */
export class Session implements QueueSink<Input, Action> {
  readonly id: string;
  readonly latency: Latency;
  readonly queue: InputQueue<Input, Action>;
  readonly refusals: Record<string, number> = {};
  /** Present while the client is connected and has said hello. */
  stamper: Stamper | undefined;
  /** Present in a room that hides entities. */
  visibility: Visibility | undefined;
  /** Actions run or refused. */
  actions = 0;
  /** Steps taken since the last frame. */
  steps = 0;
  private readonly firstClient: ClientLike;
  private readonly viewCheck: ViewCheck;
  private readonly gate = new ActionGate();
  private packets: PacketReader;
  private lastWords: InputWords;
  private lastOverMs = 0;

  constructor(
    public client: ClientLike,
    readonly seed: number,
    private readonly room: SessionRoom,
  ) {
    const { game } = room.past;
    this.id = client.sessionId;
    this.firstClient = client;
    this.latency = new Latency(room.settings.tiers);
    this.viewCheck = new ViewCheck(this.latency, room.settings.maxRewindMs);
    this.queue = new InputQueue(game.tickMs, this);
    this.packets = new PacketReader(game);
    this.lastWords = game.codec?.initial ?? [];
  }

  connect(peer: Peer): void {
    const { past, settings } = this.room;
    this.queue.flush();
    this.client = peer.client;
    this.latency.restart();
    this.packets = new PacketReader(past.game);
    const inputs = this.queue.dealtWith;
    this.stamper = new Stamper(peer, inputs, this.actions, peer.client !== this.firstClient);
    const welcome: Welcome = {
      maxRewindMs: settings.maxRewindMs,
      inputs,
      actions: this.actions,
      ran: [...this.gate.ran],
    };
    peer.welcome(welcome);
  }

  /** Returns the number of records. Throws if the packet is malformed. */
  receive(reader: ByteReader, clockMs: number): number {
    const { first, last } = this.stamper as Stamper;
    // Before the first stamp, every view is of the future.
    const records = this.packets.read(reader, Math.max(first, 0), last);
    this.gate.hear(clockMs);
    for (let index = 0; index < records.length; index++) {
      const record = records[index];
      if (record.kind === "pong") {
        const { tier } = this.latency;
        this.latency.pong(clockMs);
        if (tier !== this.latency.tier) this.room.tierChanged(this, tier);
        continue;
      }
      // An input that was sent in a batch waited on the client for those behind it.
      const batchedMs = record.kind === "input" ? (records.length - 1 - index) * this.room.past.game.tickMs : 0;
      const claim = this.check(record.view, clockMs - Math.min(batchedMs, MAX_BATCH_MS));
      if (record.kind === "action") {
        const { name, payload, sinceMs } = record;
        this.queue.pushAction({ name, payload, claim, time: this.gate.date(sinceMs, clockMs) });
      } else {
        if (claim === FUTURE) this.refuse("future-view");
        this.queue.pushInput({ words: record.words, claim: claim === FUTURE ? NO_CLAIM : claim }, clockMs);
      }
    }
    return records.length;
  }

  stamp(news: FrameNews, owned: readonly Steppable[]): void {
    const { latency, queue, actions, visibility } = this;
    const ping = latency.ask(news.clockMs) ? latency : undefined;
    this.stamper?.send(news, {
      inputs: queue.dealtWith,
      actions,
      slackMs: queue.takeSlackMs(),
      ping,
      owned,
      visibility,
    });
  }

  apply({ words, claim }: Input, number: number): void {
    this.lastWords = words;
    // Even on the `off` tier, a step reads what its player saw. Otherwise every bump would be a correction.
    this.room.step(this, words, number, () => this.room.past.grant(claim, this.id, true).picture);
  }

  applyNeutral(): void {
    const { past } = this.room;
    const words = past.game.codec?.neutral(this.lastWords) ?? [];
    this.room.step(this, words, undefined, () => past.pictureAt(past.nowMs, this.id));
  }

  skipped(): void {
    this.refuse("skipped-input");
  }

  run({ name, payload, time, claim }: Action): void {
    const number = ++this.actions;
    const refuse = (reason: ActionRefusal) => {
      this.refuse(reason);
      this.stamper?.add("refused", [number, reason]);
    };
    this.room.guard(() => {
      const handler = this.room.actions.get(name);
      if (!handler) return refuse("unknown-action");
      if (claim === FUTURE) return refuse("future-view");
      const seed = actionSeed(this.seed, name, this.gate.ran.get(name) ?? 0);
      const admitted = this.gate.admit(name, payload, time, handler);
      if (typeof admitted === "string") return refuse(admitted);

      const { tier } = this.latency;
      const granted = this.room.past.grant(claim, this.id, tier !== "off" && tier !== "restricted");
      if (granted.adjusted === "latency") this.refuse("stale-view");
      return handler.run(this.client, admitted.payload, Object.assign(granted, { seed, action: { name, number } }));
    });
  }

  /** The seed of a step. A neutral input has no number, so it takes the tick's. */
  stepSeed(number: number | undefined): number {
    return mix(this.seed, number ?? -this.room.timeline.ticks);
  }

  private refuse(reason: string): void {
    this.room.past.refuse(this.id, reason);
  }

  /** Judges a view as it arrives. Time that it then spends in the queue is no gain to the client. */
  private check(view: View | typeof FUTURE | undefined, clockMs: number): Claim | typeof FUTURE {
    if (!view) return NO_CLAIM;
    if (view === FUTURE) return FUTURE;
    const { timeline, past } = this.room;
    const { history, game } = past;
    const nowMs = timeline.runningMs(clockMs);
    const from = history.frame(view.frame);
    const to = history.frame(view.frame + 1) ?? from;
    // A frame that history has dropped is dated by the usual gap, for the verdict's sake.
    const oldest = history.frames[0];
    const shownMs =
      from && to
        ? from.timeMs + (to.timeMs - from.timeMs) * view.fraction
        : oldest.timeMs - (oldest.number - view.frame) * timeline.frameGapMs;

    // An extrapolation never runs past the present, nor back towards its frame.
    const timeMs = shownMs + view.overMs;
    if (view.overMs > 0) {
      if (timeMs > nowMs + MAX_BATCH_MS + timeline.frameGapMs || timeMs < this.lastOverMs) return FUTURE;
      this.lastOverMs = timeMs;
    }

    const ageMs = nowMs - shownMs;
    this.latency.noteView(ageMs);
    const grantedMs = this.viewCheck.grant(
      clockMs,
      ageMs,
      Math.max(timeline.frameGapMs, game.interpolationDelayMs ?? 0),
    );
    return { view, timeMs, earliestMs: grantedMs < ageMs ? nowMs - grantedMs : Number.NEGATIVE_INFINITY };
  }
}
