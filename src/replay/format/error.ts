/** Why a replay cannot be used. */
export type ReplayFault = "not-a-replay" | "newer-format" | "damaged" | "too-large" | "other-game";

/** Control codes, and the marks that reorder or break a line. */
export const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** At most so many code units, and never half of a surrogate pair. */
export const cutText = (text: string, maxLength: number): string =>
  text.slice(0, maxLength).replace(/[\ud800-\udbff]$/, "");

/** Text from a file, made safe for a terminal and cut to a length. */
export function printable(text: unknown, maxLength = 60): string {
  const whole = String(text);
  return (whole.length > maxLength ? `${cutText(whole, maxLength - 1)}…` : whole).replace(UNPRINTABLE, "\ufffd");
}

/** All that a bad file can cause. The message is one sentence, and safe to print. */
export class ReplayError extends Error {
  override readonly name = "ReplayError";

  constructor(
    readonly fault: ReplayFault,
    message: string,
    /** For a damaged chunk after the header: the file's first so many bytes open, as a replay that was cut short. */
    readonly readableBytes?: number,
  ) {
    super(message);
  }
}

/** For use inside `decoding`. */
export function expect(holds: unknown): asserts holds {
  if (!holds) throw new RangeError("The data makes no sense.");
}

const HEADER_OFFSET = 10;

export const damaged = (offset: number): ReplayError =>
  new ReplayError(
    "damaged",
    `The replay is damaged in the chunk at byte ${offset}; only the bytes before it can be read.`,
    offset > HEADER_OFFSET ? offset : undefined,
  );

/** Runs a decoder, and turns whatever it trips over into a `ReplayError`. */
export function decoding<Result>(chunk: { readonly offset: number }, decode: () => Result): Result {
  try {
    return decode();
  } catch (error) {
    throw error instanceof ReplayError ? error : damaged(chunk.offset);
  }
}
