import type { Fields } from "../../src/definition/access.js";
import type { Frame, History } from "../../src/history/history.js";
import { limitsOf, type MotionLimits } from "../../src/history/motion.js";
import type { Picture } from "../../src/history/picture.js";
import { keptTicks } from "../../src/prediction/pose.js";
import { type PredictedAction, sourceOf } from "../../src/prediction/step.js";
import type { InputWords } from "../../src/wire/input-codec.js";
import type { FieldEncoding, Stamp, StampExtras, Welcome } from "../../src/wire/stamp.js";
import type { View } from "../../src/wire/view.js";
import { PredictedEntity } from "./predicted-entity.js";
import { standIns } from "./receiver.js";
import { type Pending, type SteppingSetting, TickStepper } from "./tick-stepper.js";

/** The server disagreed with a prediction. It names the first field that differs. */
export interface Correction {
  readonly type: string;
  readonly id: string;
  readonly field: string;
  readonly predicted: unknown;
  readonly actual: unknown;
}

/** What prediction needs from the connection. */
export interface PredictorSetting extends SteppingSetting {
  /** The game's own object for `step` to work on, if it has one. */
  bodyFor(type: string, id: string): object | undefined;
  /** Tells of a fault that passes by itself, and so must not make `update` throw. */
  notice(error: unknown): void;
  released(entity: PredictedEntity): void;
  /** `isGuess` if other players may have moved the entity, which explains any number of corrections. */
  corrected(correction: Correction, isOwn: boolean, isGuess: boolean): void;
}

/** Another player's change of input explains corrections for this long. */
const GUESSED_MS = 500;

const differs = (actual: unknown, predicted: unknown, tolerance: number) =>
  actual !== predicted && !(typeof actual === "number" && Math.abs(actual - (predicted as number)) <= tolerance);

/** Keeps this client's entities, and the shared ones near them, ahead of the server, and replays when it disagrees. */
export class Predictor {
  private readonly stepper: TickStepper;
  /** One whose body could not be made is undefined, and is drawn as a remote one. */
  private owned: (PredictedEntity | undefined)[] = [];
  private readonly deliveries: FieldEncoding[][] = [];
  private readonly limits: MotionLimits[];
  readonly pending: Pending[] = [];
  /** Until an input is acknowledged, the server steps neutral ones that the client cannot know of. */
  private inStep = false;
  /** By `sourceOf`, the `ownerOnly` fields of this client's entities. */
  readonly ownerOnly = new Map<string, Fields>();
  /** For the next input. */
  private actions: PredictedAction[] = [];
  /** The last input that was acknowledged, and the room's tick in the newest frame. */
  private settled: Pending | undefined;
  private roomTick: number;
  /** The time of the last frame with news of another player's input. */
  private steeredMs = -Infinity;

  /** `acknowledged` is the number of the last input that the server has dealt with. */
  constructor(
    private readonly setting: PredictorSetting,
    private readonly history: History,
    public acknowledged: number,
  ) {
    this.limits = setting.game.layouts.map(limitsOf);
    this.stepper = new TickStepper(setting, history, acknowledged);
    this.roomTick = acknowledged;
  }

  /** Those that the newest frame has, out of all that the server says to predict. */
  get entities(): PredictedEntity[] {
    return this.stepper.entities;
  }

  /** The number of the last input. */
  get sent(): number {
    return this.acknowledged + this.pending.length;
  }

  /** The room's count of ticks, less that of this client's inputs. */
  get roomTicks(): number {
    return this.stepper.roomTicks;
  }

  /** The room's tick of the shared entities' newest states. */
  get newestRoomTick(): number {
    return Math.max(this.roomTick, this.stepper.tick + this.roomTicks);
  }

  /** Has the next step begin with an action, if the definition predicts it. It gets the payload as the server will. */
  act(name: string, bytes: Uint8Array): void {
    const { predictedActions, messages } = this.setting.game;
    if (!predictedActions.has(name)) return;
    const [, value] = JSON.parse(new TextDecoder().decode(bytes));
    const parsed = messages.actions?.[name]["~standard"].validate(value) ?? { value };
    if ("value" in parsed && !(parsed as { issues?: unknown }).issues) this.actions.push([name, parsed.value]);
  }

  /** `send` is told whether the server needs to know what was on screen. Effects fire after it. */
  step(words: InputWords, view: View, screen: Picture, behindTicks: number, send: (isAimed: boolean) => void): void {
    const { stepper } = this;
    const pending = { tick: this.sent + 1, words, view, screen, behindTicks, actions: this.actions.splice(0) };
    this.pending.push(pending);
    stepper.waiting.push(pending);
    this.setting.effects.redo(Infinity, Infinity, () => {
      stepper.isAimed = false;
      stepper.step();
      send(stepper.isAimed);
    });
  }

  /** `progress` is how far through the last tick entities are being drawn. */
  reconcile({ inputs, extras = {} }: Stamp, frame: Frame, progress: number): void {
    const { stepper } = this;
    const { effects, guard, game } = this.setting;
    const [firstInput, firstRoomTick] = [this.acknowledged + 1, this.roomTick + 1];
    const acknowledged = this.pending.splice(0, inputs);
    this.acknowledged += acknowledged.length;
    this.settled = acknowledged.at(-1) ?? this.settled;
    this.learn(extras);
    if (extras.held) this.steeredMs = frame.timeMs;

    const [roomTick, ahead, roomBaseMs] = extras.shared ?? [this.acknowledged, 0];
    const worldTick = this.acknowledged + Math.max(0, ahead);
    const frameTick = game.steersShared ? worldTick : this.acknowledged;
    const hasShifted = ahead > 0 || roomTick - worldTick !== stepper.roomTicks;
    const hasNews =
      (extras.stepTimeMs ?? roomBaseMs ?? extras.held ?? (game.shares ? extras.owned : undefined)) !== undefined;
    let mustReplay = hasShifted || hasNews;
    this.roomTick = roomTick;
    stepper.worldTick = worldTick;
    stepper.roomTicks = roomTick - worldTick;
    stepper.roomBaseMs = roomBaseMs ?? stepper.roomBaseMs;
    stepper.inputBaseMs = extras.stepTimeMs ?? stepper.inputBaseMs ?? frame.timeMs - this.acknowledged * game.tickMs;

    const checks = this.owned.flatMap((entity) => {
      const life = entity && this.history.tables[entity.layout.index].lifeAt(entity.id, frame.number);
      if (!life) return [];
      // `step` may read any field, so one that lacks some is drawn as a remote entity.
      if (standIns.has(life.entity)) {
        entity.life = undefined;
        return [];
      }
      const { layout, id, states } = entity;
      const [first, last] = stepper.keepsRoomTime(entity) ? [firstRoomTick, roomTick] : [firstInput, this.acknowledged];
      const isNewLife = life !== entity.life;
      const actual = entity.observe(life, frame, this.ownerOnly.get(sourceOf(layout.name, id)));
      const passed = states.splice(0, Math.min(last - first + 1, states.length - 1));
      entity.earlier = isNewLife ? [] : [...entity.earlier, ...passed].slice(-keptTicks(layout, game.tickMs));
      // A client that has fallen behind the room has no prediction for this frame.
      const predicted = passed.length > last - first ? states[0] : undefined;
      const field = actual.findIndex((value, k) => differs(value, predicted?.[k], layout.tolerances[k]));
      if (field >= 0 && predicted && !isNewLife && this.inStep)
        this.correct(entity, field, predicted[field], actual[field]);
      mustReplay ||= field >= 0 || isNewLife;
      return { entity, actual, first, snaps: isNewLife && (field >= 0 || states.length === 0) };
    });
    this.inStep ||= acknowledged.length > 0;
    stepper.setEntities(checks.map(({ entity }) => entity));

    effects.redo(0, mustReplay ? Infinity : frameTick, () => {
      for (const [number, source, name, data, behindTicks] of extras.effects ?? []) {
        const effect = effects.raise(Math.min(number, frameTick), name, data ?? undefined, source);
        if (behindTicks) Object.assign(effect, { behindTicks });
      }
      if (!mustReplay) return;
      // Entities may touch, so all go back together.
      const drawn = checks.map(({ entity, snaps }) => (snaps ? undefined : entity.pose(progress)));
      for (const { entity, actual } of checks) guard(() => entity.adopt(actual));
      [stepper.tick, stepper.waiting, stepper.last] = [frameTick, [...this.pending], this.settled];
      while (stepper.tick < this.sent) stepper.step();
      for (const [index, { entity, first }] of checks.entries()) entity.smooth(drawn[index], progress, first);
    });
    effects.confirm(frameTick);
  }

  /** Whether an effect is that of one of this client's own entities. */
  owns(source: string): boolean {
    return this.stepper.owns(source);
  }

  /** Lets go of every entity. Effects are confirmed if the next connection says that they were `raised`, or else cancelled. */
  close(raised: Welcome["effects"] = []): void {
    const { effects } = this.setting;
    const raise = () => {
      for (const [number, source, name, data] of raised)
        if (number > this.acknowledged) effects.raise(number, name, data ?? undefined, source);
    };
    this.own([]);
    effects.redo(0, Infinity, raise, true);
    effects.confirm(Infinity);
  }

  private correct(entity: PredictedEntity, field: number, predicted: unknown, actual: unknown): void {
    const { layout, id, isOther, observedMs } = entity;
    const { game, corrected } = this.setting;
    const hasUnseenPlayers = !!game.step && game.layouts.some(({ spec, isShared }) => spec.predict && !isShared);
    // A client is told neither of others' actions nor of their `once` buttons.
    const mayBeSteered =
      observedMs - this.steeredMs < GUESSED_MS || game.predictedActions.size > 0 || !!game.codec?.once.some(Boolean);
    const isSteered = mayBeSteered && (isOther || !!game.step) && this.owned.some((other) => other?.words);
    const correction = { type: layout.name, id, field: layout.predicted[field].join("."), predicted, actual };
    corrected(correction, !isOther, (layout.isShared && hasUnseenPlayers) || isSteered);
  }

  /** Takes in what a stamp says beyond the state. */
  private learn({ owned, exact = [], held = [], ownerOnly = [] }: StampExtras): void {
    if (owned) this.own(owned);
    for (const [index, field, value] of exact) {
      const entity = this.owned[index];
      if (entity) entity.exact[field] = value;
    }
    for (const [index, hasInput, ...words] of held) {
      const entity = this.owned[index];
      if (entity) entity.words = hasInput ? words : undefined;
    }
    for (const [type, id, field, value] of ownerOnly) {
      const { name, spec } = this.setting.game.layouts[type];
      const source = sourceOf(name, id);
      const key = spec.ownerOnly?.[field as number];
      if (key) this.ownerOnly.set(source, { ...this.ownerOnly.get(source), [key]: value });
      else this.ownerOnly.delete(source);
    }
  }

  private own(owned: NonNullable<StampExtras["owned"]>): void {
    const { game, bodyFor, guard, released } = this.setting;
    const before = this.owned;
    const kept = new Set(owned);
    for (const [index, old] of before.entries()) if (old && !kept.has(index)) released(old);
    this.stepper.setEntities([]);
    this.owned = owned.map((entry) => {
      if (typeof entry === "number") return before[entry];
      const [type, id, [...given], isOther = false] = entry;
      // Code is generated for each such list, so entities that come and go share one.
      const isSame = JSON.stringify(given) === JSON.stringify(this.deliveries[type]);
      const deliveries = isSame ? this.deliveries[type] : (this.deliveries[type] = given);
      const layout = game.layouts[type];
      let entity: PredictedEntity | undefined;
      guard(
        () =>
          (entity = new PredictedEntity(layout, id, deliveries, isOther, bodyFor(layout.name, id), this.limits[type])),
      );
      return entity;
    });
  }
}
