import { Emitter } from "../../src/base/emitter.js";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import { schemaOf } from "../../src/definition/messages.js";
import { Drawing } from "../../src/history/drawing.js";
import { type Picture, ridingOf } from "../../src/history/picture.js";
import { EffectLog } from "../../src/prediction/effects.js";
import { sessionSeed, sourceOf } from "../../src/prediction/step.js";
import type { ByteReader } from "../../src/wire/bytes.js";
import { checkSecondLane, laneStats, type SecondLane } from "../../src/wire/lane-control.js";
import { readStamp, type Tier, type Welcome } from "../../src/wire/stamp.js";
import { Channel } from "../connection/channel.js";
import type { ClientRoom } from "../connection/colyseus.js";
import { InputSampler } from "../connection/input-sampler.js";
import { RenderClock } from "../connection/render-clock.js";
import type { AddOnEvents, AddOnHost } from "./add-on-host.js";
import { divergenceWatch } from "./divergence.js";
import type { Net, NetEvents, NetOptions, NetStats, NetStatus } from "./net-types.js";
import { Outbox, type Outgoing, type SentAction } from "./outbox.js";
import { OwnDrawing } from "./own-drawing.js";
import type { PredictorSetting } from "./predictor.js";
import { type Screen, SyncSession } from "./session.js";

type Switches = Pick<Net, "prediction" | "interpolation">;

/** The client behind `net`, whose interface has the contract of each public member. */
export class NetClient implements AddOnHost {
  readonly entities: Net["entities"];
  readonly drawings: readonly Drawing[];
  readonly hooks = new Emitter<AddOnEvents>((run) => this.guard(run));
  stream: SyncSession | undefined;

  private readonly events = new Emitter<NetEvents>((run) => this.guard(run));
  /** Apart, so that an exception in one of its own listeners is not reported to it again. */
  private readonly errors = new Emitter<Pick<NetEvents, "error">>((run) => {
    try {
      run();
    } catch (error) {
      this.error ??= error as Error;
    }
  });
  private readonly ownDrawing: OwnDrawing;
  private readonly channel: Channel;
  private readonly outbox: Outbox;
  private readonly sampler: InputSampler<unknown, Screen> | undefined;
  private readonly counts = {
    pingMs: 0,
    tier: "full" as Tier,
    renderFrames: 0,
    starvedFrames: 0,
    corrections: 0,
    sharedCorrections: 0,
  };
  private readonly dueEvents: [frame: number, name: string, data: unknown][] = [];
  private readonly renderClock = new RenderClock();
  private clockMs = 0;
  private error: Error | undefined;
  private disposed = false;
  private toldStatus: NetStatus = "connecting";

  constructor(
    readonly room: ClientRoom,
    readonly game: NetcodeDefinition,
    { sendRate = Infinity, bodies = {}, context }: NetOptions,
  ) {
    if (!game?.layouts) throw new Error("connectNetcode: the second argument must come from defineNetcode.");
    if (!(sendRate >= 10)) throw new Error("connectNetcode: sendRate must be 10 or more.");
    if (game.needsContext && context === undefined) {
      throw new Error("connectNetcode: the definition declares a context, so pass it as the option `context`.");
    }
    const seed = sessionSeed(room?.roomId, room?.sessionId);
    this.drawings = game.layouts.map((layout) => new Drawing(layout, (error) => this.report(error as Error)));
    this.ownDrawing = new OwnDrawing(this.drawings, ridingOf(game));
    const maps = game.layouts.map(({ name, index }) => [name, this.drawings[index].entities]);
    this.entities = Object.fromEntries(maps);
    this.outbox = new Outbox(seed);
    this.sampler = game.codec && new InputSampler(game.codec);

    const watchDivergence = divergenceWatch();
    const setting: PredictorSetting = {
      game,
      seed,
      roomId: room?.roomId,
      context,
      effects: new EffectLog((event, raised) => {
        const effect = this.outbox.follow(event, raised, !!this.stream?.predictor.owns(raised.source));
        if (event === "effect" && effect.own) this.hooks.emit("sent", effect, effect.data);
        this.events.emit(event, effect);
      }),
      bodyFor: (type, id) => (bodies as Record<string, (id: string) => object>)[type]?.(id),
      guard: (run) => this.guard(run),
      notice: (error) =>
        this.errors.has("error")
          ? this.report(error as Error)
          : console.warn("colyseus-netcode: a selector threw.", error),
      corrected: (correction, isOwn, isGuess) => {
        this.counts[isOwn ? "corrections" : "sharedCorrections"]++;
        if (!isGuess) watchDivergence(correction, this.clockMs);
        this.events.emit(isOwn ? "correction" : "sharedCorrection", correction);
      },
      released: ({ body }) => this.guard(() => (body as { dispose?(): void }).dispose?.()),
    };
    this.channel = new Channel(room, {
      model: "Netcode",
      fingerprint: game.fingerprint,
      welcome: (welcome) => {
        this.endStream(welcome as Welcome);
        const inputsPerPacket = Math.max(1, Math.round(game.tickRate / sendRate));
        this.stream = new SyncSession(room, setting, this.channel, welcome as Welcome, inputsPerPacket);
        for (const outgoing of this.outbox.resume(welcome as Welcome)) this.transmit(outgoing);
      },
      message: (reader) => {
        try {
          this.receive(reader);
        } catch (error) {
          // Each stamp builds on the last, so none after this one would make sense.
          this.dispose();
          throw error;
        }
      },
      fail: (error) => this.report(error),
    });
  }

  get status(): NetStatus {
    return this.channel.status;
  }

  get secondLane(): SecondLane {
    return this.channel.lanes.wanted;
  }

  set secondLane(wanted: SecondLane) {
    this.channel.lanes.wanted = checkSecondLane(wanted);
  }

  get picture(): Picture | undefined {
    return this.stream?.screen?.picture;
  }

  get stats(): NetStats {
    const { stream, channel } = this;
    const { pingMs, tier, renderFrames, starvedFrames, corrections, sharedCorrections } = this.counts;
    return {
      pingMs: this.status === "silent" ? channel.unheardMs : pingMs,
      tier,
      renderFrames,
      starvedFrames,
      corrections,
      sharedCorrections,
      jitterMs: stream?.playout.jitterMs ?? 0,
      delayMs: Math.max(0, stream?.playout.delayMs ?? 0),
      inputs: stream?.predictor.sent ?? 0,
      pendingInputs: stream?.predictor.pending.length ?? 0,
      queueMs: stream?.slackMs ?? 0,
      invalidInputs: this.sampler?.invalid ?? 0,
      bytesSent: channel.bytes.sent,
      bytesReceived: channel.bytes.received,
      ...laneStats(channel.lanes),
    };
  }

  update(nowMs: number, input: object, switches: Switches): void {
    if (!Number.isFinite(nowMs)) throw new Error(`update(${nowMs}): the first argument is the time in milliseconds.`);
    const elapsedMs = this.renderClock.advance(nowMs);
    this.clockMs += elapsedMs;
    this.channel.elapse(elapsedMs);
    const { status, toldStatus } = this;
    this.toldStatus = status;
    if (status !== toldStatus)
      for (const name of ["status", "connection"] as const) this.events.emit(name, status, toldStatus);
    const { error } = this;
    this.error = undefined;
    this.advance(elapsedMs, input, switches);
    this.events.emit("update");
    // Last, so that one entity's fault does not hold up the others.
    if (error) throw error;
  }

  send(name: string, payload?: unknown): SentAction {
    if (this.disposed) throw new Error(`send("${name}"): this connection has been disposed of.`);
    schemaOf(this.game.messages, "actions", name);
    const outgoing = this.outbox.add(name, payload, this.clockMs);
    if (this.channel.ready) this.transmit(outgoing);
    this.hooks.emit("sent", outgoing.action, payload);
    return outgoing.action;
  }

  predicted(type: string, id = this.room.sessionId): object | undefined {
    const entities = this.stream?.predictor.entities;
    return entities?.find((entity) => entity.layout.name === type && entity.id === id)?.body;
  }

  ownerOnly(type: string, id = this.room.sessionId): object | undefined {
    return this.stream?.predictor.ownerOnly.get(sourceOf(type, id));
  }

  on<Name extends keyof NetEvents>(name: Name, listener: (...values: NetEvents[Name]) => void): () => void {
    if (name === "enter" || name === "leave") for (const drawing of this.drawings) drawing.changes ??= new Map();
    return (name === "error" ? (this.errors as Emitter<NetEvents>) : this.events).on(name, listener);
  }

  dispose(): void {
    this.disposed = true;
    this.channel.close();
    this.endStream();
    for (const drawing of this.drawings) drawing.clear();
    this.fireChanges();
  }

  private advance(elapsedMs: number, input: object, switches: Switches): void {
    const { stream, counts, sampler } = this;
    sampler?.observe(input, stream?.screen);
    const due = stream?.advance(elapsedMs, counts.pingMs, switches.interpolation) ?? 0;
    if (!stream?.picture) return;
    const { picture, playout, predictor, pacer } = stream;
    counts.renderFrames++;
    if (playout.starved) counts.starvedFrames++;
    // Before drawing, so that an effect's listener finds, and sends, what the player saw as they gave the input.
    for (let i = 0; sampler && i < due; i++) stream.giveInput(sampler.take(), sampler.shown, this.showAgain);
    if (this.stream !== stream) return;
    stream.flushInputs();
    stream.drawn(switches.prediction);
    for (const drawing of this.drawings) drawing.draw(picture);
    this.ownDrawing.draw(picture, predictor.entities, switches.prediction, pacer.progress, elapsedMs);
    this.hooks.emit("drawn", elapsedMs);
    this.fireChanges();
    this.fireEvents(picture.view.frame);
  }

  private readonly showAgain = (picture: Picture): void => {
    for (const drawing of this.drawings) drawing.draw(picture);
    this.ownDrawing.restore();
  };

  private guard(run: () => void): void {
    try {
      run();
    } catch (error) {
      this.report(error as Error);
    }
  }

  private report(error: Error): void {
    if (this.errors.has("error")) this.errors.emit("error", error);
    else this.error ??= error;
  }

  private transmit(outgoing: Outgoing): void {
    this.outbox.number(outgoing);
    this.stream?.sendAction(outgoing);
  }

  private endStream(next?: Welcome): void {
    this.stream?.predictor.close(next?.effects);
    this.stream = undefined;
    this.fireEvents(Infinity);
  }

  private receive(reader: ByteReader): void {
    const { counts, events } = this;
    const stream = this.stream as SyncSession;
    const stamp = readStamp(reader);
    const refused = this.outbox.acknowledge(stamp);
    const frame = stream.receive(stamp);
    for (const event of stamp.extras?.events ?? []) this.dueEvents.push([frame.number, ...event]);
    const { tier } = counts;
    Object.assign(counts, stamp.ping);

    this.hooks.emit("stamp", stamp, frame);
    if (counts.tier !== tier) events.emit("tier", counts.tier, tier);
    for (const action of refused) {
      if (action.status === "unknown-action" && !events.has("refused")) {
        console.warn(`colyseus-netcode: the room has no onAction("${action.name}").`);
      }
      events.emit("refused", action);
    }
    // A hidden tab draws nothing. Its events must not pile up.
    this.fireEvents(stream.receiver.history.frames[0].number - 1);
  }

  private fireChanges(): void {
    for (const { changes, entities, layout } of this.drawings) {
      changes?.forEach((before, id) => {
        // One at a time, because a listener may change the entities, as by disposing.
        if (before) {
          changes.set(id, undefined);
          this.events.emit("leave", layout.name, id, before);
        }
        const now = changes.delete(id) && entities.get(id);
        if (now) this.events.emit("enter", layout.name, id, now);
      });
    }
  }

  private fireEvents(frame: number): void {
    let due = 0;
    while (this.dueEvents[due]?.[0] <= frame) due++;
    for (const [, name, data] of this.dueEvents.splice(0, due)) this.events.emit("event", name, data ?? undefined);
  }
}
