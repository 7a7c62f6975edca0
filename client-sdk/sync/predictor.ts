import { hashText, mix } from "../../src/base/hash.js";
import { snapshotJson } from "../../src/base/snapshot-json.js";
import type { Fields } from "../../src/definition/access.js";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { Frame, History } from "../../src/history/history.js";
import { limitsOf, type MotionLimits } from "../../src/history/motion.js";
import { Picture, viewAt } from "../../src/history/picture.js";
import type { EffectLog } from "../../src/prediction/effects.js";
import { placeOwn, readValues, trailTicks, type Values } from "../../src/prediction/pose.js";
import {
  type PredictedAction,
  type StepSetting,
  sourceOf,
  stepBody,
  stepWorld,
  type World,
  worldOf,
} from "../../src/prediction/step.js";
import { countDue } from "../../src/prediction/timed-inputs.js";
import type { InputCodec, InputWords } from "../../src/wire/input-codec.js";
import type { Stamp, StampExtras } from "../../src/wire/stamp.js";
import type { View } from "../../src/wire/view.js";
import { type Driven, PredictedEntity } from "./predicted-entity.js";

/** The server disagreed with a prediction. It names the first field that differs. */
export interface Correction {
  readonly type: string;
  readonly id: string;
  readonly field: string;
  readonly predicted: unknown;
  readonly actual: unknown;
}

/** What prediction needs from the connection. */
export interface PredictorSetting {
  readonly game: NetcodeDefinition;
  readonly seed: number;
  readonly roomId: string;
  readonly effects: EffectLog;
  readonly context: unknown;
  /** The game's own object for `step` to work on, if it has one. */
  bodyFor(type: string, id: string): object | undefined;
  /** Runs the game's code, and reports what it throws. */
  guard(run: () => void): void;
  /** Tells of a fault that passes by itself, and so must not make `update` throw. */
  notice(error: unknown): void;
  released(entity: PredictedEntity): void;
  /** `isGuess` if other players' inputs are being guessed, which explains any number of corrections. */
  corrected(correction: Correction, isGuess: boolean): void;
}

const differs = (actual: unknown, predicted: unknown, tolerance: number) =>
  actual !== predicted && !(typeof actual === "number" && Math.abs(actual - (predicted as number)) <= tolerance);

interface Pending {
  /** The input's number. */
  readonly tick: number;
  readonly words: InputWords;
  readonly view: View;
  readonly screen: Picture;
  readonly behindTicks: number;
  readonly actions: readonly PredictedAction[];
}

/** Steps this client's entities, and the shared ones near them, ahead of the server, and replays its inputs when the server disagrees. */
export class Predictor {
  /** Those that the newest frame has, out of all that the server says to predict. */
  entities: PredictedEntity[] = [];
  /** One whose body could not be made is undefined, and is drawn as a remote one. */
  private owned: (PredictedEntity | undefined)[] = [];
  private readonly limits: MotionLimits[];
  readonly pending: Pending[] = [];
  /** Until an input is acknowledged, the server steps neutral ones that the client cannot know of. */
  private inStep = false;
  /** By `sourceOf`, the `ownerOnly` fields of this client's entities. */
  readonly ownerOnly = new Map<string, Fields>();
  /** For the next input. */
  private actions: PredictedAction[] = [];
  /** The time that `step` is told, less a tick for each input. The server says. */
  private baseMs: number | undefined;
  /** Whether a step has raised an effect or asked where its entity was drawn. */
  private isAimed = false;
  /**
   * Ticks are counted by this client's inputs: those of the newest frame and the newest state. With shared prediction
   * the room's ticks do not wait for a late input, so the frame may lie past the last one that was acknowledged.
   */
  private frameTick: number;
  private tick: number;
  /** The room's own count of ticks, less this one. It is 0 without shared prediction. */
  private roomTicks = 0;
  /** The inputs that no predicted tick has dealt with, the last one used, and the last one acknowledged. */
  private waiting: Pending[] = [];
  private last: Pending | undefined;
  private settled: Pending | undefined;
  private world: World = {};

  /** `acknowledged` is the number of the last input that the server has dealt with. */
  constructor(
    private readonly setting: PredictorSetting,
    private readonly history: History,
    public acknowledged: number,
  ) {
    this.limits = setting.game.layouts.map(limitsOf);
    this.frameTick = this.tick = acknowledged;
  }

  /** The number of the last input. */
  get sent(): number {
    return this.acknowledged + this.pending.length;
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
    const pending = { tick: this.sent + 1, words, view, screen, behindTicks, actions: this.actions.splice(0) };
    this.pending.push(pending);
    this.waiting.push(pending);
    this.setting.effects.redo(Infinity, Infinity, () => {
      this.isAimed = false;
      this.simulate();
      send(this.isAimed);
    });
  }

  /** `progress` is how far through the last tick entities are being drawn. */
  reconcile({ inputs, extras = {} }: Stamp, frame: Frame, progress: number): void {
    const { effects, guard, game } = this.setting;
    const acknowledged = this.pending.splice(0, inputs);
    this.acknowledged += acknowledged.length;
    this.settled = acknowledged.at(-1) ?? this.settled;
    this.learn(extras);
    this.baseMs = extras.stepTimeMs ?? this.baseMs ?? frame.timeMs - this.acknowledged * game.tickMs;

    const [roomTick, ahead] = extras.shared ?? [this.acknowledged, 0];
    const count = roomTick - this.roomTicks - this.frameTick;
    const first = this.frameTick + 1;
    const frameTick = (this.frameTick = this.acknowledged + Math.max(0, ahead));
    const hasShifted = ahead > 0 || roomTick - frameTick !== this.roomTicks;
    this.roomTicks = roomTick - frameTick;
    let mustReplay = hasShifted || extras.stepTimeMs !== undefined || (game.shares && !!(extras.owned ?? extras.held));
    const checks = this.owned.flatMap((entity) => {
      const life = entity && this.history.tables[entity.layout.index].lifeAt(entity.id, frame.number);
      if (!life) return [];
      const { layout, id, states } = entity;
      const isNewLife = life !== entity.life;
      const actual = entity.observe(life, frame, this.ownerOnly.get(sourceOf(layout.name, id)));
      const passed = states.splice(0, Math.min(count, states.length - 1));
      entity.earlier = isNewLife ? [] : [...entity.earlier, ...passed].slice(-trailTicks(game.tickMs));
      // A client that has fallen behind the room has no prediction for this frame.
      const predicted = passed.length === count ? states[0] : undefined;
      const field = actual.findIndex((value, k) => differs(value, predicted?.[k], layout.tolerances[k]));
      if (field >= 0 && predicted && !isNewLife && this.inStep) {
        const name = layout.predicted[field].join(".");
        const correction = { type: layout.name, id, field: name, predicted: predicted[field], actual: actual[field] };
        this.setting.corrected(
          correction,
          this.owned.some((other) => other?.words),
        );
      }
      mustReplay ||= field >= 0 || isNewLife;
      return { entity, actual, snaps: isNewLife && (field >= 0 || states.length === 0) };
    });
    this.inStep ||= acknowledged.length > 0;
    this.entities = checks.map(({ entity }) => entity);
    if (game.step) this.world = worldOf(game, this.entities);

    effects.redo(0, mustReplay ? Infinity : frameTick, () => {
      for (const [number, source, name, data] of extras.effects ?? [])
        effects.raise(Math.min(number, frameTick), name, data ?? undefined, source);
      if (!mustReplay) return;
      // Entities may touch, so all go back together.
      const drawn = checks.map(({ entity, snaps }) => (snaps ? undefined : entity.pose(progress)));
      for (const { entity, actual } of checks) guard(() => entity.adopt(actual));
      [this.tick, this.waiting, this.last] = [frameTick, [...this.pending], this.settled];
      while (this.tick < this.sent) this.simulate();
      for (const [index, { entity }] of checks.entries()) entity.smooth(drawn[index], progress, first + this.roomTicks);
    });
    effects.confirm(frameTick);
  }

  /** Whether an effect is that of one of this client's own entities. */
  owns(source: string): boolean {
    return (
      !this.setting.game.shares ||
      this.entities.some(({ layout, id, isOther }) => !isOther && sourceOf(layout.name, id) === source)
    );
  }

  /** Lets go of every entity, and cancels effects that will never be confirmed. */
  close(): void {
    this.own([]);
    this.setting.effects.redo(0, Infinity, () => {});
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
    this.entities = [];
    this.owned = owned.map((entry) => {
      if (typeof entry === "number") return before[entry];
      const [type, id, deliveries, isOther = false] = entry;
      const layout = game.layouts[type];
      let entity: PredictedEntity | undefined;
      guard(
        () =>
          (entity = new PredictedEntity(layout, id, deliveries, isOther, bodyFor(layout.name, id), this.limits[type])),
      );
      return entity;
    });
  }

  /** Predicts the next tick, with the input that the server will use if all that are on their way reach it by then. */
  private simulate(): void {
    const { history, entities, waiting } = this;
    const { game, seed, roomId, context, effects, guard } = this.setting;
    const codec = game.codec as InputCodec<unknown>;
    const tick = ++this.tick;
    const roomTick = tick + this.roomTicks;
    const held = codec.repeat(this.last?.words ?? codec.initial);
    const due = waiting.splice(0, countDue(waiting, tick, held, codec.buttons));
    const taken = due.at(-1);
    const view = (this.last = taken ?? this.last)?.view;
    let picture: Picture | undefined;
    const step: StepSetting = {
      dt: game.tickMs / 1000,
      seed: mix(game.shares ? hashText(roomId) : seed, roomTick),
      timeMs: (this.baseMs as number) + roomTick * game.tickMs,
      context,
      actions: due.flatMap(({ actions }) => actions),
      behindTicks: taken?.behindTicks ?? 0,
      picture: () => (picture ??= new Picture(history, view && history.frame(view.frame) ? view : viewAt(history, 0))),
      screen: taken && (() => taken.screen),
      trailOf: (entity) => {
        const { isOther, earlier, states } = entity as Driven;
        this.isAimed ||= !isOther;
        return [...earlier, ...states];
      },
      effect: (type, id, name, data) => {
        const source = sourceOf(type, id);
        this.isAimed ||= this.owns(source);
        effects.raise(tick, name, snapshotJson(data) ?? undefined, source);
      },
    };
    const words = taken?.words ?? held;
    guard(() =>
      placeOwn(
        entities.filter(({ isOther }) => !isOther),
        step.picture,
      ),
    );
    this.stepAll(entities, this.world, words, step);

    let copies: Driven[] | undefined;
    const peek = (entity: PredictedEntity): Values | undefined => {
      // A game's own body cannot be copied.
      const copied = entity.layout.isShared ? entities.filter(({ layout }) => layout.isShared) : [entity];
      if (copied.some(({ ownBody }) => ownBody)) return undefined;
      if (!copies?.some(({ states }) => states === entity.states)) {
        copies = copied.map((one) => one.copy());
        const quiet = { ...step, timeMs: step.timeMs + game.tickMs, actions: [], effect() {} };
        this.stepAll(copies, entity.layout.isShared ? worldOf(game, copies) : undefined, codec.repeat(words), quiet);
      }
      return readValues(copies[copied.indexOf(entity)]);
    };
    for (const entity of entities) guard(() => entity.record(roomTick, game.tickMs, peek));
  }

  private stepAll(entities: readonly Driven[], world: World | undefined, own: InputWords, step: StepSetting): void {
    const { game, guard } = this.setting;
    for (const entity of entities) {
      const words = entity.isOther ? entity.words : own;
      const setting = entity.isOther ? { ...step, actions: [], behindTicks: 0 } : step;
      if (words) guard(() => stepBody(entity, game.codec?.decode(words), setting));
    }
    if (world && entities.length > 0) guard(() => stepWorld(game, world, entities, step));
  }
}
