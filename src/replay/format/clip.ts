import type { ReplayEvent, ReplayShot } from "./moments.js";

/** A kill cam, as it is sent: this as JSON, and then one run of frames. */
export interface ClipHeader {
  readonly killer: string;
  readonly data?: unknown;
  readonly durationMs: number;
  readonly maxRewindMs: number;
  /** The frames. The first lie before time 0, where the killer's first view does. */
  readonly run: { readonly count: number; readonly from: number; readonly to: number };
  readonly shots: readonly ReplayShot[];
  readonly events: readonly ReplayEvent[];
}
