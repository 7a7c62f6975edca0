/** The median of these rides out stalls, and follows a route change within two seconds. */
const RECENT_SAMPLES = 9;
/** About ten seconds, so that a link which stalls every few seconds is known as one between its stalls. */
const KEPT_SAMPLES = 50;
const SAMPLES_TO_KNOW = 3;

const sorted = /* @__PURE__ */ new Float64Array(RECENT_SAMPLES);

/** One client's round trips, measured on the server's clock. */
export class Latency {
  pingMs = 0;
  jitterMs = 0;
  /** How much slower than its best the link has lately been, more than once. Until it is known, all may be a stall. */
  spreadMs = 0;
  /** The least round trip of about ten seconds, and the latest. */
  bestMs = 0;
  latestMs = 0;
  private readonly samples: number[] = [];

  get isKnown(): boolean {
    return this.samples.length >= SAMPLES_TO_KNOW;
  }

  add(roundTripMs: number): void {
    const { samples } = this;
    if (samples.push(roundTripMs) > KEPT_SAMPLES) samples.shift();
    const count = Math.min(samples.length, RECENT_SAMPLES);
    for (let k = 0; k < RECENT_SAMPLES; k++) sorted[k] = k < count ? samples[samples.length - 1 - k] : Infinity;
    this.pingMs = sorted.sort()[(count - 1) >> 1];
    // The slowest sample is left out, as it may be a stall.
    let strayMs = 0;
    for (let k = 0; k < count - 1; k++) strayMs += Math.abs(sorted[k] - this.pingMs);
    this.jitterMs = strayMs / (count - 1 || 1);

    let least = roundTripMs;
    let most = 0;
    let second = 0;
    for (const sample of samples) {
      least = Math.min(least, sample);
      second = Math.max(second, Math.min(most, sample));
      most = Math.max(most, sample);
    }
    this.bestMs = least;
    this.latestMs = roundTripMs;
    this.spreadMs = this.isKnown ? second - least : most;
  }
}
