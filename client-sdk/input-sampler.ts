import type { InputCodec, InputWords } from "../src/shared/input-codec.js";

/** Turns the controls of each render frame into one input a tick, without losing a tap between two ticks. */
export class InputSampler<Input> {
  /** How many values, such as NaN, could not be used. */
  invalid = 0;
  private latest: InputWords;
  private readonly pressed: number[];

  constructor(private readonly codec: InputCodec<Input>) {
    this.latest = codec.initial;
    this.pressed = codec.initial.map(() => 0);
  }

  observe(values: Partial<Input>): void {
    const words = this.codec.quantise(values, this.latest, (name) => {
      const value = String(values[name as keyof Input]);
      if (this.invalid++ === 0) console.warn(`colyseus-netcode: input "${name}" cannot be ${value}, and was ignored.`);
    });
    for (let word = 0; word < words.length; word++) {
      this.pressed[word] |= words[word] & ~this.latest[word] & this.codec.buttons[word];
    }
    this.latest = words;
  }

  take(): InputWords {
    const words = this.codec.repeat(this.latest).map((code, word) => code | this.pressed[word]);
    this.pressed.fill(0);
    return words;
  }
}
