import * as dmath from "./dmath.js";

declare const brand: unique symbol;

/**
 * A fixed-point number: a whole count of 1/65,536ths, held in an ordinary number. Compare with `<` and `===`.
 * Results round towards zero, so a game and its mirror image behave alike.
 */
export type Fixed = number & { readonly [brand]: true };

const SCALE = 65536;
/** 2^47: values reach ±2^31. */
const LIMIT = 140737488355328;
/** 2^52: below it, truncating a floating-point quotient or root gives the exact answer. */
const EXACT = 4503599627370496;

/** Zero. */
export const ZERO = 0 as Fixed;
/** One. */
export const ONE = SCALE as Fixed;
/** π, to the nearest 1/65,536. */
export const PI = 205887 as Fixed;

function checked(count: number, operation: string): Fixed {
  // Adding zero turns -0 into 0.
  if (Math.abs(count) < LIMIT) return (count + 0) as Fixed;
  throw new RangeError(
    `fixed.${operation}: the result, ${count / SCALE}, is not a number within ±2,147,483,648. Check the operands or use larger units.`,
  );
}

/** Catches the usual slip in JavaScript: `fixed.mul(speed, 0.5)`. */
function checkOperands(a: number, b: number, operation: string): void {
  if (Number.isInteger(a) && Number.isInteger(b)) return;
  const wrong = Number.isInteger(a) ? b : a;
  throw new TypeError(`fixed.${operation}: ${wrong} is not a fixed-point number. Convert it with fixed.from.`);
}

function nearest(value: number, operation: string): Fixed {
  return checked(Math.sign(value) * Math.round(Math.abs(value) * SCALE), operation);
}

/** The nearest fixed-point number. */
export const from = (value: number): Fixed => nearest(value, "from");
/** The same value as an ordinary number, exactly. */
export const toNumber = (a: Fixed): number => a / SCALE;
/** a + b. */
export const add = (a: Fixed, b: Fixed): Fixed => checked(a + b, "add");
/** a - b. */
export const sub = (a: Fixed, b: Fixed): Fixed => checked(a - b, "sub");
/** -a. */
export const neg = (a: Fixed): Fixed => (0 - a) as Fixed;
/** |a|. */
export const abs = (a: Fixed): Fixed => Math.abs(a) as Fixed;
/** The largest whole value that is not above `a`. */
export const floor = (a: Fixed): Fixed => (Math.floor(a / SCALE) * SCALE) as Fixed;
/** The smaller of two. */
export const min = (a: Fixed, b: Fixed): Fixed => (a < b ? a : b);
/** The larger of two. */
export const max = (a: Fixed, b: Fixed): Fixed => (a > b ? a : b);
/** `a`, kept from `low` to `high`. */
export const clamp = (a: Fixed, low: Fixed, high: Fixed): Fixed => min(max(a, low), high);
/** The value a fraction `t` of the way from `a` to `b`. */
export const lerp = (a: Fixed, b: Fixed, t: Fixed): Fixed => add(a, mul(sub(b, a), t));

/** a × b. */
export function mul(a: Fixed, b: Fixed): Fixed {
  checkOperands(a, b, "mul");
  const product = a * b;
  return checked(Math.abs(product) >= EXACT ? wideRatio(a, b, SCALE) : Math.trunc(product / SCALE), "mul");
}

/** a ÷ b. Throws if `b` is zero. */
export function div(a: Fixed, b: Fixed): Fixed {
  checkOperands(a, b, "div");
  if (b === 0) throw new RangeError("fixed.div: the divisor is zero. Test for that before dividing.");
  const scaled = a * SCALE;
  return checked(Math.abs(scaled) >= EXACT ? wideRatio(a, SCALE, b) : Math.trunc(scaled / b), "div");
}

function wideRatio(a: number, b: number, divisor: number): number {
  return Number((BigInt(a) * BigInt(b)) / BigInt(divisor));
}

/** The square root. Throws if `a` is negative. */
export function sqrt(a: Fixed): Fixed {
  const scaled = a * SCALE;
  const root = Math.floor(Math.sqrt(scaled));
  const roundedUp = scaled >= EXACT && BigInt(root) * BigInt(root) > BigInt(scaled);
  return checked(roundedUp ? root - 1 : root, "sqrt");
}

/** The length of (x, y, z), to within 1/65,536. The squares cannot overflow. */
export const hypot = (x: Fixed, y: Fixed, z = ZERO): Fixed => checked(Math.floor(dmath.hypot(x, y, z)), "hypot");
/** Sine, in radians, to the nearest 1/65,536. */
export const sin = (angle: Fixed): Fixed => nearest(dmath.sin(angle / SCALE), "sin");
/** Cosine, in radians, to the nearest 1/65,536. */
export const cos = (angle: Fixed): Fixed => nearest(dmath.cos(angle / SCALE), "cos");
/** The angle of the point (x, y), to the nearest 1/65,536. */
export const atan2 = (y: Fixed, x: Fixed): Fixed => nearest(dmath.atan2(y, x), "atan2");
