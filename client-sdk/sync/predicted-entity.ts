import { type Fields, getField, type Keys, setField } from "../../src/definition/access.js";
import { type TrackedType, toHeld } from "../../src/definition/tracked-type.js";
import type { Frame, Life } from "../../src/history/history.js";
import { lengthOf, Motion, type MotionLimits } from "../../src/history/motion.js";
import { blendRows } from "../../src/history/sampling.js";
import { ErrorFade, keptAfter } from "../../src/prediction/error-fade.js";
import { type Steppable, type StepSetting, stepBody } from "../../src/prediction/step.js";
import { rounderFor } from "../../src/wire/precision.js";
import type { FieldEncoding } from "../../src/wire/stamp.js";

/** The predicted fields, in the definition's order. */
export type Values = readonly unknown[];

type Decoded = Fields & Partial<Map<string, Decoded>> & { toJSON?(): object };

/** So that nothing a `step` does can reach the room's state. */
function plainCopy(value: Decoded | undefined): unknown {
  if (!value?.toJSON) return value;
  if (value.set) return new Map([...(value as Map<string, Decoded>)].map(([key, item]) => [key, plainCopy(item)]));
  if (value.forEach) return Array.from((value as Map<string, Decoded>).values(), plainCopy);
  return Object.fromEntries(Object.keys(value.toJSON()).map((key) => [key, plainCopy(value[key] as Decoded)]));
}

/** Gives a plain body the fields that `step` only reads, from the decoded entity. */
function copyUnpredicted(body: Fields, entity: Fields & { toJSON?(): object }, predicted: readonly Keys[]): void {
  for (const key in { ...body, ...entity.toJSON?.() }) {
    const below = predicted.filter(([first]) => first === key).map((keys) => keys.slice(1));
    if (below.length === 0) body[key] = plainCopy(entity[key] as Decoded);
    else if (below[0].length > 0) copyUnpredicted((body[key] ??= {}) as Fields, (entity[key] ?? {}) as Fields, below);
  }
}

/** Schema 5's quantised fields snap as they are assigned, so the copy's must too. */
function plainBody(predicted: readonly Keys[], deliveries: readonly FieldEncoding[]): object {
  const body = {};
  predicted.forEach((keys, k) => {
    const delivery = deliveries[k];
    if (typeof delivery !== "object") return;
    const round = rounderFor(delivery);
    let value = 0;
    setField(body, keys, value);
    Object.defineProperty(getField(body, keys.slice(0, -1)), keys[keys.length - 1], {
      get: () => value,
      set: (next: number) => {
        value = round(next);
      },
    });
  });
  return body;
}

/** One entity that this client predicts. */
export class PredictedEntity implements Steppable {
  readonly body: object;
  /** After the last acknowledged input, and then after each pending one. Empty until `adopt`. */
  states: Values[] = [];
  /** The owner-only fields, as the server last sent them. */
  readonly exact: unknown[] = [];
  life: Life | undefined;
  /** The time of the last frame in which it was predicted. */
  observedMs = 0;
  /** The state one tick before the newest. The drawn one lies between them. */
  private before: Values = [];
  private readonly fade: ErrorFade;
  private readonly motion: Motion;
  /** The numbers of the newest input, and of the last whose step was a jump. */
  private newest = -1;
  private jumpedAt = -1;
  private newestJumps = false;
  /** For each tracked number and held value, its place among the predicted fields, or -1. */
  private readonly numberPlaces: number[];
  private readonly heldPlaces: number[];
  private readonly rows: Float64Array[];
  private readonly move: Float64Array;

  constructor(
    readonly layout: TrackedType,
    readonly id: string,
    readonly deliveries: readonly FieldEncoding[],
    private readonly ownBody: object | undefined,
    limits: MotionLimits,
  ) {
    const placeOf = (keys: Keys) => layout.predicted.findIndex((other) => `${other}` === `${keys}`);
    this.body = ownBody ?? plainBody(layout.predicted, deliveries);
    this.fade = new ErrorFade(layout);
    this.motion = new Motion(limits, true);
    this.numberPlaces = layout.numbers.map(placeOf);
    this.heldPlaces = layout.held.map(placeOf);
    this.rows = [0, 1].map(() => new Float64Array(layout.stride));
    this.move = new Float64Array(layout.dimensions);
  }

  /** Takes in a frame's entity, and returns its predicted fields. */
  observe(life: Life, frame: Frame): Values {
    const { predicted } = this.layout;
    this.life = life;
    this.observedMs = frame.timeMs;
    if (!this.ownBody) copyUnpredicted(this.body as Fields, life.entity as Fields, predicted);
    return predicted.map((keys, k) =>
      toHeld((k in this.exact ? this.exact[k] : getField(life.entity, keys)) as number),
    );
  }

  adopt(values: Values): void {
    this.states = [values];
    this.before = values;
    this.write(this.body, values);
  }

  /** Steps a new input, or replays an earlier one. `following` gives the input that is likeliest to come next. */
  step(number: number, input: unknown, setting: StepSetting, following: () => unknown): void {
    const { states, motion } = this;
    const before = states[states.length - 1];
    // Should the game's code throw, there is still a state for each input.
    states.push((this.before = before));
    try {
      stepBody(this, input, setting);
    } finally {
      states[states.length - 1] = this.read(this.body);
    }
    const after = states[states.length - 1];
    const move = this.moveBetween(before, after);
    const spanMs = setting.dt * 1000;
    let jumps: boolean;
    if (number < this.newest) jumps = motion.isBeyond(lengthOf(move), spanMs);
    else if (number === this.newest) jumps = motion.revise(move, this.newestJumps);
    else jumps = motion.add(move, spanMs) && !(motion.inDoubt && this.wouldCarryOn(after, following(), setting));
    if (number >= this.newest) [this.newest, this.newestJumps] = [number, jumps];
    if (!jumps) return;
    this.before = after;
    this.jumpedAt = Math.max(this.jumpedAt, number);
  }

  /** Fades out the change from `was`, the pose before the inputs from number `first` on were replayed. */
  smooth(was: Float64Array | undefined, progress: number, first: number): void {
    const { fade, motion, layout } = this;
    if (was) fade.absorb(was, this.pose(progress));
    // If a wrap round the screen has moved to another tick, the error is the width of the screen.
    const spansJump = this.jumpedAt >= first && motion.isBeyond(lengthOf(fade.error.subarray(0, layout.dimensions)), 0);
    if (!was || spansJump) fade.clear();
  }

  /** The tracked numbers, `progress` of the way through the last tick. Those not predicted are `base`'s, or 0. */
  pose(progress: number, base?: Float64Array): Float64Array {
    const [from, to] = this.endRows(this.before, this.states[this.states.length - 1], base);
    const row = new Float64Array(this.layout.stride);
    blendRows(this.layout, from, to, 0, progress, row);
    return row;
  }

  /** The numbers to draw. Call it each render frame, whether or not they are used. */
  numbers(progress: number, base: Float64Array, elapsedMs: number): Float64Array {
    const row = this.pose(progress, base);
    this.fade.apply(row, keptAfter(elapsedMs));
    return row;
  }

  /** Held fields that are not predicted are the newest frame's, so one's own health and the like come soonest. */
  held(newest: Frame): unknown[] {
    const { index, held } = this.layout;
    const at = (this.life as Life).slot * held.length;
    const state = this.states[this.states.length - 1];
    return this.heldPlaces.map((place, k) => (place < 0 ? newest.held[index][at + k] : state[place]));
  }

  /** Tells a start from a jump without waiting, by stepping a copy once more. A game's own body cannot be copied. */
  private wouldCarryOn(state: Values, input: unknown, setting: StepSetting): boolean {
    const { layout, id, deliveries } = this;
    if (this.ownBody) return false;
    const body = plainBody(layout.predicted, deliveries);
    copyUnpredicted(body as Fields, (this.life as Life).entity as Fields, layout.predicted);
    this.write(body, state);
    stepBody({ layout, id, body, deliveries }, input, { ...setting, effect() {} });
    return this.motion.carriesOn(this.moveBetween(state, this.read(body)));
  }

  private write(body: object, values: Values): void {
    for (const [k, keys] of this.layout.predicted.entries()) setField(body, keys, values[k]);
  }

  private read(body: object): Values {
    return this.layout.predicted.map((keys) => toHeld(getField(body, keys) as number));
  }

  private moveBetween(before: Values, after: Values): Float64Array {
    const [from, to] = this.endRows(before, after);
    for (let k = 0; k < this.move.length; k++) this.move[k] = to[k] - from[k];
    return this.move;
  }

  private endRows(before: Values, after: Values, base?: Float64Array): Float64Array[] {
    const { numberPlaces, deliveries, layout, rows } = this;
    numberPlaces.forEach((place, k) => {
      const scale = deliveries[place] === "body" ? 1 : layout.scales[k];
      rows[0][k] = (place < 0 ? base?.[k] : (before[place] as number) * scale) || 0;
      rows[1][k] = (place < 0 ? base?.[k] : (after[place] as number) * scale) || 0;
    });
    return rows;
  }
}
