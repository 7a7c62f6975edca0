/** Schema 5's `t.quantized()`. */
export interface Quantised {
  min: number;
  range: number;
  span: number;
  wrap: boolean;
}

/** What the wire does to a float field. */
export type Precision = "exact" | "float32" | "number" | Quantised;

export type Rounder = (value: number) => number;

/** NaN, -0 and a field that was never set all count as 0, on both sides. */
export const orZero: Rounder = (value) => value || 0;

const toFloat32: Rounder = (value) => Math.fround(value) || 0;

/** Schema 2's `"number"`. */
export const toFinite: Rounder = (value) =>
  Number.isFinite(value) ? value + 0 : Math.sign(value) * Number.MAX_SAFE_INTEGER || 0;

/** From schema 3 on, `"number"` is a float32 whenever that is close. */
const toNumber: Rounder = (value) => {
  const single = Math.fround(value);
  return Math.abs(single - value) < 1e-4 ? single + 0 : toFinite(value);
};

/** The function that gives what a client decodes for a value. */
export function rounderFor(precision: Precision): Rounder {
  if (precision === "exact") return orZero;
  if (precision === "float32") return toFloat32;
  if (precision === "number") return toNumber;
  const { min, range, span, wrap } = precision;
  return (value) => {
    let offset = wrap ? (value - min) % range : Math.min(range, Math.max(0, value - min));
    if (offset < 0) offset += range;
    const code = Math.floor((offset / range) * span + 0.5) || 0;
    return min + ((wrap ? code % span : code) / span) * range;
  };
}
