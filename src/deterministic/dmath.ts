// Each engine has its own Math.sin, Math.pow and so on. These use only + - * / %, sqrt, round and bit moves,
// which the language defines exactly. The series are plain Taylor series on a reduced argument.

const HALF_PI = 1.5707963267948966;
// π/2 and ln 2 in pieces. The leading pieces end in zero bits, so a whole multiple of one is exact.
const HALF_PI_HIGH = 1.570796325802803;
const HALF_PI_MIDDLE = 9.920935774287987e-10;
const HALF_PI_LOW = 2.2517417741562176e-18;
const LN2_HIGH = 0.6931471787393093;
const LN2_LOW = 1.8206359985041462e-9;
const SQRT3 = 1.7320508075688772;
const TAN_15_DEGREES = 0.2679491924311227;
/** Past this, whole multiples of the pieces of π/2 are no longer exact. */
const MAX_EXACT_ANGLE = 1e7;

const bits = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

function sineNearZero(x: number): number {
  const z = x * x;
  const tail = 1 / 362880 - z * (1 / 39916800 - z * (1 / 6227020800 - z * (1 / 1307674368000)));
  return x - x * z * (1 / 6 - z * (1 / 120 - z * (1 / 5040 - z * tail)));
}

function cosineNearZero(x: number): number {
  const z = x * x;
  const tail = 1 / 3628800 - z * (1 / 479001600 - z * (1 / 87178291200 - z * (1 / 20922789888000)));
  return 1 - z * (1 / 2 - z * (1 / 24 - z * (1 / 720 - z * (1 / 40320 - z * tail))));
}

/** The sine of `angle`, which is not negative, plus a number of quarter turns. */
function shiftedSine(angle: number, quarterTurns: number): number {
  const x = angle > MAX_EXACT_ANGLE ? angle % (4 * HALF_PI) : angle;
  const turns = Math.round(x / HALF_PI);
  const rest = x - turns * HALF_PI_HIGH - turns * HALF_PI_MIDDLE - turns * HALF_PI_LOW;
  const quadrant = turns + quarterTurns;
  const value = quadrant & 1 ? cosineNearZero(rest) : sineNearZero(rest);
  return quadrant & 2 ? -value : value;
}

/** Sine, in radians. Within 4e-16 for angles up to ±1e7. */
export function sin(angle: number): number {
  if (angle === 0) return angle;
  return angle < 0 ? -shiftedSine(-angle, 0) : shiftedSine(angle, 0);
}

/** Cosine, in radians. Within 4e-16 for angles up to ±1e7. */
export function cos(angle: number): number {
  return shiftedSine(Math.abs(angle), 1);
}

/** Tangent, in radians. Within 1e-15 × (1 + tan²) for angles up to ±1e7. */
export function tan(angle: number): number {
  return sin(angle) / cos(angle);
}

/** x + s·x³/3 + x⁵/5 + s·x⁷/7 …: atan for a sign of -1, and atanh for +1. Full precision for |x| < 0.27. */
function oddSeries(x: number, sign: number): number {
  const z = sign * x * x;
  const high = 1 / 17 + z * (1 / 19 + z * (1 / 21 + z * (1 / 23 + z * (1 / 25 + z * (1 / 27)))));
  const low = 1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * (1 / 11 + z * (1 / 13 + z * (1 / 15 + z * high))))));
  return x + x * z * low;
}

/** Arc tangent. Within 1e-15. */
export function atan(x: number): number {
  if (x === 0) return x;
  const size = Math.abs(x);
  const t = size > 1 ? 1 / size : size;
  const small = t > TAN_15_DEGREES ? HALF_PI / 3 + oddSeries((SQRT3 * t - 1) / (SQRT3 + t), -1) : oddSeries(t, -1);
  const angle = size > 1 ? HALF_PI - small : small;
  return x < 0 ? -angle : angle;
}

/** The angle of the point (x, y), from -π to π, with the zeros and infinities of `Math.atan2`. Within 1e-15. */
export function atan2(y: number, x: number): number {
  const slope = Math.abs(y) === Math.abs(x) ? Math.abs(Math.sign(y)) : Math.abs(y / x);
  const angle = x < 0 || Object.is(x, -0) ? Math.PI - atan(slope) : atan(slope);
  return y < 0 || Object.is(y, -0) ? -angle : angle;
}

/** Arc sine. Within 1e-15. */
export function asin(x: number): number {
  return atan2(x, Math.sqrt((1 - x) * (1 + x)));
}

/** Arc cosine. Within 1e-15. */
export function acos(x: number): number {
  return atan2(Math.sqrt((1 - x) * (1 + x)), x);
}

function powerOfTwo(exponent: number): number {
  bits.setUint32(0, (exponent + 1023) << 20);
  bits.setUint32(4, 0);
  return bits.getFloat64(0);
}

/** e to the power x. Relative error under 1e-15. */
export function exp(x: number): number {
  if (x > 710) return Infinity;
  if (x < -746) return 0;
  const doublings = Math.round(x / Math.LN2);
  const r = x - doublings * LN2_HIGH - doublings * LN2_LOW;
  const tail = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600 + r * (1 / 6227020800))));
  const middle = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * tail)));
  const sum = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * middle))));
  // In two halves, because 2^1024 and 2^-1074 have no exponent field of their own.
  return sum * powerOfTwo(doublings >> 1) * powerOfTwo(doublings - (doublings >> 1));
}

/** Natural logarithm. Relative error under 1e-15. */
export function log(x: number): number {
  if (!(x > 0)) return x === 0 ? -Infinity : Number.NaN;
  if (x === Infinity) return x;
  const boost = x < 1e-300 ? 64 : 0;
  bits.setFloat64(0, x * powerOfTwo(boost));
  const high = bits.getUint32(0);
  bits.setUint32(0, (high & 0xfffff) | 0x3ff00000);
  const halve = bits.getFloat64(0) > Math.SQRT2 ? 1 : 0;
  const mantissa = bits.getFloat64(0) / (1 + halve);
  const doublings = (high >>> 20) - 1023 - boost + halve;
  return doublings * LN2_HIGH + (2 * oddSeries((mantissa - 1) / (mantissa + 1), 1) + doublings * LN2_LOW);
}

/** `base` to the power `exponent`. Relative error under 1e-13 for results from 1e-30 to 1e30. */
export function pow(base: number, exponent: number): number {
  const whole = Number.isInteger(exponent);
  if (whole && Math.abs(exponent) <= 64) {
    // Multiplying keeps small powers of whole numbers exact.
    let result = 1;
    for (let rest = Math.abs(exponent), square = base; rest > 0; rest >>= 1, square *= square) {
      if (rest & 1) result *= square;
    }
    return exponent < 0 ? 1 / result : result;
  }
  if (whole && base < 0) return (exponent % 2 ? -1 : 1) * pow(-base, exponent);
  return exp(exponent * log(base));
}

/** The length of (x, y, z). Relative error under 1e-15 for lengths from 1e-150 to 1e150. */
export function hypot(x: number, y: number, z = 0): number {
  return Math.sqrt(x * x + y * y + z * z);
}
