import { mix } from "../base/hash.js";
import type { ClientLike } from "../colyseus/room.js";
import type { Picture } from "../history/picture.js";
import type { Steppable } from "../prediction/step.js";
import { Latency } from "../rewind/latency.js";
import { type Claim, NO_CLAIM } from "../rewind/rewinder.js";
import type { Peer } from "../server/room-adapter.js";
import type { Rewind } from "../weapons/rewind.js";
import type { ByteReader } from "../wire/bytes.js";
import type { InputWords } from "../wire/input-codec.js";
import { FUTURE, PacketReader } from "../wire/packet.js";
import type { Adjustment } from "../wire/shot-report.js";
import type { ActionRefusal, Tier, Welcome } from "../wire/stamp.js";
import { ActionGate, type ActionOptions, type ActionTime } from "./input/action-gate.js";
import { ActionSeeds } from "./input/action-seeds.js";
import { InputQueue, type QueueSink } from "./input/input-queue.js";
import type { InputRunner } from "./input/input-runner.js";
import { Handovers } from "./proof/handovers.js";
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
  readonly streams: object | undefined;
  gave(session: Session, words: InputWords, look: () => Picture): void;
  guard(run: () => unknown, action: { client: ClientLike; type: string; payload: unknown }): void;
  tierChanged(session: Session, previous: Tier): void;
}

interface Input {
  words: InputWords;
  claim: Claim;
}

interface Action {
  name: string;
  payload: unknown;
  time: ActionTime;
  claim: Claim | typeof FUTURE;
  /** The client's hash of the frames in its view. */
  digest: number;
}

/** One player, from joining until leaving for good. Reconnecting resets nothing that a cheat could use. */
export class Session implements QueueSink<Input, Action> {
  readonly id: string;
  readonly latency = new Latency();
  readonly views: ViewJudge;
  readonly queue: InputQueue<Input, Action>;
  readonly refusals: Record<string, number> = {};
  /** Present while the client is connected and has said hello. */
  stamper: Stamper | undefined;
  /** Present in a room where Schema hides entities. */
  visibility: Visibility | undefined;
  /** Present in a room with streamed types. */
  readonly streamed: StreamedSight | undefined;
  /** Undefined while it has the room's. */
  streamBudget: number | undefined;
  /** One that never has is a plain Colyseus client, which the game moves by its own messages. */
  hasSaidHello = false;
  /** Actions run or refused. */
  actions = 0;
  /** Steps taken since the last frame. */
  steps = 0;
  private readonly firstClient: ClientLike;
  private readonly seeds: ActionSeeds;
  private readonly handovers: Handovers;
  private readonly gate = new ActionGate();
  private check: PictureCheck;
  private packets: PacketReader;
  private lastWords: InputWords;

  constructor(
    public client: ClientLike,
    readonly seed: number,
    private readonly room: SessionRoom,
  ) {
    const { game } = room.past;
    this.id = client.sessionId;
    this.firstClient = client;
    this.streamed = room.streams && new StreamedSight(room.past.history, () => this.visibility);
    this.views = new ViewJudge(room, this.latency, (previous) => room.tierChanged(this, previous));
    this.seeds = new ActionSeeds(seed, (name, count) => this.stamper?.add("seeds", [name, count]));
    this.handovers = new Handovers(room.past, this.id);
    this.queue = new InputQueue(game.tickMs, this);
    this.check = new PictureCheck(room, this);
    this.packets = new PacketReader(game);
    this.lastWords = game.codec?.initial ?? [];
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
    const inputs = this.queue.dealtWith;
    const stream = this.streamed && new ClientStream(past.history);
    this.stamper = new Stamper(peer, inputs, this.actions, peer.client !== this.firstClient, stream);
    const welcome: Welcome = {
      maxRewindMs: settings.maxRewindMs,
      inputs,
      actions: this.actions,
      seeds: [...this.seeds.used],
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
    for (const record of records) {
      if (record.kind === "pong") {
        views.pong(record.nonce);
        stamper.pong(record.nonce, clockMs);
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
      const claim = views.claim(record.view, record.kind !== "action", clockMs);
      if (record.kind === "action") {
        const { name, payload, sinceMs, digest } = record;
        const time = this.gate.date(sinceMs, clockMs, claim === FUTURE ? 0 : claim.ageMs);
        this.queue.pushAction({ name, payload, claim, time, digest });
        continue;
      }
      if (claim === FUTURE) this.refuse("future-view");
      if (record.kind === "input") {
        this.queue.pushInput({ words: record.words, claim: claim === FUTURE ? NO_CLAIM : claim }, clockMs);
      }
    }
    views.endPacket();
    return records.length;
  }

  stamp(news: PublishedFrame, owned: readonly Steppable[]): void {
    const { queue, actions, visibility, sight, latency, check } = this;
    const slackMs = queue.takeSlackMs();
    this.handovers.note(owned, news.frame);
    this.views.stamp(news.frame, news.clockMs, (link) =>
      this.stamper?.send(news, {
        inputs: queue.dealtWith,
        actions,
        slackMs,
        link,
        owned,
        visibility,
        sight,
        latency,
        check,
      }),
    );
  }

  apply({ words, claim }: Input, number: number): void {
    this.lastWords = words;
    // Even on the `off` tier, a step reads what its player saw. Otherwise every bump would be a correction.
    const look = () => this.room.past.grant(claim, this.id, true).picture;
    this.room.gave(this, words, look);
    this.steps++;
    this.room.inputs.run(this.client, words, mix(this.seed, number), look, (...effect) =>
      this.stamper?.add("effects", [number, ...effect]),
    );
  }

  applyNeutral(): void {
    const { past, inputs, timeline } = this.room;
    const words = past.game.codec?.neutral(this.lastWords) ?? [];
    this.steps++;
    // It has no number, so its seed is the tick's.
    inputs.run(this.client, words, mix(this.seed, -timeline.ticks), () => past.pictureAt(past.nowMs, this.id));
  }

  skipped(): void {
    this.refuse("skipped-input");
  }

  run({ name, payload, time, claim, digest }: Action): void {
    const number = ++this.actions;
    const refuse = (reason: ActionRefusal) => {
      this.refuse(reason);
      this.stamper?.add("refused", [number, reason]);
    };
    const guard = (run: () => unknown) => this.room.guard(run, { client: this.client, type: name, payload });
    guard(() => {
      const handler = this.room.actions.get(name);
      if (!handler) return refuse("unknown-action");
      if (claim === FUTURE) return refuse("future-view");
      const admitted = this.gate.admit(name, payload, time, handler);
      if (typeof admitted === "string") return refuse(admitted);

      const granted = this.room.past.grant(claim, this.id, this.views.compensates(claim));
      const seed = this.seeds.forAction(name);
      if (granted.adjusted === "latency") this.refuse("stale-view");
      const adjusted = granted.adjusted ?? this.doubtOf(granted.picture, digest);
      return handler.run(
        this.client,
        admitted.payload,
        Object.assign(granted, { adjusted, seed, action: { name, number } }),
      );
    });
  }

  /** Why a granted picture may not be what was drawn. That changes only a verdict's label, so a lie gains nothing. */
  private doubtOf(picture: Picture, digest: number): Adjustment | undefined {
    if (!this.check.matches(picture.view, digest)) return "mismatch";
    return this.handovers.affect(picture) ? "handover" : undefined;
  }

  private refuse(reason: string): void {
    this.room.past.refuse(this.id, reason);
  }
}
