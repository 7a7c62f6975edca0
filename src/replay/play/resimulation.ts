import { decodeWorld } from "../../deterministic/world-bytes.js";
import type { SimulationDefinition } from "../../rollback/simulation.js";
import type { TickInputs } from "../../rollback/tick.js";
import { type MatchSetup, WorldStepper } from "../../rollback/world-stepper.js";
import { ByteReader } from "../../wire/bytes.js";
import type { StoredChunk } from "../format/container.js";
import { decoding, printable, ReplayError } from "../format/error.js";
import { inflateChunk } from "../format/inflate.js";
import { firstWhere } from "../format/moments.js";
import { readTicks } from "../format/ticks.js";
import type { Replay } from "./replay.js";

/** A rollback replay together with the simulation that made it. */
export class Resimulation<World, Input, Settings> {
  readonly ticks: number;
  readonly setup: MatchSetup<Settings>;
  private readonly keyframes: readonly StoredChunk[];
  private readonly runs: readonly StoredChunk[];
  private kept: TickInputs[] = [];

  constructor(
    replay: Replay,
    readonly simulation: SimulationDefinition<World, Input, Settings>,
  ) {
    const { info } = replay;
    const refuse = (message: string) => new ReplayError("other-game", message);
    if (info.kind !== "rollback") throw refuse("This is a state-sync replay, which has no simulation to run.");
    if (!simulation?.rules) throw refuse("This is a rollback replay, so it needs the game's defineSimulation.");
    if (info.version !== simulation.version) {
      const [recorded, given] = [info.version, simulation.version].map((version) => printable(version));
      throw refuse(`The replay is of game version "${recorded}", and cannot be played with version "${given}".`);
    }
    const { tickRate, codec } = simulation;
    if (info.tickRate !== tickRate || info.input !== codec.description || info.inputWords !== codec.initial.length) {
      throw refuse(`The replay has another ${info.tickRate === tickRate ? "input" : "tickRate"} than this simulation.`);
    }
    this.ticks = info.counts.ticks;
    this.setup = { seed: info.seed, settings: info.settings as Settings };
    this.keyframes = replay.chunks("K");
    this.runs = replay.chunks("T");
    if (!this.keyframes[0]) throw new ReplayError("damaged", "The replay was cut short before its first world.");
  }

  /** The last keyframe at or before a tick. Its `from` is its own tick. */
  keyframeAt(tick: number): StoredChunk {
    return this.keyframes[firstWhere(this.keyframes, ({ from }) => from > tick) - 1];
  }

  /** The plain data of a keyframe. */
  saved(keyframe: StoredChunk): unknown {
    return decoding(keyframe, () => decodeWorld(new ByteReader(inflateChunk(keyframe))));
  }

  load(keyframe: StoredChunk): WorldStepper<World, Input, Settings> {
    const from = { tick: keyframe.from, world: inflateChunk(keyframe) };
    try {
      return new WorldStepper(this.simulation, this.setup, from);
    } catch (error) {
      // This throws if the bytes are at fault. Otherwise the game's own `load` is.
      this.saved(keyframe);
      const cause = printable((error as Error)?.message ?? error, 200);
      throw new ReplayError("other-game", `The game cannot load the world of tick ${from.tick} (${cause}).`);
    }
  }

  /** For a tick from 1 to `ticks`. */
  inputsOf(tick: number): TickInputs {
    const kept = this.kept[tick - this.kept[0]?.tick];
    if (kept) return kept;
    const run = this.runs[firstWhere(this.runs, ({ to }) => to >= tick)];
    const words = this.simulation.codec.initial.length;
    this.kept = decoding(run, () => readTicks(inflateChunk(run), run.from, run.count, words));
    return this.kept[tick - run.from];
  }

  /** Simulates the next tick. As on the server, one whose `step` throws still counts. */
  advance(stepper: WorldStepper<World, Input, Settings>): { checksum: number | undefined; thrown?: unknown } {
    const inputs = this.inputsOf(stepper.tick + 1);
    try {
      stepper.step(inputs);
      return { checksum: inputs.hash };
    } catch (thrown) {
      if (stepper.tick !== inputs.tick)
        throw new ReplayError("damaged", `The input of tick ${inputs.tick} is damaged.`);
      return { checksum: inputs.hash, thrown };
    }
  }
}
