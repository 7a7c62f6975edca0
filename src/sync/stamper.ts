import { kick } from "../colyseus/client.js";
import type { Frame, Life, Table } from "../history/history.js";
import { bufferOf } from "../history/update-buffer.js";
import type { Latency } from "../rewind/latency.js";
import type { Peer } from "../server/sync-host.js";
import { ByteWriter } from "../wire/bytes.js";
import { MAX_PENDING_ACTIONS, type Stamp, type StampExtras, writeStamp } from "../wire/stamp.js";
import { BulkQueue } from "./bulk-queue.js";
import type { Predicted } from "./input/entity-stepper.js";
import { PredictedList } from "./input/predicted-list.js";
import type { PictureCheck } from "./proof/picture-check.js";
import { keyOf, type Visibility } from "./state/visibility.js";
import type { ClientStream } from "./stream/client-stream.js";
import type { Sight } from "./stream/sight.js";
import type { LinkReport } from "./view-judge.js";

const writer = new ByteWriter();

type ListName = Exclude<
  keyof StampExtras,
  "repairsEnd" | "stepTimeMs" | "shared" | "eventData" | "killCam" | "stream" | "batch"
>;

/** What a stamp says of the room, as opposed to one session. */
export interface PublishedFrame {
  readonly frame: Frame;
  readonly tables: readonly Table[];
  /** When it is being published. */
  readonly clockMs: number;
  /** How fast the room's time runs. */
  readonly rate: number;
  /** How long clients should gather inputs. */
  readonly batchMs: number;
  /** Lives of schema types that began in this frame, straight after another with the same id. */
  readonly cuts: readonly Life[];
  /** The types whose selector gave nothing. */
  readonly unset: number[];
  /** For each type, the ids in the state. With `visibility`, those that it has. */
  roster(visibility: Visibility | undefined): string[][];
}

/** What a stamp says of one session. Counts are totals. */
export interface SessionProgress extends Pick<Stamp, "inputs" | "actions" | "slackMs"> {
  readonly link: LinkReport;
  /** NaN before the first step. */
  readonly stepTimeMs: number;
  readonly owned: readonly Predicted[];
  readonly shared: StampExtras["shared"];
  readonly visibility: Visibility | undefined;
  readonly sight: Sight | undefined;
  readonly latency: Latency;
  readonly check: PictureCheck;
}

/** Writes the stamps of one connection, each as a difference from the last. */
export class Stamper {
  /** The frames sent so far. */
  first = -1;
  last = -1;
  /** The inputs that it has been asked to send in each packet. */
  batch = 1;
  /** Whether the client has said so, on this connection. */
  playsKillCams = false;
  private bulk: BulkQueue | undefined;
  private timeMs = 0;
  private gapMs = Infinity;
  private maxDelayMs = -1;
  private stepTimeMs = Number.NaN;
  private worldTimeMs: number | undefined = Number.NaN;
  private unset = "";
  private extras: StampExtras | undefined;
  private readonly predicted = new PredictedList();

  /** After a reconnection the client's state may hold entities that are long gone, so `reconnected` sends a roster. */
  constructor(
    readonly peer: Peer,
    private inputs: number,
    private actions: number,
    private readonly reconnected: boolean,
    readonly stream: ClientStream | undefined,
  ) {}

  /** Adds to a list in the next stamp. */
  add<Key extends ListName>(key: Key, item: NonNullable<StampExtras[Key]>[number]): void {
    if (key === "events") {
      (this.bulk ??= new BulkQueue()).addEvent(item as [string, unknown]);
      return;
    }
    this.extras ??= {};
    const count = ((this.extras[key] ??= []) as unknown[]).push(item);
    // A room that patches by hand may go long without a stamp, and these two grow at the client's word.
    if (count === MAX_PENDING_ACTIONS + 1 && (key === "refused" || key === "seeds")) {
      kick(this.peer.client, `More than ${MAX_PENDING_ACTIONS} actions await an answer.`);
    }
  }

  /** Sends a kill cam in parts, from the next stamp on. */
  sendClip(bytes: Uint8Array): void {
    (this.bulk ??= new BulkQueue()).setClip(bytes);
  }

  pong(nonce: number, clockMs: number): void {
    this.bulk?.pacer.pong(nonce, clockMs);
    this.stream?.gauge.pong(nonce, clockMs);
  }

  send(news: PublishedFrame, session: SessionProgress): void {
    const { frame, rate } = news;
    const { ping, maxDelayMs, wantsViews, batch } = session.link;
    if (this.first < 0) this.first = frame.number;
    this.last = frame.number;
    this.addEntities(news, session.visibility);
    this.addBuffered(news, session);
    this.extras = session.check.addTo(this.extras, frame, news.clockMs);
    this.extras = this.predicted.addTo(this.extras, session.owned);
    if (batch !== this.batch) (this.extras ??= {}).batch = this.batch = batch;
    if (session.shared) {
      const [tick, ahead, worldTimeMs] = session.shared;
      (this.extras ??= {}).shared = Object.is(worldTimeMs, this.worldTimeMs) ? [tick, ahead] : session.shared;
      this.worldTimeMs = worldTimeMs;
    }
    if (session.owned.length > 0 && !Object.is(session.stepTimeMs, this.stepTimeMs)) {
      (this.extras ??= {}).stepTimeMs = this.stepTimeMs = session.stepTimeMs;
    }
    const nonce = this.addStream(news, session, this.addBulk(news, session.link.nonce));
    writeStamp(writer.reset(), {
      elapsedMs: frame.timeMs - this.timeMs,
      inputs: session.inputs - this.inputs,
      actions: session.actions - this.actions,
      slackMs: session.slackMs,
      ping,
      nonce,
      maxDelayMs: maxDelayMs === this.maxDelayMs ? undefined : maxDelayMs,
      wantsViews,
      rate: rate < 1 ? rate : undefined,
      extras: this.extras,
    });
    this.timeMs = frame.timeMs;
    this.maxDelayMs = maxDelayMs;
    this.inputs = session.inputs;
    this.actions = session.actions;
    this.extras = undefined;
    this.peer.send(writer.bytes());
  }

  /** Returns the stamp's nonce. A part needs one, because the pong is its receipt. */
  private addBulk({ frame, clockMs }: PublishedFrame, pingNonce: number | undefined): number | undefined {
    const { bulk } = this;
    // The lesser of two, so that a server's stall is not taken for the room's pace.
    const gapMs = Math.min(this.gapMs, frame.timeMs - this.timeMs);
    this.gapMs = frame.timeMs - this.timeMs;
    if (!bulk || bulk.isEmpty) return pingNonce;
    const bytes = bulk.take((this.extras ??= {}), clockMs, gapMs);
    if (bytes === 0) return pingNonce;
    const nonce = pingNonce ?? this.peer.line.newNonce();
    bulk.pacer.sent(nonce, bytes, clockMs);
    return nonce;
  }

  /** Returns the stamp's nonce. While the line may be full, each needs one. */
  private addStream(
    { clockMs }: PublishedFrame,
    { latency, link }: SessionProgress,
    given: number | undefined,
  ): number | undefined {
    const { stream } = this;
    if (stream?.bytes) (this.extras ??= {}).stream = stream.bytes;
    if (!stream?.gauge.wantsReceipt(latency, !!link.ping, clockMs)) return given;
    const nonce = given ?? this.peer.line.newNonce();
    stream.gauge.sent(nonce, stream.total, clockMs);
    return nonce;
  }

  private addEntities({ frame, cuts, unset, roster }: PublishedFrame, visibility: Visibility | undefined): void {
    if (`${unset}` !== this.unset) this.extras = { ...this.extras, unset };
    this.unset = `${unset}`;
    if (frame.number === this.first) {
      if (this.reconnected || visibility) this.extras = { ...this.extras, only: roster(visibility) };
      return;
    }
    for (const life of cuts) if (visibility?.has(life, frame.number) ?? true) this.add("cuts", keyOf(life));
    if (!visibility) return;
    // Schema has many ways to leave a hidden entity in a client's state, so the client is told of each that goes.
    for (const life of visibility.stale) this.add("hide", keyOf(life));
    for (const life of visibility.appeared) this.add("show", keyOf(life));
  }

  private addBuffered({ frame, tables }: PublishedFrame, { visibility, sight }: SessionProgress): void {
    if (!tables.some(bufferOf)) return;
    const fresh =
      frame.number === this.first
        ? tables.filter(bufferOf).flatMap(({ current }) => current)
        : [...(visibility?.appeared ?? []), ...(this.stream?.arrivals ?? [])];
    for (const life of fresh) {
      const buffer = bufferOf(life.table);
      if (!buffer || buffer.isAtRest(life) || sight?.has(life, frame.number) === false) continue;
      this.add("buffered", [...keyOf(life), ...buffer.describe(life)]);
    }
  }
}
