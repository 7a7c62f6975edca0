import { type Fields, getField, type Keys, setField } from "../../src/definition/access.js";
import { type TrackedType, toHeld } from "../../src/definition/tracked-type.js";
import type { Frame, Life } from "../../src/history/history.js";
import { lengthOf, Motion, type MotionLimits } from "../../src/history/motion.js";
import type { Picture } from "../../src/history/picture.js";
import { ErrorFade, keptAfter } from "../../src/prediction/error-fade.js";
import { placesOf, poseBehind, readValues, rowOf, type Steppable, type Values } from "../../src/prediction/pose.js";
import type { InputWords } from "../../src/wire/input-codec.js";
import { rounderFor } from "../../src/wire/precision.js";
import type { FieldEncoding } from "../../src/wire/stamp.js";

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
  for (const key in { ...body, ...(entity.toJSON?.() ?? entity) }) {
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

/** What a tick needs of an entity, or of a copy of one. */
export type Driven = Steppable & Pick<PredictedEntity, "isOther" | "words" | "earlier" | "states">;

/** One entity that this client predicts. */
export class PredictedEntity implements Steppable {
  readonly body: object;
  /** After the last acknowledged input, and then after each pending one. Empty until `adopt`. */
  states: Values[] = [];
  /** The last few states before those. */
  earlier: Values[] = [];
  /** The predicted fields that come with stamps, as the server last sent them. */
  readonly exact: unknown[] = [];
  /** For another's shared entity, the input to repeat, if it has one. */
  words: InputWords | undefined;
  life: Life | undefined;
  /** The last that it was drawn over. A rider is where this has its parent. */
  picture: Picture | undefined;
  /** The time of the last frame in which it was predicted. */
  observedMs = 0;
  /** Whether the newest step was a jump, and so is not blended. */
  newestJumps = false;
  /** The state one tick before the newest. The drawn one lies between them. */
  private before: Values = [];
  private readonly fade: ErrorFade;
  private readonly motion: Motion;
  /** The numbers of the newest input, and of the last whose step was a jump. */
  private newest = -1;
  private jumpedAt = -1;
  private readonly heldPlaces: number[];
  private readonly rows: Float64Array[];
  private readonly move: Float64Array;
  private ownerOnly: object | undefined;

  constructor(
    readonly layout: TrackedType,
    readonly id: string,
    readonly deliveries: readonly FieldEncoding[],
    readonly isOther: boolean,
    readonly ownBody: object | undefined,
    limits: MotionLimits,
  ) {
    this.body = ownBody ?? plainBody(layout.predicted, deliveries);
    this.fade = new ErrorFade(layout);
    this.motion = new Motion(limits, true);
    this.heldPlaces = placesOf(layout, layout.held);
    this.rows = [0, 1].map(() => new Float64Array(layout.stride));
    this.move = new Float64Array(layout.dimensions);
  }

  /** Takes in a frame's entity, and returns its predicted fields. */
  observe(life: Life, frame: Frame, ownerOnly: object | undefined): Values {
    this.life = life;
    this.observedMs = frame.timeMs;
    this.ownerOnly = ownerOnly;
    if (!this.ownBody) this.fill(this.body);
    return this.layout.predicted.map((keys, k) =>
      toHeld((k in this.exact ? this.exact[k] : getField(life.entity, keys)) as number),
    );
  }

  adopt(values: Values): void {
    this.states = [values];
    this.before = values;
    this.write(this.body, values);
  }

  /** A plain body in the newest state, to try a step on. */
  copy(): Driven {
    const { layout, id, deliveries, isOther, words, earlier, states } = this;
    const body = plainBody(layout.predicted, deliveries);
    this.fill(body);
    this.write(body, readValues(this));
    return { layout, id, body, deliveries, isOther, words, earlier, states };
  }

  /** Call after each tick, new or replayed. `peek` gives the likeliest state after the next one, if it can. */
  record(number: number, tickMs: number, peek: (entity: PredictedEntity) => Values | undefined): void {
    const { states, motion } = this;
    const before = states[states.length - 1];
    // Should the game's code throw, there is still a state for each input.
    states.push((this.before = before));
    const after = (states[states.length - 1] = readValues(this));
    const move = this.moveBetween(before, after);
    let jumps: boolean;
    if (number < this.newest) jumps = motion.isBeyond(lengthOf(move), tickMs);
    else if (number === this.newest) jumps = motion.revise(move, this.newestJumps);
    else {
      jumps = motion.add(move, tickMs);
      // One more step tells a start from a jump, without waiting.
      const next = jumps && motion.inDoubt && peek(this);
      if (next && motion.carriesOn(this.moveBetween(after, next))) jumps = false;
    }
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
    return poseBehind(this, [this.before, this.states[this.states.length - 1]], 1 - progress, base, this.picture);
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

  private fill(body: object): void {
    copyUnpredicted(body as Fields, (this.life as Life).entity as Fields, this.layout.predicted);
    Object.assign(body, this.ownerOnly);
  }

  private write(body: object, values: Values): void {
    for (const [k, keys] of this.layout.predicted.entries()) setField(body, keys, values[k]);
  }

  /** It lasts until the next call. */
  private moveBetween(before: Values, after: Values): Float64Array {
    const { move, rows, picture } = this;
    const from = rowOf(this, before, undefined, picture, rows[0]);
    const to = rowOf(this, after, undefined, picture, rows[1]);
    for (let k = 0; k < move.length; k++) move[k] = to[k] - from[k];
    return move;
  }
}
