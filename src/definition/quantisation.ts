// How the numbers of a streamed type become whole steps. Both sides and stored replays depend on this arithmetic.

/** The `stream` option of `track`. */
export interface StreamSpec<Field extends string = string> {
  /** Positions are rounded to this many world units, such as 0.002 in metres or 0.25 in pixels. */
  resolution: number;
  /** How far off an entity may be drawn, for each unit of its distance. Far ones are then sent less often. 0 by default. */
  tolerance?: number;
  /** What other numbers are rounded to. By default a turn or loop has 4,096 steps, and a unit of anything else 1,024. */
  fields?: [Field] extends [never] ? Record<string, never> : { [Name in Field]?: number };
}

export const STEPS_PER_TURN = 4096;
export const STEPS_PER_UNIT = 1024;

/**
 * NaN and -0 give 0, and Infinity stays. Past 2^48 steps, scaling a value and back would no longer give the same step,
 * so it keeps seven digits.
 */
export const toSteps = (steps: number): number =>
  Math.abs(steps) < 2 ** 48 ? Math.floor(steps + 0.5) : Math.fround(steps) || 0;

/** The columns of a streamed type, as far as quantising needs them. */
export interface Quantised {
  /** For each number, the steps in one unit of the field as the game holds it. */
  readonly stepsPerUnit: readonly number[];
  readonly scales: readonly number[];
}

/** The step of a number in a row of history. */
export const stepOf = ({ stepsPerUnit, scales }: Quantised, k: number, value: number): number =>
  toSteps(value * (stepsPerUnit[k] / scales[k]));

/** The number that a row of history has for a step. */
export const valueAt = ({ stepsPerUnit, scales }: Quantised, k: number, step: number): number =>
  (step / stepsPerUnit[k] || 0) * scales[k];
