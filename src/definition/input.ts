import type { InputField } from "../wire/input-field.js";

/** The values that `step` receives for an input definition. */
export type InputOf<Spec> = { [Name in keyof Spec]: Spec[Name] extends InputField<infer Value> ? Value : never };

/** Where `value` lies from 0 to 1, or NaN if it is not finite. */
const unit = (value: unknown, min: number, max: number) =>
  Number.isFinite(Number(value)) ? Math.min(1, Math.max(0, (Number(value) - min) / (max - min))) : Number.NaN;

/** A stick or a pair of keys, from -1 to 1, in one byte. -1, 0 and 1 are exact. */
export function axis(): InputField<number> {
  return {
    description: "axis",
    maxCode: 254,
    initial: 127,
    encode: (value) => Math.round(unit(value, -1, 1) * 254),
    decode: (code) => (code - 127) / 127,
  };
}

/** A direction in two bytes. It arrives from -π up to π, or in degrees from 0 up to 360. */
export function angle({ degrees = false } = {}): InputField<number> {
  const step = (degrees ? 360 : 2 * Math.PI) / 65536;
  return {
    description: degrees ? "degrees" : "angle",
    maxCode: 65535,
    initial: 0,
    holds: true,
    encode: (value) => ((Math.round(Number(value) / step) % 65536) + 65536) % 65536,
    decode: (code) => (degrees || code < 32768 ? code : code - 65536) * step,
  };
}

/** A number between two limits in two bytes, such as a pitch or a cursor. The ends and the middle are exact. */
export function range(min: number, max: number): InputField<number> {
  if (!(min < max && Number.isFinite(max - min)))
    throw new Error(`range(${min}, ${max}): give two limits, lower first.`);
  const encode = (value: unknown) => Math.round(unit(value, min, max) * 65534);
  return {
    description: `range ${min} ${max}`,
    maxCode: 65534,
    initial: encode(0),
    holds: true,
    encode,
    decode: (code) => min + (code / 65534) * (max - min),
  };
}

/**
 * A whole number between two limits, such as a slot or a tile, in one byte if there are up to 256 and otherwise two.
 * A neutral input has the one nearest to 0, or with `holds` the last one given.
 */
export function integer(min: number, max: number, { holds = false } = {}): InputField<number> {
  if (!(Number.isSafeInteger(min) && Number.isSafeInteger(max) && min < max && max - min <= 65535))
    throw new Error(`integer(${min}, ${max}): give two whole numbers, lower first and at most 65,535 apart.`);
  const encode = (value: unknown) => Math.round(unit(value, min, max) * (max - min));
  return {
    description: `integer ${min} ${max} ${holds}`,
    maxCode: max - min,
    initial: encode(0),
    holds,
    encode,
    decode: (code) => min + code,
  };
}

/** A key or button, in one bit. With `once` it is true for one tick per press, and is never repeated. */
export function button({ once = false } = {}): InputField<boolean> {
  return {
    description: once ? "press" : "button",
    maxCode: 1,
    initial: 0,
    button: once ? "once" : "held",
    encode: (value) => (value ? 1 : 0),
    decode: (code) => code === 1,
  };
}

/** One of up to 256 values. A neutral input has the first, or with `holds` the last one chosen. */
export function choice<Values extends readonly (string | number | boolean | object | null | undefined)[]>(
  values: readonly [...Values],
  { holds = false } = {},
): InputField<Values[number]> {
  if (values.length < 1 || values.length > 256) throw new Error("choice(): give 1 to 256 values.");
  return {
    description: JSON.stringify([values, holds]),
    maxCode: values.length - 1,
    initial: 0,
    holds,
    encode: (value) => (values.includes(value as never) ? values.indexOf(value as never) : Number.NaN),
    decode: (code) => values[code],
  };
}
