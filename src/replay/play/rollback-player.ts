import type { Effect } from "../../prediction/effects.js";
import { type Command, dataOf } from "../../rollback/commands.js";
import type { SimulationDefinition } from "../../rollback/simulation.js";
import { type EntityCollection, Smoother, type SmoothFields, type SmoothOptions } from "../../rollback/smoother.js";
import type { WorldStepper } from "../../rollback/world-stepper.js";
import { checksumOf } from "../format/ticks.js";
import { Playback, type PlaybackEvents } from "./playback.js";
import type { Replay } from "./replay.js";
import { Resimulation } from "./resimulation.js";

/** The events of a rollback player. */
export interface RollbackPlayerEvents extends PlaybackEvents {
  /** `step` raised an effect. */
  effect: [effect: Effect];
  /** The world differed from the recording at this keyframe, and now goes on from the recorded one. */
  desync: [tick: number];
}

/** Plays a rollback match by simulating it again. */
export class RollbackPlayer<World = unknown, Input = unknown> extends Playback<RollbackPlayerEvents> {
  private readonly rerun: Resimulation<World, Input, unknown>;
  private readonly smoothers: Smoother<World, object>[] = [];
  private stepper: WorldStepper<World, Input, unknown>;

  constructor(
    readonly replay: Replay,
    simulation: SimulationDefinition<World, Input, unknown>,
  ) {
    super(replay.info.durationMs, 1000 / replay.info.tickRate, replay.markers);
    this.rerun = new Resimulation(replay, simulation);
    this.stepper = this.rerun.load(this.rerun.keyframeAt(0));
  }

  /** As `match.world`. Only read it, and read it afresh each render frame: a seek replaces its objects. */
  get world(): World {
    return this.stepper.world;
  }

  /** The tick of `world`. To reach one, seek to `tick * tickMs`. */
  get tick(): number {
    return this.stepper.tick;
  }

  /** Who plays in this tick. */
  get players(): readonly string[] {
    return this.tick > 0 ? this.rerun.inputsOf(this.tick).players : [];
  }

  /** What each player pressed in this tick. */
  get inputs(): ReadonlyMap<string, Readonly<Input>> {
    const { simulation } = this.rerun;
    const inputOf = (place: number) => simulation.codec.decode(this.rerun.inputsOf(this.tick).inputs[place]);
    return new Map(this.players.map((id, place) => [id, inputOf(place)]));
  }

  /** The commands that ran in this tick. */
  get commands(): readonly Command[] {
    const commands = (this.tick > 0 && this.rerun.inputsOf(this.tick).commands) || [];
    return commands.map(({ player, name, json }) => ({ player, name, data: dataOf(json) }));
  }

  /** As `match.smooth`: a live map of entities, blended between ticks while playing. Call it once. */
  smooth<Entity extends object>(
    select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<NoInfer<Entity>>,
    options?: SmoothOptions<NoInfer<Entity>>,
  ): ReadonlyMap<string, Readonly<Entity>> {
    const smoother = new Smoother(select, fields, options);
    this.smoothers.push(smoother as unknown as Smoother<World, object>);
    smoother.draw(this.world, 1, 0);
    return smoother.entities;
  }

  /** Frees the world, for a simulation that has `free`. */
  dispose(): void {
    this.pause();
    this.stepper.dispose();
  }

  protected show(isPlaying: boolean): void {
    const rerun = this.rerun;
    const smoothers = this.smoothers;
    const position = this.timeMs / this.tickMs;
    const target = Math.min(rerun.ticks, Math.floor(position + 1e-6));
    const keyframe = rerun.keyframeAt(target);
    // Play simulates every tick for its effects, unless it has a whole keyframe's worth to catch up.
    const reachable = isPlaying ? rerun.keyframeAt(Math.max(0, keyframe.from - 1)) : keyframe;
    if (target < this.tick || reachable.from > this.tick) this.load(target);
    if (!isPlaying) for (const smoother of smoothers) smoother.reset();

    const effects: Effect[] = [];
    const desyncs: number[] = [];
    while (this.tick < target) {
      const stepper = this.stepper;
      stepper.onEffect = isPlaying
        ? (tick, name, data, source = "") => effects.push({ name, data, source, tick })
        : undefined;
      if (isPlaying && this.tick === target - 1) for (const smoother of smoothers) smoother.remember(this.world);
      const { checksum } = rerun.advance(stepper);
      if (rerun.keyframeAt(this.tick).from !== this.tick) continue;
      if (checksum === undefined || checksum === checksumOf(stepper.hash())) continue;
      this.load(this.tick);
      desyncs.push(this.tick);
    }
    const alpha = isPlaying && target < rerun.ticks ? Math.max(0, position - target) : 1;
    for (const smoother of smoothers) smoother.draw(this.world, alpha, 0);
    for (const effect of effects) this.events.emit("effect", effect);
    for (const tick of desyncs) this.events.emit("desync", tick);
  }

  private load(tick: number): void {
    const stepper = this.rerun.load(this.rerun.keyframeAt(tick));
    this.stepper.dispose();
    this.stepper = stepper;
  }
}
