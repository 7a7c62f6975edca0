import type { ByteReader, ByteWriter } from "./bytes.js";
import type { InputField, InputSpec } from "./input-field.js";

/** A quantised input: one word for each field, except that eight buttons share one. Never changed once made. */
export type InputWords = readonly number[];

/** Each word has a bit in the mask of changes, which must stay a small integer. */
const MAX_WORDS = 28;

interface Place {
  name: string;
  field: InputField;
  word: number;
  shift: number;
  mask: number;
}

const maskOf = ({ button }: InputField): number => (button ? 1 : 65535);

/** Throws unless an `InputCodec` can carry these fields. */
export function checkInput(spec: InputSpec): void {
  for (const [name, field] of Object.entries(spec)) {
    if (!field?.encode)
      throw new Error(`input "${name}": use axis(), angle(), range(), integer(), button() or choice().`);
    const limit = maskOf(field);
    if (field.maxCode !== (field.maxCode & limit) || !(field.initial >= 0 && field.initial <= field.maxCode))
      throw new Error(`input "${name}": maxCode must be a whole number up to ${limit}, and initial no more.`);
  }
  if (new InputCodec(spec).initial.length > MAX_WORDS)
    throw new Error(`input: the limit is ${MAX_WORDS} fields; 8 buttons count as one.`);
}

/** Quantises inputs, and writes each as its difference from the one before. */
export class InputCodec<Input = Record<string, unknown>> {
  /** The input before any has come. */
  readonly initial: InputWords;
  /** For each word, the bits that are buttons, and the bits that are `once` buttons. */
  readonly buttons: number[] = [];
  readonly once: number[] = [];
  /** For the handshake. */
  readonly description: string;
  readonly places: Place[] = [];
  private readonly maxCodes: number[] = [];
  private readonly holds: boolean[] = [];

  constructor(spec: InputSpec) {
    const initial: number[] = [];
    let lastButton: Place | undefined;
    for (const [name, field] of Object.entries(spec)) {
      const beside = field.button && lastButton && lastButton.shift < 7 ? lastButton : undefined;
      const word = beside?.word ?? initial.length;
      const shift = beside ? beside.shift + 1 : 0;
      const place = { name, field, word, shift, mask: maskOf(field) };
      if (field.button) lastButton = place;
      this.places.push(place);
      initial[word] = field.initial;
      this.holds[word] = !!field.holds;
      this.maxCodes[word] |= field.maxCode << shift;
      this.buttons[word] |= field.button ? 1 << shift : 0;
      this.once[word] |= field.button === "once" ? 1 << shift : 0;
    }
    this.initial = initial;
    this.description = this.places.map(({ name, field }) => `${name}: ${field.description}`).join(", ");
  }

  /** A field that is left out, or that `onInvalid` is told of, is as in the neutral input after `previous`. */
  quantise(values: Partial<Input>, previous = this.initial, onInvalid?: (name: string) => void): InputWords {
    const words = this.neutral(previous);
    for (const { name, field, word, shift, mask } of this.places) {
      const value = (values as Record<string, unknown>)[name];
      if (value === undefined) continue;
      const code = field.encode(value);
      if (Number.isNaN(code)) onInvalid?.(name);
      else words[word] = (words[word] & ~(mask << shift)) | (code << shift);
    }
    return words;
  }

  /** Notes for each word whether `values` has a usable value for it. Buttons do not count. */
  findGiven(values: Partial<Input>, given: boolean[]): void {
    for (const { name, field, word } of this.places) {
      const value = (values as Record<string, unknown>)[name];
      given[word] = !field.button && value !== undefined && !Number.isNaN(field.encode(value));
    }
  }

  decode(words: InputWords): Input {
    const values: Record<string, unknown> = {};
    for (const { name, field, word, shift, mask } of this.places) {
      values[name] = field.decode((words[word] >> shift) & mask);
    }
    return values as Input;
  }

  /** Hands off the controls: sticks centred, buttons up, the aim where it was. */
  neutral(previous: InputWords): number[] {
    return previous.map((code, word) => (this.holds[word] ? code : this.initial[word]));
  }

  /** Whether `words` is `neutral(previous)`. */
  isNeutral(words: InputWords, previous: InputWords): boolean {
    return words.every((code, word) => code === (this.holds[word] ? previous : this.initial)[word]);
  }

  /** The same again, without one-off presses. */
  repeat(previous: InputWords): InputWords {
    return previous.map((code, word) => code & ~this.once[word]);
  }

  /** A bit for each word that differs; 0 for equal inputs. The caller sends it, so it can share a byte. */
  changes(words: InputWords, previous: InputWords): number {
    let changes = 0;
    for (let word = 0; word < words.length; word++) if (words[word] !== previous[word]) changes |= 1 << word;
    return changes;
  }

  write(writer: ByteWriter, words: InputWords, changes: number): void {
    for (let word = 0; word < words.length; word++) {
      if (!((changes >> word) & 1)) continue;
      writer.byte(words[word] & 255);
      if (this.maxCodes[word] > 255) writer.byte(words[word] >> 8);
    }
  }

  /** Throws on a code that no value has. */
  read(reader: ByteReader, previous: InputWords, changes: number): InputWords {
    if (changes === 0) return previous;
    if (changes >= 1 << previous.length) throw new RangeError("An input has an unknown field.");
    const words = previous.slice();
    for (let word = 0; word < words.length; word++) {
      if (!((changes >> word) & 1)) continue;
      words[word] = reader.byte() | (this.maxCodes[word] > 255 ? reader.byte() << 8 : 0);
      if (words[word] > this.maxCodes[word]) throw new RangeError("An input is out of range.");
    }
    return words;
  }
}
