import type { InputCodec, InputWords } from "../../src/wire/input-codec.js";

/** Taps that disagree take a tick each. More than this many share one, so that none waits long. */
const MAX_TAPS = 3;

/** A render frame in which buttons went down. */
interface Tap<Shown> {
  readonly shown: Shown | undefined;
  readonly words: InputWords;
  /** For each word, the buttons that went down, and whether it is a value that was given. */
  readonly pressed: number[];
  readonly given: readonly boolean[];
}

/** Turns the controls of each render frame into one input a tick, without losing a tap between two ticks. */
export class InputSampler<Input, Shown = never> {
  /** What was on screen with the controls that `take` last gave. */
  shown: Shown | undefined;
  private latestShown: Shown | undefined;
  /** How many values, such as NaN, could not be used. */
  invalid = 0;
  private latest: InputWords;
  private readonly given: boolean[] = [];
  private readonly taps: Tap<Shown>[] = [];

  constructor(private readonly codec: InputCodec<Input>) {
    this.latest = codec.initial;
  }

  /** A tap that comes with what is `shown` is aimed at that, so it has a tick to itself and keeps all its values. */
  observe(values: Partial<Input>, shown?: Shown): void {
    this.latestShown = shown;
    const { codec, latest, taps, given } = this;
    const words = codec.quantise(values, latest, (name) => {
      const value = String(values[name as keyof Input]);
      if (this.invalid++ === 0) console.warn(`colyseus-netcode: input "${name}" cannot be ${value}, and was ignored.`);
    });
    this.latest = words;
    if (taps.length === 0 && !words.some((code, word) => code & ~latest[word] & codec.buttons[word])) return;
    codec.findGiven(values, given);
    const pressed = words.map((code, word) => code & ~latest[word] & codec.buttons[word]);
    if (!pressed.some(Boolean)) return;
    const shared = taps.length < MAX_TAPS ? undefined : taps.pop();
    for (const [word, bits] of shared?.pressed.entries() ?? []) pressed[word] |= bits;
    taps.push({ shown, words, pressed, given: [...given] });
  }

  /** The latest controls, with each tap since the last call and the values that were given with it. */
  take(): InputWords {
    const { codec, latest, taps } = this;
    this.shown = taps[0]?.shown ?? this.latestShown;
    if (taps.length === 0) return codec.repeat(latest);
    // A button that went down is added with its tap, which may have to wait for the next tick.
    const words = [...codec.repeat(latest)];
    for (const { pressed } of taps) for (const [word, bits] of pressed.entries()) words[word] &= ~bits;
    const isKept: boolean[] = [];
    const agrees = (tap: Tap<Shown>) =>
      tap.words.every((code, word) => !(tap.given[word] && isKept[word]) || code === words[word]);
    while (taps.length > 0 && agrees(taps[0])) {
      const { words: tapped, pressed, given, shown } = taps.shift() as Tap<Shown>;
      // While a button is still down from this tap, the latest values were given with it too, and are fresher.
      const isOver = pressed.some((bits, word) => bits & ~latest[word] || taps.some((tap) => bits & tap.pressed[word]));
      codec.repeat(tapped).forEach((code, word) => {
        if (codec.buttons[word]) words[word] |= pressed[word] | (isOver ? code : 0);
        else if (given[word] && (isOver || shown || !this.given[word])) {
          words[word] = code;
          isKept[word] = true;
        }
      });
      if (shown) break;
    }
    return words;
  }

  dropTaps(): void {
    this.taps.length = 0;
  }
}
