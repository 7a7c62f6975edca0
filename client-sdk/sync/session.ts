import type { NetcodeDefinition } from "../../src/definition/definition.js";
import { shortSum } from "../../src/history/digest.js";
import type { Frame } from "../../src/history/history.js";
import { Picture } from "../../src/history/picture.js";
import { poseLength } from "../../src/history/place.js";
import { IN_PICTURE, trailTicks, UNSEEN } from "../../src/prediction/pose.js";
import type { InputWords } from "../../src/wire/input-codec.js";
import { type Aim, type DrawnParent, FRACTIONS, MAX_LEAD_MS, SHOT_MARGIN_MS } from "../../src/wire/packet.js";
import { MAX_PENDING_MS, quantiseTime, type Stamp, type Welcome } from "../../src/wire/stamp.js";
import type { View } from "../../src/wire/view.js";
import type { Channel } from "../connection/channel.js";
import type { ClientRoom } from "../connection/colyseus.js";
import { listDifferences } from "./listing.js";
import type { Outgoing } from "./outbox.js";
import { Pacer } from "./pacer.js";
import { approach, Playout } from "./playout.js";
import { Predictor, type PredictorSetting } from "./predictor.js";
import { Receiver } from "./receiver.js";
import { Uplink } from "./uplink.js";

/** The server's limit on the delay is about this on a steady link. The rest is for the stalls that it has seen. */
const STEADY_LIMIT_MS = 80;
/** The present is eased towards its estimate at this rate, unless it is far off. */
const PRESENT_RATE = 0.05;
const PRESENT_JUMP_MS = 100;
/** An input that misses its tick makes one measure too large, so the least of a few is used. */
const LEADS = 5;
const RATE_CHANGE = 0.25;
/** Each render frame at 60 a second, and no more often on a faster display. */
const REPORT_EVERY_MS = 15;

/** What one render frame showed. */
export interface Screen {
  readonly picture: Picture;
  /** The moment at which predicted entities were drawn, in inputs. Undefined while prediction is off. */
  readonly moment?: number;
  /** Set if it stands in for a screen that this connection never had, such as the one before a reconnection. */
  readonly isUnseen?: true;
}

/** Everything that lasts for one connection: its frames, clocks and inputs. A reconnection starts a new one. */
export class SyncSession {
  readonly receiver: Receiver;
  readonly playout: Playout;
  readonly predictor: Predictor;
  readonly pacer: Pacer;
  readonly uplink: Uplink;
  /** The newest to be drawn. Undefined before the first update that had a frame. */
  picture: Picture | undefined;
  /** What `net.entities` shows: the last render frame, or while an input's effects fire, the one that it was aimed in. */
  screen: Screen | undefined;
  /** The server's time when what the player does now will take effect. Simulated entities are drawn at it. */
  presentMs = 0;
  slackMs = 0;
  private readonly game: NetcodeDefinition;
  /** What has come so far of a large event's data. */
  private eventData = "";
  /** The client's clock, slowed as the server's is. */
  private clockMs = 0;
  private rate = 1;
  private settledRate = 1;
  private maxDelayMs = Infinity;
  /** When a view was last reported. Undefined unless the server asks for reports. */
  private reportedMs: number | undefined;
  /** The server's time minus that of the input stream: as lately measured, and as used. */
  private readonly leads: number[] = [];
  private leadMs = Infinity;

  constructor(
    room: ClientRoom,
    setting: PredictorSetting,
    readonly channel: Channel,
    private readonly welcome: Welcome,
    inputsPerPacket: number,
  ) {
    const { game } = setting;
    this.game = game;
    this.receiver = new Receiver(room, game, setting.notice);
    this.playout = new Playout(this.receiver.history, game);
    this.predictor = new Predictor(setting, this.receiver.history, welcome.inputs);
    this.pacer = new Pacer(game.tickMs);
    this.uplink = new Uplink(game, channel, inputsPerPacket);
  }

  receive(stamp: Stamp): Frame {
    const { predictor, pacer, uplink } = this;
    uplink.stamped(stamp.nonce);
    this.rate = stamp.rate ?? 1;
    if (Math.abs(this.rate / this.settledRate - 1) > RATE_CHANGE) {
      // The clocks have run at the wrong speed until this news came, so what they have measured is void.
      this.settledRate = this.rate;
      this.playout.restart();
    }
    this.maxDelayMs = stamp.maxDelayMs ?? this.maxDelayMs;
    this.reportedMs = stamp.wantsViews ? (this.reportedMs ?? 0) : undefined;
    const frame = this.receiver.record(stamp);
    const { sums, events, eventData = "", batch = uplink.askedInputs } = stamp.extras ?? {};
    uplink.askedInputs = batch;
    if (sums) this.check(sums, frame);
    this.eventData += eventData;
    if (events && this.eventData) {
      events[0][1] = JSON.parse(this.eventData);
      this.eventData = "";
    }
    const { slackMs, inputs, elapsedMs } = stamp;
    if (slackMs !== undefined) {
      this.slackMs = slackMs;
      pacer.report(slackMs, predictor.acknowledged, elapsedMs, this.rate);
      if (slackMs >= 0) this.leads.push(frame.timeMs - (predictor.acknowledged + inputs) * this.game.tickMs);
      if (this.leads.length > LEADS) this.leads.shift();
    }
    predictor.reconcile(stamp, frame, pacer.progress);
    return frame;
  }

  /** Moves the clocks on and chooses the picture. Returns the number of inputs that are due. */
  advance(realMs: number, pingMs: number, interpolate: boolean): number {
    const { game, playout, predictor, pacer } = this;
    const { history } = this.receiver;
    const elapsedMs = realMs * this.rate;
    const clockMs = (this.clockMs += elapsedMs);
    if (!history.newest) return 0;
    // On a link that stalls, a shot may have to be sent again too, which takes about a round trip.
    const resendMs = Math.min(Math.max(0, this.maxDelayMs - STEADY_LIMIT_MS), pingMs + SHOT_MARGIN_MS);
    const fitDelayMs = this.welcome.maxRewindMs - pingMs - SHOT_MARGIN_MS - resendMs;
    playout.waitsForStalls = this.channel.lanes.isSaving;
    playout.advance(clockMs, elapsedMs, realMs, fitDelayMs, this.maxDelayMs);

    const mayGive = game.codec && this.channel.ready && predictor.pending.length * game.tickMs < MAX_PENDING_MS;
    const due = mayGive ? pacer.advance(elapsedMs, predictor.sent) : 0;
    if (game.codec) this.uplink.advance(realMs, due > 0, pacer);
    const streamMs = game.codec ? (predictor.sent + due - 1 + pacer.progress) * game.tickMs : clockMs;
    const arrivalMs = playout.timeMs + playout.delayMs + pingMs - streamMs;
    const targetMs = this.leads.length > 0 ? Math.min(...this.leads) : arrivalMs;
    const isFar = Math.abs(targetMs - this.leadMs) > PRESENT_JUMP_MS;
    this.leadMs = isFar ? targetMs : approach(this.leadMs, targetMs, elapsedMs * PRESENT_RATE);
    // After a stall the measure may be stale, and the server honours no more than this.
    this.leadMs = Math.min(this.leadMs, arrivalMs + MAX_LEAD_MS - SHOT_MARGIN_MS);
    this.presentMs = streamMs + this.leadMs;
    this.picture = new Picture(history, this.withPresent(playout.view(interpolate), this.presentMs));
    return due;
  }

  /** Predicts and sends one input. `show` puts the screen that it was given in back, before its effects fire. */
  giveInput(words: InputWords, shown: Screen | undefined, show: (picture: Picture) => void): void {
    const { game, predictor, uplink } = this;
    const picture = this.picture as Picture;
    const view = this.withPresent(picture.view, (predictor.sent + 1) * game.tickMs + this.leadMs);
    const screen: Screen = shown?.picture.history === picture.history ? shown : { picture, isUnseen: true };
    const behindTicks = this.behindTicks(screen);
    predictor.step(words, view, screen.picture, behindTicks, (isAimed) => {
      uplink.packets.input(words, view, isAimed ? this.aimOf(screen, behindTicks) : undefined);
      uplink.unsentInputs++;
      if (!isAimed) return;
      // A hidden tab's last picture may have left history.
      const isHeld = screen.isUnseen || picture.history.frame(screen.picture.view.frame - 1);
      if (screen.picture !== this.screen?.picture && isHeld) show(screen.picture);
      this.screen = screen;
    });
  }

  /** Call once `picture` is drawn. */
  drawn(isPredicted: boolean): void {
    const { predictor, pacer } = this;
    const progress = predictor.entities.some(({ newestJumps, isOther }) => newestJumps && !isOther)
      ? 1
      : pacer.progress;
    this.screen = { picture: this.picture as Picture, moment: isPredicted ? predictor.sent - 1 + progress : undefined };
  }

  flushInputs(): void {
    if (this.clockMs - (this.reportedMs ?? Infinity) >= REPORT_EVERY_MS) {
      this.reportedMs = this.clockMs;
      this.uplink.packets.report((this.picture as Picture).view);
      this.uplink.flush();
    } else this.uplink.flushIfDue();
  }

  /** Goes at once, behind the inputs that came before it. */
  sendAction({ action, bytes, sinceMs }: Outgoing): void {
    const { screen, uplink } = this;
    const aim = screen && !screen.isUnseen ? this.aimOf(screen, this.behindTicks(screen)) : undefined;
    uplink.addPong();
    uplink.packets.action(bytes, sinceMs, aim, screen?.picture !== this.picture);
    this.predictor.act(action.name, bytes);
    uplink.flush();
  }

  private aimOf({ picture: { view, moved } }: Screen, behindTicks: number): Aim {
    const ridden = [...(moved?.values() ?? [])].filter(({ isRidden }) => isRidden);
    const parents = ridden.map(
      ({ layout, id, row }): DrawnParent => [layout.index, id, ...row.subarray(0, poseLength(layout))],
    );
    // A batch of inputs that each have these could outgrow a message.
    if (parents.length > 0 && this.uplink.unsentInputs > 0) this.uplink.flush();
    return { view, digest: this.receiver.digests.ofView(view), behindTicks, parents };
  }

  private behindTicks({ moment, isUnseen }: Screen): number {
    if (moment === undefined) return isUnseen ? UNSEEN : IN_PICTURE;
    const ticks = Math.min(trailTicks(this.game.tickMs), Math.max(0, this.predictor.sent - moment));
    return Math.round(ticks * FRACTIONS) / FRACTIONS;
  }

  /** Tells the server if a frame is not the one that it has. */
  private check(sums: number[], frame: Frame): void {
    const { digests, history } = this.receiver;
    if (sums.length > 1) this.uplink.packets.listing(listDifferences(history, frame, sums));
    else if (sums[0] !== shortSum(digests.of(frame).sum, frame)) this.uplink.packets.mismatch();
    else return;
    this.uplink.flush();
  }

  private withPresent({ frame, fraction, overMs }: Omit<View, "aheadMs">, presentMs: number): View {
    const frameMs = this.receiver.history.frame(frame)?.timeMs ?? presentMs;
    const aheadMs = this.game.simulates ? quantiseTime(Math.max(0, presentMs - frameMs)) : 0;
    return { frame, fraction, overMs, aheadMs };
  }
}
