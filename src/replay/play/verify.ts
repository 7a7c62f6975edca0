import { type Difference, firstDifference } from "../../deterministic/difference.js";
import type { SimulationDefinition } from "../../rollback/simulation.js";
import { WorldStepper } from "../../rollback/world-stepper.js";
import { checksumOf } from "../format/ticks.js";
import { type Replay, type ReplayBytes, readReplay } from "./replay.js";
import { Resimulation } from "./resimulation.js";

/** Where a match, simulated again, parts from its recording. */
export interface ReplayMismatch {
  /** The first tick that was found to differ. 0 means that `init` does. */
  readonly tick: number;
  /** The last tick that was found to be the same, or -1. It is the one before, if every tick was hashed. */
  readonly lastSameTick: number;
  /** The first field that differs in the next keyframe, if the file has one. */
  readonly field?: Difference & { readonly tick: number };
  /** What the game's code threw at that tick, if it did. */
  readonly thrown?: string;
}

/** The result of `verifyReplay`. */
export interface Verification {
  readonly ok: boolean;
  /** How many the file has, and the last that could be compared and was the same. */
  readonly ticks: number;
  readonly checkedTicks: number;
  readonly mismatch?: ReplayMismatch;
}

const PROGRESS_TICKS = 64;

/** Simulates a rollback match again from `init`, and compares every checksum and keyframe. */
export function verifyReplay<World, Input, Settings>(
  source: ReplayBytes | Replay,
  simulation: SimulationDefinition<World, Input, Settings>,
  onProgress?: (tick: number, ticks: number) => void,
): Verification {
  const rerun = new Resimulation(readReplay(source), simulation);
  const { ticks } = rerun;
  let stepper: WorldStepper<World, Input, Settings> | undefined;
  let mismatch: ReplayMismatch | undefined;
  let lastSameTick = -1;
  const differs = (tick: number, thrown: unknown) =>
    (mismatch ??= { tick, lastSameTick, ...(thrown === undefined ? {} : { thrown: String(thrown) }) });
  /** The game's `init` and `save` may throw, and a world may have become unsaveable. */
  const attempt = <Result>(tick: number, run: () => Result) => {
    try {
      return run();
    } catch (error) {
      differs(tick, error);
      return undefined;
    }
  };

  try {
    const copy = (stepper = attempt(0, () => new WorldStepper(simulation, rerun.setup)));
    for (let tick = 0; copy && tick <= ticks; tick++) {
      const { checksum, thrown } = tick > 0 ? rerun.advance(copy) : { checksum: undefined, thrown: undefined };
      if (checksum !== undefined && !mismatch && attempt(tick, () => checksumOf(copy.hash())) !== checksum) {
        differs(tick, thrown);
      }
      const keyframe = rerun.keyframeAt(tick);
      if (keyframe.from === tick) {
        const saved = rerun.saved(keyframe);
        const field = attempt(tick, () => firstDifference(saved, copy.read(), copy.root));
        if (field) mismatch = { ...differs(tick, thrown), field: { ...field, tick } };
        if (mismatch) break;
      }
      if (!mismatch && (checksum !== undefined || keyframe.from === tick)) lastSameTick = tick;
      if (tick % PROGRESS_TICKS === 0) onProgress?.(tick, ticks);
    }
  } finally {
    stepper?.dispose();
  }
  return { ok: !mismatch, ticks, checkedTicks: Math.max(0, lastSameTick), ...(mismatch && { mismatch }) };
}
