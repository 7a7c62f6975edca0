import type { Correction } from "./predictor.js";

/** Corrections are called constant when this many come, each within half a second of the last. */
const DIVERGING_CORRECTIONS = 20;
const DIVERGING_GAP_MS = 500;

/** Returns a function to call with each correction that no other player explains. It warns, once, if they are constant. */
export function divergenceWatch(): (correction: Correction, clockMs: number) => void {
  let count = 0;
  let lastMs = 0;
  return ({ type, field, predicted, actual }, clockMs) => {
    // A hidden tab predicts nothing while the room steps on, which is no fault of `step`.
    if (clockMs <= lastMs) return;
    if (clockMs - lastMs > DIVERGING_GAP_MS && count < DIVERGING_CORRECTIONS) count = 0;
    lastMs = clockMs;
    if (++count === DIVERGING_CORRECTIONS) {
      console.warn(
        `colyseus-netcode: ${type}.${field} keeps diverging (predicted ${predicted}, the server has ${actual}). ` +
          "List every field that step changes in predict.fields, and change them nowhere else. Others that it reads need a @type.",
      );
    }
  };
}
