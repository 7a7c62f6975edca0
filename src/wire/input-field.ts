/** One field of an input: how its values become small whole numbers, and back. */
export interface InputField<Value = unknown> {
  /** Compared in the handshake. */
  readonly description: string;
  /** Codes run from 0 to this. */
  readonly maxCode: number;
  /** The code before any input has come. */
  readonly initial: number;
  /** Keeps its last value in a neutral input, as an aim does. Other fields go back to `initial`. */
  readonly holds?: boolean;
  /** Set on buttons. `once` is true for one tick per press. */
  readonly button?: "held" | "once";
  /** NaN for a value that makes no sense. */
  encode(value: unknown): number;
  decode(code: number): Value;
}

export type InputSpec = Record<string, InputField>;
