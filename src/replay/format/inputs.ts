// The inputs of a state-sync match: what each client sent for each tick, and how a file says what the codes mean.

import { readText, writeText } from "../../wire/byte-values.js";
import { ByteReader, ByteWriter } from "../../wire/bytes.js";
import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import type { InputField } from "../../wire/input-field.js";
import { expect } from "./error.js";
import type { ReplayInput } from "./moments.js";
import { UNITS_PER_MS } from "./values.js";

/** A code stands for `base + ((code - zero) / per) * span`. With `signed`, it is first read as an int16. */
interface Scale {
  readonly base: number;
  readonly zero: number;
  readonly per: number;
  readonly span: number;
  readonly signed?: boolean;
}

/** One field of the input, as a file describes it. With neither `scale` nor `values`, it is given as its code. */
export interface StoredInputField {
  readonly name: string;
  /** Its code is `(words[word] >> shift) & mask`. */
  readonly word: number;
  readonly shift: number;
  readonly mask: number;
  readonly scale?: Scale;
  readonly values?: readonly unknown[];
}

export const MAX_INPUTS_PER_CHUNK = 8192;
const MAX_WORDS = 28;

const scaled = ({ base, zero, per, span, signed }: Scale, code: number) =>
  base + (((signed && code >= 32_768 ? code - 65_536 : code) - zero) / per) * span;

function meaningOf(field: InputField): Pick<StoredInputField, "scale" | "values"> {
  const { maxCode, initial } = field;
  const length = Math.min(256, maxCode + 1);
  const codes = Array.from({ length }, (_, i) => Math.round((i * maxCode) / Math.max(1, length - 1)));
  const values = codes.map((code) => field.decode(code));
  if (values.every(Number.isFinite) && maxCode > 0) {
    const [base, second, last] = [0, 1, maxCode].map((code) => field.decode(code) as number);
    const scales: Scale[] = [
      { base, zero: 0, per: 1, span: second - base, signed: last < base },
      { base: 0, zero: initial, per: maxCode - initial, span: last },
      { base, zero: 0, per: maxCode, span: last - base },
    ];
    const fitting = (error: number) =>
      scales.find((scale) => codes.every((code, i) => Math.abs(scaled(scale, code) - (values[i] as number)) <= error));
    const scale = fitting(0) ?? (maxCode > 255 ? fitting(1e-12 * Math.abs(last - base)) : undefined);
    if (scale) return { scale };
  }
  return maxCode > 255 ? {} : { values };
}

export const describeInput = ({ places }: InputCodec<unknown>): StoredInputField[] =>
  places.map(({ name, field, word, shift, mask }) => ({ name, word, shift, mask, ...meaningOf(field) }));

export const isInputField = ({ name, word, shift, mask, scale, values = [] }: StoredInputField): boolean =>
  typeof name === "string" &&
  [word, shift, mask].every((value) => value === (value & 65_535)) &&
  word < MAX_WORDS &&
  Array.isArray(values) &&
  (!scale || [scale.base, scale.zero, scale.per, scale.span].every(Number.isFinite));

/** Writes inputs in runs that can each be read alone. */
export class InputWriter {
  /** Of the open run. */
  count = 0;
  fromMs = 0;
  toMs = 0;
  private readonly writer = new ByteWriter();
  private readonly senders = new Map<string, { place: number; words: InputWords }>();

  write(timeMs: number, id: string, words: InputWords): void {
    const { writer, senders } = this;
    const laterMs = Math.max(timeMs, this.toMs);
    if (this.count++ === 0) this.fromMs = this.toMs = laterMs;
    writer.varint(Math.round((laterMs - this.toMs) * UNITS_PER_MS));
    this.toMs = laterMs;
    let sender = senders.get(id);
    writer.varint(sender?.place ?? senders.size);
    if (!sender) {
      senders.set(id, (sender = { place: senders.size, words: words.map(() => 0) }));
      writeText(writer, id);
    }
    const before = sender.words;
    let changes = 0;
    for (let word = 0; word < words.length; word++) if (words[word] !== before[word]) changes |= 1 << word;
    writer.varint(changes);
    for (let word = 0; word < words.length; word++)
      if ((changes >> word) & 1) writer.signed(words[word] - before[word]);
    sender.words = words;
  }

  /** A copy of the open run. The next input starts another. */
  take(): Uint8Array {
    const bytes = this.writer.bytes().slice();
    this.writer.reset();
    this.senders.clear();
    this.count = 0;
    return bytes;
  }
}

export function readInputs(
  bytes: Uint8Array,
  { count, from, to }: { count: number; from: number; to: number },
  fields: readonly StoredInputField[],
): ReplayInput[] {
  expect(count <= MAX_INPUTS_PER_CHUNK);
  const reader = new ByteReader(bytes);
  const senders: { id: string; words: number[] }[] = [];
  let timeMs = from;
  return Array.from({ length: count }, () => {
    timeMs += reader.varint() / UNITS_PER_MS;
    const place = reader.varint();
    if (place === senders.length) senders.push({ id: readText(reader), words: Array(MAX_WORDS).fill(0) });
    const { id, words } = senders[place];
    const changes = reader.varint();
    expect(timeMs <= to && changes < 2 ** MAX_WORDS);
    for (let word = 0; changes >> word !== 0; word++) if ((changes >> word) & 1) words[word] += reader.signed();
    const values = fields.map(({ name, word, shift, mask, scale, values }) => {
      const code = (words[word] >> shift) & mask;
      return [name, scale ? scaled(scale, code) : values ? values[code] : code];
    });
    return { timeMs, player: id, input: Object.fromEntries(values) };
  });
}
