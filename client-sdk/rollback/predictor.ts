import { firstDifference } from "../../src/deterministic/difference.js";
import { Snapshot } from "../../src/deterministic/snapshot.js";
import { decodeWorld } from "../../src/deterministic/world-bytes.js";
import type { EffectLog } from "../../src/prediction/effects.js";
import type { TickCommand } from "../../src/rollback/commands.js";
import type { SimulationDefinition } from "../../src/rollback/simulation.js";
import { followingTick, guessedRight, TICK_ZERO, type TickInputs } from "../../src/rollback/tick.js";
import type { Desync } from "../../src/rollback/wire.js";
import { WorldStepper } from "../../src/rollback/world-stepper.js";
import { ByteReader } from "../../src/wire/bytes.js";
import type { InputWords } from "../../src/wire/input-codec.js";
import type { Evidence, ServerSnapshot } from "./downlink.js";

/** What a predictor needs of its match, and tells it. */
export interface PredictorHooks<World> {
  readonly playerId: string;
  readonly effects: EffectLog;
  ownInput(tick: number): InputWords | undefined;
  /** This client's commands that are expected in a tick, given the last tick whose commands are known. */
  ownCommands(tick: number, latestTick: number): TickCommand[] | undefined;
  /** The world is about to take the last step of a run. */
  beforeLastStep(world: World): void;
  /** The last `ticks` ticks were simulated again. Unless a guess `wasWrong`, the world is as before. */
  rolledBack(ticks: number, wasWrong: boolean): void;
  /** The world was replaced by one from another time. */
  jumped(): void;
  mismatched(tick: number): void;
  repaired(report: Desync): void;
  stepThrew(error: unknown): void;
}

/**
 * After this many wrong guesses in a row, as with a stick that never rests, the next will be wrong too. No rollback
 * returns to a wrong guess, so guessed ticks are then not saved. The first right one costs one more rollback.
 */
const WRONG_GUESSES_TO_STOP_SAVING = 3;

/** One simulated tick: its inputs, and if they were taken, the world after it and the game's own hash of that. */
interface Slot {
  inputs: TickInputs;
  readonly snapshot: Snapshot;
  savedTick: number;
  hash: number | undefined;
}

/** Runs the simulation ahead of the server on guessed inputs, and rolls it back when a guess proves wrong. */
export class Predictor<World, Input, Settings> {
  /** Before the first snapshot, a stand-in made from the default settings. */
  private ownStepper: WorldStepper<World, Input, Settings> | undefined;
  /** Ticks up to this one were simulated with the server's inputs. -1 before the first snapshot. */
  confirmedTick = -1;
  /** The server's ticks after `confirmedTick`. */
  private readonly queue: TickInputs[] = [];
  /** For each tick from `confirmedTick` on. */
  private readonly ring: Slot[];
  /** `saved` is absent if that tick was not saved. */
  private mismatch: { tick: number; saved?: { world: unknown } } | undefined;
  private wrongGuesses = 0;
  /** Made only when it is asked for. */
  private confirmedCopy: { tick: number; world: World } | undefined;

  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    private readonly maxPredictionTicks: number,
    private readonly hooks: PredictorHooks<World>,
  ) {
    const slot = () => ({ inputs: TICK_ZERO, snapshot: new Snapshot(), savedTick: -1, hash: undefined });
    this.ring = Array.from({ length: maxPredictionTicks + 1 }, slot);
  }

  get stepper(): WorldStepper<World, Input, Settings> {
    this.ownStepper ??= new WorldStepper(this.simulation, { seed: 0, settings: this.simulation.settings });
    return this.ownStepper;
  }

  get tick(): number {
    return this.ownStepper?.tick ?? 0;
  }

  /** The world after `confirmedTick`. */
  get confirmedWorld(): World {
    const { stepper, confirmedTick: tick } = this;
    if (tick < 0 || tick === this.tick || this.slot(tick).savedTick !== tick) return stepper.world;
    if (this.confirmedCopy?.tick !== tick) {
      this.freeCopy();
      this.confirmedCopy = { tick, world: stepper.copy(this.slot(tick).snapshot) };
    }
    return this.confirmedCopy.world;
  }

  /** The last tick whose inputs are known. */
  get latestTick(): number {
    return this.confirmedTick + this.queue.length;
  }

  get awaitsRepair(): boolean {
    return this.mismatch !== undefined;
  }

  /** The players of the tick that is shown. */
  get players(): readonly string[] {
    return this.slot(this.tick).inputs.players;
  }

  /** Takes the server's ticks. Any that do not follow on are dropped. */
  accept(ticks: readonly TickInputs[]): void {
    for (const tick of ticks) if (tick.tick === this.latestTick + 1) this.queue.push(tick);
  }

  /** Mends wrong guesses, and simulates up to `target` as far as the limit allows. */
  advance(target: number): void {
    if (this.confirmedTick < 0) return;
    const guessed = this.queue.slice(0, this.tick - this.confirmedTick);
    const wasWrong = guessed.some((actual) => !this.wasRight(actual));
    if (guessed.length > 0) this.wrongGuesses = wasWrong ? this.wrongGuesses + 1 : 0;
    this.confirm();
    if (this.queue.length > 0 && this.confirmedTick < this.tick) this.rollBack(this.tick, wasWrong);
    const last = Math.min(target, this.latestTick + this.maxPredictionTicks);
    while (this.tick < last) {
      this.step(last);
      this.confirm();
    }
  }

  /** Settles on the server's last tick, and takes back any that were predicted beyond it. */
  finish(): void {
    this.advance(this.latestTick);
    if (this.confirmedTick >= 0 && this.confirmedTick < this.tick) this.rollBack(this.confirmedTick, true);
  }

  /** Goes on from the server's world: at a join, after a gap, or as a repair. */
  load({ setup, last, world, evidence, ticksBefore }: ServerSnapshot<Settings>): void {
    this.accept(ticksBefore);
    const seamless = this.latestTick === last.tick;
    if (seamless) this.advance(last.tick);
    const report = this.explain(evidence, seamless ? world : undefined);
    const loaded = new WorldStepper(this.simulation, setup, { tick: last.tick, world });
    const head = seamless ? this.tick : last.tick;
    loaded.onEffect = (tick, name, data, source) => this.hooks.effects.raise(tick, name, data, source);
    this.dispose();
    this.ownStepper = loaded;
    this.queue.length = 0;
    this.mismatch = undefined;
    this.confirmedTick = last.tick;
    this.slot(last.tick).inputs = last;
    this.slot(last.tick).savedTick = last.tick;
    loaded.save(this.slot(last.tick).snapshot);
    this.redo(head);
    if (head > last.tick) this.hooks.rolledBack(head - last.tick, true);
    else this.hooks.jumped();
    if (report) this.hooks.repaired(report);
  }

  dispose(): void {
    this.freeCopy();
    this.ownStepper?.dispose();
  }

  private freeCopy(): void {
    if (this.confirmedCopy) this.stepper.free(this.confirmedCopy.world);
    this.confirmedCopy = undefined;
  }

  private slot(tick: number) {
    return this.ring[tick % this.ring.length];
  }

  private step(last: number): void {
    const { stepper } = this;
    const tick = stepper.tick + 1;
    const inputs = this.queue[tick - this.confirmedTick - 1] ?? this.guess(this.slot(tick - 1).inputs);
    if (tick === last) this.hooks.beforeLastStep(stepper.world);
    try {
      stepper.step(inputs);
    } catch (error) {
      this.hooks.stepThrew(error);
    }
    const slot = this.slot(tick);
    slot.inputs = inputs;
    const isGuess = tick > this.latestTick;
    const mayBeRestored = isGuess
      ? this.wrongGuesses < WRONG_GUESSES_TO_STOP_SAVING
      : tick === this.latestTick && this.maxPredictionTicks > 0;
    const mayBeCompared = isGuess ? mayBeRestored : inputs.hash !== undefined;
    slot.savedTick = mayBeRestored || (mayBeCompared && !stepper.hasOwnHash) ? tick : -1;
    if (slot.savedTick === tick) stepper.save(slot.snapshot);
    slot.hash = mayBeCompared && stepper.hasOwnHash ? stepper.hash() : undefined;
  }

  private guess(previous: TickInputs): TickInputs {
    const guess = followingTick(this.simulation.codec, previous);
    const own = this.hooks.ownInput(guess.tick);
    const index = guess.players.indexOf(this.hooks.playerId);
    if (own && index >= 0) guess.inputs[index] = own;
    if (index >= 0) guess.commands = this.hooks.ownCommands(guess.tick, this.latestTick);
    return guess;
  }

  private wasRight(actual: TickInputs): boolean {
    const { inputs } = this.slot(actual.tick);
    return inputs === actual || guessedRight(this.simulation.codec, inputs, actual);
  }

  /** Passes over the ticks that were simulated with the right inputs. Only these have their hashes compared. */
  private confirm(): void {
    while (this.queue.length > 0 && this.confirmedTick < this.tick) {
      const actual = this.queue[0];
      const { inputs, snapshot, savedTick, hash } = this.slot(actual.tick);
      const isSaved = savedTick === actual.tick;
      if (inputs !== actual && !(isSaved && this.wasRight(actual))) break;
      this.queue.shift();
      this.confirmedTick++;
      if (actual.hash === undefined || this.mismatch || (hash ?? snapshot.hash()) === actual.hash) continue;
      this.mismatch = { tick: actual.tick, saved: isSaved ? { world: this.stepper.read(snapshot) } : undefined };
      this.hooks.mismatched(actual.tick);
    }
    this.hooks.effects.confirm(this.confirmedTick);
  }

  private rollBack(head: number, wasWrong: boolean): void {
    const depth = this.tick - this.confirmedTick;
    this.stepper.restore(this.slot(this.confirmedTick).snapshot, this.confirmedTick);
    this.redo(head);
    this.confirm();
    this.hooks.rolledBack(depth, wasWrong);
  }

  private redo(head: number): void {
    this.hooks.effects.redo(0, Infinity, () => {
      while (this.tick < head) this.step(head);
    });
  }

  /** Compares the worlds of the first bad tick, or failing that those of the last confirmed one. */
  private explain(evidence: Evidence | undefined, confirmed: Uint8Array | undefined): Desync | undefined {
    if (!this.mismatch) return undefined;
    const { stepper, confirmedTick } = this;
    const { tick, saved } = this.mismatch;
    const compare = (theirs: Uint8Array, ours: unknown) =>
      firstDifference(decodeWorld(new ByteReader(theirs)), ours, stepper.root);
    if (saved && evidence?.tick === tick) return { tick, comparedTick: tick, ...compare(evidence.world, saved.world) };
    if (!confirmed) return { tick, comparedTick: tick };
    const snapshot = this.tick === confirmedTick ? stepper.save() : this.slot(confirmedTick).snapshot;
    return { tick, comparedTick: confirmedTick, ...compare(confirmed, stepper.read(snapshot)) };
  }
}
