import { mix } from "../../src/base/hash.js";
import { snapshotJson } from "../../src/base/snapshot-json.js";
import type { Fields } from "../../src/definition/access.js";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { Frame, History } from "../../src/history/history.js";
import { limitsOf, type MotionLimits } from "../../src/history/motion.js";
import { Picture, viewAt } from "../../src/history/picture.js";
import type { EffectLog } from "../../src/prediction/effects.js";
import { placeOwn, readValues, trailTicks, type Values } from "../../src/prediction/pose.js";
import { type PredictedAction, type StepSetting, sourceOf, stepBody } from "../../src/prediction/step.js";
import type { InputCodec, InputWords } from "../../src/wire/input-codec.js";
import type { Stamp, StampExtras } from "../../src/wire/stamp.js";
import type { View } from "../../src/wire/view.js";
import { PredictedEntity } from "./predicted-entity.js";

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
  readonly effects: EffectLog;
  readonly context: unknown;
  /** The game's own object for `step` to work on, if it has one. */
  bodyFor(type: string, id: string): object | undefined;
  /** Runs the game's code, and reports what it throws. */
  guard(run: () => void): void;
  /** Tells of a fault that passes by itself, and so must not make `update` throw. */
  notice(error: unknown): void;
  released(entity: PredictedEntity): void;
  corrected(correction: Correction): void;
}

interface Pending {
  readonly number: number;
  readonly words: InputWords;
  readonly view: View;
  readonly screen: Picture;
  readonly behindTicks: number;
  readonly actions: readonly PredictedAction[];
}

/** Steps this client's entities ahead of the server, and replays its inputs when the server disagrees. */
export class Predictor {
  /** Those that the newest frame has, out of all that the server says are this client's. */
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

  /** `acknowledged` is the number of the last input that the server has dealt with. */
  constructor(
    private readonly setting: PredictorSetting,
    private readonly history: History,
    public acknowledged: number,
  ) {
    this.limits = setting.game.layouts.map(limitsOf);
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
    const pending = { number: this.sent + 1, words, view, screen, behindTicks, actions: this.actions.splice(0) };
    this.pending.push(pending);
    this.setting.effects.redo(Infinity, Infinity, () => {
      this.isAimed = false;
      this.simulate(pending);
      send(this.isAimed);
    });
  }

  /** `progress` is how far through the last tick entities are being drawn. */
  reconcile({ inputs, extras = {} }: Stamp, frame: Frame, progress: number): void {
    const { effects, guard, game } = this.setting;
    const first = this.acknowledged + 1;
    const count = this.pending.splice(0, inputs).length;
    this.acknowledged += count;
    if (extras.owned) this.own(extras.owned);
    for (const [index, field, value] of extras.exact ?? []) {
      const entity = this.owned[index];
      if (entity) entity.exact[field] = value;
    }

    for (const [type, id, field, value] of extras.ownerOnly ?? []) {
      const { name, spec } = game.layouts[type];
      const source = sourceOf(name, id);
      const key = spec.ownerOnly?.[field as number];
      if (key) this.ownerOnly.set(source, { ...this.ownerOnly.get(source), [key]: value });
      else this.ownerOnly.delete(source);
    }
    this.baseMs = extras.stepTimeMs ?? this.baseMs ?? frame.timeMs - this.acknowledged * game.tickMs;

    let mustReplay = extras.stepTimeMs !== undefined;
    const checks = this.owned.flatMap((entity) => {
      if (!entity) return [];
      const { layout, id, states } = entity;
      const life = this.history.tables[layout.index].lifeAt(id, frame.number);
      if (!life) return [];
      const isNewLife = life !== entity.life;
      const actual = entity.observe(life, frame, this.ownerOnly.get(sourceOf(layout.name, id)));
      entity.earlier = isNewLife ? [] : [...entity.earlier, ...states.slice(0, count)].slice(-trailTicks(game.tickMs));
      states.splice(0, count);
      const field = actual.findIndex((value, k) => value !== states[0]?.[k]);
      if (field >= 0 && !isNewLife && this.inStep) {
        const name = layout.predicted[field].join(".");
        this.setting.corrected({
          type: layout.name,
          id,
          field: name,
          predicted: states[0][field],
          actual: actual[field],
        });
      }
      mustReplay ||= field >= 0 || isNewLife;
      return { entity, actual, snaps: isNewLife && (field >= 0 || states.length === 0) };
    });
    this.inStep ||= count > 0;
    this.entities = checks.map(({ entity }) => entity);

    effects.redo(first, mustReplay ? Infinity : this.acknowledged, () => {
      for (const [number, source, name, data] of extras.effects ?? [])
        effects.raise(number, name, data ?? undefined, source);
      if (!mustReplay) return;
      // Entities may touch, so all go back together.
      const drawn = checks.map(({ entity, snaps }) => (snaps ? undefined : entity.pose(progress)));
      for (const { entity, actual } of checks) guard(() => entity.adopt(actual));
      for (const pending of this.pending) this.simulate(pending);
      for (const [index, { entity }] of checks.entries()) entity.smooth(drawn[index], progress, first);
    });
    effects.confirm(this.acknowledged);
  }

  /** Lets go of every entity, and cancels effects that will never be confirmed. */
  close(): void {
    this.own([]);
    this.setting.effects.redo(0, Infinity, () => {});
  }

  private own(owned: NonNullable<StampExtras["owned"]>): void {
    const { game, bodyFor, guard, released } = this.setting;
    const olds = this.owned.filter((old) => old !== undefined);
    const before = new Map(olds.map((old) => [JSON.stringify([old.layout.index, old.id, old.deliveries]), old]));
    const kept = owned.map((entry) => before.get(JSON.stringify(entry)));
    const stays = new Set(kept);
    for (const old of olds) if (!stays.has(old)) released(old);
    this.entities = [];
    this.owned = owned.map(([type, id, deliveries], index) => {
      const layout = game.layouts[type];
      let entity = kept[index];
      guard(
        () => (entity ??= new PredictedEntity(layout, id, deliveries, bodyFor(layout.name, id), this.limits[type])),
      );
      return entity;
    });
  }

  private simulate({ number, words, view, screen, behindTicks, actions }: Pending): void {
    const { history, entities } = this;
    const { game, seed, context, effects, guard } = this.setting;
    const codec = game.codec as InputCodec<unknown>;
    let picture: Picture | undefined;
    const step: StepSetting = {
      dt: game.tickMs / 1000,
      seed: mix(seed, number),
      timeMs: (this.baseMs as number) + number * game.tickMs,
      context,
      actions,
      behindTicks,
      picture: () => (picture ??= new Picture(history, history.frame(view.frame) ? view : viewAt(history, 0))),
      screen: () => screen,
      trailOf: (entity) => {
        this.isAimed = true;
        return [...(entity as PredictedEntity).earlier, ...(entity as PredictedEntity).states];
      },
      effect: (type, id, name, data) => {
        this.isAimed = true;
        effects.raise(number, name, snapshotJson(data) ?? undefined, sourceOf(type, id));
      },
    };
    // A game's own body cannot be copied.
    const peek = (entity: PredictedEntity): Values | undefined => {
      if (entity.ownBody) return undefined;
      const copy = entity.copy();
      const quiet = { ...step, timeMs: step.timeMs + game.tickMs, actions: [], effect() {} };
      stepBody(copy, codec.decode(codec.repeat(words)), { ...quiet, trailOf: () => entity.states });
      return readValues(copy);
    };
    const input = codec.decode(words);
    guard(() => placeOwn(entities, step.picture));
    for (const entity of entities) guard(() => stepBody(entity, input, step));
    for (const entity of entities) guard(() => entity.record(number, game.tickMs, peek));
  }
}
