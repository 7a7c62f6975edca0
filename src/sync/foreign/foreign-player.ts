import type { InputReceiver } from "../../colyseus/predict-inputs.js";
import type { ClientLike } from "../../colyseus/room.js";
import type { Frame } from "../../history/history.js";
import { viewAt } from "../../history/picture.js";
import type { Latency } from "../../rewind/latency.js";
import type { Claim, Rewinder } from "../../rewind/rewinder.js";
import { longestDelayMs } from "../../rewind/view-check.js";
import type { PingLine } from "../../server/ping-line.js";
import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import { HeldInput } from "./held-input.js";
import { readInput } from "./input-schema.js";
import { momentOf, Progress } from "./render-times.js";
import { SocketWatch } from "./socket-watch.js";

/**
 * - `netcode`: it has connected with this package.
 * - `predict`: it has sent inputs through Colyseus 0.18's own netcode, to a room that takes them.
 * - `plain`: it has done neither.
 */
export type ClientKind = "netcode" | "predict" | "plain";

/** What is needed of a session. */
export interface ForeignSession {
  readonly id: string;
  client: ClientLike;
  readonly hasSaidHello: boolean;
  usesPredict: boolean;
  readonly latency: Latency;
  readonly lastWords: InputWords;
  readonly stepping: Claim | undefined;
  readonly queue: {
    readonly length: number;
    readonly dealtWith: number;
    pushInput(input: { words: InputWords; values?: unknown; claim: Claim }, nowMs: number): void;
  };
  readonly views: {
    readonly receiptMs: number | undefined;
    connect(line: PingLine): void;
    reached(frame: number): void;
    stamp(frame: Frame, clockMs: number, batchMs: number, send: () => void): void;
  };
}

/** What is needed of a room. */
export interface ForeignRoom {
  readonly past: Rewinder;
  readonly timeline: { readonly frameGapMs: number; runningMs(clockMs: number): number };
  readonly publisher: { readonly clockTimes: readonly number[] };
  clockMs(): number;
}

/** A message is taken to be aimed as the input before it was, if that came no longer ago than this. */
const SAME_AIM_MS = 100;
/** How far a 0.18 client's estimate of the room's clock may be off on a steady link. */
const CLOCK_ERROR_MS = 25;

const NOTHING = () => {};

/** Does for a client without the package what the package's own client would: it gives inputs, and says what it drew. */
export class ForeignPlayer {
  isSilent = false;
  /** Undefined while the client is away, and until it is first pinged. */
  private watch: SocketWatch | undefined;
  private held: HeldInput<Claim> | undefined;
  private reported: { claim: Claim; atMs: number } | undefined;

  constructor(
    private readonly session: ForeignSession,
    private readonly room: ForeignRoom,
    private readonly delayMs: number,
    private readonly holdMs: number,
  ) {}

  /** It only ever moves up the list, so no client can take turns at two ways of moving. */
  get kind(): ClientKind {
    return this.session.hasSaidHello ? "netcode" : this.session.usesPredict ? "predict" : "plain";
  }

  /** Whether its connection is open. False for a client that has said hello. */
  get isPresent(): boolean {
    return this.watch !== undefined && !this.session.hasSaidHello;
  }

  /** Call after each patch that this connection was sent. Returns whether it has gone silent or come back. */
  ping(client: ClientLike, line: PingLine, frame: Frame): boolean {
    const { session, isSilent } = this;
    const clockMs = this.room.clockMs();
    if (!this.watch || session.client !== client) {
      session.client = client;
      session.views.connect((this.watch = new SocketWatch(line)));
    }
    this.watch.check(clockMs);
    session.views.stamp(frame, clockMs, 0, NOTHING);
    this.isSilent = this.watch.isSilent;
    return this.isSilent !== isSilent;
  }

  /** The connection has ended, so nobody is at the controls. */
  disconnect(): void {
    this.watch = this.held = this.reported = undefined;
    this.isSilent = false;
  }

  setInput(codec: InputCodec<unknown>, values: unknown): void {
    if (this.kind !== "plain") return;
    const { past } = this.room;
    const refuse = () => past.refuse(this.session.id, "invalid-input");
    this.held ??= new HeldInput(codec, past.game.tickMs, this.holdMs, codec.neutral(this.session.lastWords));
    if (typeof values === "object" && values) this.held.set(values, this.estimate(this.delayMs), refuse);
    else refuse();
  }

  /** Call before the queue's tick. A silent client gives nothing, so its steps are neutral until it is back. */
  feed(clockMs: number): void {
    const { queue } = this.session;
    if (!this.held || this.isSilent || queue.length > 0 || this.kind !== "plain") return;
    const { words, note } = this.held.take();
    queue.pushInput({ words, claim: note ?? this.estimate(this.delayMs) }, clockMs);
  }

  /** For one connection, whose inputs are numbered afresh. */
  receiver(codec: InputCodec<unknown>): InputReceiver {
    const { session, room } = this;
    const { queue } = session;
    const progress = new Progress(room.past.game.tickMs);
    /** For each input that is not yet acknowledged, its place in the queue and the client's number for it. */
    const waiting: [place: number, number: number][] = [];
    let last = 0;
    let previous = session.lastWords;
    const acknowledged = () => {
      while (waiting[0]?.[0] <= queue.dealtWith) last = (waiting.shift() as [number, number])[1];
      return last;
    };
    const receive: InputReceiver["receive"] = (sent, renderTime, number) => {
      if (session.hasSaidHello) {
        waiting.length = 0;
        last = number;
        return;
      }
      const clockMs = room.clockMs();
      const reachedMs = progress.next(session.views.receiptMs, queue.length, clockMs);
      const claim = renderTime > 0 ? this.report(renderTime, reachedMs) : this.estimate(this.delayMs);
      const input = readInput(codec, sent, previous, () => room.past.refuse(session.id, "invalid-input"));
      previous = input.words;
      session.usesPredict = true;
      this.watch?.heard();
      this.reported = renderTime > 0 ? { claim, atMs: clockMs } : undefined;
      acknowledged();
      waiting.push([queue.dealtWith + queue.length + 1, number]);
      queue.pushInput({ ...input, claim }, clockMs);
    };
    return { receive, acknowledged };
  }

  /** What the client was drawing when it sent the input that is being stepped, or else the message that has just come. */
  claim(delayMs = this.delayMs): Claim {
    const { reported, session } = this;
    const { stepping } = session;
    if (stepping?.view) {
      return this.kind === "plain" ? this.claimAt(stepping.timeMs + this.delayMs - delayMs, -Infinity) : stepping;
    }
    return reported && this.room.clockMs() - reported.atMs <= SAME_AIM_MS ? reported.claim : this.estimate(delayMs);
  }

  /** A patch takes half of the round trip to get there, and the message the other half to get back. */
  private estimate(delayMs: number): Claim {
    const { timeline } = this.room;
    return this.claimAt(timeline.runningMs(this.room.clockMs()) - this.session.latency.pingMs - delayMs, -Infinity);
  }

  private report(renderTime: number, reachedMs: number): Claim {
    const { past, publisher, timeline } = this.room;
    const timeMs = momentOf(past.history.frames, publisher.clockTimes, renderTime) ?? past.nowMs;
    const allowedMs = longestDelayMs(this.session.latency, Math.max(this.delayMs, timeline.frameGapMs));
    const claim = this.claimAt(timeMs, reachedMs - allowedMs - CLOCK_ERROR_MS);
    // So a client that answers no pings has the latency that its render times show, and that tier.
    if (claim.view) this.session.views.reached(claim.view.frame);
    return claim;
  }

  private claimAt(timeMs: number, earliestMs: number): Claim {
    const { history, nowMs } = this.room.past;
    return {
      view: history.newest && viewAt(history, timeMs),
      timeMs,
      oldestMs: timeMs,
      ageMs: nowMs - timeMs,
      maxAgeMs: timeMs < earliestMs ? nowMs - earliestMs : Infinity,
      latestMs: Infinity,
    };
  }
}
