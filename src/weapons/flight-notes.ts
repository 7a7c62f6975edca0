import type { NearMiss } from "../hits/lineup.js";
import type { Line } from "../hits/types.js";

/** What a projectile's verdict leaves out, for the shot inspector. */
export interface FlightNotes {
  /** Whom it came nearest to, in the part of its flight that history still holds. Slow. */
  nearest(): NearMiss | undefined;
  /** Those that the game has found with `overlapSphere` on its `seen`, since it ended. */
  readonly caught: readonly { readonly type: string; readonly id: string }[];
}

/** By the `ray` of the verdict. */
export const flightNotes = /* @__PURE__ */ new WeakMap<Line, FlightNotes>();
