import { type Fields, getField, type Keys, setField } from "../src/shared/access.js";
import type { Frame, Life } from "../src/shared/history.js";
import { type Layout, toHeld } from "../src/shared/layout.js";
import type { Picture } from "../src/shared/picture.js";
import { rounderFor } from "../src/shared/precision.js";
import { blendRows } from "../src/shared/sampling.js";
import type { Delivery } from "../src/shared/stamp.js";
import { type Steppable, type StepSetting, stepBody } from "../src/shared/step.js";
import { Smoothing } from "./smoothing.js";

/** The predicted fields, in the definition's order. */
export type Values = readonly unknown[];

/** A step this long, and this many times the one before, is a wrap round the screen or the like. */
const JUMP = 6;
const JUMP_RATIO = 8;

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
function plainBody(predicted: readonly Keys[], deliveries: readonly Delivery[]): object {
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
  readonly smoothing: Smoothing;
  life: Life | undefined;
  /** The state one tick before the newest. The drawn one lies between them. */
  private before: Values = [];
  private lastMove = 0;
  /** For each tracked number and held value, its place among the predicted fields, or -1. */
  private readonly numberPlaces: number[];
  private readonly heldPlaces: number[];
  private readonly rows: Float64Array[];

  constructor(
    readonly layout: Layout,
    readonly id: string,
    readonly deliveries: readonly Delivery[],
    private readonly ownBody: object | undefined,
  ) {
    const placeOf = (keys: Keys) => layout.predicted.findIndex((other) => `${other}` === `${keys}`);
    this.body = ownBody ?? plainBody(layout.predicted, deliveries);
    this.smoothing = new Smoothing(layout);
    this.numberPlaces = layout.numbers.map(placeOf);
    this.heldPlaces = layout.held.map(placeOf);
    this.rows = [0, 1].map(() => new Float64Array(layout.stride));
  }

  /** Takes in a frame's entity, and returns its predicted fields. */
  observe(life: Life): Values {
    const { predicted } = this.layout;
    this.life = life;
    if (!this.ownBody) copyUnpredicted(this.body as Fields, life.entity as Fields, predicted);
    return predicted.map((keys, k) =>
      toHeld((k in this.exact ? this.exact[k] : getField(life.entity, keys)) as number),
    );
  }

  adopt(values: Values): void {
    for (const [k, keys] of this.layout.predicted.entries()) setField(this.body, keys, values[k]);
    this.states = [values];
    this.before = values;
  }

  step(input: unknown, setting: StepSetting): void {
    const { predicted, dimensions, spec } = this.layout;
    this.before = this.states[this.states.length - 1];
    try {
      stepBody(this, input, setting);
    } finally {
      this.states.push(predicted.map((keys) => toHeld(getField(this.body, keys) as number)));
    }
    const [from, to] = this.endRows();
    let squared = 0;
    for (let k = 0; k < dimensions; k++) squared += (to[k] - from[k]) ** 2;
    const move = Math.sqrt(squared);
    if (move > (spec.teleportDistance ?? Math.max(JUMP, JUMP_RATIO * this.lastMove))) {
      this.before = this.states[this.states.length - 1];
    }
    this.lastMove = move;
  }

  /** The tracked numbers, `progress` of the way through the last tick. Those not predicted are `base`'s, or 0. */
  pose(progress: number, base?: Float64Array): Float64Array {
    const [from, to] = this.endRows(base);
    const row = new Float64Array(this.layout.stride);
    blendRows(this.layout, from, to, 0, progress, row);
    return row;
  }

  /** Held fields that are not predicted are the newest frame's, so one's own health and the like come soonest. */
  draw(target: Fields, picture: Picture, progress: number, elapsedMs: number): void {
    const { layout, states } = this;
    const { index, stride, held } = layout;
    const life = this.life as Life;
    const newest = picture.history.newest as Frame;
    const base = newest.rows[index].slice(life.slot * stride, (life.slot + 1) * stride);
    if (picture.has(life)) picture.sample(life, base);
    const row = this.pose(progress, base);
    this.smoothing.apply(row, elapsedMs);
    const heldRow = this.heldPlaces.map((place, k) =>
      place < 0 ? newest.held[index][life.slot * held.length + k] : states[states.length - 1][place],
    );
    layout.write(target, row, 0, heldRow, 0);
  }

  private endRows(base?: Float64Array): Float64Array[] {
    const { numberPlaces, deliveries, layout, rows, before, states } = this;
    const after = states[states.length - 1];
    numberPlaces.forEach((place, k) => {
      const scale = deliveries[place] === "body" ? 1 : layout.scales[k];
      rows[0][k] = (place < 0 ? base?.[k] : (before[place] as number) * scale) || 0;
      rows[1][k] = (place < 0 ? base?.[k] : (after[place] as number) * scale) || 0;
    });
    return rows;
  }
}
