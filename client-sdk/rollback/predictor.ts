import { firstDifference } from "../../src/deterministic/difference.js";
import { Snapshot } from "../../src/deterministic/snapshot.js";
import { decodeWorld } from "../../src/deterministic/world-bytes.js";
import type { EffectLog } from "../../src/prediction/effects.js";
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
  /** The world is about to take the last step of a run. */
  beforeLastStep(world: World): void;
  /** The last `ticks` ticks were simulated again. */
  rolledBack(ticks: number): void;
  /** The world was replaced by one from another time. */
  jumped(): void;
  mismatched(tick: number): void;
  repaired(report: Desync): void;
  stepThrew(error: unknown): void;
}

/** Runs the simulation ahead of the server on guessed inputs, and rolls it back when a guess proves wrong. */
export class Predictor<World, Input, Settings> {
  /** Before the first snapshot, a stand-in made from the default settings. */
  private ownStepper: WorldStepper<World, Input, Settings> | undefined;
  /** Ticks up to this one were simulated with the server's inputs. -1 before the first snapshot. */
  confirmedTick = -1;
  /** The server's ticks after `confirmedTick`. */
  private readonly queue: TickInputs[] = [];
  /** For each tick from `confirmedTick` on: the inputs that it was simulated with, and the world after it. */
  private readonly ring: { inputs: TickInputs; snapshot: Snapshot }[];
  private mismatch: { tick: number; world: unknown } | undefined;

  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    private readonly maxPredictionTicks: number,
    private readonly hooks: PredictorHooks<World>,
  ) {
    const slot = () => ({ inputs: TICK_ZERO, snapshot: new Snapshot() });
    this.ring = Array.from({ length: maxPredictionTicks + 1 }, slot);
  }

  get stepper(): WorldStepper<World, Input, Settings> {
    this.ownStepper ??= new WorldStepper(this.simulation, { seed: 0, settings: this.simulation.settings });
    return this.ownStepper;
  }

  get tick(): number {
    return this.ownStepper?.tick ?? 0;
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
    this.confirm();
    if (this.queue.length > 0 && this.confirmedTick < this.tick) this.rollBack(this.tick);
    const last = Math.min(target, this.latestTick + this.maxPredictionTicks);
    while (this.tick < last) {
      this.step(last);
      this.confirm();
    }
  }

  /** Settles on the server's last tick, and takes back any that were predicted beyond it. */
  finish(): void {
    this.advance(this.latestTick);
    if (this.confirmedTick >= 0 && this.confirmedTick < this.tick) this.rollBack(this.confirmedTick);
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
    loaded.save(this.slot(last.tick).snapshot);
    this.redo(head);
    if (head > last.tick) this.hooks.rolledBack(head - last.tick);
    else this.hooks.jumped();
    if (report) this.hooks.repaired(report);
  }

  dispose(): void {
    this.ownStepper?.dispose();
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
    const mayBeRestored = this.maxPredictionTicks > 0 && tick >= this.latestTick;
    if (mayBeRestored || inputs.hash !== undefined) stepper.save(slot.snapshot);
  }

  private guess(previous: TickInputs): TickInputs {
    const guess = followingTick(this.simulation.codec, previous);
    const own = this.hooks.ownInput(guess.tick);
    const index = guess.players.indexOf(this.hooks.playerId);
    if (own && index >= 0) guess.inputs[index] = own;
    return guess;
  }

  /** Passes over the ticks that were simulated with the right inputs. Only these have their hashes compared. */
  private confirm(): void {
    while (this.queue.length > 0 && this.confirmedTick < this.tick) {
      const actual = this.queue[0];
      const { inputs, snapshot } = this.slot(actual.tick);
      if (inputs !== actual && !guessedRight(this.simulation.codec, inputs, actual)) break;
      this.queue.shift();
      this.confirmedTick++;
      if (actual.hash === undefined || this.mismatch || snapshot.hash() === actual.hash) continue;
      this.mismatch = { tick: actual.tick, world: this.stepper.read(snapshot) };
      this.hooks.mismatched(actual.tick);
    }
    this.hooks.effects.confirm(this.confirmedTick);
  }

  private rollBack(head: number): void {
    const depth = this.tick - this.confirmedTick;
    this.stepper.restore(this.slot(this.confirmedTick).snapshot, this.confirmedTick);
    this.redo(head);
    this.confirm();
    this.hooks.rolledBack(depth);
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
    const { tick, world } = this.mismatch;
    const compare = (theirs: Uint8Array, ours: unknown) =>
      firstDifference(decodeWorld(new ByteReader(theirs)), ours, stepper.root);
    if (evidence?.tick === tick) return { tick, comparedTick: tick, ...compare(evidence.world, world) };
    if (!confirmed) return { tick, comparedTick: tick };
    const snapshot = this.tick === confirmedTick ? stepper.save() : this.slot(confirmedTick).snapshot;
    return { tick, comparedTick: confirmedTick, ...compare(confirmed, stepper.read(snapshot)) };
  }
}
